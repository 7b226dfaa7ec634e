import math
import threading

import pytest

from deltarule.engine.simd import threads
from deltarule.engine.simd.pool import Pool
from deltarule.engine.simd.threads import Team, usable_cores


@pytest.fixture
def sixteen_cores(monkeypatch):
    monkeypatch.setattr(threads.os, "sched_getaffinity", lambda _: set(range(16)), raising=False)
    monkeypatch.setattr(threads, "_quota", lambda _: math.inf)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.mark.parametrize(
    ("text", "cores"), [("3", 3), ("4,2", 4), ("99", 16), ("", 16), ("0", 16), ("many", 16)]
)
def test_omp_num_threads_is_honoured(sixteen_cores, monkeypatch, text, cores):
    monkeypatch.setenv("OMP_NUM_THREADS", text)
    assert usable_cores() == cores


@pytest.mark.parametrize(("quota", "cores"), [(0.3, 1), (2.0, 2), (2.5, 3), (64.0, 16)])
def test_a_quota_is_honoured(sixteen_cores, monkeypatch, quota, cores):
    monkeypatch.setattr(threads, "_quota", lambda _: quota)
    assert usable_cores() == cores


def test_joblibs_threads_take_one_core_each(sixteen_cores):
    joblib = pytest.importorskip("joblib")
    for jobs, cores in (1, 16), (2, 1):
        assert (
            joblib.Parallel(jobs, prefer="threads")(joblib.delayed(usable_cores)() for _ in "ab")
            == [cores] * 2
        )
    assert usable_cores() == 16


@pytest.mark.parametrize(
    ("groups", "files", "quota"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 1.5),
        ("0::/", {"cpu.max": "max 100000"}, math.inf),
        ("0::/a/b", {"a/cpu.max": "200000 100000", "a/b/cpu.max": "400000 100000"}, 2),
        ("0::/a/b", {"a/cpu.max": "max 100000", "a/b/cpu.max": "25000 50000"}, 0.5),
        (
            "5:memory:/c\n4:cpu,cpuacct:/c",
            {"cpu,cpuacct/cpu.cfs_quota_us": 3000, "cpu,cpuacct/cpu.cfs_period_us": 1000},
            3,
        ),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 1000}, math.inf),
        ("0::/", {}, math.inf),
    ],
)
def test_the_quota_is_the_least_of_the_enclosing_control_groups(tmp_path, groups, files, quota):
    texts = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert threads._quota(tmp_path) == quota


def test_a_long_task_does_not_hold_up_the_items_after_it():
    last = threading.Event()

    def task(item):
        if item == 5:
            last.set()
        return item if item or last.wait(30) else None

    with Team(2) as team:
        assert team.map(task, range(6)) == list(range(6))
        assert team.map(task, []) == []


def test_each_item_is_done_once():
    done = []
    with Team(4) as team:
        assert team.map(lambda item: done.append(item) or -item, range(20_000)) == [*range(0, -20_000, -1)]
    assert sorted(done) == list(range(20_000))


def test_a_helpers_failure_reaches_the_caller():
    both, caller = threading.Barrier(2, timeout=30), threading.current_thread()

    def task(_):
        both.wait()
        if threading.current_thread() is not caller:
            raise ValueError("in a helper")

    with Team(2) as team, pytest.raises(ValueError, match="in a helper"):
        team.map(task, "ab")


def test_the_caller_works_alone_where_no_thread_can_start(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    with Team(4) as team:
        assert team.start(4) == 1
        assert team.map(abs, [-1, -2, -3]) == [1, 2, 3]
    assert Pool().submit(abs, -4).result() == 4


def test_spare_threads_go_to_the_costliest_tasks():
    with threads.Team(16) as team:
        assert [part.size for part in team.split([50, 50, 20, 20, 10, 10])] == [5, 5, 2, 2, 1, 1]
        assert [part.size for part in team.split([1] * 20)] == [1] * 20
