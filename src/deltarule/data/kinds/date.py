"""Dates and times: seconds since 1970 on the wall clock or, for a time of day alone, since midnight."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import lru_cache
from typing import Literal, NamedTuple, cast, get_args

import numpy as np

from deltarule.data.kind import Kind
from deltarule.data.kinds.derived import Derived, Evidence
from deltarule.data.kinds.reader import Misfit, Reader
from deltarule.data.schema import DAY, Block, Column, Floats, Order, Schema
from deltarule.data.survey import Profile
from deltarule.errors import DataError
from deltarule.io.cells import IMPLIED, is_missing, tidy
from deltarule.io.table import Lines, Table, Texts

Part = Literal["month", "day", "weekday", "day of year", "hour"]
TWO_YEARS = 729 * DAY
ORDERS: Sequence[Order] = ("dmy", "mdy", "ymd")
DOTTED_CLOCK: Order = "hms"

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:n]: i + 1 for i, name in enumerate(_NAMES.split()) for n in (3, 4, 9)}
_TIME = re.compile(
    r"(?:(?<![\d+-])(\d\d?)(?::([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?|(?= ?[ap]\.?m\b)))(?: ?([ap])\.?m\b\.?)?"
    r"(?: ?(z\b|utc|gmt))?(?: ?([-+]\d\d?):?(\d\d)?)?(?: \(?[a-z]{1,3}[sde]t\b\)?)?"
)
_FILLER = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th|t)\b|\b(of|at)\b")
_DAY = re.compile(r"(\d+|[a-z]+)([-/.年]|[-/., ]*)(\d+|[a-z]+)(?:(?:\2|[., 月]+)(\d+)日?)?")
_ISO = re.compile(r"(?:(?:\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)?)?\n)*+")
_BY_ORDER = re.compile(r"(?<![\d:])\d\d?[-/.] ?\d\d?[-/.] ?\d\d")
_EPOCH = date(1970, 1, 1).toordinal()


class Moment(NamedTuple):
    seconds: float
    offset: int | None  # minutes east of UTC, if the text gives them
    clock: bool  # a time of day alone


def parse_date(text: str, order: str) -> Moment | None:
    """The order matters only where neither a month's name nor a leading year of four digits shows it."""
    text = text.lower().replace(".", ":", 2) if order == DOTTED_CLOCK else text.lower()
    seconds, offset = 0.0, None
    if time := _TIME.search(text):
        hour, minute, second, half, utc, hours_east, minutes_east = time.groups()
        hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
        seconds = 3600 * hours + 60 * int(minute or 0) + float((second or "0").replace(",", "."))
        if int(hour) > (12 if half else 24) or seconds > 86_400:
            return None
        if hours_east or utc:
            offset = 60 * int(hours_east or 0) + int((hours_east or "+")[0] + (minutes_east or "0"))
        text = f"{text[: time.start()]} {text[time.end() :]}"
    if time and not text.strip():
        return Moment(seconds, offset, True)
    days = _days(text, order)
    return None if days is None else Moment(86_400 * days + seconds, offset, False)


@lru_cache(2**14)  # the times in a column share their days
def _days(text: str, order: str) -> int | None:
    text = " ".join(_FILLER.sub("", text).split()).strip(" ,.:-")
    if quarter := re.fullmatch(r"(\d{4})[- ]?q([1-4])|q([1-4])[- /](\d{4})", text):
        text = f"{quarter[1] or quarter[4]}-{3 * int(quarter[2] or quarter[3]) - 2}-1"
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text)
    if not (found := _DAY.fullmatch(text)):
        return None
    first, mark, second, third = found.groups()
    if first.isalpha() or second.isalpha():
        order = "mdy" if first.isalpha() else "dmy"
    elif mark.strip() not in ("-", "/", ".", "年"):
        return None
    if third is None:  # a month of a year: 2024-01, 01/2024, Jan 2024 or Jan-24
        year, month, day = (
            (first, second, "1") if len(first) == 4 and first.isdecimal() else (second, first, "1")
        )
        if mark == "." or not (re.fullmatch(r"(19|20)\d\d", year) or (month.isalpha() and mark == "-")):
            return None
    else:
        parts = dict(
            zip("ymd" if re.fullmatch(r"\d{4}", first) else order, (first, second, third), strict=True)
        )
        year, month, day = (parts.get(key, "") for key in "ymd")
    with suppress(ValueError, OverflowError):
        if len(year) in (2, 4) and len(day) <= 2:
            century = 0 if len(year) == 4 else 1900 if int(year) > 68 else 2000  # as POSIX has it
            return date(century + int(year), _MONTHS.get(month) or int(month), int(day)).toordinal() - _EPOCH
    return None


def _likeliest(cells: Sequence[str], orders: Sequence[Order]) -> dict[Order, list[Moment | None]]:
    """The cells in each of the orders that read the most of them."""
    readings = {order: [parse_date(cell, order) if cell else None for cell in cells] for order in orders}
    fewest = min(moments.count(None) for moments in readings.values())
    readings = {order: moments for order, moments in readings.items() if moments.count(None) == fewest}
    # 31/01/24 could also be in 2031, but then a month of dates would be strewn over thirty years.
    spans = {order: np.ptp([m.seconds for m in moments if m] or [0]) for order, moments in readings.items()}
    if len(spans) > 1 and spans.pop("ymd", -1) >= min(spans.values()):
        del readings["ymd"]
    return readings


class Calendar(Derived, frozen=True):
    """Of a time in seconds since 1970. Months and days count from 1, and weekdays from Monday's 0."""

    name: Part

    def of(self, block: Block, schema: Schema) -> Floats:
        seconds = block.inputs[:, self.source].astype(float)
        days = np.floor(seconds / DAY)
        if self.name == "hour":
            return (seconds - days * DAY) / 3600
        if self.name == "weekday":
            return (days + 3) % 7
        dates = np.nan_to_num(days).clip(-1e9, 1e9).astype("M8[D]")
        if self.name == "month":
            counted = dates.astype("M8[M]").astype(np.int64) % 12
        else:
            counted = (dates - dates.astype("M8[M]" if self.name == "day" else "M8[Y]")).astype(np.int64)
        return np.where(np.isnan(days), np.nan, counted + 1.0)


class Date(Reader):
    def __init__(self, column: Column, table: Table, position: int, *, learning: bool = False) -> None:
        super().__init__(column, table, position, learning=learning)
        order = column.order if column.clock else cast(Order, table.reading.date_order) or column.order
        self._orders = [order] if order else list(ORDERS)  # those that the cells so far allow
        self._offsets = dict.fromkeys(column.offsets)
        self._doubt: Misfit | None = None

    @staticmethod
    def recognise(column: Column, cells: Counter[str], table: Table) -> Column | None:
        words = [cell for cell in cells if cell.lower() not in IMPLIED and len(cell) < 100][:500]
        if not words or 2 * sum(table.number(word) is not None for word in words) > len(words):
            return None
        orders = (
            [*ORDERS, DOTTED_CLOCK] if all(re.fullmatch(r"\d\d?\.\d\d\.\d\d", w) for w in words) else ORDERS
        )
        if not any(parse_date(word, order) for word in words[:10] for order in orders):
            return None
        order, moments = next(iter(_likeliest(words, orders).items()))
        strays = [word for word, moment in zip(words, moments, strict=True) if not moment]
        if 5 * sum(cells[word] for word in strays) >= sum(cells[word] for word in words):
            return None
        clock = all(moment.clock for moment in moments if moment)
        if clock and any(re.match(r"-?\d+(:\d\d| days?)", word) for word in strays):
            return None  # durations, of which some are longer than a day
        return replace(column, kind=Kind.DATE, clock=clock, order=order if order == DOTTED_CLOCK else None)

    @staticmethod
    def derive(sources: list[int], evidence: Evidence) -> Iterator[list[Calendar]]:
        for j in sources:
            # A month that was met once or never says nothing of its return.
            brief = evidence.input_extent.highest[j] - evidence.input_extent.lowest[j] < TWO_YEARS
            for name in () if evidence.schema.inputs[j].clock else get_args(Part):
                values = (part := Calendar(j, name)).of(evidence.sample, evidence.schema)
                if np.fmin.reduce(values) < np.fmax.reduce(values) and not (name == "month" and brief):
                    yield [part]

    def read(self, numbers: Floats, texts: Texts, lines: Lines) -> Floats:
        if not self.column.clock and _ISO.fullmatch("\n".join([*texts.distinct, ""])):
            with suppress(ValueError):  # many times as fast, for the way that programs write dates
                return texts.spread(
                    (np.array(texts.distinct, "M8[us]") - np.datetime64(0, "s")) / np.timedelta64(1, "s")
                )
        cells = ["" if self._is_blank(text) else tidy(text)[:100] for text in texts.distinct]
        ordered = not self.column.clock and any(map(_BY_ORDER.search, cells))
        readings = _likeliest(cells, self._orders if ordered else self._orders[:1])
        self._orders = list(readings) if ordered else self._orders
        moments, *others = readings.values()
        strays = [i for i, m in enumerate(moments) if cells[i] and (not m or m.clock != self.column.clock)]
        if strays:
            what = "a time of day" if self.column.clock else "a date"
            how = (
                f" in the order {self._orders[0]}, which --date-order sets"
                if _BY_ORDER.search(cells[strays[0]])
                else ""
            )
            raise self.misfit(
                texts, lines, strays, f"is not {what}{how}; correct it, or list it in --missing"
            )
        if differing := [i for other in others for i, moment in enumerate(moments) if moment != other[i]]:
            choice = " or ".join(f"--date-order {order}" for order in self._orders)
            fault = f"does not show which part is the day; give {choice}"
            self._doubt = self._doubt or self.misfit(texts, lines, differing, fault)
            if not self.learning:  # or else a later row may yet show it
                raise self._doubt
        return texts.spread(self._on_wall_clock(moment) if moment else math.nan for moment in moments)

    def conclude(self, profile: Profile) -> Column | str:
        if self._doubt and len(self._orders) > 1:
            raise DataError(str(self._doubt))
        if isinstance(column := super().conclude(profile), str):
            return column
        return replace(
            column, order=self._orders[0] if len(self._orders) == 1 else None, offsets=tuple(self._offsets)
        )

    def misread(self, column: Column) -> bool:
        return self._doubt is not None

    def _is_blank(self, text: str) -> bool:
        nothing = math.isnan(IMPLIED.get(text.strip().lower(), 0)) or text.startswith("0000-00-00")
        return nothing or is_missing(text, self.table.missing)

    def _on_wall_clock(self, moment: Moment) -> float:
        """A time in a zone that training did not have is moved to training's first."""
        if self.learning and moment.offset is not None:
            self._offsets[moment.offset] = None
        if moment.offset is None or not self._offsets or moment.offset in self._offsets:
            return moment.seconds
        seconds = moment.seconds + 60 * (next(iter(self._offsets)) - moment.offset)
        return seconds % 86_400 if moment.clock else seconds
