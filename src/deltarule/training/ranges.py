"""Learning each input's range, and the limits past which a new value lies well outside it."""

import math

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.data.sampling import some_rows
from deltarule.data.schema import DAY, Floats
from deltarule.model.ranges import LARGEST, Range
from deltarule.training.encoding.outliers import Screen, between_fences

FEWEST_ROWS, MOST_CELLS = 150, 2**17  # that are looked at, beside the exact ends
TAIL = 10  # the values at each end that show how long its tail is
LEAST_STRETCH = 1.2  # of an end's distance from the middle
# These two follow the kurtosis, which is 1.8 for even values, 3 for a bell and 9 for an exponential tail.
MOST_STRETCH = (3.5, 10.0), (1.6, 8.0)
DEVIATIONS = (2.0, 2.5), (2.0, 5.0)  # the least distance, since a bell's end may look sharp by chance


def learn_ranges(
    rows: Dataset, earlier: tuple[Range | None, ...] = (), screen: Screen | None = None
) -> tuple[Range | None, ...]:
    """For each input, taking in any earlier ranges, but no value that the screen takes for mistyped.

    Categories and free text have none.
    """
    ranges = _ranges(rows, screen)
    return tuple(map(_union, ranges, earlier, strict=True)) if earlier else ranges


def _union(new: Range | None, old: Range | None) -> Range | None:
    if not (new and old):
        return new or old
    return Range(
        min(new.lowest, old.lowest),
        max(new.highest, old.highest),
        min(new.low, old.low),
        max(new.high, old.high),
    )


def _ranges(rows: Dataset, screen: Screen | None) -> tuple[Range | None, ...]:
    inputs, (lowest, highest) = rows.schema.inputs, (end.astype(float) for end in rows.input_extent[:2])
    sample = some_rows(rows.sample.inputs, max(FEWEST_ROWS, MOST_CELLS // len(inputs)))
    if screen:
        for j in np.flatnonzero((lowest < screen.low) | (highest > screen.high)):
            values = between_fences(rows.sample.inputs[:, j], screen.low[j], screen.high[j])
            lowest[j] = values.min() if lowest[j] < screen.low[j] else lowest[j]
            highest[j] = values.max() if highest[j] > screen.high[j] else highest[j]
        sample = np.where(screen.strays(sample), np.nan, sample)
    low, high = limits(sample, lowest, highest)
    days = np.array([column.kind.is_time for column in inputs]) & (highest / DAY - lowest / DAY > 30)
    low[days], high[days] = low[days] // DAY * DAY, -(-high[days] // DAY) * DAY
    return tuple(
        Range(*ends) if column.kind.is_ordered and not math.isnan(ends[0]) else None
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
