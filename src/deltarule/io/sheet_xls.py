"""The formulas with no value in an xls workbook, which the workbook library gives as blanks or zeros.

The file is a compound file ([MS-CFB]), one of whose streams is a series of records ([MS-XLS]).
"""

import struct
from collections.abc import Iterator

import numpy as np

from deltarule.io.formulas import Cell, Result, uncalculated

_FORMULA, _END, _UNCALCED, _SHEET, _RECALC_ID, _BEGIN = 0x06, 0x0A, 0x5E, 0x85, 0x1C1, 0x809
_MINI_SECTOR, _MINI_STREAM_LIMIT, _ENTRY_BYTES = 64, 4096, 128


def uncalculated_cells(content: bytes, sheet: int) -> list[Cell]:
    """Of the sheet with this index."""
    stream = _workbook_stream(content)
    book = list(_records(stream, 0))
    (start,) = struct.unpack_from("<I", [body for kind, body in book if kind == _SHEET][sheet])
    by_library = all(kind != _RECALC_ID for kind, _ in book)  # which names the program that calculated
    results: dict[Cell, Result] = {}
    for kind, body in _records(stream, start):
        by_library |= kind == _UNCALCED
        if kind == _FORMULA:
            row, column, _, value = struct.unpack_from("<HHH8s", body)
            blank = value[0] == 3 and value.endswith(b"\xff\xff")
            results[row, column] = "zero or blank" if blank or not any(value) else "value"
    return uncalculated(results, by_library=by_library)


def _records(stream: bytes, at: int) -> Iterator[tuple[int, bytes]]:
    """The kind and body of each, to the end of the part that begins here. A chart is a part within it."""
    depth = 0
    while at + 4 <= len(stream):
        kind, length = struct.unpack_from("<HH", stream, at)
        yield kind, stream[at + 4 : at + 4 + length]
        at += 4 + length
        depth += (kind == _BEGIN) - (kind == _END)
        if not depth:
            return


def _workbook_stream(content: bytes) -> bytes:
    shift, first_entry, first_mini_link, more_tables = struct.unpack_from("<30xH16xI8xI4xI", content)
    sectors = _cut(content, 2**shift)[1:]
    tables = _numbers(content[76:512])  # the sectors that say which sector follows which
    for _ in sectors:
        if more_tables >= len(sectors):
            break
        *listed, more_tables = _numbers(sectors[more_tables])
        tables += listed
    links = _numbers(b"".join(sectors[at] for at in tables[: len(sectors)] if at < len(sectors)))

    entries = _cut(_chain(sectors, links, first_entry), _ENTRY_BYTES)
    places = [struct.unpack_from("<116xII", entry) for entry in entries]
    names = [entry[:64].decode("utf-16-le", "replace").partition("\0")[0].lower() for entry in entries]
    start, size = places[names.index("workbook" if "workbook" in names else "book")]
    if size < _MINI_STREAM_LIMIT:  # a short stream lies within the first entry's
        mini_sectors = _cut(_chain(sectors, links, places[0][0]), _MINI_SECTOR)
        sectors, links = mini_sectors, _numbers(_chain(sectors, links, first_mini_link))
    return _chain(sectors, links, start)[:size]


def _chain(sectors: list[bytes], links: list[int], at: int) -> bytes:
    pieces: list[bytes] = []
    while at < len(sectors) and len(pieces) < len(sectors):
        pieces.append(sectors[at])
        at = links[at]
    return b"".join(pieces)


def _cut(data: bytes, size: int) -> list[bytes]:
    return [data[at : at + size] for at in range(0, len(data), size)]


def _numbers(data: bytes) -> list[int]:
    numbers: list[int] = np.frombuffer(data, "<u4", len(data) // 4).tolist()
    return numbers
