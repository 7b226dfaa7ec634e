"""What a few small boosted trees find at once and a network only slowly: jumps, and idle columns."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from deltarule.engine.layout import Array
from deltarule.model.features import Feature
from deltarule.training.encoding.features import Survey, ramp

TREES, DEPTH, RATE = 10, 3, 0.6
BINS = 32
MOST_CELLS = 2**17  # that the trees look at
MOST_OUTPUTS = 4
FEWEST_ROWS = 5  # in a leaf
CLEAR = 30.0  # a step, or a column, must explain this many rows' worth of noise
MOST_STEPS = 16


class Findings(NamedTuple):
    steps: list[Feature]
    telling: set[int]  # sources


def grow_trees(survey: Survey, expected: Array) -> Findings:
    """`expected` is a perfect model's output for each of the survey's rows."""
    rows = np.random.default_rng(0).permutation(len(expected))[: max(500, MOST_CELLS // len(survey.ordered))]
    values, targets = np.ascontiguousarray(survey.sources[rows].T), np.nan_to_num(expected[rows])
    targets = targets[:, np.argsort(-targets.var(axis=0), kind="stable")[:MOST_OUTPUTS]]
    cuts = np.sort(values)[:, np.arange(1, BINS) * len(rows) // BINS]
    bins = np.array([np.searchsorted(*pair) for pair in zip(cuts, values, strict=True)])
    misses, gains = targets - targets.mean(axis=0), Counter[tuple[int, float, float]]()
    for _ in range(TREES):
        leaf, noise = np.zeros(len(rows), np.intp), np.square(misses).mean() + 1e-12
        for depth in range(DEPTH):
            columns, leaf = _best_columns(bins, leaf, misses, 2**depth), 2 * leaf
            for index, source in enumerate(columns):
                inside = np.flatnonzero(leaf == 2 * index)
                if split := _best_split(values[source, inside], misses[inside]):
                    gains[source, split.left, split.right] += split.gain / noise
                    leaf[inside] += ~(values[source, inside] <= split.left)
        sums = np.column_stack([np.bincount(leaf, column) for column in misses.T])
        misses = misses - RATE * sums[leaf] / np.bincount(leaf)[leaf, None]
    copies = len(rows) / len({row.tobytes() for row in values.T})  # of each row, which add no evidence
    clear = [split for split, gain in gains.most_common() if gain > CLEAR * copies]
    steps = [ramp(*split) for split in clear if split[0] in survey.numbers and split[1] < split[2]]
    return Findings(steps[:MOST_STEPS], {source for source, _, _ in clear})


class _Split(NamedTuple):
    gain: float
    left: float
    right: float  # NaN where the split is between values and missing ones


def _best_split(values: Array, misses: Array) -> _Split | None:
    if len(values) < 2 * FEWEST_ROWS:
        return None
    order = np.argsort(values, kind="stable")
    values, gains = values[order], _gains(np.arange(1, len(order) + 1), misses[order].cumsum(axis=0).T)[:-1]
    place = int(np.argmax(gains := gains * ((values[1:] != values[:-1]) & (values[:-1] == values[:-1]))))
    return _Split(float(gains[place]), *values[place : place + 2].tolist()) if gains[place] else None


def _best_columns(bins: Array, leaf: Array, misses: Array, leaves: int) -> list[int]:
    """For each leaf, by histograms."""
    cells = (bins + (leaf * len(bins) + np.arange(len(bins))[:, None]) * BINS).ravel()
    counts, *sums = (
        np.bincount(cells, weights, leaves * len(bins) * BINS).reshape(leaves, -1, BINS).cumsum(axis=2)
        for weights in (None, *(np.tile(column, len(bins)) for column in misses.T))
    )
    return _gains(counts, np.array(sums)).max(axis=2).argmax(axis=1).tolist()


def _gains(left: Array, sums: Array) -> Array:
    """The fall in squared error from splitting at each place, given the running counts and sums."""
    right = (whole := left[..., -1:]) - left
    gaps = np.square(sums * whole - sums[..., -1:] * left).mean(axis=0)
    return np.where(np.minimum(left, right) >= FEWEST_ROWS, gaps / np.maximum(left * right * whole, 1.0), 0)
