"""Thresholds at which the targets jump, found by a few small boosted trees. A network learns them slowly."""

from collections import Counter

import numpy as np

from deltarule.engine.layout import Array
from deltarule.model.features import Feature
from deltarule.training.encoding.features import Survey, ramp

TREES, DEPTH, RATE = 8, 3, 0.6
BINS = 128
MOST_CELLS = 2**17  # that the trees look at
MOST_OUTPUTS = 4
FEWEST_ROWS = 5  # in a leaf
CLEAR = 30.0  # a split must explain this many rows' worth of noise
MOST_STEPS = 16


def find_steps(survey: Survey, expected: Array) -> list[Feature]:
    """`expected` is a perfect model's output for each of the survey's rows."""
    rows = np.random.default_rng(0).permutation(len(expected))[: max(500, MOST_CELLS // len(survey.ordered))]
    values, targets = survey.sources[rows].T, np.nan_to_num(expected[rows])
    targets = targets[:, np.argsort(-targets.var(axis=0), kind="stable")[:MOST_OUTPUTS]]
    ordered = np.sort(values)
    cuts = ordered[:, np.arange(1, BINS) * len(rows) // BINS]
    bins = np.array([np.searchsorted(*pair) for pair in zip(cuts, values, strict=True)])
    misses, gains = targets - targets.mean(axis=0), Counter[tuple[int, int]]()
    for _ in range(TREES):
        leaf, noise = np.zeros(len(rows), np.intp), np.square(misses).mean() + 1e-12
        for depth in range(DEPTH):
            gain = _gains(bins, leaf, misses, 2**depth).reshape(2**depth, -1)
            columns, places = np.divmod(gain.argmax(axis=1), BINS)
            for *split, best in zip(columns.tolist(), places.tolist(), gain.max(axis=1), strict=True):
                gains[split[0], split[1]] += best / noise
            leaf = 2 * leaf + (bins[columns[leaf], np.arange(len(rows))] > places[leaf])
        sums = np.column_stack([np.bincount(leaf, column) for column in misses.T])
        misses = misses - RATE * sums[leaf] / np.bincount(leaf)[leaf, None]
    steps = []
    for (source, place), total in gains.most_common():
        if total > CLEAR and source in survey.numbers:
            left = float(cuts[source, place])
            if len(above := ordered[source][ordered[source] > left]):
                steps.append(ramp(source, left, float(above[0])))
    return steps[:MOST_STEPS]


def _gains(bins: Array, leaf: Array, misses: Array, leaves: int) -> Array:
    """[leaves, columns, BINS]: the fall in mean squared error from splitting after each bin."""
    shape = leaves, len(bins), BINS
    cells = (bins + (leaf * len(bins) + np.arange(len(bins))[:, None]) * BINS).ravel()
    left, *sums = (
        np.bincount(cells, weights, leaves * len(bins) * BINS).reshape(shape).cumsum(axis=2)
        for weights in (None, *(np.tile(column, len(bins)) for column in misses.T))
    )
    right = (whole := left[..., -1:]) - left
    gaps = np.mean([np.square(total * whole - total[..., -1:] * left) for total in sums], axis=0)
    return np.where(np.minimum(left, right) >= FEWEST_ROWS, gaps / np.maximum(left * right * whole, 1.0), 0)
