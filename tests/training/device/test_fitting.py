"""`train --budget`, from a table to a header that fits."""

import pickle
import re

import numpy as np
import polars as pl
import pytest
from formats.specimens import table_for

import deltarule
from deltarule import ModelError, UsageError
from deltarule.model.device.summary import needs
from deltarule.settings.device import UNO_RAM, Fitting
from deltarule.training import fit
from deltarule.training.device import search
from deltarule.training.device.expectation import shifted

pytestmark = pytest.mark.filterwarnings("ignore::deltarule.DataWarning")


@pytest.fixture(autouse=True)
def briefly(monkeypatch):
    monkeypatch.setattr(search, "WORK", search.WORK / 12)


def table(rows, seed, idle=0):
    rng = np.random.default_rng(seed)
    a, b, kind = rng.normal(size=rows), rng.uniform(0, 50, rows), rng.integers(0, 3, rows)
    y = np.sin(2 * a) + b * kind / 50 + rng.normal(0, 0.3, rows)
    columns = {"a": a, "b": np.where(rng.random(rows) < 0.02, np.nan, b), "kind": np.array([*"pqr"])[kind]}
    return pl.DataFrame(columns | {f"idle{k}": rng.normal(size=rows) for k in range(idle)}), y


def rmse(model, x, y):
    return np.sqrt(np.mean((model.predict(x) - y) ** 2))


@pytest.fixture(scope="module")
def teacher():
    return deltarule.train(*table(1600, 0), threads=1)


@pytest.mark.parametrize("precision", ["float", "int8"])
def test_a_student_fits_and_is_nearly_as_good_as_it_says(teacher, tmp_path, precision):
    model = deltarule.train(*table(1600, 0), from_=teacher, budget="5KB", precision=precision, threads=1)
    x, y = table(4000, 1)
    facts = model.export(tmp_path / "net.h")
    assert facts["precision"] == precision
    assert 4000 < max(own["flash_bytes"] for own in facts["chips"].values()) <= 5120
    assert rmse(model, x, y) < 1.08 * rmse(teacher, x, y)
    assert model.record.estimate["rmse"] == pytest.approx(rmse(model, x, y), rel=0.15)
    assert model.device.full_estimate == teacher.record.estimate
    low, high = model.predict_interval(x, 0.9)
    assert 0.85 < np.mean((low <= y) & (y <= high)) < 0.95
    assert re.search(r"Expected +RMSE .*\n(.*\n)*Full model +RMSE", repr(model))

    model.save(tmp_path / "model.dat")
    for again in (deltarule.load(tmp_path / "model.dat"), pickle.loads(pickle.dumps(model))):
        assert again.predict(x).tolist() == model.predict(x).tolist()


@pytest.mark.parametrize(("part", "precision"), [("trend", "int8"), ("hinges", "float"), ("keys", "int8")])
def test_a_student_keeps_its_teachers_trend_and_identifiers(tmp_path, part, precision):
    teacher = deltarule.train(table_for(part, 0), threads=1)
    model = deltarule.train(table_for(part, 0), from_=teacher, budget="7KB", precision=precision, threads=1)
    assert model.export(tmp_path / "net.h")["flash_bytes"] <= 7168
    assert len(model.networks) == 1 and len(model.trend) == len(teacher.trend)
    for stretch in (1,) if part == "keys" else (1, 5):
        new = table_for(part, 1, stretch)
        assert rmse(model, new, new["y"].to_numpy()) < 1.3 * rmse(teacher, new, new["y"].to_numpy())


def test_a_student_learns_from_derived_numbers():
    rng = np.random.default_rng(0)
    days = np.datetime64("2020-01-01") + rng.integers(0, 700, 900)
    x, y = pl.DataFrame({"day": days, "a": rng.normal(size=900)}), 3.0 * np.is_busday(days)
    model = deltarule.train(x, y, method="adam", hidden=(64, 64), task="regress", budget="7KB", threads=1)
    assert model.layers[1:-1] != (64, 64) and rmse(model, x, y) < 0.2


def test_training_goes_on_from_a_model_for_a_chip(teacher):
    start = deltarule.train(*table(1600, 0), from_=teacher, budget="1MB")
    model, (x, y) = deltarule.train(*table(400, 2), from_=start, cycles=5, threads=1), table(2000, 1)
    assert model.device and rmse(model, x, y) < 1.1 * rmse(teacher, x, y)


def test_classes_and_the_same_model_on_any_number_of_threads():
    x, y = table(600, 0)
    one, two = (deltarule.train(x, y > 0.5, budget=6000, precision="int8", threads=n) for n in (1, 2))
    x, y = table(2000, 1)
    assert np.mean(one.predict(x) == (y > 0.5)) > 0.85
    assert one.device == two.device


def test_a_tight_budget_keeps_the_inputs_that_matter(tmp_path):
    model = deltarule.train(*table(1500, 0, idle=30), budget="2KB", chip="m4f", threads=1)
    read = {model.inputs[feature.source] for feature in model.features}
    assert {"a", "b", "kind"} <= read and len(read) < 16
    x, y = table(2000, 1, idle=30)
    assert rmse(model, x, y) < 0.45
    unread = x.with_columns(pl.lit(1e9).alias(name) for name in set(model.inputs) - read)
    assert model.outside(unread).tolist() == model.outside(x).tolist()


def test_too_small_a_budget_names_the_least(teacher):
    with pytest.raises(UsageError, match="the least is --budget") as refusal:
        deltarule.train(*table(1600, 0), from_=teacher, budget=500)
    least = int(re.search(r"--budget (\d+)", str(refusal.value))[1])
    assert deltarule.train(*table(1600, 0), from_=teacher, budget=least, threads=1).device.budget == least
    with pytest.raises(UsageError, match="the least"):
        deltarule.train(*table(1600, 0), from_=teacher, budget=least - 1)


def refusal_before_training(monkeypatch, *rows, **options):
    with monkeypatch.context() as patch, pytest.raises((UsageError, ModelError)) as refusal:
        patch.setattr(fit, "fit", lambda _: pytest.fail("it trained first"))
        deltarule.train(*rows, **options)
    return str(refusal.value)


@pytest.mark.parametrize(
    "options", [{}, {"method": "backprop"}, {"precision": "int8", "chip": "avr"}], ids=str
)
@pytest.mark.parametrize("task", ["numbers", "classes", "flags"])
def test_too_small_a_budget_is_refused_before_training_and_the_least_works(monkeypatch, task, options):
    monkeypatch.setattr(search, "WORK", search.WORK / 10)
    x, y = table(200, 0)
    y = {"numbers": y, "classes": np.digitize(y, [0, 1]).astype(str), "flags": np.c_[y > 0, y > 1] * 1.0}[
        task
    ]
    refusal = refusal_before_training(monkeypatch, x, y, budget=500, **options)
    least = int(re.search(r"the least is --budget (\d+)", refusal)[1])
    model = deltarule.train(x, y, budget=least, cycles=2, threads=1, **options)
    assert least - 100 < needs(model)["flash_bytes"] <= least


def test_the_inputs_must_fit_an_unos_ram(monkeypatch):
    x = np.random.default_rng(0).normal(size=(60, 500))
    refusal = refusal_before_training(monkeypatch, x, x[:, 0], budget="16KB", chip="avr")
    assert "500 inputs" in refusal
    options = {"method": "adam", "hidden": 2, "cycles": 1, "chip": "avr", "threads": 1}
    least = int(re.search(r"--ram (\d+)", refusal)[1])
    assert (
        2000 < needs(deltarule.train(x, x[:, 0], budget="16KB", ram=least, **options))["ram_bytes"] <= least
    )
    on_a_mega = deltarule.train(x, x[:, 0], budget="64KB", **options)
    assert len(on_a_mega.features) == 500 and "too much RAM for an Uno" in repr(on_a_mega)


def test_a_student_leaves_room_in_ram_for_the_inputs():
    x = np.random.default_rng(0).normal(size=(60, 380))
    model = deltarule.train(x, x.sum(axis=1), method="adam", cycles=1, budget="30KB", chip="avr", threads=1)
    assert 4 * 380 + needs(model)["stack_bytes"] < UNO_RAM


def test_a_model_that_fits_is_kept_as_it_is():
    x, y = table(400, 0)
    full, small = (
        deltarule.train(x, y, method="adam", hidden=8, cycles=5, **more) for more in ({}, {"budget": "1MB"})
    )
    assert small.layers == full.layers
    np.testing.assert_allclose(small.predict(x), full.predict(x), atol=1e-5)


def test_a_budget_leaves_out_text_which_a_precision_alone_refuses(tmp_path, monkeypatch):
    x, y = table(400, 0)
    x = x.with_columns(
        remark=np.array([f"the {'high' if v > 0 else 'low'} one {'ab' * k}" for k, v in enumerate(y)])
    )
    assert "--ignore remark" in refusal_before_training(monkeypatch, x, y, precision="int8")
    model = deltarule.train(x, y, budget="8KB", cycles=5, threads=1)
    assert "to fit, it does not read remark" in " ".join(model.record.notes)
    assert model.export(tmp_path / "net.h")["flash_bytes"] <= 8192


@pytest.mark.parametrize(("spread", "coarse"), [(0.05, True), (500, False)])
def test_a_small_change_in_a_large_input_is_followed_as_far_as_a_float_can(spread, coarse):
    x = np.random.default_rng(0).uniform(-1, 1, (500, 1))
    model = deltarule.train(101325 + spread * x, x[:, 0], method="lm", hidden=2, precision="float")
    assert rmse(model, 101325 + spread * x, x[:, 0]) < (0.07 if coarse else 0.002)
    assert any("only in steps of 0.0078" in note for note in model.record.notes) == coarse


@pytest.mark.parametrize(
    ("text", "size"), [("16KB", 16384), ("1.5 kib", 1536), ("1M", 2**20), (6000, 6000), ("900 bytes", 900)]
)
def test_sizes(text, size):
    assert Fitting(budget=text).budget == size


@pytest.mark.parametrize(
    "options",
    [
        {"budget": "0"},
        {"budget": "-4KB"},
        {"budget": True},
        {"precision": "half"},
        {"chip": "avr"},
        {"ram": 900},
    ],
)
def test_bad_options_are_refused_before_any_data_is_read(options):
    with pytest.raises(UsageError, match=next(iter(options))):
        deltarule.train("absent.csv", **options)


def test_a_students_loss_adds_to_the_teachers_estimate():
    estimate = {"rows": 9, "rmse": 3.0, "accuracy": 0.9, "mae": 2.0}
    teacher, student = {"rmse": 3.0, "accuracy": 1.0, "mae": 1.0}, {"rmse": 5.0, "accuracy": 0.95, "mae": 0.5}
    assert shifted(estimate, teacher, student) == pytest.approx(estimate | {"rmse": 5.0, "accuracy": 0.85})
