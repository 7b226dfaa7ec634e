"""Typed dates and durations, and rows that lie far from the training ones."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from deltarule.errors import DataWarning
from deltarule.sklearn import MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).normal(size=(200, 2))
HOURS = np.random.default_rng(1).permutation(200) * 31
SPANS = HOURS.astype("m8[h]")
DATES = np.datetime64("2021-03-01") + SPANS
Y = HOURS / 1000
LBFGS = {"hidden_layer_sizes": 4, "solver": "lbfgs", "random_state": 0}
FORMS = {
    "pandas": lambda times: pd.DataFrame({"when": times}),
    "pandas, beside numbers": lambda times: pd.DataFrame({"when": times, "noise": X[:, 0]}),
    "pandas, unnamed": pd.DataFrame,
    "polars": lambda times: pl.DataFrame({"when": times}),
    "polars, beside numbers": lambda times: pl.DataFrame({"when": times, "noise": X[:, 0]}),
    "array": lambda times: times[:, None],
    "objects": lambda times: times.astype(f"{times.dtype.kind}8[us]").astype(object)[:, None],
    "lists": lambda times: [[each] for each in times],
}


@pytest.mark.parametrize("parameters", [{"members": 1}, LBFGS], ids=["auto", "lbfgs"])
@pytest.mark.parametrize("times", [DATES, SPANS], ids=["dates", "durations"])
@pytest.mark.parametrize("form", FORMS)
def test_the_unit_of_typed_times_changes_nothing(form, times, parameters):
    first, *others = (FORMS[form](times.astype(f"{times.dtype.kind}8[{u}]")) for u in ("ns", "us", "ms"))
    fitted = MLPRegressor(**parameters).fit(first, Y)
    assert fitted.score(first, Y) > 0.99
    for other in others:
        np.testing.assert_array_equal(fitted.predict(other), fitted.predict(first))


def test_dates_are_refused_where_training_had_numbers():
    fitted = MLPRegressor(**LBFGS).fit(X[:, :1], Y)
    with pytest.raises(ValueError, match="dates or durations, but the estimator was fitted on numbers"):
        fitted.predict(DATES[:, None])


@pytest.mark.parametrize("parameters", [{"members": 1}, LBFGS, {"max_iter": 5, "early_stopping": True}])
@pytest.mark.parametrize("kind", [MLPRegressor, MLPClassifier])
@pytest.mark.parametrize(
    "form",
    [np.asarray, lambda x: pd.DataFrame(x, columns=["a", "b"]).assign(c=np.where(X[:, 1] > 0, "up", "down"))],
    ids=["array", "frame"],
)
def test_rows_far_outside_the_training_range_are_warned_of(form, kind, parameters):
    fitted, far = kind(**parameters).fit(form(X), X[:, 0] > 0), X.copy()
    fitted.predict(form(X))  # any warning would be an error
    far[:3, 0] = 500
    fitted.score(form(far), X[:, 0] > 0)  # which stays quiet
    with pytest.warns(DataWarning, match="3 rows lie well outside what training saw"):
        fitted.predict(form(far))


@pytest.mark.parametrize("parameters", [{}, {"solver": "adam"}])
@pytest.mark.parametrize("first", [1, 100])
def test_the_range_takes_in_every_call_of_partial_fit(parameters, first):
    fitted = MLPRegressor(**parameters).partial_fit(X[:first], Y[:first])
    fitted.partial_fit(X, Y).partial_fit(X + 40, Y).predict(np.r_[X, X + 40])
    with pytest.warns(DataWarning, match="200 rows lie well outside"):
        fitted.predict(X + 900)
