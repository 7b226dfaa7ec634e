"""A linear member: ridge regression, with a snapshot for each penalty."""

import numpy as np

from deltarule.engine.layout import Array
from deltarule.model.features import Features
from deltarule.model.network import Network
from deltarule.training.auto.members import Member, Snapshot
from deltarule.training.auto.proving import Proving

# Beside the mean squared error. The first leaves little but the mean, and the last is least squares.
PENALTIES = np.array([1e3, 30, 10, 3, 1, 0.3, 0.1, 0.03, 0.01, 3e-3, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8, 1e-11])
MOST_CELLS, FEWEST_ROWS = 2**21, 2000  # a linear model gains little from more rows
RAREST = 0.01  # added to each class's fraction of the rows, so that a rare one's scores stay moderate


class Ridge(Member):
    """The penalty pulls the weights towards those of the start."""

    def __init__(self, number: int, features: Features, rows: Proving, start: Network) -> None:
        super().__init__(number, features, rows)
        self._start = start

    def advance(self, rows: int) -> None:
        sample, start = self.rows.sample, self._start
        most = max(FEWEST_ROWS, MOST_CELLS // len(self.features))
        chosen = np.random.default_rng(self.number).permutation(sample.learnt_by(self.number))[:most]
        x, weights = self.features.encode(sample.sources[chosen], "float64"), sample.weights[chosen]
        y = self._wanted_change(x, self.rows.head.expected(sample.targets[chosen]), weights)
        fits, missing = np.zeros((len(PENALTIES), *start.matrices[0].shape)), np.isnan(y)
        for pattern in {
            column.tobytes(): column for column in missing.T
        }.values():  # of the rows that lack it
            outputs = np.flatnonzero((missing == pattern[:, None]).all(axis=0))
            fits[..., outputs] = _ridge(x, np.nan_to_num(y[:, outputs]), weights * ~pattern)
        networks = [start.copy("float64") for _ in fits]
        for network, fit in zip(networks, fits, strict=True):
            network.matrices[0][:] += fit
        self.snapshots, self.done = self.snapshots_of([0] * len(networks), networks), True

    def current(self) -> Snapshot:
        return self.snapshots_of([0], [self._start])[0]

    def _wanted_change(self, x: Array, expected: Array, weights: Array) -> Array:
        """In the start's sums. For classes, the fit is then about logistic regression's first Newton step."""
        residuals = expected - self._start.copy("float64").outputs(x)
        return (
            residuals
            if self.rows.head.numeric
            else residuals / (np.average(expected, axis=0, weights=weights) + RAREST)
        )


def _ridge(x: Array, y: Array, weights: Array) -> Array:
    """[penalties, 1 + features, outputs], the biases first."""
    weights = weights / (weights.sum() or 1.0)
    x_mean, y_mean, roots = weights @ x, weights @ y, np.sqrt(weights)[:, None]
    x = (x - x_mean) * roots
    spectrum, axes = np.linalg.eigh(x.T @ x)
    along = axes.T @ (x.T @ ((y - y_mean) * roots))
    slopes = axes @ (along / (np.maximum(spectrum, 0) + PENALTIES[:, None])[..., None])
    return np.concatenate([(y_mean - x_mean @ slopes)[:, None], slopes], axis=1)
