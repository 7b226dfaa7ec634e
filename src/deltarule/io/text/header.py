"""Tells a table's header from the titles above it, and from the units and data below."""

import re
from collections.abc import Sequence
from itertools import pairwise

from deltarule.io.cells import IMPLIED, folded, is_missing, parse_number, tidy
from deltarule.io.quantity import Quantity, parse_quantity
from deltarule.io.table import Hints
from deltarule.io.text.dialect import SPACE, Dialect, Record, filled_count, filled_width

_UNIT = re.compile(r"[\[(].*[\])]|.*[%°/].*|-|[kcmµ]?[gmsVAWNJ]|K|Pa|Hz")


class Head:
    """The first records of a text. The later ones show what a row of data looks like."""

    def __init__(
        self, records: list[Record], dialect: Dialect, missing: frozenset[str], hints: Hints
    ) -> None:
        self._rows = [cells for _, cells in records]
        self._dialect, self._missing = dialect, missing
        self._known_names = set(map(folded, hints.names))
        self._known_labels = {str(label) for labels in hints.labels for label in labels}
        regular = [cells for cells in self._rows if len(cells) == dialect.fields] or self._rows
        self._later = regular[len(regular) // 2 :][-30:]
        columns = list(zip(*self._later, strict=False))
        tallies = map(self.tally, columns)
        self.plain = {j for j, (numbers, words) in enumerate(tallies) if numbers >= max(words, 1)}
        # The units of the other columns that hold quantities, such as 24 kg or $1.2M.
        self._units = {
            j: units
            for j, cells in enumerate(columns)
            if j not in self.plain and (units := self._units_of(cells))
        }
        self.numeric = self.plain | self._units.keys()

    def tally(self, cells: Sequence[str]) -> tuple[int, int]:
        """How many of the cells are numbers, and how many are words."""
        present = [cell for cell in cells if not is_missing(cell, self._missing)]
        numbers = sum(self._number(cell) is not None for cell in present)
        return numbers, len(present) - numbers

    def split(self, wanted: bool | None) -> tuple[int | None, int]:
        """The index of the header, if there is one, and of the first row of data."""
        indices = range(len(self._rows))
        full = next(filter(self._is_full, indices), 0)
        body = next(filter(self._is_plain_data, indices), full)
        while body and self._may_be_data(body - 1, below_header=full < body - 1):
            body -= 1
        if wanted is False:
            return None, min(body, full)
        above = list(filter(self._fits_as_header, range(max(0, body - 3), body)))
        header = max(above, key=self._merit_as_header, default=None)
        if header is None:
            return (body, body + 1) if wanted or self._has_odd_names(body) else (None, body)
        if self._known(body) > max(1, self._known(header)):
            return body, body + 1
        return header, next((i for i in range(header + 1, body) if not self._may_be_units(i)), body)

    def names(self, index: int) -> list[str]:
        first, *others = self._rows[index]
        if len(others) == self._dialect.fields and (first == "#" or first.endswith(":")):
            return others
        names = [first.removeprefix("# "), *others]
        if len(names) == self._dialect.fields - 1 and any(row[-1].strip() for row in self._later):
            firsts = [row[0] for row in self._rows[index + 1 :]]
            if firsts[:3] == ["1", "2", "3"] or (
                0 not in self.numeric and len(set(firsts)) == len(firsts) > 2
            ):
                return ["", *names]  # R writes no heading over its row names
        return names

    def _number(self, cell: str) -> float | None:
        return parse_number(cell, self._dialect.decimal or ".")

    def _quantity(self, cell: str) -> Quantity | None:
        return parse_quantity(cell, self._dialect.decimal or ".")

    def _units_of(self, cells: Sequence[str]) -> set[str]:
        """Empty, unless most of the cells are quantities."""
        present = [cell for cell in cells if not is_missing(cell, self._missing)]
        units = [quantity.unit for cell in present if (quantity := self._quantity(cell))]
        return set(units) if 2 * len(units) > len(present) else set()

    def _in_numeric_columns(self, index: int) -> list[str]:
        """A record's cells there, with any quantity that is like its column's as a bare number."""
        return [self._bare(cell, j) for j, cell in enumerate(self._rows[index]) if j in self.numeric]

    def _bare(self, cell: str, column: int) -> str:
        quantity = self._quantity(cell) if column in self._units else None
        # A name such as 100m may stand over times such as 10.5s.
        return "0" if quantity and (quantity.unit in self._units[column] or quantity.number % 1) else cell

    def _is_full(self, index: int) -> bool:
        cells = self._rows[index]
        return len(cells) >= self._dialect.fields - 1 and 2 * filled_count(cells) > filled_count(
            self._later[-1]
        )

    def _is_plain_data(self, index: int) -> bool:
        if len(self._rows[index]) != self._dialect.fields:
            return False
        numbers, words = self.tally(self._in_numeric_columns(index))
        return numbers > words

    def _may_be_data(self, index: int, *, below_header: bool) -> bool:
        """Whether a line just above the data is a damaged or sparse row, which must not pass as a title."""
        cells = self._rows[index]
        if self._dialect.separator == SPACE and len(cells) != self._dialect.fields:
            numbers, words = self.tally(cells)
            return numbers > words or (numbers == words and self._number(cells[0]) is not None)
        amounts = self._in_numeric_columns(index)
        numbers, words = self.tally(amounts)
        if numbers:
            strays = self._recurring(index) > 0.5  # such as <0.5 or "trace"
            return numbers >= words or strays or (below_header and self._dialect.separator != SPACE)
        if not self.numeric or (filled_count(cells) == 1 and not below_header):
            return False
        if not words and not below_header and self._heads_an_index(index):
            return False
        no_amounts = words == sum(cell.strip().lower() in IMPLIED for cell in amounts)
        has_text = filled_count(cells) > filled_count(amounts)
        return not words or (no_amounts and has_text) or self._recurring(index) > 0.5

    def _heads_an_index(self, index: int) -> bool:
        """Whether a record is names after a blank, over whole numbers: pandas does not name its index."""
        first, *names = (cell.strip() for cell in self._rows[index])
        firsts = [cells[0].strip() for cells in self._rows[index + 1 :]]
        counts = 2 * sum(map(str.isdecimal, firsts)) > len(firsts) and all(firsts)
        return not first and any(names) and counts and self._recurring(index) < 0.5

    def _may_be_units(self, index: int) -> bool:
        texts = [cell.strip() for j, cell in enumerate(self._rows[index]) if j not in self.numeric]
        if all(not cell or _UNIT.fullmatch(cell) for cell in texts):
            return True
        return self.tally(self._in_numeric_columns(index))[1] > 1 and not self._recurring(index)

    def _recurring(self, index: int) -> float:
        """The share of a record's words that are met again in their column, as categories are."""
        below = [cells for cells in self._rows[index + 1 :] if len(cells) == self._dialect.fields]
        if self.numeric:  # a header may come again, where files were joined
            below = [cells for cells in below if cells != self._rows[index]]
        again = [
            tidy(cell) in self._known_labels or any(row[j] == cell for row in below)
            for j, cell in enumerate(self._rows[index][: min(self._dialect.fields, 200)])
            if self.tally([cell])[1] and cell.strip() != "-"
        ]
        return sum(again) / max(len(again), 1)

    def _known(self, index: int) -> int:
        """How many of a model's names a record has."""
        return len(
            self._known_names and {folded(tidy(cell)) for cell in self._rows[index]} & self._known_names
        )

    def _fits_as_header(self, index: int) -> bool:
        names = self.names(index)
        fits = filled_width(names) <= self._dialect.fields and len(names) >= max(
            map(filled_width, self._later)
        )
        return fits and (filled_count(names) > 1 or filled_count(self._later[-1]) <= 2)

    def _merit_as_header(self, index: int) -> tuple[int, ...]:
        cells = [cell.strip() for cell in self._rows[index] if cell.strip()]
        units = 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) > len(cells)
        below_names = units and index > 0 and filled_count(self._rows[index - 1]) >= len(cells)
        # A title may have as many words as there are columns, but hardly as many commas.
        order = index if self._dialect.separator == SPACE else -index
        return self._known(index), not below_names, len(set(cells)), order

    def _has_odd_names(self, index: int) -> bool:
        """Whether a first row that passes for data is a header: of text over text, years, or 0, 1, 2, …"""
        cells = self._rows[index]
        if 2 * self._known(index) > len(self._known_names):
            return True
        if not self.numeric:
            return self._recurring(index) < 0.5
        numbers = [number for cell in cells if (number := self._number(cell)) is not None]
        if self._dialect.separator == SPACE or not numbers or not _is_series(numbers):
            return False
        if len(numbers) == len(cells):
            return self._counts_columns(cells)
        repeating = any(
            j not in self.numeric and 2 * len(set(column)) < len(column)
            for j, column in enumerate(zip(*self._later, strict=False))
        )
        over_numbers = self.tally(self._in_numeric_columns(index))[1] > 0
        over_index = not cells[0].strip() and all(row[0].strip() for row in self._later) and numbers[0] == 0
        over_categories = repeating and self.tally(cells)[1] > 0 and self._recurring(index) == 0
        return over_numbers or over_index or over_categories

    def _counts_columns(self, cells: Sequence[str]) -> bool:
        """Whether this is the 0, 1, 2, … that pandas writes over an array, and no row of data."""
        if [cell.strip() for cell in cells] != list(map(str, range(len(cells)))):
            return False
        if all((self._dialect.decimal or ".") in "".join(row) for row in self._later):
            return True
        return len(cells) > 5 and not any(
            _is_series([self._number(c) or 0 for c in row]) for row in self._later
        )


def _is_series(numbers: Sequence[float]) -> bool:
    """Whether numbers could name columns: years, or a scale such as wavelengths."""
    if len(set(numbers)) < len(numbers):
        return False
    steps = {round(after - before, 6) for before, after in pairwise(numbers)}
    even = len(steps) == 1 and (len(numbers) > 2 or list(numbers) == [0, 1])
    one_way = len(numbers) > 8 and min(steps) * max(steps) > 0
    return even or one_way or all(1900 <= number <= 2100 and number % 1 == 0 for number in numbers)
