"""Dates and times: seconds since 1970 on the wall clock or, for a time of day alone, since midnight."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from typing import cast

import numpy as np

from deltarule.data.kinds.calendar import calendar_parts
from deltarule.data.kinds.date_cells import UNIX_POWERS, YEAR, Moment, from_unix_time, parse_date
from deltarule.data.kinds.date_markers import markers_among, span_without_markers
from deltarule.data.kinds.date_notation import as_dates, first_year_for, likeliest_readings
from deltarule.data.kinds.date_values import ORDERS, read_moment
from deltarule.data.kinds.doubts import Stray
from deltarule.data.kinds.ordered import Misfit, Ordered
from deltarule.data.kinds.strays import Met
from deltarule.data.schema import DAY, UNIX_TIME, Column, Floats, Order
from deltarule.data.survey import Profile
from deltarule.errors import DataError
from deltarule.io.cells import IMPLIED, is_missing, shown, tidy
from deltarule.io.table import Lines, Table, Texts

_ISO = re.compile(r"(?:(?:\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)?)?\n)*+")
_OFFSET = re.compile(r"(?<=:\d\d)(\.\d+)?(?:Z|[-+]\d\d:\d\d)\n")
_BY_ORDER = re.compile(r"(?<![\d:])\d\d?[-/.] ?\d\d?[-/.] ?\d\d")


class Date(Ordered):
    nouns, example = "dates", "2000-01-01"
    recognise = staticmethod(as_dates)
    derive = staticmethod(calendar_parts)

    def __init__(self, column: Column, table: Table, position: int, *, learning: bool = False) -> None:
        super().__init__(column, table, position, learning=learning)
        self.as_text = column.unit != UNIX_TIME
        if column.clock:
            self.nouns, self.example = "times", "0:00"
        given = None if column.clock else cast(Order | None, table.reading.date_order)
        order = given or column.order
        self._orders = [order] if order else list(ORDERS)  # those that the cells so far allow
        self._offsets = dict.fromkeys(column.offsets)
        self._source_zone = table.zone(position)
        self._short_years: set[int] = set()
        self._doubt: Misfit | None = None
        self._far_offset = ""  # a new cell whose offset is further from training's than summer time explains

    def read(self, numbers: Floats, texts: Texts, lines: Lines) -> Floats:
        if self.as_text:
            return self._read_texts(texts, lines)
        finer = [np.abs(numbers) >= 10 ** (power + 8) for power in UNIX_POWERS]
        seconds = numbers / np.select(finer, [10.0**power for power in UNIX_POWERS], 1)
        if (markers := np.isin(seconds, markers_among(seconds, self.column.span))).any():
            texts = texts.with_numbers(numbers, markers)
        return np.fmax(np.where(markers, np.nan, seconds), self._read_texts(texts, lines))

    def value(self, text: str) -> float | Stray:
        return self._value(text, parse_date(text, self._orders[0], self.column.first_year))

    def conclude(self, profile: Profile) -> Column | str:
        if self._doubt and len(self._orders) > 1:
            raise DataError(str(self._doubt))
        order = self._orders[0] if len(self._orders) == 1 else None
        self.column = replace(self.column, order=order, offsets=tuple(self._offsets))
        if not (self.column.span or self.column.clock or profile.blanks == profile.rows):
            low, high = map(_year, self.real_span(profile))
            first_year = first_year_for(self.column.name, self._short_years, (low, high))
            column = replace(self.column, first_year=first_year)
            if any(not first_year <= year < first_year + 100 for year in self._short_years):
                return column  # to be read again
            self.column = column
        return super().conclude(profile)

    def misread(self, column: Column) -> bool:
        other_century = column.first_year != self.column.first_year
        return self._doubt is not None or other_century or super().misread(column)

    def warnings(self) -> list[str]:
        far = f"{shown(self._far_offset)} was taken as written, though its offset is unlike any in training"
        return [f"{self.column.name}: {far}"] * bool(self._far_offset) + super().warnings()

    def real_span(self, profile: Profile) -> tuple[float, float]:
        span = super().real_span(profile)
        return span if self.column.clock else span_without_markers(profile.blocks(), span)

    def _read_texts(self, texts: Texts, lines: Lines) -> Floats:
        if (seconds := self._read_iso(texts.distinct)) is not None:
            return texts.spread(seconds)
        cells = ["" if self._is_blank(text) else tidy(text) for text in texts.distinct]
        ordered = not self.column.clock and any(_BY_ORDER.search(cell[:100]) for cell in cells)
        readings = likeliest_readings(
            cells, self._orders if ordered else self._orders[:1], self.column.first_year
        )
        self._orders = list(readings) if ordered else self._orders
        moments, *others = readings.values()
        if differing := [i for other in others for i, moment in enumerate(moments) if moment != other[i]]:
            row = int(np.isin(texts.codes, differing).argmax())
            choice = " or ".join(f"--date-order {order}" for order in self._orders)
            stray = Stray("unit", f"does not show which part is the day; give {choice}")
            self._doubt = self._doubt or self.misfit(Met(int(lines[row]), cells[texts.codes[row]], stray))
            if not self.learning:  # or else a later row may yet show it
                raise self._doubt
        pairs = zip(cells, moments, strict=True)
        return self.settled(
            [self._value(cell, moment) if cell else math.nan for cell, moment in pairs], texts, lines
        )

    def _read_iso(self, cells: list[str]) -> Floats | None:
        """Many times as fast, for the way that programs write dates. None if any cell needs a closer look."""
        lines = "\n".join([*cells, ""])
        if self._source_zone and self._source_zone == self.column.zone:
            lines = _OFFSET.sub(r"\1\n", lines)
        if self.column.clock or lines.count("\n") != len(cells) or not _ISO.fullmatch(lines):
            return None
        with suppress(ValueError):
            since_1970 = np.array(lines.split("\n")[:-1], "M8[us]") - np.datetime64(0, "s")
            seconds = since_1970 / np.timedelta64(1, "s")
            return None if markers_among(seconds, self.column.span) else seconds
        return None

    def _value(self, text: str, moment: Moment | None) -> float | Stray:
        if self.column.unit == UNIX_TIME and (count := self.table.number(text)) is not None:
            moment = Moment(from_unix_time(count))
        if moment:
            self._learn_from(moment)
        value = read_moment(text, moment, self.column, self._source_zone, self.learning)
        if moment and value == moment.seconds and not self._far_offset and self._is_far(moment.offset):
            self._far_offset = text
        return value

    def _is_far(self, offset: int | None) -> bool:
        if offset is None or offset in self._offsets or self.column.zone or not self._offsets:
            return False
        return all(abs(offset - each) > 60 for each in self._offsets)

    def _learn_from(self, moment: Moment) -> None:
        column = self.column
        if moment.short_year:
            self._short_years.add(_year(moment.seconds))
        if self.learning and moment.offset is not None and not column.zone:
            self._offsets[moment.offset] = None
        # A column that had no zone takes the first abbreviation, so that a second one is noticed.
        if moment.zone and moment.offset is None and not (column.zone or self._offsets or column.legacy):
            self.column = replace(column, zone=moment.zone)

    def _is_blank(self, text: str) -> bool:
        nothing = math.isnan(IMPLIED.get(text.strip().lower(), 0)) or text.startswith("0000-00-00")
        return nothing or is_missing(text, self.table.missing)


def _year(seconds: float) -> int:
    return 1970 + int((seconds + DAY) // YEAR)
