"""A training table, read once, whose rows can be taken in any order."""

import warnings
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from deltarule.data.columns import Positions, assign_roles, listed, match_schema, side_columns
from deltarule.data.gather import Gathered, Groups, Weights
from deltarule.data.inference.guesses import Inference, ReadAgain
from deltarule.data.kind import Kind
from deltarule.data.kinds.category import Category, Extending
from deltarule.data.kinds.ordered import Misfit
from deltarule.data.kinds.reader import Reader
from deltarule.data.matching import hints_of, readers_for
from deltarule.data.remarks import at_most, likely_markers
from deltarule.data.sampling import sample_spans
from deltarule.data.schema import Block, Column, Schema
from deltarule.data.store import Span
from deltarule.errors import DataError, DataWarning, UsageError
from deltarule.io.cells import shown
from deltarule.io.frames import open_in_memory
from deltarule.io.sources import Source
from deltarule.io.table import Hints, Table
from deltarule.settings.reading import Reading, Roles
from deltarule.settings.wording import counted

_SAMPLE_CELLS = 2**21
_DIGEST_CELLS, _DIGEST_SPANS = 2**20, 64
_SAMPLE_ROWS = (2_000, 50_000)
_AS_ASKED = ("ignored", "the weights", "the groups")


class Dataset(ExitStack):
    """Rows of raw numbers under a schema. Closing it frees any temporary file."""

    def __init__(
        self, schema: Schema, data: Gathered, time: int | None, dropped: list[str], notes: list[str]
    ) -> None:
        """`time` is an index among the inputs, and `dropped` has a note of each kind of row left out."""
        super().__init__()
        self.schema, self.label, self._data, self.time = schema, data.inputs.table.label, data, time
        self.rows = self.table_rows = data.rows  # an excerpt has fewer rows than its table
        self.input_extent, self.target_extent = data.inputs.tally.extent, data.targets.tally.extent
        self.class_counts = schema.count_classes(data.targets.store.blocks())
        self.notes, self.warnings = dropped + notes, dropped

    def warn(self, stacklevel: int = 3) -> None:
        """Tell a caller in Python of the rows and columns that were left out, which a summary would show."""
        for warning in self.warnings:
            warnings.warn(warning, DataWarning, stacklevel=stacklevel)

    def take(self, spans: Iterable[Span]) -> Block:
        """The rows of these [start, stop) ranges, in this order. The block must not be changed."""
        block = self._data.take([(start, min(stop, self.rows)) for start, stop in spans])
        if self.time is None:
            return block
        return block._replace(times=self.schema.inputs[self.time].without_words(block.inputs[:, self.time]))

    @cached_property
    def sample(self) -> Block:
        """Every row of a small table, or rows spread evenly over a large one."""
        fewest, most = _SAMPLE_ROWS
        width = len(self.schema.inputs)
        count = min(max(_SAMPLE_CELLS // width, min(fewest, 4 * _SAMPLE_CELLS // width)), most)
        return self.take(sample_spans(self.rows, count))

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the rows, the same whatever form they came in.

        A large table gives its size, its ranges and rows from all over it, since Ctrl-C waits for this.
        """
        import hashlib

        digests = [hashlib.sha256() for _ in range(3)]
        ranges = np.concatenate([*self.input_extent, *self.target_extent, [self.rows]])
        digests[0].update(np.nan_to_num(ranges + 0.0).data)
        width = len(self.schema.inputs) + len(self.schema.targets) + bool(self._data.weights)
        width += sum(why not in _AS_ASKED for _, why in self.schema.left_out)
        length = max(1, _DIGEST_CELLS // width // _DIGEST_SPANS)
        starts = list(range(0, self.rows, length))
        if len(starts) > _DIGEST_SPANS:
            starts = np.linspace(0, self.rows - length, _DIGEST_SPANS).astype(int).tolist()
        words = hashlib.sha256()
        for start in starts:
            block = self.take([(start, start + length)])
            for digest, values in zip(digests, block, strict=False):
                if values is not None:
                    plain = np.add(values, 0.0, dtype=np.float64)  # adding 0 makes -0 into 0
                    plain[np.isnan(plain)] = np.nan
                    digest.update(plain.data)
            for text in () if block.texts is None else block.texts.flat:
                words.update(text.encode(errors="surrogatepass"))  # the inputs have their lengths
        digests += [words] if any(column.kind.needs_text for column in self.schema.inputs) else []
        return hashlib.sha256(b"".join(digest.digest() for digest in digests)).hexdigest()[:32]


def read_training(
    source: Any,
    y: Any = None,
    *,
    reading: Reading,
    roles: Roles,
    ends: tuple[int, int] | None = None,
    book: bool = False,
    schema: Schema | None = None,
    weights: Any = None,
    extend: bool = False,
) -> Dataset:
    """Read a path, frame or array, with its targets in it or in y.

    `ends` are the first and last of --layers, and `book` says that the method is the book's. Given a
    schema, the columns are matched to it; otherwise their kinds are inferred. With `extend`, the
    schema gains the categories that it lacks.
    """
    if weights is not None and roles.weight is not None:
        raise UsageError("give the weights either as an array or as a column's name, not both")
    reading = reading.also_missing(schema.missing if schema else ())
    every_column = not (roles.ignore or roles.weight or roles.group or roles.categorical)
    hints = Hints(ends if every_column else None, y is None)  # so that the layers count the columns
    hints = hints_of(schema, needs_targets=y is None) if schema else hints
    inference = None if schema else Inference(roles, ends, book=book)
    separate = None if y is None else open_in_memory(y, "y", Reading(missing=reading.missing))
    if separate and not separate.width:
        raise DataError("y has no columns")
    with ExitStack() as files:
        opened = Source(source, reading, hints, files, repeatable=inference is not None)
        while True:
            table = opened.table()
            if inference:
                positions = assign_roles(table, roles, ends, separate_targets=separate is not None)
                inputs, targets = inference.readers(table, separate, positions)
            else:
                assert schema
                positions, inputs, targets = _match(table, separate, schema, roles)
                inputs = list(map(_extending, inputs)) if extend else inputs
            groups = Groups(Column("", 0), table, positions.group[0]) if positions.group else None
            try:
                with ExitStack() as stores:
                    data = Gathered(
                        inputs, targets, _weights(table, positions, weights), groups, reading.memory
                    )
                    dataset = _filled(stores.enter_context(data), positions, inference, schema)
                    dataset.push(stores.pop_all())
                    return dataset
            except Misfit as misfit:
                if not inference:
                    raise
                inference.reconsider(misfit)
            except ReadAgain:
                pass


def _match(
    table: Table, y: Table | None, schema: Schema, roles: Roles
) -> tuple[Positions, list[Reader], list[Reader]]:
    inputs, targets, _ = match_schema(table, schema)
    if y and y.width != len(schema.targets):
        raise DataError(f"y has {y.width} columns, but the model has {len(schema.targets)} targets")
    if not y and targets is None:
        raise DataError(f"{table.label} lacks the targets, {listed([c.name for c in schema.targets])}")
    target_readers = readers_for(schema.targets, y or table, range(y.width) if y else targets or ())
    return (
        Positions([], [], *side_columns(table, roles)),
        readers_for(schema.inputs, table, inputs),
        target_readers,
    )


def _extending(reader: Reader) -> Reader:
    learns = isinstance(reader, Category) and reader.as_text
    return Extending(reader.column, reader.table, reader.position) if learns else reader


def _extended(data: Gathered, schema: Schema) -> Schema:
    """With the labels that the readers met."""
    kept: dict[int, tuple[Reader, Any]] = {}
    for at, (reader, profile) in enumerate(data.inputs.profiles()):
        kept[at] = reader, None
        if isinstance(reader, Extending):
            column = reader.extended(profile)
            kept[at] = Category(column, reader.table, reader.position), reader.recoding(column)
    data.recode(data.inputs, kept)
    return replace(schema, inputs=tuple(reader.column for reader in data.inputs.readers))


def _weights(table: Table, positions: Positions, array: Any) -> Weights | None:
    column = Column("the weights", 0, kind=Kind.NUMBER)
    if array is None:
        return Weights(column, table, positions.weight[0]) if positions.weight else None
    if (own := open_in_memory(array, "the array of weights", Reading())).width != 1:
        raise DataError("the weights must be one number for each row")
    return Weights(column, own, 0)


def _filled(
    data: Gathered, positions: Positions, inference: Inference | None, schema: Schema | None
) -> Dataset:
    data.read()
    table, dropped = data.inputs.table, _drop_unusable_rows(data, inference)
    if inference:
        schema = inference.conclude(data)
        notes = at_most(inference.notes, "notes") + _remarks(data, schema)
    else:
        assert schema
        notes = [warning for reader in data.inputs.readers for warning in reader.warnings()]
        schema = _extended(data, schema)
    if isinstance(classes := data.targets.readers[0], Category) and classes.unseen:
        known = listed(list(map(str, schema.classes or ())))
        unknown = f"{classes.table.label} has the class {shown(classes.example)}"
        raise DataError(f"{unknown}, but the model's classes are {known}")
    times = [at for at, each in enumerate(data.inputs.readers) if each.position in positions.time]
    if positions.time and (not times or not schema.inputs[times[-1]].kind.is_ordered):
        raise DataError(f"{table.label}: the --time column must be an input that holds dates or numbers")
    schema = replace(schema, missing=table.reading.missing or ())
    dataset = Dataset(
        schema, data, times[-1] if times else None, table.skipped + dropped, table.notes + notes
    )
    dataset.warnings += at_most(inference.losses, "warnings") if inference else []
    for why in dict.fromkeys(why for _, why in schema.left_out if inference and why not in _AS_ASKED):
        names = [name for name, reason in schema.left_out if reason == why]
        dataset.warnings.append(f"{listed(names)} left out of the inputs: {why}")
    return dataset


def _drop_unusable_rows(data: Gathered, inference: Inference | None) -> list[str]:
    label, targets, notes = data.inputs.table.label, data.targets, []
    if data.weights and (count := data.drop(data.weights, lambda weights: weights[:, 0] == 0)):
        if not data.rows:
            raise DataError(f"{label}: every weight is zero")
        notes.append(f"{counted(count, 'row')} of weight 0 left out")
    if inference:
        inference.conclude_text_target(data)
    empty = [each.column.name for each, profile in targets.profiles() if profile.blanks == data.rows]
    if len(empty) >= (1 if inference else len(targets.readers)):
        raise DataError(f"{label}: no row has a target in {listed(empty)}")
    if targets.tally.blanks.all() and (count := data.drop(targets, lambda rows: np.isnan(rows).all(axis=1))):
        notes.append(f"{counted(count, 'row')} with no target left out")
    return notes


def _remarks(data: Gathered, schema: Schema) -> list[str]:
    block = data.glimpse()
    assert block.targets is not None
    markers = likely_markers([*schema.targets, *schema.inputs], np.hstack([block.targets, block.inputs]))
    return markers + data.farthest.notes(schema.targets, block.targets, data.targets.table)
