"""What a column's kind may learn from the targets, and from which rows.

Whatever is learnt is learnt again without each fold. A training row is given the version that never
saw it, so that its own target cannot leak into its inputs.
"""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from deltarule.data.dataset import Dataset
from deltarule.data.schema import Block, Floats
from deltarule.data.splits import Splitter
from deltarule.data.store import Span

FOLDS = 6  # each version learns from enough of the rows to be nearly the model's
MOST_OUTPUTS = 24  # that get statistics of their own: the first targets, or the commonest classes


class Outputs:
    """The targets as standardised numbers, with one for each class; 0 where a target is missing."""

    def __init__(self, data: Dataset) -> None:
        schema, counts = data.schema, data.class_counts
        self._classes = counts is not None
        if counts is None:
            self._chosen = np.arange(len(schema.targets))[:MOST_OUTPUTS]
        else:  # of two classes, either tells all
            self._chosen = np.argsort(-counts, kind="stable")[: 1 if len(counts) == 2 else MOST_OUTPUTS]
        self.names = [schema.outputs[k] for k in self._chosen]
        self._size = np.abs(np.nan_to_num(sample := self._raw(data.sample))).max(axis=0) + 1e-300
        sample = np.ma.masked_invalid(sample / self._size)
        self._mean, self._deviation = sample.mean(axis=0).filled(0), sample.std(axis=0).filled(0) + 1e-300

    def _raw(self, block: Block) -> Floats:
        assert block.targets is not None
        return (block.targets == self._chosen) * 1.0 if self._classes else block.targets[:, self._chosen]

    def __call__(self, block: Block) -> Floats:
        return np.nan_to_num((self._raw(block) / self._size - self._mean) / self._deviation)


class OutOfFold:
    def __init__(self, data: Dataset, seed: int, *, thrifty: bool) -> None:
        """With `thrifty`, even a middling number of categories counts as many."""
        self.schema, self.rows, self.sample = data.schema, data.rows, data.sample
        self._data, self.input_extent, self.thrifty = data, data.input_extent, thrifty
        self._splitter = Splitter(data, seed + 1)  # other folds than those of validation
        version, fold = np.arange(FOLDS + 1)[:, None], np.arange(FOLDS)
        # Which folds each version learns from. The last is the model's, and the past knows no future.
        self.learns = (version < fold) | (version == FOLDS) if self._splitter.by_time else version != fold

    @cached_property
    def _outputs(self) -> Outputs:
        return Outputs(self._data)

    @property
    def output_names(self) -> list[str]:
        return self._outputs.names

    @cached_property
    def sample_outputs(self) -> Floats:
        return self._outputs(self.sample)

    def take(self, spans: Iterable[Span]) -> Block:
        return self._data.take(spans)

    def outputs(self, block: Block) -> Floats:
        return self._outputs(block)

    def folds_of(self, block: Block, numbers: NDArray[np.int64]) -> NDArray[np.intp]:
        """`numbers` are the rows' places in the data."""
        return self._all[numbers] if len(self.sample.inputs) == self.rows else self._dealt(block, numbers)

    @cached_property
    def _all(self) -> NDArray[np.intp]:
        return self._dealt(self.sample, np.arange(self.rows))

    def _dealt(self, block: Block, numbers: NDArray[np.int64]) -> NDArray[np.intp]:
        return (np.nan_to_num(self._splitter.tickets(block, numbers, 1 / FOLDS)) * FOLDS).astype(np.intp)
