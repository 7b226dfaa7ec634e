"""How close answers are to their targets, added up block by block."""

from typing import Any

import numpy as np

from deltarule.data.schema import Floats, Schema


def log_loss(chances: Floats) -> Floats:
    """What it costs to have given what happened these probabilities."""
    return -np.log(np.maximum(chances, 1e-15))


class ClassScores:
    def __init__(self, schema: Schema) -> None:
        self._labels = schema.classes or ()
        # [actual, predicted]; the last row is for classes that the model does not know (OTHER is -1)
        self._confusion = np.zeros((len(self._labels) + 1, len(self._labels)), np.int64)
        self._surprise = 0.0

    def add(self, answers: Floats, targets: Floats) -> None:
        known = ~np.isnan(targets[:, 0])
        actual, answers = targets[known, 0].astype(int), answers[known]
        np.add.at(self._confusion, (actual, answers.argmax(axis=1)), 1)
        chance = np.where(actual < 0, 0.0, answers[np.arange(len(actual)), actual])
        self._surprise += float(log_loss(chance).sum())

    def summary(self) -> dict[str, Any]:
        """Empty if no row had a target. The baseline is always guessing the commonest class."""
        counts, right = self._confusion.sum(axis=1).tolist(), self._confusion.diagonal().tolist()
        if not (rows := sum(counts)):
            return {}
        return {
            "rows": rows,
            "accuracy": sum(right) / rows,
            "baseline_accuracy": max(counts[:-1]) / rows,
            "log_loss": self._surprise / rows,
            "classes": list(self._labels),
            "recall": [hits / count if count else None for hits, count in zip(right, counts, strict=False)],
            "confusion": self._confusion[:-1].tolist(),
        }


class NumberScores:
    def __init__(self, schema: Schema) -> None:
        self._names = [column.name for column in schema.targets]
        self._origin: Floats | None = None  # sums are taken from here, so large targets lose no digits
        self._sums = np.zeros((5, len(self._names)))
        self._rows = self._right = 0
        self._zeros_and_ones = True

    def add(self, answers: Floats, targets: Floats) -> None:
        known = ~np.isnan(targets)
        if not known.any():
            return
        if self._origin is None:
            self._origin = np.where(known, targets, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
        miss, offset = np.where(known, answers - targets, 0), np.where(known, targets - self._origin, 0)
        self._sums += [term.sum(axis=0) for term in (known, miss**2, np.abs(miss), offset, offset**2)]
        self._rows += int(known.any(axis=1).sum())

        # The book and FANN write classes as one target of 0 or 1, or as a single 1 among 0s.
        single = len(self._names) == 1
        self._zeros_and_ones = self._zeros_and_ones and bool(
            np.isin(targets[known], (0, 1)).all() and (single or (targets.sum(axis=1) == 1).all())
        )
        if self._zeros_and_ones:
            right = (answers > 0.5) == targets if single else answers.argmax(axis=1) == targets.argmax(axis=1)
            self._right += int(right.sum())

    def summary(self) -> dict[str, Any]:
        """Empty if no row had a target. The baseline is always guessing the mean."""
        if not self._rows:
            return {}
        seen = self._sums[0] > 0
        count, squares, sizes, offsets, offset_squares = self._sums[:, seen]
        spread = np.maximum(offset_squares - offsets**2 / count, 0)
        r2 = 1 - np.divide(squares, spread, out=(squares > 0).astype(float), where=spread > 0)

        def figures(part: slice) -> dict[str, float]:
            return {
                "rmse": float(np.sqrt(squares[part].sum() / count[part].sum())),
                "mae": float(sizes[part].sum() / count[part].sum()),
                "r2": float(r2[part].mean()),
                "baseline_rmse": float(np.sqrt(spread[part].sum() / count[part].sum())),
            }

        names = [name for name, scored in zip(self._names, seen, strict=True) if scored]
        return {
            "rows": self._rows,
            **figures(slice(None)),
            **({"accuracy": self._right / self._rows} if self._zeros_and_ones else {}),
            "by_target": {name: figures(slice(k, k + 1)) for k, name in enumerate(names)},
        }
