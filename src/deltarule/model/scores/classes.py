"""The scores of probabilities of classes."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import Floats, Schema
from deltarule.model.scores.ranking import Curve, Ranking


class Decider(Protocol):
    """What the scores need to know of a classifier."""

    @property
    def schema(self) -> Schema: ...
    @property
    def width(self) -> int: ...
    @property
    def rarer(self) -> int | None: ...
    @property
    def threshold(self) -> float | None: ...
    def answered(self, answers: Floats) -> NDArray[np.intp]: ...


def log_loss(chances: Floats) -> Floats:
    """What it costs to have given what happened these probabilities."""
    return -np.log(np.maximum(chances, 1e-15))


class ClassScores:
    def __init__(self, head: Decider) -> None:
        self._head, self.ranking = head, Ranking(head.width)
        # [actual, predicted]; the last row is for classes that the model does not know (OTHER is -1)
        self._confusion = np.zeros((head.width + 1, head.width))
        self._rows, self._surprise = 0, 0.0

    def add(self, answers: Floats, targets: Floats, weights: Floats | None = None) -> None:
        weights = np.ones(len(targets)) if weights is None else weights
        known = ~np.isnan(targets[:, 0]) & (weights > 0)
        actual, answers = targets[known, 0].astype(np.intp), answers[known].astype(float, copy=False)
        weights = weights[known].astype(float, copy=False)
        np.add.at(self._confusion, (actual, self._head.answered(answers)[:, 0]), weights)
        chance = np.where(actual < 0, 0.0, answers[np.arange(len(actual)), actual])
        self._surprise += float(np.sum(weights * log_loss(chance)))
        self._rows += len(actual)
        self.ranking.add(answers, actual, weights)

    def summary(self) -> dict[str, Any]:
        """Empty if no row had a target. The baselines know only how common each class is.

        `auc` and `average_precision` are the rarer class's if there are two, and otherwise the plain
        means of each class against the rest. Both are left out unless the rows are of several classes.
        """
        if not self._rows:
            return {}
        confusion, total = self._confusion, self._confusion.sum()
        right, actual = confusion.diagonal(), confusion[:-1].sum(axis=1)
        shares, unknown = actual / total, confusion[-1].sum() / total
        whole = (confusion == confusion.round()).all() and total < 2**53
        return {
            "rows": self._rows,
            "accuracy": float(right.sum() / total),
            "baseline_accuracy": float(shares.max()),
            "log_loss": float(self._surprise / total),
            "baseline_log_loss": float(np.sum(np.r_[shares, unknown] * log_loss(np.r_[shares, 0.0]))),
            **self._ranked(shares),
            "classes": list(self._head.schema.classes or ()),
            "shares": shares.tolist(),
            "recall": _ratios(right, actual),
            "precision": _ratios(right, confusion.sum(axis=0)),
            "confusion": confusion[:-1].astype(int if whole else float).tolist(),
        }

    def _ranked(self, shares: Floats) -> dict[str, Any]:
        if len(shares) == 2:
            rarer = int(shares[1] <= shares[0]) if self._head.rarer is None else self._head.rarer
            curves = self.ranking.curves([rarer])
            rest = self._at_threshold(rarer, curves[0])
        else:
            curves, rest = self.ranking.curves(range(len(shares))), {}
        if not (drawn := [curve for curve in curves if curve]):
            return {}
        return {
            "auc": float(np.mean([curve.auc for curve in drawn])),
            "average_precision": float(np.mean([curve.average_precision for curve in drawn])),
            "baseline_average_precision": float(np.mean([curve.precision[-1] for curve in drawn])),
            **rest,
        }

    def _at_threshold(self, rarer: int, curve: Curve | None) -> dict[str, Any]:
        """The threshold is the one in force or, if there is none, a suggestion."""
        if curve is None:
            return {}
        threshold = curve.best_threshold() if self._head.threshold is None else self._head.threshold
        precision, recall = curve.at(threshold)
        return {
            "rarer_class": (self._head.schema.classes or ())[rarer],
            "threshold": threshold,
            "threshold_precision": float(precision),
            "threshold_recall": float(recall),
        }


def _ratios(parts: Floats, wholes: Floats) -> list[float | None]:
    return [float(part / whole) if whole else None for part, whole in zip(parts, wholes, strict=True)]
