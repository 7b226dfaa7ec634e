"""One cell of a column of dates or times, as seconds on the wall clock."""

import re
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from deltarule.data.schema import DAY, FIRST_YEAR, Order

DOTTED_CLOCK: Order = "hms"
YEAR = 365.25 * DAY
UNIX_POWERS = (9, 6, 3)  # of ten, that a count since 1970 may divide a second into

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:n]: i + 1 for i, name in enumerate(_NAMES.split()) for n in (3, 4, 9)}
_TIME = re.compile(
    r"(?:(?<![\d+-])(\d\d?)(?::([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?|(?= ?[ap]\.?m\b)))(?: ?([ap])\.?m\b\.?)?"
    r"(?: ?(z\b|utc|gmt))?(?: ?([-+]\d\d?):?(\d\d)?)?"
    r"(?: \(?(?!sat|oct|sept)([a-z]{2,4}t|msk)\b\)?| \([a-z ]+ time\))?"
)
_COMPACT = re.compile(r"^(\d{4})(\d\d)(\d\d)(?:[t _]?(\d\d)(\d\d)(\d\d)?)?(?!\d)")  # 20220115T092500
_FILLER = re.compile(
    r"\b(mon|tue|tues|wed|wednes|thu|thur|thurs|fri|sat|satur|sun)(day)?\b|(?<=\d)(st|nd|rd|th|t)\b|\b(of|at)\b"
)
_DAY = re.compile(r"(\d+|[a-z]+)([-/.年]|[-/., ]*)(\d+|[a-z]+)(?:(?:\2|[., 月]+)(\d+)日?)?")
EPOCH = date(1970, 1, 1).toordinal()


class Moment(NamedTuple):
    seconds: float
    offset: int | None = None  # minutes east of UTC, if the text gives them
    zone: str | None = None  # "UTC" or an abbreviation, if the text names one and gives no other offset
    clock: bool = False  # a time of day alone
    short_year: bool = False  # of two digits


def parse_date(text: str, order: str, first_year: int = FIRST_YEAR) -> Moment | None:
    """The order matters only where neither a month's name nor a leading year of four digits shows it."""
    if len(text) > 100:
        return None
    text = text.lower().replace(".", ":", 2) if order == DOTTED_CLOCK else text.lower()
    text = _COMPACT.sub(_with_separators, text)
    seconds, offset, zone = 0.0, None, None
    if time := _TIME.search(text):
        hour, minute, second, half, utc, hours_east, minutes_east, abbreviation = time.groups()
        hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
        seconds = 3600 * hours + 60 * int(minute or 0) + float((second or "0").replace(",", "."))
        if int(hour) > (12 if half else 24) or seconds > DAY:
            return None
        if hours_east:
            offset = 60 * int(hours_east) + int(hours_east[0] + (minutes_east or "0"))
        elif utc:
            offset, zone = 0, "UTC"
        elif abbreviation:
            zone = abbreviation.upper()
        text = f"{text[: time.start()]} {text[time.end() :]}"
    if time and not text.strip():
        return Moment(seconds, offset, zone, clock=True)
    if not (found := _days(text, order, first_year)):
        return None
    return Moment(DAY * found[0] + seconds, offset, zone, short_year=found[1])


def from_unix_time(count: float) -> float:
    """Seconds, from a count since 1970 of seconds or of their thousandths, millionths or billionths."""
    return count / next((10**power for power in UNIX_POWERS if abs(count) >= 10 ** (power + 8)), 1)


def _with_separators(found: re.Match[str]) -> str:
    year, month, day, hour, minute, second = found.groups()
    return f"{year}-{month}-{day}" + (f" {hour}:{minute}:{second or '00'}" if hour else "")


@lru_cache(2**14)  # the times in a column share their days
def _days(text: str, order: str, first_year: int) -> tuple[int, bool] | None:
    """The days since 1970, and whether the year has two digits."""
    text = " ".join(_FILLER.sub("", text).split()).strip(" ,.:-")
    if quarter := re.fullmatch(r"(\d{4})[- ]?q([1-4])|q([1-4])[- /](\d{4})", text):
        text = f"{quarter[1] or quarter[4]}-{3 * int(quarter[2] or quarter[3]) - 2}-1"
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
            full_year = int(year) if len(year) == 4 else first_year + (int(year) - first_year) % 100
            ordinal = date(full_year, _MONTHS.get(month) or int(month), int(day)).toordinal()
            return ordinal - EPOCH, len(year) == 2
    return None
