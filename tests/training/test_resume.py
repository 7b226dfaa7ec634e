import os
import signal
import sys

import numpy as np
import polars as pl
import pytest

import deltarule
from deltarule.training import chunks, fit, run

METHODS = {
    "backprop": {"method": "backprop", "momentum": 0.5, "shuffle": True},
    "noise": {"method": "backprop", "noise": 0.1, "dropout": 0.1},
    "batches": {"method": "backprop", "batch": 7, "validation": 0.2},
    "adam": {"method": "adam", "hidden": 20, "members": 3, "dropout": 0.1},
    "rprop": {"method": "rprop"},
    "lm": {"method": "lm", "hidden": 4},
    "auto": {"hidden": 20},
    "candidates": {},
}


@pytest.fixture
def data():
    x = np.random.default_rng(0).normal(size=(900, 3))
    return x, np.sin(x).sum(axis=1)


@pytest.fixture(params=["resident", "streamed"])
def small_steps(request, monkeypatch):
    monkeypatch.setattr(run, "PER_CALL", 500_000)
    if request.param == "streamed":
        monkeypatch.setattr(chunks, "RESIDENT_BYTES", 0)
        monkeypatch.setattr(chunks, "CHUNK_BYTES", 20_000)


def same(first, second):
    for one, other in zip(first.networks, second.networks, strict=True):
        np.testing.assert_array_equal(one.packed(), other.packed())
    assert (first.record.cycles, first.record.best_cycle) == (
        second.record.cycles,
        second.record.best_cycle,
    )
    assert first.record.curves.training == pytest.approx(second.record.curves.training)


def after(calls, act):
    seen = []

    def watch(progress):
        seen.append(progress)
        if len(seen) == calls:
            act()

    return watch


@pytest.mark.parametrize("options", METHODS.values(), ids=METHODS)
@pytest.mark.usefixtures("small_steps")
def test_resuming_after_ctrl_c_gives_the_unbroken_weights(data, options, tmp_path):
    path, stop = tmp_path / "model", lambda: signal.raise_signal(signal.SIGINT)
    with pytest.raises(deltarule.Interrupted) as first:
        deltarule.train(*data, cycles=12, model=path, progress=after(2, stop), **options)
    assert first.value.model.record.stopped == "interrupted"
    with pytest.raises(KeyboardInterrupt):
        deltarule.train(*data, resume=True, model=path, progress=after(9, stop))
    same(deltarule.train(*data, resume=True, model=path), deltarule.train(*data, cycles=12, **options))


@pytest.mark.parametrize("options", METHODS.values(), ids=METHODS)
@pytest.mark.parametrize("from_another", [False, True])
def test_resuming_with_more_cycles_gives_the_unbroken_weights(data, options, from_another, tmp_path):
    if from_another:
        options = options | {"from_": deltarule.train(*data, cycles=1, seed=5, **options)}
    deltarule.train(*data, cycles=4, model=tmp_path / "model", **options)
    resumed = deltarule.train(*data, resume=True, cycles=11, model=tmp_path / "model")
    same(resumed, deltarule.train(*data, cycles=11, **options))


@pytest.mark.parametrize("method", ["backprop", "rprop", "lm"])
def test_resuming_with_a_tighter_tolerance(data, method, tmp_path):
    options = {"method": method, "cycles": 40, "validation": 0}
    assert (
        deltarule.train(*data, tolerance=0.4, model=tmp_path / "m", **options).record.stopped == "tolerance"
    )
    resumed = deltarule.train(*data, resume=True, tolerance=0.1, model=tmp_path / "m")
    same(resumed, deltarule.train(*data, tolerance=0.1, **options))


@pytest.mark.usefixtures("small_steps")
def test_a_crash_leaves_the_old_model_and_a_checkpoint_to_go_on_from(data, tmp_path, monkeypatch):
    path = tmp_path / "model"
    deltarule.train(*data, method="backprop", cycles=1, model=path)
    os.utime(path, (0, 0))
    before = path.read_bytes()
    monkeypatch.setattr(fit, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(ZeroDivisionError):
        deltarule.train(*data, cycles=6, model=path, progress=after(8, lambda: 1 / 0), **METHODS["adam"])
    assert path.read_bytes() == before
    same(deltarule.train(*data, resume=True, model=path), deltarule.train(*data, cycles=6, **METHODS["adam"]))
    assert list(tmp_path.iterdir()) == [path]


def test_resume_refuses_other_data_other_options_and_fewer_cycles(data, tmp_path):
    x, y = data
    resume = {"resume": True, "model": tmp_path / "model"}
    deltarule.train(x, y, method="backprop", cycles=4, model=resume["model"])
    with pytest.raises(deltarule.DataError, match="not the data of the saved run"):
        deltarule.train(x, y + 1, cycles=9, **resume)
    with pytest.raises(deltarule.UsageError, match="--rate"):
        deltarule.train(x, y, rate=0.3, **resume)
    with pytest.raises(deltarule.UsageError, match="total"):
        deltarule.train(x, y, cycles=2, **resume)


def test_after_a_kill_with_no_checkpoint_the_old_model_is_not_taken_for_the_run(data, tmp_path):
    path = tmp_path / "model"
    deltarule.train(*data, method="backprop", cycles=1, model=path)
    os.utime(path, (0, 0))
    with pytest.raises(SystemExit):
        deltarule.train(*data, method="adam", model=path, progress=after(1, sys.exit))
    with pytest.raises(deltarule.ModelError, match="before its first checkpoint"):
        deltarule.train(*data, resume=True, model=path)
    deltarule.train(*data, method="backprop", cycles=1, model=path)
    assert list(tmp_path.iterdir()) == [path]


def test_unlike_members_and_target_statistics_resume_exactly(data, tmp_path):
    table = pl.DataFrame(data[0]).with_columns(
        shop=pl.Series([f"s{k % 90}" for k in range(900)]), y=data[1] ** 2
    )
    stop = after(2, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(deltarule.Interrupted):
        deltarule.train(table, model=tmp_path / "model", progress=stop)
    resumed, unbroken = deltarule.train(table, resume=True, model=tmp_path / "model"), deltarule.train(table)
    same(resumed, unbroken)
    assert (resumed.shares, resumed.record.estimate) == (unbroken.shares, unbroken.record.estimate)


def smooth_shops(seed):
    """Adam's, lm's and the linear members all have a part in it."""
    rng = np.random.default_rng(seed)
    x, shop = rng.uniform(-2, 2, (150, 2)), rng.integers(3 + seed, size=150)
    y = 5 * x[:, 0] + x[:, 0] * x[:, 1] + shop + rng.normal(0, 0.05, 150)
    return pl.DataFrame(x).with_columns(shop=pl.Series([f"s{k}" for k in shop]), y=y)


def alike_in_all(first, second, table):
    same(first, second)
    assert (first.shares, first.trend, first.intervals) == (second.shares, second.trend, second.intervals)
    assert first.record.estimate == second.record.estimate
    np.testing.assert_array_equal(first.predict(table), second.predict(table))


@pytest.mark.parametrize("from_another", [False, True])
def test_auto_resumes_exactly_from_every_stage_with_any_threads(from_another, tmp_path, monkeypatch):
    monkeypatch.setattr(run, "PER_CALL", 100_000_000)
    table, pauses = smooth_shops(1), []
    options = {"cycles": 30} | (
        {"from_": deltarule.train(smooth_shops(0), cycles=30)} if from_another else {}
    )
    unbroken = deltarule.train(table, threads=1, progress=pauses.append, **options)
    methods = {each.method for each in unbroken.record.candidates}
    assert "lm" in methods and (from_another or methods == {"adam", "lm", "ridge"})
    for calls in sorted({1, 2, len(pauses) // 2, len(pauses) - 2, len(pauses)}):
        stop = after(calls, lambda: signal.raise_signal(signal.SIGINT))
        with pytest.raises(deltarule.Interrupted):
            deltarule.train(table, model=tmp_path / "model", threads=1, progress=stop, **options)
        assert np.isfinite(deltarule.load(tmp_path / "model").predict(table)).all()
        resumed = deltarule.train(table, resume=True, model=tmp_path / "model", threads=3)
        alike_in_all(resumed, unbroken, table)
