"""Learning from rows as they arrive: one pass over each batch, with the optimiser's memory carried on."""

from dataclasses import replace
from typing import Any

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.engine.simd.threads import Team, usable_cores
from deltarule.errors import UsageError
from deltarule.model.features import Feature, Features, Scaling
from deltarule.model.model import Model
from deltarule.model.record import Curves
from deltarule.settings.training import STEPWISE, Plan, Training
from deltarule.training import saved_run
from deltarule.training.encoding.statistics import Statistics
from deltarule.training.plans import plan_for
from deltarule.training.run import Run
from deltarule.training.setup import Setup, go_on_from, set_up

ENOUGH_TO_SCALE_BY = 20  # rows


def learn_more(
    model: Model | None, plan: Plan | None, data: Dataset, options: Training
) -> tuple[Model, Plan]:
    """Give both None at first, or the parts of a finished run alone; after that, what this returned."""
    carried = model.state if model and plan else None
    if not (model and plan):
        model, plan = _begin(model, data, options)
    plan = replace(plan, cycles=carried.numbers["cycle"] + 1 if carried else 1)
    with Team(options.threads or usable_cores()) as team:
        run = Run(Setup(model, (plan,) * len(model.networks), Statistics(model.derived)), data, None, team)
        if carried:
            saved_run.restore(run, carried, Curves())
        for _ in run.steps():
            pass
    return replace(run.result(), state=saved_run.save(run)), plan


def _begin(start: Model | None, data: Dataset, options: Training) -> tuple[Model, Plan]:
    """There is no last cycle to plan for, so the rate is steady and nothing is held out."""
    if options.method not in STEPWISE or options.noise:
        raise UsageError("partial_fit needs a method that updates within a cycle, and no noise")
    method = "backprop" if options.method == "backprop" else "adam"
    plan = plan_for(method, data, options, scheduled=False, batch=1 if method == "backprop" else 32)
    # Later rows may lie far from these, so nothing is clipped.
    style: Any = "range" if method == "backprop" else "standard"
    setup = (
        go_on_from(start, plan, data, options)
        if start
        else set_up(plan, data, options, style, constants=True)
    )
    model = setup.model if start else _open_to_more(setup.model, data)
    return model, replace(setup.plan, validation=0.0, tolerance=0.0)


def _open_to_more(model: Model, data: Dataset) -> Model:
    """Leave unscaled what the first rows say too little about: a column constant in them may vary later."""
    few = data.rows < ENOUGH_TO_SCALE_BY
    features = Features(
        Feature(f.source) if f.low == f.high or (few and f.scale and not f.match) else f
        for f in model.features
    )
    unsure = few or np.any(data.target_extent.lowest == data.target_extent.highest)
    scaling = Scaling.unchanged(model.layers[-1]) if unsure else model.scaling
    return replace(model, features=features, scaling=scaling)
