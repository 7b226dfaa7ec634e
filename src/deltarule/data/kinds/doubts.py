"""Why a cell cannot be read, and how a column's training range settles a cell that has two readings."""

from typing import NamedTuple

from deltarule.data.schema import MINUTES, Column, Fault

_MARGIN = 1.25  # the other reading must be nearer to the training range by this factor


class Stray(NamedTuple):
    """What is wrong with a cell."""

    fault: Fault
    reason: str  # which follows the cell in a message


def distance(value: float, span: tuple[float, float]) -> float:
    """The factor by which a value is larger or smaller in size than those of a range; 1 if it is neither."""
    size, least, most = abs(value), max(span[0], -span[1], 0), max(map(abs, span))
    return max(1.0, least / size, size / most) if size and most else 1.0


def is_doubtful(value: float, factors: tuple[float, ...], column: Column, learning: bool) -> bool:
    """For a cell that is not written as training's were, and might mean its value times one of the factors.

    It is doubtful if such a reading is more like the training values, or while those are not yet known.
    """
    if not value or not column.span:
        return bool(value) and learning
    nearest = min(distance(value * factor, column.span) for factor in factors)
    return "unit" in column.strays or distance(value, column.span) > _MARGIN * nearest


def colon_doubt(text: str, seconds: float, column: Column, learning: bool) -> Stray | None:
    """59:49 among the likes of 1:00:50, or the reverse, may be 60 times more or less than it seems."""
    colons, minutes = text.count(":"), column.unit == MINUTES
    if not column.colons or colons == column.colons or (colons == 2 and not minutes and not seconds % 60):
        return None
    factor = 60 if (colons == 1) == minutes else 1 / 60
    if not is_doubtful(seconds, (factor,), column, learning):
        return None
    return Stray("unit", "is not written like the other times, so h:mm cannot be told from m:ss")
