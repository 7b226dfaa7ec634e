"""Estimates that come true."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import deltarule
from deltarule.data.schema import Block, Schema
from deltarule.training.estimates.cross_validation import HORIZON, ORIGINS
from deltarule.training.estimates.dependence import find_groups

pytestmark = pytest.mark.filterwarnings("ignore::deltarule.DataWarning")


def rmse(model, table):
    return np.sqrt(np.mean((model.predict(table) - table.y) ** 2))


def independent(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(
        {"a": rng.normal(size=rows), "age": rng.integers(18, 80, rows), "b": rng.choice(list("uvw"), rows)}
    )
    return x.assign(y=x.a + x.age / 10 + (x.b == "u") + rng.normal(0, 0.5, rows))


def cows(count, name="tag"):
    """Each has a level of its own, and a weight by which a network can recognise it."""
    rng = np.random.default_rng(0)
    cow = rng.permutation(np.repeat(np.arange(count), 10))
    level, weight, feed = (
        rng.normal(0, 3, count),
        rng.normal(600, 50, count).round(1),
        rng.normal(size=len(cow)),
    )
    y = level[cow] + feed + rng.normal(0, 0.2, len(cow))
    return pd.DataFrame({name: 1000 + cow, "weight": weight[cow], "feed": feed, "y": y})


def drifting(rows):
    rng = np.random.default_rng(1)
    x, level = rng.normal(size=rows), 3 * np.sin(np.arange(rows) / 37) + 2 * np.sin(np.arange(rows) / 11)
    return pd.DataFrame({"day": pd.date_range("2020-01-01", periods=rows), "x": x, "y": level + x})


@pytest.mark.parametrize(
    "options", [{}, {"members": 1}, *({"method": name} for name in ("backprop", "adam", "rprop", "lm"))]
)
def test_independent_rows_get_one_estimate_from_enough_rows(options):
    table = independent(3500)
    record = (model := deltarule.train(table[:500], **options)).record
    assert record.estimate["rows"] >= 300 and not (record.estimate_later or record.estimate_new_groups)
    assert record.estimate["rmse"] == pytest.approx(rmse(model, table[500:]), rel=0.2)


@pytest.mark.parametrize("seed", range(10))
def test_a_noisy_measurement_in_whole_numbers_is_no_sign_of_groups(seed):
    rng = np.random.default_rng(seed)
    hits = rng.integers(0, 110, (220, 1)).astype(float)
    assert not find_groups(Schema.unnamed(1, 1), Block(hits), hits + rng.normal(0, 38, hits.shape))


def test_each_target_apart_by_weight_and_each_validation_row_once():
    table = independent(900).assign(z=lambda t: 1000 * t.a)
    options = {"target": "y,z", "method": "adam", "members": 3, "cycles": 20}
    model = deltarule.train(table[:600], validation=table[600:], **options)
    misses = model.predict(table[600:]) - table[["y", "z"]][600:].to_numpy()
    estimate = model.record.estimate
    assert estimate["rows"] == 300
    assert [each["rmse"] for each in estimate["by_target"].values()] == pytest.approx(
        np.sqrt(np.mean(misses**2, axis=0)), 1e-3
    )
    light = np.arange(900) % 2 == 0
    noisy = independent(900).assign(y=lambda t: t.y + 20 * light * np.sin(np.arange(900)))
    assert deltarule.train(noisy, weight=np.where(light, 1e-6, 1), cycles=30).record.estimate["rmse"] < 0.7


def test_repeated_rows_do_not_flatter():
    rng = np.random.default_rng(0)
    x, y = np.tile(rng.normal(size=(300, 4)), (4, 1)), np.tile(rng.integers(2, size=300), 4)
    assert deltarule.train(x, y, cycles=40).record.estimate["accuracy"] < 0.62


@pytest.mark.parametrize("options", [{}, {"group": "tag"}])
def test_new_groups(options):
    table = cows(160)
    model = deltarule.train(table[table.tag < 1080], **options)
    assert 1 / 1.5 < model.record.estimate_new_groups["rmse"] / rmse(model, table[table.tag >= 1080]) < 1.5
    assert (
        ("tag" in model.inputs) != bool(options) and model.record.estimate and not model.record.estimate_later
    )


@pytest.mark.parametrize("options", [{}, {"time": "day"}, {"ignore": "day"}])
def test_later_rows(options):
    table = drifting(900)
    model = deltarule.train(table[:700], cycles=40, **options)
    assert 0.5 < model.record.estimate_later["rmse"] / rmse(model, table[700:]) < 2


def test_a_file_sorted_by_its_target_is_not_taken_for_a_series():
    assert not deltarule.train(independent(400).sort_values("y"), cycles=20).record.estimate_later


def test_a_column_that_gives_the_target_away_is_named():
    table = independent(400).assign(y=lambda t: np.where(t.y > 5, "sold", "kept"))
    assert not deltarule.train(table, cycles=20).record.notes
    table.insert(0, "invoice", np.where(table.y == "sold", table.a, np.nan))
    assert deltarule.train(table, cycles=20).record.notes[0].startswith("invoice alone gives the target away")


def test_the_estimate_for_later_rows_is_not_fooled_by_a_calm_ending():
    rng = np.random.default_rng(0)
    x, level = rng.normal(size=800), np.repeat([0, 0, 0, 0, 0, 0, 3, 0, 0, 0], 80)
    table = pd.DataFrame({"step": np.arange(800) / 2, "x": x, "y": x + level + rng.normal(0, 0.1, 800)})
    later = deltarule.train(table, time="step", cycles=20).record.estimate_later
    # The jump lies in the earliest of the stretches that are predicted.
    assert later["rows"] == pytest.approx(ORIGINS * HORIZON * 800, abs=2)
    assert later["rmse"] > 1 and later["rmse_standard_error"] > 0.2


def logged_by_class(memory):
    """Each class is one recording. With memory, its readings wander, and tell the classes apart by chance."""
    rng = np.random.default_rng(0)
    readings = lfilter([1], [1, -memory], rng.normal(size=(900, 8)), axis=0)
    return readings, np.repeat(["sit", "walk", "run"], 300)


def test_dependence_is_found_in_a_log_that_is_sorted_by_class():
    record = deltarule.train(*logged_by_class(memory=0.98), cycles=20).record
    assert record.estimate["accuracy"] > 0.9
    assert record.estimate_later["accuracy"] < record.estimate["accuracy"] - 0.15


def test_independent_rows_that_are_sorted_by_class_are_no_log():
    assert not deltarule.train(*logged_by_class(memory=0), cycles=20).record.estimate_later
