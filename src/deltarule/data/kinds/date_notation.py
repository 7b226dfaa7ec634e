"""Works out how a column writes its dates: the order of their parts, their zone and their century."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from deltarule.data.kind import Kind
from deltarule.data.kinds.date_cells import DOTTED_CLOCK, Moment, parse_date
from deltarule.data.kinds.date_values import ORDERS
from deltarule.data.kinds.durations import common_colons, duration_unit, parse_duration
from deltarule.data.kinds.strays import MAJORITY
from deltarule.data.kinds.zones import common_zone
from deltarule.data.schema import FIRST_YEAR, MINUTES, Column, Order
from deltarule.io.cells import IMPLIED
from deltarule.io.table import Table

_MOST_JUDGED = 500  # different cells
_DOTTED = re.compile(r"\d\d?\.\d\d\.\d\d")
_BIRTH = re.compile(r"(?i)birth|(?<![a-z])(born|dob)(?![a-z])")
_DUE = re.compile(r"(?i)expir|matur|(?<![a-z])(due|until)(?![a-z])")


def as_dates(column: Column, cells: Counter[str], table: Table) -> Column | None:
    """The column with its notation, if most of these cells are dates or times of day."""
    judged = [cell for cell in cells if cell.lower() not in IMPLIED]
    judged = judged[:: 1 + len(judged) // _MOST_JUDGED]
    if not judged or 2 * sum(table.number(cell) is not None for cell in judged) > len(judged):
        return None
    dotted = sum(bool(_DOTTED.fullmatch(cell)) for cell in judged) > MAJORITY * len(judged)
    orders = [*ORDERS, DOTTED_CLOCK] if dotted else ORDERS
    if not any(parse_date(cell, order) for cell in judged[:: 1 + len(judged) // 10] for order in orders):
        return None

    order, moments = next(iter(likeliest_readings(judged, orders, column.first_year).items()))
    unread = [cell for cell, moment in zip(judged, moments, strict=True) if not moment]
    clocks = sum(cells[cell] for cell, moment in zip(judged, moments, strict=True) if moment and moment.clock)
    # A date that only another order can read counts too. It shows a mixture, which reading names.
    others = sum(cells[cell] for cell in unread if not any(parse_date(cell, each) for each in ORDERS))
    rows = sum(cells[cell] for cell in judged)
    days = rows - clocks - others
    if max(clocks, days) <= MAJORITY * rows or (
        clocks > days and _are_durations(judged, unread, column.name)
    ):
        return None
    return replace(
        column,
        kind=Kind.DATE,
        clock=clocks > days,
        order=order if order == DOTTED_CLOCK else None,
        zone=common_zone(filter(None, moments)),
        colons=common_colons(cells) if clocks > days else None,
    )


def likeliest_readings(
    cells: Sequence[str], orders: Sequence[Order], first_year: int
) -> dict[Order, list[Moment | None]]:
    """The cells in each of the orders that read the most of them."""
    readings = {
        order: [parse_date(cell, order, first_year) if cell else None for cell in cells] for order in orders
    }
    fewest = min(moments.count(None) for moments in readings.values())
    readings = {order: moments for order, moments in readings.items() if moments.count(None) == fewest}
    # 31/01/24 could also be in 2031, but then a month of dates would be strewn over thirty years.
    spans = {order: np.ptp([m.seconds for m in moments if m] or [0]) for order, moments in readings.items()}
    if len(spans) > 1 and spans.pop("ymd", -1) >= min(spans.values()):
        del readings["ymd"]
    return readings


def first_year_for(name: str, short_years: Collection[int], years: tuple[int, int]) -> int:
    """The first of the hundred years that a column's years of two digits should mean.

    `short_years` are those that it has, in any century. If it has none, the span of its `years` decides.
    """
    today = date.today().year
    if _BIRTH.search(name):
        return today - 99
    low, high = years
    if short_years:
        # They start after their longest gap, in the century that leaves them mostly in the past.
        ends = sorted({year % 100 for year in short_years})
        gap, start = max(
            (end - ends[k - 1], end) if k else (end + 100 - ends[-1], end) for k, end in enumerate(ends)
        )
        length, latest_middle = 100 - gap, today + (50 if _DUE.search(name) else 12)
        low = start + (latest_middle - start - length // 2) // 100 * 100
        high = low + length
    if low >= FIRST_YEAR and high < FIRST_YEAR + 100:
        return FIRST_YEAR
    room = max(0, 99 - (high - low))
    return min(max(low - room // 2, 1), 9900)


def _are_durations(cells: list[str], unread: list[str], name: str) -> bool:
    """Whether cells that are mostly like times of day include longer times, or are minutes and seconds."""
    longer = any(":" in cell and parse_duration(cell) is not None for cell in unread)
    return longer or duration_unit(cells, name) == MINUTES
