"""Times of 24:00 and later, which a workbook gives in another type than the times before them."""

import re
from datetime import date, datetime, time, timedelta
from typing import Any

from deltarule.io.table import FIRST_ROWS

_DAY = timedelta(days=1)
_DAY_ZERO = {1900: datetime(1899, 12, 31), 1904: datetime(1904, 1, 1)}  # of a workbook's two calendars
_ODS_TIME = re.compile(r"PT(\d{1,6})H(\d\d)M(\d\d(?:\.\d+)?)S")


def unify_times(rows: list[list[Any]]) -> None:
    """A column of times stays times of day up to 24:00. With any that is later, it becomes durations."""
    timed = {j for row in rows[:FIRST_ROWS] for j, cell in enumerate(row) if isinstance(cell, time)}
    for j in timed:
        lengths = {i: length for i, row in enumerate(rows) if (length := _length(row[j])) is not None}
        dates = sum(isinstance(row[j], date) for i, row in enumerate(rows) if i not in lengths)
        if dates >= len(lengths):  # so its times are dates of day 0
            continue
        within_a_day = all(timedelta() <= length <= _DAY for length in lengths.values())
        for i, length in lengths.items():
            rows[i][j] = _time_of_day(length) if within_a_day else length


def _length(cell: Any) -> timedelta | None:
    if isinstance(cell, timedelta):
        return cell
    if isinstance(cell, time):
        return datetime.combine(date.min, cell) - datetime.min
    if isinstance(cell, date) and cell.year in _DAY_ZERO and cell.month < 3:
        moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
        return moment - _DAY_ZERO[cell.year]
    if isinstance(cell, str) and (found := _ODS_TIME.fullmatch(cell)):
        return timedelta(hours=int(found[1]), minutes=int(found[2]), seconds=float(found[3]))
    return None


def _time_of_day(length: timedelta) -> time | str:
    return "24:00:00" if length == _DAY else (datetime.min + length).time()
