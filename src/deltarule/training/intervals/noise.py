"""Where the misses are larger, by boosted trees. They are few and small, to cost little beside training."""

import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import Floats
from deltarule.model.intervals import Tree, rounded
from deltarule.training.boosting import boost, single_split_gains

DEPTH, PRIOR_ROWS = 2, 30  # the size of a residual is noisy, so leaves are few and shrunk
TREE_ROWS = 50, 4000  # the fewest and most that trees are grown on
COLUMNS = 12  # that the trees may ask about, to save time
MOST_CELLS = 2**17  # looked at to choose those columns
FARTHEST = 8.0  # a miss counts as at most this many times its expected size


def learn_noise(
    inputs: Floats, rows: NDArray[np.intp], answers: Floats, sizes: Floats, weights: Floats, trees: int
) -> tuple[tuple[Tree, ...], Floats]:
    """Trees for the log of the misses' size, and each row's by trees that were grown without it.

    Half of the trees are grown on the even rows and half on the odd. Those that help the other half stay.
    """
    if not trees or len(rows) < 2 * TREE_ROWS[0]:
        return (), np.zeros(len(rows))
    halves = [np.arange(side, min(len(rows), 2 * TREE_ROWS[1]), 2) for side in (0, 1)]
    grown = [
        _boosted(inputs[rows[half]], answers[half], sizes[half], weights[half], trees) for half in halves
    ]
    logs = np.zeros((trees + 1, len(rows)))
    for side, own in enumerate(grown):
        others = slice(1 - side, None, 2)
        their_inputs = inputs[rows[others]]
        for stage, tree in enumerate(own, 1):
            logs[stage, others] = np.take(tree.leaves, tree.leaf(their_inputs, answers[others]))
    logs = logs.cumsum(axis=0)
    kept = int(np.sum(weights * (np.minimum(sizes * np.exp(-logs), FARTHEST) + logs), axis=1).argmin())
    halved = (Tree(t.columns, t.cuts, rounded(np.divide(t.leaves, 2))) for own in grown for t in own[:kept])
    return tuple(halved), logs[kept]


def _boosted(inputs: Floats, answers: Floats, sizes: Floats, weights: Floats, count: int) -> list[Tree]:
    """By the likelihood of exponential sizes, on the prediction and the columns that look most telling."""
    columns = [-1, *_telling(inputs, sizes, weights)]
    values = np.column_stack([answers, inputs[:, columns[1:]]])

    def residuals(logs: Floats) -> Floats:
        return np.minimum(sizes[:, None] * np.exp(-logs), FARTHEST) - 1

    return [
        Tree(
            tuple(columns[split.column] for split in splits),
            tuple(max(split.left, np.finfo(float).min.item()) for split in splits),
            tuple(leaves[:, 0]),
        )
        for splits, leaves in boost(values, residuals, weights, trees=count, depth=DEPTH, prior=PRIOR_ROWS)
    ]


def _telling(inputs: Floats, sizes: Floats, weights: Floats) -> list[int]:
    if inputs.shape[1] <= COLUMNS:
        return list(range(inputs.shape[1]))
    rows = slice(max(TREE_ROWS[0], MOST_CELLS // inputs.shape[1]))
    capped = np.minimum(sizes[rows], FARTHEST)
    gains = single_split_gains(inputs[rows], (capped - capped.mean())[:, None], weights[rows], PRIOR_ROWS)
    return np.argsort(-gains, kind="stable")[:COLUMNS].tolist()
