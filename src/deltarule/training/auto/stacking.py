"""Choosing each candidate's snapshot and ensemble weight from out-of-fold predictions (Breiman 1996)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deltarule.engine.layout import Array
from deltarule.model.scores import log_loss
from deltarule.training.auto.targets import known_mean

CAUTION = 1.0  # pulls the weights towards each other, and less as the rows grow
LEAST_WEIGHT = 0.02  # a candidate with less is not worth its size
SHARPNESS, HALVINGS = (0.01, 4.0), 9  # the range of a calibrating factor, and the steps that find it
DOUBT = 0.3  # of a row: how far short of certain the targets are, all together, in calibration
MOST_GIVEN_BACK = 0.2  # of a candidate's gain over the mean; with little to learn, more epochs only add noise
BLOCKS = 5  # for cross-validating the choice itself
WORST = 1e100  # in place of a residual that is not finite


class Entrant(NamedTuple):
    """What one candidate's members made of the rows that they held out."""

    outputs: Array  # [snapshots, rows, outputs]
    doubts: Array  # for each snapshot, a further squared error that those rows cannot show
    slack: float  # the last snapshot is kept whose loss is within this fraction of the least


class Choice(NamedTuple):
    stages: list[int]  # each candidate's snapshot
    weights: Array


class Stacker:
    def __init__(
        self,
        entrants: Sequence[Entrant],
        expected: Array,
        row_weights: Array,
        limits: Array,
        *,
        classes: bool,
    ) -> None:
        self._entrants, self._expected, self._row_weights = entrants, expected, row_weights
        self._limits, self._classes = limits, classes
        self._losses = [
            np.square(residuals(each.outputs.clip(*limits), expected, row_weights)).sum(axis=2)
            + np.outer(each.doubts, row_weights)
            for each in entrants
        ]
        mean = known_mean(expected) if len(expected) else expected
        self._baseline = np.square(residuals(mean, expected, row_weights)).sum(axis=1)
        self._sharpness: dict[tuple[int, int], float] = {}

    def choose(self, rows: Array | slice = slice(None), weights: Array | None = None) -> Choice:
        """By these rows. Given the ensemble weights, it chooses only the snapshots."""
        pairs, baseline = zip(self._losses, self._entrants, strict=True), self._baseline[rows].sum()
        stages = [_last_good(losses[:, rows].sum(axis=1), each.slack, baseline) for losses, each in pairs]
        if weights is None:
            chosen = [self.outputs(k, stage)[rows] for k, stage in enumerate(stages)]
            doubts = np.array(
                [each.doubts[stage] for each, stage in zip(self._entrants, stages, strict=True)]
            )
            weights = stack(
                np.clip(chosen, *self._limits), self._expected[rows], self._row_weights[rows], doubts
            )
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
        return sharpened(self._entrants[candidate].outputs[stage], self.sharpness(candidate, stage))

    def sharpness(self, candidate: int, stage: int) -> float:
        """The factor on a classifier's scores that gives the least log loss (Guo et al. 2017); 1 for numbers.

        As in Platt's method, each target is a little short of certain, so that a few rows which happen to be
        all right do not ask for certainty.
        """
        if self._classes and (candidate, stage) not in self._sharpness:
            probabilities, doubt = self._entrants[candidate].outputs[stage], DOUBT / (len(self._expected) + 2)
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


def _last_good(losses: Array, slack: float, baseline: float) -> int:
    stage, least = int(losses.argmin()), losses.min()
    allowed = least + min(slack * least, MOST_GIVEN_BACK * (baseline - least))
    while stage + 1 < len(losses) and losses[stage + 1] < allowed:
        stage += 1
    return stage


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
