"""Where a kernel's workers wait for each other.

They spin, since a wait is normally far shorter than a sleep. That is ruinous if other programs hold
the cores, so the barrier notices long waits, and after a few tells the workers to stop sharing.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from deltarule.engine.simd.compiler import inline
from deltarule.engine.simd.lanes import INT32, INT64, primitive
from deltarule.engine.simd.memory import Array, Memory

# A barrier is an array of these.
FIELDS = ARRIVALS, FAILED, PATIENCE, STALLS, CROWDED_AT = range(5)
MOST_STALLS = 3  # a quiet machine has one now and then


def reset(barrier: Array, patience: int) -> None:
    """Before the workers start. A wait of more spins than patience is a stall."""
    barrier[:] = 0
    barrier[PATIENCE] = patience


@contextmanager
def releasing_on_failure(barrier: Array) -> Iterator[None]:
    """Workers must not wait for ever for one that an error or a signal has stopped."""
    try:
        yield
    except BaseException:
        barrier[FAILED] = 1
        raise


@primitive(lambda barrier, field: types.int64)
def _increment(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    field = Memory(context, builder, kinds[0], values[0]).pointer(values[1])
    return builder.atomic_rmw("add", field, INT64(1), "acq_rel")


@primitive(lambda barrier, field: types.int64)
def _read(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return builder.load_atomic(Memory(context, builder, kinds[0], values[0]).pointer(values[1]), "acquire", 8)


@primitive(lambda: types.int32)
def _give_way(_context: Any, builder: Any, _kinds: Any, _values: Any) -> Any:
    name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
    return builder.call(cgutils.get_or_insert_function(builder.module, ir.FunctionType(INT32, []), name), [])


@inline
def wait(barrier: Array, workers: int) -> bool:
    """Wait until all the workers are here. Return whether they should stop; each gets the same answer."""
    if workers == 1:
        return False
    everyone = (_increment(barrier, ARRIVALS) // workers + 1) * workers
    patience = barrier[PATIENCE]
    while _read(barrier, ARRIVALS) < everyone and not _read(barrier, FAILED):
        if patience == 0 and _increment(barrier, STALLS) == MOST_STALLS - 1:
            barrier[CROWDED_AT] = everyone
        elif patience < 0:
            _give_way()
        patience -= 1
    # Some workers may have left this meeting before it was marked, so only an earlier one counts.
    return 0 < _read(barrier, CROWDED_AT) < everyone or _read(barrier, FAILED) > 0
