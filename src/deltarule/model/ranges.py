"""What training saw of each input, and so which new values lie well outside it."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarule.data.derived import DAY
from deltarule.data.schema import Column, Floats
from deltarule.model.spelling import brief
from deltarule.settings.wording import counted, listed

if TYPE_CHECKING:
    from deltarule.data.dataset import Dataset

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
    ranges: list[Range | None] = []
    for column, values, *ends in zip(
        rows.schema.inputs, rows.sample.inputs.T, *rows.input_extent[:2], strict=True
    ):
        ordered = not (column.labels or column.kind == "text" or np.isnan(ends[0]))
        seen = range_of(values, float(ends[0]), float(ends[1])) if ordered else None
        if seen and column.kind == "date" and seen.highest - seen.lowest > 30 * DAY:
            seen = seen._replace(low=seen.low // DAY * DAY, high=-(-seen.high // DAY) * DAY)
        ranges.append(seen)
    return tuple(ranges)


def range_of(sample: Floats, lowest: float, highest: float) -> Range:
    values = np.sort(np.r_[lowest, sample[~np.isnan(sample)], highest])
    distinct = values[np.r_[True, values[1:] > values[:-1]]]
    middle = float(distinct[len(distinct) // 2] / 2 + distinct[(len(distinct) - 1) // 2] / 2)
    deviation, kurtosis = _shape(values)
    kurtosis += 25 / len(values)  # few rows seldom show a tail
    least, most = (
        float(np.interp(kurtosis, *DEVIATIONS)) * deviation,
        float(np.interp(kurtosis, *MOST_STRETCH)),
    )

    def above(falling: Floats, middle: float) -> float:
        """The last few values multiply the distance from the middle by some factor, which is near 1 at a
        sharp edge and large in a long tail. This applies it twice more, and gives a round number.
        """
        end, inner = float(falling[0]), float(falling[min(TAIL, 1 + len(falling) // 8)])
        shrink = (inner - middle) / (end - middle) if end > middle else 1.0
        stretch = max(LEAST_STRETCH, max(shrink, most**-0.5) ** -2)
        margin = max(
            max(stretch * (end - middle), least) - (end - middle), abs(end) * 2**-22
        )  # float32 rounds
        if not 0 < margin < LARGEST / 2 - end / 2:
            return LARGEST if margin else end
        return round(end + margin, 1 - math.floor(math.log10(margin)))

    return Range(lowest, highest, 0.0 - above(-values, -middle), above(values[::-1], middle))


def _shape(values: Floats) -> tuple[float, float]:
    """The standard deviation and the kurtosis."""
    size = float(np.abs(values).max()) or 1.0
    squares = np.square(values / size - np.mean(values / size))
    variance = float(squares.mean())
    return variance**0.5 * size, float(np.mean(squares**2)) / variance**2 if variance else 0.0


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
