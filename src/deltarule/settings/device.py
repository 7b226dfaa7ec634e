"""The options that fit a model to a microcontroller."""

import re
from dataclasses import dataclass
from typing import Any

from deltarule.errors import UsageError
from deltarule.settings.option import Options, one_of, option

PRECISIONS = ("double", "float", "int8")  # of a C header, from the widest
CHIPS = {"m0plus": "Cortex-M0+", "m4f": "Cortex-M4F", "avr": "AVR"}
KB = 1024


def _size(value: Any) -> int:
    found = re.fullmatch(
        r"(\d{1,12}(?:\.\d*)?|\.\d+) ?(?:([km])i?)?(?:b|bytes?)?", str(value).strip().lower()
    )
    size = int(float(found[1]) * {None: 1, "k": KB, "m": KB * KB}[found[2]]) if found else 0
    if size < 1:
        raise ValueError("a size such as 16KB, 1MB or 6000")
    return size


@dataclass(frozen=True, kw_only=True)
class Fitting(Options):
    budget: int | None = option(
        _size, "the most flash that the C export may add to a program; a KB is 1,024 bytes", "16KB"
    )
    precision: str | None = option(
        one_of(*PRECISIONS[1:]), "the chip's arithmetic (default with a budget: float)", "float|int8"
    )
    chip: str | None = option(
        one_of(*CHIPS), "the processor that the budget is for (default: any of these)", "|".join(CHIPS)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.chip and not self.budget:
            raise UsageError("--chip says what a budget is for: give --budget too")
