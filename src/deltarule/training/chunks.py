"""The training rows, encoded: whole if they fit in memory, otherwise a chunk at a time."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.data.schema import Block
from deltarule.data.splits import Splitter, in_fold
from deltarule.data.store import Span
from deltarule.engine.layout import Array, Patterns, padded
from deltarule.model.features import Features, Scaling, encode_blocks
from deltarule.settings.training import Plan
from deltarule.training.encoding.encoder import Encoder
from deltarule.training.encoding.statistics import Statistics

AT_A_LIMIT = 1e-4  # in the networks' units; a target so near one is there, but for rounding
RESIDENT_BYTES = 96 * 2**20  # encoded rows up to this size are kept from cycle to cycle
CHUNK_BYTES = 16 * 2**20  # of encoded rows at a time, in a larger table
PAGES = 512  # in a chunk: runs of neighbouring rows, drawn from all over a shuffled file


@dataclass(frozen=True, eq=False)
class View:
    """The features that one kind of network reads, and any masks that it learns them under."""

    reads: Array
    masks: Array | None = None  # [masks, reads], with NaN where a feature is left as it is

    @property
    def is_prefix(self) -> bool:
        """Whether it needs no copy, since a network takes the first numbers of each row."""
        return bool(self.reads[-1] == len(self.reads) - 1)


@dataclass
class Chunk:
    patterns: Patterns
    tickets: Array  # see data.splits
    share: float
    folds: int
    _splits: dict[int, tuple[Array, Array]] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return len(self.tickets)

    def split(self, member: int) -> tuple[Array, Array]:
        """The rows that this member learns from, and those it holds out."""
        fold = member % self.folds
        if fold not in self._splits:
            held = in_fold(self.tickets, fold, self.share)
            self._splits[fold] = np.flatnonzero(~held), np.flatnonzero(held)
        return self._splits[fold]

    def seen_as(self, view: View) -> Chunk:
        patterns = self.patterns
        if not view.is_prefix:
            inputs = np.zeros(self.rows * len(view.reads) + padded(1), patterns.inputs.dtype)
            own = inputs[: -padded(1)].reshape(self.rows, -1)
            np.take(self.inputs(patterns.width), view.reads, axis=1, out=own, mode="clip")
            patterns = patterns._replace(inputs=inputs, width=len(view.reads))
        if view.masks is not None:
            masks = np.pad(view.masks, ((0, 0), (0, padded(len(view.reads)) - len(view.reads))))
            patterns = patterns._replace(masks=masks.astype(patterns.inputs.dtype).ravel())
        return Chunk(patterns, self.tickets, self.share, self.folds, self._splits)

    def inputs(self, features: int) -> Array:
        return self.patterns.inputs[: self.rows * features].reshape(self.rows, features)

    def targets(self, columns: int) -> Array:
        return self.patterns.targets[: self.rows * columns].reshape(self.rows, columns)


def patterns_of(
    flat: Array, width: int, targets: Array, weights: Array | None, scaling: Scaling, soft: bool = False
) -> Patterns:
    """For the engine. `flat` is from `encode_blocks`, and the targets are in the networks' units."""
    precision, scale, limits = flat.dtype, scaling.scale, np.zeros(0)
    if scaling.limits:
        limits = np.pad(
            np.add(scaling.network_ends(), [[AT_A_LIMIT], [-AT_A_LIMIT]]), ((0, 0), (0, padded(1)))
        )
    with np.errstate(over="ignore"):  # the run reports such targets as divergence
        return Patterns(
            flat,
            np.pad(targets.astype(precision).ravel(), (0, padded(1))),
            np.zeros(0, precision) if weights is None else weights.astype(precision),
            np.pad(np.divide(scale, unit_of(scale)), (0, padded(1))).astype(precision),
            width,
            soft,
            np.zeros(0, precision),
            limits.astype(precision).ravel(),
        )


def unit_of(scale: Sequence[float]) -> float:
    """The unit in which errors come from the engine."""
    return max(map(abs, scale))


class Feed(Protocol):
    """What a run learns from."""

    rows: int
    count: int  # of chunks
    unit: float

    def get(self, index: int, cycle: int | None = None) -> Chunk:
        """A chunk of this cycle, or of the file's own order."""

    def __iter__(self) -> Iterator[Chunk]:
        return (self.get(index) for index in range(self.count))


class OneChunk(Feed):
    def __init__(self, chunk: Chunk, unit: float) -> None:
        self.rows, self.count, self.unit, self._chunk = chunk.rows, 1, unit, chunk

    def get(self, index: int, cycle: int | None = None) -> Chunk:
        return self._chunk


class Viewed(Feed):
    """The chunks, as one kind of network sees them."""

    def __init__(self, chunks: Chunks, view: View) -> None:
        self.rows, self.count, self.unit = chunks.rows, chunks.count, chunks.unit
        self._chunks, self._view = chunks, view

    def get(self, index: int, cycle: int | None = None) -> Chunk:
        return self._chunks.get(index, cycle, self._view)


class Chunks(Feed):
    """Of the training rows or, with `apart`, of validation rows from elsewhere, which are all held out.

    Only the latest chunk is kept, so networks that share these must go through them in step.
    """

    def __init__(
        self,
        data: Dataset,
        encoder: Encoder,
        plan: Plan,
        precision: str = "float32",
        *,
        views: Sequence[View] = (),
        apart: bool = False,
        resident: bool = False,
    ) -> None:
        """With `resident`, the rows are in memory already, and so stay encoded whatever their size."""
        self.data, self.rows, self.encoder = data, data.rows, encoder
        self._plan, self._precision, self._apart = plan, precision, apart
        self._splitter = Splitter(data, plan.seed)
        self.share = 1.0 if apart else plan.validation
        self.folds = 1 if self.share in (0, 1) else plan.folds or 1
        self.unit = unit_of(encoder.scaling.scale)

        features = Features(encoder.features[: max((v.reads[-1] + 1 for v in views), default=None)])
        sources, targets = len(data.schema.inputs) + len(encoder.statistics.derived), len(data.schema.targets)
        self._encoding = features.for_engine(sources)
        copies = sum(len(view.reads) for view in views if not view.is_prefix)
        encoded = (len(features) + copies + targets + 8) * np.dtype(precision).itemsize
        self._length = max(1, CHUNK_BYTES // max(encoded, 8 * (sources + targets)))
        self.count = 1 if resident or data.rows * encoded <= RESIDENT_BYTES else -(-data.rows // self._length)
        self._lock, self._key = threading.Lock(), object()
        self._latest: dict[View | None, Chunk] = {}

    def get(self, index: int, cycle: int | None = None, view: View | None = None) -> Chunk:
        key = (index, cycle) if self.count > 1 else None
        with self._lock:
            if key != self._key:
                self._latest.clear()  # free the last chunk before making the next
                self._latest[None], self._key = self._encode(*self.rows_of(index, cycle)), key
            if view and view not in self._latest:
                self._latest[view] = self._latest[None].seen_as(view)
            return self._latest[view]

    def rows_of(self, index: int, cycle: int | None) -> tuple[Block, Array]:
        """A chunk's raw rows, and their places in the data."""
        spans = self._spans(index, cycle)
        return self.data.take(spans), np.concatenate([np.arange(*span) for span in spans])

    def tickets(self, block: Block, numbers: Array) -> Array:
        """Of a whole chunk."""
        if not 0 < self.share < 1:
            return np.zeros(len(numbers))
        tickets = self._splitter.tickets(block, numbers, self.share)
        if self._splitter.by_time:  # only the latest rows judge; the other folds' members learn them too
            tickets[tickets >= self.share] = np.nan
        return tickets

    def sources(self, block: Block, numbers: Array) -> Array:
        statistics = self.encoder.statistics
        statistics = Statistics(statistics.derived) if self._apart else statistics
        assert block.inputs.shape[1] == len(self.data.schema.inputs)  # the engine checks no shapes
        return statistics.sources(self.data, block, numbers)

    def weights(self, block: Block) -> Array | None:
        """Row weights with a mean near 1, so that they leave the rate's meaning alone."""
        assert block.targets is not None
        weights = None
        if block.weights is not None and self.data.sample.weights is not None:
            weights = block.weights / self.data.sample.weights.mean()
        if self._plan.balance and (counts := self.data.class_counts) is not None:
            even = counts.sum() / np.count_nonzero(counts) / counts[block.targets[:, 0].astype(int)]
            weights = even if weights is None else weights * even
        if self.data.schema.classes and (screen := self.encoder.screen):  # a class cannot be left missing
            trusted = (~screen.suspects(block.inputs, block.targets)).astype(np.float64)
            weights = trusted if weights is None else weights * trusted
        return weights

    def _spans(self, index: int, cycle: int | None) -> list[Span]:
        rows, plan = self.data.rows, self._plan
        if self.count == 1 or cycle is None or not plan.shuffle:
            return [(rows * index // self.count, rows * (index + 1) // self.count)]
        # The file is cut into equal stretches and each gives a page, so a sorted file gives even chunks.
        turns = np.random.default_rng([plan.seed, cycle]).integers(self.count, size=PAGES)
        pages = np.arange(PAGES) * self.count + (turns + index) % self.count
        cuts = [(page * rows // (PAGES * self.count)).tolist() for page in (pages, pages + 1)]
        return [(start, stop) for start, stop in zip(*cuts, strict=True) if start < stop]

    def _encode(self, block: Block, numbers: Array) -> Chunk:
        # Sources can be several times the size of the encoded rows, so a few are made at a time.
        pieces = (slice(start, start + self._length) for start in range(0, len(numbers), self._length))
        sources = (self.sources(block.pick(piece), numbers[piece]) for piece in pieces)
        flat = encode_blocks(self._encoding, sources, len(numbers), self._precision)
        assert block.targets is not None
        targets = self.encoder.targets(block.inputs, block.targets)
        soft = targets.shape[1] > len(self.data.schema.targets)  # a teacher's probability for each class
        scaling = self.encoder.scaling
        patterns = patterns_of(flat, self._encoding.features, targets, self.weights(block), scaling, soft)
        return Chunk(patterns, self.tickets(block, numbers), self.share, self.folds)
