"""Which networks a run starts from: a named method's, or those that `auto` chooses."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.engine.simd.threads import Team
from deltarule.model.heads import Numbers
from deltarule.model.model import Model
from deltarule.settings.training import Plan, Training
from deltarule.training.auto.ensemble import adam_plan, ensemble, never_negative
from deltarule.training.estimates.held_out import HeldOut
from deltarule.training.estimates.trials import FEWEST_ROWS, cross_validate, for_trials, trained
from deltarule.training.plans import between, plan_for
from deltarule.training.setup import Setup, go_on_from, set_up

MOST_TRUTHS = 600  # rows of a truth table
SMOOTH_MOST_INPUTS, SMOOTH_MOST_OUTPUTS, SMOOTH_MOST_ROWS = 24, 8, 200_000
SMOOTH_ROWS = 1200  # that lm is tried on
ROUNDING = 1e-5  # an exact linear fit is as good as any
CLEARLY = 0.5  # of the ensemble's error on held-out rows; noise would keep lm's own above this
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


def is_close_fit(plan: Plan, options: Training) -> bool:
    return options.method == "auto" and plan.method == "adam" and not plan.folds


def for_rehearsal(plan: Plan, options: Training, rows: Dataset) -> Setup:
    """A run like one with this plan, on some of its rows, with as few members as will do."""
    if options.method == "auto" and plan.method == "adam":
        return ensemble(rows, options, light=True)
    # A sample of a large table needs more cycles to get as far.
    cycles = round(plan.cycles * min(10, max(1, 0.8 * rows.table_rows / rows.rows)))
    return set_up(replace(plan, cycles=cycles), rows, replace(options, members=1))


def _close_fit(data: Dataset, options: Training) -> Setup:
    """For a table that can spare no rows, or is not to be scaled: four like networks."""
    preferred: dict[str, Any] = {"hidden": (32, 32), "decay": 0.01} if data.rows < FEWEST_ROWS else {}
    # Where no part of the inputs hints at the answer, as in parity, any restraint keeps the weights at 0.
    if puzzle := _is_truth_table(data) and data.rows >= FEWEST_ROWS:
        cycles = 2 * plan_for("adam", data, options).cycles
        preferred = {"hidden": (128,), "decay": 0.0, "cycles": cycles, "validation": 0.0}
    plan = adam_plan(data, options, **preferred)
    setup = set_up(plan, data, replace(options, members=options.members or 4), "standard")
    for network in setup.model.networks:
        if puzzle:
            network.flat *= 2.0
        else:
            network.matrices[-1][:] = 0
    return _floored(setup, data)


def _is_truth_table(data: Dataset) -> bool:
    """Two-valued inputs, with every combination once: a definition, which leaves no unseen rows."""
    if data.rows != 2 ** min(len(data.schema.inputs), 20) or data.rows > MOST_TRUTHS:
        return False
    inputs = data.sample.inputs
    return len(np.unique(inputs, axis=0)) == data.rows and all(len(set(column)) == 2 for column in inputs.T)


def _is_smooth(data: Dataset, options: Training, team: Team) -> bool:
    """Whether Levenberg–Marquardt, with far fewer weights than rows, shows that there is almost no noise."""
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

    def unexplained(steps: int) -> float:
        model = trained(set_up(plan_for("lm", rows, plain, cycles=steps), rows, plain), rows, team)
        return HeldOut(rows.block, model.answer(model.sources(rows.block), 1)).unexplained(model.head)

    # Few rows allow few weights, which take more steps and come less close. Most tables fail the short try.
    steps, limit = between(60, 40_000 / rows.rows, 200), np.clip(10 / rows.rows, 0.02, 0.06)
    if not (unexplained(steps // 7) < 5 * limit and (error := unexplained(steps)) < limit):
        return False
    held = cross_validate(
        rows, rows, partial(ensemble, options=plain, light=True), options.seed, team, folds=2
    )
    return not held or error + ROUNDING < CLEARLY * held.unexplained(Numbers(schema))


def _smooth(data: Dataset, options: Training) -> Setup:
    share = 0.0 if data.rows < 4000 else min(0.1, 1000 / data.rows)
    plan = plan_for("lm", data, options, cycles=between(60, 1_000_000 / data.rows, 200), validation=share)
    note = "the data is smooth and almost free of noise, which suits lm"
    return _floored(replace(set_up(plan, data, options), notes=[note]), data)


def _floored(setup: Setup, data: Dataset) -> Setup:
    """Targets that were never negative get no negative answer."""
    if setup.plan.link != Numbers.link or setup.model.unscaled:
        return setup
    scaling = setup.model.scaling._replace(nonnegative=never_negative(data))
    return replace(setup, model=replace(setup.model, scaling=scaling))
