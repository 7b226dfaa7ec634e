"""Weka's ARFF, whose header declares each column's name and type."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from deltarule.errors import DataError
from deltarule.io.cells import shown
from deltarule.io.table import FIRST_ROWS, Batch, Declared, Table, row_slices
from deltarule.io.text.dialect import Record
from deltarule.io.text.lines import Chunk, Text
from deltarule.settings.reading import Reading
from deltarule.settings.wording import counted

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|\w+).*")
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[^\s,{{}}%]+")
_TYPES: dict[str, Declared] = {"numeric": None, "real": None, "integer": None, "date": None, "string": "text"}


def _values(text: str) -> list[str]:
    return [_unquoted(token) for token in _TOKEN.findall(text) if token[0] != "%"]


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return "" if token == "?" else token
    return re.sub(r"\\(.)", lambda escape: " " if escape[1] in "nrt" else escape[1], token[1:-1])


class ArffTable(Table):
    unit = "line"

    def __init__(self, source: Text, reading: Reading) -> None:
        names: list[str] = []
        self._types: list[Declared] = []
        self._zeros: list[str] = []  # what a sparse row leaves unsaid
        for number, line in _lines(source.head()[0]):
            if line.lower().startswith("@data"):
                source.skip_to(number + 1)
                break
            if line.lower().startswith("@attribute"):
                found = _ATTRIBUTE.fullmatch(line)
                if not found or not (found[2][0] == "{" or found[2].lower() in _TYPES):
                    raise DataError(
                        f"{source.label}, line {number}: the ARFF attribute {shown(line)} cannot be read"
                    )
                names.append(_unquoted(found[1]))
                self._types.append(_TYPES.get(found[2].lower(), "category"))
                self._zeros += _values(found[2])[:1] or [""] if found[2][0] == "{" else ["0"]
        else:
            raise DataError(f"{source.label} is ARFF, but has no @data line in its first megabyte")
        super().__init__(source.label, len(names), names, reading)
        self._source = source
        self._first = [
            self._row(*line).cells
            for line in _lines(source.head()[0])[: min(FIRST_ROWS, 2**20 // (self.width + 1))]
        ]

    def declared(self, column: int) -> Declared:
        return self._types[column]

    def first_texts(self, column: int) -> list[str]:
        return [cells[column] for cells in self._first]

    @property
    def encoding(self) -> str | None:
        return self._source.legacy_encoding

    def parse(self, columns: Sequence[int], as_text: set[int]) -> Iterator[Batch]:
        for lines in map(_lines, self._source):
            for span, _ in row_slices(len(lines), self.width):  # a sparse line may stand for many cells
                numbers, rows = zip(*(self._row(*line) for line in lines[span]), strict=True)
                texts = list(zip(*rows, strict=True))
                cells = (self.cells_of(texts[j], as_text=at in as_text) for at, j in enumerate(columns))
                yield Batch.of(cells, np.array(numbers))

    def _row(self, number: int, line: str) -> Record:
        values = _values(line)
        if line.startswith("{"):
            places, given, values = values[::2], values[1::2], list(self._zeros)
            if len(places) != len(given) or not all(j.isdecimal() and int(j) < self.width for j in places):
                raise DataError(f"{self.place(number)}: a sparse row must pair columns' numbers with values")
            for j, value in zip(places, given, strict=True):
                values[int(j)] = value
        if len(values) != self.width:
            raise DataError(
                f"{self.place(number)}: {counted(len(values), 'value')} where the table has {self.width}"
            )
        return Record(number, values)


def _lines(chunk: Chunk) -> list[tuple[int, str]]:
    """Those that are not empty or comments, with their numbers."""
    lines = enumerate(map(str.strip, chunk.data.decode().split("\n")), chunk.line)
    return [(number, line) for number, line in lines if line and line[0] != "%"]
