"""Linear members, fitted in closed form, and the trends that go on past the training range."""

from typing import NamedTuple

import numpy as np

from deltarule.engine.layout import Array
from deltarule.model.features import Feature
from deltarule.model.heads import Flags, Numbers
from deltarule.model.model import Model
from deltarule.model.network import Network
from deltarule.training.estimates.held_out import Rows

MOST_FEATURES = 1200  # the work grows with their cube
PENALTIES = np.geomspace(1e-10, 30, 24)
JUDGES = 3000  # the most rows that choose the penalty
STEADY = np.array([0.003])  # for trends: like columns must not get large slopes that cancel
LOGIT_GAIN = 5.0  # least squares gives class scores between about 0 and 1
BINS = 10
CLEAR = 25.0  # a trend's squared t statistic
FARTHEST = 3.0  # deviations from the mean; an end past this is a stray value, where the slope is unknown
STRAIGHT = 0.05  # of a trend's variance: what its bends may add


class Trend(NamedTuple):
    features: list[Feature]  # how far an input lies past each end of its range
    slopes: Array  # [those features, outputs]


def linear_members(
    model: Model, rows: Rows, inputs: Array, reads: int
) -> tuple[list[list[tuple[int, Network]]], Trend | None]:
    """Ridge regressions without each fold: on the networks' plain features, and on straight numbers.

    `inputs` are the rows' features. The straight ones follow those that the networks read.
    """
    first, features = model.networks[0], model.features
    flags = features.array("match").astype(bool) | (features.array("scale") == 0)
    soft, straight = features.array("softness") > 0, np.arange(len(features)) >= reads
    if first.output == Flags.link or not first.bias or np.sum(flags | soft) > MOST_FEATURES:
        return [], None
    assert rows.block.targets is not None
    targets = model.scaling.to_network(model.head.expected(rows.block.targets))
    link, gain = (Numbers.link, 1.0) if model.head.numeric else (first.output, LOGIT_GAIN)

    def fitted(chosen: Array, folds: Array, penalties: Array = PENALTIES) -> list[Network]:
        networks = [Network((len(features), model.head.width), first.activation, link) for _ in folds]
        fits = _ridge(inputs[:, chosen].astype(float), targets, rows.weights, folds, penalties)
        for network, fit in zip(networks, fits, strict=True):
            network.matrices[0][np.append(True, chosen)] = gain * fit
        return networks

    groups = [list(enumerate(fitted(flags | numbers, rows.folds))) for numbers in (soft, straight)]
    if not model.head.numeric:
        return groups, None
    (line,) = fitted(flags | straight, np.zeros((1, len(inputs)), bool), STEADY)
    return groups, _trend(model, inputs, targets, line.matrices[0], reads)


def _ridge(x: Array, y: Array, weights: Array, folds: Array, penalties: Array) -> Array:
    """[folds, 1 + features, outputs]. Leaving out one row at a time chooses the penalty."""
    if np.isnan(y).any():  # each target from the rows that have it
        each = [(np.nan_to_num(column)[:, None], weights * (column == column)) for column in y.T]
        return np.dstack([_ridge(x, *pair, folds, penalties) for pair in each])
    weights = weights / (weights.sum() or 1.0)
    centre = weights @ x
    x, roots = np.column_stack([np.ones(len(x)), x - centre]), np.sqrt(weights)[:, None]
    x, y = x * roots, y * roots
    gram, pulls = x.T @ x, x.T @ y
    spectrum, axes = np.linalg.eigh(gram[1:, 1:])
    shrunk = 1 / (np.maximum(spectrum, 0) + penalties[:, None])
    some = slice(None, None, 1 + len(x) // JUDGES)
    turned = x[some, 1:] @ axes
    leverage, along = weights[some] + shrunk @ np.square(turned.T), axes.T @ pulls[1:]
    misses = ((y - roots * pulls[0])[some] - turned @ (factors[:, None] * along) for factors in shrunk)
    errors = [
        np.square(miss / (1 + 1e-9 - own[:, None])).sum() for miss, own in zip(misses, leverage, strict=True)
    ]
    penalty = penalties[np.argmin(errors)]
    ridge, fits = np.diag([1e-12, *[penalty] * len(centre)]), []
    for held in folds:
        fit = np.linalg.solve(gram - x[held].T @ x[held] + ridge, pulls - x[held].T @ y[held])
        fit[0] -= centre @ fit[1:]
        fits.append(fit)
    return np.array(fits)


def _trend(model: Model, inputs: Array, targets: Array, line: Array, reads: int) -> Trend | None:
    """Where the line's misses show no bend along an input, its slope holds past the range."""
    misses = np.nan_to_num(targets - line[0] - inputs @ line[1:])
    noise, rows = misses.var(axis=0), len(misses)
    features, slopes = [], []
    for index in range(reads, len(model.features)):
        feature, slope = model.features[index], line[1 + index]
        effect = slope**2 * inputs[:, index].var()
        if feature.source >= len(model.inputs) or not (clear := effect * rows > CLEAR * noise).any():
            continue
        bins = np.array_split(misses[np.argsort(inputs[:, index], kind="stable")], BINS)
        bends = np.var([some.mean(axis=0) for some in bins], axis=0) - 2 * noise * BINS / rows
        if (follows := clear & (bends < STRAIGHT * effect)).any():
            bounded = next(f for f in model.features if f.source == feature.source and f.softness)
            ends = (bounded.centre + limit / bounded.scale for limit in (bounded.low, bounded.high))
            below, above = (Feature(feature.source, end, feature.scale) for end in ends)
            for hinge in (below._replace(high=0.0), above._replace(low=0.0)):
                if abs(hinge.centre - feature.centre) * feature.scale < FARTHEST:
                    features.append(hinge)
                    slopes.append(slope * follows)
    return Trend(features, np.array(slopes)) if features else None
