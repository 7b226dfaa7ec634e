"""Weka's ARFF, whose header declares each column's name and type, and whose rows may have weights."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from deltarule.errors import DataError
from deltarule.io import limits
from deltarule.io.cells import shown
from deltarule.io.table import FIRST_ROWS, Batch, Declared, Table, row_slices
from deltarule.io.text.date_pattern import DatePattern
from deltarule.io.text.dialect import Record
from deltarule.io.text.lines import Chunk, Text
from deltarule.settings.reading import Reading
from deltarule.settings.wording import counted

INSTANCE_WEIGHT = "{weight}"  # the name of a further, last column, which holds the rows' weights

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|\w+)(.*)")
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[^\s,{{}}%]+")
_WEIGHTED = re.compile(rf"""((?:{_QUOTED}|^\{{|[^%{{])++)\{{\s*([^\s{{}}]+)\s*\}}\s*(?:%.*)?""")
_TYPES: dict[str, Declared] = {
    "numeric": None,
    "real": None,
    "integer": None,
    "date": "date",
    "string": "text",
}


class Attribute(NamedTuple):
    name: str
    declared: Declared = None
    zero: str = "0"  # what a sparse row leaves unsaid
    pattern: DatePattern | None = None


class ArffTable(Table):
    unit = "line"

    def __init__(self, source: Text, reading: Reading, *, weighted: bool) -> None:
        self._attributes = _read_header(source)
        self._zeros = [each.zero for each in self._attributes]
        self._source, self._weighted = source, weighted
        self._attributes += [Attribute(INSTANCE_WEIGHT)] * weighted
        super().__init__(
            source.label, len(self._attributes), [each.name for each in self._attributes], reading
        )
        self.notes = source.notes
        first_lines = _lines(source.head()[0])[: min(FIRST_ROWS, 2**20 // (self.width + 1))]
        self._first = [self._row(*line).cells for line in first_lines]

    def declared(self, column: int) -> Declared:
        return self._attributes[column].declared

    def first_texts(self, column: int) -> list[str]:
        return list(self._decoded(column, [cells[column] for cells in self._first]))

    @property
    def encoding(self) -> str | None:
        return self._source.legacy_encoding

    def parse(self, columns: Sequence[int], as_text: set[int]) -> Iterator[Batch]:
        for lines in map(_lines, self._source):
            for span, _ in row_slices(len(lines), self.width):  # a sparse line may stand for many cells
                numbers, rows = zip(*(self._row(*line) for line in lines[span]), strict=True)
                texts = list(zip(*rows, strict=True))
                cells = (
                    self.cells_of(self._decoded(j, texts[j]), as_text=at in as_text)
                    for at, j in enumerate(columns)
                )
                yield Batch.of(cells, np.array(numbers))

    def _decoded(self, column: int, cells: Sequence[str]) -> Sequence[str]:
        pattern = self._attributes[column].pattern
        return list(map(pattern.iso, cells)) if pattern else cells

    def _row(self, number: int, line: str) -> Record:
        line, weight = _split_weight(line)
        values, width = _values(line), len(self._zeros)
        if line.startswith("{"):
            places, given, values = values[::2], values[1::2], list(self._zeros)
            if len(places) != len(given) or not all(j.isdecimal() and int(j) < width for j in places):
                raise DataError(f"{self.place(number)}: a sparse row must pair columns' numbers with values")
            for j, value in zip(places, given, strict=True):
                values[int(j)] = value
        if len(values) != width:
            raise DataError(
                f"{self.place(number)}: {counted(len(values), 'value')} where the table has {width}"
            )
        return Record(number, [*values, weight or "1"] if self._weighted else values)


def has_weights(source: Text) -> bool:
    """Whether any row has a weight. Weka writes only those that are not 1, so the first may be anywhere."""
    _read_header(source)
    return any(_split_weight(line)[1] for chunk in source if b"{" in chunk.data for _, line in _lines(chunk))


def _read_header(source: Text) -> list[Attribute]:
    """Leaves the text at its first row."""
    attributes: list[Attribute] = []
    while (head := source.head()[0]).lines:
        for number, line in _lines(head):
            if line.lower().startswith("@data"):
                source.skip_to(number + 1)
                return attributes
            if line.lower().startswith("@attribute"):
                attributes.append(_attribute(line, f"{source.label}, line {number}"))
        if len(attributes) > limits.COLUMNS:
            raise DataError(f"{source.label} has over {limits.COLUMNS:,} columns, which is the limit")
        source.skip_to(head.line + head.lines)
    raise DataError(f"{source.label} is ARFF, but has no @data line")


def _attribute(line: str, place: str) -> Attribute:
    found = _ATTRIBUTE.fullmatch(line)
    if not found or not (found[2][0] == "{" or found[2].lower() in _TYPES):
        raise DataError(f"{place}: the ARFF attribute {shown(line)} cannot be read")
    name, kind = _unquoted(found[1]), found[2].lower()
    if kind[0] == "{":
        return Attribute(name, "category", next(iter(_values(found[2])), ""))
    if kind != "date":
        return Attribute(name, _TYPES[kind])
    rest = found[3].strip()
    quoted = re.match(_QUOTED, rest)
    pattern = _unquoted(quoted[0]) if quoted else re.split("[%{]", rest)[0].strip()
    return Attribute(name, "date", "1970-01-01", DatePattern(pattern) if pattern else None)


def _split_weight(line: str) -> tuple[str, str | None]:
    found = _WEIGHTED.fullmatch(line) if line.find("{", 1) > 0 else None
    return (found[1], found[2]) if found else (line, None)


def _values(text: str) -> list[str]:
    return [_unquoted(token) for token in _TOKEN.findall(text) if token[0] != "%"]


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return "" if token == "?" else token
    return re.sub(r"\\(.)", lambda escape: " " if escape[1] in "nrt" else escape[1], token[1:-1])


def _lines(chunk: Chunk) -> list[tuple[int, str]]:
    """Those that are not empty or comments, with their numbers."""
    lines = enumerate(map(str.strip, chunk.data.decode().split("\n")), chunk.line)
    return [(number, line) for number, line in lines if line and line[0] != "%"]
