"""Turns a column's cells into the raw numbers that its schema asks for."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import islice

import numpy as np

from deltarule.data.schema import OTHER, Column, Floats, Label
from deltarule.errors import DataError
from deltarule.io.cells import IMPLIED, Words, folded, parse_number, shown, tidy, word_indices
from deltarule.io.table import Table


def number_label(value: float) -> str:
    """How a number is spelt as a category, so that 3 and 3.0 are one."""
    return str(int(value)) if value.is_integer() and abs(value) < 2**63 else repr(value)


def stray_word(table: Table, position: int, word: str, advice: str = "") -> DataError:
    place = table.place(table.words[position].line_of(word), position)
    if word[-1] != "," and parse_number(word, "," if table.decimal == "." else ".") is not None:
        advice = f"; the decimal mark was taken to be {table.decimal!r}, and --decimal sets it"
    return DataError(f"{place}: {shown(word)} is not a number{advice}")


class Coder:
    """For one column of one table, whose words may still be growing."""

    def __init__(self, column: Column, table: Table, position: int | None) -> None:
        """The position is None for a constant column that the table lacks."""
        self.column, self._table, self._position = column, table, position
        self._words = Words() if position is None else table.words[position]
        self._word_codes = np.array([math.nan])  # by a word's index
        self._word_faults: list[int] = []  # the indices of words in a column of numbers
        labels = column.labels or ()
        if not labels:
            return
        self._by_text = {str(label): float(code) for code, label in enumerate(labels)}
        spellings = Counter(folded(tidy(text)) for text in self._by_text)
        self._by_folded = {f: c for t, c in self._by_text.items() if spellings[f := folded(tidy(t))] == 1}
        by_number = {n: float(code) for code, label in enumerate(labels) if (n := _number(label)) is not None}
        self._numbers = np.array([*sorted(by_number), math.inf])
        self._number_codes = np.array([*(by_number[n] for n in sorted(by_number)), OTHER])

    @property
    def needed(self) -> bool:
        return self._position is None or self.column.labels is not None or bool(self._words.index)

    def __call__(self, cells: Floats) -> Floats:
        if self._position is None:
            return np.full(len(cells), self.column.value or 0.0)
        cells = np.ascontiguousarray(cells, np.float64)
        if len(self._word_codes) <= len(self._words.index):
            new_words = islice(self._words.index, len(self._word_codes) - 1, None)
            self._word_codes = np.append(self._word_codes, list(map(self._code_of, new_words)))
        indices = word_indices(cells)
        codes: Floats = self._word_codes[indices]
        if self._word_faults and len(faults := np.intersect1d(indices, self._word_faults)):
            raise stray_word(self._table, self._position, self._words.word(faults[0]))
        numbers = ~np.isnan(cells)
        values = cells[numbers]
        codes[numbers] = values if self.column.labels is None else self._codes_of(values)
        return codes

    def spelling(self, cell: Floats) -> str:
        """A cell, given as an array of one, as it was written."""
        index = int(word_indices(cell)[0])
        return self._words.word(index) if index else number_label(float(cell[0]))

    def _codes_of(self, numbers: Floats) -> Floats:
        nearest = np.searchsorted(self._numbers, numbers)
        return np.where(self._numbers[nearest] == numbers, self._number_codes[nearest], OTHER)

    def _code_of(self, word: str) -> float:
        implied = IMPLIED.get(word.lower())
        if self.column.labels is None:
            if implied is None and not self.column.constant:
                self._word_faults.append(self._words.index[word])
            return math.nan if implied is None else implied
        if word in self._by_text:
            return self._by_text[word]
        if (code := self._by_folded.get(folded(tidy(word)))) is not None:
            return code
        number = parse_number(word) if implied is None else implied
        if number is None:
            return OTHER
        if math.isnan(number):
            return OTHER if isinstance(self.column.labels[0], str) else math.nan
        return float(self._codes_of(np.array([number]))[0])


def _number(label: Label) -> float | None:
    return parse_number(label) if isinstance(label, str) else float(label)


def check_percentages(table: Table, columns: Sequence[Column], positions: Sequence[int | None]) -> list[str]:
    """A warning for each column with percent signs on one side only: 12% may be written 12, or 0.12."""
    return [
        f"{column.name}: 12% is read as 12, and only "
        + ("the training data had percent signs" if column.percent else "this data has percent signs")
        for column, j in zip(columns, positions, strict=True)
        if j is not None and not column.labels and column.percent != (j in table.percentages)
    ]


def recode(cells: Floats, coders: Sequence[Coder], chosen: Sequence[int] | None = None) -> Floats:
    """The raw numbers of a block, or of its chosen columns. The cells themselves are not changed."""
    changes = [(at, coder) for at, coder in enumerate(coders) if coder.needed]
    if chosen is not None and list(chosen) != list(range(cells.shape[1])):
        run = list(chosen) == list(range(chosen[0], chosen[0] + len(chosen)))  # a slice is quicker to copy
        cells = cells[:, chosen[0] : chosen[-1] + 1].copy() if run else cells.take(chosen, axis=1)
    elif changes:
        cells = cells.copy()
    for at, coder in changes:
        cells[:, at] = coder(cells[:, at])
    return np.ascontiguousarray(cells)
