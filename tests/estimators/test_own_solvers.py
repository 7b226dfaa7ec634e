"""With none of scikit-learn's parameters, or with a solver of ours."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import deltarule
from deltarule.sklearn import MLPClassifier, MLPRegressor

X = np.random.default_rng(0).normal(size=(200, 3))
Y = np.sin(X).sum(axis=1)


@pytest.mark.parametrize(
    ("parameters", "options"),
    [
        ({}, {}),
        (
            {"random_state": 3, "verbose": 0, "members": 2, "dropout": 0.1},
            {"seed": 3, "members": 2, "dropout": 0.1},
        ),
        ({"solver": "auto", "hidden_layer_sizes": 8, "max_iter": 20}, {"hidden": 8, "cycles": 20}),
        ({"solver": "lm", "max_iter": 5}, {"method": "lm", "cycles": 5}),
        (
            {"solver": "rprop", "activation": "logistic", "max_iter": 9, "early_stopping": True},
            {"method": "rprop", "activation": "sigmoid", "cycles": 9, "validation": 0.1},
        ),
    ],
)
def test_the_model_is_that_of_train(parameters, options):
    x, y = X * 1e4, Y + np.random.default_rng(1).normal(size=len(Y))
    fitted = MLPRegressor(**parameters).fit(x, y)
    np.testing.assert_array_equal(fitted.predict(x), deltarule.train(x, y, **options).predict(x))
    assert fitted.n_iter_ == fitted.model_.record.cycles
    assert fitted.loss_ < fitted.loss_curve_[0]
    with pytest.raises(AttributeError, match=r"model_\.networks"):
        _ = fitted.coefs_


def test_sparse_rows_from_an_encoder():
    x, y = np.array([["a"], ["b"], ["c"]] * 5), np.array([1.0, 5.0, -2.0] * 5)
    assert make_pipeline(OneHotEncoder(), MLPRegressor()).fit(x, y).score(x, y) > 0.99


@pytest.mark.parametrize("parameters", [{}, {"hidden_layer_sizes": 8, "solver": "lbfgs", "tol": 1e-2}])
def test_frames_with_text_and_blanks_and_the_model_behind_them(parameters, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"colour": rng.choice(["red", "blue"], 200), "size": rng.normal(size=200)})
    y = np.where((frame["colour"] == "red") & (frame["size"] > 0), "NA", "other")
    frame.loc[:3, "size"] = np.nan
    fitted = pickle.loads(pickle.dumps(MLPClassifier(**parameters).fit(frame, y)))
    assert fitted.feature_names_in_.tolist() == ["colour", "size"]
    assert fitted.score(frame[4:], y[4:]) > 0.95
    fitted.model_.save(tmp_path / "model")
    loaded = deltarule.load(tmp_path / "model")
    assert loaded.predict(frame[4:]).tolist() == fitted.predict(frame[4:]).tolist()
    np.testing.assert_allclose(loaded.predict_proba(frame[4:]), fitted.predict_proba(frame[4:]), atol=1e-9)


@pytest.mark.parametrize("parameters", [{"members": 1}, {"solver": "lbfgs", "tol": 1e-3}])
def test_a_frame_with_text_and_no_names(parameters):
    frame = pd.DataFrame({0: X[:, 0], 1: np.where(X[:, 1] > 0, "up", "down")})
    assert MLPRegressor(**parameters).fit(frame, X[:, 1] > 0).score(frame, X[:, 1] > 0) > 0.95


def test_a_column_that_counts_the_rows_is_used():
    frame = pd.DataFrame({"id": np.arange(200), "noise": X[:, 0]})
    assert MLPRegressor(members=1).fit(frame, frame["id"] / 2).score(frame, frame["id"] / 2) > 0.99


def test_weights_decide_between_rows_that_disagree():
    x, y = np.repeat(X[:60], 3, axis=0), np.tile(["light", "heavy", "none"], 60)
    fitted = MLPClassifier(members=1).fit(x, y, np.tile([1, 4, 0], 60))
    np.testing.assert_allclose(fitted.predict_proba(x).mean(axis=0), [0.8, 0.2, 0], atol=0.06)


@pytest.mark.parametrize("rows", [1, 50])
def test_partial_fit_learns_from_batches_that_lack_classes(rows):
    x, y = load_iris(return_X_y=True)
    fitted = MLPClassifier().partial_fit(x[:rows], y[:rows], classes=[0, 1, 2])
    for some in np.random.default_rng(0).integers(len(x), size=(150, 30)):
        fitted.partial_fit(x[some], y[some])
    assert fitted.score(x, y) > 0.9
    assert fitted.n_iter_ == len(fitted.loss_curve_) == 151
    with pytest.raises(ValueError, match="classes not in"):
        fitted.partial_fit(x[:2], [0, 7])


def test_warm_start_and_partial_fit_go_on_from_a_fit():
    fitted = MLPRegressor(16, solver="auto", max_iter=3, members=1, warm_start=True)
    scores = [learn(X, Y).score(X, Y) for learn in (fitted.fit, fitted.fit, fitted.partial_fit)]
    assert scores[0] < scores[1] < scores[2]
