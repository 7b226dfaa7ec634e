import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import deltarule
from deltarule.sklearn import MLPClassifier, MLPRegressor


@parametrize_with_checks([MLPClassifier((16,), members=2), MLPRegressor((16,), members=2)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(StandardScaler(), MLPClassifier(solver="adam", activation="logistic"))
    grid = {"mlpclassifier__max_iter": [1, 300]}
    search = GridSearchCV(pipeline, grid, cv=3).fit(*load_iris(return_X_y=True))
    assert search.best_params_ == {"mlpclassifier__max_iter": 300}
    assert search.best_score_ > 0.9


def test_sparse_rows_from_an_encoder():
    x, y = np.array([["a"], ["b"], ["c"]] * 5), np.array([1.0, 5.0, -2.0] * 5)
    assert make_pipeline(OneHotEncoder(), MLPRegressor()).fit(x, y).score(x, y) > 0.99


def test_frames_with_text_and_blanks_and_the_model_behind_them(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"colour": rng.choice(["red", "blue"], 200), "size": rng.normal(size=200)})
    y = np.where((frame["colour"] == "red") & (frame["size"] > 0), "NA", "other")
    frame.loc[:3, "size"] = np.nan
    fitted = pickle.loads(pickle.dumps(MLPClassifier(8).fit(frame, y)))
    assert fitted.feature_names_in_.tolist() == ["colour", "size"]
    assert fitted.score(frame[4:], y[4:]) > 0.95
    fitted.model_.save(tmp_path / "model")
    assert (
        deltarule.load(tmp_path / "model").predict(frame[4:]).tolist() == fitted.predict(frame[4:]).tolist()
    )


@pytest.mark.parametrize("rows", [1, 50])
def test_partial_fit_learns_from_batches_that_lack_classes(rows):
    x, y = load_iris(return_X_y=True)
    fitted = MLPClassifier(32, learning_rate_init=0.01).partial_fit(x[:rows], y[:rows], classes=[0, 1, 2])
    for some in np.random.default_rng(0).integers(len(x), size=(150, 30)):
        fitted.partial_fit(x[some], y[some])
    assert fitted.score(x, y) > 0.9
    with pytest.raises(ValueError, match="classes must stay"):
        fitted.partial_fit(x[:2], [0, 7])


def test_partial_fit_carries_the_optimiser_on():
    x = np.random.default_rng(0).normal(size=(64, 3))
    settings = {
        "hidden_layer_sizes": 8,
        "solver": "sgd",
        "momentum": 0.9,
        "shuffle": False,
        "learning_rate_init": 0.01,
    }
    stepwise = MLPRegressor(**settings)
    for _ in range(3):
        stepwise.partial_fit(x, x[:, 0])
    np.testing.assert_array_equal(
        stepwise.predict(x), MLPRegressor(max_iter=3, **settings).fit(x, x[:, 0]).predict(x)
    )


def test_warm_start_and_partial_fit_go_on_from_a_fit():
    x = np.random.default_rng(0).normal(size=(400, 3))
    y, fitted = np.sin(x).sum(axis=1), MLPRegressor(16, solver="adam", max_iter=10, warm_start=True)
    scores = [
        fitted.fit(x, y).score(x, y),
        fitted.fit(x, y).score(x, y),
        fitted.partial_fit(x, y).score(x, y),
    ]
    assert scores[0] < scores[1] < scores[2]
