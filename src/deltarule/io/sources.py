"""Opens any source as a table. A file's format is told from its content, not its name."""

import os
import re
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

from deltarule.errors import DataError
from deltarule.io.frames import open_in_memory
from deltarule.io.polars_frames import PolarsTable
from deltarule.io.table import Hints, Table
from deltarule.io.temporary import temporary_file, writing_temporary
from deltarule.io.text.arff import ArffTable, has_weights
from deltarule.io.text.delimited import DelimitedTable
from deltarule.io.text.dialect import SPACE
from deltarule.io.text.layout import Layout, find_layout
from deltarule.io.text.lines import Bytes, Text
from deltarule.io.text.patterns import PatternTable
from deltarule.settings.reading import Reading

_AS_FRAME = "save it as CSV, or load it in Python and pass a frame"
_OTHER_FORMATS = {
    rb"\x93NUMPY": "a NumPy file; load it in Python and pass the array",
    rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"': f"JSON; {_AS_FRAME}",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)": f"XML or HTML; {_AS_FRAME}",
    rb"(#.*\n)*[-+\d.,e]+( +qid:\d+)?( +\d+:[-+\d.e]+){2}|([-+\d.]+ \d+:-?\d*\.\d+\s+){2}": (
        "in LIBSVM's format; load it with scikit-learn's load_svmlight_file and pass the arrays"
    ),
    rb"ARROW1": "an Arrow file; load it in Python and pass a frame",
    rb"SQLite format": f"an SQLite database; {_AS_FRAME}",
    rb"\x89HDF": f"an HDF5 file; {_AS_FRAME}",
    rb"MATLAB \d\.\d MAT": f"a MATLAB file; {_AS_FRAME}",
    rb"%PDF": "a PDF; save its table as CSV",
    rb"BZh\d1AY": "packed with bzip2; unpack it, or use gzip",
    rb"\xfd7zXZ": "packed with xz; unpack it, or use gzip",
    rb"\x28\xb5\x2f\xfd": "packed with Zstandard; unpack it, or use gzip",
}
_ARFF = rb"(?i)(?:\s++|%.*+)*+@relation\s"
_PIPE_IN_MEMORY = 2**24  # bytes


class Source:
    """A path, frame or array. Whatever it opens stays open until `files` is closed."""

    def __init__(
        self, data: Any, reading: Reading, hints: Hints, files: ExitStack, *, repeatable: bool = False
    ) -> None:
        """A pipe that is to be read more than once is copied first."""
        self._files = files
        self._data, self._reading, self._hints, self._repeatable = data, reading, hints, repeatable
        self._stream: IO[bytes] | None = None
        self._start = 0

    def table(self) -> Table:
        """The table, from its first row."""
        reading, hints = self._reading, self._hints
        if not isinstance(self._data, str | os.PathLike):
            table = open_in_memory(self._data, "the {}", reading, one_row=hints.inputs > 1)
            table.decimal = table.decimal or hints.decimal  # for any numbers that it holds as text
            return table
        path = os.fsdecode(self._data)
        label = "standard input" if path == "-" else path
        try:
            start = Bytes(label, self._opened(path))
        except FileNotFoundError:
            raise DataError(f"{label} does not exist") from None
        except (OSError, ValueError) as error:
            raise DataError(f"{label} cannot be read: {getattr(error, 'strerror', error)}") from None

        _refuse_other_formats(label, start.magic)
        if start.magic.startswith(b"PAR1\x15"):
            return PolarsTable(self._seekable(start), label, reading)
        if start.magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            from deltarule.io.workbook import SheetTable

            return SheetTable(self._seekable(start), label, reading, hints)
        text = Text(start, reading.encoding, hints.encoding)
        head = text.head()[0].data
        _refuse_other_formats(label, head[:1000])
        if re.match(_ARFF, head):
            return self._arff(path, text)
        layout = find_layout(text, reading, hints)
        if _holds_patterns(layout, reading, hints):
            return PatternTable(text, layout, reading, hints)
        return DelimitedTable(text, layout, reading)

    def _arff(self, path: str, text: Text) -> Table:
        """A file is looked through for weights first. A pipe cannot be, so it is taken to have some."""
        if not (self._stream and self._stream.seekable()):
            return ArffTable(text, self._reading, weighted=True)
        weighted = has_weights(text)
        text = Text(Bytes(text.label, self._opened(path)), self._reading.encoding, self._hints.encoding)
        return ArffTable(text, self._reading, weighted=weighted)

    def _opened(self, path: str) -> IO[bytes]:
        if self._stream:
            self._stream.seek(self._start)
            return self._stream
        if path == "-" and sys.stdin is None:
            raise DataError("standard input is closed")
        self._stream = sys.stdin.buffer if path == "-" else self._files.enter_context(Path(path).open("rb"))  # noqa: SIM115
        if self._stream.seekable():
            self._start = self._stream.tell()
        elif self._repeatable:
            self._stream = self._copy(self._stream, _PIPE_IN_MEMORY)
        return self._stream

    def _seekable(self, start: Bytes) -> IO[bytes]:
        """A real file, from its first byte, for the formats that are read from their end."""
        if hasattr(self._stream, "raw") and self._stream and self._stream.seekable():
            self._stream.seek(self._start)
            return self._stream
        return self._copy(start)

    def _copy(self, stream: IO[bytes] | Bytes, in_memory: int = 0) -> IO[bytes]:
        copy = self._files.enter_context(temporary_file(in_memory))
        while piece := stream.read(2**20):
            with writing_temporary():
                copy.write(piece)
                copy.flush()
        copy.seek(0)
        return copy


def _refuse_other_formats(label: str, start: bytes) -> None:
    for pattern, what in _OTHER_FORMATS.items():
        if re.match(pattern, start):
            raise DataError(f"{label} is {what}")


def _holds_patterns(layout: Layout, reading: Reading, hints: Hints) -> bool:
    """Whether a text is a free stream: numbers between white space, with no header."""
    if layout.names is not None or layout.dialect.separator not in (SPACE, "\t"):
        return False
    if layout.has_text or hints.has_text:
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
    if hints.width:
        return layout.width not in hints.widths
    uneven = len(set(map(len, rows))) > 1
    return uneven or blanks != {()} or (hints.ends is not None and sum(hints.ends) != layout.width)
