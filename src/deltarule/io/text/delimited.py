"""Tables with a row to a line. Polars parses regular chunks, and Python the odd ones."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from deltarule.errors import DataError
from deltarule.io import limits
from deltarule.io.cells import shown
from deltarule.io.fork import Fork
from deltarule.io.polars_frames import series_cells
from deltarule.io.table import Batch, Lines, Table
from deltarule.io.text.dialect import (
    SPACE,
    BrokenQuote,
    Record,
    filled_count,
    filled_width,
    leading_records,
    records,
)
from deltarule.io.text.gap import after_gap, written_lines
from deltarule.io.text.layout import Layout, first_texts
from deltarule.io.text.lines import Chunk, Text, count_byte
from deltarule.io.text.tokens import Tokens
from deltarule.settings.reading import Reading
from deltarule.settings.wording import counted

if TYPE_CHECKING:
    import polars as pl


class DelimitedTable(Table):
    unit = "line"
    may_have_totals = True

    def __init__(self, source: Text, layout: Layout, reading: Reading) -> None:
        super().__init__(source.label, layout.width, layout.names, reading)
        self.decimal = layout.dialect.decimal
        self.skipped, self.notes = layout.skipped, source.notes
        self._source, self._layout, self._dialect = source, layout, layout.dialect
        if self._dialect.separator == SPACE and not layout.has_text:
            source.skip_to(layout.header_line or layout.rows[0].line)
            head = source.head()[0]
            header = written_lines(head)[0] if layout.names else b""
            self.outputs = after_gap(written_lines(head.from_line(layout.rows[0].line)), header)
        source.skip_to(layout.rows[0].line)
        self._plain = set(layout.plain)  # the columns that Polars has so far parsed as numbers

    def first_texts(self, column: int) -> list[str]:
        return first_texts(self._layout, column)

    @property
    def encoding(self) -> str | None:
        return self._source.legacy_encoding

    def parse(self, columns: Sequence[int], as_text: set[int]) -> Iterator[Batch]:
        if unsplit := self._layout.unsplit.keys() & columns:
            line, cells = self._layout.unsplit[column := min(unsplit)]
            raise DataError(
                f"{self.place(line, column)}: {shown(cells[column])} is not a number; "
                "put the same separator between all numbers, or give --separator if it is a label"
            )
        self._plain &= set(columns) - {columns[at] for at in as_text}
        unfinished: Chunk | None = None
        unused = ending = 0  # lines that are no part of a row, and the blank ones that end the text
        first = ""  # where the first unused line is
        for chunk in self._source:
            inside_cells = 0
            if unfinished:
                chunk = unfinished.joined(chunk)
            batch, unfinished = self._parse_regular(chunk, columns, as_text), None
            if batch is None:
                batch, unfinished, inside_cells = self._parse_any(chunk, columns, as_text)
                unused -= inside_cells + (unfinished.lines if unfinished else 0)
            unused += chunk.lines - len(batch.lines)
            if unused and not (first or inside_cells or unfinished):
                gaps = np.setdiff1d(chunk.line + np.arange(chunk.lines), batch.lines)
                first = f", such as line {gaps[0]}" if len(gaps) else ""
            tail = chunk.data[-1000:]
            ending = tail[len(tail.rstrip()) :].count(b"\n") - 1 if tail.strip() else ending + chunk.lines
            yield batch
        if unfinished:
            raise BrokenQuote(unfinished.line, at_end=True).error(self.label)
        if unused > ending:
            lines = counted(unused - ending, "empty line or comment", "empty lines or comments")
            self.skipped.append(f"{lines} left out{first}")

    def _parse_any(
        self, chunk: Chunk, columns: Sequence[int], as_text: set[int]
    ) -> tuple[Batch, Chunk | None, int]:
        """Line by line. Also returns any end of the chunk that is inside quotes, and the cells' line ends."""
        written = chunk.data.decode().split("\n")[:-1]
        rows, numbers, unfinished = [], [], None
        try:
            for record in records(written, self._dialect.separator, chunk.line):
                if cells := self._fitted(record):
                    rows.append(cells)
                    numbers.append(record.line)
        except BrokenQuote as broken:
            unfinished = chunk.from_line(broken.line)
            if not broken.at_end or len(unfinished.data) > limits.LINE_BYTES:
                raise broken.error(self.label) from None
        texts = list(zip(*rows, strict=True)) or [()] * self.width
        parsed = (self.cells_of(texts[j], as_text=at in as_text) for at, j in enumerate(columns))
        batch = Batch.of(parsed, np.array(numbers, np.int64))._replace(last_row=rows[-1] if rows else ())
        return batch, unfinished, sum("".join(column).count("\n") for column in texts)

    def _fitted(self, record: Record) -> list[str] | None:
        """A record's cells, one for each column, or None for a comment."""
        cells, width, fields = record.cells, self.width, self._dialect.fields
        if self._dialect.skips(cells) or (cells == [""] and width > 1):
            return None
        if len(cells) == width == fields:
            return cells
        if self._dialect.separator == "\t" and filled_count(cells) == width:
            return list(filter(str.strip, cells))
        # A row with too few separators is whole only if it reaches the last column.
        filled = filled_width(cells)
        if filled == width or (filled < width and len(cells) >= fields):
            return cells[:width]
        found, expected = (filled, width) if filled > width else (len(cells), fields)
        raise DataError(
            f"{self.place(record.line)}: {counted(found, 'value')} where the table has {expected}"
        )

    def _parse_regular(self, chunk: Chunk, columns: Sequence[int], as_text: set[int]) -> Batch | None:
        """The same batch many times as fast, or None unless every line is a whole row or empty."""
        data, separator = self._without_comments(chunk.data), self._dialect.separator
        if separator == SPACE:
            tokens = Tokens(chunk._replace(data=data))
            regular = b'"' not in data and data.isascii() and (tokens.lengths == self.width).all()
            return tokens.batch(self, tokens.count, columns, as_text) if regular else None
        if Fork.broke_polars or (self.width == 1 and b'""' in data):
            return None
        frame = self._frame(data, keep_markers=bool(as_text))
        if frame is None or frame.height != chunk.lines:
            return None
        lines = np.arange(chunk.line, chunk.line + frame.height)
        series = frame.get_columns()
        texts = [column for column in series if not column.dtype.is_float()] if b'"' in data else []
        if any(column.str.contains('^ +"').any() for column in texts):  # Polars sees no quote after a space
            return None
        if _blanks(series[-1]).any():  # which is also how Polars shows a row that is short or empty
            if (rows := self._whole_rows(data, series)) is None:
                return None
            if len(rows) < len(lines):
                lines, frame = lines[rows], frame[rows]
                series = frame.get_columns()
        if any(extra.null_count() < len(extra) for extra in series[self.width :]):
            return None
        if all(series[j].dtype.is_float() for j in columns) and len(set(columns)) == len(columns):
            chosen = frame if list(columns) == list(range(frame.width)) else frame[:, list(columns)]
            batch = Batch(chosen.to_numpy(), {}, lines)
        else:
            cells = (
                series_cells(series[j], self.decimal, as_text=at in as_text) for at, j in enumerate(columns)
            )
            batch = Batch.of(cells, lines)
        return batch._replace(last_row=frame.row(-1) if len(lines) else ())

    def _without_comments(self, data: bytes) -> bytes:
        """With comment lines emptied. One inside a quoted cell does no harm, as that chunk is not regular."""

        def emptied(line: re.Match[bytes]) -> bytes:
            found, _ = leading_records([line[1].decode()], self._dialect.separator)
            return b"\n" if found and self._dialect.skips(found[0].cells) else line[0]

        if not any(mark in data for mark in b"#/%`"):
            return data
        return re.sub(rb'\n([ \t"]*[#/%`].*)', emptied, b"\n" + data)[1:]

    def _whole_rows(self, data: bytes, series: Sequence[pl.Series]) -> Lines | None:
        """The indices of the lines that are not empty, or None if any has too few separators."""
        separator = self._dialect.separator
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
        starts = np.concatenate([[0], ends[:-1] + 1])
        suspects = _blanks(series[0]) & _blanks(series[-1]) & _blanks(series[len(series) // 2])
        filled, found = starts < ends, count_byte(data, separator.encode())
        for i in np.flatnonzero(suspects & filled):
            if not (line := data[starts[i] : ends[i]]).strip(separator.encode() + b' \t"'):
                filled[i], found = False, found - line.count(ord(separator))
        for column in series if b'"' in data else ():
            if not column.dtype.is_float():
                found -= int(column.str.count_matches(separator, literal=True).sum())
        return np.flatnonzero(filled) if found == np.count_nonzero(filled) * (len(series) - 1) else None

    def _frame(self, data: bytes, *, keep_markers: bool) -> pl.DataFrame | None:
        import polars as pl

        def read(numbers: set[int]) -> pl.DataFrame | None:
            try:
                return pl.read_csv(
                    headed,
                    separator=self._dialect.separator,
                    schema={str(j): pl.Float64 if j in numbers else pl.String for j in range(fields)},
                    null_values=None if keep_markers else ["NA", "?"],
                    decimal_comma=self.decimal == ",",
                )
            except pl.exceptions.PolarsError:
                return None

        fields = self._dialect.fields
        # Without a header Polars would judge the width, and any compression, from the first line.
        headed = self._dialect.separator.join(map(str, range(fields))).encode() + b"\n" + data
        # With decimal commas Polars still takes a point for decimals, where we take it for thousands.
        unsafe = self.decimal == "," and (b"." in data or self._dialect.separator == ",")
        if not unsafe and (frame := read(self._plain)) is not None:
            return frame
        frame = read(set())
        if frame is not None and self.decimal != ",":
            failures = frame.cast(pl.Float64, strict=False).null_count() - frame.null_count()
            self._plain -= set(np.flatnonzero(failures.row(0)).tolist())
        return frame


def _blanks(series: pl.Series) -> NDArray[np.bool_]:
    blank = series.is_null() if series.dtype.is_float() else (series.str.strip_chars() == "").fill_null(True)
    return blank.to_numpy()
