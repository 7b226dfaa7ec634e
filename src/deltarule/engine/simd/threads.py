"""Threads: running tasks side by side, and the barrier at which a kernel's workers meet."""

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils

from deltarule.engine.simd.compiler import inline
from deltarule.engine.simd.lanes import INT32, INT64, primitive
from deltarule.engine.simd.memory import Array, Memory

Item = TypeVar("Item")
Result = TypeVar("Result")

PATIENCE = 2000  # spins before a waiting worker offers its core to others


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


class Team:
    """The caller and some threads. They end with the `with` block, so a later fork is safe."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._pool = futures.ThreadPoolExecutor(size - 1, initializer=self._enlist) if size > 1 else None
        self._helpers: list[int] = []
        self._elsewhere: set[int] = set()

    def __enter__(self) -> "Team":
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown()

    def _enlist(self) -> None:
        self._helpers.append(threading.get_native_id())
        self._move(self._helpers[-1:])

    def _keep_helpers_off_this_core(self) -> None:
        """Linux tends to wake a thread on its waker's core, and may leave both there for a second."""
        elsewhere = os.sched_getaffinity(0) - {_libc().sched_getcpu()}
        if elsewhere != self._elsewhere:
            self._elsewhere = elsewhere
            self._move(self._helpers)

    def _move(self, helpers: list[int]) -> None:
        for helper in helpers if self._elsewhere else ():
            with suppress(OSError):  # a sandbox may forbid it
                os.sched_setaffinity(helper, self._elsewhere)

    def map(self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """[task(item) for item in items], with a run of items for each thread."""
        size = min(self.size, len(items))

        def work(worker: int) -> list[Result]:
            return [
                task(item) for item in items[len(items) * worker // size : len(items) * (worker + 1) // size]
            ]

        if size > 1 and sys.platform == "linux":
            self._keep_helpers_off_this_core()
        others = [self._pool.submit(work, worker) for worker in range(1, size)] if self._pool else []
        return work(0) + [result for other in others for result in other.result()]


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


@contextmanager
def releasing_on_failure(counter: Array) -> Iterator[None]:
    """Workers must not wait for ever for one that an error or a signal has stopped."""
    try:
        yield
    except BaseException:
        counter[1] = 1
        raise


@inline
def meet(counter: Array, workers: int) -> None:
    """Wait until all the workers are here, or one has given up."""
    if workers > 1:
        everyone = (_arrive(counter) // workers + 1) * workers
        spins = 0
        while _arrivals(counter) < everyone and not counter[1]:
            spins += 1
            if spins > PATIENCE:
                _give_way()


@inline
def cut(count: int, part: int, parts: int, grain: int) -> int:
    """Where a part of range(count) starts, if it is cut evenly at multiples of grain."""
    if not 0 < part < parts:  # dividing takes time
        return count if part else 0
    return (count + grain - 1) // grain * part // parts * grain


@inline
def share_of(count: int, part: int, parts: int, grain: int) -> tuple[int, int]:
    return cut(count, part, parts, grain), cut(count, part + 1, parts, grain)
