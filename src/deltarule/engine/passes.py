"""The book's forward and backward passes for many patterns at once, as matrix products."""

from deltarule.engine.layout import STRIP, Array, Net, Workspace, aligned_zeros, layer_at
from deltarule.engine.losses import LINEAR, finish_outputs
from deltarule.engine.simd.compiler import kernel, spliced
from deltarule.engine.simd.lanes import LANES, times
from deltarule.engine.simd.memory import load, store
from deltarule.engine.simd.products import NARROW, Matrix, multiply, transpose
from deltarule.engine.simd.random import mix
from deltarule.engine.units import fire


def scratch_for(net: Net) -> Array:
    """Room for a strip of any layer's gradient, or of its transposed weights; then `multiply_narrow`'s."""
    return aligned_zeros(STRIP * (int(net.layers[1:, 1].max()) + NARROW), net.weights.dtype)


@spliced
def weighted_sums(
    net: Net,
    inputs: Array,
    weights: Matrix,
    sums: Array,
    index: int,
    slots: tuple[int, int],
    columns: tuple[int, int],
) -> None:
    """The sums in equations 7.1 and 7.2, for a range of slots and a range of one layer's units."""
    below, layer = layer_at(net.layers, index - 1), layer_at(net.layers, index)
    (start, stop), (left, right) = slots, columns
    multiply(
        Matrix(sums, layer.units + start * layer.units_down + left, layer.units_down, 1),
        Matrix(inputs, below.units - 1 + start * below.units_down, below.units_down, 1),
        weights,
        stop - start,
        below.count + 1,
        right - left,
    )


@kernel
def forward(net: Net, work: Workspace, start: int, stop: int, summed: int, dropout: float, key: int) -> None:
    """Equations 7.1 and 7.2 for these slots. Layers up to `summed` hold their sums already; 0 for none."""
    top = len(net.layers) - 1
    for index in range(1, top + 1):
        layer = layer_at(net.layers, index)
        if index > summed:
            weights = Matrix(net.weights, layer.weights, layer.weights_down, 1)
            weighted_sums(net, work.outputs, weights, work.outputs, index, (start, stop), (0, layer.width))
        if index < top:
            layer_key = mix(key, index)
            for slot in range(start, stop):
                at = layer.units + slot * layer.units_down
                end, draws = at + layer.width, layer_key + slot * layer.count - at
                while at < end:
                    fire(net.activation, work, at, load(work.outputs, at), dropout, draws + at)
                    at += LANES
        elif net.output != LINEAR:
            for slot in range(start, stop):
                finish_outputs(net.output, work.outputs, layer.units + slot * layer.units_down, layer.count)


@kernel
def backward(net: Net, work: Workspace, scratch: Array, start: int, stop: int, lowest: int) -> None:
    """Equation 7.4 for these slots, from the output errors down to the lowest layer's."""
    for index in range(len(net.layers) - 2, lowest - 1, -1):
        layer, above = layer_at(net.layers, index), layer_at(net.layers, index + 1)
        first = layer.units + start * layer.units_down
        column = 0
        while column < layer.width:
            left = layer.width - column
            width = 2 * LANES if left == 4 * LANES else min(left, STRIP)
            down = above.weights_down
            weights = Matrix(net.weights, above.weights + (1 + column) * down, down, 1)
            transpose(Matrix(scratch, 0, width, 1), weights, layer.count - column, above.count, width, False)
            multiply(
                Matrix(work.errors, first + column, layer.units_down, 1),
                Matrix(work.errors, above.units + start * above.units_down, above.units_down, 1),
                Matrix(scratch, 0, width, 1),
                stop - start,
                above.count,
                width,
            )
            column += width
        if index:
            for slot in range(stop - start):
                at = first + slot * layer.units_down
                end = at + layer.width
                while at < end:
                    store(work.errors, at, times(load(work.errors, at), load(work.slopes, at)))
                    at += LANES
