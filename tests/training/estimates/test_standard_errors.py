"""An estimate says how far off it may be, and "no better than the baseline" allows for that."""

import numpy as np
import pytest

import deltarule
from deltarule.data.schema import Block, Column, Schema
from deltarule.model.description.scores import is_no_better
from deltarule.model.heads import Classes, Numbers
from deltarule.training.estimates.standard_errors import estimate_from
from deltarule.training.held_out import HeldOut

NUMBERS = Numbers(Schema.unnamed(1, 1))
CLASSES = Classes(Schema((Column("x", 0),), (Column("y", 1, ("no", "yes")),), 2, True))


def numbers(rng, rows=400, signal=1.0):
    x = rng.normal(size=(rows, 1))
    return HeldOut(Block(x, signal * x + rng.normal(size=x.shape)), x * max(signal, 0.1)), NUMBERS


def classes(rng, rows=400, signal=1.0):
    x = rng.normal(size=(rows, 1))
    true, claimed = (1 / (1 + np.exp(1 - slope * x)) for slope in (signal, max(signal, 0.1)))
    return HeldOut(Block(x, 1.0 * (rng.random(x.shape) < true)), np.hstack([1 - claimed, claimed])), CLASSES


def groups(rng):
    """Most of each residual is its group's."""
    x, group = rng.normal(size=(400, 1)), np.arange(400) // 10
    y = x + rng.normal(size=(40, 1))[group] + 0.3 * rng.normal(size=x.shape)
    return HeldOut(Block(x, y), x, group), NUMBERS


@pytest.mark.parametrize(
    ("draw", "scores"),
    [(numbers, ["rmse", "mae", "r2"]), (groups, ["rmse", "r2"]), (classes, ["accuracy", "log_loss", "auc"])],
)
def test_a_standard_error_matches_the_scatter_of_its_score(draw, scores):
    rng = np.random.default_rng(0)
    estimates = [estimate_from(*draw(rng)) for _ in range(60)]
    for score in scores:
        stated = np.mean([each[f"{score}_standard_error"] for each in estimates])
        assert stated == pytest.approx(np.std([each[score] for each in estimates]), rel=0.25), score


def test_the_truth_lies_within_a_few_standard_errors_of_a_trained_models_estimate():
    distances = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(5200, 3))
        y = x[:, 0] + np.abs(x[:, 1]) + 0.5 * rng.normal(size=len(x))
        model = deltarule.train(x[:200], y[:200], cycles=30)
        inside = (np.abs(x) < 3).all(axis=1) & (np.arange(len(x)) >= 200)
        estimate, truth = model.record.estimate, np.sqrt(np.mean((model.predict(x[inside]) - y[inside]) ** 2))
        distances.append((estimate["rmse"] - truth) / estimate["rmse_standard_error"])
    assert 0.5 < np.sqrt(np.mean(np.square(distances))) < 1.8
    assert "±" in repr(model)


@pytest.mark.parametrize("draw", [numbers, classes])
def test_useless_predictions_seldom_pass_for_better_than_the_baseline(draw):
    rng = np.random.default_rng(0)
    assert np.mean([is_no_better(estimate_from(*draw(rng, signal=0))) for _ in range(60)]) > 0.9


def claims(rows, effect):
    """Few policies have a claim, so even the true risk explains little."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (rows, 3))
    return x, rng.poisson(0.1 * np.exp(effect * x[:, 0])) * rng.gamma(4, 250, rows)


def test_a_small_gain_on_many_rows_is_significant():
    model = deltarule.train(*claims(40_000, effect=0.7), cycles=4)
    assert 0 < model.record.estimate["r2"] < 0.02 and "no better" not in repr(model)


@pytest.mark.parametrize("rows", [200, 3000])
def test_a_model_of_pure_noise_is_no_better_than_the_baseline(rows):
    x, y = claims(rows, effect=0)
    assert all("no better" in repr(deltarule.train(x, target, cycles=10)) for target in (y, y > 0))
