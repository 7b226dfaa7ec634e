"""Predictions of a duration, written as the target was. The model itself computes in seconds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import MINUTES, Floats
from deltarule.model.spelling import is_duration
from deltarule.model.trained import Trained
from deltarule.settings.wording import decimals_for, duration


def as_written(model: Trained, output: int, values: Floats) -> NDArray[Any]:
    """For a file: text if this output is a duration, and otherwise the numbers as they are.

    The text is to the millisecond, or finer where the target's spread is under ten seconds.
    """
    if not (model.head.numeric and is_duration(column := model.schema.targets[output])):
        return values
    decimals, in_minutes = max(3, decimals_for(model.spreads[output], 5)), column.unit == MINUTES
    return np.array([duration(each, decimals, in_minutes=in_minutes) for each in values.tolist()], object)
