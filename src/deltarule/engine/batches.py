"""The book's equations for many patterns at once, as matrix products."""

import math
from typing import NamedTuple

from deltarule.engine.chance import mix
from deltarule.engine.compiler import inline, routine
from deltarule.engine.lanes import LANES, multiply_add, plus, times
from deltarule.engine.layout import STRIP, Array, Net, Patterns, Workspace, aligned_zeros, padded
from deltarule.engine.losses import finish_outputs, output_errors
from deltarule.engine.memory import load, store
from deltarule.engine.products import TALL, Matrix, multiply, transpose_square
from deltarule.engine.rules import ADAM, MOMENTUM, Moments, Rule, adam, schedule, with_momentum
from deltarule.engine.team import meet, share_of
from deltarule.engine.units import Lap, fire, present, row_at


class Worker(NamedTuple):
    """One of the threads that share a batch."""

    number: int
    of: int
    counter: Array  # shared, for `meet`
    scratch: Array  # its own


def scratch_for(net: Net) -> Array:
    """Room for a strip of any layer's gradient, or of its transposed weights."""
    return aligned_zeros(STRIP * padded(int(net.layers["count"][1:].max())), net.weights.dtype)


@routine
def forward(net: Net, work: Workspace, start: int, stop: int, dropout: float, key: int) -> None:
    """Equations 7.1 and 7.2 for these slots, from the inputs that they hold."""
    top = len(net.layers) - 1
    for index in range(1, top + 1):
        below, layer = net.layers[index - 1], net.layers[index]
        multiply(
            Matrix(work.outputs, layer.units + start * layer.units_down, layer.units_down, 1),
            Matrix(work.outputs, below.units - 1 + start * below.units_down, below.units_down, 1),
            Matrix(net.weights, layer.weights, layer.weights_down, 1),
            stop - start,
            below.count + 1,
            layer.width,
        )
        for slot in range(start, stop):
            at = layer.units + slot * layer.units_down
            if index < top:
                fire(net.activation, work.outputs, work.slopes, at, layer, dropout, mix(key + index, slot))
            else:
                finish_outputs(net.output, work.outputs, at, layer.count)


@routine
def backward(net: Net, work: Workspace, scratch: Array, start: int, stop: int, lowest: int) -> None:
    """Equation 7.4 for these slots, from the output errors down to the lowest layer's."""
    for index in range(len(net.layers) - 2, lowest - 1, -1):
        layer, above = net.layers[index], net.layers[index + 1]
        first = layer.units + start * layer.units_down
        column = 0
        while column < layer.width:
            left = layer.width - column
            width = 2 * LANES if left == 4 * LANES else min(left, STRIP)
            for i in range(0, width, LANES):
                weights = above.weights + (1 + column + i) * above.weights_down
                rows = layer.count - column - i
                for j in range(0, above.width, LANES):
                    transpose_square(
                        scratch, j * width + i, width, net.weights, weights + j, above.weights_down, rows
                    )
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
                for j in range(at, at + layer.width, LANES):
                    store(work.errors, j, times(load(work.errors, j), load(work.slopes, j)))


@routine
def _update(
    net: Net, work: Workspace, rule: Rule, moments: Moments, me: Worker, count: int, step: int, pace: float
) -> None:
    """Equations 7.5 to 7.8, or another rule, for this worker's share of every matrix."""
    top = len(net.layers) - 1
    correction = math.sqrt(1.0 - math.pow(rule.square_memory, step + 1.0))
    floor, per_row = 1e-8 * correction, 1.0 / count
    correction /= 1.0 - math.pow(rule.momentum, step + 1.0)
    for index in range(1, top + 1):
        below, layer = net.layers[index - 1], net.layers[index]
        rate = pace * (rule.rate if index == top else rule.hidden_rate)
        width = layer.width
        start, stop = share_of(below.count + 1, me.number, me.of, TALL)
        for strip in range(start, stop, STRIP):
            rows = min(STRIP, stop - strip)
            multiply(
                Matrix(me.scratch, 0, width, 1),
                Matrix(work.outputs, below.units - 1 + strip, 1, below.units_down),
                Matrix(work.errors, layer.units, layer.units_down, 1),
                rows,
                count,
                width,
            )
            for i in range(rows):
                keep = 1.0 - rate * rule.decay if strip + i else 1.0  # biases do not decay
                row = layer.weights + (strip + i) * layer.weights_down
                for j in range(0, width, LANES):
                    at, downhill = row + j, load(me.scratch, i * width + j)
                    first = load(moments.first, at)
                    if rule.kind == ADAM:
                        change, first, second = adam(
                            times(downhill, per_row),
                            first,
                            load(moments.second, at),
                            rule.momentum,
                            rule.square_memory,
                            rate * correction,
                            floor,
                        )
                        store(moments.second, at, second)
                    elif rule.kind == MOMENTUM:
                        change = first = with_momentum(times(downhill, rate * per_row), first, rule.momentum)
                    else:
                        store(moments.first, at, plus(first, downhill))
                        continue
                    store(moments.first, at, first)
                    store(net.weights, at, multiply_add(load(net.weights, at), keep, change))


@inline
def learn_batches(
    net: Net, work: Workspace, rule: Rule, moments: Moments, data: Patterns, lap: Lap, me: Worker
) -> float:
    """Learn the lap's rows, and return the sum of squared differences over this worker's share.

    Workers share out the patterns to find the errors, then the weights to change them. Every sum
    keeps its order, so the weights do not depend on the number of workers.
    """
    total, step = 0.0, lap.steps
    for position in range(lap.start, lap.stop, rule.batch):
        count = min(rule.batch, lap.stop - position)
        done = lap.done + (position + 0.5 * count) * lap.per_row
        start, stop = share_of(count, me.number, me.of, TALL // 2)
        for slot in range(start, stop):
            present(net, work, data, row_at(lap, position + slot), slot, rule.noise * (1.0 - done), lap.key)
        forward(net, work, start, stop, rule.dropout, mix(lap.key, position))
        for slot in range(start, stop):
            total += output_errors(net, work, rule, data, row_at(lap, position + slot), slot)
        backward(net, work, me.scratch, start, stop, 1)
        meet(me.counter, me.of)
        _update(net, work, rule, moments, me, count, step, schedule(done) if rule.scheduled else 1.0)
        meet(me.counter, me.of)
        step += 1
    return total
