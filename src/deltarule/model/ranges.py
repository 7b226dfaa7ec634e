"""What training saw of each input, and so which new values lie well outside it."""

from typing import NamedTuple


class Range(NamedTuple):
    lowest: float
    highest: float
    low: float  # a value below this, or above high, is well outside
    high: float
