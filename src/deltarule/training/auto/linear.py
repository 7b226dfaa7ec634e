"""Linear members, fitted in closed form, and the trends that go on past the training range."""

from typing import NamedTuple

import numpy as np

from deltarule.engine.layout import Array
from deltarule.model.features import Feature
from deltarule.model.heads import Flags
from deltarule.model.model import Model
from deltarule.model.network import Network
from deltarule.training.estimates.held_out import Rows

MOST_FEATURES = 1200  # the work grows with their cube
PENALTIES = np.geomspace(1e-10, 30, 40)
LOGIT_GAIN = 5.0  # least squares gives class scores between about 0 and 1
BINS = 10
CLEAR = 25.0  # a trend's squared t statistic
STRAIGHT = 0.05  # of a trend's variance: what its bends may add


class Trend(NamedTuple):
    features: list[Feature]  # how far an input lies past each end of its range
    slopes: Array  # [those features, outputs]


def linear_members(
    model: Model, rows: Rows, inputs: Array
) -> tuple[list[list[tuple[int, Network]]], Trend | None]:
    """For each set of features, a ridge regression without each fold. `inputs` are the rows' features."""
    first, features = model.networks[0], model.features
    flags = features.array("match").astype(bool) | (features.array("scale") == 0)
    soft = features.array("softness") > 0
    straight = ~flags & ~soft & (features.array("high") - features.array("low") > 2.001)
    if first.output == Flags.link or not first.bias or np.sum(flags | soft) > MOST_FEATURES:
        return [], None
    assert rows.block.targets is not None
    targets = model.scaling.to_network(model.head.expected(rows.block.targets))
    numeric, trend = model.head.numeric, None
    groups: list[list[tuple[int, Network]]] = []
    for chosen in map(np.flatnonzero, [flags | soft, flags | straight]):
        fits = _ridge(inputs[:, chosen].astype(float), targets, rows.weights, rows.folds)
        groups.append([])
        for fold, fit in enumerate(fits):
            network = Network(
                (len(features), model.head.width), first.activation, "linear" if numeric else first.output
            )
            network.matrices[0][np.append(0, chosen + 1)] = fit if numeric else LOGIT_GAIN * fit
            groups[-1].append((fold, network))
    if numeric:
        line = np.mean([network.matrices[0] for _, network in groups[-1]], axis=0)
        trend = _trend(model, inputs, targets, line, np.flatnonzero(straight))
    return groups, trend


def _ridge(x: Array, y: Array, weights: Array, folds: Array) -> Array:
    """[folds, 1 + features, outputs]. Generalised cross-validation chooses the penalty."""
    if np.isnan(y).any():  # each target from the rows that have it
        each = [(np.nan_to_num(column)[:, None], weights * (column == column)) for column in y.T]
        return np.dstack([_ridge(x, *pair, folds) for pair in each])
    weights = weights / (weights.sum() or 1.0)
    centre = weights @ x
    x, roots = np.column_stack([np.ones(len(x)), x - centre]), np.sqrt(weights)[:, None]
    x, y = x * roots, y * roots
    gram, pulls = x.T @ x, x.T @ y
    spectrum, axes = np.linalg.eigh(gram[1:, 1:])
    shrunk = 1 / (np.maximum(spectrum, 0) + PENALTIES[:, None])
    explained = (shrunk * (2 - spectrum * shrunk)) @ np.square(axes.T @ pulls[1:]).sum(axis=1)
    left = np.maximum(np.square(y).sum() - np.square(pulls[0]).sum() - explained, 1e-14)
    # Counting each parameter as 1.4 guards against a penalty of nearly 0 (Kim and Gu 2004).
    freedom = 1 - 1.4 * (1 + shrunk @ spectrum) * np.square(weights).sum()
    penalty = PENALTIES[np.argmin(left / np.maximum(freedom, 1e-9) ** 2)]
    ridge, fits = np.diag([1e-12, *[penalty] * len(centre)]), []
    for held in folds:
        fit = np.linalg.solve(gram - x[held].T @ x[held] + ridge, pulls - x[held].T @ y[held])
        fit[0] -= centre @ fit[1:]
        fits.append(fit)
    return np.array(fits)


def _trend(model: Model, inputs: Array, targets: Array, line: Array, straight: Array) -> Trend | None:
    """Where the line's misses show no bend along an input, its slope holds past the range."""
    misses = np.nan_to_num(targets - line[0] - inputs @ line[1:])
    noise, rows = misses.var(axis=0), len(misses)
    features, slopes = [], []
    for index in straight.tolist():
        feature, slope = model.features[index], line[1 + index]
        effect = slope**2 * inputs[:, index].var()
        if feature.source >= len(model.inputs) or not (clear := effect * rows > CLEAR * noise).any():
            continue
        bins = np.array_split(misses[np.argsort(inputs[:, index], kind="stable")], BINS)
        bends = np.var([some.mean(axis=0) for some in bins], axis=0) - 2 * noise * BINS / rows
        if (follows := clear & (bends < STRAIGHT * effect)).any():
            ends = (feature.centre + limit / feature.scale for limit in (feature.low, feature.high))
            below, above = (Feature(feature.source, end, feature.scale) for end in ends)
            features += [below._replace(high=0.0), above._replace(low=0.0)]
            slopes += [slope * follows] * 2
    return Trend(features, np.array(slopes)) if features else None
