"""No options, against CatBoost and scikit-learn's boosting, on ten more public tables and on digits."""

import warnings

import numpy as np
import pandas as pd
from common import duration, geometric_mean, heading, prepared, read_table, row, timed
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from suite import catboost, ours

REGRESSION = {"abalone", "airfoil", "bike_hour", "california_housing", "concrete"}


def boosting(x, y, train, test, classify):
    x, _, categories, _ = prepared(x)
    x = x.astype(dict.fromkeys(categories, "category"))
    model = (HistGradientBoostingClassifier if classify else HistGradientBoostingRegressor)(random_state=0)
    model.fit(x.iloc[train], y[train])
    return (model.predict_proba if classify else model.predict)(x.iloc[test]), getattr(
        model, "classes_", None
    )


def measure(contestant, path):
    """The share wrong or the RMSE, and the seconds."""
    x, y, x_test, y_test = read_table(path)
    both, classify = (pd.concat([x, x_test]), np.concatenate([y, y_test])), path.stem not in REGRESSION
    train, test = np.split(np.arange(len(both[1])), [len(y)])
    seconds, (answers, classes) = timed(lambda: contestant(*both, train, test, classify))
    if classify:
        return np.mean(classes[answers.argmax(axis=1)] != y_test.to_numpy()), seconds
    return np.sqrt(np.mean((answers - y_test.to_numpy()) ** 2)), seconds


def main(folder):
    warnings.simplefilter("ignore")
    paths, ratios = sorted((folder / "tables").glob("*.csv")), []
    measure(ours, folder / "tables" / "concrete.csv")  # loads every kernel
    heading("Table", "Error", "Of CatBoost's", "Of boosting's", "Time", "Of CatBoost's")
    for path in paths:
        (error, seconds), theirs, boosted = (measure(each, path) for each in (ours, catboost, boosting))
        ratios.append([error / theirs[0], error / boosted[0], seconds / theirs[1]])
        cells = [f"{ratio:.2f}" for ratio in ratios[-1]]
        row(path.stem, f"{error:.5g}", *cells[:2], duration(seconds), cells[2])
    means = [f"{geometric_mean(column):.2f}" for column in zip(*ratios, strict=True)]
    row("Geometric mean", "", *means[:2], "", means[2])
    error, seconds = measure(ours, folder / "mnist10k.csv.gz")
    print(f"\nmnist10k: {1 - error:.1%} right on a held-out fifth, in {duration(seconds)}.")
