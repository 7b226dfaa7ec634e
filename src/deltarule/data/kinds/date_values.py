"""From a parsed cell to the raw number of a column of dates or times, or to what is wrong with it."""

from collections.abc import Sequence

from deltarule.data.kinds.date_cells import Moment, parse_date
from deltarule.data.kinds.date_markers import is_marker
from deltarule.data.kinds.doubts import Stray, colon_doubt
from deltarule.data.kinds.durations import is_only_colons
from deltarule.data.kinds.zones import on_wall_clock
from deltarule.data.schema import Column, Order

ORDERS: Sequence[Order] = ("dmy", "mdy", "ymd")


def read_moment(
    text: str, moment: Moment | None, column: Column, source_zone: str | None, learning: bool = False
) -> float | Stray:
    """`moment` is what the text gives in the column's order. `source_zone` is one that a frame names."""
    if not (moment or column.clock) and any(parse_date(text, order) for order in ORDERS):
        return Stray(
            "unit", "has its day and month in another order than the column's, which --date-order sets"
        )
    if not moment or moment.clock != column.clock:
        return Stray("word", "is not a time of day" if column.clock else "is not a date")
    if not column.clock and is_marker(moment.seconds, column.span):
        words = {} if learning else _words_for(moment, column)
        return words.get(text, next(iter(words.values()), Stray("word", "stands for no date")))
    doubt = column.clock and is_only_colons(text) and colon_doubt(text, moment.seconds, column, learning)
    return doubt or on_wall_clock(moment, column, source_zone)


def _words_for(marker: Moment, column: Column) -> dict[str, float]:
    """The column's words that are this date, however they spell it."""
    moments = ((word, number, parse_date(word, order)) for word, number in column.words for order in ORDERS)
    return {word: number for word, number, moment in moments if moment and moment.seconds == marker.seconds}
