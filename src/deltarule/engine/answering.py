"""The kernel that prediction calls: raw rows in, the user's units out."""

from typing import NamedTuple

from deltarule.engine.compiler import kernel
from deltarule.engine.encoding import Table, encode
from deltarule.engine.layout import STRIP, Array, Net, Workspace, layer_at
from deltarule.engine.memory import item
from deltarule.engine.passes import forward


class Ensemble(NamedTuple):
    net: Net  # laid out for STRIP slots, with the members' weights end to end
    members: int
    table: Table
    scaling: Array  # each output's centre, then each one's scale over the number of members


@kernel
def answer(
    model: Ensemble, outputs: Array, doubles: Array, singles: Array, start: int, stop: int, answers: Array
) -> bool:
    """Fill these rows of answers with the members' mean. Return whether every input was finite."""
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
                at, sums = top.units + slot * top.units_down, answers[row + slot]
                for j in range(top.count):
                    so_far = sums[j] if member else item(model.scaling, j)
                    sums[j] = so_far + item(outputs, at + j) * item(model.scaling, top.count + j)
    return finite
