"""With any of scikit-learn's parameters, its own estimators say what is right."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special
from sklearn import neural_network
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import deltarule
from deltarule.sklearn import MLPClassifier, MLPRegressor
from deltarule.training import chunks, run

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).normal(size=(230, 5))
SUMS = X[:, :3] + np.sin(2 * X[:, 2:])
TASKS = {
    "number": (MLPRegressor, SUMS[:, 0], {}),
    "numbers": (MLPRegressor, SUMS, {"alpha": 0}),
    "counts": (MLPRegressor, np.round(np.exp(SUMS[:, 0] / 3)), {"loss": "poisson"}),
    "two classes": (MLPClassifier, np.where(SUMS[:, 0] > 0.5, "yes", "no"), {}),
    "classes": (MLPClassifier, np.sort(SUMS.argmax(axis=1)) * 10, {}),
    "labels": (MLPClassifier, (SUMS > 0).astype(int), {}),
}
SMALL = {"hidden_layer_sizes": (7, 5), "activation": "tanh", "max_iter": 25, "random_state": 1}
SETTINGS = [
    {},
    {"alpha": 2.0, "beta_1": 0.5, "beta_2": 0.9, "epsilon": 1e-3, "activation": "identity", "shuffle": False},
    {"tol": 0.02, "n_iter_no_change": 3, "learning_rate_init": 0.02, "batch_size": 32, "momentum": 0.1},
    {
        "early_stopping": True,
        "validation_fraction": 0.2,
        "n_iter_no_change": 2,
        "tol": 0.05,
        "batch_size": 16,
    },
    {"solver": "sgd", "learning_rate": "invscaling", "power_t": 0.2, "learning_rate_init": 0.05},
    {"solver": "sgd", "learning_rate": "adaptive", "tol": 0.5, "n_iter_no_change": 1, "activation": "relu"},
    {
        "solver": "sgd",
        "momentum": 0.5,
        "nesterovs_momentum": False,
        "activation": "logistic",
        "batch_size": 7,
    },
]
ATTRIBUTES = [
    "n_iter_",
    "t_",
    "loss_",
    "loss_curve_",
    "best_loss_",
    "validation_scores_",
    "best_validation_score_",
]


def pair(task, **parameters):
    kind, y, needed = TASKS[task]
    parameters = SMALL | parameters | needed
    return kind(**parameters), getattr(neural_network, kind.__name__)(**parameters), y


def answers(estimator, x):
    return getattr(estimator, "predict_proba", estimator.predict)(x)


def assert_same(ours, theirs, attributes=ATTRIBUTES, x=X):
    for name in attributes:
        expected = getattr(theirs, name)
        assert getattr(ours, name) == (expected and pytest.approx(expected, rel=1e-4, abs=1e-4)), name
    for name in "n_layers_", "n_outputs_", "n_features_in_", "out_activation_":
        assert getattr(ours, name) == getattr(theirs, name)
    for mine, other in zip(ours.coefs_ + ours.intercepts_, theirs.coefs_ + theirs.intercepts_, strict=True):
        np.testing.assert_allclose(mine, other, atol=1e-3, strict=True)
    np.testing.assert_allclose(answers(ours, x), answers(theirs, x), atol=1e-3, strict=True)


def warnings_of(task):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        task()
    return [each.category for each in caught]


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize("task", TASKS)
def test_a_seed_gives_scikit_learns_model_and_warnings(task, settings):
    ours, theirs, y = pair(task, **settings)
    assert warnings_of(lambda: ours.fit(X, y)) == warnings_of(lambda: theirs.fit(X, y))
    assert_same(ours, theirs)


@pytest.mark.parametrize("settings", SETTINGS[:1] + SETTINGS[3:5] + SETTINGS[6:], ids=str)
@pytest.mark.parametrize("task", ["number", "counts", "classes", "labels"])
def test_each_batch_is_divided_by_its_own_sum_of_weights(task, settings):
    ours, theirs, y = pair(task, **{"batch_size": 16, "alpha": 0.3} | settings)
    weights = 5 * np.random.default_rng(2).lognormal(sigma=1.5, size=len(y))
    assert_same(ours.fit(X, y, weights), theirs.fit(X, y, weights))


def test_a_batch_with_no_weight_is_no_error():
    ours, _, y = pair("number", batch_size=10, shuffle=False, learning_rate_init=0.02)
    counts = np.arange(len(y)) >= 30
    assert ours.fit(X, np.where(counts, y, 1e3), counts).score(X, y) > 0.7


@pytest.mark.parametrize("nesterov", [False, True])
@pytest.mark.parametrize("momentum", [1, 1.0])
def test_a_momentum_of_one(momentum, nesterov):
    ours, theirs, y = pair("number", solver="sgd", momentum=momentum, nesterovs_momentum=nesterov)
    assert_same(ours.fit(X, y), theirs.fit(X, y))


@pytest.mark.parametrize("limit", [{"max_iter": 6}, {"max_fun": 5}, {"tol": 0.1}])
@pytest.mark.parametrize("task", [task for task in TASKS if task != "numbers"])
def test_lbfgs_takes_scikit_learns_steps(task, limit):
    ours, theirs, y = pair(task, solver="lbfgs", alpha=0.5, early_stopping=True, **limit)
    weights = np.arange(len(y)) % 4
    assert warnings_of(lambda: ours.fit(X, y, weights)) == warnings_of(lambda: theirs.fit(X, y, weights))
    assert_same(ours, theirs, ["n_iter_", "loss_"])


def test_lbfgs_goes_past_the_reach_of_float32():
    fitted = MLPRegressor((), solver="lbfgs", alpha=0, tol=1e-12).fit(X, SUMS[:, 0])
    exact = np.linalg.lstsq(np.c_[X, np.ones(len(X))], SUMS[:, 0])[0]
    assert fitted.model_.record.stopped == "converged"
    np.testing.assert_allclose(np.r_[fitted.coefs_[0][:, 0], fitted.intercepts_[0]], exact, atol=1e-5)


@pytest.mark.parametrize("settings", [{}, {"solver": "sgd", "learning_rate": "invscaling"}])
def test_calls_go_on_from_each_other_as_in_scikit_learn(settings):
    ours, theirs, y = pair("number", warm_start=True, max_iter=4, batch_size=50, **settings)
    for call in "fit", "partial_fit", "partial_fit", "fit":
        ours = pickle.loads(pickle.dumps(getattr(ours, call)(X, y)))
        assert_same(ours, getattr(theirs, call)(X, y))


def test_a_warm_start_keeps_the_best_weights_of_either_call():
    ours, theirs, y = pair("number", warm_start=True, early_stopping=True, learning_rate_init=0.05)
    first, noise = ours.fit(X, y).predict(X), np.random.default_rng(1).normal(size=len(X))
    np.testing.assert_array_equal(ours.fit(X, noise).predict(X), first)
    assert ours.validation_scores_ == pytest.approx(
        theirs.fit(X, y).fit(X, noise).validation_scores_, abs=1e-3
    )


def test_a_cycle_that_takes_several_calls_of_the_engine(monkeypatch):
    monkeypatch.setattr(run, "PER_CALL", 100_000)
    ours, theirs, y = pair("classes", batch_size=20)
    assert_same(ours.fit(X, y), theirs.fit(X, y))


@pytest.mark.parametrize("settings", [{"early_stopping": True}, {"solver": "lbfgs", "max_iter": 5}])
def test_sparse_inputs_and_labels(settings):
    ours, theirs, y = pair("labels", **settings)
    x, y = sparse.csc_matrix(X * (X > 0)), sparse.csr_matrix(y)
    assert_same(ours.fit(x, y), theirs.fit(x, y), ["n_iter_", "loss_"], x)
    assert (ours.predict(x) != theirs.predict(x)).nnz == 0


@pytest.mark.parametrize("settings", [{"learning_rate_init": 0.02, "batch_size": 20}, {"solver": "lbfgs"}])
def test_a_large_sparse_table_is_never_dense_at_once(settings, monkeypatch):
    monkeypatch.setattr(chunks, "RESIDENT_BYTES", 4000)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 4000)
    ours, _, y = pair("number", **settings)
    assert ours.fit(sparse.csr_array(X), y).score(X, y) > 0.7
    assert ours.loss_ == pytest.approx(np.square(ours.predict(X) - y).mean() / 2, rel=0.3)


def test_a_frame_of_numbers_is_its_array():
    ours, theirs, y = pair("two classes")
    frame = pd.DataFrame(X, columns=list("abcde")).assign(a=X[:, 0] > 0, b=np.arange(len(X)) % 3, c=1)
    assert_same(ours.fit(frame, y), theirs.fit(frame, y), x=frame)
    assert ours.model_.inputs == list("abcde")
    assert ours.model_.predict(frame).tolist() == theirs.predict(frame).tolist()


def by_hand(fitted, x):
    for coefs, intercepts in zip(fitted.coefs_[:-1], fitted.intercepts_, strict=False):
        x = np.tanh(x @ coefs + intercepts)
    sums = x @ fitted.coefs_[-1] + fitted.intercepts_[-1]
    return special.softmax(sums, axis=1) if fitted.out_activation_ == "softmax" else sums


def test_large_inputs_are_standardised_with_their_targets_and_coefs_absorb_it():
    x, y = X * [1, 10, 1e3, 1e-3, 1] + [0, 0, 0, 0, 2000], SUMS * [1, 50, 1e5] + 300
    ours, theirs, _ = pair("numbers")
    scaled = TransformedTargetRegressor(make_pipeline(StandardScaler(), theirs), transformer=StandardScaler())
    np.testing.assert_allclose(ours.fit(x, y).predict(x), scaled.fit(x, y).predict(x), rtol=2e-3)
    np.testing.assert_allclose(by_hand(ours, x), ours.predict(x), rtol=1e-7)


def test_amounts_beside_large_inputs_are_divided_by_their_mean():
    x, y = X * 100, 1e5 * np.exp(X[:, 0] / 2)
    fitted = MLPRegressor(8, "tanh", loss="poisson", solver="lbfgs", random_state=0).fit(x, y)
    assert fitted.score(x, y) > 0.99
    np.testing.assert_allclose(np.exp(by_hand(fitted, x))[:, 0], fitted.predict(x), rtol=1e-6)


def test_scale_none_leaves_large_inputs_as_scikit_learn_does():
    x, y = load_wine(return_X_y=True)
    ours, theirs, _ = pair("classes", max_iter=5)
    assert_same(ours.set_params(scale="none").fit(x, y), theirs.fit(x, y), x=x)
    assert MLPClassifier(max_iter=200, random_state=0).fit(x, y).score(x, y) > 0.99


@pytest.mark.parametrize("size", [1, 1000])
def test_what_is_written_to_coefs_is_used(size):
    fitted, _, y = pair("classes", warm_start=True)
    x = np.c_[X + 3, np.ones(len(X))] * size
    fitted = pickle.loads(pickle.dumps(fitted.fit(x, y)))
    before = fitted.predict_proba(x)
    fitted.coefs_[0][:2] = 0
    fitted.intercepts_ = [each + 1 for each in fitted.intercepts_]
    edited = by_hand(fitted, x)
    assert np.abs(edited - before).max() > 0.05
    np.testing.assert_allclose(fitted.predict_proba(x), edited, atol=1e-7)
    np.testing.assert_allclose(fitted.model_.predict_proba(x), edited, atol=1e-7)
    fitted.set_params(learning_rate_init=1e-9).fit(x, y)
    np.testing.assert_allclose(fitted.predict_proba(x), edited, atol=1e-5)
    fitted.coefs_[0] = fitted.coefs_[0][:1]
    with pytest.raises(ValueError, match="must have the shapes"):
        fitted.predict(x)


def test_missing_values_in_training_or_only_later():
    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X + 9)
    for x in gappy, X + 9:
        fitted = MLPRegressor(8, solver="lbfgs", alpha=1.0, random_state=0).fit(x, X[:, 0])
        assert fitted.score(gappy, X[:, 0]) > 0.85


def test_many_categories_do_not_leak_into_the_validation_score():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"shop": [f"s{k}" for k in rng.integers(150, size=600)]})
    y = rng.normal(size=150)[frame["shop"].str[1:].astype(int)] + rng.normal(size=600)
    fitted = MLPRegressor(
        8, early_stopping=True, validation_fraction=0.4, learning_rate_init=0.02, random_state=0
    )
    assert 0.1 < fitted.fit(frame, y).best_validation_score_ < 0.45  # the noise is half the variance


def test_our_parameters_add_to_scikit_learns():
    y, settings = SUMS[:, 0] > 1.5, SMALL | {"learning_rate_init": 0.01}
    plain = MLPClassifier(**settings).fit(X, y)
    assert MLPClassifier(**settings, balance=True).fit(X, y).predict(X).sum() > 1.5 * plain.predict(X).sum()
    assert MLPClassifier(**settings, dropout=0.5).fit(X, y).loss_ > plain.loss_
    assert MLPClassifier(**settings, tolerance=0.45).fit(X, y).n_iter_ < plain.n_iter_
    assert (
        np.abs(MLPClassifier(**settings, decay=5).fit(X, y).coefs_[0]).sum()
        < np.abs(plain.coefs_[0]).sum() / 2
    )
    for solver in "adam", "lbfgs":
        several = MLPClassifier(**settings, solver=solver, members=3, early_stopping=True).fit(X, y)
        assert len(several.model_.networks) == 3
        assert several.score(X, y) > 0.8


@pytest.mark.parametrize("weights", [None, np.arange(10 * len(X)) % 7])
def test_threads_do_not_change_the_model(weights):
    x = np.tile(X, (10, 8))
    fits = [MLPRegressor(max_iter=3, random_state=0, threads=n).fit(x, x[:, 0], weights) for n in (1, 2)]
    np.testing.assert_array_equal(*(each.coefs_[0] for each in fits))


def test_the_model_behind_early_stopping_is_saved_with_its_curves(tmp_path):
    fitted, _, y = pair("counts", early_stopping=True)
    fitted.fit(X, y).model_.save(tmp_path / "model")
    model = deltarule.load(tmp_path / "model")
    assert np.argmin(model.record.curves.validation) == np.argmax(fitted.validation_scores_)
    assert model.record.best_cycle == 1 + np.argmax(fitted.validation_scores_)
    np.testing.assert_array_equal(model.predict(X), fitted.predict(X))


def test_divergence_is_an_error_unless_validation_kept_earlier_weights():
    wild = {"solver": "sgd", "learning_rate_init": 5, "random_state": 0}
    with pytest.raises(ValueError, match="non-finite parameter weights"):
        MLPRegressor(**wild).fit(X, SUMS)
    with pytest.warns(ConvergenceWarning, match="diverged"):
        assert np.isfinite(MLPRegressor(**wild, early_stopping=True).fit(X, SUMS).predict(X)).all()


def test_ctrl_c_keeps_the_weights_so_far(monkeypatch):
    def interrupt(line):
        if line.startswith("Iteration 3"):
            raise KeyboardInterrupt

    monkeypatch.setattr("builtins.print", interrupt)
    with pytest.warns(UserWarning, match="interrupted by user"):
        fitted = MLPRegressor(max_iter=500, verbose=True).fit(X, SUMS)
    assert fitted.n_iter_ == 3
    assert fitted.predict(X).shape == SUMS.shape


def test_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(StandardScaler(), MLPClassifier(random_state=0))
    search = GridSearchCV(pipeline, {"mlpclassifier__alpha": [1000.0, 0.01]}, cv=3)
    assert search.fit(*load_wine(return_X_y=True)).best_params_ == {"mlpclassifier__alpha": 0.01}
    assert search.best_score_ > 0.95
