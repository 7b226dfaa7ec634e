"""A chunk of text cut at every run of white space."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from deltarule.io.table import Batch, Lines, Table, side_by_side
from deltarule.io.text import lines as text
from deltarule.io.text.lines import Chunk

if TYPE_CHECKING:
    import polars as pl

_TO_LINE_ENDS = bytes.maketrans(bytes(range(33)), b"\n" * 33)


class Tokens:
    def __init__(self, chunk: Chunk) -> None:
        self._data = chunk.data
        codes = np.frombuffer(chunk.data, np.uint8)
        self._ink = codes > ord(" ")
        self.ends = np.flatnonzero(self._ink[:-1] > self._ink[1:]) + 1  # just past each token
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
        return list(filter(None, self._data.translate(_TO_LINE_ENDS).decode().split("\n")))

    def batch(self, table: Table, count: int, columns: Sequence[int], keep: Sequence[int]) -> Batch:
        """The first so many tokens as rows of the table."""
        width = table.width
        whole_lines = len(self.lines) * width == count and (self.lengths == width).all()
        lines = self.lines if whole_lines else self.lines[self.line_index(np.arange(0, count, width))]
        if len(self._data) < text.POLARS_FROM_BYTES or not count:
            texts = self.texts()[:count]
            cells = (table.from_texts(j, texts[j::width], lines) for j in columns)
            return Batch(side_by_side(cells, len(lines)), lines, [texts[j::width] for j in keep])

        single = self._one_to_a_line()
        if table.decimal == "." and not keep and not table.has_words:
            numbers = _column(single, numeric=True)
            if numbers is not None and not np.isinf(matrix := numbers.to_numpy()[:count]).any():
                matrix = matrix.reshape(-1, width)
                return Batch(matrix if list(columns) == list(range(width)) else matrix[:, columns], lines)
        series = _column(single, numeric=False)
        assert series is not None
        by_column = {j: series.head(count).gather_every(width, j) for j in {*columns, *keep}}
        cells = (table.from_series(j, by_column[j], lines) for j in columns)
        return Batch(side_by_side(cells, len(lines)), lines, [by_column[j] for j in keep])

    def _one_to_a_line(self) -> bytes:
        codes = np.frombuffer(self._data, np.uint8)
        if np.count_nonzero(self._ink) + self.count < len(codes):
            needed = self._ink.copy()
            needed[1:] |= self._ink[:-1]
            return codes[needed].tobytes().translate(_TO_LINE_ENDS)
        return self._data.translate(_TO_LINE_ENDS)


def _column(lines: bytes, *, numeric: bool) -> "pl.Series | None":
    import polars as pl

    try:
        # The heading keeps Polars from mistaking the first token for a compressed file's signature.
        schema = {"token": pl.Float64 if numeric else pl.String}
        markers = ["NA", "?"] if numeric else None
        data = b"token\n" + lines
        return pl.read_csv(
            data, schema=schema, separator=" ", quote_char=None, null_values=markers
        ).to_series()
    except pl.exceptions.ComputeError:
        return None
