"""What every kind of column does: read its cells, and derive further numbers from them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from deltarule.data.kinds.derived import Derived, Evidence
from deltarule.data.schema import Column, Floats
from deltarule.data.survey import Profile
from deltarule.io.table import Batch, Lines, Table, Texts

FEW = 20  # different values; this many are plausibly categories, however they are spelt


class Reader:
    """Reads one column of one table, as its kind and no other."""

    as_text = True  # whether it needs numbers as they were written

    def __init__(self, column: Column, table: Table, position: int, *, learning: bool = False) -> None:
        """While learning, the column is a first guess, which `conclude` completes."""
        self.column, self.table, self.position, self.learning = column, table, position, learning
        self.strict = table.only_numbers  # a stray cell is an error even in training, as it is in a target

    @staticmethod
    def recognise(column: Column, cells: Counter[str], table: Table) -> Column | None:
        """The column as this kind, if these cells of it are such. They are tidy, and none is missing."""
        return None

    @staticmethod
    def derive(sources: list[int], evidence: Evidence) -> Iterable[Sequence[Derived]]:
        """For these inputs: each further number, or its versions if it is learnt from the targets."""
        return ()

    @property
    def changes_numbers(self) -> bool:
        """Whether it must also read a batch in which the column has no text."""
        return True

    def read(self, numbers: Floats, texts: Texts, lines: Lines) -> Floats:
        """The raw number of each cell."""
        raise NotImplementedError

    def conclude(self, profile: Profile) -> Column | str:
        """The column, now that every row is known, or why it is left out."""
        if profile.blanks == profile.rows:
            return "empty"
        constant = not profile.blanks and profile.lowest == profile.highest
        return replace(self.column, constant=constant, value=profile.lowest if constant else None)

    def misread(self, column: Column) -> bool:
        """Whether the cells must be read again, to be what was concluded."""
        return column.kind != self.column.kind

    def recoding(self, column: Column) -> Callable[[Floats], Floats] | None:
        """From the numbers read while learning to those of the concluded column, if they differ."""
        return None

    def warnings(self) -> list[str]:
        return []

    def losses(self) -> list[str]:
        """Those of the warnings that tell of cells which were not used."""
        return []


class Absent(Reader):
    """A column that was constant in training, which a table may lack."""

    as_text = False

    def read(self, numbers: Floats, texts: Texts, lines: Lines) -> Floats:
        return np.full(len(lines), self.column.value or 0.0)


def wanted(readers: Sequence[Reader]) -> tuple[list[int], set[int]]:
    """What to ask of a table's `batches`."""
    return [each.position for each in readers], {at for at, each in enumerate(readers) if each.as_text}


def raw_numbers(readers: Sequence[Reader], batch: Batch, start: int) -> Floats:
    """From the batch's columns from `start` on. The batch is not changed, but may share the result."""
    raw = batch.numbers[:, start : start + len(readers)]
    busy = [at for at, reader in enumerate(readers) if start + at in batch.texts or reader.changes_numbers]
    raw = raw.astype(float) if busy else raw
    for at in busy:
        texts = batch.texts.get(start + at) or Texts.none(len(raw))
        raw[:, at] = readers[at].read(raw[:, at], texts, batch.lines)
    return raw
