"""Gradient boosting of small oblivious trees, which ask every row the same questions.

It finds at once what a network finds only slowly: jumps, idle columns, and where the noise is larger.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import Floats

RATE = 0.6  # of each tree's fit that is kept; high, since the trees are few
BINS = 32  # of each column, for choosing among the columns


class Split(NamedTuple):
    column: int
    left: float  # the greatest value on one side; a missing value is below every other
    right: float  # the least on the other
    gain: float  # the fall in squared error, in rows' worth of noise


class Stage(NamedTuple):
    splits: list[Split]
    leaves: Floats  # [leaves, outputs], by the splits' answers as binary digits


def boost(
    values: Floats,
    residuals: Callable[[Floats], Floats],
    weights: Floats,
    *,
    trees: int,
    depth: int,
    prior: float,
) -> Iterator[Stage]:
    """`residuals` gives the negative gradient [rows, outputs] at a sum of the trees so far.

    `prior` shrinks each leaf as so many rows of 0 would.
    """
    columns, bins = _binned(values)
    total: Floats = np.zeros((len(values), 1))
    for _ in range(trees):
        errors = residuals(total)
        pulls, noise = weights * errors.T, np.mean(weights * np.square(errors.T)) + 1e-12
        leaf, splits = np.zeros(len(values), np.intp), []
        for level in range(depth):
            column = int(_gains(bins, BINS, leaf, 2**level, pulls, weights, prior).max(axis=1).argmax())
            levels, ranks = np.unique(columns[column], return_inverse=True)
            (gains,) = _gains(ranks[None], len(levels), leaf, 2**level, pulls, weights, prior)
            cut = int(gains.argmax())
            left, right = levels[[cut, min(cut + 1, len(levels) - 1)]].tolist()
            splits.append(Split(column, left, right, float(gains[cut] / noise)))
            leaf = 2 * leaf + (ranks > cut)
        sums = np.column_stack([np.bincount(leaf, pull, 2**depth) for pull in pulls])
        leaves = RATE * sums / (np.bincount(leaf, weights, 2**depth) + prior)[:, None]
        total = total + leaves[leaf]
        yield Stage(splits, leaves)


def single_split_gains(values: Floats, residuals: Floats, weights: Floats, prior: float) -> Floats:
    """For each column, how much its best split alone would help."""
    root = np.zeros(len(values), np.intp)
    return _gains(_binned(values)[1], BINS, root, 1, weights * residuals.T, weights, prior).max(axis=1)


def _binned(values: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """The values and their bins, each [columns, rows]."""
    columns = np.nan_to_num(values.T.astype(float), nan=-np.inf, neginf=-np.inf)
    fractions = np.sin(np.arange(1, BINS) / BINS * np.pi / 2) ** 2  # closer together in the tails
    cuts = np.sort(columns)[:, (fractions * len(values)).astype(np.intp)]
    return columns, np.array([np.searchsorted(*pair) for pair in zip(cuts, columns, strict=True)])


def _gains(
    bins: NDArray[np.intp],
    count: int,
    leaf: NDArray[np.intp],
    leaves: int,
    pulls: Floats,
    weights: Floats,
    prior: float,
) -> Floats:
    """[columns, bins]: how much a cut after each bin would help, in all the leaves together."""
    cells = (bins + (np.arange(len(bins))[:, None] * leaves + leaf) * count).ravel()
    running = [
        np.bincount(cells, np.tile(each, len(bins)), len(bins) * leaves * count)
        .reshape(-1, leaves, count)
        .cumsum(axis=2)
        for each in (weights, *pulls)
    ]
    mass, sums = running[0], np.array(running[1:])

    def worth(sums: Floats, mass: Floats) -> Floats:
        return np.square(sums).mean(axis=0) / (mass + prior)

    whole, whole_mass = sums[..., -1:], mass[..., -1:]
    gains = worth(sums, mass) + worth(whole - sums, whole_mass - mass) - worth(whole, whole_mass)
    return np.maximum(gains, 0).sum(axis=1)
