"""Input cells that look mistyped, such as a number that has lost its decimal point."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarule.data.dataset import Dataset
from deltarule.data.schema import Block, Floats
from deltarule.model.trend import Trend
from deltarule.settings.wording import counted, listed
from deltarule.training.encoding.features import Survey, quantile

GAP = 3.0  # a stray lies this many times as far from the median as the last ordinary value
FEW_STRAYS, STRAY_FRACTION = 5, 0.01  # more than both of these at one end are a part of the data
REPEATS = 3  # a value that occurs this often is no slip of the hand
FAR_MISS = 8.0  # times the residual that nine rows in ten stay within
FEW_ROWS, MOST_DROPPED = 10, 0.02  # no more rows than the larger of these are set aside
RARE = 0.3  # of the rows of an average class
MOST_NAMED = 5  # cells, in a note
PAST_STRAYS = 0.5  # of an input's span: how far a trend goes towards strays that do not follow it


@dataclass(frozen=True)
class Screen:
    """Tells which training rows have such a cell. Learning from one would bend the model."""

    low: Floats  # for each input; a value below this, or above `high`, is a stray
    high: Floats
    # A row is also suspect if its target is ordinary, and yet the trend misses it by far.
    trend: Trend
    medians: Floats  # [(of the targets, of what the trend leaves), targets]
    tolerance: Floats  # for each target

    def suspects(self, inputs: Floats, targets: Floats) -> NDArray[np.bool_]:
        contrary = contradictions(targets, self.trend.of(inputs), self.medians, self.tolerance)
        return has_strays(inputs, self.low, self.high) | contrary.any(axis=1)

    def strays(self, inputs: Floats) -> NDArray[np.bool_]:
        """Which cells are, [rows, inputs]."""
        return (inputs < self.low) | (inputs > self.high)

    def notes(self, data: Dataset) -> list[str]:
        """Naming the suspect cells by their values, so that they can be found."""
        sample, columns = data.sample, data.schema.inputs
        at_least = "at least " if len(sample.inputs) < data.rows else ""
        assert sample.targets is not None
        strays = self.strays(sample.inputs)
        cells = [
            f"{columns[j].name} {sample.inputs[row, j]:.7g}"
            if columns[j].kind.is_quantity
            else columns[j].name
            for row, j in np.argwhere(strays)[:MOST_NAMED]
        ]
        notes = []
        if count := int(strays.any(axis=1).sum()):
            why = f"an input is far from all the rest, as if mistyped: {listed(list(dict.fromkeys(cells)))}"
            notes.append(f"{at_least}{counted(count, 'row')} left out of training, because {why}")
        if count := int(self.suspects(sample.inputs, sample.targets).sum()) - count:
            why = "the target is ordinary, yet far from the straight line that the other rows follow"
            notes.append(f"{at_least}{counted(count, 'row')} left out of training, because {why}")
        return notes


def screen_for(trend: Trend, block: Block, fences: Floats) -> Screen:
    """From a sample of the rows. Its trend may stop sooner than the one given."""
    assert block.targets is not None
    trend, fences = _tried_on_strays(trend, block, fences)
    line = trend.of(block.inputs)
    medians, tolerance = usual_misses(block.targets, line)
    if _are_many(contradictions(block.targets, line, medians, tolerance).any(axis=1)):
        tolerance = np.full_like(tolerance, np.inf)
    low, high = fences_to_drop_by(block, fences)
    return Screen(low, high, trend, medians, tolerance)


def between_fences(values: Floats, low: float, high: float) -> Floats:
    """One input's values, without its strays and its missing ones."""
    return values[(low <= values) & (values <= high)]


def has_strays(inputs: Floats, low: Floats, high: Floats) -> NDArray[np.bool_]:
    fenced = np.flatnonzero(np.isfinite(low) | np.isfinite(high))
    values = inputs[:, fenced]
    return np.asarray(((values < low[fenced]) | (values > high[fenced])).any(axis=1))


def fences_to_drop_by(block: Block, fences: Floats) -> Floats:
    """None at all where many rows have strays, since long tails are then the rule."""
    return _no_fences(fences.shape[1]) if _are_many(has_strays(block.inputs, *fences)) else fences


def _are_many(rows: Any) -> bool:
    return bool(rows.sum() > max(FEW_ROWS, MOST_DROPPED * len(rows)))


def _no_fences(inputs: int) -> Floats:
    return np.full((2, inputs), [[-np.inf], [np.inf]])


def usual_misses(targets: Floats, line: Floats | float) -> tuple[Floats, Floats]:
    """The medians and the tolerance that `contradictions` takes."""
    targets, residuals = (np.where(np.isnan(targets).all(axis=0), 0, a) for a in (targets, targets - line))
    medians = np.nanmedian([targets, residuals], axis=1)
    return medians, FAR_MISS * np.nanquantile(np.abs(residuals - medians[1]), 0.9, axis=0)


def contradictions(
    targets: Floats, line: Floats | float, medians: Floats, tolerance: Floats
) -> NDArray[np.bool_]:
    """Where a line misses by more than the tolerance, and by over twice what the median target does."""
    return np.abs(targets - line - medians[1]) > np.maximum(tolerance, 2 * np.abs(targets - medians[0]))


def find_fences(survey: Survey, targets: Floats | None) -> Floats:
    """[(low, high), inputs], infinite at an end with no strays. `targets` are the sample's."""
    stand_out = _are_rare if survey.schema.classes else _stand_out
    inputs = survey.schema.inputs
    fences = _no_fences(len(inputs))
    for j in (j for j in survey.numbers if j < len(inputs) and not inputs[j].kind.needs_text):
        ordered, values = survey.ordered[j], survey.sources[:, j]
        for side, sign, extreme in (0, -1, survey.lowest[j]), (1, 1, survey.highest[j]):
            fence = _upper_fence(sign * ordered[::sign].astype(float))
            if sign * extreme > fence and not (
                targets is not None and stand_out(targets, sign * values > fence)
            ):
                fences[side, j] = sign * fence
    return fences


def _upper_fence(ordered: Floats) -> float:
    most = min(len(ordered) // 10, max(FEW_STRAYS, int(STRAY_FRACTION * len(ordered))))
    if not most or not (spread := quantile(ordered, 0.9) - quantile(ordered, 0.1)):
        return np.inf
    median = quantile(ordered, 0.5)
    distances = np.maximum(ordered[-most - 1 :] - median, spread)
    for last in np.flatnonzero(distances[1:] / GAP > distances[:-1]):
        if np.unique(distances[last + 1 :], return_counts=True)[1].max() < REPEATS:
            return median + GAP * float(distances[last])
    return median + GAP * float(distances[-1])  # for any rows that the sample lacks


def _stand_out(targets: Floats, rows: NDArray[np.bool_]) -> bool:
    """Whether most of these rows have a target beyond all the others', and so real inputs."""
    others, own = targets[~rows], targets[rows]
    beyond = (own < np.fmin.reduce(others)) | (own > np.fmax.reduce(others))
    return bool(2 * beyond.any(axis=1).sum() > len(own))


def _are_rare(classes: Floats, rows: NDArray[np.bool_]) -> bool:
    """Whether most of these rows are of a rare class, such as fraud, which extreme inputs may mark."""
    indices = classes[:, 0].astype(int)
    counts = np.bincount(indices)
    return bool(2 * np.sum(counts[indices[rows]] < RARE * counts.mean()) > rows.sum())


def _tried_on_strays(trend: Trend, block: Block, fences: Floats) -> tuple[Trend, Floats]:
    """A stray that the trend explains is real, and its fence goes. Any other stops the trend short of it."""
    assert block.targets is not None
    fences, terms = fences.copy(), list(trend)
    for at, term in enumerate(trend):
        values = block.inputs[:, term.source]
        for side, sign in enumerate((-1, 1)):
            fence = fences[side, term.source]
            if np.isinf(fence):
                continue
            inside, rows = values[sign * values <= sign * fence], sign * values > sign * fence
            last = float(inside.max() if side else inside.min())
            level = block.inputs[rows].astype(float)
            level[:, term.source] = last
            residuals = block.targets - trend.of(block.inputs)
            middle = usual_misses(residuals, 0.0)[0][0]
            following = np.nansum(np.abs(residuals[rows] - middle), axis=1)
            levelling = np.nansum(np.abs(block.targets[rows] - trend.of(level) - middle), axis=1)
            if rows.any() and (following < levelling).all():
                fences[side, term.source] = sign * np.inf
            else:
                stop, own = last + sign * PAST_STRAYS * float(np.ptp(inside)), terms[at]
                terms[at] = (
                    own._replace(high=min(own.high, stop)) if side else own._replace(low=max(own.low, stop))
                )
    return Trend(terms), fences
