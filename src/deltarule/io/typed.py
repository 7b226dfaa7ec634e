"""Cells that have types of their own, as those of frames, arrays and workbooks do."""

from collections import Counter
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarule.io.cells import spelt
from deltarule.io.table import Declared, Floats, Texts, typed_cells

NUMBERS: dict[str, Declared] = {"f": "float", "i": "integer", "u": "integer"}  # by NumPy's kind
TIMES: dict[str, Declared] = {"M": "date", "m": "duration"}


def declared_by(values: Iterable[Any]) -> Declared:
    """What a column of Python objects holds: text alone, mostly dates, or mostly durations."""
    kinds = Counter(_kind(value) for value in values if spelt(value))
    if kinds.keys() <= {"text"}:
        return "text"
    kind, count = kinds.most_common(1)[0]
    return kind if kind != "text" and 2 * count > kinds.total() else None


def zone_of(values: Iterable[Any]) -> str | None:
    """The zone that most of these datetimes name."""
    names = Counter(
        zone_name(value.tzinfo) for value in values if isinstance(value, datetime) and spelt(value)
    )
    return max(names, key=names.__getitem__, default=None)


def zone_name(zone: tzinfo | None) -> str | None:
    """The IANA name of a zone of zoneinfo, pytz or dateutil. A fixed offset has none."""
    if zone is None:
        return None
    if zone.utcoffset(None) == timedelta() and zone.tzname(None) == "UTC":
        return "UTC"
    name = getattr(zone, "key", None) or getattr(zone, "zone", None) or getattr(zone, "_filename", "")
    return str(name or "").rpartition("zoneinfo/")[2] or None


def array_cells(values: NDArray[Any], *, as_text: bool) -> tuple[Floats | None, Texts]:
    """A column for `Batch.of`, from an array of any type."""
    if values.dtype.kind == "O":
        return typed_cells(list(map(_plain, values.tolist())), as_text=as_text)
    distinct, codes = np.unique(values, return_inverse=True)
    texts = _written_times(distinct) if values.dtype.kind in TIMES else list(map(spelt, distinct))
    return None, Texts(texts, codes)


def _kind(value: Any) -> Declared:
    if isinstance(value, str):
        return "text"
    if isinstance(value, date | time | np.datetime64):
        return "date"
    return "duration" if isinstance(value, timedelta | np.timedelta64) else None


def _plain(value: Any) -> Any:
    """The value, or its text where it would not print as the readers of dates and durations expect."""
    if isinstance(value, str | float):
        return value
    if isinstance(value, np.datetime64 | np.timedelta64):
        return _written_times(np.array([value]))[0]
    if isinstance(value, datetime) and value.tzinfo:
        offset = (value.utcoffset() or timedelta()).total_seconds()
        if offset % 60:  # local mean time, before there were zones
            return value.replace(tzinfo=timezone(timedelta(minutes=round(offset / 60))))
    return value


def _written_times(values: NDArray[Any]) -> list[str]:
    if values.dtype.kind == "m":
        return list(map(spelt, values.astype("m8[us]").tolist()))
    unit = np.datetime_data(values.dtype)[0]
    if unit in ("Y", "h"):  # which NumPy would write as 2024 and 2024-01-31T18
        values = values.astype("M8[m]")
    return [text.removeprefix("NaT") for text in np.datetime_as_string(values).tolist()]
