"""Signs that the rows are not independent: that they are ordered in time, or come in groups."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import Block, Floats, Schema

ALIKE = 0.15  # the correlation between neighbours that is worth a look
CHANCE = 4.0  # standard errors
FEWEST_GROUPS = 15
CLUSTERED = 0.3  # the share of a column's variance that lies between groups
MOST_COLUMNS = 200  # that are looked at


class Sign(NamedTuple):
    name: str  # of the column, or "" for the file's own order
    values: Floats  # each row's time or group


def find_dates(schema: Schema, block: Block, expected: Floats) -> Sign | None:
    """A date by which the rows are sorted, or along which the targets drift."""
    shuffled = np.random.default_rng(0).permutation(len(expected))
    for column, times in zip(schema.inputs, block.inputs.T, strict=True):
        if column.kind == "date" and not column.clock and len(np.unique(times)) > 5:
            steps = np.sign(np.diff(times[times == times]))
            drift = _likeness(expected[shuffled[np.argsort(times[shuffled], kind="stable")]])
            if abs(steps.sum()) > 0.9 * np.abs(steps).sum() or drift > CHANCE / np.sqrt(len(times)):
                return Sign(column.name, times)
    return None


def find_runs(expected: Floats, misses: Floats) -> Sign | None:
    """The file's own order, if neighbours have like misses and it is not sorted by its target."""
    steps = np.sign(np.diff(np.nan_to_num(expected), axis=0))
    by_target = (np.minimum((steps > 0).sum(axis=0), (steps < 0).sum(axis=0)) <= 2).all()
    if by_target or _likeness(misses) < max(ALIKE, CHANCE / np.sqrt(len(misses))):
        return None
    return Sign("", np.arange(len(misses), dtype=float))


def find_groups(schema: Schema, block: Block, expected: Floats) -> Sign | None:
    """The column of recurring labels or whole numbers whose values tell most about the targets.

    Its values must have no order that the targets follow, or it is a measurement and no identifier.
    """
    best, found, targets = CLUSTERED, None, _standardised(expected)
    for column, values in zip(schema.inputs[:MOST_COLUMNS], block.inputs.T, strict=False):
        if column.kind in ("date", "text") or (values[:100] % 1 > 0).any():
            continue
        _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
        if len(sizes) < FEWEST_GROUPS or len(sizes) > len(values) / 1.5 or sizes.max() > 0.2 * len(values):
            continue
        means = np.column_stack([np.bincount(groups, target) for target in targets.T]) / sizes[:, None]
        between = 1 - np.square(targets - means[groups]).mean() * len(values) / (len(values) - len(sizes))
        if between > best and (column.labels or _is_identifier(means, sizes, 1 - between)):
            best, found = between, Sign(column.name, values)
    return found


def _is_identifier(means: Floats, sizes: NDArray[np.intp], within: float) -> bool:
    """Whether most numbers recur, and neighbours differ nearly as much as any two, and not by chance."""
    pairs = np.minimum(sizes[1:], sizes[:-1])
    steps = np.average(np.square(np.diff(means, axis=0)).mean(axis=1), weights=pairs) / 2
    chance = within * np.average(1 / sizes[1:] + 1 / sizes[:-1], weights=pairs) / 2
    spread = np.average(np.square(means).mean(axis=1), weights=sizes)
    return bool(np.median(sizes) > 1 and steps > max(0.6 * spread, 2 * chance))


def _standardised(values: Floats) -> Floats:
    """The columns that vary, with 0 for a missing value."""
    known = np.ma.masked_invalid(values / (np.abs(np.nan_to_num(values)).max(axis=0) + 1e-300))
    varying = known.std(axis=0).filled(0) > 0
    return (
        ((known - known.mean(axis=0)) / known.std(axis=0)).filled(0)[:, varying]
        if varying.any()
        else 0 * known.data[:, :1]
    )


def _likeness(values: Floats) -> float:
    """The correlation of each row with the next."""
    z = _standardised(values)
    return float(np.mean(z[1:] * z[:-1]))
