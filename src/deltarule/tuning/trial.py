"""One set of options, and how it did."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Trial:
    number: int  # 0 is the defaults
    options: dict[str, Any]  # keywords of `train`, beside those that the user gave
    metric: str  # "log_loss", "rmse" or, for several targets, "scaled_rmse"
    score: float | None  # over every fold's held-out rows; lower is better; None if the trial failed
    accuracy: float | None  # for classes
    seconds: float  # summed over the folds
    failure: str | None = None

    @property
    def loss(self) -> float:
        return math.inf if self.score is None else self.score


def ranked(trials: Iterable[Trial]) -> list[Trial]:
    """The best first and failures last. A tie goes to the earlier trial, and so to the defaults."""
    return sorted(trials, key=lambda trial: (trial.loss, trial.number))
