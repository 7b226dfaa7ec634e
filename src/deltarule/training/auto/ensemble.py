"""The unlike networks that `auto` trains side by side. docs/accuracy.md says what each part is worth."""

from dataclasses import replace
from typing import Any

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.data.derived import Calendar
from deltarule.data.store import Span
from deltarule.model.features import Feature, Features, Scaling
from deltarule.model.heads import HEADS, Counts, Numbers
from deltarule.model.network import Network
from deltarule.settings.training import Plan, Training
from deltarule.training.auto.trees import grow_trees
from deltarule.training.encoding.features import Survey, learn_scaling
from deltarule.training.encoding.statistics import TWO_YEARS, Statistics, learn_statistics
from deltarule.training.plans import MOST_HELD_OUT, between, plan_for
from deltarule.training.setup import Setup, assemble, link_for

GAIN, RAMP_GAIN, STEP_GAIN = 2.0, 2.0, 3.0  # large first sums give sharp features from the start
MOST_RAMPS = 240  # over all columns
SMALL, LARGE, HUGE = 1500, 5000, 100_000  # rows
JUDGES = 750  # validation rows, over all the folds


def adam_plan(data: Dataset, options: Training, **preferred: Any) -> Plan:
    """What all of auto's networks have in common."""
    plan = plan_for("adam", data, options, **{"rate": 0.008, "square_memory": 0.95, "decay": 0.1} | preferred)
    return replace(plan, link=link_for(plan, data, options))


def ensemble(data: Dataset, options: Training, *, light: bool = False) -> Setup:
    """A network of each recipe for each fold. A light ensemble has fewer folds, for a rehearsal."""
    statistics = learn_statistics(data, options.seed, thrifty=True)
    survey, (share, folds) = Survey(data, statistics), _folds(data)
    shaped = options.layers or options.hidden is not None or options.activation or options.members
    common: dict[str, Any] = {
        "validation": share,
        "folds": options.members or (-(-folds // 4) if light else folds),
        "averaging": 0.05,
        "slack": 0.02,
        "patience": options.cycles is None,
        "stack": not shaped,
    }
    if data.class_counts is not None:
        common |= {"decay": 0.2, "smoothing": 0.03, "calibrate": True}
    lead = adam_plan(data, options, **common)
    scaling = _scaling(data, lead)
    gain = 1.0 if lead.activation in ("sigmoid", "tanh") else GAIN  # large sums would saturate them
    plain = [_bounded(f, survey) for f in survey.features("robust", gain, constants=bool(options.layers))]
    assert data.sample.targets is not None
    expected = scaling.to_network(HEADS[lead.link](data.schema).expected(data.sample.targets))
    steps, telling = grow_trees(survey, expected)
    sharp = (
        [] if options.layers else _ramps(survey, data, statistics) + [step.times(STEP_GAIN) for step in steps]
    )
    straight = [] if shaped else [survey.scaled(j, "standard") for j in survey.numbers]
    # A network reads a run of neighbouring features, so the telling columns' lie together in the middle.
    idle, main = (
        [f for f in plain if (f.source in telling or bool(shaped)) == side] for side in (False, True)
    )
    main_sharp, idle_sharp = ([f for f in sharp if (f.source in telling) == side] for side in (True, False))
    features = idle + main + main_sharp + idle_sharp
    focus = len(idle), len(plain) + len(main_sharp)

    link = Counts.link if scaling.nonnegative and not any(scaling.centre) else lead.link
    recipes = _recipes(data, (0, len(plain)), (0, len(features)), focus, link)
    plans = [adam_plan(data, options, **common | recipe) for recipe in recipes[: 1 if shaped else None]]
    members = [plan for plan in plans for _ in range(lead.folds)]
    setup = assemble(members, data, options, Features(features + straight), scaling, statistics)
    mean = np.ma.masked_invalid(expected).mean(axis=0).filled(0)
    for network, plan in zip(setup.model.networks, members, strict=True):
        _start(network, gain, mean)
    return setup


def _recipes(data: Dataset, plain: Span, every: Span, focus: Span, link: str) -> list[dict[str, Any]]:
    """What each kind of network reads, and how it differs from the others. The costliest comes first."""
    small, focused = data.rows <= SMALL, 0 < 2 * (focus[1] - focus[0]) < every[1]
    # Two spirals look like noise until they are nearly learnt, and any restraint stops a network short of that.
    unrestrained = {"rate": 0.02, "decay": 0.0, "smoothing": 0.0, "slack": 1e9}
    return [
        {"reads": every, "hidden": (64, 64) if small else (128, 128, 64)},
        {"reads": every, "hidden": (64, 48), "link": link, "noise": 0.3},
        {
            "reads": plain,
            "hidden": (64, 64) if small else (96, 96),
            "link": link,
            "rate": 0.015,
            "decay": 0.02,
        },
        *[{"reads": focus, "hidden": (64, 48), "decay": 0.3}] * focused,
        *[{"reads": plain, "hidden": (64, 64), **unrestrained}] * (small and data.class_counts is not None),
    ]


def _folds(data: Dataset) -> tuple[float, int]:
    """A fold's share of the rows, and how many folds have networks. In a small table every row judges."""
    many = 4 if data.rows < LARGE or (data.class_counts is not None and data.rows < HUGE) else 2
    folds = 6 if data.rows <= SMALL else many
    return min(1 / 6, max(0.05, JUDGES / folds / data.rows), MOST_HELD_OUT / data.rows), folds


def _scaling(data: Dataset, plan: Plan) -> Scaling:
    """Amounts with a long tail keep their zero, so that a network with an exponential output can join in."""
    scaling = learn_scaling(data, "standard" if plan.link == Numbers.link else "range")
    if plan.link != Numbers.link:
        return scaling
    floors = tuple(np.flatnonzero(data.target_extent.lowest >= 0).tolist())
    amounts = len(floors) == len(scaling.scale) and all(c < 2 * s for c, s in zip(*scaling[:2], strict=True))
    if amounts:
        scaling = scaling._replace(centre=(0.0,) * len(floors))
    return scaling._replace(nonnegative=floors)


def _bounded(feature: Feature, survey: Survey) -> Feature:
    """A network is given nothing past the training range, where it could answer anything."""
    if feature.match or not feature.scale:
        return feature
    ends = (survey.lowest[feature.source], survey.highest[feature.source])
    low, high = (np.clip((end - feature.centre) * feature.scale, feature.low, feature.high) for end in ends)
    return feature._replace(low=float(low), high=float(high))


def _ramps(survey: Survey, data: Dataset, statistics: Statistics) -> list[Feature]:
    count = 8 if data.class_counts is not None else between(8, data.rows / 30, 24)
    count = min(count, MOST_RAMPS // max(len(survey.numbers), 1))
    # Over a year or two, ramps on a date would only repeat those on its day of the year, and mislead later.
    seasonal = {
        each.source
        for each in statistics.derived
        if isinstance(each, Calendar) and each.name == "day of year"
    }
    brief = {j for j in seasonal if survey.highest[j] - survey.lowest[j] < TWO_YEARS}
    cut = [j for j in survey.numbers if count > 3 and j not in brief]
    return [ramp.times(RAMP_GAIN) for j in cut for ramp in survey.ramps(j, count)]


def _start(network: Network, spread: float, mean: Any) -> None:
    """It begins by answering the mean, whatever the inputs."""
    network.flat *= spread
    network.matrices[-1][:] = 0
    if network.bias and network.output in (Numbers.link, Counts.link):
        network.biases[-1][:] = mean if network.output == Numbers.link else np.log(np.maximum(mean, 1e-3))
