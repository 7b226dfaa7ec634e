"""Predictions of a duration, written as the target was. The model itself computes in seconds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import DURATION, MINUTES, Column, Floats
from deltarule.model.trained import Trained
from deltarule.settings.wording import decimals_for, duration


def is_duration(column: Column) -> bool:
    return column.unit in (DURATION, MINUTES) and column.kind.is_quantity


def as_written(model: Trained, output: int, values: Floats) -> NDArray[Any]:
    """For a file: text if this output is a duration, and otherwise the numbers as they are.

    The text is to the millisecond, or finer where the target's spread is under ten seconds.
    """
    if not (model.head.numeric and is_duration(column := model.schema.targets[output])):
        return values
    decimals, in_minutes = max(3, decimals_for(model.spreads[output], 5)), column.unit == MINUTES
    return np.array([duration(each, decimals, in_minutes=in_minutes) for each in values.tolist()], object)


def rounded_duration(column: Column, seconds: float, size: float = 0.0) -> str:
    """For a reader: to a hundredth of the size or, without one, to two significant digits at least."""
    decimals = decimals_for(size, 3) if size else decimals_for(abs(seconds), 2)
    return duration(seconds, decimals, in_minutes=column.unit == MINUTES)
