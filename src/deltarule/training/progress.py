"""What a run tells whoever is watching."""

from collections.abc import Callable
from typing import NamedTuple


class Progress(NamedTuple):
    done: float  # the share of the cycle limit, from 0 to 1
    cycle: int  # whole cycles so far
    cycles: int  # the limit
    average_error: float | None  # of the last whole cycle
    validation_error: float | None


Watcher = Callable[[Progress], None]
