"""The training rows, encoded: whole if they fit in memory, otherwise a chunk at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.data.schema import Block
from deltarule.engine.layout import Array, Patterns, padded
from deltarule.model.features import encode_blocks
from deltarule.model.model import Model
from deltarule.settings.training import Plan

RESIDENT_BYTES = 96 * 2**20  # encoded rows up to this size are kept from cycle to cycle
CHUNK_BYTES = 16 * 2**20
PAGES = 512  # in a chunk: runs of neighbouring rows, drawn from all over a shuffled file
GOLDEN = (math.sqrt(5) - 1) / 2

Spans = list[tuple[int, int]]


def _numbers(spans: Spans) -> Array:
    return np.concatenate([np.arange(*span) for span in spans])


def _held(tickets: Array, member: int, share: float) -> Array:
    return (tickets + member * share) % 1 < share if share else np.zeros(len(tickets), bool)


@dataclass
class Chunk:
    patterns: Patterns
    rows: int
    tickets: Array  # in [0, 1) for a row that may be held out; NaN for one that may not
    share: float
    _splits: dict[int, tuple[Array, Array]] = field(default_factory=dict)

    def split(self, member: int) -> tuple[Array, Array]:
        """The rows that this member learns from, and those it holds out. Members hold out different rows."""
        if not self.share:
            member = 0
        if member not in self._splits:
            held = _held(self.tickets, member, self.share)
            self._splits[member] = np.flatnonzero(~held), np.flatnonzero(held)
        return self._splits[member]

    def inputs(self, features: int) -> Array:
        return self.patterns.inputs[: self.rows * features].reshape(self.rows, features)

    def targets(self, columns: int) -> Array:
        return self.patterns.targets[: self.rows * columns].reshape(self.rows, columns)


class Chunks:
    """A share of 1 holds out every row, as for a validation file."""

    def __init__(self, data: Dataset, model: Model, plan: Plan, share: float) -> None:
        self.data, self._parts, self._plan, self._share = data, model, plan, share
        self._table = model.features.for_engine(len(model.schema.inputs))
        self._precision = model.networks[0].precision
        self.unit = max(map(abs, model.scaling.scale))  # errors come from the engine in this unit

        columns = len(model.schema.inputs) + len(model.schema.targets)
        encoded = (len(model.features) + len(model.schema.targets) + 8) * np.dtype(self._precision).itemsize
        self._length = max(1, CHUNK_BYTES // max(encoded, 8 * columns))
        self.count = 1 if data.rows * encoded <= RESIDENT_BYTES else -(-data.rows // self._length)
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

    def never_held(self, index: int, members: int) -> Array:
        """The numbers of the rows, in a chunk of the first cycle, that the first members all learn from."""
        spans = self._spans(index, 0)
        targets = self.data.take(spans).targets
        assert targets is not None
        tickets = self._tickets(spans, targets[:, 0])
        held = [_held(tickets, member, self._share) for member in range(members)]
        return _numbers(spans)[~np.any([np.zeros(len(tickets), bool), *held], axis=0)]

    def _spans(self, index: int, cycle: int | None) -> Spans:
        rows = self.data.rows
        if self.count == 1 or cycle is None or not self._plan.shuffle:
            return [(rows * index // self.count, rows * (index + 1) // self.count)]
        # The file is cut into equal stretches and each gives a page, so a sorted file gives even chunks.
        turns = np.random.default_rng([self._plan.seed, cycle]).integers(self.count, size=PAGES)
        pages = np.arange(PAGES) * self.count + (turns + index) % self.count
        cuts = [(page * rows // (PAGES * self.count)).tolist() for page in (pages, pages + 1)]
        return [(start, stop) for start, stop in zip(*cuts, strict=True) if start < stop]

    def _encode(self, spans: Spans) -> Chunk:
        rows = sum(stop - start for start, stop in spans)
        pieces = [spans]
        if self.count == 1:  # raw rows can be twice the size of encoded ones, so take a few at a time
            pieces = [[(start, min(start + self._length, rows))] for start in range(0, rows, self._length)]
        rest: list[Block] = []

        def inputs() -> Iterator[Array]:
            for piece in pieces:
                block = self.data.take(piece)
                rest.append(block._replace(inputs=np.zeros(0)))
                yield block.inputs

        flat = encode_blocks(self._table, inputs(), rows, self._precision)
        targets = np.concatenate([block.targets for block in rest])
        given = [block.weights for block in rest if block.weights is not None]
        weights = self._weights(np.concatenate(given) if given else None, targets)
        scaling, tickets = self._parts.scaling, self._tickets(spans, targets[:, 0])
        if not self._parts.schema.classes:
            targets = scaling.to_network(
                np.clip(targets, *self._plan.limits) if self._plan.limits else targets
            )
        with np.errstate(over="ignore"):  # the run reports such targets as divergence
            patterns = Patterns(
                flat,
                np.pad(targets.astype(self._precision).ravel(), (0, padded(1))),
                weights.astype(self._precision),
                np.pad(np.array(scaling.scale) / self.unit, (0, padded(1))).astype(self._precision),
            )
        return Chunk(patterns, rows, tickets, self._share)

    def _weights(self, given: Array | None, targets: Array) -> Array:
        """Row weights with a mean near 1, so that they leave the rate's meaning alone."""
        weights = None
        if given is not None and self.data.sample.weights is not None:
            weights = given / self.data.sample.weights.mean()
        if self._plan.balance and (counts := self.data.class_counts) is not None:
            even = counts.sum() / np.count_nonzero(counts) / counts[targets[:, 0].astype(int)]
            weights = even if weights is None else weights * even
        return np.zeros(0) if weights is None else weights

    def _tickets(self, spans: Spans, targets: Array) -> Array:
        if self._share in (0, 1):
            return np.zeros(len(targets), np.float32)
        rng = np.random.default_rng(self._plan.seed)
        if self.count == 1:  # evenly along the rows in order of target, which stratifies
            order = np.lexsort((rng.random(len(targets)), targets))
            ranks = np.arange(len(targets))
            tickets = np.empty(len(targets))
            tickets[order] = ((ranks + rng.integers(2**20) + 0.5) * self._share) % 1
        else:  # evenly along the file
            tickets = (_numbers(spans) * GOLDEN + rng.random()) % 1
        if (counts := self.data.class_counts) is not None:  # a rare class must not be held out whole
            tickets[counts[targets.astype(int)] < (2 if self.count == 1 else 10)] = np.nan
        return tickets
