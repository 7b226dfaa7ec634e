"""The scale and the limits of what auto's members predict, which is what the trend leaves of the targets."""

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.data.schema import Floats
from deltarule.model.features import Scaling
from deltarule.training.encoding.features import mean_and_deviation, tiny_beside
from deltarule.training.encoding.outliers import Screen

# The limits keep a prediction within the targets' range widened by its own span. Where the trend alone leads
# nearly so far, the members still get a little room.
LEAST_ROOM = 0.1  # of that span
MARGIN = 3.0  # times the span of what the members learnt, is the most by which they may pass it
CLEAR_OF_ZERO = 10.0  # deviations of the residual; targets that stay farther from 0 do not show a floor there
# Where the targets pile up at an end of their range, such as 0 or 100%, that end is the limit.
PILE, PILE_ROWS = 0.05, 10  # the least fraction of the rows, and the fewest
NO_TREND = 1e-9  # of the span; a trend that adds no more to any training row leaves the pile where it is


def limited_scaling(data: Dataset, screen: Screen) -> Scaling:
    sample, (lowest, highest) = data.sample, data.target_extent[:2]
    assert sample.targets is not None
    trusted = ~screen.suspects(sample.inputs, sample.targets)
    residuals = sample.targets - screen.trend.of(sample.inputs)
    ends = data.input_extent.lowest[screen.trend.sources], data.input_extent.highest[screen.trend.sources]
    # The least and most that the trend adds to a row whose inputs are each within their range.
    least, most = screen.trend.extremes(*ends, len(lowest))
    centres, scales, limits, floors = [], [], [], []
    for k, (target, residual) in enumerate(zip(sample.targets.T, residuals.T, strict=True)):
        rows = trusted & ~np.isnan(target)
        target, residual = (
            a[rows] if rows.any() else np.array([lowest[k], highest[k]]) for a in (target, residual)
        )
        centre, spread = mean_and_deviation(residual)
        # Rows that the sample lacks may have more extreme targets.
        low, high = residual.min() - (target.min() - lowest[k]), residual.max() + (highest[k] - target.max())
        span = highest[k] - lowest[k]
        room = np.array([low + least[k] - (lowest[k] - span), highest[k] + span - (high + most[k])])
        below, above = np.minimum(np.maximum(room, LEAST_ROOM * span), MARGIN * (high - low))
        centres.append(centre)
        scales.append(float(spread or high - low or tiny_beside(centre)))
        bounds = np.nan_to_num([low - below, high + above])
        if span and np.abs(target - residual).max() <= NO_TREND * span:
            extremes = np.array([lowest[k], highest[k]])
            piled_up = (target[:, None] == extremes).sum(axis=0) >= max(PILE_ROWS, PILE * len(target))
            bounds = np.where(piled_up, extremes, bounds)
        limits.append(tuple(bounds.tolist()))
        leads_through_zero = most[k] > least[k] and span > CLEAR_OF_ZERO * spread < lowest[k]
        floors += [k] if lowest[k] >= 0 and not leads_through_zero else []
    return Scaling(tuple(centres), tuple(scales), tuple(floors), tuple(limits))


def known_mean(targets: Floats) -> Floats:
    """Of each output, over the rows that have it; 0 if none does."""
    return np.ma.masked_invalid(targets).mean(axis=0).filled(0)
