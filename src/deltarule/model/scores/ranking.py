"""How well a class's probability puts its rows before the others: ROC and precision-recall curves."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import Floats

MOST_EXACT = 2**20  # probabilities; more are counted in bins
BINS = 2**19  # shared among the classes
WIDEST_LOGIT = 37.0  # past this, a float64 probability is 1
# The thresholds that may be suggested, each short enough to type.
ROUND_THRESHOLDS = np.r_[
    np.arange(1, 100) / 1e4, np.arange(10, 100) / 1e3, np.arange(10, 100) / 100, 0.995, 0.999
]


class Curve(NamedTuple):
    """From the highest threshold down: the weight of the rows whose probability is at least that."""

    thresholds: Floats
    hits: Floats  # rows of the class
    alarms: Floats  # other rows

    @property
    def recall(self) -> Floats:
        return self.hits / self.hits[-1]

    @property
    def precision(self) -> Floats:
        return self.hits / (self.hits + self.alarms)

    @property
    def false_alarms(self) -> Floats:
        return self.alarms / self.alarms[-1]

    @property
    def auc(self) -> float:
        rises = np.diff(self.recall, prepend=0)
        return float(np.sum(np.diff(self.false_alarms, prepend=0) * (self.recall - rises / 2)))

    @property
    def average_precision(self) -> float:
        return float(np.sum(np.diff(self.recall, prepend=0) * self.precision))

    def at(self, thresholds: Floats | float) -> tuple[Floats, Floats]:
        """Precision and recall. Both are 0 at a threshold that no row reaches."""
        reached = np.searchsorted(-self.thresholds, -thresholds, side="right")
        return np.r_[0.0, self.precision][reached], np.r_[0.0, self.recall][reached]

    def best_threshold(self) -> float:
        """By F1, the harmonic mean of precision and recall; the middle one of any that tie."""
        precision, recall = self.at(ROUND_THRESHOLDS)
        f1 = 2 * precision * recall / np.maximum(precision + recall, np.finfo(float).tiny)
        best = ROUND_THRESHOLDS[f1 == f1.max()]
        return float(best[len(best) // 2])


class Ranking:
    """Exact up to MOST_EXACT probabilities. After that, those in one narrow bin of log-odds count as tied."""

    def __init__(self, classes: int) -> None:
        self._classes, self._width = classes, max(256, BINS // classes)
        self._waiting: list[tuple[Floats, NDArray[np.intp], Floats]] = []
        self._held = 0
        self._bins: Floats | None = None  # [class, bin, (other rows, its own)]

    def add(self, chances: Floats, actual: NDArray[np.intp], weights: Floats) -> None:
        self._waiting.append((chances, actual, weights))
        self._held += chances.size
        if self._held > MOST_EXACT:
            self._bin()

    def curves(self, classes: Iterable[int]) -> list[Curve | None]:
        """For each of these classes; None unless there are both rows of it and other rows."""
        if self._bins is not None:
            self._bin()
            edges = 1 / (1 + np.exp(WIDEST_LOGIT * (1 - 2 * np.arange(self._width) / self._width)))
            return [_curve(edges, self._bins[k, :, 1], self._bins[k, :, 0]) for k in classes]
        chances, actual, weights = self._joined()
        curves = []
        for k in classes:
            levels, level = np.unique(chances[:, k], return_inverse=True)
            own, others = (np.bincount(level, weights * rows) for rows in (actual == k, actual != k))
            curves.append(_curve(levels, own, others))
        return curves

    def _joined(self) -> tuple[Floats, NDArray[np.intp], Floats]:
        chances, actual, weights = map(np.concatenate, zip(*self._waiting, strict=True))
        return chances, actual, weights

    def _bin(self) -> None:
        if not self._waiting:
            return
        chances, actual, weights = self._joined()
        self._waiting, self._held, classes = [], 0, np.arange(self._classes)
        with np.errstate(divide="ignore"):
            place = (np.log(chances / np.abs(1 - chances)) / WIDEST_LOGIT + 1) * (self._width / 2)
        cells = (place.clip(0, self._width - 1).astype(np.intp) + classes * self._width) * 2
        cells += actual[:, None] == classes
        counts = np.bincount(cells.ravel(), weights.repeat(self._classes), self._classes * self._width * 2)
        self._bins = counts.reshape(self._classes, -1, 2) + (0.0 if self._bins is None else self._bins)


def _curve(levels: Floats, own: NDArray[Any], others: NDArray[Any]) -> Curve | None:
    if not (own.any() and others.any()):
        return None
    used = np.flatnonzero(own + others)[::-1]
    return Curve(levels[used], own[used].cumsum(), others[used].cumsum())
