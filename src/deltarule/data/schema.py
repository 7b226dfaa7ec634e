"""What the readers give the rest of the package: the columns' meaning, and blocks of raw numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarule.data.kind import Kind
from deltarule.settings.reading import Reading

Floats = NDArray[np.floating[Any]]
Label = str | int | float | bool
Order = Literal["dmy", "mdy", "ymd", "hms"]  # the last where 18.30.00 is a time
# A stray cell is a "word" that is no value at all, or a value in another "unit" than its column's.
Fault = Literal["word", "unit"]

OTHER = -1.0  # the code of a category or class that the schema does not list
DAY = 86_400  # seconds
FIRST_YEAR = 1969  # that two digits may mean, as POSIX has it
DURATION, MINUTES = "h:mm:ss", "m:ss"  # the units of durations, whose raw number is their seconds
UNIX_TIME = "unix"  # the unit of dates that are written as a count from 1970


@dataclass(frozen=True)
class Column:
    """A column that the model reads or predicts.

    A column with labels holds categories (as an input) or classes (as the target), and its raw
    number is the label's index. NaN means missing in every column.
    """

    name: str
    position: int  # from 0, among the training table's columns
    labels: tuple[Label, ...] | None = None
    constant: bool = False  # an input that had one value in every training row
    value: float | None = None  # that value, for a table that lacks the column
    kind: Kind = Kind.NUMBER  # a column with labels is always of categories
    lenient: bool = False  # 12% is read as 12, and a label matches whatever its case or leading zeros
    percent: bool = False  # a lenient column had percent signs in training
    # The other ways in which the training file spelt a label, each with the label's index.
    spellings: tuple[tuple[str, int], ...] = field(default=(), compare=False)
    unit: str | None = None  # that the numbers were written with, such as "CC" or "%"; 12% is 0.12
    order: Order | None = None  # of the parts of a date such as 01/02/03
    offsets: tuple[int, ...] = ()  # that the dates had, in minutes east of UTC
    clock: bool = False  # a time of day alone, in seconds since midnight
    zone: str | None = None  # that the dates are in: an IANA name, "UTC", or an abbreviation such as "EST"
    first_year: int = FIRST_YEAR  # of the hundred that a year of two digits may mean
    # In each time, if all had as many: 1 for 59:49, and 2 for 1:00:50. With 0, a bare number is seconds.
    colons: int | None = None
    currency: str | None = None
    multipliers: bool = False  # 1.2M is 1,200,000
    decimal: Literal[".", ","] | None = None  # the column's own mark, where it is not its table's
    # Labels among numbers or dates, each with the raw number that stands for it and for no other cell.
    words: tuple[tuple[str, float], ...] = ()
    strays: tuple[Fault, ...] = ()  # that training met, and so are missing values in new data too
    span: tuple[float, float] | None = field(default=None, compare=False)  # the least and most in training
    legacy: bool = False  # before format 4: any currency or zone passes, 12.- is negative, text is as stored

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", Kind.CATEGORY if self.labels else Kind(self.kind))
        if len({isinstance(label, str) for label in self.labels or ()}) > 1:
            raise ValueError(f"the labels of {self.name!r} mix text and numbers")
        if not all(0 <= code < len(self.labels or ()) for _, code in self.spellings):
            raise ValueError(f"a spelling of {self.name!r} has no label")
        if self.words and not self.kind.is_ordered:
            raise ValueError(f"{self.name!r} holds no numbers or dates for labels to stand beside")

    @property
    def is_dated(self) -> bool:
        """Whether it holds dates, and not times of day alone."""
        return self.kind.is_time and not self.clock

    @property
    def stand_ins(self) -> list[float]:
        """The raw numbers of its `words`."""
        return [number for _, number in self.words]

    def word_for(self, number: float) -> str | None:
        """The one of an input's `words` that this raw number stands for."""
        return next((word for word, stand_in in self.words if stand_in == number), None)

    def without_words(self, raw: Floats) -> Floats:
        """In float64, and missing wherever an input's cell is one of its `words`."""
        return np.where(np.isin(raw, self.stand_ins), np.nan, raw.astype(float))

    @cached_property
    def codes(self) -> dict[str, int]:
        """The index of each label, by every spelling that the training file had."""
        return dict(self.spellings) | {str(label): code for code, label in enumerate(self.labels or ())}


@dataclass(frozen=True)
class Schema:
    """The training table's columns, as the model remembers them."""

    inputs: tuple[Column, ...]
    targets: tuple[Column, ...]
    width: int  # columns in the training table, used or not
    named: bool  # False where the names are our own x1, x2, … and y1, y2, …
    left_out: tuple[tuple[str, str], ...] = ()  # (name, why)
    missing: tuple[str, ...] = ()  # the markers given to --missing, which hold for new rows too
    # How the training text was written, which holds for a new text that does not show its own.
    decimal: str | None = field(default=None, compare=False)
    encoding: str | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        Reading(decimal=self.decimal, encoding=self.encoding)  # which checks them

    @property
    def classes(self) -> tuple[Label, ...] | None:
        return self.targets[0].labels

    @cached_property
    def output_labels(self) -> tuple[Label, ...]:
        """The classes in their own type, or else the targets' names."""
        return tuple(label for column in self.targets for label in column.labels or [column.name])

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        """The same as text."""
        return tuple(map(str, self.output_labels))

    def count_classes(self, blocks: Iterable[Floats]) -> NDArray[np.int64] | None:
        """The rows of each class in these blocks of targets, if there are classes."""
        if not self.classes:
            return None
        return np.sum(
            [np.bincount(each[:, 0].astype(np.intp), minlength=len(self.classes)) for each in blocks], axis=0
        )

    @property
    def input_units(self) -> int:
        """One for each number and each category, before any further features."""
        return sum(len(column.labels) if column.labels else 1 for column in self.inputs)

    @property
    def task(self) -> str:
        return "regress" if self.classes is None else "classify"

    @classmethod
    def unnamed(cls, inputs: int, outputs: int) -> "Schema":
        """The schema of the book's patterns: so many numbers in, so many out."""
        return cls(
            tuple(Column(f"x{i + 1}", i) for i in range(inputs)),
            tuple(Column(f"y{i + 1}", inputs + i) for i in range(outputs)),
            inputs + outputs,
            named=False,
        )


class Block(NamedTuple):
    """Some rows as raw, unscaled numbers: C-contiguous, never infinite, in the schema's order."""

    inputs: Floats  # [rows, inputs], float64, or float32 where the user's own array is
    targets: Floats | None = None  # [rows, targets], float64
    weights: Floats | None = None  # [rows], float64
    kept: Any = None  # a Polars frame of the --keep columns, as they were written
    texts: NDArray[np.object_] | None = None  # [rows, the schema's columns of free text], "" if missing
    times: Floats | None = None  # [rows], float64: the --time column
    groups: Floats | None = None  # [rows], float64: equal where the --group column is, and NaN where blank

    @staticmethod
    def joined(blocks: Sequence["Block"]) -> "Block":
        """End to end. They must have no kept columns."""
        return Block._make(
            parts[0] if parts[0] is None else np.concatenate(parts) for parts in zip(*blocks, strict=True)
        )

    def pick(self, rows: Any) -> "Block":
        """The rows that a slice or an array of indices names."""
        return Block._make(part if part is None else part[rows] for part in self)


class Extent(NamedTuple):
    """Exact figures over every training row, an entry per column."""

    lowest: Floats
    highest: Floats
    has_missing: NDArray[np.bool_]
