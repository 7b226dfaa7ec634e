"""Tables that can spare no rows, such as a truth table. Auto fits those as closely as it can."""

from dataclasses import replace
from typing import Any

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.model.heads import Numbers
from deltarule.settings.training import Training
from deltarule.training.auto.design import adam_plan
from deltarule.training.auto.table import encode_table
from deltarule.training.plans import FEWEST_TO_JUDGE, plan_for
from deltarule.training.setup import Setup, set_up

FEWEST_MEASUREMENTS = 12  # rows; from so many, measured targets can be cross-validated
MOST_TRUTHS = 600  # rows of a truth table
MEMBERS = 4
FEW_ROWS = {"hidden": (32, 32), "decay": 0.01}
# Where no part of the inputs hints at the answer, as in parity, any restraint keeps the weights at 0.
TRUTHS = {"hidden": (128,), "decay": 0.0, "validation": 0.0}
TRUTH_EFFORT = 2  # times the usual epochs, and the usual size of the first weights


def must_be_fitted_closely(data: Dataset, options: Training) -> bool:
    if options.scale == "none" or data.table_rows < FEWEST_MEASUREMENTS:
        return True
    if data.table_rows < FEWEST_TO_JUDGE:
        return data.class_counts is not None or 2 * _most_values(data) <= data.rows
    return _is_truth_table(data)


def close_fit(data: Dataset, options: Training) -> Setup:
    few = data.rows < FEWEST_TO_JUDGE
    truths = not few and _is_truth_table(data)
    preferred: dict[str, Any] = FEW_ROWS if few else {}
    if truths:
        preferred = TRUTHS | {"cycles": TRUTH_EFFORT * plan_for("adam", data, options).cycles}
    plan = adam_plan(data, options, **preferred)
    setup = set_up(plan, data, replace(options, members=options.members or MEMBERS), "standard")
    for network in setup.model.networks:
        if truths:
            network.flat *= TRUTH_EFFORT
        else:
            network.matrices[-1][:] = 0
    if plan.link != Numbers.link or options.scale == "none":
        return setup
    shaped = options.layers or options.hidden is not None or options.no_bias
    encoder = encode_table(
        data, options, plan, trend=not shaped and plan.cycles > 0, every_group=False
    ).encoder
    return replace(setup, model=replace(setup.model, scaling=encoder.scaling, trend=encoder.trend))


def _is_truth_table(data: Dataset) -> bool:
    """Two-valued inputs with every combination once, and classes or two-valued targets.

    That is a definition, which leaves no unseen rows. A factorial experiment has measurements for targets.
    """
    if data.rows > MOST_TRUTHS or data.rows != 2 ** min(len(data.schema.inputs), MOST_TRUTHS):
        return False
    inputs = data.sample.inputs
    complete = len(np.unique(inputs, axis=0)) == data.rows and all(
        len(set(column)) == 2 for column in inputs.T
    )
    return complete and (data.class_counts is not None or _most_values(data) <= 2)


def _most_values(data: Dataset) -> int:
    """That any target takes."""
    assert data.sample.targets is not None
    return max(len(np.unique(target)) for target in data.sample.targets.T)
