"""Whole `fit` calls of MLPClassifier and MLPRegressor beside scikit-learn's, at the same parameters."""

import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from common import CORES, conclude, duration, geometric_mean, heading, row, timed
from sklearn import datasets, neural_network
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import deltarule.sklearn

SETTINGS = {
    "adam": {"solver": "adam"},
    "adam, early": {"solver": "adam", "early_stopping": True},
    "sgd": {"solver": "sgd"},
    "sgd, early": {"solver": "sgd", "early_stopping": True},
    "lbfgs": {"solver": "lbfgs"},  # which ignores early_stopping
}
GRID = {"alpha": [1e-4, 1e-2, 1.0], "hidden_layer_sizes": [(50,), (100,)]}


def tables(folder):
    """(name, the estimator's class, standardised inputs, targets)"""

    def read(path):
        table = pd.read_csv(folder / path)
        return table.iloc[:, :-1].to_numpy(float), table.iloc[:, -1].to_numpy()

    for name, kind, (x, y) in (
        ("iris", "MLPClassifier", datasets.load_iris(return_X_y=True)),
        ("sonar", "MLPClassifier", read("suite/sonar.csv.gz")),
        ("breast cancer", "MLPClassifier", datasets.load_breast_cancer(return_X_y=True)),
        ("concrete", "MLPRegressor", read("tables/concrete.csv")),
        ("digits", "MLPClassifier", datasets.load_digits(return_X_y=True)),
        ("phoneme", "MLPClassifier", read("tables/phoneme.csv")),
        ("magic", "MLPClassifier", read("tables/magic.csv")),
        ("Friedman 1", "MLPRegressor", datasets.make_friedman1(50_000, noise=1.0, random_state=0)),
    ):
        yield name, kind, scale(x), scale(y) if kind == "MLPRegressor" else y


def least_seconds(fit, enough=0.5):
    """A short fit is repeated, up to five times."""
    time.sleep(0.1)  # lets the last contestant's threads stop spinning
    times = [timed(fit)[0]]
    while len(times) < 5 and sum(times) < enough:
        times.append(timed(fit)[0])
    return min(times)


def best_blas_threads(peer, x, y):
    """The number with which a few of scikit-learn's iterations are quickest."""

    def seconds(threads):
        with threadpool_limits(threads):
            return least_seconds(lambda: peer(max_iter=10).fit(x, y), 0.1)

    return min({1, CORES}, key=seconds)


def compare(kind, settings, x, y):
    """The ratio of the times to fit every row, and our mean cross-validated score less scikit-learn's."""

    def ours(**more):
        return getattr(deltarule.sklearn, kind)(**{"random_state": 0} | settings | more)

    def peer(**more):
        return getattr(neural_network, kind)(**{"random_state": 0} | settings | more)

    def score(make):
        folds = KFold(5 if len(x) < 1500 else 2, shuffle=True, random_state=0).split(x)
        return np.mean(
            [make(random_state=k).fit(x[a], y[a]).score(x[b], y[b]) for k, (a, b) in enumerate(folds)]
        )

    our_score, our_seconds = score(ours), least_seconds(lambda: ours().fit(x, y))
    with threadpool_limits(best_blas_threads(peer, x, y)):
        return least_seconds(lambda: peer().fit(x, y)) / our_seconds, our_score - score(peer)


def fits(chosen):
    heading("Table", "Rows × inputs", *SETTINGS, "Worst difference in score")
    ratios = []
    for name, kind, x, y in chosen:
        times, gaps = zip(*(compare(kind, each, x, y) for each in SETTINGS.values()), strict=True)
        row(name, f"{len(x):,} × {x.shape[1]}", *(f"{each:.1f}×" for each in times), f"{min(gaps):+.4f}")
        ratios.append(times)
    row("Geometric mean", "", *(f"{geometric_mean(each):.1f}×" for each in zip(*ratios, strict=True)), "")
    conclude(np.ravel(ratios))


def searches(chosen):
    heading("GridSearchCV(n_jobs=-1)", "deltarule", "Best score", "scikit-learn", "Best score", "Ratio")
    for name, kind, x, y in chosen:
        results = []
        for module in deltarule.sklearn, neural_network:
            estimator = getattr(module, kind)(random_state=0, max_iter=2)
            search = GridSearchCV(estimator, GRID, cv=KFold(3, shuffle=True, random_state=0), n_jobs=-1)
            search.fit(x, y).set_params(estimator__max_iter=200)  # the workers have now started
            results.append((timed(partial(search.fit, x, y))[0], search.best_score_))
        cells = (cell for seconds, score in results for cell in (duration(seconds), f"{score:.4f}"))
        row(name, *cells, f"{results[1][0] / results[0][0]:.1f}×")


def main(folder):
    warnings.simplefilter("ignore")
    every = list(tables(folder))
    fits(every)
    searches(each for each in every if each[0] in ("concrete", "digits", "phoneme"))
