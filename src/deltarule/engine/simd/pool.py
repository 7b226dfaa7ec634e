"""A pool of threads that still works while Python is shutting down.

ThreadPoolExecutor refuses all work once the main thread has ended, though other threads and atexit's
functions still run.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from importlib import import_module
from queue import SimpleQueue
from typing import Any


def _import_executor() -> None:
    """Polars imports this module, which fails once it is too late to register a function for shutdown.

    That function is then run at once, as it would have been by now.
    """
    try:
        import_module("concurrent.futures.thread")
    except RuntimeError:
        names = vars(threading)
        register, names["_register_atexit"] = names["_register_atexit"], lambda function: function()
        try:
            import_module("concurrent.futures.thread")
        finally:
            names["_register_atexit"] = register


_import_executor()


class Pool:
    """It has one thread unless `grow` asks for more. Where none can start, the caller does the work."""

    def __init__(self, initializer: Callable[[], None] = lambda: None) -> None:
        self._initializer = initializer
        self._threads: list[threading.Thread] = []
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()

    def grow(self, count: int) -> int:
        """Start threads until there are this many. Return how many of them there are."""
        with suppress(RuntimeError):  # the system has none to spare, or Python has begun to finalise
            while len(self._threads) < count:
                thread = threading.Thread(target=self._serve, daemon=True)
                thread.start()
                self._threads.append(thread)
        return min(count, len(self._threads))

    def submit[Result](self, task: Callable[..., Result], *arguments: Any) -> Future[Result]:
        future: Future[Result] = Future()
        job = partial(_run, partial(task, *arguments), future)
        if self.grow(1):
            self._jobs.put(job)
        else:
            job()
        return future

    def close(self) -> None:
        """Finish every job, and end the threads."""
        threads, self._threads = self._threads, []
        for _ in threads:
            self._jobs.put(None)
        for thread in threads:
            thread.join()

    def _serve(self) -> None:
        self._initializer()
        while job := self._jobs.get():
            job()
            del job  # or an idle thread would keep its rows in memory


def _run[Result](task: Callable[[], Result], future: Future[Result]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(task())
        except BaseException as error:
            future.set_exception(error)
