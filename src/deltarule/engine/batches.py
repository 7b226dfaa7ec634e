"""Learning a batch at a time, on one thread or several."""

import math
from typing import NamedTuple

import numpy as np

from deltarule.engine.chance import mix
from deltarule.engine.compiler import spliced
from deltarule.engine.lanes import LANES, multiply_add, plus, times
from deltarule.engine.layout import STRIP, Array, Layer, Net, Patterns, Workspace, aligned_zeros, layer_at
from deltarule.engine.losses import output_errors
from deltarule.engine.memory import item, load, store
from deltarule.engine.passes import backward, forward, scratch_for, weighted_sums
from deltarule.engine.products import SHORT, TALL, Matrix, multiply
from deltarule.engine.rules import ADAM, MOMENTUM, Moments, Rule, adam, schedule, with_momentum
from deltarule.engine.team import meet, share_of
from deltarule.engine.units import Lap, present, row_at


class Worker(NamedTuple):
    """One of the threads that share a batch."""

    number: int
    of: int
    counter: Array  # shared, for `meet`; the other arrays are its own
    scratch: Array
    inputs: Array  # the input layer of a workspace's outputs
    rows: Array  # in each slot


def workers_for(net: Net, work: Workspace, batch: int, count: int) -> list[Worker]:
    counter, inputs = aligned_zeros(8, np.int64), work.outputs[: Layer(*net.layers[1]).units]
    workers = []
    for number in range(count):
        own = aligned_zeros(len(inputs), inputs.dtype)
        own[:] = inputs
        workers.append(Worker(number, count, counter, scratch_for(net), own, np.zeros(batch, np.int64)))
    return workers


@spliced
def _update(
    net: Net, work: Workspace, rule: Rule, moments: Moments, me: Worker, count: int, step: int, pace: float
) -> None:
    """Equations 7.5 to 7.8, or another rule, for this worker's share of every matrix."""
    top = len(net.layers) - 1
    correction = math.sqrt(1.0 - math.pow(rule.square_memory, step + 1.0))
    floor, per_row = 1e-8 * correction, 1.0 / count
    correction /= 1.0 - math.pow(rule.momentum, step + 1.0)
    for index in range(1, top + 1):
        below, layer = layer_at(net.layers, index - 1), layer_at(net.layers, index)
        rate = pace * (rule.rate if index == top else rule.hidden_rate)
        if index == 1:
            inputs, start, stop = me.inputs, 0, below.count + 1
            left, right = share_of(layer.width, me.number, me.of, LANES)
        else:
            inputs, left, right = work.outputs, 0, layer.width
            start, stop = share_of(below.count + 1, me.number, me.of, TALL)
        width = right - left
        for strip in range(start, stop, STRIP):
            rows = min(STRIP, stop - strip)
            multiply(
                Matrix(me.scratch, 0, width, 1),
                Matrix(inputs, below.units - 1 + strip, 1, below.units_down),
                Matrix(work.errors, layer.units + left, layer.units_down, 1),
                rows,
                count,
                width,
            )
            for i in range(rows):
                keep = 1.0 - rate * rule.decay if strip + i else 1.0  # biases do not decay
                row = layer.weights + (strip + i) * layer.weights_down + left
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
                        change, first = with_momentum(downhill, rate * per_row, first, rule.momentum)
                    else:
                        store(moments.first, at, plus(first, downhill))
                        continue
                    store(moments.first, at, first)
                    store(net.weights, at, multiply_add(load(net.weights, at), keep, change))


@spliced
def learn_batches(
    net: Net, work: Workspace, rule: Rule, moments: Moments, data: Patterns, lap: Lap, me: Worker
) -> float:
    """Learn the lap's rows, and return the sum of squared differences over this worker's share.

    What one core writes is slow for another to read, so each worker owns some columns of the first
    matrix, which then never move. Above it they share out the patterns to find the errors, and the
    matrices' rows to change them. Every sum keeps its order, so any number of workers gives the same weights.
    """
    total, step = 0.0, lap.steps
    columns = share_of(layer_at(net.layers, 1).width, me.number, me.of, LANES)
    for position in range(lap.start, lap.stop, rule.batch):
        count = min(rule.batch, lap.stop - position)
        done = lap.done + (position + 0.5 * count) * lap.per_row
        for slot in range(count):
            me.rows[slot] = row_at(lap, position + slot)
        for slot in range(count):
            present(net, me.inputs, data, item(me.rows, slot), slot, rule.noise * (1.0 - done), lap.key)
        weighted_sums(net, me.inputs, work.outputs, 1, (0, count), columns)
        meet(me.counter, me.of)

        start, stop = share_of(count, me.number, me.of, SHORT)
        forward(net, work, start, stop, 1, rule.dropout, mix(lap.key, ~position))
        for slot in range(start, stop):
            total += output_errors(net, work, rule, data, item(me.rows, slot), slot)
        backward(net, work, me.scratch, start, stop, 1)
        meet(me.counter, me.of)
        _update(net, work, rule, moments, me, count, step, schedule(done) if rule.scheduled else 1.0)
        meet(me.counter, me.of)
        step += 1
    return total
