"""Threads: how many to use, and running tasks side by side."""

import ctypes
import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from deltarule.engine.simd.pool import Pool


def usable_cores() -> int:
    """The default number of threads."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if asked.isdecimal() and int(asked):  # joblib sets it in its worker processes
        cores = min(cores, int(asked))
    elif (joblib := sys.modules.get("joblib.parallel")) and joblib.get_active_backend()[0].nesting_level:
        return 1  # one of its other workers, which is not told its share
    return math.ceil(min(cores, _quota(Path("/"))))


@cache
def _quota(root: Path) -> float:
    """The cores' worth of time that Linux's control groups allow this process, in either version."""
    quotas = [math.inf]
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text(errors="surrogateescape").splitlines():
            _, controllers, group = line.split(":", 2)
            files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            own = Path(group.lstrip("/"))
            for folder in (root / "sys/fs/cgroup" / controllers / each for each in (own, *own.parents)):
                with suppress(OSError, ValueError):  # no limit is written as "max", or as -1
                    allowed, period = map(
                        int, " ".join((folder / name).read_text() for name in files).split()
                    )
                    quotas.append(allowed / period if allowed > 0 else math.inf)
    return min(quotas)


class _OneBlasThread:
    """While any thread is inside, NumPy's linear algebra keeps to its caller's thread.

    BLAS's own threads crawl on a busy machine, and make the rounding depend on their number.
    """

    def __init__(self) -> None:
        self._lock, self._inside = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._limit = _blas().limit(limits=1)
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limit.restore_original_limits()


one_blas_thread = _OneBlasThread()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


class Team:
    """The caller and some threads. They end with the `with` block, so a later fork is safe."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._pool = Pool(self._enlist)
        self._helpers: list[int] = []
        self._elsewhere: set[int] = set()
        self._parts: dict[tuple[int, int], Team] = {}

    def __enter__(self) -> Team:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.close()
        for part in self._parts.values():
            part.__exit__()

    def start(self, count: int) -> int:
        """How many tasks of a `map`, up to this count, are sure to run at once. It starts their threads."""
        return 1 + self._pool.grow(min(self.size, count) - 1)

    def split(self, costs: Sequence[float]) -> list[Team]:
        """A team for each task of a `map`. Threads beyond one for each go to the costliest."""
        sizes = [1] * len(costs)
        for _ in range(self.size - len(costs)):
            sizes[max(range(len(costs)), key=lambda task: costs[task] / sizes[task])] += 1
        for part in set(enumerate(sizes)) - self._parts.keys():
            self._parts[part] = Team(part[1])
        return [self._parts[part] for part in enumerate(sizes)]

    def _enlist(self) -> None:
        helper = threading.get_native_id()
        self._helpers.append(helper)
        self._move([helper])

    def _keep_helpers_off_this_core(self) -> None:
        """Linux tends to wake a thread on its waker's core, and may leave both there for a second."""
        elsewhere = os.sched_getaffinity(0) - {_libc().sched_getcpu()}
        if elsewhere != self._elsewhere:
            self._elsewhere = elsewhere
            self._move(self._helpers.copy())

    def _move(self, helpers: list[int]) -> None:
        for helper in helpers if self._elsewhere else ():
            with suppress(OSError):  # a sandbox may forbid it
                os.sched_setaffinity(helper, self._elsewhere)

    def map[Item, Result](self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """[task(item) for item in items]. Each thread takes the next item when it is free."""
        helpers = self.start(len(items)) - 1
        if helpers < 1:
            return [task(item) for item in items]
        waiting, results = deque(range(len(items))), {}  # unlike an iterator, safe to share without the GIL

        def take() -> int | None:
            try:
                return waiting.popleft()
            except IndexError:
                return None

        def work() -> None:
            try:
                while (index := take()) is not None:
                    results[index] = task(items[index])
            finally:
                waiting.clear()  # after a failure, nothing more is begun

        if sys.platform == "linux":
            self._keep_helpers_off_this_core()
        others = [self._pool.submit(work) for _ in range(helpers)]
        work()
        for other in others:
            if not other.cancel():  # on a busy machine it may not have started
                other.result()
        return [results[index] for index in range(len(items))]
