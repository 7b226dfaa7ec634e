"""The numbers that the columns' kinds derive, as the model keeps them and as training rows get them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarule.data.dataset import Dataset
from deltarule.data.kinds import READERS, AnyDerived
from deltarule.data.schema import Block, Floats
from deltarule.training.encoding.out_of_fold import FOLDS, OutOfFold


@dataclass(frozen=True)
class Statistics:
    derived: tuple[AnyDerived, ...]  # learnt from every row: what the model keeps
    without: tuple[tuple[AnyDerived, ...], ...] = ()  # for each fold
    evidence: OutOfFold | None = None

    @classmethod
    def of(cls, found: Sequence[Sequence[Any]], evidence: OutOfFold) -> Statistics:
        """From each derived number's versions: one for each fold and then the model's, or one for all."""
        whole = tuple(versions[-1] for versions in found)
        if all(len(versions) == 1 for versions in found):
            return cls(whole)
        without = tuple(tuple(versions[fold % len(versions)] for versions in found) for fold in range(FOLDS))
        return cls(whole, without, evidence)

    def sources(self, data: Dataset, block: Block, numbers: NDArray[np.int64]) -> Floats:
        """As `Model.sources`, for these rows of the training data."""
        if not self.derived:
            return block.inputs
        more = np.empty((len(numbers), len(self.derived)))
        folds = self.evidence.folds_of(block, numbers) if self.evidence else np.zeros(len(numbers), np.intp)
        for fold, derived in enumerate(self.without or [self.derived]):
            rows = block.pick(folds == fold)
            more[folds == fold] = np.column_stack([each.of(rows, data.schema) for each in derived])
        return np.column_stack([block.inputs, more])


def learn_statistics(data: Dataset, seed: int, *, thrifty: bool = False) -> Statistics:
    evidence, kinds = OutOfFold(data, seed, thrifty=thrifty), [column.kind for column in data.schema.inputs]
    found: list[Any] = []
    for kind, reader in READERS.items():
        found += reader.derive([j for j, each in enumerate(kinds) if each is kind], evidence)
    return Statistics.of(found, evidence)
