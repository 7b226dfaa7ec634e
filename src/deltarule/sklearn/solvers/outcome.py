"""What a solver hands back, raises or warns of."""

import time
import warnings
from typing import Any, NamedTuple

from sklearn.exceptions import ConvergenceWarning

from deltarule.errors import DivergenceError
from deltarule.model.heads import Numbers
from deltarule.model.model import Model
from deltarule.model.record import Curves, Record
from deltarule.settings.training import Plan
from deltarule.training.chunks import Chunks


class Outcome(NamedTuple):
    model: Model
    attributes: dict[str, Any]


class Diverged(DivergenceError, ValueError):
    """As scikit-learn raises it, in words that programs look for."""

    def __init__(self, *_: object) -> None:
        super().__init__(
            "Solver produced non-finite parameter weights. The input data may contain large values and"
            " need to be preprocessed. A smaller learning_rate_init may also help."
        )


def terms(model: Model) -> int:
    """scikit-learn reports the mean of the targets' squared errors, though it descends their sum."""
    return model.layers[-1] if model.networks[0].output == Numbers.link else 1


def record_of(chunks: Chunks, plan: Plan, began: float, cycles: int, stopped: str, error: float) -> Record:
    rows = chunks.data
    return Record(
        data=rows.label,
        options={"method": plan.method},
        plan=plan,
        patterns=rows.rows,
        cycles=cycles,
        stopped=stopped,
        total_error=error * error * rows.rows,
        average_error=error,
        seconds=time.perf_counter() - began,
        curves=Curves(),
        best_cycle=None,
        notes=rows.notes,
    )


def warn(message: str, kind: type[Warning] = ConvergenceWarning) -> None:
    warnings.warn(message, kind, stacklevel=2)
