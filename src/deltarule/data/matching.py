"""Reads new rows as a model's schema describes them, a block at a time."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from deltarule.data.coding import Coder, check_percentages, recode
from deltarule.data.columns import Finder, match_schema
from deltarule.data.schema import OTHER, Block, Floats, Schema
from deltarule.errors import DataError
from deltarule.io.cells import shown
from deltarule.io.sources import open_table
from deltarule.io.table import Table
from deltarule.io.text.shapes import Wish
from deltarule.io.totals import rows_of_data
from deltarule.settings.reading import Reading

_MOST_WARNINGS = 10  # about columns


class Matched(ExitStack):
    """Blocks with a row for each row of the source, in order. They can be read once."""

    def __init__(self, table: Table, schema: Schema, keep: Sequence[str], targets: bool) -> None:
        super().__init__()
        self.label = table.label
        self._table, self._schema = table, schema
        self._keep = Finder(table).all(keep, "--keep") if keep else []
        match = match_schema(table, schema)
        self.has_targets = targets and match.targets is not None
        self._positions = [*match.inputs, *(match.targets or () if targets else ())]
        self._columns = [*schema.inputs, *schema.targets][: len(self._positions)]
        self._coders = [Coder(c, table, j) for c, j in zip(self._columns, self._positions, strict=True)]
        self._missing = np.zeros(len(self._columns), np.int64)
        self._unseen = np.zeros(len(self._columns), np.int64)
        self._examples: dict[int, str] = {}
        table.expect(self._columns, self._positions)

    def __iter__(self) -> Iterator[Block]:
        read = list(dict.fromkeys(j for j in self._positions if j is not None)) or [0]
        place = {j: at for at, j in enumerate(read)}
        chosen = [0 if j is None else place[j] for j in self._positions]
        split, rows = len(self._schema.inputs), 0
        for batch in rows_of_data(self._table, read, self._keep):
            inputs = self._coded(batch.cells, chosen, 0, split)
            targets = self._coded(batch.cells, chosen, split, len(chosen)) if self.has_targets else None
            rows += len(inputs)
            yield Block(inputs, targets, None, self._kept(batch.kept))
        if not rows and self._table.unit == "line":
            raise DataError(f"{self.label} has no rows")

    @property
    def warnings(self) -> list[str]:
        """What deserves a look, once every block has been read."""
        found = []
        for at, column in enumerate(self._columns):
            is_input = at < len(self._schema.inputs)
            if count := int(self._unseen[at]):
                kind = "category that was rare or unseen" if is_input else "class that was not seen"
                example = shown(self._examples[at])
                found.append(f"{column.name}: {_rows_have(count)} a {kind} in training, such as {example}")
            if (count := int(self._missing[at])) and not column.constant:
                found.append(f"{column.name}: {_rows_have(count)} no value")
        if len(found) > _MOST_WARNINGS:
            found[_MOST_WARNINGS:] = [f"and {len(found) - _MOST_WARNINGS:,} more warnings like these"]
        return [*self._table.notes, *check_percentages(self._table, self._columns, self._positions), *found]

    def _coded(self, cells: Floats, chosen: Sequence[int], start: int, stop: int) -> Floats:
        codes = recode(cells, self._coders[start:stop], chosen[start:stop])
        if (holes := np.isnan(codes)).any():
            self._missing[start:stop] += holes.sum(axis=0)
        for at in range(start, stop):
            if self._columns[at].labels and len(unseen := np.flatnonzero(codes[:, at - start] == OTHER)):
                self._unseen[at] += len(unseen)
                if at not in self._examples:
                    self._examples[at] = self._coders[at].spelling(cells[unseen[:1], chosen[at]])
        return codes

    def _kept(self, columns: Sequence[Any]) -> Any:
        if not self._keep:
            return None
        import polars as pl

        names = [self._table.names[j] if self._table.names else f"column {j + 1}" for j in self._keep]
        return pl.DataFrame(dict(zip(names, columns, strict=True)), dict.fromkeys(names, pl.String))


def _rows_have(count: int) -> str:
    return "1 row has" if count == 1 else f"{count:,} rows have"


def read_like(
    source: Any, schema: Schema, *, reading: Reading, keep: Sequence[str] = (), targets: bool = True
) -> Matched:
    """Open a path, frame or array for a model. With `targets` false, any target columns go unread."""
    reading = reading.also_missing(schema.missing)
    with ExitStack() as files:
        table = open_table(source, reading, Wish(None, schema, needs_targets=False), files)
        matched = Matched(table, schema, keep, targets)
        matched.push(files.pop_all())
        return matched
