"""Numbers derived from dates, from columns of many categories and from free text.

Those that are learnt from the targets are learnt again without each fold of the rows. A training row is
given the version that never saw it, so that its own target cannot leak into its inputs.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Final

import numpy as np
from numpy.typing import NDArray

from deltarule.data.dataset import Dataset
from deltarule.data.derived import (
    DAY,
    HASH_BITS,
    LONGEST_TEXT,
    AnyDerived,
    Calendar,
    Lookup,
    TextScore,
    hashed_grams,
    texts_of,
)
from deltarule.data.excerpt import Excerpt
from deltarule.data.schema import Block, Floats
from deltarule.data.splits import Splitter
from deltarule.data.store import spans_of

CALENDAR: Final = ("month", "day", "weekday", "day of year", "hour")
TWO_YEARS = 729 * DAY
FOLDS = 6
MOST_OUTPUTS = 24  # that get statistics of their own: the first targets, or the commonest classes
FEW, SOME = 12, 100  # categories; a column with more has statistics, and units only for its commonest
MOST_UNITS = 600  # for all such columns together
TEXT_BYTES = 2**22  # of a column's texts, that its scores are learnt from
RIDGE, STEPS = 0.3, 20  # for a text's scores


@dataclass(frozen=True)
class Statistics:
    derived: tuple[AnyDerived, ...]  # learnt from every row: what the model keeps
    units: dict[int, list[int]] = field(default_factory=dict)  # a column's categories, if not all have a unit
    without: tuple[tuple[AnyDerived, ...], ...] = ()  # for each fold
    splitter: Splitter | None = None
    folds: NDArray[np.intp] | None = None  # of every row, unless the table is large

    def sources(self, data: Dataset, block: Block, numbers: NDArray[np.int64]) -> Floats:
        """As `Model.sources`, for these rows of the training data."""
        if not self.derived:
            return block.inputs
        more = np.empty((len(numbers), len(self.derived)))
        folds = self.folds_of(block, numbers) if self.without else np.zeros(len(numbers), np.intp)
        for fold, derived in enumerate(self.without or [self.derived]):
            rows = block.pick(folds == fold)
            more[folds == fold] = np.column_stack([each.of(rows, data.schema) for each in derived])
        return np.column_stack([block.inputs, more])

    def folds_of(self, block: Block, numbers: NDArray[np.int64]) -> NDArray[np.intp]:
        if self.folds is not None:
            return self.folds[numbers]
        assert self.splitter
        return (np.nan_to_num(self.splitter.tickets(block, numbers, 1 / FOLDS)) * FOLDS).astype(np.intp)


def learn_statistics(data: Dataset, seed: int, *, thrifty: bool = False) -> Statistics:
    """With `thrifty`, even a middling number of categories counts as many."""
    columns = data.schema.inputs
    few = FEW if thrifty or sum(len(column.labels or ()) for column in columns) > 10 * SOME else SOME
    many = [j for j, column in enumerate(columns) if len(column.labels or ()) > few]
    texts = [j for j, column in enumerate(columns) if column.kind == "text"]
    calendar = tuple(_calendar(data))
    if not (many or texts):
        return Statistics(calendar)

    splitter = Splitter(data, seed + 1)  # other folds than those of validation
    dealer = Statistics((), splitter=splitter)
    if len(data.sample.inputs) == data.rows:
        dealer = Statistics((), folds=dealer.folds_of(data.sample, np.arange(data.rows)))
    # Which folds each version learns from. The last version is the model's, and the past knows no future.
    others = np.arange(FOLDS + 1)[:, None] != np.arange(FOLDS)
    learns = others & (np.arange(FOLDS + 1)[:, None] < np.arange(FOLDS)) if splitter.by_time else others
    learns[-1] = True
    outputs = _Outputs(data)
    versions: list[list[AnyDerived]] = []
    units = {}
    for j, sums in zip(many, _category_sums(data, many, outputs, dealer), strict=True):
        versions += _category_effects(j, np.tensordot(learns, sums, 1), outputs.names)
        counts = sums[:, :-2, 0].sum(axis=0)
        common = np.argsort(-counts, kind="stable")[: min(2 * SOME, MOST_UNITS // len(many))]
        units[j] = sorted(common[counts[common] > 2].tolist())
    for j in texts:
        versions += _text_scores(data, j, outputs, dealer, learns)
    *without, whole = ((*calendar, *version) for version in zip(*versions, strict=True))
    return Statistics(whole, units, tuple(without), splitter, dealer.folds)


def _calendar(data: Dataset) -> Iterator[Calendar]:
    for j, column in enumerate(data.schema.inputs):
        for name in CALENDAR if column.kind == "date" and not column.clock else ():
            values = (part := Calendar(j, name)).of(data.sample, data.schema)
            # A month that was met once or never says nothing of its return.
            brief = data.input_extent.highest[j] - data.input_extent.lowest[j] < TWO_YEARS
            if np.fmin.reduce(values) < np.fmax.reduce(values) and not (name == "month" and brief):
                yield part


class _Outputs:
    """The targets as standardised numbers, with one for each class; 0 where a target is missing."""

    def __init__(self, data: Dataset) -> None:
        schema, counts = data.schema, data.class_counts
        self._classes = counts is not None
        if counts is None:
            self._chosen = np.arange(len(schema.targets))[:MOST_OUTPUTS]
        else:  # of two classes, either tells all
            self._chosen = np.argsort(-counts, kind="stable")[: 1 if len(counts) == 2 else MOST_OUTPUTS]
        names = schema.classes or [column.name for column in schema.targets]
        self.names = [str(names[k]) for k in self._chosen]
        self._size = np.abs(np.nan_to_num(sample := self._raw(data.sample))).max(axis=0) + 1e-300
        sample = np.ma.masked_invalid(sample / self._size)
        self._mean, self._deviation = sample.mean(axis=0).filled(0), sample.std(axis=0).filled(0) + 1e-300

    def _raw(self, block: Block) -> Floats:
        assert block.targets is not None
        return (block.targets == self._chosen) * 1.0 if self._classes else block.targets[:, self._chosen]

    def __call__(self, block: Block) -> Floats:
        return np.nan_to_num((self._raw(block) / self._size - self._mean) / self._deviation)


def _category_sums(data: Dataset, columns: list[int], outputs: _Outputs, dealer: Statistics) -> list[Floats]:
    """For each column, [folds, categories as a Lookup has them, the rows then each output's sum]."""
    sizes = [len(data.schema.inputs[j].labels or ()) + 2 for j in columns]
    sums: list[Floats] = [np.zeros((FOLDS, size, 1 + len(outputs.names))) for size in sizes]
    usual = 1.0 if data.sample.weights is None else data.sample.weights.mean()
    for span in spans_of(data.rows, len(data.schema.inputs)) if columns else ():
        block = data.take([span])
        folds, terms = dealer.folds_of(block, np.arange(*span)), np.insert(outputs(block), 0, 1.0, axis=1)
        terms *= 1.0 if block.weights is None else block.weights[:, None] / usual
        for j, size, total in zip(columns, sizes, sums, strict=True):
            cells = folds * size + np.nan_to_num(block.inputs[:, j], nan=-2).astype(np.intp) % size
            for k, term in enumerate(terms.T):
                total[..., k] += np.bincount(cells, term, FOLDS * size).reshape(FOLDS, size)
    return sums


def _category_effects(source: int, sums: Floats, names: list[str]) -> Iterator[list[AnyDerived]]:
    """Every version of each Lookup: mean targets, shrunk as far as the categories differ only by chance."""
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


def _text_scores(
    data: Dataset, source: int, outputs: _Outputs, dealer: Statistics, learns: NDArray[np.bool_]
) -> Iterator[list[AnyDerived]]:
    """Every version of each TextScore, by ridge regression on a sample. Rare n-grams count for more."""
    length = np.nan_to_num(data.sample.inputs[:, source]).clip(1, LONGEST_TEXT).mean()
    count = min(data.rows, int(TEXT_BYTES / length / len(outputs.names) ** 0.5))
    numbers = np.sort(np.random.default_rng(0).choice(data.rows, count, replace=False))
    block = Excerpt.of(data, numbers).block
    rows, buckets, values = hashed_grams(texts_of(block, data.schema, source))
    rarity = np.log((count + 1) / (np.bincount(buckets, minlength=1 << HASH_BITS) + 1)) + 1
    rarity /= np.sqrt(np.mean(rarity[buckets] ** 2))
    matrix = _Sparse(rows, buckets, values * rarity[buckets], count)
    weights = learns[:, dealer.folds_of(block, numbers)] * 1.0
    if block.weights is not None:
        weights *= block.weights / block.weights.mean()
    for name, targets in zip(outputs.names, outputs(block).T, strict=True):
        fits = (matrix.ridge(targets, version) * rarity for version in weights)
        yield [TextScore(source, name, fit.astype("<f4").tobytes()) for fit in fits]


class _Sparse:
    """A matrix [rows, buckets], from entries in order of row."""

    def __init__(self, rows: NDArray[np.intp], buckets: NDArray[np.intp], values: Floats, count: int) -> None:
        self._buckets, self._values, self._lengths = buckets, values, np.bincount(rows, minlength=count)
        self._starts = np.cumsum(self._lengths) - self._lengths

    def times(self, vector: Floats) -> Floats:
        return np.add.reduceat(vector.take(self._buckets) * self._values, self._starts)

    def transposed_times(self, vector: Floats) -> Floats:
        terms = vector.repeat(self._lengths) * self._values
        return np.bincount(self._buckets, terms, 1 << HASH_BITS).astype(float, copy=False)

    def ridge(self, targets: Floats, weights: Floats) -> Floats:
        """By conjugate gradients."""
        solution, residual = np.zeros(1 << HASH_BITS), self.transposed_times(weights * targets)
        direction, size = residual, np.square(residual).sum()
        for _ in range(STEPS):
            if size < 1e-12:
                break
            bent = self.transposed_times(weights * self.times(direction)) + RIDGE * direction
            step = size / (direction * bent).sum()
            solution, residual, last = solution + step * direction, residual - step * bent, size
            size = np.square(residual).sum()
            direction = residual + size / last * direction
        return solution
