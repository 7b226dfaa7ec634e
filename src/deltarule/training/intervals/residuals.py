"""Learning prediction intervals from the answers to held-out rows."""

import numpy as np

from deltarule.data.schema import Floats
from deltarule.model.ensemble import Ensemble
from deltarule.model.intervals import LOGITS, Residuals, rounded
from deltarule.training.held_out import HeldOut
from deltarule.training.intervals.noise import learn_noise

FEWEST_ROWS = 10  # fewer residuals do not show even a 90% interval
TREES, MOST_TREES = 10, 40  # on each half of the rows: for a target, and over all of them
KNOTS, MOST_KNOTS = 30, 300  # likewise
KNOT_ROWS = 70  # for each knot; its quantiles come from twice as many
SHIFTED_KNOTS = 3  # a few clusters cannot support more
FEW_CLUSTERS = 1.5  # over their number, is about what t adds to a normal 90% interval
TAIL_ROWS = 4  # beyond a knot's last few rows, the tails take their shape from all the rows
LIMIT_SHARE = 0.02  # the least or greatest target is a limit if this share of the rows have it


def learn_residuals(model: Ensemble, held: HeldOut, seed: int) -> tuple[Residuals, ...] | None:
    """For each target. None if any has too few rows."""
    return _learn(model, held, seed, TREES, KNOTS)


def learn_shifted_residuals(model: Ensemble, held: HeldOut) -> tuple[Residuals, ...] | None:
    """The same from later rows, or from new groups.

    Those come in a few clusters, whose errors say how large the next one's may be, but not which way it will
    lie, nor where. So each residual counts both ways, and is enlarged as Student's t is for few samples.
    """
    assert held.block.targets is not None and held.clusters is not None
    residuals = (held.block.targets - held.answers) * (1 + FEW_CLUSTERS / len(np.unique(held.clusters)))
    sides = (
        held._replace(block=held.block._replace(targets=held.answers + sign * residuals)) for sign in (-1, 1)
    )
    return _learn(model, HeldOut.joined(sides), 0, 0, SHIFTED_KNOTS)


def _learn(model: Ensemble, held: HeldOut, seed: int, trees: int, knots: int) -> tuple[Residuals, ...] | None:
    inputs, targets, weights = held.block[:3]
    assert targets is not None
    weights = np.ones(len(targets)) if weights is None else weights.astype(float)
    order, width = np.random.default_rng(seed).permutation(len(targets)), targets.shape[1]
    trees, most_knots = min(trees, MOST_TREES // width), min(knots, MOST_KNOTS // width)
    found = []
    for k, (target, answer) in enumerate(
        zip(targets.T.astype(float), held.answers.T.astype(float), strict=True)
    ):
        rows = order[(np.isfinite(target - answer) & (weights > 0))[order]]
        if len(rows) < FEWEST_ROWS:
            return None
        residuals = target[rows] - answer[rows]
        unit = float(np.sum(np.abs(residuals) / len(rows))) or 1.0
        weight = weights[rows] / weights[rows].mean()
        grown, logs = learn_noise(inputs, rows, answer[rows], np.abs(residuals) / unit, weight, trees)
        places, quantiles = _by_answer(answer[rows], residuals / unit / np.exp(logs), weight, most_knots)
        floor, ceiling = (_limit(target[rows], end) for end in (target[rows].min(), target[rows].max()))
        floor = 0.0 if floor is None and k in model.scaling.nonnegative else floor
        found.append(Residuals(unit, grown, places, quantiles, floor, ceiling))
    return tuple(found)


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
