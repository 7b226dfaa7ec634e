"""What every kind of source has in common: named columns, read as batches of cells."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import Column, Floats
from deltarule.errors import DataError
from deltarule.io import limits
from deltarule.io.cells import (
    Words,
    folded,
    is_missing,
    missing_markers,
    missing_numbers,
    parse_number,
    tidy,
)
from deltarule.settings.reading import Reading

if TYPE_CHECKING:
    import polars as pl

Lines = NDArray[np.int64]


class Batch(NamedTuple):
    """Some rows of a table."""

    cells: Floats  # [rows, columns asked for], as cells.py describes
    lines: Lines  # each row's line or row number, from 1
    kept: Sequence[Any] = ()  # a list or Polars series of text for each column to keep

    def rows(self, which: slice) -> "Batch":
        return Batch(self.cells[which], self.lines[which], [column[which] for column in self.kept])


class Table(ABC):
    """A source that has been opened, and can be read once."""

    unit = "row"  # what messages call the place of a row
    outputs: int | None = None  # how many last columns the layout itself marks as targets
    may_have_totals = False

    def __init__(self, label: str, width: int, names: Sequence[str] | None, reading: Reading) -> None:
        if width > limits.COLUMNS:
            raise DataError(f"{label} has {width:,} columns; the limit is {limits.COLUMNS:,}")
        self.label = label
        self.width = width
        self.names = None if names is None else _distinct_names(names)
        renamed = zip(map(tidy, names or ()), self.names or (), strict=True)
        self.repeats = {written: name for written, name in renamed if written and written != name}
        self.decimal = reading.decimal or "."
        self.missing = missing_markers(reading.missing)
        self.missing_numbers = missing_numbers(reading.missing)
        self._given_markers = {tidy(marker).lower() for marker in reading.missing or ()}
        self.notes: list[str] = []
        self.words: defaultdict[int, Words] = defaultdict(Words)
        self.expected: dict[int, set[str]] = {}  # the folded labels that a model has for a column
        self.verbatim: set[int] = set()  # columns whose text is never a number or a usual marker
        self.percentages: set[int] = set()  # columns in which a number had a percent sign

    @abstractmethod
    def parse(self, columns: Sequence[int], keep: Sequence[int]) -> Iterator[Batch]:
        """The cells of some columns, and the text of others, for every row."""

    def declared_type(self, column: int) -> str | None:
        """What the source itself says a column holds: "float", "category" or nothing."""
        return None

    def first_texts(self, column: int) -> list[str]:
        """The first values of a column that is declared to be text or categories of text."""
        return []

    def take_as_labels(self, column: int, *, always: bool) -> None:
        """Keep a typed column's text as it is, so that the class "01" stays "01", unless it holds amounts."""
        texts = set(self.first_texts(column))
        numbers = [text for text in texts if parse_number(text) is not None]
        amounts = len(numbers) > 50 or any("." in text for text in numbers)
        if texts and (always or (numbers and not amounts and not texts & {"?", "NA"})):
            self.verbatim.add(column)

    def expect(self, columns: Sequence[Column], positions: Sequence[int | None]) -> None:
        """Still tell a model's labels apart in a column with too many different words to collect."""
        for column, j in zip(columns, positions, strict=True):
            if column.labels and j is not None:
                self.expected[j] = {folded(str(label)) for label in column.labels}

    @property
    def has_words(self) -> bool:
        return any(words.lines for words in self.words.values())

    def floats(self) -> Floats | None:
        """The whole table, if it is an array that training can use as it is."""
        return None

    def batches(self, columns: Sequence[int], keep: Sequence[int] = ()) -> Iterator[Batch]:
        for batch in self.parse(columns, keep):
            self.check_finite(batch, columns)
            if self.missing_numbers:
                marked = np.isin(batch.cells, self.missing_numbers)
                batch = batch._replace(cells=np.where(marked, np.nan, batch.cells))
            if len(batch.lines):
                yield batch

    def check_finite(self, batch: Batch, columns: Sequence[int]) -> None:
        if np.isinf(batch.cells).any():
            row, at = np.argwhere(np.isinf(batch.cells))[0]
            raise DataError(f"{self.place(batch.lines[row], columns[at])}: the number is infinite")

    def place(self, line: int, column: int | None = None) -> str:
        """A row or a cell, as a message names it."""
        where = f"{self.label}, {self.unit} {line}"
        if column is None:
            return where
        return f"{where}, column {column + 1}" + (f" ({self.names[column]})" if self.names else "")

    def from_texts(self, column: int, texts: Sequence[str], lines: Lines) -> Floats:
        """The cells of one column, from a string for each row."""
        if self.decimal == "." and column not in self.verbatim:
            try:
                numbers = np.array(list(map(float, texts)))
                if np.isfinite(numbers).all() and "_" not in "".join(texts):
                    return numbers
            except ValueError:
                pass
        distinct: dict[str, int] = {}
        codes = np.array([distinct.setdefault(text, len(distinct)) for text in texts], np.intp)
        firsts = np.unique(codes, return_index=True)[1]
        return self._from_distinct(column, list(distinct), lines[firsts])[codes]

    def from_series(self, column: int, texts: "pl.Series", lines: Lines) -> Floats:
        """The same from a Polars series: plain numbers are cast, and only the rest reach Python."""
        import polars as pl

        if texts.dtype.is_float():
            return texts.to_numpy()
        cells = np.full(len(texts), np.nan)
        if column not in self.verbatim:
            plain = texts.str.strip_chars(" ")
            if self.decimal == ",":
                plain = plain.str.replace_many([",", "."], [".", ","])
            cells = plain.cast(pl.Float64, strict=False).to_numpy(writable=True)
        rest = np.flatnonzero(~np.isfinite(cells) & texts.is_not_null().to_numpy())
        if self.words[column].overflowed and column not in self.expected:
            cells[rest] = np.int64(self.words[column].bits("…", 0)).view(np.float64)
        elif len(rest):
            texts = texts.gather(rest)
            firsts = texts.arg_unique().to_numpy()
            distinct = texts.gather(firsts)
            codes = texts.cast(pl.Enum(distinct)).to_physical().to_numpy()
            cells[rest] = self._from_distinct(column, distinct.to_list(), lines[rest[firsts]])[codes]
        return cells

    def _from_distinct(self, column: int, texts: Sequence[str], lines: Lines) -> Floats:
        cells = np.full(len(texts), math.nan)
        bits, words, expected = cells.view(np.int64), self.words[column], self.expected.get(column, ())
        for i, (text, line) in enumerate(zip(texts, lines.tolist(), strict=True)):
            if column not in self.verbatim:
                if (number := parse_number(text, self.decimal)) is not None:
                    cells[i] = number
                    if "%" in text:
                        self.percentages.add(column)
                    continue
                text = tidy(text)
                if is_missing(text, self.missing) and folded(text) not in expected:
                    continue
            elif tidy(text).lower() in self._given_markers:
                continue
            if words.overflowed and text and folded(text) not in expected:
                text = "…"
            if text:
                bits[i] = words.bits(text, line)
        return cells


def side_by_side(columns: Iterable[Floats], rows: int) -> Floats:
    """A matrix of these columns."""
    stacked = list(columns)
    return np.array(stacked, np.float64).reshape(len(stacked), rows).T


def _distinct_names(names: Sequence[str]) -> list[str]:
    """Blank names become "column 3", and repeats "t_2", "t_3"."""
    taken: dict[str, int] = {}
    for position, written in enumerate(names):
        name = base = tidy(written) or f"column {position + 1}"
        while name in taken:
            taken[base] += 1
            name = f"{base}_{taken[base]}"
        taken[name] = 1
    return list(taken)
