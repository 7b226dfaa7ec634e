"""Learning a batch at a time. `workers` says how threads share it."""

import math
from typing import Any, NamedTuple

from deltarule.engine.layout import STRIP, Array, Net, Patterns, Workspace, layer_at
from deltarule.engine.losses import loss, output_errors
from deltarule.engine.passes import backward, forward, weighted_sums
from deltarule.engine.rules import ADAM, MOMENTUM, Moments, Rule, adam, schedule, with_momentum
from deltarule.engine.simd.barrier import wait
from deltarule.engine.simd.compiler import inline, spliced
from deltarule.engine.simd.lanes import LANES, multiply_add, plus, times, total
from deltarule.engine.simd.memory import convert, item, load, prefetch, store, zeros
from deltarule.engine.simd.products import NARROW, SHORT, TALL, Matrix, multiply, multiply_narrow
from deltarule.engine.simd.random import mix
from deltarule.engine.units import Cycle, load_inputs, mask_inputs, row_at
from deltarule.engine.workers import Worker, cut, share_of

AHEAD = 3  # shuffled rows are asked for this many slots early
CLAIM = 30_000  # up to this many weights, a worker asks at once for all the lines that another core holds


class Region(NamedTuple):
    """Part of a matrix in a flat array."""

    start: int
    down: int  # from one row to the next
    rows: int
    width: int
    biases: bool  # are its first row


@inline
def _apply(
    weights: Array,
    rule: Rule,
    moments: Moments,
    downhill: Array,
    region: Region,
    rate: float,
    correction: float,
    count: float,
) -> float:
    """Change weights by equations 7.5 to 7.8, or by another rule, given downhill summed over count rows.

    Return their L2 penalty. Biases have none, and do not decay.
    """
    at, source, penalty = region.start, 0, zeros(weights)
    end = at + region.width
    for part in range(0 if region.biases else 1, 2):  # the biases, then the weights
        keep, l2, rows = (1.0 - rate * rule.decay, rule.l2, region.rows) if part else (1.0, 0.0, 1)
        while source < rows * region.width:
            weight, first = load(weights, at), load(moments.first, at)
            pull = times(weight, -l2)
            slope = times(plus(load(downhill, source), pull), 1.0 / count)
            if rule.kind == ADAM:
                second = load(moments.second, at)
                change, first, second = adam(
                    slope, first, second, rule.momentum, rule.square_memory, rate * correction, rule.epsilon
                )
                store(moments.second, at, second)
            elif rule.kind == MOMENTUM:
                change, first = with_momentum(slope, rate, first, rule.momentum)
                if rule.nesterov:
                    change = with_momentum(slope, rate, first, rule.momentum)[0]
            else:
                change, first = zeros(weights), multiply_add(slope, count, first)
            store(moments.first, at, first)
            store(weights, at, multiply_add(weight, keep, change))
            penalty = multiply_add(pull, weight, penalty)
            source, at = source + LANES, at + LANES
            if at == end:
                at, end = end + region.down - region.width, end + region.down
    return -0.5 * total(penalty)


@spliced
def _downhill(
    to: Matrix, net: Net, work: Workspace, me: Worker, index: int, slots: Any, rows: Any, columns: Any
) -> None:
    """Inputs times errors, summed over a range of slots, for a block of one matrix."""
    below, layer = layer_at(net.layers, index - 1), layer_at(net.layers, index)
    inputs = me.inputs if index == 1 else work.outputs
    a = Matrix(inputs, below.units + slots[0] * below.units_down - 1 + rows[0], 1, below.units_down)
    b = Matrix(work.errors, layer.units + slots[0] * layer.units_down + columns[0], layer.units_down, 1)
    height, depth, width = rows[1] - rows[0], slots[1] - slots[0], columns[1] - columns[0]
    if width and layer.count <= NARROW and 2 * layer.count < height and depth >= LANES:
        multiply_narrow(to, a, b, height, depth, layer.count, me.scratch[-NARROW * STRIP :])
    else:
        multiply(to, a, b, height, depth, width)


@inline
def _add_portions(me: Worker, portions: int, region: Region) -> None:
    """Sum a region of the portions' gradients into the worker's scratch."""
    at, down, rows, width, _ = region
    length = len(me.gradients) // me.portions
    for i in range(rows):
        j = 0
        while j < width:
            sums = load(me.gradients, at + i * down + j)
            for portion in range(1, portions):
                sums = plus(sums, load(me.gradients, portion * length + at + i * down + j))
            store(me.scratch, i * width + j, sums)
            j += LANES


@inline
def _divisor(rule: Rule, data: Patterns, cycle: Cycle, start: int, count: int) -> float:
    """What turns a batch's sums into means. Every worker adds up the whole batch, in the same order."""
    weight = 0.0
    if rule.weighted_mean and len(data.weights):
        for position in range(start, start + count):
            weight += item(data.weights, row_at(cycle, position))
    return weight if weight > 0 else float(count)


@spliced
def _update(
    net: Net,
    work: Workspace,
    rule: Rule,
    moments: Moments,
    me: Worker,
    count: int,
    divisor: float,
    step: int,
    pace: float,
) -> float:
    """Change this worker's share of every matrix, and return its L2 penalty."""
    top = len(net.layers) - 1
    portions = min(me.portions, (count + SHORT - 1) // SHORT)
    correction, penalty = 1.0, 0.0
    if rule.kind == ADAM:
        correction = math.sqrt(1.0 - math.pow(rule.square_memory, step + 1.0))
        correction /= 1.0 - math.pow(rule.momentum, step + 1.0)
    for index in range(1, top + 1):
        below, layer = layer_at(net.layers, index - 1), layer_at(net.layers, index)
        rate = pace * (rule.rate if index == top else rule.hidden_rate)
        (start, stop), left, right = share_of(below.count + 1, me.number, me.of, TALL), 0, layer.width
        weights, memory, down = net.weights, moments, layer.weights_down
        if index == 1 and not portions:
            start, stop = 0, below.count + 1
            left, right, down, weights, memory = me.columns
        for strip in range(start, stop, STRIP):
            end, width = min(strip + STRIP, stop), right - left
            region = Region(layer.weights + strip * down, down, end - strip, width, strip == 0)
            if portions:
                if me.of > 1:
                    prefetch(weights, region.start, region.start + region.rows * down, True)
                _add_portions(me, portions, region)
            else:
                to = Matrix(me.scratch, 0, width, 1)
                _downhill(to, net, work, me, index, (0, count), (strip, end), (left, right))
            penalty += _apply(weights, rule, memory, me.scratch, region, rate, correction, divisor)
    return penalty


@spliced
def learn_batches(
    net: Net,
    work: Workspace,
    rule: Rule,
    moments: Moments,
    data: Patterns,
    cycle: Cycle,
    me: Worker,
    totals: Array,
) -> int:
    """Learn the cycle's rows, and return the position reached, which falls short if the barrier says to stop.

    totals gets this worker's share of the squared differences, then of the tracked loss.
    """
    step, own = cycle.steps, me.columns
    features, length = layer_at(net.layers, 0).count, len(net.weights)
    stride = len(me.gradients) // max(me.portions, 1)
    claims = me.of > 1 and me.portions > 0 and length < CLAIM
    for position in range(cycle.start, cycle.stop, rule.batch):
        count = min(rule.batch, cycle.stop - position)
        done = cycle.done + (position + 0.5 * count) * cycle.per_row
        portions = min(me.portions, (count + SHORT - 1) // SHORT)  # so that none is empty
        first, last = share_of(portions or me.of, me.number, me.of, 1)
        start, stop = cut(count, first, portions or me.of, SHORT), cut(count, last, portions or me.of, SHORT)
        slots = (start, stop) if portions else (0, count)
        for slot in range(slots[0], slots[1]):
            me.rows[slot] = row_at(cycle, position + slot)
        for slot in range(slots[0], slots[1]):
            if cycle.shuffle_bits and slot + AHEAD < slots[1]:
                ahead = item(me.rows, slot + AHEAD) * data.width
                prefetch(data.inputs, ahead, ahead + features, False)
            load_inputs(net, me.inputs, data, item(me.rows, slot), slot, rule.noise * (1.0 - done), cycle.key)
            if len(data.masks):
                mask_inputs(net, me.inputs, data.masks, slot, mix(~cycle.key, position + slot))
        weights = Matrix(own.weights, 0, own.down, 1)
        weighted_sums(net, me.inputs, weights, work.outputs, 1, slots, (own.left, own.right))
        if not portions:
            wait(me.barrier, me.of)

        if claims:
            prefetch(me.gradients, first * stride, last * stride, True)
        forward(net, work, start, stop, 1, rule.dropout, mix(cycle.key, ~position))
        squares, cost = zeros(totals), 0.0
        for slot in range(start, stop):
            squares = plus(
                squares, convert(output_errors(net, work, rule, data, item(me.rows, slot), slot), totals)
            )
        for slot in range(start, stop if rule.track_loss else start):
            cost += loss(net, work, rule, data, item(me.rows, slot), slot)
        backward(net, work, me.scratch, start, stop, 1)
        for portion in range(first, last if portions else first):
            slots = share_of(count, portion, portions, SHORT)
            for index in range(1, len(net.layers)):
                below, layer = layer_at(net.layers, index - 1), layer_at(net.layers, index)
                to = Matrix(me.gradients, portion * stride + layer.weights, layer.weights_down, 1)
                _downhill(to, net, work, me, index, slots, (0, below.count + 1), (0, layer.width))
        wait(me.barrier, me.of)
        divisor = _divisor(rule, data, cycle, position, count)
        pace = schedule(done) if rule.scheduled else 1.0
        cost += _update(net, work, rule, moments, me, count, divisor, step, pace)
        totals[0] += total(squares)
        totals[1] += cost * (count / divisor)
        if wait(me.barrier, me.of):
            return position + count
        if claims:
            prefetch(net.weights, 0, length, False)
        step += 1
    return cycle.stop
