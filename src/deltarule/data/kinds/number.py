"""Numbers: plain, with a unit that is the same throughout, or durations in seconds."""

import math
import re
from collections import Counter
from dataclasses import replace

import numpy as np

from deltarule.data.kinds.category_effects import encode_identifiers
from deltarule.data.kinds.reader import FEW, Reader
from deltarule.data.schema import DURATION, MINUTES, Column, Floats
from deltarule.io.cells import IMPLIED, parse_number, tidy
from deltarule.io.table import Lines, Table, Texts

_QUANTITY = re.compile(
    r"(?:(USD|EUR|GBP|CHF|JPY|INR|CAD|AUD|CNY|SEK|kr|Rs|[<>~≈])\.? ?)?([-+−]?\.?\d(?:[\d.,' ]*\d)?)"
    r"(?: ?((?:[^\W\d]|[°‰/\"'])(?:[^\W\d]|[°/·^. -]){0,15}(?<! )\d?))?"
)
_SEVERAL_NUMBERS = re.compile(r"[-+]?[\d.]+([ ,;|]++[-+]?[\d.]*+)++")
_SECONDS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_SPAN = r"(\d+(?:\.\d+)?) ?(w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?)"
_DURATION = re.compile(rf"(-?)p?((?:t?{_SPAN},? ?)*)(?:(\+?)(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?)?")


def parse_duration(text: str, unit: str = DURATION) -> float | None:
    """The seconds in "3 days 04:05:06", "1h 30m", "PT90M" or "26:30"."""
    if len(text) > 100 or not (found := _DURATION.fullmatch(text := text.lower())) or text.strip("-p") == "":
        return None
    sign, spans, _, _, plus, hours, minutes, seconds = found.groups()
    if text.lstrip("-").startswith("p") and "m" in spans.partition("t")[0]:
        return None  # months, which have no one length
    length = sum(float(count) * _SECONDS[name[0]] for count, name in re.findall(_SPAN, spans))
    clock = 3600 * float(hours or 0) + 60 * float(minutes or 0) + float(seconds or 0)
    clock /= 60 if unit == MINUTES and not seconds else 1
    if sign and (plus or "," in spans):  # as pandas and Python write it, with only the days negative
        return clock - length
    return -(length + clock) if sign else length + clock


def split_unit(text: str, decimal: str) -> tuple[float, str] | None:
    """The number and the unit of "1248 CC" or "USD 12"."""
    found = _QUANTITY.fullmatch(text) if len(text) < 100 else None
    if not found or bool(found[1]) == bool(found[3]) or (number := parse_number(found[2], decimal)) is None:
        return None
    return number, found[1] or found[3]


def _singular(unit: str) -> str:
    """Most short units are told apart by case, as mW and MW are."""
    if len(unit) <= 2 and unit.lower() not in ("cc", "kg", "km", "cm"):
        return unit
    return unit.lower().removesuffix(".").removesuffix("s")


def _duration_unit(words: list[str]) -> str | None:
    if sum(parse_duration(word) is not None for word in words) <= 0.8 * len(words):
        return None
    # Beside 1:02:03, the likes of 59:30 can only be minutes and seconds.
    colons = {word.count(":") for word in words if re.match(r"2[4-9]:|[3-5]\d:|.*:.*:", word)}
    return MINUTES if {1, 2} <= colons else DURATION


def _are_labels(numbers: set[float], numbered: int, words: int, worded: int) -> bool:
    """Of a column with these numbers in so many cells, and so many different words in so many."""
    if len(numbers) <= FEW and all(map(float.is_integer, numbers)):  # such as 1, 2, 3 and "more"
        return worded >= numbered or (3 * len(numbers) <= numbered and worded > max(1, numbered / 100))
    return (words > FEW / 2 and worded > numbered / 10) or worded > 10 * numbered  # such as tickets


class Number(Reader):
    as_text = False
    derive = staticmethod(encode_identifiers)

    def __init__(self, column: Column, table: Table, position: int, *, learning: bool = False) -> None:
        super().__init__(column, table, position, learning=learning)
        self._percent_signs = False
        self._bare = 0.0  # the largest number with no sign, in a column of percentages

    @staticmethod
    def recognise(column: Column, cells: Counter[str], table: Table) -> Column | None:
        """Also numbers with stray words among them, so that reading names those."""
        values = {cell: table.number(cell) for cell in cells if cell.lower() not in IMPLIED}
        numbers = {value for value in values.values() if value is not None}
        words = [cell for cell, value in values.items() if value is None]
        if not words:
            return replace(column, unit="%" if any("%" in cell for cell in cells) else None)
        worded = sum(cells[word] for word in words)
        numbered = sum(cells[cell] for cell in values) - worded

        quantities = [found for word in words if (found := split_unit(word, table.decimal or "."))]
        units = {_singular(unit) for _, unit in quantities}
        fractional = any(number % 1 for number, _ in quantities)
        # Measurements take many values, and labels such as 3D or "64 GB" few.
        varied = len(quantities) > max(0.8 * len(words), min(5 if fractional else FEW, max(3, worded // 2)))
        spaced = " " in words[0] or fractional
        if len(units) == 1 and (varied or len(quantities) == len(words)):
            unit = quantities[0][1]
            if unit not in "<>~≈" and (varied or (not numbered and (spaced or len(unit) > 1))):
                return replace(column, unit=unit)
        elif worded > 4 * numbered and (scale := _duration_unit(words)):
            return replace(column, unit=scale)

        mixed_units = varied and len(units) <= 3 and (spaced or numbered) and " " not in "".join(units)
        unsplit = not table.names and all(map(_SEVERAL_NUMBERS.fullmatch, words))
        header_again = numbered and column.name in words
        faulty = (
            mixed_units or unsplit or header_again or not _are_labels(numbers, numbered, len(words), worded)
        )
        return column if faulty else None

    @property
    def changes_numbers(self) -> bool:
        return self.column.unit == "%"

    def read(self, numbers: Floats, texts: Texts, lines: Lines) -> Floats:
        values = [self._value(tidy(text)) for text in texts.distinct]
        strays = [i for i, value in enumerate(values) if value is None]
        if strays and not self.column.constant:
            raise self.misfit(texts, lines, strays, self._fault(tidy(texts.distinct[strays[0]])))
        if self.column.unit == "%":
            self._bare = np.fmax.reduce(np.abs(numbers), initial=self._bare)
        read = texts.spread(math.nan if value in self.table.missing_numbers else value for value in values)
        return np.fmax(numbers, read)

    def warnings(self) -> list[str]:
        name = self.column.name
        if self.column.lenient and self.column.percent != self._percent_signs:
            which = "the training data had" if self.column.percent else "this data has"
            return [f"{name}: 12% is read as 12, and only {which} percent signs"]
        return [f"{name}: 12% is read as 0.12, but {self._bare:g} has no percent sign"] * bool(self._bare > 2)

    def _value(self, text: str) -> float | None:
        unit = self.column.unit
        if not text or text.lower() in IMPLIED:
            return IMPLIED.get(text.lower(), math.nan)
        if "%" in text:
            self._percent_signs = True
            return self.table.number(text.replace("%", "") if self.column.lenient else text)
        if unit in (DURATION, MINUTES):
            return parse_duration(text, unit)
        found = split_unit(text, self.table.decimal or ".") if unit else None
        return found[0] if found and unit and _singular(found[1]) == _singular(unit) else None

    def _fault(self, word: str) -> str:
        table, unit = self.table, self.column.unit
        decimal = table.decimal or "."
        if table.names and word == table.names[self.position]:
            return "is not a number; is the header repeated?"
        if word[-1] != "," and parse_number(word, "," if decimal == "." else ".") is not None:
            return f"is not a number; the decimal mark was taken to be {decimal!r}, and --decimal sets it"
        if _SEVERAL_NUMBERS.fullmatch(word) and not table.names:
            return "is not a number; put the same separator between all numbers"
        what = "a duration" if unit in (DURATION, MINUTES) else f"a number in {unit}" if unit else "a number"
        if not self.learning:
            return f"is not {what}; correct it, or list it in --missing"
        remedy = "write the column in one unit" if split_unit(word, decimal) else "correct it"
        return (
            f"is not {what}; {remedy}, list it in --missing, or name the column in --categorical or --ignore"
        )
