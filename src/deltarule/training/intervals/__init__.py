"""Learning prediction intervals from the answers to held-out rows."""

import numpy as np

from deltarule.data.schema import Floats
from deltarule.model.intervals import LOGITS, Intervals, Residuals, rounded
from deltarule.model.model import Model
from deltarule.training.intervals.noise import learn_noise

FEWEST_ROWS = 10
TREES, MOST_TREES = 10, 40  # on each half of the rows: for a target, and over all of them
KNOTS, MOST_KNOTS = 30, 300  # likewise
KNOT_ROWS = 70
TAIL_ROWS = 4  # beyond a knot's last few rows, the tails take their shape from all the rows
LIMIT_SHARE = 0.02  # the least or greatest target is a limit if this share of the rows have it


def fit_intervals(
    model: Model, sources: Floats, targets: Floats, answers: Floats, weights: Floats | None, seed: int
) -> Intervals | None:
    """The answers must come from networks that did not learn from these rows."""
    if not model.head.numeric:
        return None
    weights = np.ones(len(targets)) if weights is None else weights.astype(float)
    order, width = np.random.default_rng(seed).permutation(len(targets)), targets.shape[1]
    trees, most_knots = min(TREES, MOST_TREES // width), min(KNOTS, MOST_KNOTS // width)
    inputs = sources[:, : len(model.inputs)]  # a derived mean may know its own row's target
    found = []
    for k, (target, answer) in enumerate(zip(targets.T.astype(float), answers.T.astype(float), strict=True)):
        rows = order[(np.isfinite(target - answer) & (weights > 0))[order]]
        if len(rows) < FEWEST_ROWS:
            return None
        residuals = target[rows] - answer[rows]
        unit = float(np.sum(np.abs(residuals) / len(rows))) or 1.0
        weight = weights[rows] / weights[rows].mean()
        grown, logs = learn_noise(inputs, rows, answer[rows], np.abs(residuals) / unit, weight, trees)
        knots, quantiles = _by_answer(answer[rows], residuals / unit / np.exp(logs), weight, most_knots)
        floor, ceiling = (_limit(target[rows], end) for end in (target[rows].min(), target[rows].max()))
        floor = 0.0 if floor is None and k in model.scaling.nonnegative else floor
        found.append(Residuals(unit, grown, knots, quantiles, floor, ceiling))
    return Intervals(tuple(found), len(targets))


def _limit(targets: Floats, end: float) -> float | None:
    return float(end) if np.sum(targets == end) >= max(FEWEST_ROWS, LIMIT_SHARE * len(targets)) else None


def _by_answer(
    answers: Floats, misses: Floats, weights: Floats, most: int
) -> tuple[tuple[float, ...], tuple[tuple[float, ...], ...]]:
    """The quantiles of the misses in overlapping runs of like answers."""
    count = max(1, min(len(answers) // KNOT_ROWS - 1, most))
    order, edges = np.argsort(answers), np.linspace(0, len(answers), count + 2).astype(int)
    runs = [order[start:stop] for start, stop in zip(edges, edges[2:], strict=False)]
    reach = np.log(len(runs[0]) / TAIL_ROWS)
    inner = LOGITS.clip(-reach, reach)
    # As in conformal prediction, a new row has a place of its own among all: the kth of n is at k / (n + 1).
    new = float(np.sum(np.square(weights / weights.sum())))
    tails = np.subtract(*_quantiles(misses, weights, new, np.array([LOGITS, inner])))
    quantiles = [_quantiles(misses[run], weights[run], new, inner) + tails for run in runs]
    return tuple(float(answers[run[len(run) // 2]]) for run in runs), tuple(map(rounded, quantiles))


def _quantiles(values: Floats, weights: Floats, new: float, logits: Floats) -> Floats:
    """At these log-odds. Past the last value, the tail is taken to be exponential."""
    order = np.argsort(values)
    values, weights = values[order], weights[order] / weights.sum()
    below = weights.cumsum() - weights / 2 + new / 2
    places = np.log(below / (1 + new - below))
    bottom, top = np.interp([places[0] + 2, places[-1] - 2], places, values)
    beyond = np.minimum(logits - places[0], 0) * (bottom - values[0])
    beyond += np.maximum(logits - places[-1], 0) * (values[-1] - top)
    return np.interp(logits, places, values) + beyond / 2
