"""Learning from rows as they arrive: one pass over each batch, with the optimiser's memory carried on."""

from dataclasses import replace

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.data.features import Feature, Features, Scaling
from deltarule.engine.team import Team, usable_cores
from deltarule.errors import UsageError
from deltarule.parts import Curves, Parts
from deltarule.settings.training import STEPWISE, Plan, Training
from deltarule.training.recipes import default_recipe, set_up
from deltarule.training.run import Run

ENOUGH_TO_SCALE_BY = 20  # rows


def learn_more(
    parts: Parts | None, plan: Plan | None, data: Dataset, options: Training
) -> tuple[Parts, Plan]:
    """Give both None at first, or the parts of a finished run alone; after that, what this returned."""
    carried = parts.state if parts and plan else None
    if not (parts and plan):
        parts, plan = _begin(parts, data, options)
    plan = replace(plan, cycles=carried.numbers["cycle"] + 1 if carried else 1)
    with Team(options.threads or usable_cores()) as team:
        run = Run(parts, plan, data, None, team)
        if carried:
            run.restore(carried, Curves())
        for _ in run.steps():
            pass
    return replace(run.result(), state=run.state()), plan


def _begin(start: Parts | None, data: Dataset, options: Training) -> tuple[Parts, Plan]:
    """There is no last cycle to plan for, so the rate is steady and nothing is held out."""
    if options.method not in STEPWISE or options.noise:
        raise UsageError("partial_fit needs a method that updates within a cycle, and no noise")
    method = "backprop" if options.method == "backprop" else "adam"
    recipe = default_recipe(method, data, options)
    steady = replace(recipe.plan, scheduled=False, batch=1 if method == "backprop" else 32)
    # Later rows may lie far from these, so nothing is clipped.
    recipe = replace(
        recipe, plan=steady, constants=True, style="range" if method == "backprop" else "standard"
    )
    setup = set_up(recipe, data, options, start)
    parts = setup.parts if start else _open_to_more(setup.parts, data)
    return parts, replace(setup.plan, validation=0.0, tolerance=0.0)


def _open_to_more(parts: Parts, data: Dataset) -> Parts:
    """Leave unscaled what the first rows say too little about: a column constant in them may vary later."""
    few = data.rows < ENOUGH_TO_SCALE_BY
    features = Features(
        Feature(f.source) if f.low == f.high or (few and f.scale and not f.match) else f
        for f in parts.features
    )
    unsure = few or np.any(data.target_extent.lowest == data.target_extent.highest)
    scaling = Scaling.unchanged(parts.layers[-1]) if unsure else parts.scaling
    return replace(parts, features=features, scaling=scaling)
