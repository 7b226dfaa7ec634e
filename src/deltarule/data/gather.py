"""Reads the columns of a training table into stores."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Any

import numpy as np

from deltarule.data.kinds.category import Category
from deltarule.data.kinds.number import Number
from deltarule.data.kinds.reader import Reader, raw_numbers, wanted
from deltarule.data.kinds.text import Text
from deltarule.data.remarks import Farthest
from deltarule.data.sampling import sample_spans
from deltarule.data.schema import Block, Floats
from deltarule.data.store import Span, Store, TextStore, spans_of
from deltarule.data.survey import Profile, Tally
from deltarule.errors import DataError
from deltarule.io.cells import is_missing, tidy
from deltarule.io.table import Lines, Table, Texts
from deltarule.io.totals import rows_of_data


class Weights(Number):
    changes_numbers = True

    def read(self, numbers: Floats, texts: Texts, lines: Lines) -> Floats:
        weights = super().read(numbers, texts, lines)
        if not (valid := weights >= 0).all():
            place = self.table.place(lines[np.argmin(valid)], self.position)
            raise DataError(f"{place}: a weight must be a number, and not negative")
        return weights


class Groups(Reader):
    """A hash of each value, so that any number of groups takes no memory."""

    def read(self, numbers: Floats, texts: Texts, lines: Lines) -> Floats:
        from hashlib import blake2b

        def hashed(text: str) -> float:
            digest = blake2b(tidy(text).encode(errors="replace"), digest_size=6).digest()
            return np.nan if is_missing(text, self.table.missing) else int.from_bytes(digest)

        return texts.spread(map(hashed, texts.distinct))


class Addresses(Text):
    """Puts free text in a store, and gives where it lies."""

    store: TextStore

    def read(self, numbers: Floats, texts: Texts, lines: Lines) -> Floats:
        return texts.spread(self.store.add(self.stripped(texts)))


class Columns:
    """Those of one table that have one role, and their rows once they are read."""

    def __init__(self, readers: Sequence[Reader]) -> None:
        self.readers, self.table = readers, readers[0].table
        self.tally = Tally(Store(len(readers), 0))

    @property
    def store(self) -> Store:
        return self.tally.store

    def profiles(self) -> Iterator[tuple[Reader, Profile]]:
        return ((reader, Profile(self.tally, at)) for at, reader in enumerate(self.readers))


class Gathered(ExitStack):
    """The columns of each role, with a row each for every row of the data."""

    def __init__(
        self,
        inputs: Sequence[Reader],
        targets: Sequence[Reader],
        weights: Weights | None,
        groups: Groups | None,
        megabytes: int,
    ) -> None:
        super().__init__()
        texts = [
            Addresses(each.column, each.table, each.position) for each in inputs if isinstance(each, Text)
        ]
        self.inputs, self.targets = Columns(inputs), Columns(targets)
        self.weights, self.groups = (Columns([each]) if each else None for each in (weights, groups))
        self._texts = Columns(texts) if texts else None
        self._roles = [
            each for each in (self.inputs, self.targets, self.weights, self.groups, self._texts) if each
        ]
        self._width = sum(len(each.readers) for each in self._roles)
        self._rows_in_memory = megabytes * 2**20 // (8 * self._width)
        self._text_store = self.enter_context(closing(TextStore(megabytes * 2**20)))
        for each in texts:
            each.store = self._text_store
        self.farthest = Farthest()

    @property
    def rows(self) -> int:
        return self.inputs.store.rows

    def read(self) -> None:
        for table in dict.fromkeys(each.table for each in self._roles):
            self._read(table, [each for each in self._roles if each.table is table])
        if not self.rows:
            raise DataError(f"{self.inputs.table.label} has no rows")
        for each in self._roles:
            if each.store.rows != self.rows:
                other = f"{each.table.label} has {each.store.rows:,}"
                raise DataError(f"{self.inputs.table.label} has {self.rows:,} rows, but {other}")

    def take(self, spans: Sequence[Span]) -> Block:
        weights, groups = (
            each.store.take(spans)[:, 0] if each else None for each in (self.weights, self.groups)
        )
        texts = self._text_store.take(self._texts.store.take(spans)) if self._texts else None
        return Block(
            self.inputs.store.take(spans), self.targets.store.take(spans), weights, None, texts, None, groups
        )

    def glimpse(self) -> Block:
        """Enough rows to judge the columns by."""
        return self.take(sample_spans(self.rows, min(2000, max(100, 2**19 // self._width))))

    def drop(self, judged: Columns, unwanted: Callable[[Floats], Any]) -> int:
        """Leave out the rows that are unwanted for what these columns hold, and count them."""
        dropped = np.concatenate([unwanted(block) for block in judged.store.blocks()])
        for each in self._roles if dropped.any() else ():
            self._rewrite(each, each.readers, lambda rows, span: rows[~dropped[slice(*span)]])
        return int(dropped.sum())

    def recode(
        self, columns: Columns, kept: dict[int, tuple[Reader, Callable[[Floats], Floats] | None]]
    ) -> None:
        """Keep only the columns with these indices, each with its final reader and any recoding."""
        changes = [(at, change) for at, (_, change) in enumerate(kept.values()) if change]
        readers = [reader for reader, _ in kept.values()]

        def recoded(rows: Floats, _: Span) -> Floats:
            rows = rows.take(list(kept), axis=1).astype(float, copy=False)
            for at, change in changes:
                rows[:, at] = change(rows[:, at])
            return rows

        if changes or len(kept) < len(columns.readers):
            self._rewrite(columns, readers, recoded)
        columns.readers = readers

    def _rewrite(
        self, columns: Columns, readers: Sequence[Reader], change: Callable[[Floats, Span], Floats]
    ) -> None:
        with closing(columns.store) as old:
            columns.tally = self._new_tally(readers)
            for span in spans_of(old.rows, old.width):
                rows = change(old.take([span]), span)
                columns.store.append(rows)
                columns.tally.add(rows)

    def _new_tally(self, readers: Sequence[Reader], array: Floats | None = None) -> Tally:
        store = Store(len(readers), self._rows_in_memory) if array is None else Store.of(array)
        counted = (at for at, each in enumerate(readers) if isinstance(each, Category) and each.learning)
        return Tally(self.enter_context(closing(store)), counted)

    def _read(self, table: Table, roles: list[Columns]) -> None:
        readers = [reader for each in roles for reader in each.readers]
        columns, as_text = wanted(readers)
        as_it_is = roles == [self.inputs] and columns == list(range(table.width))
        array = table.floats() if as_it_is and not any(each.changes_numbers for each in readers) else None
        for each in roles:
            each.tally = self._new_tally(each.readers, array)
        alone = all(each.table is table for each in self._roles)  # else the rows must stay in step
        for batch in rows_of_data(table, columns, as_text) if alone else table.batches(columns, as_text):
            start = 0
            for each in roles:
                rows = raw_numbers(each.readers, batch, start)
                start += len(each.readers)
                each.tally.add(rows)
                if array is None:
                    each.store.append(rows)
                if each is self.targets:
                    self.farthest.add(rows, batch.lines)
