"""The kernel that prediction calls: raw rows in, the user's units out.

Here a vector holds one unit's outputs for many rows, so that no lane is idle however narrow a layer
is. Where there are too few rows for that, they go singly, with units across the lanes. Every sum has
the same order either way, so a row's answer never depends on the rows that came with it.
"""

from typing import NamedTuple

from deltarule.engine.activations import activate
from deltarule.engine.encoding import Encoding, encode, encode_across, row_is_usual
from deltarule.engine.layout import STRIP, Array, Net, layer_at
from deltarule.engine.losses import SOFTMAX, link, relative_exp
from deltarule.engine.simd.compiler import inline, kernel, spliced
from deltarule.engine.simd.lanes import LANES, Lanes, clamp, formula, larger, multiply_add, over, plus
from deltarule.engine.simd.memory import array_at, convert, item, load, prefetch, store, zeros
from deltarule.engine.simd.products import Matrix, multiply, transpose, transposed

FEWEST_ROWS = LANES // 4  # that are worth laying across the lanes


class Member(NamedTuple):
    """One network. Its weights are read where they lie, so that edits to them are seen."""

    address: int
    length: int
    first_layer: int
    end_layer: int
    activation: int
    output: int


class Areas(NamedTuple):
    """Where layers start in the array of units. The STRIP numbers before each are the constant unit's."""

    features: int
    odd: int  # the later layers take these two in turn
    even: int


class Lineup(NamedTuple):
    """All that the kernel needs of a model."""

    members: Array  # a row of Member's fields for each
    layers: Array  # the members' tables, end to end
    shares: Array
    encoding: Encoding
    bounds: Array  # each raw column's least usual value, then each one's greatest; both padded
    scaling: Array  # for each output: its centre, its scale, and its least and greatest answer
    areas: Areas


@inline
def _net(model: Lineup, number: int, like: Array) -> Net:
    row = model.members[number]
    member = Member(row[0], row[1], row[2], row[3], row[4], row[5])
    layers = model.layers[member.first_layer : member.end_layer]
    return Net(layers, array_at(member.address, member.length, like), member.activation, member.output)


@spliced
def _forward(net: Net, units: Array, areas: Areas, step: int, rows: int) -> int:
    """Equation 7.1, and the sums of 7.2, whose place it returns. A unit's rows lie step after the last's."""
    source, to, spare = areas
    for index in range(1, len(net.layers)):
        layer, depth = layer_at(net.layers, index), layer_at(net.layers, index - 1).count + 1
        inputs, sums = Matrix(units, source - step, step, 1), Matrix(units, to, step, 1)
        weights = Matrix(net.weights, layer.weights, layer.weights_down, 1)
        if step == 1:
            multiply(sums, inputs, weights, 1, depth, layer.width)
        else:
            multiply(sums, transposed(weights), inputs, layer.count, depth, (rows + LANES - 1) & -LANES)
        if index < len(net.layers) - 1:
            for at in range(to, to + layer.count * step, LANES):
                store(units, at, activate(net.activation, load(units, at))[0])
        source, to, spare = to, spare, to
    return source


@inline
def _add_outputs(output: int, sums: Matrix, count: int, share: float, totals: Array, row: int) -> None:
    """Add a member's share of equation 7.2 to the totals, for one vector of rows."""
    units, at, step, _ = sums
    odds = count * STRIP + row
    if output == SOFTMAX:
        peak, whole = load(units, at + row), zeros(totals)
        for j in range(1, count):
            peak = larger(load(units, at + j * step + row), peak)
        for j in range(count):
            part = convert(relative_exp(load(units, at + j * step + row), peak), totals)
            store(totals, odds + j * STRIP, part)
            whole = plus(whole, part)  # so that probabilities add up to 1 in float64 too
        factor = over(share, whole)
        for j in range(count):
            so_far = load(totals, row + j * STRIP)
            store(totals, row + j * STRIP, multiply_add(load(totals, odds + j * STRIP), factor, so_far))
    else:
        for j in range(count):
            z = convert(link(output, load(units, at + j * step + row)), totals)
            store(totals, row + j * STRIP, multiply_add(z, share, load(totals, row + j * STRIP)))


@formula
def _scaled(total: Lanes, scale: Lanes, centre: Lanes, least: Lanes, most: Lanes) -> Lanes:
    return clamp(multiply_add(total, scale, centre), least, most)


@inline
def _deliver(scaling: Array, totals: Array, answers: Array, first_row: int, rows: int) -> None:
    """Scale the totals, copy them to their rows of the answers, and leave them at 0."""
    outputs = len(scaling)
    for j in range(outputs):
        centre, scale, least, most = scaling[j, 0], scaling[j, 1], scaling[j, 2], scaling[j, 3]
        for at in range(j * STRIP, j * STRIP + rows, LANES):
            store(totals, at, _scaled(load(totals, at), scale, centre, least, most))
    by_row = totals[outputs * STRIP :]
    transpose(Matrix(by_row, 0, outputs, 1), Matrix(totals, 0, STRIP, 1), outputs, rows, outputs, False)
    first, whole = first_row * outputs, rows * outputs & -LANES
    for at in range(0, whole, LANES):
        store(answers, first + at, load(by_row, at))
    for at in range(whole, rows * outputs):
        answers.flat[first + at] = item(by_row, at)
    for j in range(outputs):
        for at in range(j * STRIP, j * STRIP + rows, LANES):
            store(totals, at, zeros(totals))


@kernel
def answer(
    model: Lineup,
    units: Array,
    totals: Array,
    doubles: Array,
    singles: Array,
    start: int,
    stop: int,
    answers: Array,
) -> bool:
    """Fill these rows of answers. Return whether every input was finite and within its bounds.

    totals is float64 [2 * outputs + LANES, STRIP]: zeros for each output, then scratch.
    """
    columns, outputs, usual = model.encoding.columns, len(model.scaling), True
    overhang = -columns % LANES  # of a row's last vector, which must not pass the end of the data
    across = min(stop, len(answers) - (overhang + columns - 1) // columns)
    while start < stop:
        rows, step = min(STRIP, across - start), STRIP
        if rows >= FEWEST_ROWS:
            prefetch(answers, start * outputs, (start + rows) * outputs, True)
            raw, features = totals[2 * outputs * STRIP :], units[model.areas.features :]
            usual &= encode_across(model.encoding, model.bounds, doubles, singles, start, rows, raw, features)
        else:
            rows = step = 1
            usual &= row_is_usual(model.bounds, doubles, singles, start, columns)
            encode(model.encoding, doubles, singles, start, start + 1, units, model.areas.features, 0)
        for member in range(len(model.members)):
            net = _net(model, member, units)
            sums = Matrix(units, _forward(net, units, model.areas, step, rows), step, 1)
            for row in range(0, rows, LANES):
                _add_outputs(net.output, sums, outputs, item(model.shares, member), totals, row)
        _deliver(model.scaling, totals, answers, start, rows)
        start += rows
    return usual
