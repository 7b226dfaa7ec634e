"""A chunk of text cut at every run of white space."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from deltarule.io.table import Batch, Lines, Table
from deltarule.io.text.lines import Chunk

_TO_SPACES = bytes.maketrans(bytes(range(32)), b" " * 32)


class Tokens:
    def __init__(self, chunk: Chunk) -> None:
        self._data = chunk.data
        codes = np.frombuffer(chunk.data, np.uint8)
        ink = codes > ord(" ")
        self.ends = np.flatnonzero(ink[:-1] > ink[1:]) + 1  # just past each token
        self.count = len(self.ends)
        totals = np.searchsorted(self.ends, np.flatnonzero(codes == ord("\n")), side="right")
        lengths = np.diff(totals, prepend=0)
        filled = np.flatnonzero(lengths)
        # For each line that is not blank: its number, its tokens, and the tokens before it.
        self.lines: Lines = filled + chunk.line
        self.lengths = lengths[filled]
        self.before = totals[filled] - self.lengths

    @property
    def paragraphs(self) -> Lines:
        """The indices of the first line, and of those that follow a blank one."""
        return np.flatnonzero(np.diff(self.lines, prepend=-1) > 1)

    def line_index(self, tokens: Lines | int) -> Lines:
        return np.searchsorted(self.before, np.asarray(tokens), side="right") - 1

    def texts(self) -> list[str]:
        return list(filter(None, self._data.translate(_TO_SPACES).decode().split(" ")))

    def batch(self, table: Table, count: int, columns: Sequence[int], as_text: set[int]) -> Batch:
        """The first so many tokens as rows of the table."""
        width = table.width
        lines = self.lines[self.line_index(np.arange(0, count, width))]
        if count and not as_text and table.decimal != "," and self._data.isascii():
            with suppress(ValueError):
                numbers = np.loadtxt([self._data.translate(_TO_SPACES)], comments=None, ndmin=1)[:count]
                if np.isfinite(numbers).all():
                    return Batch(numbers.reshape(-1, width).take(columns, axis=1), {}, lines)
        texts = self.texts()[:count]
        cells = (table.cells_of(texts[j::width], as_text=at in as_text) for at, j in enumerate(columns))
        return Batch.of(cells, lines)._replace(last_row=texts[-width:])
