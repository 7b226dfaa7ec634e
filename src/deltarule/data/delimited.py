"""Tables with a row to a line. Polars parses regular chunks, and Python the small and the odd ones."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from deltarule.data import limits, text
from deltarule.data.dialect import SPACE, BrokenQuote, Record, is_comment, records
from deltarule.data.layout import Layout, is_row_despite_mark
from deltarule.data.table import Batch, Table, side_by_side
from deltarule.data.text import Chunk, Text, count_byte
from deltarule.data.tokens import Tokens
from deltarule.errors import DataError
from deltarule.settings.reading import Reading

if TYPE_CHECKING:
    import polars as pl


class DelimitedTable(Table):
    unit = "line"
    may_have_totals = True

    def __init__(self, source: Text, layout: Layout, reading: Reading) -> None:
        super().__init__(source.label, layout.width, layout.names, reading)
        self.decimal = layout.decimal
        self.notes += layout.notes
        self._source, self._layout = source, layout
        self._plain = set(layout.numeric)  # the columns that Polars has so far parsed as numbers

    def parse(self, columns: Sequence[int], keep: Sequence[int]) -> Iterator[Batch]:
        self._source.skip_to(self._layout.start)
        self._plain &= set(columns) - set(keep)
        unfinished: Chunk | None = None
        for chunk in self._source:
            if unfinished:
                chunk = Chunk(unfinished.data + chunk.data, unfinished.line)
            large = len(chunk.data) >= text.POLARS_FROM_BYTES
            batch = self._parse_regular(chunk, columns, keep) if large else None
            unfinished = None
            if batch is None:
                batch, unfinished = self._parse_any(chunk, columns, keep)
            yield batch
        if unfinished:
            raise self._broken_quote(unfinished.line)

    def _parse_any(
        self, chunk: Chunk, columns: Sequence[int], keep: Sequence[int]
    ) -> tuple[Batch, Chunk | None]:
        """Line by line. Also returns the end of the chunk, if that is inside quotes."""
        written = chunk.data.decode().split("\n")[:-1]
        rows, numbers, unfinished = [], [], None
        try:
            for record in records(written, self._layout.separator, chunk.line):
                if cells := self._fitted(record):
                    rows.append(cells)
                    numbers.append(record.line)
        except BrokenQuote as broken:
            unfinished = Chunk(chunk.data.split(b"\n", broken.line - chunk.line)[-1], broken.line)
            if not broken.at_end or len(unfinished.data) > limits.LINE_BYTES:
                raise self._broken_quote(broken.line) from None
        lines = np.array(numbers, np.int64)
        texts = list(zip(*rows, strict=True)) or [()] * self.width
        matrix = side_by_side((self.from_texts(j, texts[j], lines) for j in columns), len(rows))
        return Batch(matrix, lines, [list(texts[j]) for j in keep]), unfinished

    def _fitted(self, record: Record) -> list[str] | None:
        """A record's cells, one for each column, or None for a comment."""
        cells, width, layout = record.cells, self.width, self._layout
        if is_comment(cells[0]) and not is_row_despite_mark(cells, layout.fields, layout.separator):
            return None
        if len(cells) == width == layout.fields:
            return cells
        filled = [cell for cell in cells if cell.strip()]
        if layout.separator == "\t" and len(filled) == width:
            return filled
        spare = any(map(str.strip, cells[width:]))
        # A row with too few separators is whole only if it reaches the last column.
        if not spare and (len(cells) >= layout.fields or any(map(str.strip, cells[width - 1 :]))):
            return cells[:width]
        expected = width if len(cells) == layout.fields else layout.fields
        raise DataError(f"{self.place(record.line)}: {len(cells)} values where the table has {expected}")

    def _broken_quote(self, line: int) -> DataError:
        return DataError(f"{self.place(line)}: a quote opens here and is not closed where its cell ends")

    def _parse_regular(self, chunk: Chunk, columns: Sequence[int], keep: Sequence[int]) -> Batch | None:
        """The same batch many times as fast, or None unless every line is a whole row or empty."""
        data, separator = chunk.data, self._layout.separator
        codes = np.frombuffer(data, np.uint8)
        ends = np.flatnonzero(codes == ord("\n"))
        starts = np.concatenate([[0], ends[:-1] + 1])
        marked = np.isin(codes[starts], list(b'#/%` "' if b"#" in data else b"/%`"))
        if any(is_comment(data[i : i + 40].decode(errors="ignore").lstrip('"')) for i in starts[marked]):
            return None
        if separator == SPACE:
            tokens = Tokens(chunk)
            if b'"' in data or not data.isascii() or (tokens.lengths != self.width).any():
                return None
            return tokens.batch(self, tokens.count, columns, keep)
        if b'"' in data and b' "' in data and separator.encode() + b' "' in data:
            return None
        frame = self._frame(data, keep_markers=bool(keep))
        if frame is None or frame.height != len(ends):
            return None
        series = frame.get_columns()
        if any(extra.null_count() < len(extra) for extra in series[self.width :]):
            return None

        lines = np.arange(chunk.line, chunk.line + len(ends))
        padding = separator.encode() + b' \t"'
        suspects = np.flatnonzero(
            np.isin(codes[starts], list(padding + b"\n")) & (ends - starts < 4 * frame.width)
        )
        empty = [i for i in suspects.tolist() if not data[starts[i] : ends[i]].strip(padding)]
        if series[-1].null_count():  # Polars fills a short row with nulls, so count the separators
            found = count_byte(data, separator.encode())
            found -= sum(data.count(separator.encode(), starts[i], ends[i]) for i in empty)
            if b'"' in data:
                texts = [column for column in series if not column.dtype.is_float()]
                found -= sum(int(column.str.count_matches(separator, literal=True).sum()) for column in texts)
            if found != (len(ends) - len(empty)) * (frame.width - 1):
                return None
        if empty:
            lines = np.delete(lines, empty)
            series = frame[lines - chunk.line].get_columns()
        matrix = side_by_side((self.from_series(j, series[j], lines) for j in columns), len(lines))
        if np.isinf(matrix).any():
            return None
        return Batch(matrix, lines, [series[j].fill_null("") for j in keep])

    def _frame(self, data: bytes, *, keep_markers: bool) -> "pl.DataFrame | None":
        import polars as pl

        def read(numbers: set[int]) -> pl.DataFrame | None:
            try:
                return pl.read_csv(
                    data,
                    has_header=False,
                    separator=self._layout.separator,
                    schema={str(j): pl.Float64 if j in numbers else pl.String for j in range(fields)},
                    null_values=None if keep_markers else ["NA", "?"],
                    decimal_comma=self.decimal == ",",
                )
            except pl.exceptions.PolarsError:
                return None

        fields = self._layout.fields
        if data.startswith((b"x\x01", b"x^", b"x\x9c", b"x\xda")):  # Polars would take it for zlib
            return None
        # With decimal commas Polars still takes a point for decimals, where we take it for thousands.
        if not (self.decimal == "," and b"." in data) and (frame := read(self._plain)) is not None:
            return frame
        frame = read(set())
        if frame is not None and self.decimal == ".":
            failures = frame.cast(pl.Float64, strict=False).null_count() - frame.null_count()
            self._plain -= set(np.flatnonzero(failures.row(0)).tolist())
        return frame
