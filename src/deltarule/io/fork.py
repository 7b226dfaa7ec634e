"""Polars' threads do not survive a fork, and in the child it waits for them for ever."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

_POLARS_WORKER = re.compile(r"polars-\d|tokio|async-executor")  # the names of its threads


class Fork:
    broke_polars = False
    _breaks_polars = False  # the fork that is under way

    @classmethod
    def before(cls) -> None:
        # A fork server imports the main module, and so perhaps Polars, but seldom sets it to work.
        cls._breaks_polars = "polars" in sys.modules and (not _is_fork_server() or _polars_has_worked())

    @classmethod
    def in_child(cls) -> None:
        cls.broke_polars |= cls._breaks_polars


def _is_fork_server() -> bool:
    """Its children have the same command line, but they have a parent process too."""
    started_as_one = any("from multiprocessing.forkserver import" in word for word in sys.orig_argv)
    return started_as_one and sys.modules["multiprocessing"].parent_process() is None


def _polars_has_worked() -> bool:
    """Only Linux lists the threads."""
    for name in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):  # a thread may have ended since
            if _POLARS_WORKER.match(name.read_text()):
                return True
    return False


def _is_forked_worker() -> bool:
    pool = sys.modules.get("multiprocessing")
    return bool(pool and pool.parent_process() and pool.get_start_method() == "fork")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=Fork.before, after_in_child=Fork.in_child)
# A worker may import this module for the first time after its fork.
Fork.broke_polars = "polars" in sys.modules and _is_forked_worker()
