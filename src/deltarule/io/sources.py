"""Opens any source as a table. A file's format is told from its content, not its name."""

import os
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from deltarule.data.store import temporary_file, writing_temporary
from deltarule.errors import DataError
from deltarule.io.frames import open_in_memory, open_parquet
from deltarule.io.table import Table
from deltarule.io.text.delimited import DelimitedTable
from deltarule.io.text.dialect import SPACE
from deltarule.io.text.layout import Layout, find_layout
from deltarule.io.text.lines import CHUNK_BYTES, Bytes, Text, decoded
from deltarule.io.text.patterns import open_patterns
from deltarule.io.text.shapes import Wish, widths_for
from deltarule.settings.reading import Reading

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook; save it as xlsx or CSV",
    b"\x93NUMPY": "a NumPy file; load it in Python and pass the array",
    b'{"': "JSON; save it as CSV, or load it in Python and pass a frame",
    b'[{"': "JSON; save it as CSV, or load it in Python and pass a frame",
    b"BZh91AY": "packed with bzip2; unpack it, or use gzip",
    b"\xfd7zXZ": "packed with xz; unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "packed with Zstandard; unpack it, or use gzip",
}


def open_table(source: Any, reading: Reading, wish: Wish, files: ExitStack) -> Table:
    """Whatever is opened stays open until `files` is closed."""
    if not isinstance(source, str | os.PathLike):
        one_row = wish.schema is not None and len(wish.schema.inputs) > 1
        return open_in_memory(source, "the {}", reading, one_row=one_row)
    path = os.fsdecode(source)
    label = "standard input" if path == "-" else path
    if path == "-" and sys.stdin is None:
        raise DataError("standard input is closed")
    try:
        stream = sys.stdin.buffer if path == "-" else files.enter_context(Path(path).open("rb"))  # noqa: SIM115
        start = Bytes(label, stream)
    except FileNotFoundError:
        raise DataError(f"{label} does not exist") from None
    except (OSError, ValueError) as error:
        raise DataError(f"{label} cannot be read: {getattr(error, 'strerror', error)}") from None

    for magic, what in _OTHER_FORMATS.items():
        if start.magic.startswith(magic):
            raise DataError(f"{label} is {what}")
    if start.magic.startswith(b"PAR1\x15"):
        return open_parquet(_rewound(start, stream, files), label, reading)
    if start.magic.startswith(b"PK\x03\x04"):
        from deltarule.io.workbook import read_sheet

        pieces, notes = read_sheet(_rewound(start, stream, files), label, reading.sheet)
        text = Text(label, pieces)
        table = DelimitedTable(text, find_layout(text, replace(reading, separator=","), wish.schema), reading)
        table.unit = "row"
        table.notes += notes
        return table
    text = Text(label, decoded(start, reading.encoding))
    layout = find_layout(text, reading, wish.schema)
    if _holds_patterns(layout, reading, wish):
        return open_patterns(text, layout, reading, wish)
    return DelimitedTable(text, layout, reading)


def _holds_patterns(layout: Layout, reading: Reading, wish: Wish) -> bool:
    """Whether a text is a free stream: numbers between white space, with no header."""
    if layout.names is not None or layout.dialect.separator not in (SPACE, "\t"):
        return False
    columns = (*wish.schema.inputs, *wish.schema.targets) if wish.schema else ()
    if layout.has_text or any(column.labels and isinstance(column.labels[0], str) for column in columns):
        return False
    if layout.dialect.separator == SPACE or reading.free_stream:
        return True
    # Between tabs an empty cell is a missing value, unless the tabs only widen a gap or the lines differ.
    rows = [
        cells[: layout.width] if len(cells) == layout.dialect.fields else cells for _, cells in layout.rows
    ]
    blanks = {tuple(j for j, cell in enumerate(cells) if not cell.strip()) for cells in rows}
    if len(blanks) > 1:
        return False
    if wish.schema:
        return layout.width not in widths_for(wish.schema)
    uneven = len(set(map(len, rows))) > 1
    return uneven or blanks != {()} or (wish.ends is not None and sum(wish.ends) != layout.width)


def _rewound(start: Bytes, stream: IO[bytes], files: ExitStack) -> IO[bytes]:
    """The stream from its first byte. These formats are read from the end, so a pipe is copied."""
    if stream.seekable():
        stream.seek(0)
        return stream
    copy = files.enter_context(temporary_file())
    with writing_temporary():
        while piece := start.read(CHUNK_BYTES):
            copy.write(piece)
        copy.seek(0)
    return copy
