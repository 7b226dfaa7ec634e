"""The flash and RAM that a model's C header adds to a program, without a compiler.

The tables and arrays are counted. The code depends only on which pieces it has, and costs.json holds
the flash that each was measured to take, with the library routines that it brings, the depth of each
chain of calls, and the most that some further pieces add to that. benchmarks/device_costs.py writes it.
"""

import json
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from deltarule.model.device.program import Program
from deltarule.settings.device import CHIPS, UNO_FLASH

LARGEST_ON_AVR = 2**15 - 1  # bytes in one table
FAR_FLASH, FAR_STACK = 600, 32  # the most bytes that far reads add, on an AVR with over 64 KB


class Footprint(NamedTuple):
    flash: int  # bytes, for net_predict, net_classify and net_in_range together
    stack: int
    ram: int  # the stack, and the caller's arrays of inputs and outputs


def footprints(program: Program) -> dict[str, Footprint]:
    """For each chip that can address the tables."""
    found = {}
    for chip in CHIPS:
        costs, tables = _costs()[f"{variant(program)} on {chip}"], table_bytes(program, chip)
        if chip != "avr" or max(tables) <= LARGEST_ON_AVR:
            flash = sum(tables) + sum(costs["flash"].get(piece, 0) for piece in program.pieces)
            stack = array_bytes(program, chip) + deepest(program, costs["stack"])
            stack += sum(costs["more stack"].get(piece, 0) for piece in program.pieces)
            if chip == "avr" and flash > UNO_FLASH:  # so it is for a Mega
                flash, stack = flash + FAR_FLASH, stack + FAR_STACK
            arguments = (program.inputs + program.outputs) * _size(program.outer, chip)
            found[chip] = Footprint(flash, stack, stack + arguments)
    return found


def largest(each: dict[str, Footprint], chip: str | None = None) -> Footprint:
    """That chip's, or else enough for any."""
    return each.get(chip or "") or Footprint(*map(max, zip(*each.values(), strict=True)))


def variant(program: Program) -> str:
    return f"double with {program.real.name}" if program.precision == "double" else program.precision


def chains(program: Program) -> tuple[str, str]:
    """The calls that make the features, and those that run the layers, each by the pieces that deepen it."""
    pieces = program.pieces
    bends = "bends" * bool(pieces & {"sigmoid", "tanh", "silu", "exp", "curved"})
    block = max((piece for piece in pieces if piece.startswith("blocks")), default="")
    features = ["features", *sorted(pieces & {"markers", "values", "calendar", "match", "soft"})]
    layers = ["layers", *sorted(pieces & {"relu", "several", "softmax"}), bends, block[-1:]]
    return " ".join(features), " ".join(filter(None, layers))


def deepest(program: Program, depths: dict[str, int]) -> int:
    """The stack of its deeper chain. One that was not measured is taken for the deepest that was."""
    return max(depths.get(chain, max(depths.values())) for chain in chains(program))


def table_bytes(program: Program, chip: str) -> list[int]:
    return [len(table) * _size(table.dtype, chip) for table in program.tables.values()]


def array_bytes(program: Program, chip: str) -> int:
    if program.precision == "int8":
        return 2 * program.work + 8 * program.outputs
    return program.work * _size(program.real, chip) + program.outputs * _size(program.outer, chip)


def _size(kind: np.dtype[Any], chip: str) -> int:
    """AVR pads nothing, and its double is a float."""
    if chip != "avr":
        return kind.itemsize
    return sum(_size(kind[name], chip) for name in kind.names) if kind.names else min(kind.itemsize, 4)


@cache
def _costs() -> dict[str, dict[str, dict[str, int]]]:
    return json.loads(files(__package__).joinpath("costs.json").read_bytes())
