"""What each column holds, over all of the rows."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import Extent, Floats
from deltarule.data.store import Store

_FOLD_CELLS = 1024


class Tally:
    """Some columns' rows, with running figures that are kept as they go by."""

    def __init__(self, store: Store, counted: Iterable[int] = ()) -> None:
        """The counted columns hold indices, from 0."""
        self.store = store
        self.lowest, self.highest = np.full((2, store.width), np.nan)
        self.blanks = np.zeros(store.width, np.int64)
        self.counts = {at: np.zeros(0, np.int64) for at in counted}

    def add(self, block: Floats) -> None:
        if not block.size:
            return
        np.fmin(self.lowest, _down_columns(np.fmin, block), out=self.lowest)
        np.fmax(self.highest, _down_columns(np.fmax, block), out=self.highest)
        if (absent := np.isnan(block)).any():
            self.blanks += _down_columns(np.add, absent.astype(np.float32)).astype(np.int64)
        for at, earlier in self.counts.items():
            self.counts[at] = np.bincount(block[~absent[:, at], at].astype(np.intp), minlength=len(earlier))
            self.counts[at][: len(earlier)] += earlier

    @property
    def extent(self) -> Extent:
        return Extent(self.lowest, self.highest, self.blanks > 0)


class Profile:
    """One column of a tally."""

    def __init__(self, tally: Tally, at: int) -> None:
        self._tally, self._at = tally, at
        self.rows, self.blanks = tally.store.rows, int(tally.blanks[at])
        self.lowest, self.highest = float(tally.lowest[at]), float(tally.highest[at])  # NaN if it is empty

    @property
    def counts(self) -> NDArray[np.int64]:
        return self._tally.counts[self._at]

    def first(self, rows: int) -> Floats:
        """The values in the first rows, or in fewer of a very wide table."""
        store = self._tally.store
        column = store.take([(0, min(self.rows, rows, max(100, 2**21 // store.width)))])[:, self._at]
        return column[~np.isnan(column)]

    def blocks(self) -> Iterator[Floats]:
        """Every value that is not missing."""
        for block in self._tally.store.blocks():
            column = block[:, self._at]
            yield column[~np.isnan(column)]

    def distinct(self, most: int) -> Counter[float]:
        """How often each value occurs. The count stops once there are more than so many."""
        counts: Counter[float] = Counter()
        for block in self.blocks():
            values, repeats = np.unique(block, return_counts=True)
            counts.update(dict(zip(values[: most + 1].tolist(), repeats[: most + 1].tolist(), strict=True)))
            if len(counts) > most:
                break
        return counts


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
