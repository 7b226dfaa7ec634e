"""Where weights and units lie in flat arrays.

Rows are padded to whole vectors. Each layer has a unit before its first whose output is always 1,
and the biases are that unit's weights: row 0 of the next layer's matrix. Without biases its output
is 0, so they stay 0.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numpy.typing import DTypeLike

from deltarule.engine.simd.lanes import INT64, LANES, primitive
from deltarule.engine.simd.memory import Array as Array
from deltarule.engine.simd.memory import Memory


class Layer(NamedTuple):
    count: int  # type: ignore[assignment]  # of units
    width: int  # count, padded
    weights: int  # where the matrix [1 + count below, width] starts
    weights_down: int  # from one of its rows to the next
    units: int  # where the first pattern's first unit lies in a Workspace
    units_down: int  # from one pattern to the next


STRIP = 48  # rows worked on while they are in cache; a multiple of every tile's height


class Net(NamedTuple):
    layers: Array  # a row of Layer's fields for each, the inputs first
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
    targets: Array  # a number per output; for softmax, the class's index. NaN teaches nothing
    weights: Array  # one per row, or none
    unit: Array  # per output: one of the network's units in the user's, over the largest such
    width: int  # of a row of inputs, of which a network takes the first
    soft: bool  # softmax's targets are a probability per output, not an index
    masks: Array  # padded rows, or none; a batch lays one at random over each row, but where it is NaN
    limits: Array  # each output's floor, padded, and then each one's ceiling; or none


def padded(count: int) -> int:
    return -(-count // LANES) * LANES


def aligned_zeros(count: int, dtype: DTypeLike = np.float32) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    spare = np.zeros(count + 16, dtype)
    start = -spare.__array_interface__["data"][0] % 64 // spare.itemsize
    return spare[start : start + count]


@contextmanager
def copied(pairs: Sequence[tuple[Array, Array]]) -> Iterator[None]:
    """Copy the first array of each pair to the second, and back again afterwards."""
    for original, copy in pairs:
        copy[:] = original
    yield
    for original, copy in pairs:
        original[:] = copy


def lay_out(sizes: Sequence[int], slots: int = 1) -> Array:
    """The table of layers. Only the places of the units depend on the number of slots."""
    layers = np.zeros((len(sizes), len(Layer._fields)), np.int64)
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


@primitive(lambda layers, index: types.NamedUniTuple(types.int64, len(Layer._fields), Layer))
def layer_at(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """layer_at(layers, index): a Layer, as values that a kernel can keep in registers."""
    table, fields = Memory(context, builder, kinds[0], values[0]), len(Layer._fields)
    start = builder.mul(values[1], INT64(fields))
    return cgutils.pack_array(builder, [table.scalar(builder.add(start, INT64(k))) for k in range(fields)])


def _listed(layers: Array) -> list[Layer]:
    return [Layer(*row) for row in layers.tolist()]


def weight_count(layers: Array) -> int:
    return sum((below.count + 1) * layer.weights_down for below, layer in pairwise(_listed(layers)))


def matrices(layers: Array, flat: Array) -> list[Array]:
    """Views [1 + from, to] of a flat array of weights, the biases in row 0."""
    return [
        flat[start : start + (below + 1) * down].reshape(-1, down)[:, :count]
        for (below, *_), (count, _, start, down, *_) in pairwise(layers.tolist())
    ]


def units(layers: Array, flat: Array, index: int, slots: int) -> Array:
    """A view [slots, 1 + units] of one layer in a workspace's array, the constant unit first."""
    count, _, _, _, start, down = layers[index].tolist()
    rows = flat[start - LANES :][: slots * down].reshape(slots, down)
    return rows[:, LANES - 1 : LANES + count]


def workspace(layers: Array, slots: int, dtype: DTypeLike, *, bias: bool) -> Workspace:
    """Room for a table laid out with as many slots."""
    length = slots * sum(layer.units_down for layer in _listed(layers))
    work = Workspace(*(aligned_zeros(length, dtype) for _ in Workspace._fields))
    for index in range(len(layers)):
        units(layers, work.outputs, index, slots)[:, 0] = bias
    return work
