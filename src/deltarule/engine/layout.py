"""Where weights and units lie in flat arrays.

Rows are padded to whole vectors. Each layer has a unit before its first whose output is always 1,
and the biases are that unit's weights: row 0 of the next layer's matrix. Without biases its output
is 0, so they stay 0.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from deltarule.engine.lanes import LANES

Array = NDArray[Any]

LAYER = np.dtype(
    [
        ("count", np.int64),  # of units
        ("width", np.int64),  # count, padded
        ("weights", np.int64),  # where the matrix [1 + count below, width] starts
        ("weights_down", np.int64),  # from one of its rows to the next
        ("units", np.int64),  # where the first pattern's first unit lies in a Workspace
        ("units_down", np.int64),  # from one pattern to the next
    ],
    align=True,
)
STRIP = 48  # rows worked on while they are in cache; a multiple of every tile's height


class Net(NamedTuple):
    layers: Array  # of LAYER, the inputs first
    weights: Array
    activation: int
    output: int


class Workspace(NamedTuple):
    """Each unit's numbers, for as many patterns as there are slots."""

    outputs: Array
    slopes: Array
    errors: Array


class Patterns(NamedTuple):
    """Encoded rows, flat and unpadded, with a vector's slack after the last."""

    inputs: Array
    targets: Array  # a number per output; for softmax, the class's index
    weights: Array  # one per row, or none
    unit: Array  # per output: one of the network's units in the user's, over the largest such


def padded(count: int) -> int:
    return -(-count // LANES) * LANES


def aligned_zeros(count: int, dtype: DTypeLike = np.float32) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    spare = np.zeros(count + 16, dtype)
    start = -spare.__array_interface__["data"][0] % 64 // spare.itemsize
    return spare[start : start + count]


def lay_out(sizes: Sequence[int], slots: int = 1) -> Array:
    """The table of layers. Only the places of the units depend on the number of slots."""
    layers = np.zeros(len(sizes), LAYER)
    weights = units = 0
    for index, count in enumerate(sizes):
        width = padded(count)
        # Steps of an odd number of vectors spread a column over all the cache's sets.
        weights_down = width if width < 8 * LANES else width | LANES
        units_down = (width + LANES) | LANES
        layers[index] = count, width, weights, weights_down, units + LANES, units_down
        weights += (sizes[index - 1] + 1) * weights_down if index else 0
        units += slots * units_down
    return layers


def weight_count(layers: Array) -> int:
    return int(((layers["count"][:-1] + 1) * layers["weights_down"][1:]).sum())


def matrices(layers: Array, flat: Array) -> list[Array]:
    """Views [1 + from, to] of a flat array of weights, the biases in row 0."""
    return [
        flat[start : start + (below + 1) * down].reshape(-1, down)[:, :count]
        for (below, *_), (count, _, start, down, *_) in zip(
            layers.tolist(), layers[1:].tolist(), strict=False
        )
    ]


def units(layers: Array, flat: Array, index: int, *, constant: bool = False) -> Array:
    """A view [slots, units] of one layer in a workspace's array, with its constant unit if asked."""
    count, _, _, _, start, down = layers[index].tolist()
    slots = len(flat) // int(layers["units_down"].sum())
    rows = flat[start - LANES :][: slots * down].reshape(slots, down)
    return rows[:, LANES - constant : LANES + count]


def workspace(layers: Array, slots: int, dtype: DTypeLike, *, bias: bool, learning: bool = True) -> Workspace:
    """Room for a table laid out with as many slots. Prediction needs no slopes or errors."""
    length = slots * int(layers["units_down"].sum())
    work = Workspace(*(aligned_zeros(length * needed, dtype) for needed in (True, learning, learning)))
    for index in range(len(layers)):
        units(layers, work.outputs, index, constant=True)[:, 0] = bias
    return work
