"""What every kind of source has in common: named columns, read as batches of cells."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarule.errors import DataError
from deltarule.io import limits
from deltarule.io.cells import is_missing, missing_markers, missing_numbers, parse_number, spelt, tidy
from deltarule.settings.reading import Reading

Floats = NDArray[np.floating[Any]]
Lines = NDArray[np.int64]
Declared = Literal["float", "integer", "text", "category", "coded category", "date", "duration"] | None

BATCH_CELLS = 2**20
FIRST_ROWS = 1000


class Hints(NamedTuple):
    """What the caller already knows about the rows, which settles close calls in a text's layout."""

    ends: tuple[int, int] | None = None  # the first and last of --layers
    needs_targets: bool = True  # in the source itself
    # The rest are known where the rows are for a trained model.
    inputs: int = 0
    outputs: int = 0
    width: int = 0  # columns in the training table
    names: Sequence[str] = ()
    labels: Sequence[Sequence[object]] = ()
    has_text: bool = False
    decimal: str | None = None
    encoding: str | None = None

    @property
    def widths(self) -> list[int]:
        """How many columns a table with no header may have: without the targets, or with them."""
        return list(dict.fromkeys([self.width - self.outputs, self.inputs, self.width]))


class Texts(NamedTuple):
    """A column's cells, with each different text held once."""

    distinct: list[str]
    codes: NDArray[np.intp]  # each row's index into those, or -1 where it has no text

    @classmethod
    def of(cls, cells: Iterable[str]) -> Texts:
        index: dict[str, int] = {}
        codes = np.array([index.setdefault(cell, len(index)) for cell in cells], np.intp)
        return cls(list(index), codes)

    @classmethod
    def none(cls, rows: int) -> Texts:
        return cls([], np.full(rows, -1))

    def with_numbers(self, numbers: Floats, chosen: NDArray[np.bool_]) -> Texts:
        """With the numbers of the chosen rows as further texts, after the others."""
        distinct, places = np.unique(numbers[chosen], return_inverse=True)
        codes = self.codes.copy()
        codes[chosen] = len(self.distinct) + places
        return Texts([*self.distinct, *map(spelt, distinct.tolist())], codes)

    def spread(self, values: Iterable[Any], blank: Any = math.nan) -> NDArray[Any]:
        """A value for each row, from one for each different text."""
        return np.array([*values, blank], object if isinstance(blank, str) else float)[self.codes]


class Batch(NamedTuple):
    """Some rows of the columns that were asked for. A cell is a number, a text, or neither."""

    numbers: Floats  # [rows, columns]; NaN where the cell is not a number
    texts: dict[int, Texts]  # by index among those columns, for the ones that have text
    lines: Lines  # each row's line or row number, from 1
    last_row: Sequence[Any] = ()  # every cell of it, where it could be a row of totals

    @classmethod
    def of(cls, columns: Iterable[tuple[Floats | None, Texts | None]], lines: Lines) -> Batch:
        """From each column's numbers and texts."""
        cells = list(columns)
        matrix = np.empty((len(cells), len(lines)))
        for row, (numbers, _) in zip(matrix, cells, strict=True):
            row[:] = np.nan if numbers is None else numbers
        return cls(matrix.T, {at: texts for at, (_, texts) in enumerate(cells) if texts}, lines)

    def without_last_row(self) -> Batch:
        texts = {}
        for at, (distinct, codes) in self.texts.items():
            used = codes[-1] in codes[:-1]
            spared = [text if used or i != codes[-1] else "" for i, text in enumerate(distinct)]
            texts[at] = Texts(spared, codes[:-1])
        return Batch(self.numbers[:-1], texts, self.lines[:-1])


class Table(ABC):
    """A source that has been opened, and can be read once."""

    unit = "row"  # what messages call the place of a row
    outputs: int | None = None  # how many last columns the layout itself marks as targets
    own_labels: Sequence[object] = ()  # what a frame calls its columns, which need not be text
    may_have_totals = False
    only_numbers = False  # as in a pattern file or an array of floats, where a stray cell is an error

    def __init__(self, label: str, width: int, names: Sequence[str] | None, reading: Reading) -> None:
        if width > limits.COLUMNS:
            raise DataError(f"{label} has {width:,} columns; the limit is {limits.COLUMNS:,}")
        self.label, self.width, self.reading = label, width, reading
        self.names = None if names is None else _distinct_names(names)
        renamed = zip(map(tidy, names or ()), self.names or (), strict=True)
        self.repeats = {written: name for written, name in renamed if written and written != name}
        self.decimal = reading.decimal  # None where nothing in the source shows the mark
        self.missing = missing_markers(reading.missing)
        self.missing_numbers = missing_numbers(reading.missing)
        self.notes: list[str] = []
        self.skipped: list[str] = []  # notes of the lines that were left out
        self._parsers: dict[int, Callable[[str], float | None]] = {}
        self._as_written: set[int] = set()

    @abstractmethod
    def parse(self, columns: Sequence[int], as_text: set[int]) -> Iterator[Batch]:
        """As `batches`, except that any number may be left as text."""

    @abstractmethod
    def first_texts(self, column: int) -> list[str]:
        """A column's first cells as they are written, or none if it is typed as numbers."""

    def declared(self, column: int) -> Declared:
        """What the source itself says that a column holds.

        The cells of a "date" are in ISO 8601, and may be times of day. Those of a "duration" are in
        ISO 8601 too, or as Python prints a timedelta.
        """
        return None

    def zone(self, column: int) -> str | None:
        """The IANA zone that the source names for a column of dates, whose cells end in their offsets."""
        return None

    @property
    def encoding(self) -> str | None:
        """Of a text that has been read, if it is not Unicode."""
        return None

    def floats(self) -> Floats | None:
        """The whole table, if it is an array that training can use as it is."""
        return None

    def parse_with(self, column: int, parser: Callable[[str], float | None], *, every_cell: bool) -> None:
        """Have a column's texts turned into numbers by this, or left as text where it gives None.

        With `every_cell` it also gets those that look like plain numbers, unless they are typed as such.
        """
        self._parsers[column] = parser
        if every_cell and (self.unit == "line" or self.declared(column) == "text"):
            self._as_written.add(column)

    def batches(self, columns: Sequence[int], as_text: set[int]) -> Iterator[Batch]:
        """Every row of these columns. Those whose index is in `as_text` come as written.

        In the others only what is neither missing nor a finite number stays text.
        """
        written = {at for at, column in enumerate(columns) if column in self._as_written}
        for batch in self.parse(columns, as_text | written):
            for at in batch.texts.keys() - as_text:
                self._take_numbers(batch, at, self._parsers.get(columns[at], self._unless_percent))
            if np.isinf(batch.numbers).any():
                batch = self._infinities_as_text(batch, columns)
            if self.missing_numbers:
                marked = np.isin(batch.numbers, self.missing_numbers)
                batch = batch._replace(numbers=np.where(marked, np.nan, batch.numbers))
            if len(batch.lines):
                yield batch

    def number(self, text: str) -> float | None:
        return parse_number(text, self.decimal or ".")

    def place(self, line: int, column: int | None = None) -> str:
        """A row or a cell, as a message names it."""
        where = f"{self.label}, {self.unit} {line}"
        if column is None:
            return where
        return f"{where}, column {column + 1}" + (f" ({self.names[column]})" if self.names else "")

    def cells_of(self, texts: Sequence[str], *, as_text: bool) -> tuple[Floats | None, Texts | None]:
        """A column for `Batch.of`, from a string for each row."""
        if not as_text and self.decimal != ",":
            try:
                numbers = np.array(list(map(float, texts)))
                if np.isfinite(numbers).all() and "_" not in "".join(texts):
                    return numbers, None
            except ValueError:
                pass
        return None, Texts.of(texts)

    def _unless_percent(self, text: str) -> float | None:
        return None if "%" in text else self.number(text)

    def _infinities_as_text(self, batch: Batch, columns: Sequence[int]) -> Batch:
        infinite = np.isinf(batch.numbers)
        if self.only_numbers:
            row, at = np.argwhere(infinite)[0]
            raise DataError(f"{self.place(batch.lines[row], columns[at])}: the number is infinite")
        for at in np.flatnonzero(infinite.any(axis=0)).tolist():
            texts = batch.texts.get(at) or Texts.none(len(infinite))
            batch.texts[at] = texts.with_numbers(batch.numbers[:, at], infinite[:, at])
        return batch._replace(numbers=np.where(infinite, np.nan, batch.numbers))

    def _take_numbers(self, batch: Batch, at: int, parser: Callable[[str], float | None]) -> None:
        texts = batch.texts.pop(at)
        numbers = [math.nan if is_missing(text, self.missing) else parser(text) for text in texts.distinct]
        np.fmax(batch.numbers[:, at], texts.spread(numbers), out=batch.numbers[:, at])
        rest = [i for i, number in enumerate(numbers) if number is None]
        if rest:
            codes = np.full(len(numbers) + 1, -1)
            codes[rest] = range(len(rest))
            batch.texts[at] = Texts([texts.distinct[i] for i in rest], codes[texts.codes])


def typed_cells(values: Sequence[Any], *, as_text: bool) -> tuple[Floats | None, Texts]:
    """A column for `Batch.of`, from Python objects of any types."""
    if as_text:
        return None, Texts.of(map(spelt, values))
    numbers = np.array([value if isinstance(value, float) else np.nan for value in values], float)
    return numbers, Texts.of("" if isinstance(value, float) else spelt(value) for value in values)


def row_slices(rows: int, width: int) -> Iterator[tuple[slice, Lines]]:
    """The rows of each batch of a table that is held whole, and their numbers."""
    step = max(1, BATCH_CELLS // max(width, 1))
    for start in range(0, rows, step):
        yield slice(start, start + step), np.arange(start, min(start + step, rows)) + 1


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
