"""The scores of numbers."""

from typing import Any

import numpy as np

from deltarule.data.schema import Floats


def norm(values: Floats, weights: Floats) -> Floats:
    """The root of each column's weighted sum of squares, even where the squares would overflow."""
    peak = np.abs(values).max(axis=0, initial=np.finfo(float).tiny)
    return peak * np.sqrt(np.sum(weights * np.square(values / peak), axis=0))


def spread(targets: Floats, otherwise: Floats | float = 1.0) -> Floats:
    """For each target that varies, the unit in which always guessing its mean has a mean loss of 1."""
    known = ~np.isnan(targets)
    offsets = np.where(known, targets - np.fmax.reduce(targets), 0.0)
    mean = np.sum(offsets / np.maximum(known.sum(axis=0), 1), axis=0)
    size = norm(offsets - mean, known / len(targets))
    return np.where(size > 0, size, otherwise)


class NumberScores:
    """Each target is scored on the rows that have it."""

    def __init__(self, names: list[str]) -> None:
        self._names = names
        self._origin = np.full(len(names), np.nan)  # a first target: large ones lose no digits from here
        # The misses and the spread are norms, so that targets of any size can be scored.
        self._weight, self._mean, self._spread, self._misses, self._sizes = np.zeros((5, len(names)))
        self._rows, self._row_weight, self._right = 0, 0.0, 0.0
        self._zeros_and_ones = True

    def add(self, answers: Floats, targets: Floats, weights: Floats | None = None) -> None:
        weights = np.ones(len(targets)) if weights is None else weights.astype(float)
        known = ~np.isnan(targets) & (weights[:, None] > 0)
        if not (scored := known.any(axis=1)).any():
            return
        answers, targets, weights, known = answers[scored], targets[scored], weights[scored], known[scored]
        self._origin = np.where(np.isnan(self._origin), np.fmax.reduce(targets), self._origin)
        each = known * weights[:, None]
        misses = np.where(known, np.subtract(answers, targets, dtype=float), 0.0)
        self._misses = np.hypot(self._misses, norm(misses, each))
        self._sizes += np.sum(each * np.abs(misses), axis=0)
        self._add_spread(np.where(known, targets - self._origin, 0.0), each)
        self._rows += len(targets)
        self._row_weight += float(weights.sum())

        # The book and FANN write classes as one target of 0 or 1, or as a single 1 among 0s.
        single = len(self._names) == 1
        self._zeros_and_ones = self._zeros_and_ones and bool(
            np.isin(targets[known], (0, 1)).all() and (single or (targets.sum(axis=1) == 1).all())
        )
        if self._zeros_and_ones:
            right = (answers > 0.5) == targets if single else answers.argmax(axis=1) == targets.argmax(axis=1)
            self._right += weights[right.ravel()].sum()

    def _add_spread(self, offsets: Floats, each: Floats) -> None:
        """Chan's rule: the spread within the old rows, within the new, and between their means."""
        weight, tiny = each.sum(axis=0), np.finfo(float).tiny
        mean = np.sum(each / np.maximum(weight, tiny) * offsets, axis=0)
        share, shift = weight / np.maximum(self._weight + weight, tiny), mean - self._mean
        within = np.hypot(self._spread, norm(offsets - mean, each))
        self._spread = np.hypot(within, shift * np.sqrt(self._weight * share))
        self._mean += share * shift
        self._weight += weight

    def summary(self) -> dict[str, Any]:
        """Empty if no row had a target. The baseline is always guessing the mean."""
        if not self._rows:
            return {}
        seen = np.flatnonzero(self._weight).tolist()
        return {
            "rows": self._rows,
            **self._figures(seen),
            **({"accuracy": float(self._right / self._row_weight)} if self._zeros_and_ones else {}),
            "by_target": {self._names[k]: self._figures([k]) for k in seen},
        }

    def _figures(self, targets: list[int]) -> dict[str, float]:
        weight, misses, guesses = self._weight[targets].sum(), self._misses[targets], self._spread[targets]
        with np.errstate(over="ignore"):
            unexplained = np.divide(misses, guesses, out=(misses > 0) * 1.0, where=guesses > 0) ** 2
        return {
            "rmse": float(np.hypot.reduce(misses) / np.sqrt(weight)),
            "mae": float(self._sizes[targets].sum() / weight),
            "r2": float(max(1 - unexplained.mean(), np.finfo(float).min)),
            "baseline_rmse": float(np.hypot.reduce(guesses) / np.sqrt(weight)),
        }
