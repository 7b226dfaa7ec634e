"""The kernel that prediction calls: raw rows in, the user's units out."""

from typing import NamedTuple

from deltarule.engine.encoding import Table, encode
from deltarule.engine.layout import STRIP, Array, Layer, Net, Workspace, layer_at
from deltarule.engine.losses import SOFTMAX
from deltarule.engine.passes import forward
from deltarule.engine.simd.compiler import inline, kernel
from deltarule.engine.simd.lanes import LANES, first_lanes, lane_sum, multiply_add, over, plus
from deltarule.engine.simd.memory import convert, load, store, store_first, zeros


class Ensemble(NamedTuple):
    net: Net  # laid out for STRIP slots, with the members' weights end to end
    members: int
    table: Table
    scaling: Array  # the outputs' centres, then their scales over the number of members; both padded


@inline
def _deliver(model: Ensemble, top: Layer, sums: Array, slot: int, answers: Array, row: int) -> None:
    at, whole = slot * top.width, zeros(sums)
    if model.net.output == SOFTMAX:  # so that probabilities add up to 1 in float64 too
        for j in range(0, top.count, LANES):
            whole = plus(whole, first_lanes(load(sums, at + j), top.count - j, 0.0))
        whole = lane_sum(whole)
    for j in range(0, top.count, LANES):
        total = load(sums, at + j)
        if model.net.output == SOFTMAX:
            total = over(total, whole)
        else:
            total = multiply_add(total, load(model.scaling, top.width + j), load(model.scaling, j))
        store_first(answers, row * top.count + j, top.count - j, total)


@kernel
def answer(
    model: Ensemble,
    outputs: Array,
    sums: Array,
    doubles: Array,
    singles: Array,
    start: int,
    stop: int,
    answers: Array,
) -> bool:
    """Fill these rows of answers with the members' mean. Return whether every input was finite.

    outputs is a workspace's, and sums is float64 room for a strip of the last layer.
    """
    layers, length = model.net.layers, len(model.net.weights) // model.members
    inputs, top = layer_at(layers, 0), layer_at(layers, len(layers) - 1)
    work = Workspace(outputs, outputs[:0], outputs[:0])
    finite = True
    for row in range(start, stop, STRIP):
        count = min(STRIP, stop - row)
        finite &= encode(
            model.table, doubles, singles, row, row + count, outputs, inputs.units, inputs.units_down
        )
        for member in range(model.members):
            weights = model.net.weights[member * length :]
            forward(Net(layers, weights, model.net.activation, model.net.output), work, 0, count, 0, 0.0, 0)
            for slot in range(count):
                for j in range(0, top.width, LANES):
                    z, at = (
                        convert(load(outputs, top.units + slot * top.units_down + j), sums),
                        slot * top.width + j,
                    )
                    store(sums, at, plus(z, load(sums, at)) if member else z)
        for slot in range(count):
            _deliver(model, top, sums, slot, answers, row + slot)
    return finite
