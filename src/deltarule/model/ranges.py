"""What training saw of each input, and so which new values lie well outside it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import Column, Floats
from deltarule.model.spelling import brief
from deltarule.settings.wording import counted, listed

LARGEST = float(np.finfo(float).max)


class Range(NamedTuple):
    lowest: float
    highest: float
    low: float  # a value below this, or above high, is well outside
    high: float


def bounds(ranges: Sequence[Range | None], inputs: int) -> tuple[Floats, Floats]:
    """Each input's `low` and `high`. Every finite number is within those of an input with no range."""
    low, high = np.array([each[2:] if each else (-LARGEST, LARGEST) for each in ranges or [None] * inputs]).T
    return low, high


class Outsiders:
    """Counts the rows with an input well outside its range, block by block."""

    def __init__(self, columns: Sequence[Column], ranges: Sequence[Range | None]) -> None:
        self._columns, self._ranges = columns, ranges
        self._low, self._high = bounds(ranges, len(columns))
        self._counts = np.zeros(len(columns), np.int64)
        self._examples: dict[int, float] = {}
        self.rows = 0

    def add(self, sources: Floats) -> NDArray[np.bool_]:
        """Which of these rows are outside."""
        inputs = sources[:, : len(self._columns)]
        beyond = (inputs < self._low) | (inputs > self._high)
        if not beyond.any():
            return np.zeros(len(inputs), bool)
        self._counts += (counts := beyond.sum(axis=0))
        for j in np.flatnonzero(counts).tolist():
            self._examples.setdefault(j, float(inputs[beyond[:, j].argmax(), j]))
        outside = np.asarray(beyond.any(axis=1))
        self.rows += int(outside.sum())
        return outside

    @property
    def by_column(self) -> dict[str, int]:
        return {self._columns[j].name: int(self._counts[j]) for j in self._commonest_first()}

    @property
    def warnings(self) -> list[str]:
        if not self.rows:
            return []
        rows = counted(self.rows, "row lies", "rows lie")
        columns = listed([self._account(j) for j in self._commonest_first()], "; ")
        return [f"{rows} well outside what training saw, where the model can only guess: {columns}"]

    def _commonest_first(self) -> list[int]:
        return sorted(self._examples, key=lambda j: (-self._counts[j], j))

    def _account(self, j: int) -> str:
        column, seen, example = self._columns[j], self._ranges[j], self._examples[j]
        assert seen is not None
        start = f"{column.name} in {counted(int(self._counts[j]), 'row')}, such as {brief(column, example)}"
        if column.is_dated and example > seen.highest:
            return f"{start} (a forecast: training ended at {brief(column, seen.highest)})"
        return f"{start} (training had {in_words(column, seen)})"


def in_words(column: Column, seen: Range) -> str:
    lowest, highest = brief(column, seen.lowest), brief(column, seen.highest)
    return f"only {lowest}" if seen.lowest == seen.highest else f"{lowest} to {highest}"
