"""Going on from a model, on rows that are unlike its own."""

import numpy as np
import pandas as pd
import pytest

import deltarule

METHODS = pytest.mark.parametrize("options", [{}, {"method": "adam"}], ids=["auto", "adam"])


def rmse(model, table):
    return np.sqrt(np.mean((model.predict(table) - table.y) ** 2))


def sales(levels, rows, seed):
    rng = np.random.default_rng(seed)
    shop, x = rng.choice(list(levels), rows), rng.uniform(-1, 1, rows)
    y = np.array([levels[each] for each in shop]) + 3 * x + rng.normal(0, 0.3, rows)
    return pd.DataFrame({"shop": shop, "x": x, "y": y})


def curve(low, high, rows, seed, noise=0.2):
    rng = np.random.default_rng(seed)
    x, z = rng.uniform(low, high, rows), rng.uniform(-1, 1, rows)
    return pd.DataFrame({"x": x, "z": z, "y": 3 * x + 2 * np.sin(x) + z**2 + rng.normal(0, noise, rows)})


@METHODS
@pytest.mark.parametrize("shops", [5, 60])
def test_new_categories_are_learnt(shops, options, tmp_path):
    levels = {f"s{k}": 20.0 + 7 * k % 30 for k in range(shops)}
    start = deltarule.train(sales(levels, 900, 0), cycles=40, **options)
    levels |= {"big": 90.0, "small": 5.0}
    deltarule.train(sales(levels, 1200, 1), from_=start, model=tmp_path / "model", **options)
    model, check = deltarule.load(tmp_path / "model"), sales(levels, 2000, 2)
    assert rmse(model, check[check.shop.isin(["big", "small"])]) < 2 and rmse(model, check) < 1


@METHODS
def test_the_ranges_widen_and_the_estimate_comes_true(options):
    start = deltarule.train(curve(0, 5, 500, 0), **options)
    model, check = deltarule.train(curve(0, 15, 800, 1), from_=start, **options), curve(0, 15, 2000, 2)
    assert start.outside(check).any() and not model.outside(check).any()
    assert rmse(model, check) < (0.6 if options else 0.3)
    assert model.record.estimate["rmse"] == pytest.approx(rmse(model, check), rel=0.25)
    low, high = model.predict_interval(check)
    assert np.mean((low <= check.y) & (check.y <= high)) == pytest.approx(0.9, abs=0.07)


def test_auto_sets_limits_to_a_named_methods_model():
    start = deltarule.train(curve(0, 5, 300, 0), method="lm", activation="relu", hidden=8, cycles=20)
    model, far = deltarule.train(curve(0, 5, 300, 1), from_=start, cycles=10), [[1e4, 0], [-1e4, 0]]
    with pytest.warns(deltarule.DataWarning, match="well outside"):
        assert np.abs(model.predict(far)).max() < 30 < np.abs(start.predict(far)).max()


def test_the_old_range_is_kept_beside_a_new_one():
    start = deltarule.train(curve(0, 5, 300, 0), cycles=10)
    seen = deltarule.train(curve(4, 9, 300, 1), from_=start, cycles=10).ranges[0]
    assert (seen.lowest, seen.highest) == pytest.approx((0, 9), abs=0.1)


def test_the_precision_of_a_smooth_fit_is_kept():
    start, check = deltarule.train(curve(0, 3, 200, 0, noise=0)), curve(0.1, 2.9, 500, 2, noise=0)
    model = deltarule.train(curve(0, 3, 200, 1, noise=0), from_=start)
    assert rmse(start, check) < 1e-3 and rmse(model, check) < 2 * rmse(start, check)


def test_with_no_cycles_the_probabilities_stay():
    x = np.random.default_rng(0).normal(size=(600, 2))
    y = x[:, 0] + np.random.default_rng(1).normal(size=600) > 0
    start = deltarule.train(x[:300], y[:300], cycles=20)
    model = deltarule.train(x[300:], y[300:], from_=start, cycles=0)
    inside = x[np.abs(x).max(axis=1) < 2]
    np.testing.assert_allclose(model.predict_proba(inside), start.predict_proba(inside), atol=1e-5)


def test_with_no_cycles_the_predictions_stay():
    levels = {"a": 1.0, "b": 5.0}
    start, check = deltarule.train(sales(levels, 300, 0), cycles=20), sales(levels, 50, 2)
    model = deltarule.train(sales(levels | {"c": 9.0}, 300, 1), from_=start, cycles=0)
    check = check[check.x.abs() < 0.9]
    np.testing.assert_allclose(model.predict(check), start.predict(check), atol=1e-4)


def test_rows_that_the_start_has_learnt_do_not_flatter_the_estimate():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(400, 20)), rng.normal(size=400)
    start = deltarule.train(x, y, method="adam", validation=0)
    assert np.std(start.predict(x) - y) < 0.3
    assert deltarule.train(x, y, from_=start, cycles=20).record.estimate["rmse"] > 0.9
