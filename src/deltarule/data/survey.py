"""What each column holds, over all of the rows."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import Floats
from deltarule.data.store import Store
from deltarule.io import limits
from deltarule.io.cells import IMPLIED, word_indices
from deltarule.io.table import Table

_FOLD_CELLS = 1024


@dataclass
class Profile:
    table: Table
    position: int  # in the table
    store: Store
    at: int  # in the store
    lowest: float  # of the numbers; NaN if there are none
    highest: float
    numbers: int  # how many cells are numbers
    words: Counter[str]

    @property
    def rows(self) -> int:
        return self.store.rows

    @property
    def blanks(self) -> int:
        return self.rows - self.numbers - self.words.total()

    @property
    def real_words(self) -> list[str]:
        """Those that cannot stand for a number, in the order in which they were met."""
        return [word for word in self.words if word.lower() not in IMPLIED]

    @property
    def blank_words(self) -> list[str]:
        """Those that mean "no value" here, since the rest of the column is numbers."""
        if self.real_words or self.position in self.table.verbatim:
            return []
        return [word for word in self.words if math.isnan(IMPLIED[word.lower()])]

    def telling_cells(self, *, every_number: bool) -> Floats:
        """Few cells that have the whole column's range, however it is coded."""
        words = self.table.words[self.position]
        boxed = np.array([words.bits(word, 0) for word in self.words], np.int64).view(np.float64)
        numbers = [*self.distinct_numbers] if every_number else [self.lowest, self.highest]
        return np.concatenate([boxed, numbers if self.numbers else [], [math.nan] if self.blanks else []])

    @property
    def overflowed(self) -> bool:
        return self.table.words[self.position].overflowed

    @cached_property
    def distinct_numbers(self) -> Counter[float]:
        """How often each number occurs. The count stops once there are too many to be categories."""
        counts: Counter[float] = Counter()
        for block in self.store.blocks() if self.numbers else ():
            column = block[:, self.at]
            values, repeats = np.unique(column[~np.isnan(column)], return_counts=True)
            enough = limits.DISTINCT_WORDS + 1
            counts.update(dict(zip(values[:enough].tolist(), repeats[:enough].tolist(), strict=True)))
            if len(counts) >= enough:
                break
        return counts

    def first_numbers(self, rows: int) -> Floats:
        """The numbers among the first rows, or among fewer of a very wide table."""
        column = self.store.take([(0, min(self.rows, rows, 2**21 // self.store.width))])[:, self.at]
        return column[~np.isnan(column)]


class Tally:
    """Running figures for some columns, kept as their rows go by."""

    def __init__(self, table: Table, positions: Sequence[int]) -> None:
        self._table, self._positions = table, positions
        self._lowest, self._highest = np.full((2, len(positions)), np.nan)
        self._numbers = np.zeros(len(positions), np.int64)
        self._words: dict[int, NDArray[np.int64]] = {}  # how often each of a column's words was met

    def add(self, block: Floats) -> None:
        if not len(block):
            return
        np.fmin(self._lowest, _down_columns(np.fmin, block), out=self._lowest)
        np.fmax(self._highest, _down_columns(np.fmax, block), out=self._highest)
        self._numbers += len(block)
        if not (absent := np.isnan(block)).any():
            return
        holes = _down_columns(np.add, absent.astype(np.float32)).astype(np.int64)
        self._numbers -= holes
        for at in np.flatnonzero(holes).tolist():
            if known := len(self._table.words[self._positions[at]].index):
                counts = np.bincount(word_indices(block[:, at]), minlength=known + 1)[1:]
                earlier = self._words.get(at, counts[:0])
                counts[: len(earlier)] += earlier
                self._words[at] = counts

    def profiles(self, store: Store) -> list[Profile]:
        """A profile of each column, whose rows are now all in this store."""
        table = self._table
        words = {
            at: +Counter(dict(zip(table.words[self._positions[at]].index, counts.tolist(), strict=False)))
            for at, counts in self._words.items()
        }
        figures = zip(self._lowest.tolist(), self._highest.tolist(), self._numbers.tolist(), strict=True)
        return [
            Profile(table, self._positions[at], store, at, lowest, highest, numbers, words.get(at, Counter()))
            for at, (lowest, highest, numbers) in enumerate(figures)
        ]


def _down_columns(function: np.ufunc, block: Floats) -> Floats:
    """function.reduce(block), with narrow rows laid end to end first, which NumPy reduces much faster."""
    rows, width = block.shape
    fold = _FOLD_CELLS // width
    if fold > 1 and rows > 4 * fold and block.flags.c_contiguous:
        even = rows - rows % fold
        folded = function.reduce(block[:even].reshape(-1, fold * width)).reshape(fold, width)
        block = np.concatenate([folded, block[even:]])
    reduced: Floats = function.reduce(block)
    return reduced
