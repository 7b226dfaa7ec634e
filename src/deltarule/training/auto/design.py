"""Laying out a search for a table: its features, its folds, and the candidates that suit it."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.data.schema import Floats
from deltarule.model.heads import Flags, Numbers
from deltarule.model.network import Network, parameter_count
from deltarule.settings.training import Plan, Training
from deltarule.training.auto.candidates import CANDIDATES, Candidate
from deltarule.training.auto.inputs import Group
from deltarule.training.auto.layout import Entry, Layout
from deltarule.training.auto.masks import masked_view
from deltarule.training.auto.table import encode_table, gain_for
from deltarule.training.auto.targets import known_mean
from deltarule.training.plans import MOST_HELD_OUT, plan_for
from deltarule.training.setup import check_sizes, check_uses, link_for, random_network

# These sizes decide only how much work is done. docs/accuracy.md says on which tables they were chosen.
SMALL = 1500  # rows; a table of no more gets smaller networks, and every row is held out by some member
MOST_FOLDS, FEWEST_FOLDS = 6, 2  # for such a table, and for the largest
MIDDLING = {"regress": (5000, 3), "classify": (100_000, 4)}  # rows below which so many folds pay their way
WIDE = 2000  # columns; more get the fewest folds, to save memory
VALIDATION_ROWS = 750  # over all the folds, which is enough to weigh the candidates by
LEAST_HELD_OUT = 0.05  # of the rows, by each member
REHEARSAL_FOLDS = 2, 1  # for a small table, and for any other
REHEARSAL_HELD_OUT = 0.1  # of the rows, at least, since its folds are so few
# Regression needs Adam's usual epochs only between these numbers of rows, and elsewhere this fraction.
# A rehearsal makes do with that fraction again.
SLOW_TO_LEARN, FEWER_EPOCHS = (600, 8000), 0.6
ADAM = {"rate": 0.008, "square_memory": 0.95, "decay": 0.1}  # a high rate, kept in check by the other two
# A class tells less than a number, and is sooner overfitted. A higher rate restrains a network too.
FOR_CLASSES = {"rate": 0.014, "decay": 0.25, "smoothing": 0.03}
MOST_RIDGE_FEATURES = 1200  # the work grows with their cube
LM_FEWEST_ROWS = 66  # a smaller table gets lm networks of the size for this one, and the decay restrains them
LM_FEWEST_UNITS = 4  # in the first layer; a narrower network adds nothing to a line
LM_STEPS = 200
TINY_PROBABILITY = 1e-6  # keeps the logarithm finite for a class that the sample lacks
LM_GAIN = 0.5  # on the first weights; a nearly linear start gives smoother fits
# With any of these, the user has Adam's kind of network in mind.
ADAM_OPTIONS = {"rate", "batch", "decay", "dropout", "noise", "shuffle", "loss", "no_bias"}


def adam_plan(data: Dataset, options: Training, **preferred: Any) -> Plan:
    """What all of auto's Adam networks have in common."""
    plan = plan_for("adam", data, options, **ADAM | preferred)
    return replace(plan, link=link_for(plan, data, options))


def common_settings(data: Dataset, options: Training) -> dict[str, Any]:
    """The folds and the epochs, and any restraint that the task calls for."""
    classes = data.class_counts is not None
    most_rows, folds = MIDDLING["classify" if classes else "regress"]
    if data.rows >= most_rows or len(data.schema.inputs) > WIDE:
        folds = FEWEST_FOLDS
    elif data.rows <= SMALL:
        folds = MOST_FOLDS
    wanted = max(LEAST_HELD_OUT, VALIDATION_ROWS / folds / data.rows)
    held_out = min(wanted, 1 / MOST_FOLDS, MOST_HELD_OUT / data.rows)
    common: dict[str, Any] = {"validation": held_out, "folds": options.members or folds}
    if classes:
        return common | FOR_CLASSES
    if not SLOW_TO_LEARN[0] < data.rows <= SLOW_TO_LEARN[1]:
        common["cycles"] = math.ceil(FEWER_EPOCHS * plan_for("adam", data, options).cycles)
    return common


def lay_out(data: Dataset, options: Training, only: Collection[str] | None = None) -> Layout:
    """Given `only`, the names of some candidates, it lays out a quick search for a rehearsal."""
    common = common_settings(data, options)
    if only is not None:
        held_out = max(common["validation"], REHEARSAL_HELD_OUT)
        common |= {"folds": REHEARSAL_FOLDS[data.rows > SMALL], "validation": held_out}
        common["cycles"] = math.ceil(FEWER_EPOCHS * adam_plan(data, options, **common).cycles)
    plan = adam_plan(data, options, **common)
    shaped = bool(options.layers or options.hidden is not None or options.activation or options.members)
    alone = shaped or (isinstance(options.validation, float) and options.validation == 0) or not plan.cycles
    table = encode_table(data, options, plan, trend=not shaped and plan.cycles > 0, every_group=not alone)
    mean = known_mean(table.expected)

    entries, screen = list[Entry](), table.encoder.screen
    notes = screen.notes(data) if screen else []
    for candidate in CANDIDATES[: 1 if alone else None]:
        if only is not None and not alone and candidate.name not in only:
            continue
        reads = table.reads(candidate)
        small = data.rows <= SMALL or only is not None
        own = _plan_for(candidate, len(reads), small, data, options, common) if len(reads) else None
        if own is None:
            continue
        sizes, first = (len(reads), *own.hidden, len(mean)), len(entries) * plan.folds
        notes += check_sizes([sizes] * plan.folds, data, options)
        starts = tuple(_start(sizes, own, options, first + fold, mean) for fold in range(plan.folds))
        check_uses(starts[0], own)
        view = masked_view(reads, table.masks if candidate.masked else ())
        overshoots = Group.STANDARD in candidate.reads
        entries.append(Entry(candidate.name, own, view, starts, first, candidate.promise, overshoots))
    patient = options.cycles is None
    return Layout(table.encoder, plan, tuple(entries), table.masks, notes, patient, overlap=table.overlap())


def _plan_for(
    candidate: Candidate, inputs: int, small: bool, data: Dataset, options: Training, common: dict[str, Any]
) -> Plan | None:
    """None where the candidate does not suit the table."""
    hidden = candidate.small if candidate.small and small else candidate.hidden
    plan = adam_plan(data, options, **common | {"hidden": hidden} | dict(candidate.settings))
    if candidate.method == "adam":
        return plan
    if candidate.method == "ridge":
        suits = plan.link != Flags.link and not options.no_bias and inputs <= MOST_RIDGE_FEATURES
        return Plan(method="ridge", cycles=0, link=plan.link, activation=plan.activation) if suits else None
    outputs = len(data.schema.outputs)
    most = int(
        min(candidate.weights_per_row * max(data.rows * outputs, LM_FEWEST_ROWS), candidate.most_weights)
    )
    width = 1
    while parameter_count((inputs, *(max(1, (width + 1) * k // hidden[0]) for k in hidden), outputs)) <= most:
        width += 1
    if plan.link != Numbers.link or ADAM_OPTIONS & options.given().keys() or width < LM_FEWEST_UNITS:
        return None
    sizes = tuple(width * k // hidden[0] for k in hidden)
    return plan_for(
        "lm",
        data,
        options,
        hidden=sizes,
        activation="silu",
        cycles=LM_STEPS,
        link=plan.link,
        **candidate.settings,
    )


def _start(sizes: Sequence[int], plan: Plan, options: Training, member: int, mean: Floats) -> Network:
    network = random_network(sizes, plan, options, member)
    if plan.method == "lm":
        network.weights[0][:] *= LM_GAIN
        return network.copy("float64")
    # It begins by predicting the mean, whatever the inputs.
    network.flat *= gain_for(plan)
    network.matrices[-1][:] = 0
    if network.bias and network.output == Numbers.link:
        network.biases[-1][:] = mean
    elif network.bias and plan.method == "ridge":
        network.biases[-1][:] = np.log(mean + TINY_PROBABILITY)
    return network
