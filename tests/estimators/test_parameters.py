import inspect
from dataclasses import fields

import numpy as np
import pytest
from sklearn import neural_network
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from deltarule.sklearn import MLPClassifier, MLPRegressor
from deltarule.sklearn.parameters import Parameters, reworded

X = np.random.default_rng(0).normal(size=(40, 3))
Y = np.arange(40) % 2


@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor])
def test_each_of_scikit_learns_parameters_has_its_default_and_leaves_auto(kind):
    for name, default in getattr(neural_network, kind.__name__)().get_params().items():
        parameters = Parameters.of(clone(kind().set_params(**{name: default})))
        assert parameters.native == (name in ("random_state", "verbose"))
        assert getattr(parameters, name) == getattr(Parameters.of(kind()), name)


def test_every_argument_is_a_checked_parameter():
    assert set(inspect.signature(MLPRegressor).parameters) == {entry.name for entry in fields(Parameters)[1:]}


@pytest.mark.parametrize("value", [-1, "many", [[1]], np.nan])
@pytest.mark.parametrize("name", MLPRegressor().get_params())
def test_a_bad_value_is_refused_by_name(name, value):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        MLPRegressor(**{name: value}).fit(X, Y)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (MLPRegressor(solver="auto", alpha=1), "solver='auto' cannot use alpha"),
        (MLPRegressor(solver="lm", batch_size=8), "solver='lm' cannot use batch_size"),
        (MLPRegressor(500, solver="lm"), "smaller hidden_layer_sizes.* solver='adam'"),
        (MLPRegressor((20_000, 20_000)), "hidden_layer_sizes make"),
        (MLPRegressor(solver="lbfgs", dropout=0.1), "solver='lbfgs' cannot use dropout"),
        (MLPRegressor(balance=True), "balance is for classes"),
        (MLPRegressor(early_stopping=True, validation_fraction=0), "larger validation_fraction"),
        (MLPClassifier(solver="lm"), "solver='lm' fits numbers"),
    ],
)
def test_parameters_that_do_not_go_together(estimator, message):
    with pytest.raises(ValueError, match=message) as caught:
        estimator.fit(X, Y)
    assert "--" not in str(caught.value)


def test_advice_about_an_option_that_the_estimators_lack_is_dropped():
    assert reworded("a--b is odd: add --task classify") == "a--b is odd"
    assert (
        reworded("try a --rate below 2, or --scale auto")
        == "try a learning_rate_init below 2, or scale='auto'"
    )


@pytest.mark.parametrize(
    ("change", "y", "message"),
    [
        ({"hidden_layer_sizes": 5}, Y, "hidden_layer_sizes, activation, loss and members must stay"),
        ({"solver": "auto"}, Y, "cannot go on from"),
        ({}, np.c_[Y, Y], "y has 2 columns"),
    ],
)
def test_a_second_call_must_suit_the_first(change, y, message):
    fitted = MLPRegressor(4).partial_fit(X, Y)
    with pytest.raises(ValueError, match=message):
        fitted.set_params(**change).partial_fit(X, y)


@pytest.mark.parametrize("weights", [-Y, 0 * Y, Y[1:], np.c_[Y, Y]])
def test_a_fit_that_fails_leaves_nothing_of_the_last(weights):
    fitted = MLPClassifier(4, tol=1).fit(X, Y)
    with pytest.raises(ValueError, match=r"^sample_weight must"):
        fitted.fit(X, Y + 5, weights)
    with pytest.raises(NotFittedError):
        fitted.predict(X)


def test_threads_are_checked_when_predicting():
    with pytest.raises(ValueError, match=r"^threads must be"):
        MLPClassifier(4, tol=1).fit(X, Y).set_params(threads=-1).predict(X)
