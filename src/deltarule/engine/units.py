"""What happens at the units, whether patterns come singly or in batches."""

from typing import NamedTuple

from deltarule.engine.activations import activate
from deltarule.engine.chance import add_noise, drop, mix, shuffled, uniform
from deltarule.engine.compiler import inline
from deltarule.engine.lanes import LANES
from deltarule.engine.layout import Array, Layer, Net, Patterns, Workspace, layer_at
from deltarule.engine.memory import item, load, store


class Lap(NamedTuple):
    """One pass over part of a list of rows."""

    rows: Array  # indices into the Patterns
    start: int
    stop: int
    shuffle_bits: int  # 0 for the list's own order
    key: int  # of every random choice
    steps: int  # updates made before this one
    done: float  # the share of the run done at position 0
    per_row: float  # and what each row adds to it


@inline
def row_at(lap: Lap, position: int) -> int:
    if lap.shuffle_bits:
        position = shuffled(position, len(lap.rows), lap.shuffle_bits, lap.key)
    return item(lap.rows, position)


@inline
def present(net: Net, outputs: Array, data: Patterns, row: int, slot: int, noise: float, key: int) -> None:
    """Copy a row to the input layer."""
    inputs = layer_at(net.layers, 0)
    source, at = row * inputs.count, inputs.units + slot * inputs.units_down
    for j in range(0, inputs.count, LANES):
        x = load(data.inputs, source + j)
        if noise:
            x = add_noise(x, uniform(x, mix(key, row) + j), noise)
        store(outputs, at + j, x)


@inline
def fire(
    activation: int, work: Workspace, layer: Layer, start: int, stop: int, dropout: float, key: int
) -> None:
    """Turn a hidden layer's sums into outputs, in place, for these slots (equation 7.1)."""
    for slot in range(start, stop):
        j = layer.units + slot * layer.units_down
        end, draws = j + layer.width, key + slot * layer.count - j
        while j < end:
            y, slope = activate(activation, load(work.outputs, j))
            if dropout:
                y, slope = drop(y, slope, uniform(y, draws + j), dropout)
            store(work.outputs, j, y)
            if len(work.slopes):
                store(work.slopes, j, slope)
            j += LANES
