"""The dates that programs write for "none" or "never", such as 1900-01-01 and 9999-12-31."""

import math
from collections.abc import Iterable
from datetime import date

import numpy as np

from deltarule.data.kinds.date_cells import EPOCH, YEAR
from deltarule.data.schema import DAY, Floats

Span = tuple[float, float]

# The first days of databases, spreadsheets and operating systems.
_NULL_DAYS = {(1, 1, 1), (1753, 1, 1), (1800, 1, 1), (1899, 12, 30), (1899, 12, 31), (1900, 1, 1)}
_NULL_DAYS |= {(1901, 1, 1), (1904, 1, 1), (1970, 1, 1)}


def is_placeholder(seconds: float) -> bool:
    if not 1 <= (ordinal := int(seconds // DAY) + EPOCH) <= date.max.toordinal():
        return False
    year, month, day = date.fromordinal(ordinal).timetuple()[:3]
    return (year, month, day) in _NULL_DAYS or (year >= 2099 and (month, day) in ((1, 1), (12, 31), (9, 9)))


def is_marker(seconds: float, span: Span | None) -> bool:
    """Whether it is a placeholder that stands alone, far from the span of its column's real dates."""
    if not span:
        return False
    low, high = span
    return max(low - seconds, seconds - high) > max(10 * YEAR, (high - low) / 4) and is_placeholder(seconds)


def markers_among(seconds: Floats, span: Span | None) -> list[float]:
    low, high = span or (-math.inf, math.inf)
    far = seconds[(seconds < low - YEAR) | (seconds > high + YEAR)]
    return [each for each in np.unique(far).tolist() if is_marker(each, span)]


def span_without_markers(blocks: Iterable[Floats], whole: Span) -> Span:
    """Of a column whose values are in these blocks, and have this span."""
    if not any(map(is_placeholder, whole)):
        return whole
    placeholders, low, high = set[float](), math.inf, -math.inf
    for seconds in blocks:
        days = seconds // DAY * DAY
        suspect = np.isin(days, list(filter(is_placeholder, np.unique(days).tolist())))
        placeholders.update(np.unique(seconds[suspect]).tolist())
        low, high = float(seconds[~suspect].min(initial=low)), float(seconds[~suspect].max(initial=high))
    if low > high:
        return whole
    real = [low, high, *(each for each in placeholders if not is_marker(each, (low, high)))]
    return float(min(real)), float(max(real))
