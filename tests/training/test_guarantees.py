"""What the default promises of its worst case, each on several seeded tables."""

import itertools

import numpy as np
import polars as pl
import pytest

import deltarule

pytestmark = pytest.mark.filterwarnings("ignore::deltarule.DataWarning", "ignore:.*well outside")
SEEDS = range(3)


def rmse(predictions, targets):
    return np.sqrt(np.mean((predictions - targets) ** 2))


def least_squares(x, y, new):
    with_ones = [np.column_stack([each, np.ones(len(each))]) for each in (x, new)]
    return with_ones[1] @ np.linalg.lstsq(with_ones[0], y)[0]


def long_tailed_amounts(rng):
    x = rng.lognormal(0, 1.2, (600, 5))
    return x, x[:, 0] * np.sqrt(x[:, 1]) * rng.lognormal(0, 0.3, 600)


def twin_inputs(rng):
    """The rows lie near a line, so most combinations of the inputs are far from any of them."""
    x = rng.uniform(0, 1, (150, 1)) + rng.normal(0, 0.002, (150, 4))
    return x, np.sin(6 * x[:, 0]) + 40 * (x[:, 1] - x[:, 2]) ** 2


def few_smooth_rows(rng):
    x = rng.uniform(-1, 1, (40, 4))
    return x, np.exp(2 * x[:, 0] * x[:, 1]) + np.cos(3 * x[:, 2])


def rare_claims(rng):
    x = rng.standard_t(2, (800, 4))
    return x, (rng.random(800) < 0.05) * rng.lognormal(6 + np.tanh(x[:, 0]), 2)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("table", [long_tailed_amounts, twin_inputs, few_smooth_rows, rare_claims])
def test_inputs_within_their_ranges_get_bounded_predictions(table, seed):
    rng = np.random.default_rng(seed)
    x, y = table(rng)
    ends = np.array([x.min(axis=0), x.max(axis=0)])
    corners = list(itertools.product(*ends.T))
    rows = np.vstack([corners, rng.uniform(*ends, (2000, x.shape[1])), rng.permuted(x, axis=0)])
    predictions = deltarule.train(x, y, seed=seed).predict(rows)
    assert y.min() - np.ptp(y) <= predictions.min() and predictions.max() <= y.max() + np.ptp(y)


@pytest.mark.parametrize("seed", SEEDS)
def test_values_that_differ_only_by_rounding_give_no_steep_slope(seed):
    rng = np.random.default_rng(seed)
    levels = rng.choice([0.0, 1.524, 3.048, 7.62, 9.144], (300, 2))
    x = np.where(rng.random((300, 2)) < 0.5, levels, np.nextafter(levels, -1))
    y = x[:, 0] ** 2 + 5 * np.sin(x[:, 1] / 3) + rng.normal(0, 0.5, 300)
    slopes = deltarule.train(x, y, seed=seed).gradient(np.vstack([x, rng.uniform(0, 9, (300, 2))]))
    assert np.abs(slopes).max() < 3 * 2 * 9.144  # the steepest true slope is 2x


def prices(rng, rows):
    weight, grade = rng.lognormal(0, 0.4, rows), rng.uniform(1, 5, rows)
    size = weight ** (1 / 3) * rng.normal(6, 0.05, (2, rows))
    price = 900 * weight**1.7 * (1 + grade / 5)
    return np.column_stack([weight, grade, *size]), price * rng.lognormal(0, 0.08, rows)


def totals(rng, rows):
    x = rng.uniform(10, 50, (rows, 4))
    return x, x @ [1, 2, -1, 0.5] + rng.normal(0, 1, rows)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("table", [prices, totals])
def test_a_few_mistyped_cells_cost_almost_nothing(table, seed):
    rng = np.random.default_rng(seed)
    (x, y), (new, wanted) = table(rng, 800), table(rng, 2000)
    mistyped = x.copy()
    mistyped[rng.choice(800, 3, replace=False), rng.integers(4, size=3)] *= [10, 100, 1000]
    clean, dirty = (rmse(deltarule.train(each, y).predict(new), wanted) for each in (x, mistyped))
    assert dirty < 1.15 * clean


@pytest.mark.parametrize("seed", SEEDS)
def test_a_mistyped_cell_does_not_blur_a_sharp_boundary_between_classes(seed):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.integers(25, 55, 400), rng.normal(size=400)])
    y = x[:, 0] >= 40
    x[np.flatnonzero(~y[:150])[:2], 0] *= 100
    probabilities = deltarule.train(x[:150], y[:150]).predict_proba(x[150:])
    assert rmse(probabilities[:, 1], y[150:]) < 0.005


def test_extreme_inputs_that_mark_a_rare_class_are_learnt():
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, 1, (1000, 2)), np.arange(1000) % 200 == 0
    x[y, 0] = rng.uniform(50, 90, 5)
    assert deltarule.train(x, y).predict([[70, 0.5], [0.5, 0.5]]).tolist() == [True, False]


@pytest.mark.parametrize("seed", SEEDS)
def test_dropping_a_row_or_rescaling_a_column_changes_little(seed):
    rng = np.random.default_rng(seed)
    (x, y), (new, wanted) = prices(rng, 400), prices(rng, 500)
    usual, units = deltarule.train(x, y).predict(new), np.array([1000, 1, 1 / 25.4, 1])
    noise = rmse(usual, wanted)
    assert rmse(deltarule.train(x[1:], y[1:]).predict(new), usual) < 0.5 * noise
    assert rmse(deltarule.train(x * units, y).predict(new * units), usual) < 0.25 * noise


def sum_of_long_tails(rng, rows, later):
    x = rng.lognormal(3 + 2 * later, 1.5, (rows, 4))
    return x, x.sum(axis=1) + rng.normal(0, 1, rows)


def closing_price(rng, rows, later):
    level = 100 * (1 + 4 * later) + rng.normal(0, 1, rows).cumsum()
    high, low = level + rng.exponential(1, rows), level - rng.exponential(1, rows)
    return np.column_stack([high, low, rng.lognormal(10, 1, rows)]), rng.uniform(low, high)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("table", [sum_of_long_tails, closing_price])
def test_where_a_line_fits_the_error_is_within_twice_its_own_even_far_outside(table, seed):
    rng = np.random.default_rng(seed)
    x, y = table(rng, 600, later=False)
    model = deltarule.train(x, y, seed=seed)
    for new, wanted in (table(rng, 600, later) for later in (False, True)):
        assert rmse(model.predict(new), wanted) < 2 * rmse(least_squares(x, y, new), wanted)


def firms(rng, count, first):
    """Each firm's size tells it from the others, and explains most of its sales."""
    firm = np.repeat(np.arange(count), 10)
    size, season = rng.normal(0, 1, count)[firm], rng.normal(0, 1, len(firm))
    sales = 6 * size + 2 * season + rng.normal(0, 1, count)[firm] + rng.normal(0, 0.5, len(firm))
    names = [f"firm {first + k}" for k in firm]
    return pl.DataFrame(
        {"firm": names, "size": size + rng.normal(0, 0.1, len(firm)), "season": season, "sales": sales}
    )


@pytest.mark.parametrize("count", [20, 150])
def test_an_unseen_category_costs_no_more_than_leaving_its_column_out(count):
    """With few firms, either model may be a tenth luckier than the other on one table."""
    ratios = []
    for rng in map(np.random.default_rng, range(5)):
        table, new = firms(rng, count, 0), firms(rng, 100, count)
        with_it, without = (
            rmse(deltarule.train(table, **options).predict(new), new["sales"].to_numpy())
            for options in ({}, {"ignore": "firm"})
        )
        ratios.append(with_it / without)
    assert np.median(ratios) < 1.08 and max(ratios) < 1.25


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("stores", [80, 300])
def test_whole_numbers_that_are_identifiers_are_used_as_categories(stores, seed):
    rng = np.random.default_rng(seed)
    store, x = np.tile(np.arange(stores), 14), rng.normal(size=14 * stores)
    y = rng.normal(0, 5, stores)[store] + x + rng.normal(0, 1, len(x))
    rows, learnt = np.column_stack([1000 + store, x]), 10 * stores
    model = deltarule.train(rows[:learnt], y[:learnt])
    assert model.identifiers == {0} and rmse(model.predict(rows[learnt:]), y[learnt:]) < 1.2


@pytest.mark.parametrize("seed", SEEDS)
def test_whole_numbers_that_are_quantities_stay_so(seed):
    rng = np.random.default_rng(seed)
    age = 2 * rng.integers(10, 40, 600)
    model = deltarule.train(age[:, None], np.sqrt(age) + rng.normal(0, 0.2, 600))
    odd = np.arange(21, 78, 2)
    assert not model.identifiers and rmse(model.predict(odd[:, None]), np.sqrt(odd)) < 0.05


@pytest.mark.parametrize("seed", SEEDS)
def test_a_noisy_factorial_experiment_is_not_memorised(seed):
    x = np.array(list(itertools.product([-1.0, 1.0], repeat=6)))
    truth = 10 + 2 * x[:, 0] + x[:, 1]
    model = deltarule.train(x, truth + np.random.default_rng(seed).normal(0, 1, 64))
    assert rmse(model.predict(x), truth) < 0.55 and 0.7 < model.record.estimate["rmse"] < 1.4


@pytest.mark.parametrize("seed", SEEDS)
def test_targets_that_pile_up_at_an_end_are_not_passed(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (1600, 3))
    y = np.clip(50 + 150 * x[:, 0] * x[:, 1] + 40 * np.sin(4 * x[:, 2]), 0, 100)
    predictions = deltarule.train(x[:800], y[:800]).predict(x[800:])
    assert predictions.min() == 0 and predictions.max() == 100 and rmse(predictions, y[800:]) < 2.5


def test_smooth_members_and_a_weak_trend_do_not_both_add_their_slope():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 2, (150, 3))
    model = deltarule.train(x, x.prod(axis=1))
    new = np.column_stack([np.full(50, 2.1), rng.uniform(1.2, 1.8, (50, 2))])
    assert model.trend and rmse(model.predict(new), new.prod(axis=1)) < 0.02  # twice the slope gives 0.22


def test_a_mistyped_input_is_named_and_sets_no_range():
    x, y = totals(np.random.default_rng(0), 300)
    x[7, 1] = 4250
    model = deltarule.train(x, y)
    assert model.record.notes == [
        "1 row left out of training, because an input is far from all the rest, as if mistyped: x2 4250"
    ]
    assert model.ranges[1].highest < 50 and model.outside(x).nonzero()[0].tolist() == [7]


def test_one_late_date_does_not_narrow_the_intervals_of_later_rows():
    rng = np.random.default_rng(0)
    days = np.arange(1100)
    y = rng.normal(size=1100).cumsum() + rng.normal(0, 0.3, 1100)
    days[300] = 1400
    table = pl.DataFrame({"day": np.datetime64("2020-01-01") + days, "y": y})
    model = deltarule.train(table[:1000])
    low, high = model.predict_interval(table)
    assert np.median((high - low)[1000:]) > 3 * np.median((high - low)[:1000])


@pytest.mark.parametrize("seed", SEEDS)
def test_round_amounts_whose_targets_scatter_unevenly_are_no_identifiers(seed):
    rng = np.random.default_rng(seed)
    budget = np.ceil(rng.lognormal(3, 1, 2500))
    assert not deltarule.train(budget[:, None], budget * rng.lognormal(0, 0.8, 2500), cycles=5).identifiers


def test_a_label_spelt_in_two_ways_among_many_can_be_exported(tmp_path):
    shop = np.tile(np.arange(300), 4)
    names = [f"shop {k}" for k in shop[:-1]] + ["SHOP 299"]
    pl.DataFrame({"shop": names, "y": np.sin(shop)}).write_csv(tmp_path / "shops.csv")
    model = deltarule.train(tmp_path / "shops.csv", cycles=2)
    model.export(tmp_path / "shops.h")
    assert model.schema.inputs[0].spellings and any(name.startswith("shop (") for name in model.feature_names)


def test_a_trend_at_the_other_end_does_not_vouch_for_a_mistyped_input():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, (300, 1))
    x[0] = 16  # too far out for a weak trend to begin there
    y = x[:, 0] + rng.normal(0, 1.5, 300)
    x[1:3] *= 1000
    model = deltarule.train(x, y)
    assert all(term.centre == term.high for term in model.trend) and model.trend
    assert model.record.notes[0].startswith("2 rows left out")
