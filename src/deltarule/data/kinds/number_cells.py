"""One cell of a column of numbers, read in that column's own notation."""

import math
import re
import unicodedata

from deltarule.data.kinds.doubts import Stray, colon_doubt, is_doubtful
from deltarule.data.kinds.durations import is_only_colons, parse_duration
from deltarule.data.schema import DURATION, MINUTES, Column
from deltarule.io.cells import IMPLIED
from deltarule.io.quantity import Quantity, multiplied, parse_quantity, shifted

# What a bare number may have to be multiplied by, in a column with one of these units.
OTHER_SCALES: dict[str | None, tuple[float, ...]] = {"%": (0.01,), DURATION: (60, 3600), MINUTES: (60, 3600)}


def read_number(text: str, column: Column, decimal: str, learning: bool = False) -> float | Stray:
    """The raw number of a tidy cell that is not missing. `decimal` is the mark of its table."""
    if text.lower() in IMPLIED:
        return IMPLIED[text.lower()]
    is_duration = column.unit in (DURATION, MINUTES)
    if is_duration and (seconds := parse_duration(text, column.unit)) is not None:
        return (is_only_colons(text) and colon_doubt(text, seconds, column, learning)) or seconds
    quantity = quantity_in(text, column, decimal)
    if quantity and not quantity.bound:
        return _in_column_unit(quantity, column, learning)
    if not quantity and text[-1] != "," and parse_quantity(text, other_mark(decimal)):
        reason = f"is not a number; the decimal mark was taken to be {decimal!r}, and --decimal sets it"
        return Stray("unit", reason)
    if re.fullmatch(r"[-+]?(inf(inity)?|∞|[\d.]+e\+?\d+)", text.lower()):
        return Stray("word", "is infinite")
    return Stray("word", "is not a duration" if is_duration else "is not a number")


def read_bare(number: float, column: Column, learning: bool = False) -> float | Stray:
    """A number with no unit. Among percentages it is a fraction, and among durations it is seconds."""
    factors = None if column.colons == 0 else OTHER_SCALES.get(column.unit)
    if math.isnan(number) or not factors or not is_doubtful(number, factors, column, learning):
        return number
    lack = "percent sign" if column.unit == "%" else "unit of time"
    return Stray("unit", f"has no {lack}, unlike the column's other values")


def quantity_in(text: str, column: Column, decimal: str) -> Quantity | None:
    text = re.sub(r"[.,]-$", "-", text) if column.legacy else text
    quantity = parse_quantity(text, column.decimal or decimal)
    if column.decimal and not quantity:  # a program may have written the column again, plainly
        quantity = parse_quantity(text, other_mark(column.decimal))
    return multiplied(quantity) if quantity and column.multipliers else quantity


def other_mark(decimal: str) -> str:
    return "," if decimal == "." else "."


def unit_key(unit: str) -> str:
    """What the spellings of one unit share. Most short units are told apart by case, as mW and MW are."""
    unit = unicodedata.normalize("NFKC", unit)
    if unit in ("st", "nd", "rd"):
        return "th"
    if len(unit) <= 2 and unit.lower() not in ("cc", "kg", "km", "cm"):
        return unit
    return unit.lower().removesuffix(".").removesuffix("s")


def _in_column_unit(quantity: Quantity, column: Column, learning: bool) -> float | Stray:
    number, currency, unit, _ = quantity
    if currency and column.currency not in (None, currency):
        return Stray("unit", f"is not an amount in {column.currency}")
    if not unit:
        return read_bare(number, column, learning)
    if unit == "%" and column.unit in (None, "%"):
        return number if column.lenient else _fraction(number, column, learning)
    if not column.unit:
        return Stray("word", "is not a number")
    if unit_key(unit) == unit_key(column.unit):
        return number
    what = "a duration" if column.unit in (DURATION, MINUTES) else f"a number in {column.unit}"
    return Stray("unit", f"is not {what}")


def _fraction(percent: float, column: Column, learning: bool) -> float | Stray:
    fraction = shifted(percent, -2)
    if column.unit or not fraction:
        return fraction
    past_one = column.span is not None and max(map(abs, column.span)) > 1
    if past_one or is_doubtful(fraction, (100,), column, learning):
        return Stray("unit", "has a percent sign, unlike the column's other values")
    return fraction
