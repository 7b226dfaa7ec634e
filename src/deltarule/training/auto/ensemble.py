"""The unlike networks that `auto` trains side by side. docs/accuracy.md says what each part is worth."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.model.features import Scaling
from deltarule.model.heads import HEADS, Counts, Numbers
from deltarule.model.network import Network
from deltarule.settings.training import Plan, Training
from deltarule.training.auto.inputs import Inputs, lay_out
from deltarule.training.encoding.features import learn_scaling
from deltarule.training.encoding.statistics import learn_statistics
from deltarule.training.plans import MOST_HELD_OUT, between, plan_for
from deltarule.training.setup import Setup, assemble, link_for

GAIN = 2.0  # large first sums give sharp features from the start
TINY, SMALL, LARGE, AMPLE, HUGE = 600, 1500, 5000, 8000, 100_000  # rows
WIDE = 2000  # columns
MOST_VALIDATIONS = 120  # the cycles of a small table are too short to be judged one by one
JUDGES = 750  # validation rows, over all the folds


def adam_plan(data: Dataset, options: Training, **preferred: Any) -> Plan:
    """What all of auto's networks have in common."""
    plan = plan_for("adam", data, options, **{"rate": 0.008, "square_memory": 0.95, "decay": 0.1} | preferred)
    stride = 1 << (plan.cycles // MOST_VALIDATIONS).bit_length()
    return replace(plan, link=link_for(plan, data, options), stride=stride)


def ensemble(data: Dataset, options: Training, *, light: bool = False) -> Setup:
    """A network of each recipe for each fold. A light ensemble, for a rehearsal, has fewer and smaller."""
    share, folds = _folds(data)
    # An option that shapes the networks leaves only one recipe, and so does having no rows to weigh them by.
    shaped = options.layers or options.hidden is not None or options.activation or options.members
    unlike = not shaped and not (isinstance(options.validation, float) and options.validation == 0)
    common: dict[str, Any] = {
        "validation": share,
        "folds": options.members or (-(-folds // 4) if light else folds),
    }
    common |= {"averaging": 0.05, "slack": 0.02, "patience": options.cycles is None, "stack": unlike}
    if data.class_counts is None and not TINY < data.rows <= AMPLE:  # these are learnt sooner
        common["cycles"] = math.ceil(0.6 * plan_for("adam", data, options).cycles)
    if data.class_counts is not None:
        common |= {"decay": 0.2, "smoothing": 0.03, "calibrate": True}
    first = adam_plan(data, options, **common)

    statistics, scaling = learn_statistics(data, options.seed, thrifty=True), _scaling(data, first)
    assert data.sample.targets is not None
    expected = scaling.to_network(HEADS[first.link](data.schema).expected(data.sample.targets))
    gain = 1.0 if first.activation in ("sigmoid", "tanh") else GAIN  # large sums would saturate them
    cuts = 8 if data.class_counts is not None else between(8, data.rows / 30, 24)
    inputs = lay_out(data, statistics, expected, gain, 0 if options.layers else cuts, unlike=unlike)

    link = Counts.link if scaling.nonnegative and not any(scaling.centre) else first.link
    recipes = _recipes(data, inputs, link, light)[: None if unlike else 1]
    plans = [adam_plan(data, options, **common | recipe) for recipe in recipes for _ in range(first.folds)]
    setup = assemble(plans, data, options, inputs.features, scaling, statistics)
    mean = np.ma.masked_invalid(expected).mean(axis=0).filled(0)
    for network in setup.model.networks:
        _start(network, gain, mean)
    return setup


def never_negative(data: Dataset) -> tuple[int, ...]:
    return tuple(np.flatnonzero(data.target_extent.lowest >= 0).tolist())


def _recipes(data: Dataset, inputs: Inputs, link: str, light: bool) -> list[dict[str, Any]]:
    """What each kind of network reads, and how it differs from the others. The costliest comes first."""
    small = data.rows <= SMALL
    thorough = not light and TINY < data.rows < (SMALL if data.class_counts is None else LARGE)
    recipes: list[dict[str, Any]] = [
        {"reads": inputs.every, "hidden": (64, 64) if small or light else (128, 128, 64)},
        {"reads": inputs.every, "hidden": (64, 48), "link": link, "noise": 0.3},
        {
            "reads": inputs.plain,
            "hidden": (64, 64) if small else (96, 96),
            "link": link,
            "rate": 0.015,
            "decay": 0.02,
        },
    ]
    if thorough and inputs.ramped != inputs.every:  # a step that chance placed is a false edge
        recipes.insert(0, {"reads": inputs.ramped, "hidden": (128, 64, 64) if small else (128, 128, 64)})
    if light:
        del recipes[1]
    if 0 < 2 * len(range(*inputs.telling)) < inputs.every[1]:
        recipes.append({"reads": inputs.telling, "hidden": (64, 48), "decay": 0.3})
    if small and data.class_counts is not None:
        # Two spirals look like noise until they are nearly learnt, and restraint stops short of that.
        unrestrained = {"rate": 0.02, "decay": 0.0, "smoothing": 0.0, "slack": 1e9}
        recipes.append({"reads": inputs.plain, "hidden": (64, 64), **unrestrained})
    return recipes


def _folds(data: Dataset) -> tuple[float, int]:
    """A fold's share of the rows, and how many folds have networks. In a small table every row judges."""
    many = 4 if data.class_counts is not None and data.rows < HUGE else 3 if data.rows < LARGE else 2
    folds = 2 if len(data.schema.inputs) > WIDE else 6 if data.rows <= SMALL else many
    return min(1 / 6, max(0.05, JUDGES / folds / data.rows), MOST_HELD_OUT / data.rows), folds


def _scaling(data: Dataset, plan: Plan) -> Scaling:
    """Amounts with a long tail keep their zero, so that a network with an exponential output can join in."""
    scaling = learn_scaling(data, "standard" if plan.link == Numbers.link else "range")
    if plan.link != Numbers.link:
        return scaling
    floors = never_negative(data)
    amounts = len(floors) == len(scaling.scale) and all(c < 2 * s for c, s in zip(*scaling[:2], strict=True))
    if amounts:
        scaling = scaling._replace(centre=(0.0,) * len(floors))
    return scaling._replace(nonnegative=floors)


def _start(network: Network, spread: float, mean: Any) -> None:
    """It begins by answering the mean, whatever the inputs."""
    network.flat *= spread
    network.matrices[-1][:] = 0
    if network.bias and network.output in (Numbers.link, Counts.link):
        network.biases[-1][:] = mean if network.output == Numbers.link else np.log(np.maximum(mean, 1e-3))
