"""The unlike networks that `auto` trains side by side. docs/accuracy.md says what each part is worth."""

from dataclasses import replace
from typing import Any

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.model.features import Feature, Features, Scaling
from deltarule.model.heads import HEADS, Classes, Counts, Numbers
from deltarule.model.network import Network
from deltarule.settings.training import Plan, Training
from deltarule.training.auto.steps import find_steps
from deltarule.training.encoding.features import Survey, learn_scaling
from deltarule.training.encoding.statistics import learn_statistics
from deltarule.training.plans import MOST_HELD_OUT, between, plan_for
from deltarule.training.setup import Setup, assemble, link_for

GAIN, RAMP_GAIN, STEP_GAIN = 2.0, 2.0, 3.0  # large first sums give sharp features from the start
MOST_RAMPS = 640  # over all columns
DATE_RAMPS = 96


def adam_plan(data: Dataset, options: Training, **preferred: Any) -> Plan:
    """What all of auto's networks have in common."""
    plan = plan_for("adam", data, options, **{"rate": 0.008, "square_memory": 0.95, "decay": 0.1} | preferred)
    return replace(plan, link=link_for(plan, data, options))


def ensemble(data: Dataset, options: Training, *, light: bool = False) -> Setup:
    """A network of each recipe for each fold. A light ensemble has fewer folds, for a rehearsal."""
    statistics = learn_statistics(data, options.seed, thrifty=True)
    survey, (share, folds) = Survey(data, statistics), _folds(data.rows)
    shaped = options.layers or options.hidden is not None or options.activation or options.members
    common: dict[str, Any] = {
        "validation": share,
        "folds": options.members or (-(-folds // 4) if light else folds),
        "averaging": 0.05,
        "patience": options.cycles is None,
        "stack": not shaped,
    }
    if data.class_counts is not None:
        common |= {"decay": 0.2, "smoothing": 0.03, "calibrate": True}
    lead = adam_plan(data, options, **common)
    scaling = _scaling(data, lead)
    gain = 1.0 if lead.activation in ("sigmoid", "tanh") else GAIN  # large sums would saturate them
    plain = [_bounded(f, survey) for f in survey.features("robust", gain, constants=bool(options.layers))]
    sharp = plain if options.layers else plain + _sharp_features(survey, data, scaling, lead)
    straight = [] if shaped else [survey.scaled(j, "standard") for j in survey.numbers]

    recipes = _recipes(
        data.rows, len(plain), len(sharp), amounts=bool(scaling.nonnegative) and not any(scaling.centre)
    )
    plans = [adam_plan(data, options, **common | recipe) for recipe in recipes[: 1 if shaped else None]]
    members = [plan for plan in plans for _ in range(lead.folds)]
    setup = assemble(members, data, options, Features(sharp + straight), scaling, statistics)
    assert data.sample.targets is not None
    mean = np.ma.masked_invalid(scaling.to_network(data.sample.targets)).mean(axis=0).filled(0)
    for network, plan in zip(setup.model.networks, members, strict=True):
        _start(network, gain if plan.hidden == plans[0].hidden else 1.0, mean)
    return setup


def _recipes(rows: int, plain: int, sharp: int, *, amounts: bool) -> list[dict[str, Any]]:
    """The first features are plain; ramps and steps follow."""
    return [
        {"reads": sharp, "hidden": (128, 128, 64) if rows > 1500 else (64, 64)},
        {"reads": sharp, "hidden": (64, 48), "activation": "relu", "dropout": 0.15},
        {"reads": plain, "hidden": (32, 32)},
        *[{"reads": sharp, "hidden": (64, 48), "link": Counts.link}] * amounts,
    ]


def _folds(rows: int) -> tuple[float, int]:
    """A fold's share of the rows, and how many folds have networks. In a small table every row judges."""
    if rows < 1500:
        return 1 / 6, 6
    return min(0.1, max(0.05, 400 / rows), MOST_HELD_OUT / rows), 4 if rows < 5000 else 2


def _scaling(data: Dataset, plan: Plan) -> Scaling:
    """Amounts with a long tail keep their zero, so that a network with an exponential output can join in."""
    scaling = learn_scaling(data, "standard" if plan.link == Numbers.link else "range")
    if plan.link != Numbers.link:
        return scaling
    floors = tuple(np.flatnonzero(data.target_extent.lowest >= 0).tolist())
    amounts = len(floors) == len(scaling.scale) and all(c < 3 * s for c, s in zip(*scaling[:2], strict=True))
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


def _sharp_features(survey: Survey, data: Dataset, scaling: Scaling, plan: Plan) -> list[Feature]:
    count = 8 if plan.link == Classes.link else between(8, data.rows / 30, 24)
    count = min(count, MOST_RAMPS // max(len(survey.numbers), 1))
    dates = {j for j, column in enumerate(data.schema.inputs) if column.kind == "date"}
    counts = {j: between(count, data.rows / 60, DATE_RAMPS) if j in dates else count for j in survey.numbers}
    ramps = [f.times(RAMP_GAIN) for j, count in counts.items() if count > 3 for f in survey.ramps(j, count)]
    assert data.sample.targets is not None
    expected = scaling.to_network(HEADS[plan.link](data.schema).expected(data.sample.targets))
    return ramps + [step.times(STEP_GAIN) for step in find_steps(survey, expected)]


def _start(network: Network, spread: float, mean: Any) -> None:
    """It begins by answering the mean, whatever the inputs."""
    network.flat *= spread
    network.matrices[-1][:] = 0
    if network.bias and network.output in (Numbers.link, Counts.link):
        network.biases[-1][:] = mean if network.output == Numbers.link else np.log(np.maximum(mean, 1e-3))
