"""The range of the training rows, and the warning about new rows that lie outside it."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from deltarule.data.schema import Floats
from deltarule.errors import DataWarning
from deltarule.model.ranges import Outsiders, Range
from deltarule.model.trained import Trained
from deltarule.sklearn.increments import ENOUGH_TO_SCALE_BY
from deltarule.sklearn.rows import Rows
from deltarule.training.ranges import learn_ranges

checking_ranges = ContextVar("checking_ranges", default=True)


@contextmanager
def scoring() -> Iterator[None]:
    """A score shows what such rows cost, and a search would otherwise warn of them in every fold."""
    token = checking_ranges.set(False)
    try:
        yield
    finally:
        checking_ranges.reset(token)


def widened_ranges(rows: Rows, earlier: tuple[Range | None, ...], partial: bool) -> tuple[Range | None, ...]:
    """The earlier ranges, widened by these rows. Sparse rows have none: most columns are nearly all 0."""
    if not rows.dense:
        return ()
    if not earlier:  # after a batch of a few rows, nearly every new one would lie outside
        return () if partial and rows.rows < ENOUGH_TO_SCALE_BY else learn_ranges(rows)
    lowest, highest = np.array([each[:2] if each else (-np.inf, np.inf) for each in earlier]).T
    wider = np.any(rows.input_extent.lowest < lowest) or np.any(rows.input_extent.highest > highest)
    return learn_ranges(rows, earlier) if wider else earlier


def warn_of_outsiders(model: Trained, inputs: Floats) -> None:
    outsiders = Outsiders(model.schema.inputs, model.ranges)
    outsiders.add(inputs)
    for warning in outsiders.warnings:
        warnings.warn(warning, DataWarning, stacklevel=4)
