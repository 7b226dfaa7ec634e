"""Against a real scheduler and workers, each a process that listens on 127.0.0.1 alone."""

import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import psutil
import pytest
from distributed import Client
from tuning.tables import QUICK, curve, outline, weights

import deltarule
from deltarule.tuning import cluster, tune

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
SEARCH = QUICK | {"trials": 12, "cycles": 100, "method": "adam"}


class Cluster:
    def __init__(self, folder, stack):
        self._folder, self._stack = folder, stack
        file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
        deadline = time.monotonic() + 60
        while not (file.exists() and file.read_text().endswith("}")):
            assert time.monotonic() < deadline and self.scheduler.poll() is None
            time.sleep(0.05)
        self.address = json.loads(file.read_text())["address"]

    def add_workers(self, count):
        options = ["--no-nanny", "--nthreads", "1", "--local-directory", self._folder]
        workers = [self._start("worker", self.address, *options) for _ in range(count)]
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=60)
        for process in (self.scheduler, *workers):
            assert {link.laddr.ip for link in psutil.Process(process.pid).net_connections()} == {"127.0.0.1"}
        return workers

    def _start(self, *words):
        command = [sys.executable, "-m", "dask", *words, *LOOPBACK]
        process = self._stack.enter_context(subprocess.Popen(command, cwd=self._folder))
        self._stack.callback(process.kill)
        return process


@pytest.fixture
def dask(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


def killing(process, after):
    def watch(trial):
        if trial.number == after:
            process.kill()

    return watch


def test_losing_one_worker_changes_nothing_and_losing_both_keeps_what_is_done(dask, tmp_path, monkeypatch):
    local = tune(*curve(), **SEARCH)
    first, second = dask.add_workers(2)
    remote = tune(*curve(), **SEARCH, scheduler=dask.address, progress=killing(first, after=4))
    assert first.poll() is not None
    assert outline(remote.trials) == outline(local.trials)
    assert weights(remote.model) == weights(local.model)

    monkeypatch.setattr(cluster, "IDLE_PATIENCE", 1.0)
    with pytest.raises(cluster.ClusterError, match=r"stopped running the trials after \d of 12; the best"):
        tune(*curve(), **SEARCH, scheduler=dask.address, model=tmp_path / "m", progress=killing(second, 1))
    assert deltarule.load(tmp_path / "m").record.cycles == 100


def test_a_cluster_that_cannot_work_is_a_clear_error(dask, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(cluster.ClusterError, match="has no workers"):
        patch.setattr(cluster, "PATIENCE", 2.0)
        tune(*curve(), **SEARCH, scheduler=dask.address)

    dask.add_workers(1)
    with monkeypatch.context() as patch, pytest.raises(cluster.ClusterError, match=r"need deltarule.* 0\.0,"):
        patch.setattr("deltarule.version.__version__", "0.0")
        tune(*curve(), **SEARCH, scheduler=dask.address)

    monkeypatch.setattr(cluster, "IDLE_PATIENCE", 1.0)
    with pytest.raises(cluster.ClusterError, match="stopped running the trials"):
        tune(*curve(), **SEARCH, scheduler=dask.address, progress=killing(dask.scheduler, after=1))


def test_an_unreachable_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(cluster.ClusterError, match="cannot reach a Dask scheduler"):
            tune(*curve(), **QUICK, scheduler=f"127.0.0.1:{deaf.getsockname()[1]}")
