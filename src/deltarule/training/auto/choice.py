"""Which networks a run starts from: a named method's, or those that `auto` chooses."""

from dataclasses import replace

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.engine.simd.threads import Team
from deltarule.model.heads import Numbers
from deltarule.model.model import Model
from deltarule.settings.training import Plan, Training
from deltarule.training.auto.ensemble import adam_plan, ensemble
from deltarule.training.estimates.trials import FEWEST_ROWS, cross_validate, for_trials
from deltarule.training.plans import between, plan_for
from deltarule.training.setup import Setup, go_on_from, set_up

MOST_TRUTHS = 600  # rows of a truth table
SMOOTH_MOST_INPUTS, SMOOTH_MOST_OUTPUTS, SMOOTH_MOST_ROWS = 24, 8, 200_000
SMOOTH_ROWS = 1200  # that lm is tried on
# So many steps must leave less than this unexplained: of a table that is tried whole, and of a larger one.
SMOOTH_TRIES = {8: (0.3, 0.12), 60: (0.15, 0.02)}
CLEARLY = 0.8  # of the ensemble's error
# With any of these, the user has Adam's kind of network in mind.
ADAM_OPTIONS = {"layers", "hidden", "activation", "members", "rate", "batch", "decay", "dropout", "noise"}
ADAM_OPTIONS |= {"shuffle", "loss", "no_bias", "scale"}


def choose(data: Dataset, options: Training, start: Model | None, team: Team) -> Setup:
    if options.method != "auto":
        plan = plan_for(options.method, data, options)
        return go_on_from(start, plan, data, options) if start else set_up(plan, data, options)
    if start:  # its weights are worth keeping
        return go_on_from(start, adam_plan(data, options, rate=0.002, averaging=0.05), data, options)
    if data.table_rows < FEWEST_ROWS or options.scale == "none" or _is_truth_table(data):
        return _close_fit(data, options)
    if _is_smooth(data, options, team):
        return _smooth(data, options)
    return ensemble(data, options)


def for_rehearsal(plan: Plan, options: Training, rows: Dataset) -> Setup:
    """A run like one with this plan, on some of its rows, with as few members as will do."""
    if options.method == "auto" and plan.method == "adam" and plan.folds:
        return ensemble(rows, options, light=True)
    cycles = round(plan.cycles * min(10, max(1, 0.8 * rows.table_rows / rows.rows)))
    style = "standard" if options.method == "auto" else None
    return set_up(replace(plan, cycles=cycles), rows, replace(options, members=1), style)  # type: ignore[arg-type]


def _close_fit(data: Dataset, options: Training) -> Setup:
    """For a table that can spare no rows. Where no part of the inputs hints at the answer, as in parity,
    any restraint would keep the weights at 0.
    """
    puzzle, tiny = _is_truth_table(data) and data.rows >= FEWEST_ROWS, data.rows < FEWEST_ROWS
    usual = plan_for("adam", data, options)
    if puzzle:
        plan = adam_plan(data, options, hidden=(128,), decay=0.0, cycles=2 * usual.cycles, validation=0.0)
    else:
        plan = adam_plan(data, options, hidden=(32, 32), decay=0.01) if tiny else adam_plan(data, options)
    setup = set_up(plan, data, replace(options, members=options.members or 4), "standard")
    for network in setup.model.networks:
        network.flat *= 2.0 if puzzle else 1.0
        network.matrices[-1][:] *= puzzle
    return _floored(setup, data)


def _is_truth_table(data: Dataset) -> bool:
    """Two-valued inputs, with every combination once: a definition, which leaves no unseen rows."""
    if data.rows != 2 ** min(len(data.schema.inputs), 20) or data.rows > MOST_TRUTHS:
        return False
    inputs = data.sample.inputs
    return len(np.unique(inputs, axis=0)) == data.rows and all(len(set(column)) == 2 for column in inputs.T)


def _is_smooth(data: Dataset, options: Training, team: Team) -> bool:
    """Whether Levenberg–Marquardt soon does clearly better than the ensemble, on held-out rows."""
    schema = data.schema
    if (
        ADAM_OPTIONS & options.given().keys()
        or adam_plan(data, options).link != Numbers.link
        or any(column.kind in ("date", "text") for column in schema.inputs)
        or schema.input_units > SMOOTH_MOST_INPUTS
        or len(schema.targets) > SMOOTH_MOST_OUTPUTS
        or data.rows > SMOOTH_MOST_ROWS
    ):
        return False
    rows, plain = for_trials(data, options.seed, SMOOTH_ROWS), Training(seed=options.seed)
    head = Numbers(schema)

    def unexplained(cycles: int, folds: int) -> float:
        def make(some: Dataset) -> Setup:
            return (
                set_up(plan_for("lm", some, plain, cycles=cycles), some, plain)
                if cycles
                else ensemble(some, plain, light=True)
            )

        held = cross_validate(rows, rows, make, options.seed, team, folds=folds)
        return held.unexplained(head) if held else 1.0

    folds, whole = 2 if rows.rows > 300 else 5, rows.rows == data.rows
    for cycles, limits in SMOOTH_TRIES.items():
        if not (error := unexplained(cycles, folds)) < limits[not whole]:
            return False
    return error + 1e-5 < CLEARLY * unexplained(0, folds)


def _smooth(data: Dataset, options: Training) -> Setup:
    cycles, share = (
        between(60, 1_000_000 / data.rows, 200),
        0.0 if data.rows < 4000 else min(0.1, 1000 / data.rows),
    )
    setup = set_up(plan_for("lm", data, options, cycles=cycles, validation=share), data, options)
    note = "the data is smooth and almost free of noise, which suits lm"
    return _floored(replace(setup, notes=[*setup.notes, note]), data)


def _floored(setup: Setup, data: Dataset) -> Setup:
    """Targets that were never negative get no negative answer."""
    if setup.plan.link != Numbers.link or setup.model.unscaled:
        return setup
    floors = tuple(np.flatnonzero(data.target_extent.lowest >= 0).tolist())
    return replace(
        setup, model=replace(setup.model, scaling=setup.model.scaling._replace(nonnegative=floors))
    )
