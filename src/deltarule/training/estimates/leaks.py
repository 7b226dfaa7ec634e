"""Columns that give the target away by themselves, as one filled in after the event does."""

import numpy as np

from deltarule.data.schema import Block, Floats, Schema

MOST_ROWS = 3000
LEFT = 0.004  # of the targets' variance, beside what is lost at the borders between classes


def giveaways(schema: Schema, block: Block, expected: Floats) -> list[str]:
    """In order of such a column, each row's target is all but the same as the next one's."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(expected).any(axis=1)))[:MOST_ROWS]
    targets = expected[rows] / (np.abs(expected[rows]).max(initial=0) or 1.0)
    if len(rows) < 50 or not (variance := targets.var(axis=0).sum()) or len(schema.inputs) < 2:
        return []
    found = []
    for column, values in zip(schema.inputs, block.inputs[rows].T, strict=True):
        jumps = np.sort(np.square(np.diff(targets[np.argsort(values, kind="stable")], axis=0)).sum(axis=1))
        borders = min(max(expected.shape[1], len(column.labels or ())) + 1, len(rows) // 25)
        if jumps[:-borders].mean() / 2 < LEFT * variance:
            found.append(column.name)
    return found if len(found) <= len(schema.inputs) / 2 else []
