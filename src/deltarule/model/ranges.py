"""What training saw of each input, and so which new values lie well outside it."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import DAY, Column, Floats
from deltarule.model.background import some_rows
from deltarule.model.spelling import brief
from deltarule.settings.wording import counted, listed

if TYPE_CHECKING:
    from deltarule.data.dataset import Dataset

FEWEST_ROWS, MOST_CELLS = 150, 2**17  # that are looked at, beside the exact ends
TAIL = 10  # the values at each end that show how long its tail is
LEAST_STRETCH = 1.2  # of an end's distance from the middle
# These two follow the kurtosis, which is 1.8 for even values, 3 for a bell and 9 for an exponential tail.
MOST_STRETCH = (3.5, 10.0), (1.6, 8.0)
DEVIATIONS = (2.0, 2.5), (2.0, 5.0)  # the least distance, since a bell's end may look sharp by chance
LARGEST = float(np.finfo(float).max)


class Range(NamedTuple):
    lowest: float
    highest: float
    low: float  # a value below this, or above high, is well outside
    high: float


def learn_ranges(rows: "Dataset") -> tuple[Range | None, ...]:
    """For each input. Categories and free text have no order, and so no range."""
    inputs, (lowest, highest) = rows.schema.inputs, (end.astype(float) for end in rows.input_extent[:2])
    sample = some_rows(rows.sample.inputs, max(FEWEST_ROWS, MOST_CELLS // len(inputs)))
    low, high = limits(sample, lowest, highest)
    days = np.array([column.kind == "date" for column in inputs]) & (highest / DAY - lowest / DAY > 30)
    low[days], high[days] = low[days] // DAY * DAY, -(-high[days] // DAY) * DAY
    return tuple(
        None if column.labels or column.kind == "text" or math.isnan(ends[0]) else Range(*ends)
        for column, ends in zip(inputs, np.column_stack([lowest, highest, low, high]).tolist(), strict=True)
    )


@np.errstate(all="ignore")  # a column may be constant, empty or as large as a float can be
def limits(sample: Floats, lowest: Floats, highest: Floats) -> tuple[Floats, Floats]:
    """Each column's `low` and `high`.

    The last few values multiply the distance from the middle by some factor, which is near 1 at a sharp
    edge and large in a long tail. This applies it twice more.
    """
    values = np.sort(np.column_stack([lowest, highest, sample.T]))  # [columns, rows], with missing ones last
    columns, count = np.arange(len(values)), np.sum(values == values, axis=1)
    steps = np.cumsum(values[:, 1:] > values[:, :-1], axis=1, dtype=np.int32)
    halves = [np.sum(steps < (steps[:, -1:] + k) // 2, axis=1) + (steps[:, -1] + k > 1) for k in (0, 1)]
    middle = np.sum(values[columns, halves] / 2, axis=0)  # of the different values

    size = np.maximum(np.abs(lowest), np.abs(highest))
    scaled = values / size[:, None]
    squares = np.square(scaled - np.nansum(scaled, axis=1, keepdims=True) / count[:, None])
    variance, fourth = (np.nansum(powers, axis=1) / count for powers in (squares, squares * squares))
    kurtosis = np.nan_to_num(fourth / variance**2) + 25 / count  # few rows seldom show a tail
    least = np.interp(kurtosis, *DEVIATIONS) * variance**0.5 * size

    ends, tail = np.array([lowest, highest]), np.minimum(TAIL, 1 + count // 8)
    shrink = (values[columns, [tail, count - 1 - tail]] - middle) / (ends - middle)
    stretch = np.maximum(LEAST_STRETCH, np.fmax(shrink, np.interp(kurtosis, *MOST_STRETCH) ** -0.5) ** -2)
    distance = np.abs(ends - middle)
    margin = np.fmax(np.fmax(stretch * distance, least) - distance, np.abs(ends) * 2**-22)  # float32 rounds
    far, digit = ends + margin * [[-1], [1]], 10 ** np.floor(np.log10(margin) - 1)
    round_ones = np.where(
        digit < 1, np.round(far / digit) / np.round(1 / digit), np.round(far / digit) * digit
    )
    low, high = np.where(np.abs(round_ones - far) < margin, round_ones, far).clip(-LARGEST, LARGEST) + 0.0
    return low, high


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
        if column.kind == "date" and example > seen.highest:
            return f"{start} (a forecast: training ended at {brief(column, seen.highest)})"
        return f"{start} (training had {in_words(column, seen)})"


def in_words(column: Column, seen: Range) -> str:
    lowest, highest = brief(column, seen.lowest), brief(column, seen.highest)
    return f"only {lowest}" if seen.lowest == seen.highest else f"{lowest} to {highest}"
