"""Whether a text marks its decimals with a point or with a comma."""

import re
from itertools import islice

from deltarule.errors import DataError
from deltarule.io.cells import parse_number, shown
from deltarule.io.quantity import CURRENCY
from deltarule.io.text.dialect import SPACE


def find_decimal(text: str, separator: str, label: str, usual: str | None) -> str | None:
    """The mark that more cells can only be read with, or else the usual one, which is a model's."""
    if usual != "," and ('"' not in text if separator == "," else "," not in text and separator != ";"):
        return None
    edge = r"\s" if separator == SPACE else re.escape(separator) + r"\n"
    inside = r"\d.,'\xa0\u202f" + ("" if separator == SPACE else " ")
    number = rf"[-+−(]?{CURRENCY}?[{inside}]{{0,40}}[.,]\d+(?:[eE][-+]?\d+)?(?:\s?(?:[%)-]|{CURRENCY}))?"
    amount = rf"({number})(?: ?[^\W\d]{{1,8}})?"  # perhaps with a unit
    pattern = rf'(?<![^{edge}"]) ?{amount} ?(?![^{edge}"])' if separator != "," else f'"{amount}"'
    cells = [match[1] for match in islice(re.finditer(pattern, text), 2000)]
    readings = [(cell, parse_number(cell), parse_number(cell, ",")) for cell in cells]
    points = sum(point is not None and comma is None for _, point, comma in readings)
    commas = sum(point is None and comma is not None for _, point, comma in readings)
    if separator == "," and usual != "," and not commas:
        return None
    if separator == ",":
        bare = re.findall(r"(?<![^,\n])-?\d+\.\d+(?![^,\n])", text)
        points += sum(parse_number(cell, ",") is None for cell in bare)
        readings += [(cell, float(cell), None) for cell in bare]
    if points or commas:
        return "," if commas > points else "."
    unsure = [cell for cell, point, comma in readings if point != comma]
    if unsure and re.search(r"(?<![\d:])\d\d?:\d\d\.\d", text):  # a stopwatch's 1:44.833
        return "."
    if usual and not (separator == "," and any("." in cell for cell in unsure)):
        return usual
    # Between semicolons a comma is a decimal mark by custom, and a point may as well be either.
    doubtful = "." if separator in ";," else ","
    if doubts := [cell for cell in unsure if doubtful in cell]:
        raise DataError(
            f"{label}: the {doubtful!r} in {shown(doubts[0])} may mark decimals or thousands; "
            "give --decimal comma or --decimal point"
        )
    return ("," if separator == ";" else ".") if unsure else None
