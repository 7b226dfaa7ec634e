"""The book's way of learning: an update after every pattern.

Moving the weights costs more than the arithmetic, so one sweep over each matrix both applies the
last pattern's changes and sums the next pattern's inputs. The result is the same as in two sweeps.
Patterns take the workspace's slots 0 and 1 in turn; the errors are always the last pattern's.
"""

from typing import Any, NamedTuple

import numpy as np

from deltarule.engine.layout import Array, Net, Patterns, Workspace, layer_at
from deltarule.engine.losses import SOFTMAX, finish_outputs, link, output_errors
from deltarule.engine.rules import Rule, with_momentum
from deltarule.engine.simd.compiler import inline, routine
from deltarule.engine.simd.lanes import LANES, lane_sum, multiply_add, plus, times, total, with_lane
from deltarule.engine.simd.memory import item, load, store, zeros
from deltarule.engine.simd.random import mix
from deltarule.engine.units import Cycle, fire, load_inputs, row_at

BROAD = LANES // 2  # vectors swept together: their sums and errors fill half the registers
FEW = 2


class Step(NamedTuple):
    rate: np.float32
    momentum: np.float32
    dropout: float
    key: int


@inline
def _sweep(
    sums: Any, net: Net, work: Workspace, changes: Array, index: int, j: int, slot: int, step: Step
) -> None:
    """Update, sum and fire the units from j on, as many as `sums` has lanes. A rate of 0 changes nothing."""
    rate, momentum = step.rate, step.momentum
    below, layer = layer_at(net.layers, index - 1), layer_at(net.layers, index)
    new = below.units - 1 + slot * below.units_down
    old = below.units - 1 + (1 - slot) * below.units_down
    errors = load(work.errors, layer.units + (1 - slot) * layer.units_down + j, sums)
    at, down = layer.weights + j, layer.weights_down
    for i in range(below.count + 1):
        weights = load(net.weights, at, sums)
        if rate > 0:
            pull = rate * item(work.outputs, old + i)  # times the error: equations 7.5 and 7.6
            if momentum > 0:
                change, memory = with_momentum(errors, pull, load(changes, at, sums), momentum)
                store(changes, at, memory)
                weights = plus(weights, change)
            else:
                weights = multiply_add(errors, pull, weights)
            store(net.weights, at, weights)
        sums = multiply_add(weights, item(work.outputs, new + i), sums)  # the sum in 7.1 and 7.2
        at += down

    at = layer.units + slot * layer.units_down + j
    if index < len(net.layers) - 1:
        fire(net.activation, work, at, sums, step.dropout, mix(step.key, index) + j)
    else:
        store(work.outputs, at, link(net.output, sums))


@inline
def _pass_errors_down(net: Net, work: Workspace, index: int, slot: int) -> None:
    """Equation 7.4: a hidden unit's error is its slope times the weighted errors above it."""
    layer, above = layer_at(net.layers, index), layer_at(net.layers, index + 1)
    at, errors_above = layer.units + slot * layer.units_down, above.units + slot * above.units_down
    width, down = above.width, above.weights_down
    start = 0
    while start < layer.count:
        slopes, errors = load(work.slopes, at + start), zeros(net.weights)
        first_row, lanes = above.weights + (1 + start) * down, min(LANES, layer.count - start)
        if above.count <= FEW:  # collecting each column is quicker than summing across each row
            for j in range(above.count):
                column = zeros(net.weights)
                for lane in range(lanes):
                    column = with_lane(column, lane, item(net.weights, first_row + lane * down + j))
                errors = multiply_add(times(slopes, column), item(work.errors, errors_above + j), errors)
        else:
            for lane in range(lanes):
                row, sums = first_row + lane * down, zeros(net.weights)
                for j in range(0, width, LANES):
                    sums = multiply_add(load(net.weights, row + j), load(work.errors, errors_above + j), sums)
                errors = with_lane(errors, lane, lane_sum(sums))
            errors = times(slopes, errors)
        store(work.errors, at + start, errors)
        start += LANES


@routine
def learn_patterns(
    net: Net, work: Workspace, rule: Rule, changes: Array, data: Patterns, cycle: Cycle
) -> float:
    """Learn the cycle's patterns, and return their sum of squared differences."""
    top = len(net.layers) - 1
    squares, row = 0.0, 0
    top_rate, hidden_rate, momentum = (
        np.float32(rule.rate),
        np.float32(rule.hidden_rate),
        np.float32(rule.momentum),
    )
    for position in range(cycle.start, cycle.stop + 1):  # the extra turn applies the last pattern's changes
        slot = position & 1
        if position < cycle.stop:
            row = row_at(cycle, position)
            noise = rule.noise * (1.0 - cycle.done - position * cycle.per_row) if rule.noise > 0 else 0.0
            load_inputs(net, work.outputs, data, row, slot, noise, cycle.key)

        for index in range(1, top + 1):
            layer = layer_at(net.layers, index)
            rate = np.float32(0) if position == cycle.start else top_rate if index == top else hidden_rate
            step = Step(rate, momentum, rule.dropout, cycle.key + row)
            j = 0
            while layer.width - j >= BROAD * LANES:
                _sweep(zeros(changes, BROAD), net, work, changes, index, j, slot, step)
                j += BROAD * LANES
            while layer.width - j >= 2 * LANES:
                _sweep(zeros(changes, 2), net, work, changes, index, j, slot, step)
                j += 2 * LANES
            if j < layer.width:
                _sweep(zeros(changes), net, work, changes, index, j, slot, step)
            if index == top and net.output == SOFTMAX:
                finish_outputs(net.output, work.outputs, layer.units + slot * layer.units_down, layer.count)

        if position < cycle.stop:
            squares += total(output_errors(net, work, rule, data, row, slot))
            for index in range(top - 1, 0, -1):
                _pass_errors_down(net, work, index, slot)
    return squares
