"""Dates and times: seconds since 1970 on the wall clock or, for a time of day alone, since midnight."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import cast

import numpy as np

from deltarule.data.kind import Kind
from deltarule.data.kinds.calendar import TWO_YEARS, Calendar, Part, calendar_parts  # noqa
from deltarule.data.kinds.date_cells import (
    DOTTED_CLOCK,
    YEAR,
    Moment,
    from_unix_time,
    is_marker,
    is_placeholder,
    parse_date,
)
from deltarule.data.kinds.doubts import Stray, colon_doubt
from deltarule.data.kinds.durations import common_colons, duration_unit, is_only_colons, parse_duration
from deltarule.data.kinds.strays import MAJORITY, Met, Misfit, Ordered
from deltarule.data.kinds.zones import common_zone, read_moment
from deltarule.data.schema import MINUTES, UNIX_TIME, Column, Floats, Order
from deltarule.data.survey import Profile
from deltarule.errors import DataError
from deltarule.io.cells import IMPLIED, is_missing, tidy
from deltarule.io.table import Lines, Table, Texts

ORDERS: Sequence[Order] = ("dmy", "mdy", "ymd")

_ISO = re.compile(r"(?:(?:\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)?)?\n)*+")
_OFFSET = re.compile(r"(?<=:\d\d)(\.\d+)?(?:Z|[-+]\d\d:\d\d)\n")
_BY_ORDER = re.compile(r"(?<![\d:])\d\d?[-/.] ?\d\d?[-/.] ?\d\d")
_MOST_JUDGED = 500  # different cells
_BIRTH = re.compile(r"(?i)birth|born|dob")
_DUE = re.compile(r"(?i)expir|matur|due|until")


class Date(Ordered):
    nouns, example = "dates", "2000-01-01"
    derive = staticmethod(calendar_parts)

    def __init__(self, column: Column, table: Table, position: int, *, learning: bool = False) -> None:
        super().__init__(column, table, position, learning=learning)
        self.as_text = column.unit != UNIX_TIME
        self.nouns, self.example = ("times", "0:00") if column.clock else (self.nouns, self.example)
        order = column.order if column.clock else cast(Order, table.reading.date_order) or column.order
        self._orders = [order] if order else list(ORDERS)  # those that the cells so far allow
        self._offsets = dict.fromkeys(column.offsets)
        self._source_zone = table.zone(position)
        self._short_years: set[int] = set()
        self._doubt: Misfit | None = None

    @staticmethod
    def recognise(column: Column, cells: Counter[str], table: Table) -> Column | None:
        words = [cell for cell in cells if cell.lower() not in IMPLIED]
        words = words[:: 1 + len(words) // _MOST_JUDGED]
        if not words or 2 * sum(table.number(word) is not None for word in words) > len(words):
            return None
        dotted = sum(bool(re.fullmatch(r"\d\d?\.\d\d\.\d\d", word)) for word in words) > MAJORITY * len(words)
        orders = [*ORDERS, DOTTED_CLOCK] if dotted else ORDERS
        if not any(
            parse_date(word[:100], order) for word in words[:: 1 + len(words) // 10] for order in orders
        ):
            return None
        order, read = next(iter(_likeliest(words, orders, column.first_year).items()))
        clocks, days = (
            sum(cells[w] for w, m in zip(words, read, strict=True) if m and m.clock == each)
            for each in (True, False)
        )
        # A date that only another order can read shows a mixture, which reading names.
        unread = [word for word, moment in zip(words, read, strict=True) if not moment]
        days += sum(cells[word] for word in unread if any(parse_date(word[:100], other) for other in ORDERS))
        if max(clocks, days) <= MAJORITY * sum(cells[word] for word in words):
            return None
        if clocks > days and _are_durations(words, unread):
            return None
        return replace(
            column,
            kind=Kind.DATE,
            clock=clocks > days,
            order=order if order == DOTTED_CLOCK else None,
            zone=common_zone(filter(None, read)),
            colons=common_colons(cells) if clocks > days else None,
        )

    def read(self, numbers: Floats, texts: Texts, lines: Lines) -> Floats:
        if self.as_text:
            return self._read_texts(texts, lines)
        seconds = numbers / np.select(
            [np.abs(numbers) >= 10 ** (p + 8) for p in (9, 6, 3)], [1e9, 1e6, 1e3], 1
        )
        if (markers := np.isin(seconds, self._markers(seconds))).any():
            texts = texts.with_numbers(numbers, markers)
        return np.fmax(np.where(markers, np.nan, seconds), self._read_texts(texts, lines))

    def value(self, text: str) -> float | Stray:
        return self._value(text, self._parse(text, self._orders[0]))

    def conclude(self, profile: Profile) -> Column | str:
        if self._doubt and len(self._orders) > 1:
            raise DataError(str(self._doubt))
        order = self._orders[0] if len(self._orders) == 1 else None
        self.column = replace(self.column, order=order, offsets=tuple(self._offsets))
        if self.column.span is None and (first_year := self._first_year(profile)) != self.column.first_year:
            changed = any(not first_year <= year < first_year + 100 for year in self._short_years)
            if changed:
                return replace(self.column, first_year=first_year)
            self.column = replace(self.column, first_year=first_year)
        return super().conclude(profile)

    def misread(self, column: Column) -> bool:
        return (
            self._doubt is not None or column.first_year != self.column.first_year or super().misread(column)
        )

    def real_span(self, profile: Profile) -> tuple[float, float]:
        """Without the placeholders that stand alone, which are counted as strays from here on."""
        span = super().real_span(profile)
        if self.column.clock or not any(map(is_placeholder, span)):
            return span
        placeholders, low, high = Counter[float](), math.inf, -math.inf
        for values in profile.blocks():
            ends = [each for each in np.unique(values // 86_400 * 86_400).tolist() if is_placeholder(each)]
            suspect = np.isin(values // 86_400 * 86_400, ends)
            placeholders.update(values[suspect].tolist())
            low, high = values[~suspect].min(initial=low), values[~suspect].max(initial=high)
        if low > high:
            return span
        others = replace(self.column, span=(float(low), float(high)))
        real = [low, high, *(each for each in placeholders if not is_marker(each, others))]
        return float(min(real)), float(max(real))

    def _read_texts(self, texts: Texts, lines: Lines) -> Floats:
        if (seconds := self._read_iso(texts.distinct)) is not None:
            return texts.spread(seconds)
        cells = ["" if self._is_blank(text) else tidy(text) for text in texts.distinct]
        ordered = not self.column.clock and any(_BY_ORDER.search(cell[:100]) for cell in cells)
        readings = _likeliest(cells, self._orders if ordered else self._orders[:1], self.column.first_year)
        self._orders = list(readings) if ordered else self._orders
        moments, *others = readings.values()
        if differing := [i for other in others for i, moment in enumerate(moments) if moment != other[i]]:
            row = int(np.isin(texts.codes, differing).argmax())
            choice = " or ".join(f"--date-order {order}" for order in self._orders)
            stray = Stray("unit", f"does not show which part is the day; give {choice}")
            self._doubt = self._doubt or self.misfit(Met(int(lines[row]), cells[texts.codes[row]], stray))
            if not self.learning:  # or else a later row may yet show it
                raise self._doubt
        values = [
            self._value(cell, moment) if cell else math.nan
            for cell, moment in zip(cells, moments, strict=True)
        ]
        return self.settled(values, texts, lines)

    def _read_iso(self, cells: list[str]) -> Floats | None:
        """Many times as fast, for the way that programs write dates. None if any cell needs a closer look."""
        lines = "\n".join([*cells, ""])
        if self._source_zone and self._source_zone == self.column.zone:
            lines = _OFFSET.sub(r"\1\n", lines)
        if self.column.clock or lines.count("\n") != len(cells) or not _ISO.fullmatch(lines):
            return None
        with suppress(ValueError):
            seconds = (np.array(lines.split("\n")[:-1], "M8[us]") - np.datetime64(0, "s")) / np.timedelta64(
                1, "s"
            )
            return None if self._markers(seconds) else seconds
        return None

    def _markers(self, seconds: Floats) -> list[float]:
        low, high = self.column.span or (-math.inf, math.inf)
        far = seconds[(seconds < low - YEAR) | (seconds > high + YEAR)]
        return [each for each in np.unique(far).tolist() if is_marker(each, self.column)]

    def _parse(self, text: str, order: str) -> Moment | None:
        return parse_date(text, order, self.column.first_year) if len(text) <= 100 else None

    def _value(self, text: str, moment: Moment | None) -> float | Stray:
        column = self.column
        if column.unit == UNIX_TIME and (count := self.table.number(text)) is not None:
            moment = Moment(from_unix_time(count))
        if not moment or moment.clock != column.clock:
            if not column.clock and any(self._parse(text, order) for order in ORDERS) and not moment:
                return Stray("unit", f"is not a date in the order {self._orders[0]}, which --date-order sets")
            return Stray("word", "is not a time of day" if column.clock else "is not a date")
        if (
            column.clock
            and is_only_colons(text)
            and (doubt := colon_doubt(text, moment.seconds, column, self.learning))
        ):
            return doubt
        self._learn_from(moment)
        return read_moment(moment, self.column, self._source_zone)

    def _learn_from(self, moment: Moment) -> None:
        column = self.column
        if moment.short_year:
            self._short_years.add(1970 + int((moment.seconds + 86_400) // YEAR))
        if self.learning and moment.offset is not None and not column.zone:
            self._offsets[moment.offset] = None
        if moment.zone and moment.offset is None and not (column.zone or self._offsets or column.legacy):
            self.column = replace(
                column, zone=moment.zone
            )  # a column that had none takes the first, but no second

    def _first_year(self, profile: Profile) -> int:
        """Of the hundred years that suit the column best, for years of two digits."""
        today, name = date.today().year, self.column.name
        if self.column.clock or profile.blanks == profile.rows:
            return self.column.first_year
        if _BIRTH.search(name):
            return today - 99
        if not (years := sorted(self._short_years)):
            low, high = (1970 + int(end // YEAR) for end in self.real_span(profile))
        else:  # they run on from the end of their longest gap, and lie mostly in the past
            gap, low = max(
                ((after - before - 1) % 100 + 1, after)
                for before, after in zip([years[-1], *years], years, strict=False)
            )
            latest_middle = today + (50 if _DUE.search(name) else 12)
            low += (latest_middle - low - (100 - gap) // 2) // 100 * 100
            high = low + 100 - gap
        if low >= 1969 and high < 2069:
            return 1969
        return min(max(low - max(0, 99 - high + low) // 2, 1), 9900)

    def _is_blank(self, text: str) -> bool:
        nothing = math.isnan(IMPLIED.get(text.strip().lower(), 0)) or text.startswith("0000-00-00")
        return nothing or is_missing(text, self.table.missing)


def _likeliest(
    cells: Sequence[str], orders: Sequence[Order], first_year: int
) -> dict[Order, list[Moment | None]]:
    """The cells in each of the orders that read the most of them."""
    readings = {
        order: [parse_date(cell, order, first_year) if 0 < len(cell) <= 100 else None for cell in cells]
        for order in orders
    }
    fewest = min(moments.count(None) for moments in readings.values())
    readings = {order: moments for order, moments in readings.items() if moments.count(None) == fewest}
    # 31/01/24 could also be in 2031, but then a month of dates would be strewn over thirty years.
    spans = {order: np.ptp([m.seconds for m in moments if m] or [0]) for order, moments in readings.items()}
    if len(spans) > 1 and spans.pop("ymd", -1) >= min(spans.values()):
        del readings["ymd"]
    return readings


def _are_durations(cells: list[str], unread: list[str]) -> bool:
    """Of cells that are mostly times of day: whether some are longer than a day, or are minutes and seconds."""
    return (
        any(":" in cell and parse_duration(cell) is not None for cell in unread)
        or duration_unit(cells) == MINUTES
    )
