"""Where a table starts in a text, and which line names its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from deltarule.data import limits
from deltarule.data.cells import MISSING, folded, parse_number, tidy
from deltarule.data.dialect import (
    SPACE,
    Record,
    commonest_length,
    find_decimal,
    find_separator,
    is_comment,
    leading_records,
)
from deltarule.data.schema import Schema
from deltarule.data.text import Text
from deltarule.errors import DataError
from deltarule.settings.reading import Reading

_HEAD_LINES = 1000
_HEAD_LETTERS = 40_000
_UNIT = re.compile(r"[\[(].*[\])]|.*[%°/].*|-|[kcmµ]?[gmsVAWNJ]|K|Pa|Hz")


@dataclass
class Layout:
    separator: str
    decimal: str
    start: int  # the line of the first row of data
    fields: int  # in a usual row, with any empty ones at its end
    width: int  # without them
    names: list[str] | None
    numeric: set[int]  # the columns whose first rows are mostly numbers
    has_text: bool  # some column is mostly words
    rows: list[Record]  # the first rows of data
    notes: list[str] = field(default_factory=list)


def find_layout(text: Text, reading: Reading, schema: Schema | None) -> Layout:
    """Infer what the options leave open. A model's schema, if there is one, settles close calls."""
    text.skip_to((reading.skip or 0) + 1)
    head, _ = text.head()
    separator = reading.separator
    if hint := re.match(rb'"?sep=([,;|\t])"?[,;\t]*\n', head.data):  # Excel's own first line
        separator = separator or hint[1].decode()
        text.skip_to(head.line + 1)
        head, _ = text.head()
    content = head.data.decode()
    lines = _first_lines(content)
    separator = separator or find_separator(lines)
    found = leading_records(lines, separator, head.line)
    if not found:
        problem = "has a quote that is never closed" if '"' in content and any(lines) else "holds no data"
        raise DataError(f"{text.label} {problem}")
    decimal = reading.decimal or find_decimal(content, separator, text.label)
    return _Head(text.label, found, separator, decimal, reading, schema).layout()


def _first_lines(content: str) -> list[str]:
    content = content.rstrip() + content[len(content.rstrip()) :].partition("\n")[0]
    preamble = re.match(r"(?:[ \t,;]*(?:#.*)?\n)*+", content)
    start = preamble.end() if preamble else 0
    end = content.find("\n", start + _HEAD_LETTERS)
    lines = content[start:].split("\n", _HEAD_LINES)[:_HEAD_LINES]
    enough = len(lines) if end < 0 else max(content.count("\n", start, end), 8)
    return content[:start].split("\n")[:-1] + lines[:enough]


class _Head:
    """The first records of a text: titles, a header, units, then data."""

    def __init__(
        self,
        label: str,
        found: list[Record],
        separator: str,
        decimal: str,
        reading: Reading,
        schema: Schema | None,
    ) -> None:
        self.label, self.separator, self.decimal = label, separator, decimal
        self.wanted, self.schema = reading.header, schema
        self.missing = MISSING | {marker.lower() for marker in reading.missing or ()}
        columns = (*schema.inputs, *schema.targets) if schema and schema.named else ()
        self.known_names = {folded(column.name) for column in columns}
        self.known_labels = {
            str(label) for c in (schema.inputs if schema else ()) for label in c.labels or ()
        }
        plain = [record for record in found if not is_comment(record.cells[0])] or found
        if separator == "\t" and _has_doubled_tabs([cells for _, cells in plain]):
            found, plain = _without_blanks(found), _without_blanks(plain)
        self.fields = commonest_length([cells for _, cells in plain])
        if self.fields > limits.COLUMNS and separator != SPACE:
            raise DataError(f"{label} has {self.fields:,} columns; the limit is {limits.COLUMNS:,}")
        self.records = [
            Record(line, cells[: limits.COLUMNS + 1])
            for line, cells in found
            if not is_comment(cells[0]) or self._is_row(cells) or self.wanted
        ]
        if not self.records:
            raise DataError(f"{label} holds no data")
        regular = [cells for _, cells in self.records if len(cells) == self.fields]
        self.later = regular[len(regular) // 2 :][-30:]
        tallies = [self._tally(column) for column in zip(*self.later, strict=True)]
        self.numeric = {j for j, (numbers, words) in enumerate(tallies) if numbers >= max(words, 1)}

    def layout(self) -> Layout:
        header, start = self._header_and_start()
        rows = [record for record in self.records[start:] if self._is_row(record.cells, any_length=True)]
        if not rows:
            raise DataError(f"{self.label} has a header but no rows of data")
        names = None if header is None else self._names(self.records[header].cells, rows)
        if names is not None and _filled_width(names) > self.fields:
            self.fields = _filled_width(names)  # so that the short rows are named
        filled = [cells for _, cells in rows if len(cells) == self.fields]
        width = max(map(_filled_width, [*filled, names or []])) or self.fields
        if names is None and self.schema:  # a new file's last input may be blank throughout
            width = max(width, min(self.fields, len(self.schema.inputs)))
        columns = list(zip(*filled[:60], strict=True))[:1000]
        has_text = any(
            words > max(numbers, 1) / 2 and words > 1 for numbers, words in map(self._tally, columns)
        )
        skipped = [
            line
            for i, (line, cells) in enumerate(self.records[:start])
            if i != header and not is_comment(cells[0])
        ]
        return Layout(
            self.separator,
            self.decimal,
            rows[0].line,
            self.fields,
            width,
            None if names is None else (names + [""] * width)[:width],
            self.numeric,
            has_text,
            rows,
            [_skipped_note(skipped)] if skipped else [],
        )

    def _header_and_start(self) -> tuple[int | None, int]:
        """The index of the header among the records, if there is one, and of the first row of data."""
        records = self.records
        body = next((i for i, (_, cells) in enumerate(records) if self._looks_like_data(cells)), None)
        if body is None:  # a table of text: its first full row is the header, or data
            body = next((i for i, (_, cells) in enumerate(records) if self._is_full(cells)), 0)
        while body and self._may_be_data(records[body - 1].cells, body - 1):
            body -= 1
        if self.wanted is False:
            return None, next((i for i in range(body) if self._is_full(records[i].cells)), body)
        above = [i for i in range(max(0, body - 3), body) if self._fits_as_header(i, body)]
        if self._has_odd_names(body) or (self.wanted and not above):
            if not above or self._known(body) > max(map(self._known, above)):
                return body, body + 1
        if above:
            return max(above, key=self._merit_as_header), body
        if body and self.separator != SPACE and _filled_count(records[body - 1].cells) > 1:
            line, cells = records[body - 1]
            raise DataError(
                f"{self.label}, line {line}: {len(cells)} names, but line {records[body].line} has "
                f"{len(records[body].cells)} values; if it is a title, give --skip {line}"
            )
        return None, body

    def _tally(self, cells: Sequence[str]) -> tuple[int, int]:
        """How many of the cells are numbers, and how many words."""
        present = [cell for cell in cells if cell.strip().lower() not in self.missing]
        numbers = sum(parse_number(cell, self.decimal) is not None for cell in present)
        return numbers, len(present) - numbers

    def _numeric_tally(self, cells: Sequence[str]) -> tuple[int, int]:
        return self._tally([cell for j, cell in enumerate(cells) if j in self.numeric])

    def _is_row(self, cells: list[str], *, any_length: bool = False) -> bool:
        if is_comment(cells[0]):
            return is_row_despite_mark(cells, self.fields, self.separator)
        return any_length

    def _is_full(self, cells: list[str]) -> bool:
        return len(cells) >= self.fields - 1 and _filled_count(cells) > _filled_count(self.later[-1]) / 2

    def _looks_like_data(self, cells: list[str]) -> bool:
        numbers, words = self._numeric_tally(cells)
        return len(cells) == self.fields and numbers > words and not cells[0].startswith("# ")

    def _may_be_data(self, cells: list[str], index: int) -> bool:
        """Whether a line just above the data is a damaged or sparse row, which must not pass as a title."""
        if is_comment(cells[0]) or self._known(index) > 1:
            return False
        if len(cells) != self.fields and self.separator == SPACE:
            numbers, words = self._tally(cells)
            return numbers > words or (numbers == words and self._tally(cells[:1])[0] == 1)
        numbers, words = self._numeric_tally(cells)
        if numbers:
            return numbers >= words
        below_header = any(self._is_full(above) for _, above in self.records[max(0, index - 20) : index])
        lone_title = _filled_count(cells) == 1 and not below_header
        return bool(self.numeric) and not lone_title and (not words or self._recurring(index) > 0.5)

    def _recurring(self, index: int) -> float:
        """The share of a record's cells, in the columns of text, that are met again in their column."""
        below = [cells for _, cells in self.records[index + 1 :] if len(cells) == self.fields]
        again = [
            tidy(cell) in self.known_labels or any(row[j] == cell for row in below)
            for j, cell in enumerate(self.records[index].cells[: min(self.fields, 200)])
            if j not in self.numeric and cell.strip()
        ]
        return sum(again) / max(len(again), 1)

    def _known(self, index: int) -> int:
        return len({folded(tidy(cell)) for cell in self.records[index].cells} & self.known_names)

    def _has_odd_names(self, index: int) -> bool:
        """Whether a row that passes for data is a header: of text over text, of years, or of 0, 1, 2, …"""
        cells = self.records[index].cells
        if self.known_names and self._known(index) > len(self.known_names) / 2:
            return True
        if not self.numeric:
            return self._recurring(index) < 0.5
        numbers = [n for cell in cells if (n := parse_number(cell, self.decimal)) is not None]
        if self.separator == SPACE or len(set(numbers)) < len(numbers):
            return False
        if len(numbers) == len(cells):  # pandas names columns by counting
            counting = [cell.strip() for cell in cells] == list(map(str, range(len(cells))))
            return counting and all(any(self.decimal in cell for cell in row) for row in self.later)
        steps = {round(after - before, 6) for before, after in pairwise(numbers)}
        series = len(numbers) > 2 and (len(steps) == 1 or (len(numbers) > 8 and min(steps) * max(steps) > 0))
        years = all(1900 <= number <= 2100 and number.is_integer() for number in numbers)
        repeating = [
            column
            for j, column in enumerate(zip(*self.later, strict=True))
            if j not in self.numeric and 2 * len(set(column)) < len(column)
        ]
        odd = self._tally(cells)[1] > self._tally(self.later[-1])[1] or not cells[0].strip()
        return (series or years) and (odd or (bool(repeating) and self._recurring(index) == 0))

    def _fits_as_header(self, index: int, body: int) -> bool:
        names = self._names(self.records[index].cells, self.records[body:])
        widest = max(map(_filled_width, self.later))
        fits = _filled_width(names) <= self.fields and len(names) >= widest
        return fits and (_filled_count(names) > 1 or _filled_count(self.later[-1]) <= 2)

    def _merit_as_header(self, index: int) -> tuple[int, bool, int, int]:
        cells = [cell.strip() for cell in self.records[index].cells if cell.strip()]
        units = 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) > len(cells)
        below_names = units and index > 0 and _filled_count(self.records[index - 1].cells) >= len(cells)
        # Between equals, a title may have as many words as there are columns, but not as many commas.
        return (
            self._known(index),
            not below_names,
            len(set(cells)),
            index if self.separator == SPACE else -index,
        )

    def _names(self, cells: list[str], rows: Sequence[Record]) -> list[str]:
        names = [cells[0].removeprefix("# "), *cells[1:]]
        if len(names) == self.fields + 1 and (names[0] == "#" or names[0].endswith(":")):
            return names[1:]
        if len(names) == self.fields - 1 and any(row[-1].strip() for row in self.later):
            firsts = [row[0] for _, row in rows]
            counted = firsts[:3] == ["1", "2", "3"]
            if counted or (0 not in self.numeric and len(set(firsts)) == len(firsts) > 2):
                return ["", *names]  # R writes no heading over its row names
        return names


def is_row_despite_mark(cells: Sequence[str], fields: int, separator: str) -> bool:
    """Whether a line that starts like a comment is part of the table, as "#12,red,3" is."""
    if separator == SPACE or len(cells) != fields:
        return False
    return fields > 1 and _filled_count(cells) > 1 and (fields > 2 or not cells[0].startswith("# "))


def _filled_count(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _filled_width(cells: Sequence[str]) -> int:
    return next((len(cells) - j for j, cell in enumerate(reversed(cells)) if cell.strip()), 0)


def _has_doubled_tabs(rows: Sequence[Sequence[str]]) -> bool:
    """Whether tabs line the columns up, so that rows agree better without their empty cells."""

    def agreeing(lengths: list[int]) -> int:
        return Counter(lengths).most_common(1)[0][1]

    return agreeing(list(map(_filled_count, rows))) > agreeing(list(map(len, rows)))


def _without_blanks(found: Sequence[Record]) -> list[Record]:
    return [Record(line, [cell for cell in cells if cell.strip()]) for line, cells in found]


def _skipped_note(lines: Sequence[int]) -> str:
    if len(lines) == 1:
        return f"line {lines[0]} was skipped, as a title or units"
    return f"{len(lines)} lines from {lines[0]} to {lines[-1]} were skipped, as titles or units"
