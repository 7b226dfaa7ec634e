"""Target encoding: each category's frequency and mean targets, for a column that has many.

Whole numbers that recur, such as the numbers of stores, may be categories too.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from deltarule.data.kinds.derived import Derived, Evidence
from deltarule.data.schema import Block, Column, Floats, Schema
from deltarule.data.store import spans_of

FEW, SOME = 12, 100  # categories; a column with no more is never target-encoded, by auto and by other methods
# Among many categories, one with fewer rows may be a person, whose name and target a model must not hold.
MANY, FEWEST_ROWS = 30, 3
MOST_UNITS = 240  # indicators, for all the columns of many categories together
FREQUENCY = "frequency"
MOST_IDENTIFIERS = 8  # columns; each adds features
MOST_TRIED = 200  # columns that are looked at for identifiers, since each must be sorted
BEYOND_CHANCE = 3.0  # standard errors, by which neighbouring numbers must differ in their targets
MISSING, UNSEEN = -2, -1  # places among a Lookup's values


class Lookup(Derived, frozen=True, dict=True):
    """A number for each category, such as its mean target."""

    values: tuple[float, ...]  # by the labels' or keys' order, then for a missing value, then for any other
    keys: tuple[float, ...] = ()  # rising; the categories of a column of numbers

    def of(self, block: Block, schema: Schema) -> Floats:
        return self._values[self.places(block.inputs[:, self.source])]

    def places(self, raw: Floats) -> NDArray[np.intp]:
        """Where the values for these raw numbers lie."""
        if not self.keys:
            return np.nan_to_num(raw, nan=MISSING).astype(np.intp)
        places = np.searchsorted(self._keys[:-1], raw)
        return np.where(self._keys[places] == raw, places, np.where(np.isnan(raw), MISSING, UNSEEN))

    def fits(self, schema: Schema) -> bool:
        if not super().fits(schema) or bool(self.keys) == bool(labels := schema.inputs[self.source].labels):
            return False
        return len(self.values) == len(labels or self.keys) + 2 and bool((np.diff(self._keys) >= 0).all())

    @cached_property
    def _values(self) -> Floats:
        return np.array(self.values)

    @cached_property
    def _keys(self) -> Floats:
        return np.array(self.keys)


def encode_categories(sources: list[int], evidence: Evidence) -> Iterator[list[Lookup]]:
    """Every version of each Lookup, for the columns that have many labels."""
    sizes = {j: len(evidence.schema.inputs[j].labels or ()) for j in sources}
    few = FEW if evidence.thrifty or sum(sizes.values()) > 10 * SOME else SOME
    most = max(few, units_each(sizes.values()))
    return relearn([blank_lookup(j, size) for j, size in sizes.items() if size > most], evidence)


def encode_identifiers(sources: list[int], evidence: Evidence) -> Iterator[list[Lookup]]:
    """The same, for the columns of whole numbers that may be identifiers."""
    found = []
    for j in sources[:MOST_TRIED] if evidence.thrifty else ():
        raw = evidence.sample.inputs[:, j]
        if len(keys := recurring(raw, evidence.schema.inputs[j])) > FEW:
            lookup = blank_lookup(j, len(keys), tuple(keys.tolist()))
            found.append((_disorder(lookup.places(raw), evidence.sample_outputs), lookup))
    found.sort(key=lambda pair: -pair[0])
    chosen = [lookup for score, lookup in found[:MOST_IDENTIFIERS] if score > BEYOND_CHANCE]
    most = units_each(len(lookup.keys) for lookup in chosen)
    every = relearn(chosen, evidence)
    return (versions for versions in every if versions[0].name == FREQUENCY or len(versions[0].keys) > most)


def units_each(sizes: Iterable[int]) -> int:
    """How many of a column's categories get an indicator, where the columns have so many categories.

    A column that needs no more gets no mean targets. Beside a full set of indicators, those would let a
    model work out a training row's own target.
    """
    return MOST_UNITS // max(1, sum(size > FEW for size in sizes))


def recurring(raw: Floats, column: Column) -> Floats:
    """The values that have enough rows to be categories; none unless they are whole and fill most rows."""
    if not np.isin(raw[raw % 1 > 0], column.stand_ins).all():
        return np.zeros(0)
    values, counts = np.unique(raw[~np.isnan(raw)].astype(float), return_counts=True)
    common = counts >= FEWEST_ROWS
    return values[common] if 2 * counts[common].sum() > counts.sum() else np.zeros(0)


def blank_lookup(source: int, size: int, keys: tuple[float, ...] = ()) -> Lookup:
    return Lookup(source, FREQUENCY, (0.0,) * (size + 2), keys)


def _disorder(places: NDArray[np.intp], outputs: Floats) -> float:
    """By how many standard errors each number's mean target is off the line between its two neighbours'.

    A quantity's effect is smooth, and an identifier's is not.
    """
    places, outputs = places[places >= 0], outputs[places >= 0]
    counts = np.bincount(places)
    means = np.column_stack([np.bincount(places, each) for each in outputs.T]) / counts[:, None]
    squares = np.bincount(places, np.square(outputs - means[places]).sum(axis=1))
    # Where the targets scatter more than usual, so do their means.
    nearby = np.convolve(squares, [1, 1, 1], "valid") / np.maximum(
        np.convolve(counts - 1, [1, 1, 1], "valid"), 1
    )
    within = np.maximum(nearby, squares.sum() / (len(places) - len(counts))) + 1e-12
    bends = np.square(np.diff(means, 2, axis=0)).sum(axis=1)
    by_chance = within * np.convolve(1 / counts, [1, 4, 1], "valid")
    return float((np.mean(bends / by_chance) - 1) * np.sqrt(len(bends)) / 2)  # as for overlapping χ² terms


def relearn(columns: list[Lookup], evidence: Evidence) -> Iterator[list[Lookup]]:
    """Every version of each Lookup, for the categories that these have."""
    for column, sums in zip(columns, _sums(columns, evidence), strict=True):
        yield from _effects(column, np.tensordot(evidence.learns, sums, 1), evidence.output_names)


def _sums(columns: list[Lookup], evidence: Evidence) -> list[Floats]:
    """For each column, [folds, categories as a Lookup has them, the rows then each output's sum]."""
    count = evidence.learns.shape[1]
    sums = [np.zeros((count, len(column.values), 1 + len(evidence.output_names))) for column in columns]
    usual = 1.0 if evidence.sample.weights is None else evidence.sample.weights.mean()
    for span in spans_of(evidence.rows, len(evidence.schema.inputs)) if columns else ():
        block = evidence.take([span])
        folds = evidence.folds_of(block, np.arange(*span))
        terms = np.insert(evidence.outputs(block), 0, 1.0, axis=1)
        terms *= 1.0 if block.weights is None else block.weights[:, None] / usual
        for column, total in zip(columns, sums, strict=True):
            size = len(column.values)
            cells = folds * size + column.places(block.inputs[:, column.source]) % size
            for k, term in enumerate(terms.T):
                total[..., k] += np.bincount(cells, term, count * size).reshape(count, size)
    return list(sums)


def _effects(column: Lookup, sums: Floats, names: list[str]) -> Iterator[list[Lookup]]:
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
    frequencies = np.log1p(counts[-1, :, 0])
    frequencies[UNSEEN] = 0  # the rare labels are many together, but each is as good as unseen

    def lookup(name: str, values: Floats) -> Lookup:
        return Lookup(column.source, name, tuple(values.round(4).tolist()), column.keys)

    yield [lookup(FREQUENCY, frequencies)]
    for name, versions in zip(names, effects.transpose(2, 0, 1), strict=True):
        yield [lookup(name, values) for values in versions]
