"""Threads: running tasks side by side, and the barrier at which a kernel's workers meet."""

import os
import sys
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from deltarule.engine.compiler import inline
from deltarule.engine.lanes import INT32, INT64, primitive
from deltarule.engine.layout import Array
from deltarule.engine.memory import Memory

PATIENCE = 2000  # spins before a waiting worker offers its core to others


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def side_by_side(task: Callable[[int], Any], workers: int) -> list[Any]:
    """[task(0), task(1), …], each on its own thread. None outlives the call, so a later fork is safe."""
    if workers == 1:
        return [task(0)]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(workers - 1) as pool:
        others = [pool.submit(task, worker) for worker in range(1, workers)]
        return [task(0), *(other.result() for other in others)]


@primitive(lambda counter: types.int64)
def _arrive(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    counter = Memory(context, builder, kinds[0], values[0]).pointer(INT64(0))
    return builder.atomic_rmw("add", counter, INT64(1), "acq_rel")


@primitive(lambda counter: types.int64)
def _arrivals(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return builder.load_atomic(Memory(context, builder, kinds[0], values[0]).pointer(INT64(0)), "acquire", 8)


@primitive(lambda: types.int32)
def _give_way(_context: Any, builder: Any, _kinds: Any, _values: Any) -> Any:
    name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
    return builder.call(cgutils.get_or_insert_function(builder.module, ir.FunctionType(INT32, []), name), [])


@inline
def meet(counter: Array, workers: int) -> None:
    """Wait until all the workers are here."""
    if workers > 1:
        everyone = (_arrive(counter) // workers + 1) * workers
        spins = 0
        while _arrivals(counter) < everyone:
            spins += 1
            if spins > PATIENCE:
                _give_way()


@inline
def share_of(count: int, worker: int, workers: int, grain: int) -> tuple[int, int]:
    """A worker's part of range(count), cut at multiples of grain."""
    grains = (count + grain - 1) // grain
    return grains * worker // workers * grain, min(count, grains * (worker + 1) // workers * grain)
