"""Lengths of time, in seconds."""

import re
import statistics
from collections.abc import Collection

from deltarule.data.kinds.doubts import distance
from deltarule.data.schema import DURATION, MINUTES

_SECONDS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_SPAN = r"(\d+(?:\.\d+)?) ?(w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?)"
_DURATION = re.compile(rf"(-?)p?((?:t?{_SPAN},? ?)*)(?:(\+?)(\d+):([0-5]\d)(?::([0-5]\d))?([.,]\d+)?)?")
_ONLY_COLONS = re.compile(r"\d+(:\d\d){1,2}([.,]\d+)?")
_STOPWATCH = re.compile(r"\d+:\d\d[.,]\d+")
_IN_MINUTES = re.compile(r"(?i:(?<![a-z])(pace|lap|split|mm?:ss|min:sec))(?![a-z])")  # a column's name


def parse_duration(text: str, unit: str | None = DURATION) -> float | None:
    """The seconds in "3 days 04:05:06", "1h 30m", "PT90M" or "1:29.364". The unit says what 26:30 is."""
    if len(text) > 100 or not (found := _DURATION.fullmatch(text := text.lower())) or text.strip("-p") == "":
        return None
    sign, spans, _, _, plus, first, second, third, fraction = found.groups()
    if text.lstrip("-").startswith("p") and "m" in spans.partition("t")[0]:
        return None  # months, which have no one length
    length = sum(float(count) * _SECONDS[name[0]] for count, name in re.findall(_SPAN, spans))
    in_minutes = not third and (fraction or unit == MINUTES)
    hours, minutes, seconds = (None, first, second) if in_minutes else (first, second, third)
    last = float((seconds or "0") + (fraction or "").replace(",", "."))
    clock = 3600 * float(hours or 0) + 60 * float(minutes or 0) + last
    if sign and (plus or "," in spans):  # as pandas and Python write it, with only the days negative
        return clock - length
    return -(length + clock) if sign else length + clock


def duration_unit(cells: Collection[str], name: str) -> str:
    """MINUTES if the likes of 59:30 among these cells are minutes and seconds, and otherwise DURATION."""
    times = [cell for cell in cells if _ONLY_COLONS.fullmatch(cell) and parse_duration(cell)]
    short = [parse_duration(cell) or 0 for cell in times if cell.count(":") == 1]
    long = [parse_duration(cell) or 0 for cell in times if cell.count(":") == 2]
    if any(map(is_stopwatch_time, times)):
        return MINUTES
    if short and long:
        usual, span = statistics.median(short), (statistics.median(long),) * 2
        return MINUTES if distance(usual / 60, span) < distance(usual, span) else DURATION
    if short and _IN_MINUTES.search(name):
        return MINUTES
    past_a_day = sum(seconds > 24 * 3600 for seconds in short)
    return MINUTES if 5 * past_a_day > len(short) and max(short) < 60 * 3600 else DURATION


def common_colons(cells: Collection[str]) -> int | None:
    """How many colons the cells that are only digits and colons have, if they all have the same number."""
    counts = {cell.count(":") for cell in cells if _ONLY_COLONS.fullmatch(cell)}
    return counts.pop() if len(counts) == 1 else None


def is_only_colons(text: str) -> bool:
    return _ONLY_COLONS.fullmatch(text) is not None


def is_stopwatch_time(text: str) -> bool:
    """Whether it is like 1:29.364, which is minutes and seconds, since only seconds have fractions."""
    return _STOPWATCH.fullmatch(text) is not None
