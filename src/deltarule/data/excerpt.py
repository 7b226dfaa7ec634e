"""Some of a dataset's rows, held in memory, for trial runs."""

from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

from deltarule.data.dataset import Dataset
from deltarule.data.sampling import sample_spans
from deltarule.data.schema import Block
from deltarule.data.store import Span, rows_of, spans_at


class Excerpt(Dataset):
    """It keeps the whole's schema and ranges, so that it gives the same columns. It can be pickled."""

    fingerprint = ""  # no run on it is resumed

    def __init__(self, whole: Dataset, block: Block) -> None:
        assert block.targets is not None
        self.block, self.targets, self.rows = block, block.targets, len(block.inputs)
        self.schema, self.label, self.notes, self.warnings = whole.schema, whole.label, [], []
        self.input_extent, self.target_extent = whole.input_extent, whole.target_extent
        self.time = whole.time
        self.table_rows, self.class_counts = whole.table_rows, whole.schema.count_classes([self.targets])

    @classmethod
    def drawn_from(cls, data: Dataset, count: int, seed: int) -> Excerpt:
        """All the rows or, where there are more than count, a random sample in the file's order."""
        return cls(data, data.take(sample_spans(data.rows, count, seed)))

    @classmethod
    def of(cls, data: Dataset, chosen: NDArray[Any]) -> Excerpt:
        """The rows with these numbers, which must rise."""
        return cls(data, data.take(spans_at(chosen)))

    def only(self, chosen: NDArray[Any]) -> Excerpt:
        return Excerpt(self, self.block.pick(chosen))

    def take(self, spans: Iterable[Span]) -> Block:
        return self.block.pick(rows_of([(start, min(stop, self.rows)) for start, stop in spans]))
