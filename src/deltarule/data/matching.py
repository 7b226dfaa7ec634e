"""Reads new rows as a model's schema describes them, a block at a time."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from deltarule.data.columns import Finder, match_schema
from deltarule.data.kinds import reader_of
from deltarule.data.kinds.category import Category
from deltarule.data.kinds.ordered import Ordered
from deltarule.data.kinds.reader import Absent, Reader, raw_numbers, wanted
from deltarule.data.kinds.text import Text
from deltarule.data.remarks import at_most
from deltarule.data.schema import Block, Column, Floats, Schema
from deltarule.errors import DataError
from deltarule.io.cells import shown
from deltarule.io.sources import Source
from deltarule.io.table import Batch, Hints, Table
from deltarule.io.totals import rows_of_data
from deltarule.settings.reading import Reading


def hints_of(schema: Schema, *, needs_targets: bool) -> Hints:
    columns = (*schema.inputs, *schema.targets)
    labels = [column.labels for column in columns if column.labels]
    worded = any(
        column.kind.is_encoded or column.unit not in (None, "%") or column.strays or column.multipliers
        for column in columns
    )
    return Hints(
        needs_targets=needs_targets,
        inputs=len(schema.inputs),
        outputs=len(schema.targets),
        width=schema.width,
        names=[column.name for column in columns] if schema.named else (),
        labels=labels,
        has_text=worded or any(isinstance(each[0], str) for each in labels),
        decimal=schema.decimal,
        encoding=schema.encoding,
    )


def readers_for(columns: Sequence[Column], table: Table, positions: Sequence[int | None]) -> list[Reader]:
    return [
        Absent(column, table, 0) if j is None else reader_of(column, table, j)
        for column, j in zip(columns, positions, strict=True)
    ]


class Matched(ExitStack):
    """Blocks with a row for each row of the source, in order. They can be read once."""

    def __init__(self, table: Table, schema: Schema, keep: Sequence[str], targets: bool) -> None:
        super().__init__()
        self.label, self._table = table.label, table
        self._keep = Finder(table).all(keep, "--keep")
        self._match = match = match_schema(table, schema)
        self.has_targets = targets and match.targets is not None
        self._inputs = readers_for(schema.inputs, table, match.inputs)
        self._targets = readers_for(schema.targets, table, match.targets or ()) if self.has_targets else []
        self._readers = self._inputs + self._targets
        self._missing = np.zeros(len(self._readers), np.int64)

    def __iter__(self) -> Iterator[Block]:
        columns, as_text = wanted(self._readers)
        as_text |= set(range(len(columns), len(columns) + len(self._keep)))
        free_text = [(at, reader) for at, reader in enumerate(self._inputs) if isinstance(reader, Text)]
        rows = 0
        for batch in rows_of_data(self._table, columns + self._keep, as_text):
            inputs = self._raw(self._inputs, batch, 0)
            targets = self._raw(self._targets, batch, len(self._inputs)) if self._targets else None
            texts = [reader.each_row(batch.texts[at]) for at, reader in free_text]
            rows += len(inputs)
            yield Block(inputs, targets, None, self._kept(batch), np.column_stack(texts) if texts else None)
        if not rows and self._table.unit == "line":
            raise DataError(f"{self.label} has no rows")

    @property
    def warnings(self) -> list[str]:
        """What deserves a look, once every block has been read."""
        found = []
        for at, reader in enumerate(self._readers):
            name = reader.column.name
            if isinstance(reader, Category) and reader.unseen:
                kind = (
                    "category that was rare or unseen"
                    if at < len(self._inputs)
                    else "class that was not seen"
                )
                example = shown(reader.example)
                found.append(f"{name}: {_rows_have(reader.unseen)} a {kind} in training, such as {example}")
            strays = len(reader.strays) if isinstance(reader, Ordered) else 0
            if (count := int(self._missing[at]) - strays) and not reader.column.constant:
                found.append(f"{name}: {_rows_have(count)} no value")
            found += reader.warnings()
        return [*self._table.skipped, *self._table.notes, *self._match.notes, *at_most(found, "warnings")]

    def _raw(self, readers: Sequence[Reader], batch: Batch, start: int) -> Floats:
        raw = np.ascontiguousarray(raw_numbers(readers, batch, start), float)
        if (holes := np.isnan(raw)).any():
            self._missing[start : start + len(readers)] += holes.sum(axis=0)
        return raw

    def _kept(self, batch: Batch) -> Any:
        if not self._keep:
            return None
        import polars as pl

        names = [self._table.names[j] if self._table.names else f"column {j + 1}" for j in self._keep]
        texts = (batch.texts[len(self._readers) + at] for at in range(len(names)))
        columns = (each.spread(each.distinct, "").tolist() for each in texts)
        return pl.DataFrame(dict(zip(names, columns, strict=True)), dict.fromkeys(names, pl.String))


def _rows_have(count: int) -> str:
    return "1 row has" if count == 1 else f"{count:,} rows have"


def read_like(
    source: Any, schema: Schema, *, reading: Reading, keep: Sequence[str] = (), targets: bool = True
) -> Matched:
    """Open a path, frame or array for a model. With `targets` false, any target columns go unread."""
    reading = reading.also_missing(schema.missing)
    with ExitStack() as files:
        table = Source(source, reading, hints_of(schema, needs_targets=False), files).table()
        matched = Matched(table, schema, keep, targets)
        matched.push(files.pop_all())
        return matched
