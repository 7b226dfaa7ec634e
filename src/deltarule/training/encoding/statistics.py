"""The numbers that the columns' kinds derive, as the model keeps them and as training rows get them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarule.data.dataset import Dataset
from deltarule.data.kinds import KINDS, AnyDerived, kind_of
from deltarule.data.kinds.category_effects import Lookup
from deltarule.data.out_of_fold import FOLDS, OutOfFold
from deltarule.data.schema import Block, Floats

MOST_UNITS = 240  # for all the columns whose categories have effects


@dataclass(frozen=True)
class Statistics:
    derived: tuple[AnyDerived, ...]  # learnt from every row: what the model keeps
    units: dict[int, list[int]] = field(default_factory=dict)  # a column's categories, if not all have a unit
    without: tuple[tuple[AnyDerived, ...], ...] = ()  # for each fold
    evidence: OutOfFold | None = None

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
    evidence, kinds = OutOfFold(data, seed, thrifty=thrifty), list(map(kind_of, data.schema.inputs))
    found: list[Any] = []
    for kind in KINDS.values():
        found += kind.derive([j for j, each in enumerate(kinds) if each is kind], evidence)
    whole = tuple(versions[-1] for versions in found)
    if all(len(versions) == 1 for versions in found):
        return Statistics(whole)
    without = tuple(tuple(versions[fold % len(versions)] for versions in found) for fold in range(FOLDS))
    return Statistics(whole, _units(whole), without, evidence)


def _units(derived: tuple[AnyDerived, ...]) -> dict[int, list[int]]:
    """The commonest categories, of those with three rows or more."""
    frequencies = {each.source: each.values[:-2] for each in reversed(derived) if isinstance(each, Lookup)}
    units = {}
    for j, logs in frequencies.items():
        common = np.argsort(np.negative(logs), kind="stable")[: MOST_UNITS // len(frequencies)]
        units[j] = sorted(k for k in common.tolist() if logs[k] > np.log1p(2.5))
    return units
