"""A sheet of an xlsx, xls or ods workbook, whose cells keep their types."""

import io
import struct
import zlib
from collections.abc import Iterator, Sequence
from typing import IO, Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetVisibleEnum

from deltarule.errors import DataError
from deltarule.io import sheet_xls, sheet_xml
from deltarule.io.cells import shown, spelt
from deltarule.io.sheet_times import unify_times
from deltarule.io.table import FIRST_ROWS, Batch, Declared, Hints, Table, row_slices, typed_cells
from deltarule.io.text.decimal_mark import find_decimal
from deltarule.io.text.dialect import Dialect, Record, is_comment
from deltarule.io.text.layout import find_table, first_texts
from deltarule.io.typed import declared_by
from deltarule.settings.reading import Reading
from deltarule.settings.wording import counted

_DAMAGE = (
    *(CalamineError, BadZipFile, zlib.error, ParseError, struct.error),
    *(EOFError, LookupError, ValueError, RuntimeError, OSError),
)


class SheetTable(Table):
    may_have_totals = True

    def __init__(self, stream: IO[bytes], label: str, reading: Reading, hints: Hints) -> None:
        rows, merged, notes = _load(stream.read(), label, reading.sheet)
        unify_times(rows)
        for (top, left), (bottom, _) in merged:  # not yet across, or a title would pass for a header
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
        filled = [i for i in range(reading.skip or 0, len(rows)) if any(str(c).strip() for c in rows[i])]
        if not filled:
            raise DataError(f"{label} holds no data")
        first = filled[: min(FIRST_ROWS, max(8, 2**14 // len(rows[0])))]
        written = "\n".join(cell for i in first for cell in rows[i] if isinstance(cell, str))
        decimal = reading.decimal or find_decimal(written, "\t", label, hints.decimal)
        records = [Record(i + 1, [_shown(cell, decimal) for cell in rows[i]]) for i in first]
        self._layout = layout = find_table(
            label, records, Dialect(",", decimal, len(rows[0])), reading, hints
        )
        super().__init__(label, layout.width, layout.names, reading)
        self.decimal, self.notes, self.skipped = decimal, notes, layout.skipped

        start = layout.rows[0].line - 1
        for (top, left), (bottom, right) in merged:
            for row in rows[max(top, start) : bottom + 1]:
                row[left : right + 1] = row[left : left + 1] * len(row[left : right + 1])
        comments = {i for i in filled if is_comment(spelt(rows[i][0]))}
        comments = {i for i in comments if layout.dialect.skips(list(map(spelt, rows[i])))}
        self._lines = np.array([i + 1 for i in filled if i >= start and i not in comments])
        self._rows = [rows[line - 1] for line in self._lines]
        if empty := filled[-1] + 1 - start - len(self._lines):
            self.skipped.append(
                f"{counted(empty, 'empty row or comment', 'empty rows or comments')} left out"
            )

    def declared(self, column: int) -> Declared:
        return declared_by(row[column] for row in self._rows[:FIRST_ROWS])

    def first_texts(self, column: int) -> list[str]:
        return first_texts(self._layout, column)

    def parse(self, columns: Sequence[int], as_text: set[int]) -> Iterator[Batch]:
        for span, _ in row_slices(len(self._rows), self.width):
            rows, lines = self._rows[span], self._lines[span]
            for line, row in zip(lines, rows, strict=True):
                if None in row and (j := next((j for j in columns if row[j] is None), None)) is not None:
                    raise DataError(
                        f"{self.place(line, j)}: this formula has no computed value; "
                        "open the workbook in a spreadsheet program, let it calculate, and save it"
                    )
                if any(map(spelt, row[self.width :])):
                    raise DataError(f"{self.place(line)}: a value beyond the table's {self.width} columns")
            cells = (
                typed_cells([row[j] for row in rows], as_text=at in as_text) for at, j in enumerate(columns)
            )
            yield Batch.of(cells, lines)._replace(last_row=rows[-1])


def _shown(cell: Any, decimal: str | None) -> str:
    """For finding the header, where a formula with no value counts as a number."""
    if cell is None:
        return "0"
    return spelt(cell).replace(".", decimal or ".") if type(cell) is float else spelt(cell)


def _load(
    content: bytes, label: str, wanted: str | None
) -> tuple[list[list[Any]], list[sheet_xml.Merge], list[str]]:
    """The sheet's rows from A1, its merged cells, and a note if there was a choice of sheets.

    An error is blank, and a formula with no computed value is None.
    """
    try:
        marks = sheet_xml.survey(content, label)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        name = _choose(book, label, wanted)
        merged, uncomputed = marks.get(name, (None, []))
        if not content.startswith(b"PK"):
            uncomputed = sheet_xls.uncalculated_cells(content, book.sheet_names.index(name))
        sheet = book.get_sheet_by_name(name, load_merged_cells=merged is None)
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    except DataError:
        raise
    except PasswordError:
        raise DataError(f"{label} is protected by a password; save it without one") from None
    except _DAMAGE as error:
        raise DataError(f"{label} is not a readable workbook: {str(error).partition(chr(10))[0]}") from None
    if uncomputed:  # which may lie beyond the last cell that has a value
        height, width = np.max(uncomputed, axis=0) + 1
        width = max([width, *map(len, rows[:1])])
        rows = [row + [""] * (width - len(row)) for row in rows + [[]] * (height - len(rows))]
    for i, j in uncomputed:
        rows[i][j] = None
    notes = [f"sheet {shown(name)} was read; --sheet chooses another"]
    chosen = wanted is None and name != book.sheet_names[0]
    return rows, sheet.merged_cell_ranges if merged is None else merged, notes if chosen else []


def _choose(book: CalamineWorkbook, label: str, wanted: str | None) -> str:
    """The sheet asked for, or else the first that is more than a few notes beside the largest."""
    names = book.sheet_names
    if wanted is not None:
        by_name = {str(i + 1): name for i, name in enumerate(names)} | {n.casefold(): n for n in names}
        if wanted.casefold() not in by_name:
            raise DataError(f"{label} has no sheet {shown(wanted)}; it has {', '.join(map(shown, names))}")
        return by_name[wanted.casefold()]
    if len(names) == 1:
        return names[0]
    visible = (each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible)
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in visible)
    if not (sizes := {sheet.name: max(sheet.width - 0.9, 0) * sheet.height for sheet in sheets}):
        raise DataError(f"{label} holds no data")
    return next(name for name, size in sizes.items() if size >= min(max(sizes.values()) / 4, 200))
