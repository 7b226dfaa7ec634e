"""The book's way of learning: an update after every pattern.

Moving the weights costs more than the arithmetic, so one sweep over each matrix both applies the
last pattern's changes and sums the next pattern's inputs. The result is the same as in two sweeps.
Patterns take the workspace's slots 0 and 1 in turn; the errors are always the last pattern's.
"""

from typing import Any, NamedTuple

import numpy as np

from deltarule.engine.layout import Array, Layer, Net, Patterns, Workspace, layer_at
from deltarule.engine.losses import SOFTMAX, finish_outputs, link, output_errors
from deltarule.engine.rules import MOMENTUM, Rule, with_momentum
from deltarule.engine.simd.compiler import inline, routine
from deltarule.engine.simd.lanes import (
    LANES,
    first_lanes,
    lane_sum,
    multiply_add,
    plus,
    times,
    total,
    with_lane,
)
from deltarule.engine.simd.memory import item, load, store, zeros
from deltarule.engine.simd.random import mix
from deltarule.engine.turning import Turned
from deltarule.engine.units import Cycle, fire, load_inputs, row_at

BROAD = LANES // 4  # vectors swept together: their sums, errors, weights and changes fill half the registers


class Step(NamedTuple):
    """One layer's turn with one pattern."""

    rate: np.float32  # 0 changes nothing
    momentum: np.float32
    new: int  # where this pattern's inputs to the layer lie
    old: int  # and the last pattern's
    errors: int  # the last pattern's
    outputs: int


def is_the_books(rule: Rule) -> bool:
    """Whether the rule is the book's own, which has a kernel for a pattern at a time."""
    extras = rule.decay != 0 or rule.l2 != 0 or rule.nesterov or rule.track_loss
    return rule.kind == MOMENTUM and rule.batch == 1 and not extras


learns_singly = inline(is_the_books)  # the same, for kernels


@inline
def _changed(weights: Array, changes: Array, at: int, vector: Any, number: float, step: Step) -> Any:
    """A vector of weights after equations 7.5 to 7.8. Of vector and number, one is errors and one inputs."""
    values = load(weights, at, vector)
    if step.rate > 0:
        if step.momentum > 0:
            change, memory = with_momentum(
                vector, step.rate * number, load(changes, at, vector), step.momentum
            )
            store(changes, at, memory)
            values = plus(values, change)
        else:
            values = multiply_add(vector, step.rate * number, values)
        store(weights, at, values)
    return values


@inline
def _sweep(
    sums: Any, net: Net, work: Workspace, changes: Array, layer: Layer, j: int, inputs: int, step: Step
) -> Any:
    """Change the weights of the units from j on, as many as `sums` has lanes, and add up their inputs."""
    errors, at = load(work.errors, step.errors + j, sums), layer.weights + j
    for i in range(-1, inputs):  # the constant unit comes before the first
        weights = _changed(net.weights, changes, at, errors, item(work.outputs, step.old + i), step)
        sums = multiply_add(weights, item(work.outputs, step.new + i), sums)
        at += layer.weights_down
    return sums


@inline
def _sweep_turned(
    turned: Turned, at: int, work: Workspace, below: Layer, j: int, units: int, step: Step
) -> Any:
    """The same for up to a vector of a turned layer's units, but for their biases."""
    last = below.width - LANES  # whose idle lanes must teach nothing
    store(
        work.outputs,
        step.old + last,
        first_lanes(load(work.outputs, step.old + last), below.count - last, 0.0),
    )
    sums, at = zeros(work.outputs), at + j * below.width
    for lane in range(min(LANES, units - j)):
        error, products, i = item(work.errors, step.errors + j + lane), zeros(work.outputs), 0
        while i < below.width:
            weights = _changed(
                turned.weights, turned.changes, at, load(work.outputs, step.old + i), error, step
            )
            products = multiply_add(weights, load(work.outputs, step.new + i), products)
            i, at = i + LANES, at + LANES
        sums = with_lane(sums, lane, lane_sum(products))
    return sums


@inline
def _pass_errors_down(net: Net, work: Workspace, turned: Turned, index: int, slot: int) -> None:
    """Equation 7.4: a hidden unit's error is its slope times the weighted errors above it."""
    layer, above = layer_at(net.layers, index), layer_at(net.layers, index + 1)
    at, errors_above = layer.units + slot * layer.units_down, above.units + slot * above.units_down
    first, start = item(turned.starts, index + 1), 0
    while start < layer.count:
        errors = zeros(net.weights)
        if first >= 0:
            for j in range(above.count):
                weights = load(turned.weights, first + j * layer.width + start)
                errors = multiply_add(weights, item(work.errors, errors_above + j), errors)
        else:
            for lane in range(min(LANES, layer.count - start)):
                row, sums, j = above.weights + (1 + start + lane) * above.weights_down, zeros(net.weights), 0
                while j < above.width:
                    sums = multiply_add(load(net.weights, row + j), load(work.errors, errors_above + j), sums)
                    j += LANES
                errors = with_lane(errors, lane, lane_sum(sums))
        store(work.errors, at + start, times(load(work.slopes, at + start), errors))
        start += LANES


@routine
def learn_patterns(
    net: Net, work: Workspace, rule: Rule, changes: Array, turned: Turned, data: Patterns, cycle: Cycle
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
            below, layer = layer_at(net.layers, index - 1), layer_at(net.layers, index)
            step = Step(
                np.float32(0) if position == cycle.start else top_rate if index == top else hidden_rate,
                momentum,
                below.units + slot * below.units_down,
                below.units + (1 - slot) * below.units_down,
                layer.units + (1 - slot) * layer.units_down,
                layer.units + slot * layer.units_down,
            )
            first, j = item(turned.starts, index), 0
            while first < 0 and layer.width - j >= BROAD * LANES:
                broad = _sweep(zeros(changes, BROAD), net, work, changes, layer, j, below.count, step)
                store(work.outputs, step.outputs + j, broad)
                j += BROAD * LANES
            summed, j = j, 0
            while j < layer.width:
                if j < summed:
                    sums = load(work.outputs, step.outputs + j)
                else:
                    inputs = below.count if first < 0 else 0
                    sums = _sweep(zeros(changes), net, work, changes, layer, j, inputs, step)
                    if first >= 0:
                        sums = plus(sums, _sweep_turned(turned, first, work, below, j, layer.count, step))
                if index < top:
                    fire(
                        net.activation,
                        work,
                        step.outputs + j,
                        sums,
                        rule.dropout,
                        mix(cycle.key + row, index) + j,
                    )
                else:
                    store(work.outputs, step.outputs + j, link(net.output, sums))
                j += LANES
            if index == top and net.output == SOFTMAX:
                finish_outputs(net.output, work.outputs, step.outputs, layer.count)

        if position < cycle.stop:
            squares += total(output_errors(net, work, rule, data, row, slot))
            for index in range(top - 1, 0, -1):
                _pass_errors_down(net, work, turned, index, slot)
    return squares
