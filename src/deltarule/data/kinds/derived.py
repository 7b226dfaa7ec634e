"""Numbers that are worked out from a column, and what a column's kind may learn them from."""

from collections.abc import Iterable
from typing import Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import Block, Extent, Floats, Schema
from deltarule.data.store import Span


class Derived(msgspec.Struct, frozen=True, tag_field="kind", tag=str.lower):
    """A number that is worked out from one input column, for features to be functions of."""

    source: int  # an index into the schema's inputs
    name: str

    def of(self, block: Block, schema: Schema) -> Floats:
        raise NotImplementedError

    def fits(self, schema: Schema) -> bool:
        return 0 <= self.source < len(schema.inputs)


class Evidence(Protocol):
    """The training rows, in folds. Whatever is learnt from their targets is learnt in several versions."""

    schema: Schema
    rows: int
    sample: Block
    input_extent: Extent
    thrifty: bool  # whether to target-encode wherever that may pay
    learns: NDArray[np.bool_]  # [versions, folds]: the folds that each version may learn from

    @property
    def output_names(self) -> list[str]: ...

    @property
    def sample_outputs(self) -> Floats: ...

    def take(self, spans: Iterable[Span]) -> Block: ...

    def outputs(self, block: Block) -> Floats:
        """The targets as standardised numbers, with one for each class."""

    def folds_of(self, block: Block, numbers: NDArray[np.int64]) -> NDArray[np.intp]:
        """The fold of each row, given the rows' places in the data."""
