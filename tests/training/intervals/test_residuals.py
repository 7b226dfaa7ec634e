"""Intervals hold the share of targets that they promise, and follow the noise."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest

import deltarule
from deltarule.api.model import Model
from deltarule.data.schema import Block, Schema
from deltarule.model.features import Features, Scaling
from deltarule.model.intervals import Intervals
from deltarule.model.network import Network
from deltarule.training.held_out import HeldOut
from deltarule.training.intervals.residuals import learn_residuals


def first_input(inputs=3, outputs=1):
    """A model whose every answer is its first input."""
    network = Network((inputs, outputs), output="linear", precision="float64")
    network.weights[0][0] = 1
    return Model(
        Schema.unnamed(inputs, outputs), Features.unchanged(inputs), Scaling.unchanged(outputs), (network,)
    )


def learnt(x, y, weights=None):
    y = y.reshape(len(x), -1)
    model = first_input(x.shape[1], y.shape[1])
    residuals = learn_residuals(model, HeldOut(Block(x, y, weights), model.answer(x)), 0)
    intervals = residuals and Intervals(residuals, len(x))
    return replace(
        model, intervals=msgspec.json.decode(msgspec.json.encode(intervals), type=Intervals | None)
    )


def held(model, x, y, level=0.9):
    low, high = model.predict_interval(x, level)
    return (low <= y) & (y <= high)


def draw(rows, inputs=3, seed=0):
    rng = np.random.default_rng(seed)
    return rng, rng.uniform(0, 1, (rows, inputs))


@pytest.mark.parametrize(("level", "within"), [(0.5, 0.03), (0.9, 0.015), (0.99, 0.005), (0.9999, 0.001)])
def test_any_level_is_met(level, within):
    rng, x = draw(24_000)
    y = x[:, 0] + rng.standard_t(4, len(x))
    assert held(learnt(x[:4000], y[:4000]), x[4000:], y[4000:], level).mean() == pytest.approx(
        level, abs=within
    )


@pytest.mark.parametrize(("inputs", "noisy"), [(3, 0), (3, 2), (40, 31)])
def test_they_are_wider_where_the_data_is_noisier(inputs, noisy):
    rng, x = draw(12_000, inputs)
    y = x[:, 0] + (0.1 + x[:, noisy]) * rng.normal(size=len(x))
    model, x, y = learnt(x[:3000], y[:3000]), x[3000:], y[3000:]
    calm, wild = x[:, noisy] < 0.25, x[:, noisy] > 0.75
    low, high = model.predict_interval(x)
    assert (high - low)[wild].mean() > 2.5 * (high - low)[calm].mean()
    assert all(0.85 < held(model, x[rows], y[rows]).mean() < 0.96 for rows in (calm, wild))


def test_they_lean_the_way_of_the_skew():
    rng, x = draw(3000)
    low, high = learnt(x, x[:, 0] + rng.exponential(size=len(x)) - 1).predict_interval(x)
    assert (np.mean(x[:, 0] - low), np.mean(high - x[:, 0])) == pytest.approx((0.95, 2.0), rel=0.08)


def test_they_reach_a_limit_that_many_targets_have():
    rng, x = draw(4000)
    y = np.maximum(x[:, 0] + 0.3 * rng.normal(size=len(x)), 0)
    low, _ = learnt(x, y).predict_interval(x)
    assert low.min() == 0 and (low[x[:, 0] < 0.3] == 0).all()


def test_rows_count_by_their_weights():
    rng, x = draw(3000)
    careful = rng.random(len(x)) < 0.5
    y = x[:, 0] + np.where(careful, 0.1, 5) * rng.normal(size=len(x))
    low, high = learnt(x, y, np.where(careful, 1e4, 1)).predict_interval(x)
    assert np.mean(high - low) == pytest.approx(2 * 1.645 * 0.1, rel=0.1)


def test_each_target_learns_from_the_rows_that_have_it():
    rng, x = draw(3000)
    y = x[:, :1] + rng.normal(size=(len(x), 2)) * [0.1, 1e200]
    covered = held(learnt(x, np.where(rng.random(y.shape) < 0.4, np.nan, y)), x, y)
    assert covered.mean(axis=0) == pytest.approx([0.9, 0.9], abs=0.025)


def test_perfect_answers_have_no_width_and_few_rows_no_intervals():
    _, x = draw(300)
    low, high = learnt(x, x[:, 0]).predict_interval(x)
    assert low.tolist() == high.tolist() == x[:, 0].tolist()
    with pytest.raises(deltarule.ModelError, match="too few rows"):
        learnt(x[:5], x[:5, 1]).predict_interval(x)


@pytest.mark.parametrize("level", [0, 1, 90, -0.5, np.nan, "most"])
def test_the_level_is_checked(level):
    _, x = draw(50)
    with pytest.raises(deltarule.UsageError, match="above 0 and below 1"):
        learnt(x, x[:, 1]).predict_interval(x, level)
