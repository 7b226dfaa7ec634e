"""scikit-learn's rules for when to stop and how the rate falls, and the figures that it keeps."""

import math
from dataclasses import dataclass, field
from typing import Any

from deltarule.sklearn.parameters import Parameters

LEAST_RATE, SLOWING = 1e-6, 5.0  # of the adaptive schedule


@dataclass
class Convergence:
    """It lasts from call to call, for warm_start and partial_fit."""

    losses: list[float] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)  # on the validation rows
    best_loss: float = math.inf
    best_score: float = -math.inf
    rows: int = 0  # learnt so far
    stale: int = 0  # cycles in a row that gained less than tol
    pace: float = 1.0  # the rate, as a share of learning_rate_init

    def cycles_ahead(self, parameters: Parameters) -> float:
        """How many cycles can be made before anything may have to change."""
        if parameters.early_stopping or _schedule(parameters) == "invscaling":
            return 1
        return max(1, parameters.n_iter_no_change + 1 - self.stale)

    def end_cycle(self, parameters: Parameters, rows: int, loss: float, score: float | None) -> bool:
        """Whether to stop."""
        self.rows += rows
        self.losses.append(loss)
        if score is None:
            stale, self.best_loss = loss > self.best_loss - parameters.tol, min(self.best_loss, loss)
        else:
            self.scores.append(score)
            stale, self.best_score = score < self.best_score + parameters.tol, max(self.best_score, score)
        self.stale = self.stale + 1 if stale else 0
        if _schedule(parameters) == "invscaling":
            self.pace = (self.rows + 1) ** -parameters.power_t
        if self.stale <= parameters.n_iter_no_change:
            return False
        if _schedule(parameters) != "adaptive" or self.pace * parameters.learning_rate_init <= LEAST_RATE:
            return True
        self.pace, self.stale = self.pace / SLOWING, 0
        return False

    def attributes(self, parameters: Parameters) -> dict[str, Any]:
        held_out = parameters.early_stopping
        return {
            "t_": self.rows,
            "loss_": self.losses[-1] if self.losses else math.nan,
            "loss_curve_": self.losses,
            "best_loss_": None if held_out else self.best_loss,
            "validation_scores_": self.scores if held_out else None,
            "best_validation_score_": self.best_score if held_out else None,
        }


def _schedule(parameters: Parameters) -> str:
    return parameters.learning_rate if parameters.solver == "sgd" else "constant"
