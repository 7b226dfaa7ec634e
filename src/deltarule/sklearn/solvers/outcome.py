"""What a solver hands back, raises or warns of."""

import time
import warnings
from dataclasses import replace
from typing import Any, NamedTuple

from sklearn.exceptions import ConvergenceWarning

from deltarule.data.dataset import Dataset
from deltarule.errors import DivergenceError
from deltarule.model.heads import Numbers
from deltarule.model.record import Record
from deltarule.model.trained import Trained
from deltarule.settings.training import Plan


class Outcome(NamedTuple):
    model: Trained
    attributes: dict[str, Any]


class Diverged(DivergenceError, ValueError):
    """As scikit-learn raises it, in words that programs look for."""

    def __init__(self, *_: object) -> None:
        super().__init__(
            "Solver produced non-finite parameter weights. The input data may contain large values and"
            " need to be preprocessed. A smaller learning_rate_init may also help."
        )


def terms(model: Trained) -> int:
    """scikit-learn reports the mean of the targets' squared errors, though it descends their sum."""
    return model.layers[-1] if model.networks[0].output == Numbers.link else 1


def record_of(rows: Dataset, plan: Plan, began: float, cycles: int, stopped: str, error: float) -> Record:
    record = Record.of(rows.label, rows.rows, plan, cycles, stopped, error)
    return replace(
        record, options={"method": plan.method}, seconds=time.perf_counter() - began, notes=rows.notes
    )


def warn(message: str, kind: type[Warning] = ConvergenceWarning) -> None:
    warnings.warn(message, kind, stacklevel=2)
