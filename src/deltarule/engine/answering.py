"""The kernel that prediction calls: raw rows in, the user's units out."""

from typing import NamedTuple

from deltarule.engine.encoding import Encoding, encode, within
from deltarule.engine.layout import STRIP, Array, Layer, Net, Workspace, layer_at
from deltarule.engine.losses import SOFTMAX
from deltarule.engine.passes import forward
from deltarule.engine.simd.compiler import inline, kernel
from deltarule.engine.simd.lanes import LANES, first_lanes, lane_sum, larger, multiply_add, over, plus
from deltarule.engine.simd.memory import array_at, convert, item, load, store, store_first, zeros


class Member(NamedTuple):
    """One network. Its weights are read where they lie, so that edits to them are seen."""

    address: int
    length: int
    first_layer: int
    end_layer: int
    activation: int
    output: int


class Ensemble(NamedTuple):
    members: Array  # a row of Member's fields for each
    layers: Array  # of all the members, laid out for STRIP slots; they share the input layer
    shares: Array
    encoding: Encoding
    bounds: Array  # for `within`
    scaling: Array  # the outputs' centres, then their scales, then their least answers; each padded


@inline
def _net(model: Ensemble, number: int, like: Array) -> Net:
    row = model.members[number]
    member = Member(row[0], row[1], row[2], row[3], row[4], row[5])
    layers = model.layers[member.first_layer : member.end_layer]
    return Net(layers, array_at(member.address, member.length, like), member.activation, member.output)


@inline
def _deliver(scaling: Array, link: int, top: Layer, sums: Array, slot: int, answers: Array, row: int) -> None:
    at, whole = slot * top.width, zeros(sums)
    if link == SOFTMAX:  # so that probabilities add up to 1 in float64 too
        for j in range(0, top.count, LANES):
            whole = plus(whole, first_lanes(load(sums, at + j), top.count - j, 0.0))
        whole = lane_sum(whole)
    for j in range(0, top.count, LANES):
        total = load(sums, at + j)
        if link == SOFTMAX:
            total = over(total, whole)
        else:
            total = multiply_add(total, load(scaling, top.width + j), load(scaling, j))
            total = larger(total, load(scaling, 2 * top.width + j))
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
    """Fill these rows of answers. Return whether every input was within its bounds.

    outputs is a workspace's, and sums is float64 room for a strip of the last layer.
    """
    inputs, columns = layer_at(model.layers, 0), model.encoding.columns
    work = Workspace(outputs, outputs[:0], outputs[:0])
    usual = True
    for row in range(start, stop, STRIP):
        count = min(STRIP, stop - row)
        usual &= within(model.bounds, doubles, singles, row * columns, (row + count) * columns)
        encode(model.encoding, doubles, singles, row, row + count, outputs, inputs.units, inputs.units_down)
        for member in range(len(model.members)):
            net = _net(model, member, outputs)
            top = layer_at(net.layers, len(net.layers) - 1)
            forward(net, work, 0, count, 0, 0.0, 0)
            for slot in range(count):
                for j in range(0, top.width, LANES):
                    z = convert(load(outputs, top.units + slot * top.units_down + j), sums)
                    so_far = load(sums, slot * top.width + j) if member else zeros(sums)
                    store(sums, slot * top.width + j, multiply_add(z, item(model.shares, member), so_far))
        for slot in range(count):
            _deliver(model.scaling, net.output, top, sums, slot, answers, row + slot)
    return usual
