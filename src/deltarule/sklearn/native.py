"""fit and partial_fit by our own solvers, which train as `deltarule.train` does."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from deltarule import api
from deltarule.errors import Interrupted
from deltarule.model.trained import Trained
from deltarule.settings.training import Plan
from deltarule.sklearn.increments import learn_more
from deltarule.sklearn.parameters import Parameters
from deltarule.sklearn.rows import Rows
from deltarule.training.fit import Job
from deltarule.training.rows import recorded


def fit(
    rows: Rows,
    parameters: Parameters,
    start: Trained | None,
    plan: Plan | None,
    earlier: Mapping[str, Any],
    *,
    partial: bool,
) -> tuple[Trained, Plan | None, dict[str, Any]]:
    """The model, the plan that partial_fit goes on with, and the fitted attributes, added to earlier ones."""
    options, began = parameters.training(), time.perf_counter()
    if rows.block.weights is not None:
        rows = rows.only(np.flatnonzero(rows.block.weights))
    if partial:
        model, plan, error = learn_more(start, plan, rows, options)
        errors, cycles = [error], 1
    else:
        job = Job(rows, options, recorded(options.given()), began, start=start, rehearse=False)
        model, plan = api.carry_out(job, None, bool(parameters.verbose)), None
        assert model.record
        if model.record.stopped == "interrupted":
            raise Interrupted(model)
        errors, cycles = model.record.curves.training, model.record.cycles
    losses = earlier.get("loss_curve_", []) + [0.5 * error * error / model.head.width for error in errors]
    attributes = {
        "n_iter_": cycles + (earlier.get("n_iter_", 0) if partial else 0),
        "t_": cycles * rows.rows + earlier.get("t_", 0),
        "loss_": losses[-1],
        "loss_curve_": losses,
        "best_loss_": min(losses),
        "validation_scores_": None,
        "best_validation_score_": None,
    }
    return model, plan, attributes
