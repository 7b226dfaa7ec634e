"""Fitting the model that --from gives to new rows: their categories, their ranges and their targets."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.data.kinds import AnyDerived
from deltarule.data.kinds.category_effects import FEWEST_ROWS, MOST_UNITS, Lookup, recurring, relearn
from deltarule.data.kinds.text_scores import TextScore, learn_scores
from deltarule.data.schema import OTHER, Floats
from deltarule.model.features import FAR, Feature, Features
from deltarule.model.heads import Numbers
from deltarule.model.trained import Trained
from deltarule.model.trend import Term, Trend
from deltarule.settings.training import Plan, Training
from deltarule.training.auto.targets import limited_scaling
from deltarule.training.auto.trend import find_trend
from deltarule.training.encoding.features import Survey
from deltarule.training.encoding.out_of_fold import OutOfFold
from deltarule.training.encoding.outliers import Screen, between_fences, find_fences, screen_for
from deltarule.training.encoding.statistics import Statistics
from deltarule.training.ranges import learn_ranges
from deltarule.training.setup import Setup, ready

SURPRISE = 2.0  # standard errors, by which a model must beat its own estimate to seem to know the rows
RESCALED = 4.0  # targets that vary this many times as much as before get a new scale
ROWS_PER_RAMP = 30  # past the old range; fewer could not set its weights
FAINT = 1e-12  # a weight that changes no prediction, but shows auto which networks read a new ramp


def has_learnt_from(start: Trained, data: Dataset) -> bool:
    """Whether it seems to know these rows, or many of them, so that none can be counted as unseen."""
    if start.state and start.state.fingerprint == data.fingerprint != "":
        return True
    estimate, sample = start.record.estimate if start.record else {}, data.sample
    if (expected := estimate.get("log_loss", estimate.get("rmse"))) is None:
        return False
    assert sample.targets is not None
    inputs = sample.inputs.astype(float)
    for j, column in enumerate(start.schema.inputs):
        if column.labels:
            inputs[inputs[:, j] >= len(column.labels), j] = OTHER
    answers = start.answer(start.sources(sample._replace(inputs=inputs)))
    unit, expected = (expected or 1.0, float(expected > 0)) if start.head.numeric else (1.0, expected)
    losses = start.head.loss(answers, start.head.expected(sample.targets), unit)
    # A file that has grown begins with the old rows, whatever its new ones are like.
    oldest = losses[: max(2, len(losses) * start.record.patterns // data.rows)] if start.record else losses
    return any(some.mean() + SURPRISE * some.std() / len(some) ** 0.5 < expected for some in (losses, oldest))


def adapted(start: Trained, data: Dataset, options: Training, *, overlap: bool) -> Trained:
    """Within the old ranges and categories, its networks give what they did."""
    derived = _with_new_categories(start, data, OutOfFold(data, options.seed, thrifty=True), overlap)
    floors = tuple(k for k in start.scaling.nonnegative if data.target_extent.lowest[k] >= 0)
    more = _new_indicators(start, data)
    places, count = range(len(start.features)), len(start.features) + len(more)
    model = Trained(
        data.schema,
        Features([*start.features, *more]),
        start.scaling._replace(nonnegative=floors),
        tuple(network.widened(places, count) for network in start.networks),
        start.shares,
        derived,
        start.trend,
        start.fallback,
        learn_ranges(data, start.ranges),
    )
    survey, numeric = Survey(data, statistics_of(model, data, options.seed)), model.head.link == Numbers.link
    fences = find_fences(survey, data.sample.targets if numeric else None)
    model = replace(model, features=Features(_widened(feature, survey, fences) for feature in model.features))
    if options.cycles == 0:
        return model
    model = _with_more_ramps(model, survey, fences)
    if not numeric:
        return model
    if not (model.scaling.limits or model.trend):  # a named method's model, which auto keeps within limits
        if options.method != "auto" or model.unscaled:
            return model
        limits = limited_scaling(data, screen_for(Trend(), data.sample, fences)).limits
        return replace(model, scaling=model.scaling._replace(limits=limits))
    model = replace(model, trend=Trend(_reaching(term, start, survey) for term in model.trend))
    if options.method == "auto":  # a trend in what the model gets wrong
        assert data.sample.targets is not None
        errors = data.sample._replace(targets=data.sample.targets - model.answer(survey.sources))
        controls = Features(survey.features("robust"))
        model = replace(
            model, trend=Trend([*model.trend, *find_trend(errors, survey, controls, Features(), fences)])
        )
    return _with_room_for_targets(model, data, screen_for(model.trend, data.sample, fences))


def go_on_from(model: Trained, plan: Plan, data: Dataset, options: Training) -> Setup:
    """For a named method. The model must be `adapted`."""
    first = model.networks[0]
    plan = replace(plan, hidden=first.sizes[1:-1], activation=first.activation, link=first.output)
    if len({(n.sizes, n.activation, n.output) for n in model.networks}) > 1 or len(set(model.shares)) > 1:
        plan = replace(plan, folds=1)  # unlike members can be judged together only on the same rows
    return ready(Setup(model, plan, statistics_of(model, data, plan.seed)), options)


def statistics_of(model: Trained, data: Dataset, seed: int) -> Statistics:
    """Those of the model's derived numbers that came from these very rows would give away their targets.

    They are known by coming out the same again, and each gets its out-of-fold versions.
    """
    evidence = OutOfFold(data, seed, thrifty=True)
    again = _learnt_again(model.derived, evidence)
    found: list[list[Any]] = []
    for own in model.derived:
        versions = again.get((own.source, own.name), [own])
        if isinstance(own, Lookup):
            same = np.equal(versions[-1].values, own.values)
            found.append([_with_values(own, np.where(same, each.values, own.values)) for each in versions])
        else:
            found.append(versions if versions[-1] == own else [own])
    return Statistics.of(found, evidence)


def _learnt_again(derived: tuple[AnyDerived, ...], evidence: OutOfFold) -> dict[tuple[int, str], list[Any]]:
    """The versions of each number that is learnt from the rows, by its source and name."""
    columns = {each.source: each for each in derived if isinstance(each, Lookup)}
    found: list[list[Any]] = list(relearn(list(columns.values()), evidence))
    for j in {each.source for each in derived if isinstance(each, TextScore)}:
        found += learn_scores(j, evidence)
    return {(versions[0].source, versions[0].name): versions for versions in found}


def _with_new_categories(
    start: Trained, data: Dataset, evidence: OutOfFold, overlap: bool
) -> tuple[AnyDerived, ...]:
    """A new category gets its numbers from the new rows. With an overlap, so does all that they show."""
    grown = tuple(_grown(each, data) if isinstance(each, Lookup) else each for each in start.derived)
    again = _learnt_again(grown if overlap else tuple(d for d in grown if isinstance(d, Lookup)), evidence)
    found = []
    for own in grown:
        new = again.get((own.source, own.name), [own])[-1]
        if isinstance(own, Lookup):
            stale = np.isnan(own.values)
            stale[own.places(data.sample.inputs[:, own.source])] |= overlap
            new = _with_values(own, np.nan_to_num(np.where(stale, new.values, own.values)))
        found.append(new)
    return tuple(found)


def _grown(lookup: Lookup, data: Dataset) -> Lookup:
    """With NaN for each new category."""
    j = lookup.source
    if lookup.keys:
        keys = np.union1d(lookup.keys, recurring(data.sample.inputs[:, j], data.schema.inputs[j]))
        values = np.full(len(keys), np.nan)
        values[np.searchsorted(keys, lookup.keys)] = lookup.values[:-2]
        lookup = msgspec.structs.replace(lookup, keys=tuple(keys.tolist()))
    else:
        values = np.full(len(data.schema.inputs[j].labels or ()), np.nan)
        values[: len(lookup.values) - 2] = lookup.values[:-2]
    return _with_values(lookup, np.append(values, lookup.values[-2:]))


def _with_values(lookup: Lookup, values: Floats) -> Lookup:
    return msgspec.structs.replace(lookup, values=tuple(values.tolist()))


def _new_indicators(start: Trained, data: Dataset) -> list[Feature]:
    """For the commonest of the new categories."""
    known: dict[int, Any] = {
        j: range(-1, len(c.labels)) for j, c in enumerate(start.schema.inputs) if c.labels
    }
    known |= {each.source: each.keys for each in start.derived if isinstance(each, Lookup) and each.keys}
    found = []
    for j, old in known.items():
        raw = data.sample.inputs[:, j]
        values, counts = np.unique(raw[~np.isnan(raw) & ~np.isin(raw, old)].astype(float), return_counts=True)
        fewest = 1 if start.schema.inputs[j].labels else FEWEST_ROWS  # the reader has left out rare labels
        found += [
            (-count, j, value)
            for value, count in zip(values.tolist(), counts, strict=True)
            if count >= fewest
        ]
    return [Feature(j, value, match=True) for _, j, value in sorted(found)[:MOST_UNITS]]


def _widened(feature: Feature, survey: Survey, fences: Floats) -> Feature:
    """A number that stops at the ends of the old range goes on to the new ones. Ramps and hinges stay."""
    values = _values_of(feature.source, survey, fences)
    is_hinge = FAR in (-feature.low, feature.high)
    if feature.match or not feature.scale or feature.is_ramp or is_hinge or not len(values):
        return feature
    low, high = np.clip((values[[0, -1]].astype(float) - feature.centre) * feature.scale, -FAR, FAR).tolist()
    return feature._replace(low=min(feature.low, low), high=max(feature.high, high))


def _values_of(source: int, survey: Survey, fences: Floats) -> Floats:
    """In order, without those that look mistyped."""
    values = survey.ordered[source]
    if source >= fences.shape[1]:
        return values
    return between_fences(values, *fences[:, source])


def _with_more_ramps(model: Trained, survey: Survey, fences: Floats) -> Trained:
    """A piecewise-linear encoding goes on over a wider range, or its networks could not bend there."""
    ramps = defaultdict(list)
    for k, feature in enumerate(model.features):
        if feature.is_ramp and feature.source < len(model.schema.inputs):
            ramps[feature.source].append(k)
    more = [
        ramp
        for j, places in ramps.items()
        for ramp in _further_ramps([model.features[k] for k in places], _values_of(j, survey, fences))
    ]
    old = len(model.features)
    networks = tuple(network.widened(range(old), old + len(more)) for network in model.networks)
    for network in networks:
        for k, ramp in enumerate(more, old):
            network.weights[0][k] = FAINT * network.weights[0][ramps[ramp.source]].any()
    return replace(model, features=Features([*model.features, *more]), networks=networks)


def _further_ramps(ramps: list[Feature], values: Floats) -> Iterator[Feature]:
    """Between quantiles of the values past each end. None is steeper than the old ones usually are."""
    height, widths = ramps[0].high, [2 * ramp.high / ramp.scale for ramp in ramps]
    for sign in -1, 1:
        edge = max(sign * ramp.centre + width / 2 for ramp, width in zip(ramps, widths, strict=True))
        beyond = (sign * values[sign * values > edge]).astype(float)
        count = min(len(beyond) // ROWS_PER_RAMP, len(ramps))
        for knot in np.quantile(beyond, np.arange(1, count + 1) / count).tolist() if count else ():
            if knot - edge >= np.median(widths):
                centre, scale = sign * (edge / 2 + knot / 2), 2 * height / (knot - edge)
                yield Feature(ramps[0].source, centre, scale, low=-height, high=height)
                edge = knot


def _reaching(term: Term, start: Trained, survey: Survey) -> Term:
    """At an end where it went on past the old range, it goes as far past the new one."""
    if not (start.ranges and (old := start.ranges[term.source])):
        return term
    below, above = np.nan_to_num(
        [survey.lowest[term.source] - old.lowest, survey.highest[term.source] - old.highest]
    )
    low = term.low + min(below, 0) if term.low < old.lowest else term.low
    high = term.high + max(above, 0) if term.high > old.highest else term.high
    return term._replace(low=float(np.nan_to_num(low)), high=float(np.nan_to_num(high)))


def _with_room_for_targets(model: Trained, data: Dataset, screen: Screen) -> Trained:
    old, new = model.scaling, limited_scaling(data, screen)
    limits = tuple((min(a[0], b[0]), max(a[1], b[1])) for a, b in zip(old.limits, new.limits, strict=False))
    needed = np.hypot(new.scale, np.subtract(new.centre, old.centre))
    scale = np.where(needed > RESCALED * np.array(old.scale), needed, old.scale)
    networks = tuple(network.copy() for network in model.networks)
    if any(network.output != Numbers.link for network in networks):
        scale = np.array(old.scale)
    for network in networks:
        network.matrices[-1][:] *= old.scale / scale
    scaling = old._replace(scale=tuple(scale.tolist()), limits=limits)
    return replace(model, scaling=scaling, networks=networks, trend=screen.trend)
