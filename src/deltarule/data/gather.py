"""Reads the columns of a training table into stores, before anything is known of their kinds."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarule.data.coding import stray_word
from deltarule.data.schema import Floats
from deltarule.data.store import Store, spans_of
from deltarule.data.survey import Profile, Tally
from deltarule.errors import DataError
from deltarule.io.frames import open_in_memory
from deltarule.io.table import Batch, Table
from deltarule.io.totals import rows_of_data
from deltarule.settings.reading import Reading


class Part:
    """The inputs, the targets or the weights: some columns of a table, and their cells once read."""

    def __init__(self, table: Table, positions: Sequence[int]) -> None:
        self.table, self.positions = table, positions
        self.start(Store(len(positions), 0))

    @classmethod
    def separate(cls, source: Any, label: str, missing: tuple[str, ...] | None = None) -> "Part":
        table = open_in_memory(source, label, Reading(missing=missing))
        return cls(table, range(table.width))

    def start(self, store: Store) -> None:
        self.store, self.tally = store, Tally(self.table, self.positions)

    def append(self, rows: Floats) -> None:
        self.store.append(rows)
        self.tally.add(rows)

    def profiles(self) -> list[Profile]:
        return self.tally.profiles(self.store)


class Gathered:
    """Parts with a row each for every row of the data."""

    def __init__(
        self, inputs: Part, targets: Part, weights: Part | None, megabytes: int, files: ExitStack
    ) -> None:
        self.inputs, self.targets, self.weights = inputs, targets, weights
        self.parts = [part for part in (inputs, targets, weights) if part]
        self.width = sum(len(part.positions) for part in self.parts)
        self._rows_in_memory = megabytes * 2**20 // (8 * self.width)
        self._files = files
        for table in dict.fromkeys(part.table for part in self.parts):
            self._read(table, [part for part in self.parts if part.table is table])
        if not self.rows:
            raise DataError(f"{inputs.table.label} has no rows")
        for part in self.parts:
            if part.store.rows != self.rows:
                other = f"{part.table.label} has {part.store.rows:,}"
                raise DataError(f"{inputs.table.label} has {self.rows:,} rows, but {other}")

    @property
    def rows(self) -> int:
        return self.inputs.store.rows

    def drop(self, part: Part, unwanted: Callable[[Floats], NDArray[np.bool_]]) -> int:
        """Leave out the rows with an unwanted cell in this part, and count them."""
        if not any(unwanted(block).any() for block in part.store.blocks()):
            return 0
        before, judged, stores = self.rows, part.store, [each.store for each in self.parts]
        for each in self.parts:
            each.start(self._new_store(each))
        for span in spans_of(before, self.width):
            wanted = ~unwanted(judged.take([span])).any(axis=1)
            for each, store in zip(self.parts, stores, strict=True):
                each.append(store.take([span])[wanted])
        for store in stores:
            store.close()
        return before - self.rows

    def _new_store(self, part: Part) -> Store:
        return self._files.enter_context(closing(Store(len(part.positions), self._rows_in_memory)))

    def _read(self, table: Table, parts: list[Part]) -> None:
        columns = [j for part in parts for j in part.positions]
        array = None if table.missing_numbers else table.floats()
        if array is not None and parts == [self.inputs] and columns == list(range(table.width)):
            self.inputs.start(Store.of(array))
            for start, stop in spans_of(*array.shape):
                table.check_finite(Batch(array[start:stop], np.arange(start, stop) + 1), columns)
                self.inputs.tally.add(array[start:stop])
            return
        for part in parts:
            part.start(self._new_store(part))
        alone = all(part.table is table for part in self.parts)  # else the rows must stay in step
        for batch in rows_of_data(table, columns) if alone else table.batches(columns):
            if self.weights in parts:
                _check_weights(table, columns[-1], batch)
            start = 0
            for part in parts:
                part.append(batch.cells[:, start : start + len(part.positions)])
                start += len(part.positions)


def _check_weights(table: Table, position: int, batch: Batch) -> None:
    weights = batch.cells[:, -1]
    if not (valid := weights >= 0).all():
        for word in table.words[position].index:
            raise stray_word(table, position, word)
        place = table.place(batch.lines[np.argmin(valid)], position)
        raise DataError(f"{place}: a weight must be a number, and not negative")
