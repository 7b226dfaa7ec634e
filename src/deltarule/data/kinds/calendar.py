"""The parts of a date that come round again, such as its weekday and its hour."""

from collections.abc import Iterator
from typing import Literal, get_args

import numpy as np

from deltarule.data.kinds.derived import Derived, Evidence
from deltarule.data.schema import DAY, Block, Floats, Schema

Part = Literal["month", "day", "weekday", "day of year", "hour"]
TWO_YEARS = 729 * DAY


class Calendar(Derived, frozen=True):
    """Of a time in seconds since 1970. Months and days count from 1, and weekdays from Monday's 0."""

    name: Part

    def of(self, block: Block, schema: Schema) -> Floats:
        seconds = block.inputs[:, self.source].astype(float)
        days = np.floor(seconds / DAY)
        if self.name == "hour":
            return (seconds - days * DAY) / 3600
        if self.name == "weekday":
            return (days + 3) % 7
        dates = np.nan_to_num(days).clip(-1e9, 1e9).astype("M8[D]")
        if self.name == "month":
            counted = dates.astype("M8[M]").astype(np.int64) % 12
        else:
            counted = (dates - dates.astype("M8[M]" if self.name == "day" else "M8[Y]")).astype(np.int64)
        return np.where(np.isnan(days), np.nan, counted + 1.0)


def calendar_parts(sources: list[int], evidence: Evidence) -> Iterator[list[Calendar]]:
    """Those that vary, for these inputs."""
    for j in sources:
        column = evidence.schema.inputs[j]
        real = evidence.sample.pick(~np.isnan(column.without_words(evidence.sample.inputs[:, j])))
        # A month that was met once or never says nothing of its return.
        brief = evidence.input_extent.highest[j] - evidence.input_extent.lowest[j] < TWO_YEARS
        for name in () if column.clock or not len(real.inputs) else get_args(Part):
            values = (part := Calendar(j, name)).of(real, evidence.schema)
            if np.fmin.reduce(values) < np.fmax.reduce(values) and not (name == "month" and brief):
                yield [part]
