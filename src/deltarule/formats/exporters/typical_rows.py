"""Rows on which to see what an export's rounding costs."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from deltarule.data.sampling import sample_of
from deltarule.data.schema import Block, Floats
from deltarule.errors import Error
from deltarule.model.trained import Trained
from deltarule.settings.option import from_keywords
from deltarule.settings.reading import Reading

MADE_UP_ROWS = 4000


def typical_rows(model: Trained, data: Any = None) -> tuple[Block | Floats | None, str]:
    """Those given, or the training file's if it is still there, or else the sources of made-up ones."""
    if data is not None:
        sample = sample_of(model.schema, data, Reading())
        return sample.block, f"of {sample.label}"
    if (record := model.record) and Path(record.data).is_file():
        with suppress(Error):
            reading = from_keywords(Reading, record.options, among_others=True)
            sample = sample_of(model.schema, record.data, reading)
            if sample.rows >= record.patterns:
                return sample.block, f"of {sample.label}"
    return _made_up(model), "like those of training"


def _made_up(model: Trained) -> Floats | None:
    """The model's typical rows, with a third of the inputs swapped about, and a few at their extremes."""
    if not model.background:
        return None
    rng, typical = np.random.default_rng(0), model.background.rows(len(model.owners))
    own, others = (rng.integers(len(typical), size=(MADE_UP_ROWS, n)) for n in (1, len(model.inputs)))
    picks = np.where(rng.random(others.shape) < 1 / 3, others, own)
    rows = np.take_along_axis(typical, picks[:, model.owners], axis=0)
    for j, seen in enumerate(model.ranges):
        if seen:
            rows[rng.integers(MADE_UP_ROWS, size=2), j] = seen.lowest, seen.highest
    return rows
