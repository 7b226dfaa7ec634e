"""Intervals allow for rows that are unlike the training rows, with no option."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import deltarule

pytestmark = pytest.mark.filterwarnings("ignore::deltarule.DataWarning")


def width(model, rows):
    low, high = model.predict_interval(rows)
    return np.mean(high - low)


def coverage(model, table):
    low, high = model.predict_interval(table)
    return np.mean((low <= table.y) & (table.y <= high))


def wave(x, rng):
    return np.sin(2 * x[:, 0]) + x[:, 1] + rng.normal(0, 0.1, len(x))


@pytest.mark.parametrize("options", [{}, {"method": "adam"}])
def test_they_widen_in_a_gap_and_past_the_ends(options):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.uniform(2, 4, 500) * rng.choice([-1, 1], 500), rng.uniform(-1, 1, 500)])
    model = deltarule.train(x, wave(x, rng), cycles=60, **options)
    usual, gap, near, far = (width(model, [[at, 0.0]]) for at in (3, 0, 4.5, 8))
    assert gap > 2 * usual and usual < near < far


def test_they_widen_as_the_members_disagree():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (400, 2))
    model = deltarule.train(x, wave(x, rng), method="adam", members=2, cycles=60)
    networks = tuple(network.copy() for network in model.networks)
    for network, shift in zip(networks, (-0.3, 0.3), strict=True):
        network.biases[-1][:] += shift
    torn = replace(model, networks=networks)
    np.testing.assert_allclose(torn.predict(x), model.predict(x), atol=1e-4)
    assert width(torn, x) > 2 * width(model, x)


def drifting(seed):
    """A level that wanders, as a sensor's does."""
    rng = np.random.default_rng(seed)
    x, level = rng.normal(size=700), rng.normal(0, 0.15, 700).cumsum()
    y = 2 * x + level + rng.normal(0, 0.2, 700)
    return pd.DataFrame({"day": pd.date_range("2021-01-01", periods=700), "x": x, "y": y})


def test_they_cover_later_rows_under_drift():
    """Later rows err together, so only the mean over several series can be near the level."""
    covered = []
    for table in map(drifting, range(6)):
        model = deltarule.train(table[:600], cycles=25)
        covered.append(coverage(model, table[600:]))
        assert width(model, table[600:]) > 1.5 * width(model, table[:600])
    assert np.mean(covered) > 0.8


@pytest.mark.parametrize("label", [str, int])
def test_they_cover_the_rows_of_new_groups_and_stay_narrow_for_known_ones(label):
    rng = np.random.default_rng(0)
    firm, x = np.repeat(np.arange(400), 12), rng.normal(size=4800)
    y = rng.normal(0, 3, 400)[firm] + x + rng.normal(0, 0.3, 4800)
    table = pd.DataFrame({"firm": [f"f{k}" if label is str else 1000 + k for k in firm], "x": x, "y": y})
    old, spare = firm < 80, np.arange(4800) % 6 == 0
    model = deltarule.train(table[old & ~spare].sample(frac=1, random_state=0), cycles=40)
    assert coverage(model, table[~old]) == pytest.approx(0.9, abs=0.08)
    assert coverage(model, table[old & spare]) == pytest.approx(0.9, abs=0.08)
    assert width(model, table[old & spare]) < width(model, table[~old]) / 3
