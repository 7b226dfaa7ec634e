"""A training table, read once, whose rows can be taken in any order."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarule.data.coding import Coder, check_percentages, recode
from deltarule.data.columns import Finder, listed, match_schema, plan_training
from deltarule.data.gather import Gathered, Part
from deltarule.data.inference import infer_schema
from deltarule.data.schema import OTHER, Block, Extent, Floats, Schema
from deltarule.data.store import Span, Store
from deltarule.data.survey import Profile
from deltarule.errors import DataError, UsageError
from deltarule.io.cells import shown, word_indices
from deltarule.io.sources import open_table
from deltarule.io.table import Table
from deltarule.io.text.shapes import Wish
from deltarule.settings.reading import Reading, Roles
from deltarule.settings.wording import counted

_SAMPLE_CELLS = 2**21
_DIGEST_CELLS, _DIGEST_SPANS = 2**20, 64
_SAMPLE_SPANS = 5_000
_SAMPLE_ROWS = (2_000, 50_000)


class Dataset(ExitStack):
    """Rows of raw numbers under a schema. Closing it frees any temporary file."""

    def __init__(
        self,
        schema: Schema,
        data: Gathered,
        inputs: Sequence[Profile | None],
        notes: list[str],
    ) -> None:
        """`inputs` has the profile of each of the schema's inputs, or None for a constant that was absent."""
        super().__init__()
        self.schema, self.notes = schema, notes
        self.rows = self.table_rows = data.rows  # an excerpt has fewer rows than its table
        self.label = data.inputs.table.label
        self._data = data
        table = data.inputs.table
        self._chosen = [profile.at if profile else 0 for profile in inputs]
        self._input_coders = [
            Coder(column, table, profile.position if profile else None)
            for column, profile in zip(schema.inputs, inputs, strict=True)
        ]
        targets = data.targets.profiles()
        self._target_coders = [
            Coder(column, profile.table, profile.position)
            for column, profile in zip(schema.targets, targets, strict=True)
        ]
        self.input_extent = _extent(inputs, self._input_coders)
        self.target_extent = _extent(targets, self._target_coders)
        self.class_counts = None if schema.classes is None else self._count_classes(len(schema.classes))
        self._whole: list[Store] = []
        if data.inputs.store.in_memory:  # so that rows are coded once, not once a cycle
            self._whole = list(map(Store.of, self._coded([(0, self.rows)])))
            data.inputs.store.close()

    def take(self, spans: Iterable[Span]) -> Block:
        """The rows of these [start, stop) ranges, in this order. The block must not be changed."""
        spans = [(start, min(stop, self.rows)) for start, stop in spans]
        inputs, targets = [store.take(spans) for store in self._whole] or self._coded(spans)
        weights = self._data.weights
        return Block(inputs, targets, weights.store.take(spans)[:, 0] if weights else None)

    @cached_property
    def sample(self) -> Block:
        """Every row of a small table, or rows spread evenly over a large one."""
        fewest, most = _SAMPLE_ROWS
        width = len(self.schema.inputs)
        count = min(max(_SAMPLE_CELLS // width, min(fewest, 4 * _SAMPLE_CELLS // width)), most)
        if self.rows <= count:
            return self.take([(0, self.rows)])
        # A few rows from anywhere in each stretch, since a fixed stride could fall in step with the data.
        stretches = min(count, _SAMPLE_SPANS)
        edges, length = np.arange(stretches + 1) * self.rows // stretches, count // stretches
        starts = np.random.default_rng(0).integers(edges[:-1], edges[1:] - length + 1).tolist()
        return self.take((start, start + length) for start in starts)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the rows, the same whatever form they came in.

        A large table gives its size, its ranges and rows from all over it, since Ctrl-C waits for this.
        """
        import hashlib

        digests = [hashlib.sha256() for _ in range(3)]
        ranges = np.concatenate([*self.input_extent, *self.target_extent, [self.rows]])
        digests[0].update(np.nan_to_num(ranges + 0.0).data)
        length = max(1, _DIGEST_CELLS // self._data.width // _DIGEST_SPANS)
        spans = [(0, self.rows)]
        if self.rows > length * _DIGEST_SPANS:
            starts = np.linspace(0, self.rows - length, _DIGEST_SPANS).astype(int).tolist()
            spans = [(start, start + length) for start in starts]
        for span in spans:
            for digest, values in zip(digests, self.take([span]), strict=False):
                if values is not None:
                    plain = np.add(values, 0.0, dtype=np.float64)  # adding 0 makes -0 into 0
                    plain[np.isnan(plain)] = np.nan
                    digest.update(plain.data)
        return hashlib.sha256(b"".join(digest.digest() for digest in digests)).hexdigest()[:32]

    def _coded(self, spans: Sequence[Span]) -> list[Floats]:
        return [
            recode(self._data.inputs.store.take(spans), self._input_coders, self._chosen),
            recode(self._data.targets.store.take(spans), self._target_coders),
        ]

    def _count_classes(self, classes: int) -> NDArray[np.int64]:
        counts, coder = np.zeros(classes, np.int64), self._target_coders[0]
        for block in self._data.targets.store.blocks():
            codes = coder(block[:, 0])
            if len(unknown := block[codes == OTHER, 0]):
                known = listed(list(map(str, coder.column.labels or ())))
                raise DataError(
                    f"{self._data.targets.table.label} has the class {shown(coder.spelling(unknown[:1]))}, "
                    f"but the model's classes are {known}"
                )
            counts += np.bincount(codes.astype(np.intp), minlength=classes)
        return counts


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
) -> Dataset:
    """Read a path, frame or array, with its targets in it or in y.

    `ends` are the first and last of --layers, and `book` says that the method is the book's. Given a
    schema, the columns are matched to it; otherwise their kinds are inferred.
    """
    if weights is not None and roles.weight is not None:
        raise UsageError("give the weights either as an array or as a column's name, not both")
    reading = reading.also_missing(schema.missing if schema else ())
    every_column = not (roles.ignore or roles.weight or roles.categorical)  # so that the layers count them
    with ExitStack() as temporary, ExitStack() as opened:
        table = open_table(source, reading, Wish(ends if every_column else None, schema, y is None), opened)
        targets = None if y is None else Part.separate(y, "y", reading.missing)
        if targets and not targets.positions:
            raise DataError("y has no columns")
        if schema:
            found, target_columns, weight = _match(table, schema, roles, targets)
            input_columns = [j for j in found if j is not None] or [0]
            table.expect(schema.inputs, found)
        else:
            input_columns, target_columns, weight = plan_training(
                table, roles, ends, separate_targets=bool(targets)
            )
        targets = targets or Part(table, target_columns)
        if len(targets.positions) == 1 and roles.task != "regress" and (schema is None or schema.classes):
            targets.table.take_as_labels(targets.positions[0], always=y is not None)
        weighting = Part(table, weight) if weight else None
        if weights is not None:
            weighting = Part.separate(weights, "the array of weights")
            if len(weighting.positions) != 1:
                raise DataError("the weights must be one number for each row")
        data = Gathered(Part(table, input_columns), targets, weighting, reading.memory, temporary)

        notes = table.notes
        _drop_unusable_rows(data, notes)
        profiles = data.inputs.profiles()
        by_position = {profile.position: profile for profile in profiles}
        if schema:
            inputs = [None if j is None else by_position[j] for j in found]
            notes += check_percentages(table, schema.inputs, found)
        else:
            schema = infer_schema(data, profiles, roles, ends, book, notes)
            inputs = [by_position[column.position] for column in schema.inputs]
        dataset = Dataset(replace(schema, missing=reading.missing or ()), data, inputs, notes)
        dataset.push(temporary.pop_all())
        return dataset


def _match(
    table: Table, schema: Schema, roles: Roles, y: Part | None
) -> tuple[list[int | None], list[int], list[int]]:
    inputs, targets = match_schema(table, schema)
    if y and len(y.positions) != len(schema.targets):
        raise DataError(f"y has {len(y.positions)} columns, but the model has {len(schema.targets)} targets")
    if not y and targets is None:
        raise DataError(f"{table.label} lacks the targets, {listed([c.name for c in schema.targets])}")
    return (
        inputs,
        targets or [],
        Finder(table).all(None if roles.weight is None else [roles.weight], "--weight"),
    )


def _drop_unusable_rows(data: Gathered, notes: list[str]) -> None:
    label, targets = data.inputs.table.label, data.targets
    if data.weights and (count := data.drop(data.weights, lambda weights: weights == 0)):
        if not data.rows:
            raise DataError(f"{label}: every weight is zero")
        notes.append(f"{counted(count, 'row')} of weight 0 left out")

    # "None" or "-" is a class among other words, but means no value among numbers.
    blank_words = []
    for profile in targets.profiles():
        if index := targets.table.words[profile.position].index:
            blank_words.append((profile.at, [index[word] for word in profile.blank_words]))

    def absent(cells: Floats) -> NDArray[np.bool_]:
        holes: NDArray[np.bool_] = np.isnan(cells)
        for at, indices in blank_words:
            holes[:, at] &= np.isin(word_indices(cells[:, at]), [0, *indices])
        return holes

    if count := data.drop(targets, absent):
        if not data.rows:
            names = targets.table.names
            which = f" in {listed([names[j] for j in targets.positions])}" if names else ""
            raise DataError(f"{label}: no row has a target{which}")
        notes.append(f"{counted(count, 'row')} with no target left out")


def _extent(profiles: Sequence[Profile | None], coders: Sequence[Coder]) -> Extent:
    figures = []
    for profile, coder in zip(profiles, coders, strict=True):
        if profile and not coder.needed:
            figures.append((profile.lowest, profile.highest, profile.blanks > 0))
            continue
        codes = coder(
            profile.telling_cells(every_number=bool(coder.column.labels)) if profile else np.zeros(1)
        )
        figures.append((np.fmin.reduce(codes), np.fmax.reduce(codes), bool(np.isnan(codes).any())))
    lowest, highest, holes = zip(*figures, strict=True)
    return Extent(np.array(lowest), np.array(highest), np.array(holes))
