"""90% prediction intervals, against conformalised quantile regression on CatBoost."""

import math
import warnings

import numpy as np
import pandas as pd
from common import folds, geometric_mean, heading, prepared, row

import deltarule

LEVEL = 0.9
FEWEST_ROWS = 1000


def ours(x, y, train, test):
    model = deltarule.train(x.iloc[train], y[train], task="regress")
    return *model.predict_interval(x.iloc[test], LEVEL), model.predict(x.iloc[test])


def conformalised(x, y, train, test):
    """Romano, Patterson and Candès (2019): a model for each end, widened to suit a fifth of the rows."""
    from catboost import CatBoostRegressor

    x, _, categories, texts = prepared(x)
    held, rest = np.split(np.random.default_rng(0).permutation(train), [len(train) // 5])
    options = {"cat_features": categories + texts, "verbose": 0, "allow_writing_files": False}
    low, high = (
        CatBoostRegressor(loss_function=f"Quantile:alpha={alpha:.3f}", **options)
        .fit(x.iloc[rest], y[rest])
        .predict(x)
        for alpha in ((1 - LEVEL) / 2, (1 + LEVEL) / 2)
    )
    more = np.sort(np.maximum(low - y, y - high)[held])[math.ceil(LEVEL * (len(held) + 1)) - 1]
    return low[test] - more, high[test] + more, (low + high)[test] / 2


def judge(contestant, table, seed=0):
    """The interval score, the coverage, and the least coverage in a fifth of the rows by answer."""
    x, y = table.iloc[:, :-1], table.iloc[:, -1].to_numpy(float)
    pieces = [(*contestant(x, y, train, test), y[test]) for train, test in folds(len(table), seed)]
    low, high, answers, actual = np.concatenate(pieces, axis=1)
    beyond = np.maximum(low - actual, 0) + np.maximum(actual - high, 0)
    fifths = np.array_split(beyond[np.argsort(answers, kind="stable")] == 0, 5)
    return np.mean(high - low + 2 / (1 - LEVEL) * beyond), np.mean(beyond == 0), min(map(np.mean, fifths))


def main(folder):
    warnings.simplefilter("ignore")
    index = pd.read_csv(folder / "suite" / "index.csv")
    heading("Table", "Coverage", "In the worst fifth", "Interval score, of CatBoost's", "CatBoost's coverage")
    found = []
    for name in index.table[(index.task == "regress") & (index.rows >= FEWEST_ROWS)]:
        table = pd.read_csv(folder / "suite" / f"{name}.csv.gz")
        (score, coverage, least), (peer, its_coverage, _) = judge(ours, table), judge(conformalised, table)
        found.append((coverage, score / peer, its_coverage))
        row(name, f"{coverage:.1%}", f"{least:.1%}", f"{score / peer:.2f}", f"{its_coverage:.1%}")
    coverages, ratios, theirs = zip(*found, strict=True)
    row("Mean", f"{np.mean(coverages):.1%}", "", f"{geometric_mean(ratios):.2f}", f"{np.mean(theirs):.1%}")
