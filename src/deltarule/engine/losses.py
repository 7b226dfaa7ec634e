"""The output layer's functions and their errors.

Each function is paired with the loss whose gradient is simply target minus output: linear with
squared error, logistic and softmax with cross-entropy, exp with Poisson's deviance.
"""

import math
from typing import Any

from deltarule.engine.activations import exp, sigmoid
from deltarule.engine.layout import Array, Net, Patterns, Workspace, layer_at
from deltarule.engine.rules import Rule
from deltarule.engine.simd.compiler import inline
from deltarule.engine.simd.lanes import (
    LANES,
    Lanes,
    first_lanes,
    formula,
    lane_max,
    lane_numbers,
    lane_sum,
    larger,
    multiply_add,
    over,
    plus,
    times,
    where,
)
from deltarule.engine.simd.memory import item, load, store, zeros

OUTPUTS = ("linear", "logistic", "softmax", "exp")
LINEAR, LOGISTIC, SOFTMAX, EXP = range(4)
LEAK = 0.03  # of the error of passing a limit at which the target lies; with none, outputs could drift far


@formula
def relative_exp(x: Lanes, peak: Lanes) -> Lanes:
    return exp(x - peak)


@inline
def link(output: int, sums: Any) -> Any:
    """f in equation 7.2. Softmax needs the whole layer, so its sums pass through."""
    if output == LOGISTIC:
        return sigmoid(sums)[0]
    return exp(sums) if output == EXP else sums


@inline
def finish_outputs(output: int, sums: Array, at: int, count: int) -> None:
    """Turn one pattern's sums into its outputs, in place (equation 7.2)."""
    if output != SOFTMAX:
        for j in range(0, count, LANES):
            store(sums, at + j, link(output, load(sums, at + j)))
    else:
        peak, whole, j = first_lanes(load(sums, at), count, -math.inf), zeros(sums), LANES
        while j < count:
            peak, j = larger(first_lanes(load(sums, at + j), count - j, -math.inf), peak), j + LANES
        peak = lane_max(peak)
        while j:
            j -= LANES
            part = first_lanes(relative_exp(load(sums, at + j), peak), count - j, 0.0)
            store(sums, at + j, part)
            whole = plus(whole, part)
        whole = lane_sum(whole)
        while j < count:
            store(sums, at + j, over(load(sums, at + j), whole))
            j += LANES


@formula
def _miss(target: Lanes, z: Lanes, count: Lanes) -> Lanes:
    return first_lanes(where(target.equals(target), target - z, 0.0), count, 0.0)  # equation 7.3


@formula
def _one_hot(zero: Lanes, lane: Lanes) -> Lanes:
    return where(lane_numbers(zero).equals(lane), 1.0, zero * lane)  # all NaN for a missing class


@formula
def _through_logistic(error: Lanes, z: Lanes) -> Lanes:
    return error * z * (1.0 - z)


@formula
def _censored(miss: Lanes, target: Lanes, floor: Lanes, ceiling: Lanes) -> Lanes:
    """An output that passes a limit will be cut back to it, so for a target there it is hardly wrong."""
    past_the_limit = where(miss < 0.0, target - ceiling, floor - target) > 0.0
    return where(past_the_limit, miss * LEAK, miss)


@inline
def output_errors(net: Net, work: Workspace, rule: Rule, data: Patterns, row: int, slot: int) -> Any:
    """Store the errors of the row in this slot. Return a vector that adds up to its squared differences."""
    top = layer_at(net.layers, len(net.layers) - 1)
    at = top.units + slot * top.units_down
    zero = squares = zeros(work.outputs)
    j = 0
    while j < top.count:  # a range with a step costs as much to set up as a small layer does to work
        z = load(work.outputs, at + j)
        if net.output == SOFTMAX and not data.soft:
            target = _one_hot(zero, item(data.targets, row) - j)
        else:
            target = load(data.targets, row * top.count + j)
        error = miss = _miss(target, z, top.count - j)
        if net.output == SOFTMAX:
            error = _miss(
                multiply_add(target, 1.0 - rule.smoothing, rule.smoothing / top.count), z, top.count - j
            )
        elif rule.squared:
            error = _through_logistic(miss, z)
        elif len(data.limits):
            ceilings = len(data.limits) // 2
            error = miss = _censored(miss, target, load(data.limits, j), load(data.limits, ceilings + j))
        store(work.errors, at + j, times(error, item(data.weights, row)) if len(data.weights) else error)
        in_units = times(miss, load(data.unit, j))
        squares = multiply_add(in_units, in_units, squares)
        j += LANES
    return squares


@inline
def loss(net: Net, work: Workspace, rule: Rule, data: Patterns, row: int, slot: int) -> float:
    """The loss of the row in this slot, times its weight."""
    top = layer_at(net.layers, len(net.layers) - 1)
    at = top.units + slot * top.units_down
    weight = item(data.weights, row) if len(data.weights) else 1.0
    if net.output == SOFTMAX and not data.soft:
        label = item(data.targets, row)
        return -weight * math.log(item(work.outputs, at + int(label))) if label == label else 0.0
    total = 0.0
    for j in range(top.count):
        target, z = item(data.targets, row * top.count + j), item(work.outputs, at + j)
        if target != target:
            continue
        if net.output == LINEAR or rule.squared:
            total += 0.5 * (target - z) * (target - z)
        elif net.output == SOFTMAX:
            total -= target * math.log(z)
        elif net.output == EXP:
            total += z - target + (target * math.log(target / z) if target > 0 else 0.0)
        else:  # float32 rounds a logistic output within 6e-8 of 1 to 1
            total -= target * math.log(z) + (1.0 - target) * math.log(max(1.0 - z, 3e-8))
    return weight * total
