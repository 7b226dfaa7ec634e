"""A sheet of an xlsx workbook, as the lines of a CSV file, so that one reader finds the table in both."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

import fastexcel
import polars as pl

from deltarule.errors import DataError
from deltarule.io import limits
from deltarule.io.cells import shown

_ROWS_A_PIECE = 20_000
_FILLED_CELL = re.compile(rb"""\sr=["']([A-Z]{1,8})(\d{1,12})["'][^<>/]*>""", re.IGNORECASE)


def read_sheet(stream: IO[bytes], label: str, wanted: str | None) -> tuple[Iterator[bytes], list[str]]:
    """The sheet's text, a line for each row, and a note if there was a choice of sheets."""
    try:
        _check_size(stream, label)
        stream.seek(0)
        book = fastexcel.read_excel(stream.read())
        sheet = _choose(book, label, wanted)
        texts = sheet.to_polars()
        # Numbers are rounded when they are asked for as text.
        numbers = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        OSError,
    ) as error:
        raise DataError(f"{label} is not a readable xlsx workbook: {str(error).splitlines()[0]}") from None
    if texts.is_empty():
        raise DataError(f"{label} holds no data")
    exact = pl.DataFrame(map(_unrounded, texts, numbers))
    pieces = (part.write_csv(include_header=False).encode() for part in exact.iter_slices(_ROWS_A_PIECE))
    chosen = wanted is None and len(book.sheet_names) > 1 and sheet.name != book.sheet_names[0]
    return pieces, [f"sheet {shown(sheet.name)} was read; --sheet chooses another"] if chosen else []


def _unrounded(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """A column as text on one line, with all of its numbers' digits."""
    rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False) & numbers.is_finite()
    return numbers.cast(pl.String).zip_with(rounded, texts.str.replace_all(r"[\r\n]+", " "))


def _choose(book: fastexcel.ExcelReader, label: str, wanted: str | None) -> fastexcel.ExcelSheet:
    """The sheet asked for, or else the first that is more than a few notes beside the largest."""

    def load(name: str) -> fastexcel.ExcelSheet:
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")

    names = book.sheet_names
    if wanted is not None:
        by_name = {str(i + 1): name for i, name in enumerate(names)} | {n.casefold(): n for n in names}
        if wanted.casefold() not in by_name:
            raise DataError(f"{label} has no sheet {shown(wanted)}; it has {', '.join(map(shown, names))}")
        return load(by_name[wanted.casefold()])
    if len(names) == 1:
        return load(names[0])
    sizes = [(s.width - 0.9) * s.height * (s.visible == "visible") for s in map(load, names)]
    if not sizes:
        raise DataError(f"{label} holds no data")
    return load(
        next(name for name, size in zip(names, sizes, strict=True) if size >= min(max(sizes) / 4, 200))
    )


def _check_size(stream: IO[bytes], label: str) -> None:
    """A sheet is held as a full rectangle, so one far-off cell would take gigabytes."""
    with zipfile.ZipFile(stream) as archive:
        if not any(name.endswith(".xml") for name in archive.namelist()):
            raise DataError(f"{label} is a zip archive, not a workbook; unpack it, or use gzip")
        if sum(part.file_size for part in archive.infolist()) > limits.WORKBOOK_BYTES:
            raise DataError(
                f"{label} unpacks to over the limit of {limits.WORKBOOK_BYTES >> 20} MB; save it as CSV"
            )
        for name in archive.namelist():
            rows = columns = 0
            with archive.open(name) as part:
                tail = b""
                while piece := part.read(2**20):
                    piece, tail = tail + piece, piece[-200:]
                    if cells := _FILLED_CELL.findall(piece):
                        letters, digits = map(set, zip(*cells, strict=True))
                        rows = max(rows, *map(int, digits))
                        columns = max(columns, *map(_column_number, letters))
                    if rows * columns > limits.WORKBOOK_CELLS:
                        raise DataError(
                            f"{label} has a sheet that spans over {limits.WORKBOOK_CELLS:,} cells, "
                            "which is the limit; save it as CSV"
                        )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))
