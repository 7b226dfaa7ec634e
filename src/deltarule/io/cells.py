"""What one cell's text says, whatever its column: a number, a missing value, or neither."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np

from deltarule.io.quantity import parse_quantity, shifted

_MISSING = frozenset(
    {"", "?", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "nat", "null", "\\n"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#spill!", "#calc!"}
)
# Words that stand for a number, or for none, only in a column that holds no other words.
IMPLIED = {"true": 1.0, "false": 0.0} | dict.fromkeys(("none", "-", "--", "–", "—", "."), math.nan)

_PRINTED_NAN = r"-?\d+[.,](nan|#[qs]nan|#ind)"
_WORD = re.compile(r"(?![A-Z]{1,2}\$)[^\W\deEdD]")  # a letter that is of no exponent or currency sign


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
    text = tidy(text).lower()
    return text in markers or (text.endswith(("nan", "ind")) and bool(re.fullmatch(_PRINTED_NAN, text)))


def parse_number(text: str, decimal: str = ".") -> float | None:
    """The finite number in a cell, written plainly or as a spreadsheet formats it. 50% is 0.5."""
    try:
        value = float(text if decimal == "." else text.replace(".", "?").replace(",", "."))
    except ValueError:
        quantity = None if len(text) > 100 or _WORD.search(text) else parse_quantity(tidy(text), decimal)
        if not quantity or quantity.bound or quantity.unit not in ("", "%"):
            return None
        return shifted(quantity.number, -2) if quantity.unit else quantity.number
    return value if math.isfinite(value) and "_" not in text else None


def spelt(value: Any) -> str:
    """A typed value as a file would hold it: blank for none, and 3.0 as 3."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 2**63:
        return str(int(value))
    return "" if (text := str(value)) in ("None", "nan", "<NA>", "NaT") else text


def tidy(text: str) -> str:
    """Without the differences that nobody can see: padding, kinds of space, how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())


def folded(text: str) -> str:
    """What different spellings of one name have in common."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def shown(text: str) -> str:
    """A cell or a name as a message quotes it."""
    return repr(text if len(text) <= 40 else text[:40] + "…")
