"""What one cell's text means: a number, a missing value or a word.

Whether a column holds numbers or categories is only known at the end of a file, and text is parsed
once. So every cell becomes one float64: a number is itself, a missing value is NaN, and a word is
a NaN whose spare bits hold its index among the column's `Words`.
"""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import Floats
from deltarule.io import limits

_MISSING = frozenset(
    {"", "?", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "null", "\\n"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
# Words that stand for a number, or for none, only in a column that holds no other words.
IMPLIED = {"true": 1.0, "false": 0.0} | dict.fromkeys(("none", "-", "--", "–", "—", "."), math.nan)

_PRINTED_NAN = r"-?\d+[.,](nan|#[qs]nan|#ind)"
_NAN_BITS = 0x7FF8 << 48
_INDEX_BITS = 2**32 - 1
CURRENCY = r"(?:[A-Z]{0,2}\$|[£¥฿\u20a0-\u20c0])"  # the range is Unicode's block of currency signs
_SIGNS = re.compile(rf"^([-+(]?) ?{CURRENCY} ?| ?(?:{CURRENCY}|%)(?=\)?$)")
_NO_MONEY = re.compile(rf" *(?:{CURRENCY} *-|- *{CURRENCY}) *")  # 0 in a spreadsheet's accounting format
_NEGATIVE = re.compile(r"\(([\d.,' ]+)\)|([\d.,' ]+)-")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,' ])((\d\d,)*\d{3}|\d{3}(\1\d{3})*)(\.\d*)?")  # or in lakhs
_PLAIN_MARKS = str.maketrans("−–－’．", "---'.")
_SWAP_MARKS = str.maketrans(",.", ".,")


def missing_markers(more: Iterable[str] | None) -> frozenset[str]:
    """What a cell may say, in lower case, to mean that it has no value."""
    return _MISSING | {tidy(marker).lower() for marker in more or ()}


def missing_numbers(markers: Iterable[str] | None) -> list[float]:
    """The markers that are numbers, also as a float32 holds them."""
    numbers = [number for marker in markers or () if (number := parse_number(marker)) is not None]
    return sorted(
        {*numbers, *(float(np.float32(number)) for number in numbers if 1e-38 < abs(number) < 3e38)}
    )


def is_missing(text: str, markers: frozenset[str]) -> bool:
    """Also where a program printed NaN as if it had digits, as in "1.#QNAN" or "5,NaN"."""
    text = text.strip().lower()
    return text in markers or (text.endswith(("nan", "ind")) and bool(re.fullmatch(_PRINTED_NAN, text)))


def parse_number(text: str, decimal: str = ".") -> float | None:
    """The finite number in a cell, written plainly or as a spreadsheet formats it."""
    if decimal == ",":
        text = text.translate(_SWAP_MARKS)
    try:
        value = float(text)
    except ValueError:
        if len(text) > 100 or (text[:1].isalpha() and "$" not in text):
            return None
        if not any(map(str.isdigit, text)):
            return 0.0 if _NO_MONEY.fullmatch(text) else None
        text = _SIGNS.sub(r"\1", tidy(text).translate(_PLAIN_MARKS))
        if negative := _NEGATIVE.fullmatch(text):
            text = "-" + (negative[1] or negative[2])
        text = re.sub(r"(?<=\d)[dD](?=[-+]\d+$)", "e", text)  # Fortran's exponent
        if grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        try:
            value = float(text)
        except ValueError:
            return None
    return value if math.isfinite(value) and "_" not in text else None


def tidy(text: str) -> str:
    """Without the differences that nobody can see: padding, kinds of space, how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())


def folded(text: str) -> str:
    """What different spellings of one name or label have in common."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def shown(text: str) -> str:
    """A cell or a name as a message quotes it."""
    return repr(text if len(text) <= 40 else text[:40] + "…")


def word_indices(values: Floats) -> NDArray[np.int64]:
    """Each cell's index among its column's words, from 1, or 0 where it is not a word."""
    return np.where(np.isnan(values), values.view(np.int64) & _INDEX_BITS, 0)


@dataclass
class Words:
    """The different words met in one column."""

    index: dict[str, int] = field(default_factory=dict)  # from 1
    lines: list[int] = field(default_factory=list)  # where each was first met
    letters: int = 0

    @property
    def overflowed(self) -> bool:
        return len(self.index) > limits.DISTINCT_WORDS or self.letters > limits.DISTINCT_LETTERS

    def word(self, index: int) -> str:
        return next(islice(self.index, index - 1, None))

    def line_of(self, word: str) -> int:
        return self.lines[self.index[word] - 1]

    def bits(self, word: str, line: int) -> int:
        """The bits of the NaN that stands for this word."""
        if word not in self.index:
            self.lines.append(line)
            self.letters += len(word)
            self.index[word] = len(self.lines)
        return _NAN_BITS | self.index[word]
