"""Java's SimpleDateFormat, in which ARFF declares how its dates are written."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta

_PART = re.compile(r"'(?P<quoted>(?:[^']|'')+)'|''|(?P<letter>[A-Za-z])(?P=letter)*|.")
_NUMERIC = "yYMLdDwWFuHkKhmsS"
_NAME = r"[^\W\d_]+"
_ZONE = r"(?:GMT|UTC)?[-+]\d\d?(?::?\d\d)?|[A-Z]{1,5}|(?:[A-Z][a-z]+ )+Time"
_WORDS = {"M": _NAME, "L": _NAME, "E": _NAME, "G": "AD", "a": "(?i:[ap]m)"} | dict.fromkeys("zZX", _ZONE)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SYNONYMS = str.maketrans("YLKZX", "yMhzz")
_YEARS_AHEAD = 20  # Java takes a year of two digits to lie at most this far in the future


class DatePattern:
    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self._letters: list[str] = []  # one for each group of the expression
        self._expression = re.compile("".join(self._translated(list(_PART.finditer(pattern)))))
        letters = "".join(self._letters).translate(_SYNONYMS)
        # People write yyyy-mm-dd and YYYY-MM-DD, though Java's m is minutes and its D the day of the year.
        if not set(letters) & set("MHhk") and set(letters) & set("ydD"):
            letters = letters.replace("m", "M")
        self._letters = list(letters.replace("D", "d") if "M" in letters else letters)

    def iso(self, cell: str) -> str:
        """The cell in ISO 8601. One that does not fit is marked, so that it is read in no other order."""
        if found := self._expression.fullmatch(cell.strip()):
            with suppress(ValueError, OverflowError):
                return _written(dict(zip(self._letters, found.groups(), strict=True)))
        elif not cell or re.match(r"\d{4}-\d\d-\d\d", cell):
            return cell
        return f"{cell} (not {self._pattern})"

    def _translated(self, parts: list[re.Match[str]]) -> Iterator[str]:
        for part, following in zip(parts, [*parts[1:], None], strict=False):
            letter, count = part["letter"], len(part[0])
            if _is_numeric(part):
                # Only the count of letters can part numbers that have nothing between them.
                field = rf"\d{{{count}}}" if following and _is_numeric(following) else r"\d{1,9}"
            elif letter in _WORDS:
                field = _WORDS[letter]
            else:
                yield re.escape((part["quoted"] or part[0]).replace("''", "'"))
                continue
            self._letters.append(letter)
            yield f"({field})"


def _is_numeric(part: re.Match[str]) -> bool:
    letter = part["letter"]
    return bool(letter) and letter in _NUMERIC and not (letter in "ML" and len(part[0]) > 2)


def _written(fields: dict[str, str]) -> str:
    hour = int(fields.get("H") or fields.get("k") or fields.get("h") or 0)
    if "a" in fields and "h" in fields:
        hour = hour % 12 + 12 * (fields["a"].lower() == "pm")
    elif "k" in fields:
        hour %= 24
    fraction = fields.get("S", "0")  # a count of milliseconds, unless it has more digits than those
    microseconds = 1000 * int(fraction) if len(fraction) <= 3 else int(fraction.ljust(6, "0")[:6])
    moment = datetime(1970, 1, 1, hour, int(fields.get("m", 0)), int(fields.get("s", 0)), microseconds)
    text = moment.time().isoformat()
    if fields.keys() & set("yMdDw"):
        text = f"{_day(fields).isoformat()}T{text}"
    zone = fields.get("z", "")
    if zone.endswith("Time"):
        zone = "".join(word[0] for word in zone.split())
    return f"{text} {zone}".rstrip()


def _day(fields: dict[str, str]) -> date:
    year = int(fields.get("y", 1970))
    if len(fields.get("y", "")) == 2:
        latest = date.today().year + _YEARS_AHEAD
        year = latest - (latest - year) % 100
    if "D" in fields:
        day = date(year, 1, 1) + timedelta(int(fields["D"]) - 1)
        if day.year != year:
            raise ValueError("the year has no such day")
        return day
    if "w" in fields and "d" not in fields:
        return date.fromisocalendar(year, int(fields["w"]), int(fields.get("u", 1)))
    month = fields.get("M", "1")
    number = int(month) if month.isdecimal() else _MONTHS.index(month[:3].lower()) + 1
    return date(year, number, int(fields.get("d", 1)))
