"""The rows that the networks did not learn from, and the predictions for them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from deltarule.data.excerpt import Excerpt
from deltarule.data.schema import Block
from deltarule.data.splits import in_fold
from deltarule.engine.layout import Array
from deltarule.model.heads import Head
from deltarule.training.chunks import Chunks

ROWS = 2_000, 20_000  # the fewest and most that a sample may have, of those held out and of the others
MOST_CELLS = 2**23  # in a sample, to bound its memory
MOST_CHUNKS = 16  # that a sample is drawn from; each has rows from all over the file


class HeldOut(NamedTuple):
    """Each row is here once, with its real targets and weight."""

    block: Block
    answers: Array  # in the user's units
    clusters: Array | None = None  # equal for rows that are not independent of each other

    @classmethod
    def joined(cls, pieces: Iterable[HeldOut]) -> HeldOut:
        blocks, answers, clusters = zip(*pieces, strict=True)
        return cls(
            Block.joined(list(blocks)),
            np.concatenate(answers),
            None if clusters[0] is None else np.concatenate(clusters),
        )

    def pick(self, rows: Array) -> HeldOut:
        """Without the inputs, which scores do not need."""
        block = self.block._replace(inputs=self.block.inputs[:, :0], texts=None)
        return HeldOut(block.pick(rows), self.answers[rows])

    def scores(self, head: Head) -> dict[str, Any]:
        assert self.block.targets is not None
        scores = head.scores()
        scores.add(self.answers, self.block.targets, self.block.weights)
        return {name: value for name, value in scores.summary().items() if name != "confusion"}

    def unexplained(self, head: Head) -> float:
        """The error over that of always guessing the mean; with several outputs, their root mean square."""
        assert self.block.targets is not None
        expected = np.ma.masked_invalid(head.expected(self.block.targets))
        size, weights = np.abs(expected).max() or 1.0, self.block.weights
        misses, spread = (
            np.ma.filled(np.ma.average(((guess - expected) / size) ** 2, axis=0, weights=weights), 0)
            for guess in (self.answers, np.ma.average(expected, axis=0, weights=weights))
        )
        return float(np.sqrt(np.mean(misses[spread > 0] / spread[spread > 0]))) if spread.any() else 1.0


class FoldSample(NamedTuple):
    """A sample of the training rows and of any validation rows from elsewhere, as the networks meet them."""

    block: Block
    sources: Array
    targets: Array  # as the networks are to give them: scaled numbers, or classes
    weights: Array  # as in training, so with any balance
    folds: Array  # [folds, rows]: whether each holds the row out
    training: Array  # whether each is a training row

    @property
    def held(self) -> Array:
        return np.flatnonzero(self.folds.any(axis=0))

    def held_by(self, member: int) -> Array:
        return np.flatnonzero(self.folds[member % len(self.folds)])

    def learnt_by(self, member: int) -> Array:
        return np.flatnonzero(~self.folds[member % len(self.folds)])

    def pooled(self, outputs: Sequence[Array], first: int = 0) -> Array:
        """For each held row, the mean of the outputs of the members that held it out.

        The members are numbered from `first`, and each gives its outputs for the rows that it held out.
        """
        total, count = np.zeros((len(self.sources), outputs[0].shape[1])), np.zeros((len(self.sources), 1))
        for member, own in enumerate(outputs, first):
            rows = self.held_by(member)
            total[rows] += own
            count[rows] += 1
        held = self.held
        return total[held] / count[held]


def sample_folds(chunks: Chunks, apart: Chunks | None) -> FoldSample:
    """Every row of a small table. Of a large one, a sample in which held rows have their own quota."""
    encoder = chunks.encoder
    most = int(np.clip(MOST_CELLS // (len(encoder.features) + 2 * len(encoder.scaling.scale)), *ROWS))
    pieces = [_drawn(each, most, each is chunks) for each in (chunks, apart) if each]
    blocks, *arrays, folds, training = zip(*pieces, strict=True)
    if len({block.weights is None for block in blocks}) > 1:  # a validation file has no weights
        blocks = tuple(b._replace(weights=np.ones(len(b.inputs))) for b in blocks)
    block = Block.joined([each._replace(times=None, groups=None) for each in blocks]) if apart else blocks[0]
    sources, targets, weights = map(np.concatenate, arrays)
    return FoldSample(block, sources, targets, weights, np.hstack(folds), np.concatenate(training))


def _drawn(chunks: Chunks, most: int, training: bool) -> FoldSample:
    found = []
    for index in range(min(chunks.count, MOST_CHUNKS)):
        block, numbers = chunks.rows_of(index, 0)
        found.append((numbers, chunks.tickets(block, numbers)))
    numbers, tickets = map(np.concatenate, zip(*found, strict=True))
    folds = np.array([in_fold(tickets, fold, chunks.share) for fold in range(chunks.folds)])
    rng, held = np.random.default_rng(0), folds.any(axis=0)
    chosen = np.concatenate([rng.permutation(np.flatnonzero(side))[:most] for side in (held, ~held)])
    chosen = chosen[np.argsort(numbers[chosen])]
    block = Excerpt.of(chunks.data, numbers[chosen]).block
    assert block.targets is not None
    weights = chunks.weights(block)
    return FoldSample(
        block,
        chunks.sources(block, numbers[chosen]),
        chunks.encoder.targets(block.inputs, block.targets),
        np.ones(len(chosen)) if weights is None else weights,
        folds[:, chosen],
        np.full(len(chosen), training),
    )
