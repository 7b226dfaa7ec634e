"""What happens at the units, whether patterns come singly or in batches."""

from typing import Any, NamedTuple

from deltarule.engine.activations import activate
from deltarule.engine.layout import Array, Net, Patterns, Workspace, layer_at
from deltarule.engine.simd.compiler import inline
from deltarule.engine.simd.lanes import LANES, Lanes, formula, where
from deltarule.engine.simd.memory import item, load, store
from deltarule.engine.simd.random import add_noise, drop, mix, shuffled, uniform


class Cycle(NamedTuple):
    """One pass over a list of rows, or the part of it from start to stop."""

    rows: Array  # indices into the Patterns
    start: int
    stop: int
    shuffle_bits: int  # 0 for the list's own order
    key: int  # of every random choice
    steps: int  # updates made before this one
    done: float  # the share of the run done at position 0
    per_row: float  # and what each row adds to it


@inline
def row_at(cycle: Cycle, position: int) -> int:
    if cycle.shuffle_bits:
        position = shuffled(position, len(cycle.rows), cycle.shuffle_bits, cycle.key)
    return item(cycle.rows, position)


@inline
def load_inputs(
    net: Net, outputs: Array, data: Patterns, row: int, slot: int, noise: float, key: int
) -> None:
    """Copy a row to the input layer."""
    inputs = layer_at(net.layers, 0)
    source, at = row * data.width, inputs.units + slot * inputs.units_down
    j = 0
    while j < inputs.count:
        store(outputs, at + j, load(data.inputs, source + j))
        j += LANES
    while noise > 0 and j:
        j -= LANES
        x = load(outputs, at + j)
        store(outputs, at + j, add_noise(x, uniform(x, mix(key, row) + j), noise))


@formula
def _overlaid(x: Lanes, mask: Lanes) -> Lanes:
    return where(mask.equals(mask), mask, x)


@inline
def mask_inputs(net: Net, outputs: Array, masks: Array, slot: int, key: int) -> None:
    """Lay one of the masks, chosen by the key, over the row in this slot."""
    inputs = layer_at(net.layers, 0)
    source, at = key % (len(masks) // inputs.width) * inputs.width, inputs.units + slot * inputs.units_down
    for j in range(0, inputs.width, LANES):
        store(outputs, at + j, _overlaid(load(outputs, at + j), load(masks, source + j)))


@inline
def fire(activation: int, work: Workspace, at: int, sums: Any, dropout: float, key: int) -> None:
    """Store the outputs and slopes of hidden units that have these sums (equation 7.1)."""
    y, slope = activate(activation, sums)
    if dropout > 0:
        y, slope = drop(y, slope, uniform(y, key), dropout)
    store(work.outputs, at, y)
    store(work.slopes, at, slope)
