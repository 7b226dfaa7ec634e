"""partial_fit for `auto`: one pass over each batch, with the optimiser's memory carried on."""

from dataclasses import replace

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.engine.simd.threads import Team, usable_cores
from deltarule.model.features import Feature, Features, Scaling
from deltarule.model.record import Curves
from deltarule.model.trained import Trained
from deltarule.settings.training import Plan, Training
from deltarule.training import saved_run
from deltarule.training.adapting import adapted, go_on_from
from deltarule.training.encoding.statistics import Statistics
from deltarule.training.plans import plan_for
from deltarule.training.setup import Setup, set_up

ENOUGH_TO_SCALE_BY = 20  # rows


def learn_more(
    model: Trained | None, plan: Plan | None, data: Dataset, options: Training
) -> tuple[Trained, Plan, float]:
    """Give both None at first, or a finished model alone; after that, what this returned.

    The last result is the pass's average error.
    """
    carried = model.state if model and plan else None
    if not (model and plan):
        model, plan = _begin(model, data, options)
    plan = replace(plan, cycles=carried.numbers["cycle"] + 1 if carried else 1)
    with Team(options.threads or usable_cores()) as team:
        setup = Setup(model, plan, Statistics(model.derived))
        run = setup.run(setup.chunks(data), team)
        if carried:
            saved_run.restore(run, carried, Curves())
        for _ in run.steps():
            pass
    return replace(setup.result(run), state=saved_run.save(run)), plan, run.place.error or 0.0


def _begin(start: Trained | None, data: Dataset, options: Training) -> tuple[Trained, Plan]:
    """There is no last cycle to plan for, so the rate is steady and nothing is held out."""
    plan = plan_for("adam", data, options, scheduled=False, batch=32)
    if start:
        setup = go_on_from(adapted(start, data, options, overlap=False), plan, data, options)
        model = setup.model
    else:  # later rows may lie far from these, so nothing is clipped
        setup = set_up(plan, data, options, "standard", constants=True)
        features, scaling = open_to_more(setup.model.features, setup.model.scaling, data)
        model = replace(setup.model, features=features, scaling=scaling)
    return model, replace(setup.plan, validation=0.0, tolerance=0.0)


def open_to_more(features: Features, scaling: Scaling, data: Dataset) -> tuple[Features, Scaling]:
    """Leave unscaled what these rows say too little about: a column constant in them may vary later."""
    few, levels = data.rows < ENOUGH_TO_SCALE_BY, np.nan_to_num(data.input_extent.lowest).tolist()

    def opened(feature: Feature) -> Feature:
        if feature.low == feature.high and feature.source < len(levels):
            return Feature(feature.source, 0.0 if few else levels[feature.source])
        return Feature(feature.source) if few and feature.scale and not feature.match else feature

    unsure = few or np.any(data.target_extent.lowest == data.target_extent.highest)
    return Features(map(opened, features)), Scaling.unchanged(len(scaling.scale)) if unsure else scaling
