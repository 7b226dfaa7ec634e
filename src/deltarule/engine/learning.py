"""The kernels that training calls."""

import math
from typing import NamedTuple

from deltarule.engine.batches import learn_batches
from deltarule.engine.layout import Array, Net, Patterns, Workspace
from deltarule.engine.losses import loss, output_errors
from deltarule.engine.passes import forward
from deltarule.engine.patterns import learn_patterns, learns_singly
from deltarule.engine.rules import Moments, Rule
from deltarule.engine.simd.compiler import kernel
from deltarule.engine.simd.lanes import total
from deltarule.engine.simd.memory import item
from deltarule.engine.simd.random import mix
from deltarule.engine.turning import Turned
from deltarule.engine.units import Cycle, load_inputs
from deltarule.engine.workers import Worker


class Task(NamedTuple):
    """The part of a run that one call works through."""

    orders: Array  # [passes, rows] of this chunk to learn from; one order can serve every pass
    start: int
    stop: int
    chunk: int  # chunks learnt before this one, over all cycles
    chunks: int  # in the whole run
    steps: int  # updates made so far
    seed: int
    enough: float  # a sum of squared differences at which to stop


@kernel
def learn(
    net: Net,
    work: Workspace,
    rule: Rule,
    moments: Moments,
    data: Patterns,
    task: Task,
    me: Worker,
    turned: Turned,
    totals: Array,
) -> int:
    """Pass over the task once for each row of totals, and return how many rows were learnt.

    A row gets the pass's sum of squared differences, then its summed loss if the rule tracks that.
    Several passes are for tables so small that a call for each cycle would be most of the cost.
    """
    count, bits, learnt = task.orders.shape[1], 0, 0
    while rule.shuffle and count > 1 << bits:
        bits += 1
    for turn in range(len(totals)):
        cycle = Cycle(
            task.orders[min(turn, len(task.orders) - 1)],
            task.start,
            task.stop,
            bits,
            mix(task.seed, task.chunk + turn),
            task.steps + turn * ((count + rule.batch - 1) // rule.batch),
            (task.chunk + turn) / task.chunks,
            1.0 / task.chunks / count,
        )
        if learns_singly(rule):
            totals[turn, 0] = learn_patterns(net, work, rule, moments.first, turned, data, cycle)
            reached = task.stop
        else:
            reached = learn_batches(net, work, rule, moments, data, cycle, me, totals[turn])
        learnt += reached - task.start
        if reached < task.stop or (me.of == 1 and not task.enough < totals[turn, 0] < math.inf):
            break
    return learnt


@kernel
def score(
    net: Net, work: Workspace, rule: Rule, data: Patterns, rows: Array, slots: int, sums: Array
) -> None:
    """Add to sums the rows' weighted loss, weight and squared differences."""
    for start in range(0, len(rows), slots):
        count = min(slots, len(rows) - start)
        for slot in range(count):
            load_inputs(net, work.outputs, data, item(rows, start + slot), slot, 0.0, start)
        forward(net, work, 0, count, 0, 0.0, 0)
        for slot in range(count):
            row = item(rows, start + slot)
            weight = item(data.weights, row) if len(data.weights) else 1.0
            sums[0] += loss(net, work, rule, data, row, slot)
            sums[1] += weight
            sums[2] += total(output_errors(net, work, rule, data, row, slot))
