"""Measure what each piece of the C header takes on each chip, and write model/device/costs.json.

Run it after any change to the header's templates. It needs the compilers and emulators of .ci/run.
"""

import itertools
import json
import math
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.optimize import nnls

from deltarule.data.schema import Block
from deltarule.formats.exporters.c.header import render
from deltarule.model.device import footprint
from deltarule.model.device.lowering import lowered
from deltarule.model.device.program import program_of
from deltarule.settings.device import CHIPS

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from formats import chips
from formats.specimens import AUTO_PIECES, INPUT_PIECES, model_with, random_model

VARIANTS = [("float", "float32"), ("int8", "float32"), ("double", "float32"), ("double", "float64")]
SEEDS = range(1000, 1070)  # the tests check the figures on other models
EXTRA_SEEDS = range(2000, 2012)  # for each of AUTO_PIECES, which would multiply the chains by 16
# For models unlike any that were measured, and for other ways of calling them.
MARGIN, SPARE_FLASH, SPARE_STACK = 1.5, 64, 8


def models(real):
    """Each with what it shows of the stack: a chain of calls, what a piece adds to the chains, or nothing.

    One chain is measured with the other at its shortest.
    """
    rng = np.random.default_rng(0)
    for chosen in itertools.product((0, 1), repeat=len(INPUT_PIECES)):
        yield (
            0,
            model_with(
                list(itertools.compress(INPUT_PIECES, chosen)), [((), "relu")], "linear", 2, real, rng
            ),
        )
    ends = ("linear", 1), ("linear", 3), ("softmax", 3)
    for relu, bends, width, end in itertools.product((0, 1), (0, 1), (0, 3, 5, 13), ends):
        functions = ["relu"] * relu + ["sigmoid", "tanh", "silu"] * bends or ["identity"]
        yield 1, model_with([], [([width] if width else [], f) for f in functions], *end, real, rng)
    for piece, seed in itertools.product(AUTO_PIECES, EXTRA_SEEDS):
        yield piece, random_model(seed, real, chance=(0.0, 0.2, 0.6)[seed % 3], optional=(), required=[piece])
    for seed in SEEDS:
        yield None, random_model(seed, real, chance=(0.15, 0.4)[seed % 2])


def measure(precision, real, folder):
    """For each chip: each piece's flash without the tables, and each chain's depth without the arrays."""
    sizes, depths = {chip: [] for chip in CHIPS}, {chip: {} for chip in CHIPS}
    more = {chip: dict.fromkeys(AUTO_PIECES, 0) for chip in CHIPS}
    for side, (model, inputs) in models(real):
        if precision != "double":
            model = lowered(model, precision, model.sources(Block(inputs)))
        program = program_of(model)
        (folder / "net.h").write_text(render(model, "net"), encoding="utf-8")
        firmware = chips.firmware_of(folder / "net.h")
        for chip in footprint.footprints(program):
            linked = chips.link(firmware, chip)
            flash = chips.added(linked, chip)[0] - sum(footprint.table_bytes(program, chip))
            sizes[chip].append((program.pieces, flash))
            if side is None:
                continue
            stack = chips.emulate(firmware, chip, inputs[:6], linked).stack
            depth = stack - footprint.array_bytes(program, chip) + SPARE_STACK
            if side in AUTO_PIECES:
                more[chip][side] = max(more[chip][side], depth - footprint.deepest(program, depths[chip]))
            else:
                chain = footprint.chains(program)[side]
                depths[chip][chain] = max(depth, depths[chip].get(chain, 0))
    return {
        f"{footprint.variant(program)} on {chip}": {
            "flash": added_up(sizes[chip]),
            "stack": depths[chip],
            "more stack": more[chip],
        }
        for chip in CHIPS
    }


def added_up(programs):
    """A cost for each piece by least squares, then raised until no program's sum is under its size."""
    pieces, sizes = zip(*programs, strict=True)
    common = frozenset.intersection(*pieces)
    names = [min(common), *sorted(frozenset.union(*pieces) - common)]
    has, sizes = np.array([[name in each for name in names] for each in pieces], float), np.array(sizes)
    costs = nnls(has, sizes)[0]
    costs[0] += MARGIN * (sizes - has @ costs).max() + SPARE_FLASH
    return {name: math.ceil(cost - 1e-6) for name, cost in zip(names, costs, strict=True) if cost > 0.5}


def main():
    path, costs = Path(footprint.__file__).with_name("costs.json"), {}
    for variant in VARIANTS:
        with tempfile.TemporaryDirectory() as folder:
            costs |= measure(*variant, Path(folder))
    lines = ",\n".join(f" {json.dumps(name)}: {json.dumps(own)}" for name, own in costs.items())
    path.write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
