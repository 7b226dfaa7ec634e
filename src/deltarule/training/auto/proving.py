"""The rows on which every snapshot of every member is tried."""

import numpy as np

from deltarule.data.schema import Floats
from deltarule.model.heads import Head
from deltarule.training.encoding.encoder import Encoder
from deltarule.training.held_out import FoldSample

CURVE_ROWS = 400  # training rows, for the learning curve
MOVED_ROWS = 200  # of those, that are also tried between the levels of a grid
MOST_LEVELS, ROWS_PER_LEVEL = 40, 3  # of an input that is taken for one side of a grid
MOST_INPUTS = 100  # that are looked at; a grid has few
RESOLUTION = 1e3  # steps in an input's spread; values within one are the same level


class Proving:
    def __init__(self, sample: FoldSample, head: Head, encoder: Encoder) -> None:
        self.sample, self.head = sample, head
        self.limits = encoder.scaling.network_ends()
        self.curve = np.random.default_rng(0).permutation(np.flatnonzero(sample.training))[:CURVE_ROWS]
        self.between_levels = _between_levels(sample.sources[self.curve].astype(float), encoder)


def _between_levels(sources: Floats, encoder: Encoder) -> Floats:
    """The first of these rows, with each input that has few levels moved to the middle of a neighbouring gap.

    No held-out row lies there, and a flexible member can be far off. If no input has levels, there are none.
    """
    rng, moved = np.random.default_rng(0), sources[:MOVED_ROWS].copy()
    coded = {each.source for each in encoder.statistics.derived}
    for j, column in enumerate(encoder.schema.inputs[:MOST_INPUTS]):
        values = sources[~np.isnan(sources[:, j]), j]
        if j in coded or not column.kind.is_quantity:
            continue
        levels = _levels(values)
        if 2 < len(levels) <= min(MOST_LEVELS, len(values) / ROWS_PER_LEVEL):
            middles = _middles(moved[:, j], levels, rng)
            if not (values % 1).any():  # between whole numbers there may be no room
                middles = np.where(np.isin(middles.round(), levels), moved[:, j], middles.round())
            moved[:, j] = middles
    return moved[:0] if np.array_equal(moved, sources[:MOVED_ROWS], equal_nan=True) else moved


def _levels(values: Floats) -> Floats:
    """Their distinct values. The spread is that of the middle ones, which a mistyped cell does not change."""
    ordered = np.sort(values)
    spread = np.ptp(np.quantile(ordered / 2, [0.1, 0.9])) if len(ordered) else 0.0
    return ordered[np.diff(ordered / 2, prepend=-np.inf) > spread / RESOLUTION]


def _middles(values: Floats, levels: Floats, rng: np.random.Generator) -> Floats:
    """Of the gap on one side of each value. The wider gap is the likelier, as it is for a new row."""
    places = np.interp(values, levels, range(len(levels))).round()
    below, above = (np.interp(places + side, range(len(levels)), levels) for side in (-0.5, 0.5))
    return np.where(rng.random(len(values)) * (above / 2 - below / 2) < values / 2 - below / 2, below, above)
