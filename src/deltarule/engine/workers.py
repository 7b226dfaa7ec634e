"""How threads share a batch.

What one core writes is slow for another to read, so the work is cut to move as little as it can.

- Where the weights far outnumber the batch's inputs and outputs, each worker owns some columns of the
  first matrix, which then never move. Above it they share out the patterns, then the matrices' rows.
- Otherwise the batch is cut into portions. Each gives a gradient of its own, and only those move.

The cuts depend on the sizes alone and every sum keeps its order, so any number of workers gives the
same weights.
"""

from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np

from deltarule.engine.layout import Array, Layer, Net, Workspace, aligned_zeros, copied
from deltarule.engine.passes import scratch_for
from deltarule.engine.rules import Moments
from deltarule.engine.simd.barrier import FIELDS
from deltarule.engine.simd.compiler import inline
from deltarule.engine.simd.lanes import LANES

FEWEST_ROWS = 32  # in a batch that is cut into portions


class Columns(NamedTuple):
    """A worker's columns of the first matrix, with the rule's memory of them."""

    left: int
    right: int
    down: int  # from one row to the next in these arrays
    weights: Array
    moments: Moments


class Worker(NamedTuple):
    number: int
    of: int
    portions: int  # 0 where the workers own columns
    gradients: Array  # shared: one for each portion, laid out as the weights are, with slack after it
    barrier: Array  # shared; the rest are its own
    scratch: Array
    inputs: Array  # the input layer of a workspace's outputs
    rows: Array  # in each slot
    columns: Columns
    work: Workspace  # shared, unless there are portions


@inline
def cut(count: int, part: int, parts: int, grain: int) -> int:
    """Where a part of range(count) starts, if it is cut evenly at multiples of grain."""
    if not 0 < part < parts:  # dividing takes time
        return count if part else 0
    return (count + grain - 1) // grain * part // parts * grain


@inline
def share_of(count: int, part: int, parts: int, grain: int) -> tuple[int, int]:
    return cut(count, part, parts, grain), cut(count, part + 1, parts, grain)


def workers_for(
    net: Net, moments: Moments, work: Workspace, batch: int, count: int, *, in_portions: bool
) -> list[Worker]:
    """Up to count workers. Portions slow a lone worker, and so are for batches that will be shared."""
    inputs, first, *rest = (Layer(*row) for row in net.layers.tolist())
    outputs, portions, precision = batch * sum(layer.width for layer in (first, *rest)), 0, net.weights.dtype
    if in_portions and batch >= FEWEST_ROWS and len(net.weights) < 2 * outputs + batch * inputs.count:
        portions = 2 ** min(3, max(1, (batch // 256).bit_length()))
    count, workers = min(count, portions or count), []
    shared = (
        portions,
        aligned_zeros(portions * (len(net.weights) + LANES * LANES), precision),
        aligned_zeros(len(FIELDS), np.int64),
    )
    for number in range(count):
        columns = Columns(0, first.width, first.weights_down, net.weights, moments)
        if count > 1 and not portions:  # copies, or each core would prefetch its neighbour's columns
            left, right = (first.width // LANES * k // count * LANES for k in (number, number + 1))
            down = (right - left) | LANES
            weights, *memory = (aligned_zeros((inputs.count + 1) * down, precision) for _ in range(3))
            columns = Columns(left, right, down, weights, Moments(*memory))
        if number and portions:
            work = Workspace(*map(_copy, work))
        own = _copy(work.outputs[: first.units])
        workers.append(
            Worker(number, count, *shared, scratch_for(net), own, np.zeros(batch, np.int64), columns, work)
        )
    return workers


def _copy(array: Array) -> Array:
    twin = aligned_zeros(len(array), array.dtype)
    twin[:] = array
    return twin


def borrowing(columns: Columns, net: Net, moments: Moments) -> AbstractContextManager[None]:
    """Fill a worker's copies of its columns, if it has copies, and put them back afterwards."""
    pairs = []
    if columns.weights is not net.weights:
        rows, down = len(columns.weights) // columns.down, Layer(*net.layers[1]).weights_down
        for whole, own in zip((net.weights, *moments), (columns.weights, *columns.moments), strict=True):
            if len(whole):
                part = whole[: rows * down].reshape(rows, down)[:, columns.left : columns.right]
                pairs.append((part, own.reshape(rows, -1)[:, : part.shape[1]]))
    return copied(pairs)
