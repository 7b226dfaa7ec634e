"""Choosing each candidate's snapshot and ensemble weight, from out-of-fold predictions alone (Breiman 1996)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deltarule.engine.layout import Array
from deltarule.model.scores import log_loss

CAUTION = 1.0  # pulls the weights towards each other, and less as the rows grow
LEAST_WEIGHT = 0.02  # a candidate with less is not worth its size
SHARPNESS, HALVINGS = (0.01, 4.0), 9  # the range of a calibrating factor, and the steps that find it
DOUBT = 0.3  # of a row: how far short of certain the targets are, all together, in calibration
BLOCKS = 5  # for cross-validating the choice itself
WORST = 1e100  # in place of a residual that is not finite


class Choice(NamedTuple):
    stages: list[int]  # each candidate's snapshot
    weights: Array


class Stacker:
    def __init__(
        self,
        outputs: Sequence[Array],
        doubts: Sequence[Array],
        expected: Array,
        row_weights: Array,
        *,
        classes: bool,
    ) -> None:
        """`outputs` has each candidate's out-of-fold outputs, [snapshots, rows, outputs].

        `doubts` has a further squared error for each snapshot, which those rows cannot show.
        """
        self._doubts = doubts
        self._outputs, self._expected, self._row_weights, self._classes = (
            outputs,
            expected,
            row_weights,
            classes,
        )
        self._losses = [
            np.square(residuals(each, expected, row_weights)).sum(axis=2) + np.outer(doubt, row_weights)
            for each, doubt in zip(outputs, doubts, strict=True)
        ]
        self._sharpness: dict[tuple[int, int], float] = {}

    def choose(self, rows: Array | slice = slice(None), weights: Array | None = None) -> Choice:
        """By these rows. Given the ensemble weights, it chooses only the snapshots."""
        stages = [int(losses[:, rows].sum(axis=1).argmin()) for losses in self._losses]
        if weights is None:
            chosen = [self.outputs(k, stage)[rows] for k, stage in enumerate(stages)]
            doubts = np.array([own[stage] for own, stage in zip(self._doubts, stages, strict=True)])
            weights = stack(np.array(chosen), self._expected[rows], self._row_weights[rows], doubts)
        return Choice(stages, weights)

    def cross_validated(self, weights: Array | None = None) -> Array:
        """The ensemble's outputs, each by a choice that its own row had no part in."""
        blocks = np.random.default_rng(0).permutation(len(self._expected)) % BLOCKS
        found = np.zeros_like(self._expected, float)
        for block in np.unique(blocks):
            others, own = blocks != block, blocks == block
            choice = self.choose(others if others.any() else own, weights)
            for k in np.flatnonzero(choice.weights).tolist():
                found[own] += choice.weights[k] * self.outputs(k, choice.stages[k])[own]
        return found

    def outputs(self, candidate: int, stage: int) -> Array:
        """Calibrated."""
        return sharpened(self._outputs[candidate][stage], self.sharpness(candidate, stage))

    def sharpness(self, candidate: int, stage: int) -> float:
        """The factor on a classifier's scores that gives the least log loss (Guo et al. 2017); 1 for numbers.

        As in Platt's method, each target is a little short of certain, so that a few rows which happen to be
        all right do not ask for certainty.
        """
        if self._classes and (candidate, stage) not in self._sharpness:
            probabilities, doubt = self._outputs[candidate][stage], DOUBT / (len(self._expected) + 2)
            logs, wanted = (
                -log_loss(probabilities),
                (1 - doubt) * self._expected + doubt / self._expected.shape[1],
            )
            low, high = SHARPNESS
            for _ in range(HALVINGS):  # bisection on the slope, since the loss is convex in the factor
                factor = (low * high) ** 0.5
                slope = self._row_weights @ ((_softmax(factor * logs) - wanted) * logs).sum(axis=1)
                low, high = (low, factor) if slope > 0 else (factor, high)
            self._sharpness[candidate, stage] = factor
        return self._sharpness.get((candidate, stage), 1.0)


def sharpened(outputs: Array, factor: float) -> Array:
    """The probabilities that a network would give with its last layer times this factor."""
    return outputs if factor == 1 else _softmax(-factor * log_loss(outputs))


def _softmax(scores: Array) -> Array:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def residuals(outputs: Array, expected: Array, row_weights: Array) -> Array:
    """Times the roots of the rows' weights, and 0 where a target is missing."""
    differences = np.nan_to_num(outputs - expected, nan=WORST).clip(-WORST, WORST)
    return np.where(np.isnan(expected), 0, differences) * np.sqrt(row_weights)[:, None]


def stack(outputs: Array, expected: Array, row_weights: Array, doubts: Array | float = 0.0) -> Array:
    """The weights with the least squared error that add up to 1, with none negative or negligible.

    With so few candidates, dropping the weakest in turn does as well as non-negative least squares, and
    spares every run the import of SciPy.
    """
    errors = residuals(outputs, expected, row_weights).reshape(len(outputs), -1)
    products = errors @ errors.T
    products += np.diag(
        CAUTION / len(expected) ** 0.5 * products.diagonal() + doubts * row_weights.sum() + 1 / WORST
    )
    used = np.arange(len(outputs))
    while True:
        weights = np.zeros(len(outputs))
        weights[used] = np.linalg.solve(products[np.ix_(used, used)], np.ones(len(used)))
        weights /= weights.sum()
        if weights[used].min() >= LEAST_WEIGHT:
            return weights
        used = np.delete(used, weights[used].argmin())
