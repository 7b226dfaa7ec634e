"""The options that fit a model to a microcontroller."""

import re
from dataclasses import dataclass, fields
from typing import Any

from deltarule.errors import UsageError
from deltarule.settings.option import Options, flag, one_of, option, switch

FORMATS = ("book", "c", "onnx", "python")
PRECISIONS = ("double", "float", "int8")  # of a C header, from the widest
CHIPS = {"m0plus": "Cortex-M0+", "m4f": "Cortex-M4F", "avr": "AVR"}
KB = 1024
UNO_FLASH = 32 * KB
RESERVED_RAM = 256  # bytes, for Arduino's core, its Serial and the caller's own stack
UNO_RAM, MEGA_RAM = 2 * KB - RESERVED_RAM, 8 * KB - RESERVED_RAM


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
    ram: int | None = option(
        _size,
        "the most RAM for the inputs, outputs and stack (default with --chip avr: an Uno's, or a Mega's)",
        "6KB",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.chip and not self.budget:
            raise UsageError("--chip says what a budget is for: give --budget too")
        if self.ram and not self.budget:
            raise UsageError("--ram adds a limit to a budget of flash: give --budget too")

    @property
    def ram_limit(self) -> int | None:
        """On AVR the default is an Uno's, unless the budget is more flash than an Uno has."""
        if self.ram or self.chip != "avr" or not self.budget:
            return self.ram
        return UNO_RAM if self.budget <= UNO_FLASH else MEGA_RAM


@dataclass(frozen=True, kw_only=True)
class Exporting(Options):
    format: str | None = option(one_of(*FORMATS), "for a name that implies none", "|".join(FORMATS))
    precision: str | None = option(
        one_of(*PRECISIONS), "of C (default: the model's, or double)", "|".join(PRECISIONS), format="c"
    )
    data: Any = option(
        lambda rows: rows, "rows that show a lower precision's cost (default: training's)", "DATA", format="c"
    )
    matrix: bool = option(switch, "for ONNX: one float input, [rows, inputs]", default=False, format="onnx")

    def check_suits(self, format: str) -> None:
        for entry in fields(self):
            if (
                getattr(self, entry.name) is not entry.default
                and entry.metadata.get("format", format) != format
            ):
                raise UsageError(
                    f"{flag(entry.name)} is for --format {entry.metadata['format']}, not {format}"
                )
