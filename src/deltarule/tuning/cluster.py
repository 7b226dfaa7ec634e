"""A pool on a Dask cluster."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

import dask.config
from distributed import Client
from distributed.utils import silence_logging_cmgr
from joblib import Parallel
from joblib._dask import DaskDistributedBackend

from deltarule import version
from deltarule.errors import Error
from deltarule.tuning.folds import Folds
from deltarule.tuning.pool import ONE_AT_A_TIME, Pool

PATIENCE = 10.0  # seconds to wait for the scheduler, or for a first worker
IDLE_PATIENCE = 30.0  # seconds for which a cluster may do nothing, as while its workers restart


class ClusterError(Error):
    """The Dask cluster cannot be reached, or cannot run the trials."""


class _Backend(DaskDistributedBackend):  # type: ignore[misc]
    def effective_n_jobs(self, n_jobs: int) -> int:
        return 2  # told of a single worker, joblib would run the tasks on this machine


@contextmanager
def cluster_pool(folds: Folds, address: str) -> Iterator[Pool]:
    with ExitStack() as stack:
        stack.enter_context(silence_logging_cmgr(logging.CRITICAL + 1))
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}))
        with _explaining(f"cannot reach a Dask scheduler at {address}"):
            client: Any = stack.enter_context(Client(address, timeout=PATIENCE, set_as_default=False))  # type: ignore[no-untyped-call]
        with _explaining(f"the Dask cluster at {address} has no workers"):
            client.wait_for_workers(1, timeout=PATIENCE)
        needed = f"the scheduler and every worker at {address} need deltarule[dask] {_version()}"
        with _explaining(needed):
            versions = {client.run_on_scheduler(_version), *client.run(_version).values()}
        if versions != {_version()}:
            raise ClusterError(f"{needed}, but have {', '.join(sorted(versions))}")

        # Scattered data dies with the workers that hold it; the scheduler can make a task's result again.
        handle = client.submit(_same, folds, pure=False)
        parallel = Parallel(-1, _Backend(client=client), **ONE_AT_A_TIME)
        over = threading.Event()
        stack.callback(over.set)
        threading.Thread(target=_keep_watch, args=(client, parallel, over), daemon=True).start()
        try:
            yield Pool(parallel, handle)
        except Exception as error:
            lost = isinstance(error, OSError | CancelledError) or client.status != "running"
            if lost or not client.nthreads():
                raise ClusterError(f"the Dask cluster at {address} stopped running the trials") from error
            raise


def _keep_watch(client: Any, parallel: Any, over: threading.Event) -> None:
    """joblib would wait for ever on a cluster that has lost its workers, or given a task up."""
    busy_at, finished = time.monotonic(), 0
    while not over.wait(IDLE_PATIENCE / 30):
        try:
            tasks = client.sync(client.scheduler.processing, workers=None, callback_timeout=IDLE_PATIENCE)
        except Exception:  # whatever the cause, the scheduler did not answer
            tasks = {}
        if any(tasks.values()) or finished != (finished := getattr(parallel, "n_completed_tasks", 0)):
            busy_at = time.monotonic()
        parallel.timeout = 0 if time.monotonic() - busy_at > IDLE_PATIENCE else None


@contextmanager
def _explaining(trouble: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Dask raises many kinds, its workers' own among them
        raise ClusterError(f"{trouble} ({str(error).partition(chr(10))[0]})") from error


def _version() -> str:
    return version.__version__


def _same(folds: Folds) -> Folds:
    return folds
