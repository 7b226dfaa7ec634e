"""No options, at the edges."""

import itertools

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_friedman1

import deltarule
from deltarule.training import chunks

pytestmark = pytest.mark.filterwarnings("ignore:.*well outside")

XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], float), [0, 1, 1, 0]


def rmse(model, x, y):
    return np.sqrt(np.mean((model.predict(x) - y) ** 2))


@pytest.mark.parametrize("options", [{}, {"layers": (2, 5, 1)}, {"method": "backprop"}])
def test_xor_on_twenty_seeds(options):
    for seed in range(20):
        np.testing.assert_allclose(
            deltarule.train(*XOR, seed=seed, **options).predict(XOR[0]), XOR[1], atol=0.05
        )


@pytest.mark.parametrize("method", ["auto", "backprop", "adam", "rprop", "lm"])
def test_the_books_two_patterns(method):
    x, y = np.array([[0.4, 0.5, 0.89], [0.23, 0.8, -0.3]]), np.array([[-0.4, -0.8], [0.6, 0.34]])
    np.testing.assert_allclose(deltarule.train(x, y, method=method).predict(x), y, atol=0.02)


@pytest.mark.parametrize("seed", range(2))
def test_parity_is_learnt_exactly(seed):
    x = np.array(list(itertools.product([0.0, 1.0], repeat=8)))
    y = x.sum(axis=1).astype(int) % 2
    assert (deltarule.train(x, y, seed=seed).predict(x) == y).all()


@pytest.mark.parametrize("seed", range(3))
def test_twelve_positives_in_five_hundred_rows_are_found(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(2500, 6)), np.arange(2500) % 500 < 12
    x[y, :2] += 3
    found = deltarule.train(x[:500], y[:500]).predict(x[500:])
    assert found[y[500:]].mean() > 0.6 and found[~y[500:]].mean() < 0.01


def test_more_columns_than_rows():
    x = np.random.default_rng(0).normal(size=(600, 400))
    y = np.arange(600) % 2
    x[:, :10] += y[:, None] * 1.5
    model = deltarule.train(x[:80], y[:80])
    accuracy = np.mean(model.predict(x[80:]) == y[80:])
    assert accuracy > 0.85 and model.record.estimate["accuracy"] == pytest.approx(accuracy, abs=0.1)


def test_pure_noise_is_not_claimed_as_learnt():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(700, 100)), rng.integers(2, size=700)
    model = deltarule.train(x[:100], y[:100])
    assert model.record.estimate["accuracy"] < 0.65
    assert -np.log(model.predict_proba(x[100:])[np.arange(600), y[100:]]).mean() < 0.75


def test_idle_columns_do_little_harm_and_the_estimate_is_honest():
    x, y = make_friedman1(4000, 30, noise=1, random_state=0)
    model = deltarule.train(x[:1500], y[:1500])
    assert rmse(model, x[1500:], y[1500:]) < 1.15
    assert model.record.estimate["rmse"] == pytest.approx(rmse(model, x[1500:], y[1500:]), rel=0.12)


def test_wild_inputs():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 3))
    y = x[:, 0] * x[:, 1] + x[:, 2] + rng.normal(0, 0.1, 2000)
    x[:1000:100] = 1e9
    assert rmse(deltarule.train(x[:1000], y[:1000]), x[1000:], y[1000:]) < 0.45


def test_rare_large_targets_with_a_cause_are_learnt_not_clipped():
    rng = np.random.default_rng(0)
    x, gold = rng.normal(size=1000), np.arange(1000) % 40 == 0
    table = pl.DataFrame(
        {"x": x, "metal": np.where(gold, "gold", "tin"), "y": x + 500 * gold + rng.normal(size=1000)}
    )
    assert deltarule.train(table).predict(table)[gold].mean() == pytest.approx(500, rel=0.02)


@pytest.mark.parametrize(("rows", "noise"), [(12, 0), (100, 0), (100, 1), (2000, 1)])
def test_a_straight_line_goes_on_past_the_data(rows, noise):
    x = np.linspace(0.05, 10, rows)
    model = deltarule.train(x[:, None], 3 * x + 2 + np.random.default_rng(0).normal(0, noise, rows))
    np.testing.assert_allclose(model.predict([[-1.0], [11.0]]), [-1, 35], atol=1.5)


def test_smooth_data_gets_levenberg_marquardts_precision_and_noisy_data_is_not_overfitted():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 2, (1200, 3))
    y = np.column_stack([x[:, 0] * np.sqrt(x[:, 1]) / x[:, 2], np.sin(3 * x[:, 0]) * x[:, 1]])
    model = deltarule.train(x[:700], y[:700])
    assert model.record.plan.method == "lm" and rmse(model, x[700:], y[700:]) < 3e-4
    noisy = y[:700] + rng.normal(0, 0.2, (700, 2))
    assert rmse(deltarule.train(x[:700], noisy), x[700:], y[700:]) < 0.05


@pytest.mark.parametrize(("centre", "spread"), [(1.7e9, 1e3), (101325, 0.05), (0, 1e-9)])
@pytest.mark.parametrize("method", ["auto", "adam"])
def test_numbers_of_any_size_as_inputs_and_targets(centre, spread, method):
    z = np.random.default_rng(0).uniform(-1, 1, 400)
    x, y = centre + spread * z[:, None], centre + spread * z**2
    assert rmse(deltarule.train(x, y, method=method), x, y) < 0.02 * spread


def test_a_streamed_table_sorted_by_class_trains_as_well_as_a_shuffled_one(monkeypatch):
    monkeypatch.setattr(chunks, "RESIDENT_BYTES", 0)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 100_000)
    rng = np.random.default_rng(0)
    y = np.repeat(list("abcd"), 10_000).astype("U4")
    x = rng.normal(size=(40_000, 4)) + 2 * (y[:, None] == list("abcd"))
    y[-1], order = "last", rng.permutation(40_000)
    scores = []
    for rows in (slice(None), order):
        model = deltarule.train(x[rows], y[rows], method="adam", hidden=16, cycles=2)
        assert model.classes[-1] == "last"
        scores.append(np.mean(model.predict(x) == y))
    assert scores[1] > 0.8 and scores[0] == pytest.approx(scores[1], abs=0.005)


def test_a_noisy_trend_is_followed_far_past_the_range_beside_a_wave():
    rng = np.random.default_rng(0)
    x = np.column_stack([np.linspace(0, 20, 1600), rng.uniform(-3, 3, 1600)])
    y = 2 * x[:, 0] + 3 * np.cos(2 * x[:, 1])
    model = deltarule.train(x[:800], y[:800] + rng.normal(0, 0.3, 800))
    assert rmse(model, x[800:], y[800:]) < 1  # standing still would give 11


@pytest.mark.parametrize("sigma", [1, 3])
def test_a_line_through_long_tails(sigma):
    x = np.random.default_rng(0).lognormal(0, sigma, (1200, 2))
    y = 3 * x[:, 0] + x[:, 1]
    assert rmse(deltarule.train(x[:600], y[:600]), x[600:], y[600:]) < 0.01 * y[600:].std()


def test_claims_keep_their_mean_and_none_is_negative():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1400, 2))
    y = (rng.random(1400) < 0.1) * rng.lognormal(7 + 0.5 * x[:, 0], 1.5)
    model = deltarule.train(x, y)
    assert model.predict(x).mean() == pytest.approx(y.mean(), rel=0.15) and model.predict(5 * x).min() >= 0


def test_a_threshold_is_found_exactly():
    x = np.random.default_rng(0).lognormal(size=(4000, 6))
    y = (x[:, 0] > 3.3) & (x[:, 1] < 1.1)
    assert np.mean(deltarule.train(x[:1000], y[:1000]).predict(x[1000:]) != y[1000:]) < 0.004


def test_more_cycles_leave_the_network_as_it_is():
    rng = np.random.default_rng(0)
    x, y = rng.choice(list("abcde"), (200, 6)), rng.random(200) < 0.3
    usual, longer = deltarule.train(x, y), deltarule.train(x, y, cycles=700)
    assert longer.layers == usual.layers and longer.record.cycles == 700
    assert np.abs(longer.predict_proba(x)[:, 1] - 0.3).mean() < 0.1


@pytest.mark.parametrize("method", ["auto", "backprop", "adam", "rprop", "lm"])
def test_a_row_teaches_the_targets_that_it_has(method):
    x = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    y = np.column_stack([x.sum(axis=1), x[:, 0] - 2 * x[:, 1]])
    given = np.where(np.arange(400)[:, None] % 2 == [0, 1], y, np.nan)
    assert rmse(deltarule.train(x, given, method=method), x, y) < 0.1


@pytest.mark.parametrize(("rows", "outputs"), [(80, 1), (200, 3)])
def test_a_few_smooth_rows_get_nearly_lms_precision(rows, outputs):
    x = np.random.default_rng(0).uniform(1, 2, (rows + 500, 3))
    y = np.column_stack([x[:, 0] * np.sin(2 * x[:, 1]) / x[:, 2], np.log(x).sum(axis=1), x.prod(axis=1)])
    y = y[:, :outputs].squeeze()
    auto, lm = (
        rmse(deltarule.train(x[:rows], y[:rows], method=m), x[rows:], y[rows:]) for m in ("auto", "lm")
    )
    assert auto < 2 * lm


@pytest.mark.parametrize("rows", [150, 9000])
def test_any_number_of_threads_gives_the_same_model(rows):
    x, y = make_friedman1(rows, noise=1.0, random_state=0)
    cycles = 130 if rows < 1000 else 2  # which are validated in strides, or shared among spare threads
    one, many = (deltarule.train(x, y, cycles=cycles, threads=count) for count in (1, 16))
    assert one.shares == many.shares
    for own, other in zip(one.networks, many.networks, strict=True):
        np.testing.assert_array_equal(own.flat, other.flat)
