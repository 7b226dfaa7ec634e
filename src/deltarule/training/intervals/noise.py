"""Where the misses are larger, by boosted trees. They are few and small, to cost little beside training."""

import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import Floats
from deltarule.model.intervals import Tree, rounded

DEPTH, RATE, PRIOR_ROWS = 2, 0.5, 30
TREE_ROWS = 50, 4000  # the fewest and most that trees are grown on
COLUMNS, CUTS = 12, 24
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
    """Gradient boosting by the likelihood of exponential sizes, on the columns that look most telling."""
    columns = [-1, *_telling(inputs, sizes, weights)]
    cuts, bins = _binned(np.column_stack([answers, inputs[:, columns[1:]]]))
    logs, trees = np.zeros(len(sizes)), []
    for _ in range(count):
        pulls = weights * (np.minimum(sizes * np.exp(-logs), FARTHEST) - 1)
        leaf, asked = np.zeros(len(sizes), np.intp), []
        for _ in range(DEPTH):
            j, cut = divmod(int(_gains(bins, leaf, pulls, weights).argmax()), CUTS)
            asked.append((columns[j], float(cuts[j, cut])))
            leaf = 2 * leaf + (bins[j] > cut)
        leaves = (
            RATE * np.bincount(leaf, pulls, 2**DEPTH) / (np.bincount(leaf, weights, 2**DEPTH) + PRIOR_ROWS)
        )
        logs += leaves[leaf]
        trees.append(
            Tree(tuple(column for column, _ in asked), tuple(cut for _, cut in asked), tuple(leaves))
        )
    return trees


def _telling(inputs: Floats, sizes: Floats, weights: Floats) -> list[int]:
    if inputs.shape[1] <= COLUMNS:
        return list(range(inputs.shape[1]))
    rows = slice(max(TREE_ROWS[0], MOST_CELLS // inputs.shape[1]))
    capped = np.minimum(sizes[rows], FARTHEST)
    pulls, leaf = weights[rows] * (capped - capped.mean()), np.zeros(len(capped), np.intp)
    gains = _gains(_binned(inputs[rows])[1], leaf, pulls, weights[rows]).max(axis=1)
    return np.argsort(-gains, kind="stable")[:COLUMNS].tolist()


def _binned(values: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """Cuts [columns, CUTS], closer in the tails, and how many lie below each value, [columns, rows]."""
    columns = np.nan_to_num(values.T.astype(float), nan=np.finfo(float).min)  # missing is above no cut
    shares = np.sin((np.arange(CUTS) + 1) / (CUTS + 1) * np.pi / 2) ** 2
    cuts = np.sort(columns)[:, (shares * len(values)).astype(np.intp)]
    return cuts, (columns > cuts.T[..., None]).sum(axis=0, dtype=np.uint8).astype(np.intp)


def _gains(bins: NDArray[np.intp], leaf: NDArray[np.intp], pulls: Floats, weights: Floats) -> Floats:
    """[columns, CUTS]: how much asking about each would help, in all the leaves together."""
    shape = len(bins), leaf.max() + 1, CUTS + 1
    cells = (bins + (np.arange(len(bins))[:, None] * shape[1] + leaf) * shape[2]).ravel()
    pull, weight = (
        np.bincount(cells, np.tile(each, len(bins)), int(np.prod(shape))).reshape(shape).cumsum(axis=2)
        for each in (pulls, weights)
    )
    sides = (pull, weight), (pull[..., -1:] - pull, weight[..., -1:] - weight)
    return np.sum([p**2 / (w + PRIOR_ROWS) for p, w in sides], axis=(0, 2))[:, :CUTS]
