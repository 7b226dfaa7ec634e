"""What `--method auto` chooses. docs/accuracy.md says what each ingredient is worth."""

from dataclasses import replace

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.engine.simd.threads import Team
from deltarule.model.model import Model
from deltarule.settings.training import Training
from deltarule.training.auto.pilots import Pilots, rows_for_pilots
from deltarule.training.auto.rehearsal import for_puzzles, plain, rehearsed
from deltarule.training.recipes import Recipe, Setup, between, default_recipe, set_up

FEW_ROWS = 30  # with fewer, nothing can be judged on held-out rows, and the table is simply fitted
SMALL = 600  # rows; with fewer, a rehearsal is judged, and the model then learns from every row
MOST_RAMPS = 640  # over all columns
SMOOTH_MOST_INPUTS, SMOOTH_MOST_OUTPUTS, SMOOTH_MOST_ROWS = 24, 8, 200_000
PROMISING = 0.25  # a pilot's unexplained share, below which the data may be smooth
FAINT = 0.2  # a relevance worth telling the user about

# With any of these, the user has Adam's kind of network in mind.
ADAM_OPTIONS = {"layers", "hidden", "activation", "members", "cycles", "rate", "batch", "decay", "dropout"}
ADAM_OPTIONS |= {"noise", "shuffle", "loss", "no_bias"}


def choose(data: Dataset, options: Training, start: Model | None, team: Team) -> Setup:
    if options.method != "auto":
        return set_up(default_recipe(options.method, data, options), data, options, start)
    recipe = adam_recipe(data, options)
    if start:  # its weights are worth keeping
        return set_up(replace(recipe, plan=replace(recipe.plan, rate=0.002)), data, options, start)
    setup = set_up(recipe, data, options)  # which refuses bad options before any pilot flies
    if options.scale == "none" or data.rows < FEW_ROWS:
        return setup
    linear = setup.model.networks[0].output == "linear"
    if not linear and _is_truth_table(data):
        return set_up(for_puzzles(recipe), data, options)

    notes, pilots = [], Pilots(rows_for_pilots(setup, data), options, team)
    if linear and (limits := pilots.limits_on_wild_targets(recipe, data)):
        low, high = (tuple(side.tolist()) for side in limits)
        recipe = replace(recipe, plan=replace(recipe.plan, limits=(low, high)))
        notes.append("a few targets lie far out, and the inputs do not foretell them; they were clipped")
    relevance, unexplained = pilots.survey(recipe)
    promising = linear and unexplained < PROMISING and not recipe.plan.limits
    if promising and _may_be_smooth(data, options) and (held := pilots.smooth_fit(unexplained)):
        return _smooth_setup(data, options)._replace(estimate=held.scores(setup.model.head))

    recipe = replace(recipe, relevance=relevance)
    columns = zip(data.schema.inputs, relevance, strict=True)
    if faint := [column.name for column, share in columns if share < FAINT and not column.constant]:
        names = ", ".join(faint) if len(faint) < 6 else f"{len(faint):,} columns"
        notes.append(f"inputs given less weight, as a trial run found that they matter little: {names}")
    small = data.table_rows < SMALL and options.validation is None and options.cycles is None
    setup = rehearsed(recipe, data, options, team) if small else set_up(recipe, data, options)
    return setup._replace(notes=setup.notes + notes)


def adam_recipe(data: Dataset, options: Training) -> Recipe:
    recipe, classes = default_recipe("adam", data, options), bool(data.schema.classes)
    share = 0.0 if data.table_rows < SMALL else min(recipe.plan.validation, max(0.05, 200 / data.rows))
    plan = replace(recipe.plan, rate=0.008, square_memory=0.95, decay=0.1, averaging=0.05, validation=share)
    if classes:
        plan = replace(plan, decay=0.2, smoothing=0.03, calibrate=True)
    recipe = replace(recipe, plan=plan, hidden=(128, 128, 64), members=4, blank_top=True)
    if data.rows < FEW_ROWS:
        return plain(replace(recipe, plan=replace(plan, decay=0.01)))

    numbers = sum(not (column.labels or column.constant) for column in data.schema.inputs)
    ramps = min(8 if classes else between(8, data.rows / 30, 24), MOST_RAMPS // max(numbers, 1))
    return replace(recipe, ramps=ramps if ramps >= 8 else 0, gain=5.0, spread=2.0)


def _is_truth_table(data: Dataset) -> bool:
    """Two-valued inputs, with every combination once: a definition, which leaves no unseen rows."""
    if data.rows != 2 ** len(data.schema.inputs) or data.rows > SMALL:
        return False
    inputs = data.sample.inputs
    return len(np.unique(inputs, axis=0)) == data.rows and all(len(set(column)) == 2 for column in inputs.T)


def _may_be_smooth(data: Dataset, options: Training) -> bool:
    small = data.schema.input_units <= SMOOTH_MOST_INPUTS and len(data.schema.targets) <= SMOOTH_MOST_OUTPUTS
    return small and data.rows <= SMOOTH_MOST_ROWS and not ADAM_OPTIONS & options.given().keys()


def _smooth_setup(data: Dataset, options: Training) -> Setup:
    recipe = default_recipe("lm", data, options)
    cycles = between(60, 1_000_000 / data.rows, recipe.plan.cycles)
    share = 0.0 if data.table_rows < SMALL else min(0.05, 1000 / data.rows)
    setup = set_up(replace(recipe, plan=replace(recipe.plan, cycles=cycles, validation=share)), data, options)
    return setup._replace(notes=[*setup.notes, "the data is smooth and almost free of noise, which suits lm"])
