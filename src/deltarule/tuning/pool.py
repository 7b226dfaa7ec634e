"""Fits side by side through joblib: on this machine's cores, unless a cluster is given."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any, NamedTuple

from joblib import Parallel, delayed

from deltarule.training.progress import Progress, Watcher
from deltarule.tuning.folds import Folds, Marks

ONE_AT_A_TIME = {"return_as": "generator", "batch_size": 1, "pre_dispatch": "all"}


class Pool(NamedTuple):
    parallel: Any  # joblib's, made with ONE_AT_A_TIME
    folds: Any  # the Folds, or a cluster's handle on them
    watch: Watcher | None = None

    def run(self, tasks: Iterable[tuple[int, dict[str, Any]]], receive: Callable[[Marks], None]) -> None:
        """Mark each (fold, options), and hand the marks over in the same order."""
        results = self.parallel(delayed(Folds.mark)(self.folds, *task, self.watch) for task in tasks)
        try:
            for marks in results:
                receive(marks)
        except BaseException as error:
            results.throw(error)  # joblib then drops the other tasks, and raises it again


@contextmanager
def local_pool(folds: Folds, cores: int) -> Iterator[Pool]:
    """Threads, since the kernels release the GIL: the rows are shared, and nothing is imported again."""
    over = threading.Event()

    def stop_when_over(_: Progress) -> None:
        if over.is_set():
            raise CancelledError

    try:
        yield Pool(Parallel(cores, backend="threading", **ONE_AT_A_TIME), folds, stop_when_over)
    finally:
        over.set()
