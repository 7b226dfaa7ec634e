"""What `--method auto` chooses."""

from dataclasses import replace

from deltarule.data.dataset import Dataset
from deltarule.engine.team import Team
from deltarule.parts import Parts
from deltarule.settings.training import Training
from deltarule.training.recipes import Recipe, Setup, default_recipe, set_up


def adam_recipe(data: Dataset, options: Training) -> Recipe:
    recipe, classes = default_recipe("adam", data, options), bool(data.schema.classes)
    plan = replace(recipe.plan, rate=0.01, square_memory=0.95, decay=0.05)
    if classes:
        plan = replace(plan, dropout=0.1, smoothing=0.05, calibrate=True)
    return replace(recipe, plan=plan, hidden=(128, 128, 64), members=4, ramps=8, blank_top=True)


def choose(data: Dataset, options: Training, start: Parts | None, team: Team) -> Setup:
    if options.method != "auto":
        return set_up(default_recipe(options.method, data, options), data, options, start)
    return set_up(adam_recipe(data, options), data, options, start)
