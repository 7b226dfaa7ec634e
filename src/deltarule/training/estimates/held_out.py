"""Answers to rows that the networks did not learn from."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from deltarule.data.excerpt import Excerpt
from deltarule.data.schema import Block
from deltarule.data.splits import in_fold
from deltarule.engine.layout import Array
from deltarule.model.heads import Head
from deltarule.model.network import Network, Passes
from deltarule.training.chunks import Chunks
from deltarule.training.run import Run

ROWS = 2_000, 20_000  # the fewest and most that a sample may have, of those held out and of the others
MOST_CELLS = 2**23
MOST_CHUNKS = 16
SLICE = 480


class HeldOut(NamedTuple):
    """Each row is here once, with its real targets and weight."""

    block: Block
    answers: Array  # in the user's units

    @classmethod
    def joined(cls, pieces: Iterable["HeldOut"]) -> "HeldOut":
        blocks, answers = zip(*pieces, strict=True)
        return cls(Block.joined(list(blocks)), np.concatenate(answers))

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


class Rows(NamedTuple):
    """A sample of a run's rows, as its networks met them."""

    block: Block
    sources: Array
    weights: Array  # as in training, so with any balance
    folds: Array  # [folds, rows]: whether each holds the row out

    @property
    def held(self) -> Array:
        return np.flatnonzero(self.folds.any(axis=0))

    def outputs(self, inputs: Array, members: Iterable[tuple[int, Network]]) -> Array:
        """For each held row, the mean output of the networks, given with their folds, that held it out."""
        total: Any = 0.0
        count = np.zeros((len(inputs), 1))
        for fold, network in members:
            passes, rows = Passes(network, SLICE), np.flatnonzero(self.folds[fold])
            outputs = np.zeros((len(inputs), network.sizes[-1]))
            for some in np.split(rows, range(SLICE, len(rows), SLICE)):
                outputs[some] = passes.forward(inputs[some])
            total, count = total + outputs, count + self.folds[fold, :, None]
        return total[self.held] / count[self.held]


def sample_rows(run: Run) -> Rows:
    """Every row of a small table. Of a large one, a sample in which held rows have their own quota."""
    assert run.held_out
    model = run.setup.model
    most = int(np.clip(MOST_CELLS // (len(model.features) + 2 * model.head.width), *ROWS))
    pieces = [_drawn(chunks, most, run.held_out) for chunks in dict.fromkeys([run.chunks, run.held_out])]
    blocks, sources, weights, folds = zip(*pieces, strict=True)
    if len({block.weights is None for block in blocks}) > 1:  # a validation file has no weights
        blocks = tuple(b._replace(weights=np.ones(len(b.inputs))) for b in blocks)
    plain = [block._replace(times=None, groups=None) for block in blocks]
    return Rows(Block.joined(plain), np.concatenate(sources), np.concatenate(weights), np.hstack(folds))


def _drawn(chunks: Chunks, most: int, judge: Chunks) -> Rows:
    found = [
        (c.numbers, c.tickets) for c in (chunks.get(k, 0) for k in range(min(chunks.count, MOST_CHUNKS)))
    ]
    numbers, tickets = map(np.concatenate, zip(*found, strict=True))
    folds = np.array([in_fold(tickets, fold, chunks.share) for fold in range(judge.folds)])
    rng, held = np.random.default_rng(0), folds.any(axis=0)
    chosen = np.concatenate([rng.permutation(np.flatnonzero(side))[:most] for side in (held, ~held)])
    chosen = chosen[np.argsort(numbers[chosen])]
    block = Excerpt.of(chunks.data, numbers[chosen]).block
    weights = chunks.weights(block)
    weights = np.ones(len(chosen)) if weights is None else weights
    return Rows(block, chunks.sources(block, numbers[chosen]), weights, folds[:, chosen])
