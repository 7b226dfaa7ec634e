"""No options, against CatBoost with its defaults, on 28 public tables."""

import os
import warnings

import numpy as np
import pandas as pd
from common import duration, folds, geometric_mean, heading, prepared, row, timed

import deltarule


def ours(x, y, train, test, classify, **options):
    model = deltarule.train(x.iloc[train], y[train], task="classify" if classify else "regress", **options)
    return (model.predict_proba if classify else model.predict)(x.iloc[test]), model.classes


def catboost(x, y, train, test, classify):
    """It is given dates in parts, and told which columns are categories and which are text."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    x, _, categories, texts = prepared(x)
    kind = CatBoostClassifier if classify else CatBoostRegressor
    model = kind(cat_features=categories, text_features=texts or None, verbose=0, allow_writing_files=False)
    model.fit(x.iloc[train], y[train])
    return (model.predict_proba if classify else model.predict)(x.iloc[test]), getattr(
        model, "classes_", None
    )


def tables(folder):
    """{name: (x, y, whether y holds classes)}"""
    found = {}
    for name, task in pd.read_csv(folder / "suite" / "index.csv", index_col="table").task.items():
        table, classify = pd.read_csv(folder / "suite" / f"{name}.csv.gz"), task == "classify"
        y = table.iloc[:, -1]
        found[name] = (
            table.iloc[:, :-1],
            ("class " + y.astype(str)).to_numpy(object) if classify else y.to_numpy(float),
            classify,
        )
    return found


def score(contestant, x, y, classify, splits):
    """The RMSE over all the test rows (for classes, of the probabilities), and the seconds for one fit."""
    squares, seconds = [], []
    for train, test in splits:
        took, (answers, classes) = timed(
            lambda train=train, test=test: contestant(x, y, train, test, classify)
        )
        seconds.append(took)
        misses = (
            answers - (y[test, None] == np.array(classes, object))
            if classify
            else (answers - y[test])[:, None]
        )
        squares += list(np.square(misses).sum(axis=1) / (1 + classify))
    return np.sqrt(np.mean(squares)), np.mean(seconds)


def later_rows(every):
    heading("Trained on the first four fifths by date", "Error", "CatBoost's", "Ratio")
    for name, date in ("hotel_rates", "arrival_date"), ("seoul_bikes", "Date"):
        x, y, classify = every[name]
        split = np.split(np.argsort(x[date].to_numpy(), kind="stable"), [len(y) * 4 // 5])
        own, theirs = (score(each, x, y, classify, [split])[0] for each in (ours, catboost))
        row(name, f"{own:.4g}", f"{theirs:.4g}", f"{own / theirs:.2f}")


def main(folder):
    warnings.simplefilter("ignore")
    every, errors, times = tables(folder), {}, {}
    only = os.environ.get("TABLES", "").split()
    deltarule.train(np.arange(100.0)[:, None], np.arange(100.0) ** 0.5)  # loads every kernel
    heading("Table", "Rows", "Error", "Of CatBoost's", "Time", "Of CatBoost's")
    for name in only or every:
        x, y, classify = every[name]
        (error, seconds), theirs = (
            score(each, x, y, classify, folds(len(y), 0)) for each in (ours, catboost)
        )
        errors[name], prose = error / theirs[0], prepared(x)[3]
        times |= {} if prose else {name: seconds / theirs[1]}
        marks = " (prose)" * bool(prose)
        row(
            name + marks,
            f"{len(y):,}",
            f"{error:.5g}",
            f"{errors[name]:.3f}",
            duration(seconds),
            f"{seconds / theirs[1]:.2f}",
        )
    ratios = list(errors.values())
    wins = f"better on {sum(ratio < 1 for ratio in ratios)} of {len(ratios)}"
    print(f"\nError {geometric_mean(ratios):.3f} of CatBoost's, {wins}, at most {max(ratios):.2f}.")
    if times:
        mean, most = geometric_mean(times.values()), max(times.values())
        print(f"\nWithout prose: time {mean:.2f} of CatBoost's, at most {most:.2f}.")
    if not only:
        later_rows(every)
