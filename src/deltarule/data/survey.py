"""What each column holds, over all of the rows."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deltarule.data import limits
from deltarule.data.cells import IMPLIED, word_indices
from deltarule.data.schema import Extent, Floats
from deltarule.data.store import Store
from deltarule.data.table import Table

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


def survey(table: Table, positions: Sequence[int], store: Store) -> list[Profile]:
    extent = Extent(np.full(store.width, np.nan), np.full(store.width, np.nan), np.zeros(store.width, bool))
    holes = np.zeros(store.width, np.int64)
    vocabularies = {at: table.words[j].index for at, j in enumerate(positions) if table.words[j].index}
    counts = {at: np.zeros(len(words) + 1, np.int64) for at, words in vocabularies.items()}
    for block in store.blocks():
        np.fmin(extent.lowest, _down_columns(np.fmin, block), out=extent.lowest)
        np.fmax(extent.highest, _down_columns(np.fmax, block), out=extent.highest)
        if (absent := np.isnan(block)).any():
            holes += _down_columns(np.add, absent.astype(np.float32)).astype(np.int64)
        for at, count in counts.items():
            count += np.bincount(word_indices(block[:, at]), minlength=len(count))
    words = {
        at: +Counter(dict(zip(vocabularies[at], count[1:].tolist(), strict=True)))
        for at, count in counts.items()
    }
    figures = zip(positions, extent.lowest.tolist(), extent.highest.tolist(), holes.tolist(), strict=True)
    return [
        Profile(table, position, store, at, lowest, highest, store.rows - absent, words.get(at, Counter()))
        for at, (position, lowest, highest, absent) in enumerate(figures)
    ]


def _down_columns(function: np.ufunc, block: Floats) -> Floats:
    """function.reduce(block), with narrow rows laid end to end first, which NumPy reduces much faster."""
    rows, width = block.shape
    fold = _FOLD_CELLS // width
    if fold > 1 and rows > 4 * fold:
        even = rows - rows % fold
        folded = function.reduce(block[:even].reshape(-1, fold * width)).reshape(fold, width)
        block = np.concatenate([folded, block[even:]])
    reduced: Floats = function.reduce(block)
    return reduced
