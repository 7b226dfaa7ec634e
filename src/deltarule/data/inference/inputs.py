"""Concludes what an input column is, now that all of its rows are known, or why it is left out."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from deltarule.data.kind import Kind
from deltarule.data.kinds.category import Category
from deltarule.data.kinds.category_effects import FEWEST_ROWS
from deltarule.data.kinds.date_cells import YEAR, from_unix_time, parse_date
from deltarule.data.kinds.reader import FEW, Reader
from deltarule.data.kinds.text import has_words
from deltarule.data.schema import UNIX_TIME, Column
from deltarule.data.survey import Profile
from deltarule.io import limits
from deltarule.io.cells import spelt

# Content decides. A name is asked only about columns whose content fits either reading.
_POSTCODE = re.compile(r"\b(zip|zip ?code|post(al)? ?code|plz)\b")
_IDENTIFIER = re.compile(
    r"(.*\W)?(id|uuid|guid)|id\W.*|unnamed: 0|column 1|\W*index level 0\W*"
    r"|(row|record|serial|case|sample|account|customer|employee|invoice|order|patient|ticket)"
    r"\W*(no|nr|num|number|id)\.?"
)
_TIME_NAME = re.compile(r"time|date|stamp|epoch|unix|\b(t|ts|dt|utc|at|when|created|updated|start|end)\b")
_SEVERAL_NUMBERS = re.compile(r"[(\[]?-?[\d.]++(?:(?: ?[/,;x×] ?| - | )-?[\d.]++){1,9}[)\]]?")  # as in 138/75
_INDEX = re.compile(r"index|idx|#|no\.?|nr\.?|key|name|row|record|serial|case|sample|s[lr]?\.? ?no\.?")


def words_of(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()


def conclude_input(reader: Reader, profile: Profile, *, declared: bool, needed: bool) -> Column | str:
    """`declared` says that it is known to hold categories, and `needed` that it is not to be left out."""
    if isinstance(reader, Category):
        return _from_labels(reader, profile, declared=declared, needed=needed)
    column = reader.conclude(profile)
    if isinstance(column, str) or not column.kind.is_quantity or reader.column.span:
        return column
    if column.unit or column.currency or column.multipliers:
        return column
    if reader.table.names and _is_unix_time(column, profile):
        return Column(column.name, column.position, kind=Kind.DATE, unit=UNIX_TIME, zone="UTC")
    if not (profile.lowest.is_integer() and profile.highest.is_integer()):
        return column
    if reader.table.names and _are_days(profile):
        return Column(column.name, column.position, kind=Kind.DATE)
    if not needed and (why := _identifies_rows(reader, profile)):
        return why
    return Column(column.name, column.position, kind=Kind.CATEGORY) if are_codes(reader, profile) else column


def are_codes(reader: Reader, profile: Profile, shortest: int = 3) -> bool:
    """Whether whole numbers that recur are labels: too long to be numbers, padded like 007, or postcodes."""
    table, position = reader.table, reader.position
    written = [text.strip() for text in table.first_texts(position)]
    if max(profile.highest, -profile.lowest) >= 2**53:
        suspect = table.declared(position) == "integer" or any(map(str.isdecimal, written))
    else:
        suspect = any(text[:1] == "0" and len(text) >= shortest and text.isdecimal() for text in written)
    if not (suspect or (table.names and _POSTCODE.search(words_of(reader.column.name)))):
        return False
    values = profile.first(100_000)
    different = len(np.unique(values))
    # Padded amounts, such as the ages 018 to 090, leave few gaps.
    amounts = different > FEW and profile.highest < min(profile.lowest + 2 * different, 1000)
    return 3 * different <= len(values) and not amounts and not (values % 1).any()


def _are_days(profile: Profile) -> bool:
    """Whether these are dates written as 20240131, perhaps with the time after them."""
    digits = next((n for n in (8, 12, 14) if 10 ** (n - 1) < profile.lowest < 10**n), None)
    if not digits or not 1900 <= profile.lowest / 10 ** (digits - 4) < 2101:
        return False
    values = np.unique(profile.first(10_000))
    years = values // 10 ** (digits - 4)
    return bool(((years <= 2100) | (years == 9999)).all()) and all(
        parse_date(spelt(value), "ymd") for value in values.tolist()
    )


def _is_unix_time(column: Column, profile: Profile) -> bool:
    """Whether these count from 1970. With no name to say so, they must lie within a few years of this age."""
    if not 1e8 < profile.highest < 3e18:
        return False
    values, name = np.unique(profile.first(10_000)), words_of(column.name)
    values = values[values != 0]  # which stands for none
    if len(values) < 3 or _IDENTIFIER.fullmatch(name) or _are_days(profile):
        return False
    first, last = (1970 + from_unix_time(end) / YEAR for end in (values[0], profile.highest))
    if profile.highest > 30 * values[0]:
        return False
    if _TIME_NAME.search(name):
        return 1980 < first < last < 2050
    return len(values) > FEW and not (values % 1).any() and 2008 < first < last < min(first + 8, 2036)


def _identifies_rows(reader: Reader, profile: Profile) -> str | None:
    span, name = profile.highest - profile.lowest + 1, words_of(reader.column.name)
    if span < profile.rows or profile.blanks or profile.rows < 3:
        return None
    named = bool(
        reader.table.names
        and (_IDENTIFIER.fullmatch(name) or (_INDEX.fullmatch(name) and span < 5 * profile.rows))
    )
    # Steps of 1 are also taken by years, by a clock's seconds, and by a sweep such as 20 to 80 degrees.
    measures = (
        not 0 <= profile.lowest < 1e9
        or 2 < profile.lowest < 100
        or 1700 <= profile.lowest < profile.highest <= 2100
    )
    counting = span <= 1.25 * profile.rows and profile.rows >= FEW and not measures
    if not (named or counting) or ((values := profile.first(100_000)) % 1).any():
        return None
    if counting and abs(np.sign(np.diff(values)).sum()) == len(values) - 1:
        return "a row counter"
    return "an identifier" if named and len(np.unique(values)) == len(values) else None


def _from_labels(reader: Category, profile: Profile, *, declared: bool, needed: bool) -> Column | str:
    column = reader.column
    labelled, counts = reader.labelled(profile)
    present = counts.total()
    lone = Counter(counts.values())[1]  # rows whose label no other row has
    if not declared and (reader.overflowed or lone > max(FEW, 0.4 * present)) and has_words(counts):
        return replace(column, kind=Kind.TEXT)
    if reader.overflowed:
        return f"over {limits.CATEGORIES:,} different values, or {limits.CATEGORY_LETTERS:,} letters of them"
    if not present:
        return "empty"
    if len(counts) == 1 and present == profile.rows and not needed:
        return "constant"
    if not (declared or needed):
        name = words_of(column.name)
        if (
            lone == present > 2
            and reader.table.names
            and (_IDENTIFIER.fullmatch(name) or _INDEX.fullmatch(name))
        ):
            return "an identifier"
        if present >= FEW and len(counts) > 0.9 * present:
            several = 2 * sum(map(bool, map(_SEVERAL_NUMBERS.fullmatch, counts))) > len(counts)
            return (
                "several numbers in a cell; give each a column"
                if several
                else "nearly every value is different"
            )
    labelled = reader.without_rare(labelled, counts)
    return labelled if labelled.labels else f"no value is in {FEWEST_ROWS} rows or more"
