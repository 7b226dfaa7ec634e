import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest

import deltarule
from deltarule.training.encoding.statistics import Statistics
from deltarule.training.rows import open_rows
from deltarule.training.setup import Setup


@pytest.fixture(scope="module")
def data():
    x = np.random.default_rng(0).normal(size=(1000, 3)) * [1, 1e-4, 1e3] + [0, 0, 1e7]
    return x, np.sin(x[:, 0]) + 1e4 * x[:, 1] * (x[:, 2] - 1e7) / 1e3


@pytest.mark.parametrize("kind", ["auto", "lm", "backprop", "classes", "two targets"])
def test_the_gradient_agrees_with_differences(data, kind):
    x, y = data
    y = {"classes": np.digitize(y, [-0.5, 0.5]), "two targets": np.column_stack([y, 100 * y**2])}.get(kind, y)
    model = deltarule.train(x, y, cycles=5, method=kind if kind in ("lm", "backprop") else "auto")
    answer, spread = model.predict_proba if kind == "classes" else model.predict, x.std(axis=0)
    rows = x[:40] + 0.01 * spread  # off the quantiles, where ramps have corners
    slopes = np.stack([(answer(rows + h) - answer(rows - h)) / 2e-3 for h in np.diag(1e-3 * spread)], axis=-1)
    misses = np.abs(model.gradient(rows) * spread - slopes) / np.abs(slopes).max()
    assert misses.shape == slopes.shape and np.quantile(misses, 0.9) < 2e-3


def test_any_layout_of_array_and_any_number_of_threads_give_the_same_answers(data):
    model = deltarule.train(*data, method="adam", cycles=1, members=2)
    x = np.tile(np.round(data[0]), (9, 1))
    frozen = np.frombuffer(x.tobytes()).reshape(x.shape)
    expected = model.predict(x, threads=1)
    for same in x.astype("f4"), x.astype(">f8"), x.astype(int), np.asfortranarray(x), frozen, x.tolist():
        np.testing.assert_array_equal(model.predict(same, threads=3), expected)
    np.testing.assert_array_equal(model.predict(x[::-7]), expected[::-7])
    np.testing.assert_array_equal([model.predict(x[k : k + 1])[0] for k in range(20)], expected[:20])
    assert model.predict(x[:0]).shape == (0,)


def test_prediction_from_several_threads_at_once(data):
    model, x = deltarule.train(*data, method="adam", cycles=1), data[0]
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda k: model.predict(np.roll(x, k, axis=0)), range(60)))
    for k, answer in enumerate(answers):
        np.testing.assert_array_equal(answer, np.roll(answers[0], k))


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork.*")  # other tests leave threads of their own
def test_prediction_after_a_fork(data):
    model, x = deltarule.train(*data, method="adam", cycles=1), np.tile(data[0], (20, 1))
    expected = model.predict(x, threads=2)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(model.predict(x, threads=2), expected), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.filterwarnings("ignore:.*well outside")
def test_odd_values_in_an_array_are_not_passed_over(data):
    model = deltarule.train(*data, method="adam", cycles=1)
    with pytest.warns(deltarule.DataWarning, match="no value"):
        assert np.isfinite(model.predict(np.array([[np.nan, 0, 1e300]]))).all()
    with pytest.raises(deltarule.DataError, match="infinite"):
        model.predict(np.array([[np.inf, 0, 0]]))
    with pytest.raises(deltarule.DataError):
        model.predict(np.zeros((2, 7)))


@pytest.mark.parametrize("method", ["auto", "backprop", "adam", "rprop", "lm"])
@pytest.mark.filterwarnings("ignore:.*well outside")
def test_a_constant_column_has_no_effect(data, method):
    table = pl.DataFrame({"a": data[0][:, 0], "fixed": 0.5, "y": data[1]})
    model = deltarule.train(table, method=method, cycles=2)
    np.testing.assert_array_equal(model.predict(table.with_columns(fixed=-70.0)), model.predict(table))


@pytest.mark.parametrize("method", ["backprop", "adam", "rprop", "lm"])
def test_row_weights_pull_the_answer(method):
    x, y = np.tile([[0.0], [1.0]], (100, 1)), np.repeat([10.5, 20.5], 100)
    more = {"rate": 0.01, "shuffle": True} if method == "backprop" else {}
    model = deltarule.train(x, y, weight=np.repeat([300, 100], 100), method=method, hidden=3, **more)
    np.testing.assert_allclose(model.predict(x[:2]), 13, atol=0.3)


def test_balance_gives_each_class_the_same_weight():
    x, y = np.tile([[0.0], [1.0]], (500, 1)), np.repeat(["rare", "usual"], [100, 900])
    plain, even = (deltarule.train(x, y, method="adam", validation=0, balance=on) for on in (False, True))
    assert plain.predict_proba(x[:1])[0, 0] == pytest.approx(0.1, abs=0.03)
    assert even.predict_proba(x[:1])[0, 0] == pytest.approx(0.5, abs=0.05)


def test_validation_rows_are_stratified_and_differ_among_members():
    y = np.repeat([0, 1, 2], [900, 99, 1])
    options = {"method": "adam", "cycles": 0, "task": "classify", "members": 5, "validation": 0.2}
    model = deltarule.train(np.arange(1000.0)[:, None], y, **options)
    with open_rows(np.arange(1000.0)[:, None], y, options) as (rows, _):
        chunk = Setup(model, model.record.plan, Statistics(())).chunks(rows).get(0)
    held = [chunk.split(member)[1] for member in range(5)]
    assert sorted(np.concatenate(held)) == list(range(999))
    for rows in held:
        assert np.bincount(y[rows]).tolist() in ([180, 19], [180, 20])


def test_the_best_cycle_on_a_validation_set_is_kept():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(560, 10))
    y = x[:, 0] + rng.normal(size=560)
    model = deltarule.train(x[:60], y[:60], method="rprop", cycles=200, validation=(x[60:], y[60:]))
    curves = model.record.curves
    assert len(curves.training) == len(curves.validation) == 200
    assert min(curves.validation) < 0.9 * curves.validation[-1]
    assert np.sqrt(np.mean((model.predict(x[60:]) - y[60:]) ** 2)) == pytest.approx(
        min(curves.validation), 1e-5
    )


@pytest.mark.parametrize("method", ["auto", "adam", "lm"])
def test_the_errors_are_in_the_targets_units(data, method):
    x, y = data[0], np.column_stack([data[1] * 50, data[1] + 1e6])
    model = deltarule.train(x, y, method=method, cycles=3)
    total = np.sum((model.predict(x) - y) ** 2)
    assert (model.record.total_error, model.record.average_error) == pytest.approx(
        (total, (total / 1000) ** 0.5)
    )


def test_a_long_run_keeps_a_short_curve():
    record = deltarule.train([[0.0], [1.0]], [0.2, 0.7], method="backprop", cycles=12_345).record
    assert 500 <= len(record.curves.cycles) <= 1001 and record.curves.cycles[-1] == record.cycles == 12_345
    assert len(set(np.diff(record.curves.cycles[:-1]))) == 1


def test_divergence_names_its_cycle_and_a_cure(data):
    with pytest.raises(
        deltarule.DivergenceError, match=r"cycle 1: try a --rate below 50, or less --momentum"
    ):
        deltarule.train(*data, rate=50, momentum=0.9, activation="relu", hidden=(30, 30, 30))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"method": "lm", "hidden": (60, 60)}, "at most 2,000"),
        ({"hidden": (10**6, 10**6)}, "the limit is"),
        ({"hidden": 10**12}, "--hidden must be"),
        ({"method": "adam", "momentum": 0.5}, "cannot use --momentum"),
        ({"method": "rprop", "batch": 8}, "cannot use --batch"),
        ({"rate": float("nan")}, "--rate must be"),
        ({"balance": True}, "needs classes"),
        ({"epochs": 3}, "no option 'epochs'"),
    ],
)
def test_bad_options_are_named(data, options, complaint):
    with pytest.raises(deltarule.UsageError, match=complaint):
        deltarule.train(*data, **options)


def test_the_library_is_quiet_and_a_notebook_shows_names_as_text(capsys):
    model = deltarule.train(pl.DataFrame({"<script>": [0.0, 1.0], "y": [1.0, 3.0]}))
    assert capsys.readouterr() == ("", "")
    assert "&lt;script&gt;" in model._repr_html_() and "<script>" not in model._repr_html_()
    assert "Layers" in repr(model)


@pytest.mark.parametrize("form", ["share", "path", "pandas", "polars", "pair"])
def test_every_form_of_validation(data, form, tmp_path):
    table = pl.DataFrame({"x": data[0][:, 0], "y": data[1]})
    table[:100].write_csv(tmp_path / "rows.csv")
    rows = {
        "share": np.float32(0.125),
        "path": tmp_path / "rows.csv",
        "pandas": pd.DataFrame(table[:100].to_dict(as_series=False)),
        "polars": table[:100],
        "pair": (table[:100, :1], data[1][:100]),
    }
    model = deltarule.train(table[200:], validation=rows[form], cycles=2, members=1, model=tmp_path / "model")
    assert model.record.estimate["rows"] == 100 and deltarule.load(tmp_path / "model").record == model.record


@pytest.mark.parametrize(
    "call",
    [
        lambda model, x: model.predict(x, threads=-1),
        lambda model, x: model.predict(x, threads=0),
        lambda model, x: model.predict(x, thread=2),
        lambda model, x: model.gradient(x, decimal="dot"),
        lambda model, x: model.importance(x, rows=2),
        lambda model, x: model.save(3),
        lambda model, x: deltarule.load(None),
        lambda model, x: deltarule.train(x, model=3),
        lambda model, x: deltarule.train(x, from_=3),
        lambda model, x: deltarule.train(x, resume="no"),
        lambda model, x: deltarule.train(x, progress="yes"),
        lambda model, x: deltarule.train(x, validation=(x, x, x)),
        lambda model, x: deltarule.train(x, shuffle=x),
    ],
)
def test_public_arguments_are_checked(data, call):
    with pytest.raises(deltarule.UsageError):
        call(deltarule.train(*data, method="adam", cycles=0), data[0])
