"""The rows on which every snapshot of every member is tried."""

import numpy as np

from deltarule.data.schema import Floats
from deltarule.model.heads import Head
from deltarule.training.encoding.encoder import Encoder
from deltarule.training.held_out import FoldSample

CURVE_ROWS = 400  # training rows, for the learning curve
MOVED_ROWS = 200
MOST_LEVELS = 40  # of an input that is taken for one side of a grid
MOST_INPUTS = 100  # that are looked at; a grid has few
RESOLUTION = 1e4  # steps in an input's range; values within one are the same level


class Proving:
    def __init__(self, sample: FoldSample, head: Head, encoder: Encoder) -> None:
        self.sample, self.head = sample, head
        self.limits = encoder.scaling.network_ends()
        self.curve = np.random.default_rng(0).permutation(np.flatnonzero(sample.training))[:CURVE_ROWS]
        self.between_levels = _between_levels(sample.sources[self.curve].astype(float), encoder)


def _between_levels(sources: Floats, encoder: Encoder) -> Floats:
    """The first of these rows, with each input that has few levels moved towards a neighbouring one.

    No held-out row lies there, and a flexible member can be far off. If no input has levels, there are none.
    """
    rng, moved = np.random.default_rng(0), sources[:MOVED_ROWS].copy()
    coded = {each.source for each in encoder.statistics.derived}
    for j, column in enumerate(encoder.schema.inputs[:MOST_INPUTS]):
        values = sources[~np.isnan(sources[:, j]), j]
        if j in coded or not column.kind.is_quantity or not len(values) or not (span := np.ptp(values / 2)):
            continue
        levels = values[
            np.unique(np.round((values / 2 - values.min() / 2) / span * RESOLUTION), return_index=True)[1]
        ]
        if 2 < len(levels) <= min(MOST_LEVELS, len(values) / 3):
            places = np.interp(moved[:, j], levels, range(len(levels))) + rng.uniform(-0.5, 0.5, len(moved))
            between = np.interp(places, range(len(levels)), levels)
            moved[:, j] = between if (values % 1).any() else between.round()
    return moved[:0] if np.array_equal(moved, sources[:MOVED_ROWS], equal_nan=True) else moved
