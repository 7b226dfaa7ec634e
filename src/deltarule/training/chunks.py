"""The training rows, encoded: whole if they fit in memory, otherwise a chunk at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.data.schema import Block
from deltarule.data.splits import Splitter, in_fold
from deltarule.data.store import Span
from deltarule.engine.layout import Array, Patterns, padded
from deltarule.model.features import encode_blocks

if TYPE_CHECKING:
    from deltarule.training.setup import Setup

RESIDENT_BYTES = 96 * 2**20  # encoded rows up to this size are kept from cycle to cycle
CHUNK_BYTES = 16 * 2**20
PAGES = 512  # in a chunk: runs of neighbouring rows, drawn from all over a shuffled file


@dataclass
class Chunk:
    patterns: Patterns
    numbers: Array  # each row's place in the data
    tickets: Array  # see data.splits
    share: float
    folds: int
    _splits: dict[int, tuple[Array, Array]] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return len(self.numbers)

    def split(self, member: int) -> tuple[Array, Array]:
        """The rows that this member learns from, and those it holds out."""
        fold = member % self.folds
        if fold not in self._splits:
            held = in_fold(self.tickets, fold, self.share)
            self._splits[fold] = np.flatnonzero(~held), np.flatnonzero(held)
        return self._splits[fold]

    def window(self, reads: Span | None) -> "Chunk":
        """For a network that reads only these features of each row."""
        if not reads or not reads[0]:
            return self
        patterns = self.patterns._replace(inputs=self.patterns.inputs[reads[0] :])
        return Chunk(patterns, self.numbers, self.tickets, self.share, self.folds, self._splits)

    def inputs(self, features: int) -> Array:
        return self.patterns.inputs[: self.rows * features].reshape(self.rows, features)

    def targets(self, columns: int) -> Array:
        return self.patterns.targets[: self.rows * columns].reshape(self.rows, columns)


class Chunks:
    """Of the training rows or, with `apart`, of validation rows from elsewhere, which are all held out."""

    def __init__(self, data: Dataset, setup: "Setup", *, apart: bool = False) -> None:
        model, plan = setup.model, setup.plan
        self.data, self._setup, self._apart = data, setup, apart
        self._splitter = Splitter(data, plan.seed)
        self.share = 1.0 if apart else plan.validation
        self.folds = 1 if self.share in (0, 1) else plan.folds or len(setup.plans)
        self._encoding = model.features.for_engine(len(model.owners))
        self._precision = model.networks[0].precision
        self.unit = max(map(abs, model.scaling.scale))  # errors come from the engine in this unit
        encoded = (len(model.features) + len(model.targets) + 8) * np.dtype(self._precision).itemsize
        self._length = max(1, CHUNK_BYTES // max(encoded, 8 * (len(model.owners) + len(model.targets))))
        self.count = (
            1 if setup.resident or data.rows * encoded <= RESIDENT_BYTES else -(-data.rows // self._length)
        )
        self._latest: tuple[object, Chunk] | None = None

    def get(self, index: int, cycle: int | None = None) -> Chunk:
        """A chunk of this cycle, or of the file's own order."""
        key = (index, cycle) if self.count > 1 else None
        if self._latest is None or self._latest[0] != key:
            self._latest = None  # free the last chunk before making the next
            self._latest = key, self._encode(self._spans(index, cycle))
        return self._latest[1]

    def __iter__(self) -> Iterator[Chunk]:
        return (self.get(index) for index in range(self.count))

    def sources(self, block: Block, numbers: Array) -> Array:
        if self._apart:
            return self._setup.model.sources(block)
        return self._setup.statistics.sources(self.data, block, numbers)

    def weights(self, block: Block) -> Array | None:
        """Row weights with a mean near 1, so that they leave the rate's meaning alone."""
        weights = None
        if block.weights is not None and self.data.sample.weights is not None:
            weights = block.weights / self.data.sample.weights.mean()
        if self._setup.plan.balance and (counts := self.data.class_counts) is not None:
            assert block.targets is not None
            even = counts.sum() / np.count_nonzero(counts) / counts[block.targets[:, 0].astype(int)]
            weights = even if weights is None else weights * even
        return weights

    def _spans(self, index: int, cycle: int | None) -> list[Span]:
        rows, plan = self.data.rows, self._setup.plan
        if self.count == 1 or cycle is None or not plan.shuffle:
            return [(rows * index // self.count, rows * (index + 1) // self.count)]
        # The file is cut into equal stretches and each gives a page, so a sorted file gives even chunks.
        turns = np.random.default_rng([plan.seed, cycle]).integers(self.count, size=PAGES)
        pages = np.arange(PAGES) * self.count + (turns + index) % self.count
        cuts = [(page * rows // (PAGES * self.count)).tolist() for page in (pages, pages + 1)]
        return [(start, stop) for start, stop in zip(*cuts, strict=True) if start < stop]

    def _encode(self, spans: list[Span]) -> Chunk:
        model, numbers = self._setup.model, np.concatenate([np.arange(*span) for span in spans])
        block, rows = self.data.take(spans), len(numbers)
        # Sources can be several times the size of the encoded rows, so a few are made at a time.
        pieces = (slice(start, start + self._length) for start in range(0, rows, self._length))
        sources = (self.sources(block.pick(piece), numbers[piece]) for piece in pieces)
        flat = encode_blocks(self._encoding, sources, rows, self._precision)
        assert block.targets is not None
        targets = model.scaling.to_network(block.targets) if model.head.numeric else block.targets
        weights = self.weights(block)
        with np.errstate(over="ignore"):  # the run reports such targets as divergence
            patterns = Patterns(
                flat,
                np.pad(targets.astype(self._precision).ravel(), (0, padded(1))),
                np.zeros(0, self._precision) if weights is None else weights.astype(self._precision),
                np.pad(np.array(model.scaling.scale) / self.unit, (0, padded(1))).astype(self._precision),
                len(model.features),
                targets.shape[1] > len(model.targets),  # a teacher's probability for each class
            )
        tickets = self._splitter.tickets(block, numbers, self.share) if 0 < self.share < 1 else np.zeros(rows)
        if (
            self._splitter.by_time and not self._apart
        ):  # only the latest rows judge; the other folds' members learn them too
            tickets[tickets >= self.share] = np.nan
        return Chunk(patterns, numbers, tickets, self.share, self.folds)
