"""Rows like the training rows raise no alarm, and mistaken units do."""

import numpy as np
import pytest

from deltarule.data.schema import Column
from deltarule.model.ranges import Outsiders, Range
from deltarule.training.ranges import limits

DRAWS = {
    "uniform": lambda rng, shape: rng.uniform(3, 9, shape),
    "normal": lambda rng, shape: rng.normal(50, 4, shape),
    "long tail": lambda rng, shape: rng.lognormal(0, 2, shape),
    "counts": lambda rng, shape: rng.poisson(1.5, shape) * 1.0,
    "mostly zeros": lambda rng, shape: rng.exponential(9, shape) * (rng.random(shape) < 0.05),
}


def learnt(rows, **details):
    ends = rows.min(axis=0), rows.max(axis=0)
    ranges = list(map(Range, *ends, *limits(rows, *ends), strict=True))
    return Outsiders([Column(f"x{j}", j, **details) for j in range(rows.shape[1])], ranges)


@pytest.mark.parametrize("kind", DRAWS)
def test_rows_like_the_training_rows_are_inside(kind):
    training, new = DRAWS[kind](np.random.default_rng(0), (2, 2000, 10))
    outsiders = learnt(training)
    assert not outsiders.add(training.astype(np.float32)).any()
    assert outsiders.add(new).mean() < 0.002


@pytest.mark.parametrize("shape", [(80, 400), (100, 100), (500, 6)])
def test_few_rows_and_many_columns_raise_hardly_an_alarm(shape):
    rng = np.random.default_rng(0)
    assert learnt(rng.normal(size=shape)).add(rng.normal(size=(2000, shape[1]))).mean() < 0.005


def test_seven_deviations_are_nearly_always_well_outside_a_bell():
    outsiders = learnt(np.random.default_rng(0).normal(size=(400, 50)))
    assert outsiders.add(7 * np.r_[np.eye(50), -np.eye(50)]).mean() > 0.9


def test_the_columns_are_named_and_counted_over_blocks():
    training, new = DRAWS["uniform"](np.random.default_rng(0), (2, 200, 3))
    new[[4, 150], 1], new[150, 2], new[7, 0] = 5000, 0.004, np.nan
    outsiders = learnt(training)
    flags = np.concatenate([outsiders.add(block) for block in np.split(new, 2)])
    assert np.flatnonzero(flags).tolist() == [4, 150]
    assert outsiders.by_column == {"x1": 2, "x2": 1}
    assert "2 rows lie" in outsiders.warnings[0] and "x1 in 2 rows, such as 5000" in outsiders.warnings[0]


def test_the_next_days_pass_and_a_much_later_date_is_a_forecast():
    outsiders = learnt(np.arange(365.0)[:, None] * 86_400, kind="date")
    assert outsiders.add(np.array([[380.0], [730.0]]) * 86_400).tolist() == [False, True]
    assert "1972-01-01 (a forecast: training ended at 1970-12-31)" in outsiders.warnings[0]


def test_columns_that_are_huge_tiny_constant_or_holed():
    rows = np.array([[-1.7e308, 1e-320, 0, 7, 0], [0, 2e-320, 0, 7, np.nan], [1.7e308, 3e-320, 0, 7, 1]])
    lowest, highest = np.nanmin(rows, axis=0), np.nanmax(rows, axis=0)
    low, high = limits(rows, lowest, highest)
    assert np.isfinite([low, high]).all() and (low <= lowest).all() and (highest <= high).all()
    assert high[2:4] == pytest.approx([0, 7]) and high[4] < 5
