"""What a column of many categories gives: each category's frequency, and its mean targets."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from deltarule.data.kinds.kind import Derived
from deltarule.data.schema import Block, Floats, Schema
from deltarule.data.store import spans_of

if TYPE_CHECKING:
    from deltarule.data.out_of_fold import OutOfFold

FEW, SOME = 12, 100  # categories; a column with more has effects


class Lookup(Derived, frozen=True):
    """A number for each category, such as its mean target."""

    values: tuple[float, ...]  # by the labels' order, then for a missing value, then for any other

    def of(self, block: Block, schema: Schema) -> Floats:
        return np.array(self.values)[np.nan_to_num(block.inputs[:, self.source], nan=-2).astype(np.intp)]

    def fits(self, schema: Schema) -> bool:
        return super().fits(schema) and len(self.values) == len(schema.inputs[self.source].labels or ()) + 2


def learn_effects(sources: list[int], evidence: "OutOfFold") -> Iterator[list[Lookup]]:
    """Every version of each Lookup. A column's first is its frequency."""
    sizes = {j: len(evidence.data.schema.inputs[j].labels or ()) for j in sources}
    few = FEW if evidence.thrifty or sum(sizes.values()) > 10 * SOME else SOME
    many = {j: size + 2 for j, size in sizes.items() if size > few}
    for j, sums in _sums(many, evidence).items():
        yield from _effects(j, np.tensordot(evidence.learns, sums, 1), evidence.outputs.names)


def _sums(sizes: dict[int, int], evidence: "OutOfFold") -> dict[int, Floats]:
    """For each column, [folds, categories as a Lookup has them, the rows then each output's sum]."""
    data, count = evidence.data, evidence.learns.shape[1]
    sums: dict[int, Floats] = {
        j: np.zeros((count, size, 1 + len(evidence.outputs.names))) for j, size in sizes.items()
    }
    usual = 1.0 if data.sample.weights is None else data.sample.weights.mean()
    for span in spans_of(data.rows, len(data.schema.inputs)) if sizes else ():
        block = data.take([span])
        folds, terms = (
            evidence.folds_of(block, np.arange(*span)),
            np.insert(evidence.outputs(block), 0, 1.0, axis=1),
        )
        terms *= 1.0 if block.weights is None else block.weights[:, None] / usual
        for j, size in sizes.items():
            cells = folds * size + np.nan_to_num(block.inputs[:, j], nan=-2).astype(np.intp) % size
            for k, term in enumerate(terms.T):
                sums[j][..., k] += np.bincount(cells, term, count * size).reshape(count, size)
    return sums


def _effects(source: int, sums: Floats, names: list[str]) -> Iterator[list[Lookup]]:
    """Mean targets, shrunk as far as the categories differ only by chance."""
    counts = sums[..., :1]
    rows = np.maximum(counts.sum(axis=1, keepdims=True), 2.0)
    totals = sums[..., 1:] - counts * sums[..., 1:].sum(axis=1, keepdims=True) / rows
    # A one-way analysis of variance, of targets whose whole variance is 1.
    groups = np.count_nonzero(counts, axis=1)[:, None]
    between = (totals**2 / np.maximum(counts, 1e-9)).sum(axis=1, keepdims=True)
    within = np.clip((rows - between) / np.maximum(rows - groups, 1), 0.01, 1)
    real = (between - (groups - 1) * within) / np.maximum(
        rows - (counts**2).sum(axis=1, keepdims=True) / rows, 1
    )
    effects = totals / (counts + within / np.clip(real, within / 300, 1))
    shares = np.log1p(counts * rows[-1] / rows)
    for name, values in zip(["frequency", *names], np.dstack([shares, effects]).T, strict=True):
        yield [Lookup(source, name, tuple(version.round(4).tolist())) for version in values.T]
