"""Counts, lists, durations and users' text, as sentences give them."""

import math
import re
import unicodedata
from collections.abc import Sequence

LIST_ROOM = 240  # characters; a longer list of names ends with a count of the rest


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def printable(value: object) -> str:
    """Text on one line, with its control characters spelt out."""
    if (text := str(value)).isprintable():
        return text
    return "".join(
        c if c.isprintable() or unicodedata.category(c) == "Zs" else ascii(c)[1:-1] for c in encodable(text)
    )


def encodable(text: str) -> str:
    """With the bytes of a file's name that are not UTF-8 spelt out, as in caf\\xe9.csv."""
    return re.sub("[\udc80-\udcff]", lambda byte: f"\\x{ord(byte[0]) & 0xFF:x}", text)


def listed(items: Sequence[object], between: str = ", ") -> str:
    """As many as there is room for."""
    shown, length = [], 0
    for item in map(str, items):
        length += len(item) + 2
        if length > LIST_ROOM and length > len(item) + 2:
            break
        shown.append(item)
    rest = len(items) - len(shown)
    return between.join(shown) + (f" and {rest:,} more" if rest else "")


def not_kept(what: str) -> str:
    """Of something that only `train` learns."""
    whose = "older models, the book's files and scikit-learn's solvers keep none"
    return f"this model has no {what}, since {whose}: train it again with deltarule's own train"


def duration(seconds: float, decimals: int = 0, *, in_minutes: bool = False) -> str:
    """As h:mm:ss, or as m:ss."""
    if not abs(seconds) < 1e15:  # or NaN
        return f"{seconds:g}"
    digits = f"{seconds:z.{decimals}f}"  # rounding comes first, since it may carry into the minutes
    whole, point, fraction = digits.removeprefix("-").partition(".")
    minutes, rest = divmod(int(whole), 60)
    start = str(minutes) if in_minutes else f"{minutes // 60}:{minutes % 60:02}"
    return f"{'-' * digits.startswith('-')}{start}:{rest:02}{point}{fraction}"


def decimals_for(seconds: float, digits: int) -> int:
    """Those that give a duration of this size so many significant digits, down to nanoseconds."""
    return min(max(0, digits - 1 - math.floor(math.log10(seconds))), 9) if 0 < seconds < math.inf else 0
