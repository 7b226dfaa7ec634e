"""The book's way of learning: an update after every pattern.

Moving the weights costs more than the arithmetic, so one sweep over each matrix both applies the
last pattern's changes and sums the next pattern's inputs. The result is the same as in two sweeps.
Patterns take the workspace's slots 0 and 1 in turn; the errors are always the last pattern's.
"""

from typing import Any

import numpy as np

from deltarule.engine.chance import mix
from deltarule.engine.compiler import inline, spliced
from deltarule.engine.lanes import LANES, lane_sum, multiply_add, plus, times, with_lane
from deltarule.engine.layout import Array, Net, Patterns, Workspace, layer_at
from deltarule.engine.losses import finish_outputs, output_errors
from deltarule.engine.memory import item, load, store, zeros
from deltarule.engine.rules import Rule, with_momentum
from deltarule.engine.units import Lap, fire, present, row_at

BROAD = LANES // 2  # vectors swept together: their sums and errors fill half the registers
FEW = 2


@inline
def _sweep(
    sums: Any, net: Net, work: Workspace, changes: Array, index: int, j: int, slot: int, step: Any
) -> None:
    """Update and sum the columns from j on, as many as `sums` has lanes. A rate of 0 changes nothing."""
    rate, momentum = step
    below, layer = layer_at(net.layers, index - 1), layer_at(net.layers, index)
    new = below.units - 1 + slot * below.units_down
    old = below.units - 1 + (1 - slot) * below.units_down
    errors = load(work.errors, layer.units + (1 - slot) * layer.units_down + j, sums)
    at, down = layer.weights + j, layer.weights_down
    for i in range(below.count + 1):
        weights = load(net.weights, at, sums)
        if rate:
            pull = rate * item(work.outputs, old + i)  # times the error: equations 7.5 and 7.6
            if momentum:
                change, memory = with_momentum(errors, pull, load(changes, at, sums), momentum)
                store(changes, at, memory)
                weights = plus(weights, change)
            else:
                weights = multiply_add(errors, pull, weights)
            store(net.weights, at, weights)
        sums = multiply_add(weights, item(work.outputs, new + i), sums)  # the sum in 7.1 and 7.2
        at += down
    store(work.outputs, layer.units + slot * layer.units_down + j, sums)


@inline
def _pass_errors_down(net: Net, work: Workspace, index: int, slot: int) -> None:
    """Equation 7.4: a hidden unit's error is its slope times the weighted errors above it."""
    layer, above = layer_at(net.layers, index), layer_at(net.layers, index + 1)
    at, errors_above = layer.units + slot * layer.units_down, above.units + slot * above.units_down
    width, down = above.width, above.weights_down
    for start in range(0, layer.count, LANES):
        blame = column = zeros(net.weights)
        first_row, lanes = above.weights + (1 + start) * down, min(LANES, layer.count - start)
        if above.count <= FEW:  # collecting each column is quicker than summing across each row
            for j in range(above.count):
                for lane in range(lanes):
                    column = with_lane(column, lane, item(net.weights, first_row + lane * down + j))
                blame = multiply_add(column, item(work.errors, errors_above + j), blame)
        else:
            for lane in range(lanes):
                row, total = first_row + lane * down, zeros(net.weights)
                for j in range(0, width, LANES):
                    total = multiply_add(
                        load(net.weights, row + j), load(work.errors, errors_above + j), total
                    )
                blame = with_lane(blame, lane, lane_sum(total))
        store(work.errors, at + start, times(load(work.slopes, at + start), blame))


@spliced
def learn_patterns(net: Net, work: Workspace, rule: Rule, changes: Array, data: Patterns, lap: Lap) -> float:
    """Learn the lap's patterns, and return their sum of squared differences."""
    top = len(net.layers) - 1
    total, row = 0.0, 0
    for position in range(lap.start, lap.stop + 1):  # the extra turn applies the last pattern's changes
        slot = position & 1
        if position < lap.stop:
            row = row_at(lap, position)
            noise = rule.noise * (1.0 - lap.done - position * lap.per_row)
            present(net, work.outputs, data, row, slot, noise, lap.key)

        for index in range(1, top + 1):
            layer = layer_at(net.layers, index)
            rate = 0.0 if position == lap.start else rule.rate if index == top else rule.hidden_rate
            step = np.float32(rate), np.float32(rule.momentum)
            j = 0
            while j < layer.width:
                if layer.width - j >= BROAD * LANES:
                    _sweep(zeros(changes, BROAD), net, work, changes, index, j, slot, step)
                    j += BROAD * LANES
                elif layer.width - j >= 2 * LANES:
                    _sweep(zeros(changes, 2), net, work, changes, index, j, slot, step)
                    j += 2 * LANES
                else:
                    _sweep(zeros(changes), net, work, changes, index, j, slot, step)
                    j += LANES
            if index < top:
                fire(net.activation, work, layer, slot, slot + 1, rule.dropout, mix(lap.key + index, row))
            else:
                finish_outputs(net.output, work.outputs, layer.units + slot * layer.units_down, layer.count)

        if position < lap.stop:
            total += output_errors(net, work, rule, data, row, slot)
            for index in range(top - 1, 0, -1):
                _pass_errors_down(net, work, index, slot)
    return total
