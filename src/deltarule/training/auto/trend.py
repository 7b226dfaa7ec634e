"""Finding the inputs whose effect is a straight line. The ensemble's members learn what that line leaves."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import Block, Floats
from deltarule.model.features import Features
from deltarule.model.trend import Term, Trend
from deltarule.training.encoding.features import Survey, mean_and_deviation
from deltarule.training.encoding.outliers import contradictions, fences_to_drop_by, has_strays, usual_misses

# The work grows with the number of targets, and with the cube of the columns.
MOST_TARGETS, MOST_INPUTS, MOST_CONTROLS, MOST_CELLS = 16, 200, 400, 2**21
ROWS_PER_SLOPE = 3  # with fewer, a line could fit anything
CONTROL_PENALTY = 5.0  # in rows: the ridge penalty on all that is not the line
EXACT = 1e-12  # of the targets' deviation; the least noise that is believed
LEVERAGE = 4.0  # deviations; while the line is chosen, a row farther out counts only as much as one here
SIGNIFICANT = 9.0  # a slope's squared t statistic
BINS, STRAIGHT = 10, 0.05  # bends between the bins of an input may add this fraction to its effect's variance
EDGE = 0.15  # the fraction of the rows, at each end of an input, in which the slope must hold up
HOLDS_UP = 0.7  # of the slope
PAST_THE_END = 0.5  # deviations, for which a slope goes on where it does not hold up
LONG_TAIL = 1.0  # times the distance between the edges; there it stops sooner
# A line whose variance is this many times the noise's holds everywhere, and the members learn what it leaves.
# A weaker one only takes over where they level off, past the ends of the range.
DOMINANT = 30.0
FARTHEST = 3.0  # deviations; an end farther out is in a long tail, where a weak line's slope is unknown
LEAST_REACH, MOST_REACH = 0.5, 1e6  # spans of an input, for which a trend goes on past its range


class _Problem(NamedTuple):
    """One target's rows, with the numbers standardised."""

    x: Floats  # [rows, inputs], 0 where missing
    y: Floats
    weights: Floats

    def solve(self, chosen: NDArray[np.intp], controls: Floats) -> tuple[Floats, Floats, Floats]:
        """The chosen inputs' slopes, their inverse Gram matrix given the controls, and the residuals."""
        design = np.column_stack([self.x[:, chosen], controls, np.ones(len(self.y))])
        weighted = design * np.sqrt(self.weights)[:, None]
        penalties = np.repeat([EXACT * len(self.y), CONTROL_PENALTY, 0], [len(chosen), controls.shape[1], 1])
        inverse = np.linalg.inv(weighted.T @ weighted + np.diag(penalties))
        fit = np.zeros(len(inverse))
        for _ in range(2):  # the second pass makes up for the first one's rounding
            fit += inverse @ (self.weights * (self.y - design @ fit) @ design - penalties * fit)
        return fit[: len(chosen)], inverse[: len(chosen), : len(chosen)], self.y - design @ fit


def find_trend(block: Block, survey: Survey, plain: Features, ramps: Features, fences: Floats) -> Trend:
    """Of the survey's rows. The features stand for all that is not straight."""
    assert block.targets is not None
    columns, targets = survey.schema.inputs, block.targets
    inputs = [j for j in survey.numbers if j < len(columns) and columns[j].kind.is_ordered]
    width = len(inputs) + min(MOST_CONTROLS, len(plain) + len(ramps))
    weights = np.ones(len(targets)) if block.weights is None else block.weights / block.weights.mean()
    ordinary, terms = ~has_strays(block.inputs, *fences_to_drop_by(block, fences)), list[Term]()
    for k, target in enumerate(targets.T if targets.shape[1] <= MOST_TARGETS else ()):
        rows = np.flatnonzero(ordinary & ~np.isnan(target))
        if 0 < len(inputs) <= min(MOST_INPUTS, len(rows) / ROWS_PER_SLOPE):
            rows = np.random.default_rng(0).permutation(rows)[: MOST_CELLS // width]
            found = _terms(survey.sources[rows], target[rows], weights[rows], inputs, plain, ramps)
            only = np.eye(targets.shape[1])[k]
            terms += [term._replace(slopes=tuple((term.slopes[0] * only).tolist())) for term in found]
    return Trend(terms)


def _terms(
    sources: Floats, target: Floats, weights: Floats, inputs: list[int], plain: Features, ramps: Features
) -> list[Term]:
    """For one target."""
    raw, (mean, unit) = sources[:, inputs].astype(float), mean_and_deviation(target)
    known = [column[~np.isnan(column)] for column in raw.T]
    centres, spreads = np.array([mean_and_deviation(each) if len(each) else (0, 0) for each in known]).T
    if not unit or not spreads.any():
        return []
    x = np.nan_to_num((raw - centres) / np.where(spreads > 0, spreads, np.inf))
    problem = _Problem(x, (target - mean) / unit, weights * _leverage_weights(x))

    def controls(features: Features, but: set[int]) -> Floats:
        """A flag of a missing value is always among them."""
        others = [f for f in features if f.source not in but or not f.scale][:MOST_CONTROLS]
        return Features(others).encode(sources).astype(float) if others else np.zeros((len(x), 0))

    others, every = controls(plain, set(inputs)), np.flatnonzero(spreads)
    residuals = problem.solve(every, others)[2][:, None]
    line = problem.y[:, None] - residuals
    sound = ~contradictions(problem.y[:, None], line, *usual_misses(problem.y[:, None], line))[:, 0]
    problem = problem._replace(weights=problem.weights * sound)
    chosen = _significant(problem, every, others)
    slopes, _, residuals = problem.solve(chosen, others)
    straight = [_is_straight(problem, j, slope, residuals) for j, slope in zip(chosen, slopes, strict=True)]
    if not any(straight):
        return []
    chosen, slopes = chosen[straight], slopes[straight]
    ends = np.array([_edges(problem, j, slope, residuals) for j, slope in zip(chosen, slopes, strict=True)])

    # The slopes themselves come from plain least squares, to which the farthest rows tell most.
    x[:, chosen] = x[:, chosen].clip(*ends.T)
    problem = problem._replace(weights=weights * sound)
    others = controls(Features(plain + ramps), {inputs[j] for j in chosen})
    slopes, _, residuals = problem.solve(chosen, others)
    noise = np.average(residuals**2, weights=problem.weights) + EXACT**2
    signal = np.var(x[:, chosen] @ slopes) / noise
    reach, terms = np.clip(signal, LEAST_REACH, MOST_REACH), []
    for j, slope, edges in zip(chosen, slopes, ends, strict=True):
        seen = np.array([x[sound, j].min(), x[sound, j].max()])
        low, high = np.where(np.isinf(edges), seen + np.array([-reach, reach]) * np.ptp(seen), edges)
        pieces = [(0.0, low, high)]
        if signal < DOMINANT:
            pieces = [(seen[0], low, seen[0]), (seen[1], seen[1], high)]
            pieces = [piece for piece in pieces if piece[1] < piece[2] and abs(piece[0]) < FARTHEST]
        with np.errstate(over="ignore"):
            raw_slope = float(slope * unit / spreads[j])
            raw_pieces = np.nan_to_num(centres[j] + spreads[j] * np.array(pieces)).tolist()
        if np.isfinite(raw_slope):
            terms += [Term(inputs[j], centre, low, high, (raw_slope,)) for centre, low, high in raw_pieces]
    return terms


def _leverage_weights(x: Floats) -> Floats:
    """Mallows's weights, which keep a few far rows from deciding the line."""
    low, median, high = np.quantile(x, [0.1, 0.5, 0.9], axis=0)
    deviation = np.where(high > low, (high - low) / 2.56, np.inf)  # as of a normal distribution
    return np.maximum((np.abs(x - median) / deviation).max(axis=1) / LEVERAGE, 1) ** -2.0


def _significant(problem: _Problem, chosen: NDArray[np.intp], controls: Floats) -> NDArray[np.intp]:
    """Backward elimination: the weakest slope goes, until all are significant."""
    slopes, inverse, residuals = problem.solve(chosen, controls)
    freedom = max(1, len(residuals) - len(chosen) - min(controls.shape[1], len(residuals) // 2) - 1)
    noise = problem.weights @ residuals**2 / freedom + EXACT**2
    critical = SIGNIFICANT * (1 + SIGNIFICANT / freedom)  # Student's t has longer tails with few rows
    while len(chosen):
        strengths = slopes**2 / np.abs(inverse.diagonal()) / noise
        if strengths[weakest := strengths.argmin()] > critical:
            break
        along, rest = inverse[weakest] / inverse[weakest, weakest], np.arange(len(chosen)) != weakest
        slopes, chosen = (slopes - along * slopes[weakest])[rest], chosen[rest]
        inverse = (inverse - np.outer(along, inverse[weakest]))[np.ix_(rest, rest)]
    return chosen


def _is_straight(problem: _Problem, j: int, slope: float, residuals: Floats) -> bool:
    x, weights = problem.x[:, j], problem.weights
    bins = np.searchsorted(np.sort(x), x) * BINS // len(x)
    mass = np.bincount(bins, weights)
    between = np.sum(np.bincount(bins, weights * residuals) ** 2 / np.maximum(mass, EXACT))
    by_chance = 2 * BINS * (weights @ residuals**2) / len(x)
    effect = slope**2 * (weights @ (x - np.average(x, weights=weights)) ** 2)
    return bool(between - by_chance < STRAIGHT * effect)


def _edges(problem: _Problem, j: int, slope: float, residuals: Floats) -> list[float]:
    """Where the line should stop: infinite at an end in whose rows the slope holds up."""
    x, weights, edges = problem.x[:, j], problem.weights, []
    for sign, edge in zip((-1, 1), np.quantile(x, [EDGE, 1 - EDGE]), strict=True):
        rise = slope * np.where(sign * (x - edge) > 0, x - edge, 0)  # that the line predicts past the edge
        pulls, size = weights * rise * residuals, float(weights @ rise**2)
        shortfall, error = -pulls.sum(), float(np.linalg.norm(pulls))
        if shortfall <= max((1 - HOLDS_UP) * size, error):
            edges.append(sign * np.inf)
        else:  # a kink inside the range would trouble smooth members, so only a long tail is cut short
            longest = sign * edge + LONG_TAIL * np.ptp(np.quantile(x, [EDGE, 1 - EDGE]))
            edges.append(sign * min(float((sign * x).max()) + PAST_THE_END, float(longest)))
    return edges
