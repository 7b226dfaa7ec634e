"""Signs that the rows are not independent: that they are ordered in time, or come in groups."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import OTHER, Block, Floats, Schema

ALIKE = 0.15  # the correlation between neighbours that is worth a look
CHANCE = 4.0  # standard errors
FEWEST_GROUPS, FEWEST_TIMES = 15, 6  # different values; fewer are more likely the levels of a factor
CLUSTERED = 0.3  # the share of a column's variance that lies between groups
MOST_COLUMNS = 200  # that are looked at
SORTED = 0.9  # of a column's steps, net, that go one way if the file is sorted by it
GROUP_ROWS, LARGEST_GROUP = 1.5, 0.2  # the least mean size of a group, and the most of the rows in one
UNRELATED = 0.6  # of the variance of all groups' means, by which those of neighbouring identifiers differ


class Sign(NamedTuple):
    source: int | None  # the input that shows it, if any does
    values: Floats  # each row's time or group


def find_dates(schema: Schema, block: Block, expected: Floats) -> Sign | None:
    """A date by which the rows are sorted, or along which the targets drift."""
    shuffled = np.random.default_rng(0).permutation(len(expected))
    for j, column in enumerate(schema.inputs):
        if not column.is_dated:
            continue
        if len(np.unique(times := column.without_words(block.inputs[:, j]))) >= FEWEST_TIMES:
            steps = np.sign(np.diff(times[times == times]))
            drift = _likeness(expected[shuffled[np.argsort(times[shuffled], kind="stable")]]).mean()
            if abs(steps.sum()) > SORTED * np.abs(steps).sum() or drift > CHANCE / np.sqrt(len(times)):
                return Sign(j, times)
    return None


def find_runs(schema: Schema, block: Block, expected: Floats, residuals: Floats) -> Sign | None:
    """The file's own order, if neighbouring rows are alike.

    That shows in their residuals, unless the file is sorted by its target. If it is sorted by class, it shows
    in their inputs, of which one may have been sorted too.
    """
    if not _is_sorted(expected):
        likeness = float(_likeness(residuals).mean())
    elif schema.classes:
        numbers = [j for j, column in enumerate(schema.inputs) if column.kind.is_quantity]
        inputs = _standardised(block.inputs[:, numbers[:MOST_COLUMNS]])
        means = expected.T @ inputs / np.maximum(expected.sum(axis=0), 1)[:, None]
        each = np.sort(_likeness(inputs - expected @ means)) if inputs.size else np.zeros(1)
        likeness = float(each[: max(1, len(each) - 1)].mean())
    else:
        return None
    if likeness < max(ALIKE, CHANCE / np.sqrt(len(expected))):
        return None
    rising = (
        j
        for j, column in enumerate(schema.inputs[:MOST_COLUMNS])
        if column.kind.is_ordered and _rises(block.inputs[:, j])
    )
    return Sign(next(rising, None), np.arange(len(expected), dtype=float))


def _rises(values: Floats) -> bool:
    """Whether the file is sorted by it, as by a year."""
    return bool((np.diff(values) >= 0).all() and len(np.unique(values)) >= FEWEST_TIMES)


def within_classes(schema: Schema, block: Block, times: Floats) -> Floats:
    """If the classes were logged one after another, how far through its own class each row comes."""
    assert block.targets is not None
    order = np.argsort(times, kind="stable")
    classes = block.targets[order, 0]
    if not schema.classes or np.count_nonzero(np.diff(classes)) >= len(np.unique(classes)):
        return times
    _, firsts, indices, sizes = np.unique(classes, return_index=True, return_inverse=True, return_counts=True)
    fractions = np.empty(len(times))
    fractions[order] = (np.arange(len(times)) - firsts[indices] + 0.5) / sizes[indices]
    return fractions


def _is_sorted(expected: Floats) -> bool:
    steps = np.sign(np.diff(np.nan_to_num(expected), axis=0))
    return bool((np.minimum((steps > 0).sum(axis=0), (steps < 0).sum(axis=0)) <= 2).all())


def find_groups(schema: Schema, block: Block, expected: Floats) -> Sign | None:
    """The column of recurring labels or whole numbers whose values tell most about the targets.

    Its values must have no order that the targets follow, or it is a measurement and no identifier.
    """
    best, found, targets = CLUSTERED, None, _standardised(expected)
    for j, column in enumerate(schema.inputs[:MOST_COLUMNS]):
        values = column.without_words(block.inputs[:, j])
        if column.kind.is_encoded or (values[:100] % 1 > 0).any():
            continue
        if column.labels:  # each row of a rare label is taken for a group of its own
            values = np.where(values == OTHER, -1.0 - np.arange(len(values)), values)
        _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
        largest = sizes.max() / len(values)
        if len(sizes) < FEWEST_GROUPS or sizes.mean() < GROUP_ROWS or largest > LARGEST_GROUP:
            continue
        means = np.column_stack([np.bincount(groups, target) for target in targets.T]) / sizes[:, None]
        between = 1 - np.square(targets - means[groups]).mean() * len(values) / (len(values) - len(sizes))
        if between > best and (column.labels or _is_identifier(means, sizes, 1 - between)):
            best, found = between, Sign(j, values)
    return found


def _is_identifier(means: Floats, sizes: NDArray[np.intp], within: float) -> bool:
    """Whether most numbers recur, and neighbours differ nearly as much as any two, and not by chance."""
    pairs = np.minimum(sizes[1:], sizes[:-1])
    steps = np.average(np.square(np.diff(means, axis=0)).mean(axis=1), weights=pairs) / 2
    chance = within * np.average(1 / sizes[1:] + 1 / sizes[:-1], weights=pairs) / 2
    spread = np.average(np.square(means).mean(axis=1), weights=sizes)
    return bool(np.median(sizes) > 1 and steps > max(UNRELATED * spread, 2 * chance))


def _standardised(values: Floats) -> Floats:
    """The columns that vary, with 0 for a missing value."""
    known = np.ma.masked_invalid(values / (np.abs(np.nan_to_num(values)).max(axis=0) + 1e-300))
    varying = known.std(axis=0).filled(0) > 0
    return (
        ((known - known.mean(axis=0)) / known.std(axis=0)).filled(0)[:, varying]
        if varying.any()
        else 0 * known.data[:, :1]
    )


def _likeness(values: Floats) -> Floats:
    """For each column that varies, the correlation of each row with the next."""
    z = _standardised(values)
    return np.mean(z[1:] * z[:-1], axis=0)
