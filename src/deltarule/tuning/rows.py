"""Rows held in memory, which can be divided and sent to another machine."""

from collections.abc import Iterable

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.data.schema import Block
from deltarule.data.store import Span
from deltarule.engine.layout import Array

MOST_ROWS = 50_000
MOST_CELLS = 2**23  # 64 MB
FEWEST_ROWS = 500  # however wide they are


class Rows(Dataset):
    """Some rows of a dataset. They keep its schema and ranges, so every fold has the same columns."""

    fingerprint = ""  # no run on them is resumed

    def __init__(self, whole: Dataset, block: Block) -> None:
        assert block.targets is not None
        self.block, self.targets, self.rows = block, block.targets, len(block.inputs)
        self.schema, self.label, self.notes = whole.schema, whole.label, []
        self.input_extent, self.target_extent = whole.input_extent, whole.target_extent
        self.class_counts = None
        if classes := whole.schema.classes:
            self.class_counts = np.bincount(self.targets[:, 0].astype(int), minlength=len(classes))

    @classmethod
    def drawn_from(cls, data: Dataset, seed: int) -> "Rows":
        """All the rows or, where they are too many, a random sample in the file's order."""
        width = len(data.schema.inputs) + len(data.schema.targets)
        count = min(MOST_ROWS, max(FEWEST_ROWS, MOST_CELLS // width))
        if data.rows <= count:
            return cls(data, data.take([(0, data.rows)]))
        chosen = np.sort(np.random.default_rng(seed).choice(data.rows, count, replace=False))
        return cls(data, data.take((row, row + 1) for row in chosen.tolist()))

    def only(self, chosen: Array) -> "Rows":
        return Rows(self, self._pick(chosen))

    def take(self, spans: Iterable[Span]) -> Block:
        every = np.arange(self.rows)
        return self._pick(np.concatenate([every[start:stop] for start, stop in spans]))

    def _pick(self, chosen: Array) -> Block:
        inputs, _, weights, _ = self.block
        return Block(inputs[chosen], self.targets[chosen], None if weights is None else weights[chosen])
