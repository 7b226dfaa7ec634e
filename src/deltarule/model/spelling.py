"""Raw numbers as the user would write them."""

import math

import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import DAY, DURATION, MINUTES, Column, Floats
from deltarule.settings.wording import decimals_for, duration

LONGEST_TEXT = 60  # characters


def dates(seconds: Floats) -> NDArray[np.str_]:
    """In ISO 8601, with the time unless it is midnight. A missing one is "nan"."""
    times = np.nan_to_num(seconds).clip(-1e15, 1e15).astype(np.int64)
    full, days = (np.datetime_as_string(times.astype("M8[s]"), unit) for unit in ("s", "D"))
    return np.where(np.isnan(seconds), "nan", np.where(times % DAY, full, days))


def quoted(text: str) -> str:
    """The start of a cell of free text."""
    return f'"{text[:LONGEST_TEXT]}{"..." if text[LONGEST_TEXT:] else ""}"'


def is_plain(column: Column) -> bool:
    """Whether the raw numbers are written as they are."""
    return column.kind.is_quantity and column.unit not in ("%", DURATION, MINUTES) and not column.words


def brief(column: Column, value: float) -> str:
    """One cell, for a sentence. Of free text, the raw number gives only the length."""
    if math.isnan(value):
        return "(missing)"
    if column.labels:
        return str(column.labels[int(value)]) if value >= 0 else "(other)"
    if word := column.word_for(value):
        return word
    if (column.clock or column.unit in (DURATION, MINUTES)) and abs(value) < 1e15:
        minutes, seconds = divmod(round(abs(value), 3), 60)
        start = f"{minutes:.0f}" if column.unit == MINUTES else f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
        return f"{'-' if value < 0 else ''}{start}:{'0' if seconds < 10 else ''}{seconds:g}"
    if column.unit == "%":
        return f"{100 * value:z.6g}%"
    if column.kind.is_time:
        return str(dates(np.array([value]))[0]).replace("T", " ")
    return f"{value:.0f}" if 1e5 < abs(value) < 1e15 else f"{value:z.6g}"


def is_duration(column: Column) -> bool:
    return column.unit in (DURATION, MINUTES) and column.kind.is_quantity


def rounded_duration(column: Column, seconds: float, size: float = 0.0) -> str:
    """For a reader: to a hundredth of the size or, without one, to two significant digits at least."""
    decimals = decimals_for(size, 3) if size else decimals_for(abs(seconds), 2)
    return duration(seconds, decimals, in_minutes=column.unit == MINUTES)
