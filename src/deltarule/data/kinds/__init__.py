"""The kinds of column. A new kind is a file here, listed below and in `Kind`."""

from collections import Counter
from itertools import islice

from deltarule.data.kind import Kind
from deltarule.data.kinds.calendar import Calendar
from deltarule.data.kinds.category import Category
from deltarule.data.kinds.category_effects import Lookup
from deltarule.data.kinds.date import Date
from deltarule.data.kinds.date_cells import parse_date
from deltarule.data.kinds.number import Number
from deltarule.data.kinds.reader import Reader
from deltarule.data.kinds.text import Text
from deltarule.data.kinds.text_scores import TextScore
from deltarule.data.schema import DURATION, Column
from deltarule.io.cells import is_missing, tidy
from deltarule.io.table import Table

# A column is of the first kind that recognises it.
READERS: dict[Kind, type[Reader]] = {
    Kind.DATE: Date,
    Kind.NUMBER: Number,
    Kind.CATEGORY: Category,
    Kind.TEXT: Text,
}
AnyDerived = Calendar | Lookup | TextScore  # that a model file may hold

_MOST_JUDGED = 5000  # different cells


def recognise(column: Column, cells: Counter[str], table: Table) -> Column:
    """The column with the kind that these cells of it suggest, and the way that it is written."""
    column = Column(column.name, column.position)
    try:
        sum(map(float, cells))
    except ValueError:
        written: Counter[str] = Counter()
        for cell, count in islice(cells.items(), _MOST_JUDGED):
            if not is_missing(cell, table.missing):
                written[tidy(cell)] += count
        return next(found for each in READERS.values() if (found := each.recognise(column, written, table)))
    return column


def declared_kind(column: Column, table: Table, position: int) -> Column | None:
    """The column as dates or durations, where its source says that it holds those."""
    if table.declared(position) == "duration":
        return Column(column.name, column.position, unit=DURATION)
    if table.declared(position) != "date":
        return None
    moments = [moment for cell in set(table.first_texts(position)) if (moment := parse_date(cell, "ymd"))]
    clock = 2 * sum(moment.clock for moment in moments) > len(moments)
    return Column(column.name, column.position, kind=Kind.DATE, clock=clock, zone=table.zone(position))


def reader_of(column: Column, table: Table, position: int, *, learning: bool = False) -> Reader:
    return READERS[column.kind](column, table, position, learning=learning)
