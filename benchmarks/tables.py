"""No options, against RealMLP-TD and gradient boosting, on ten public tables."""

import logging
import warnings

import numpy as np
import pandas as pd
from common import CORES, duration, geometric_mean, heading, read_table, row, timed
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

import deltarule

REGRESSION = {"abalone", "airfoil", "bike_hour", "california_housing", "concrete"}
TIMED_WITH_REALMLP = ["airfoil", "abalone", "phoneme", "concrete", "satimage", "magic"]


def errors(model, x, y):
    """The test error, and for classes the log-loss."""
    if not hasattr(model, "classes_") and getattr(model, "classes", None) is None:
        return float(np.sqrt(np.mean((np.ravel(model.predict(x)) - y.to_numpy()) ** 2))), None
    classes, chances = model.classes_ if hasattr(model, "classes_") else model.classes, model.predict_proba(x)
    own = chances[classes == y.to_numpy()[:, None]]
    return float(np.mean(classes[chances.argmax(axis=1)] != y.to_numpy())), float(-np.log(own).mean())


def with_categories(x, x_test):
    kinds = {
        name: pd.CategoricalDtype(x[name].dropna().unique()) for name in x.select_dtypes(exclude="number")
    }
    return x.astype(kinds), x_test.astype(kinds)


def realmlp_seconds(name, x, y):
    from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor

    kind = RealMLP_TD_Regressor if name in REGRESSION else RealMLP_TD_Classifier
    return timed(lambda: kind(random_state=0, device="cpu", n_threads=CORES).fit(x, y))[0]


def main(folder):
    warnings.simplefilter("ignore")
    logging.disable(logging.INFO)
    published = pd.read_csv(folder / "baselines.csv").set_index(["set", "model"])
    deltarule.train(np.arange(100.0)[:, None], np.arange(100.0) ** 0.5)  # loads every kernel
    realmlp_seconds("concrete", pd.DataFrame({"x": np.arange(50.0)}), np.arange(50.0))

    heading(
        "Table",
        "Error",
        "Of RealMLP's",
        "Boosting's",
        "scikit-learn MLP's",
        "Log-loss",
        "Boosting's",
        "Time",
        "RealMLP's",
    )
    ratios, losses, times, speeds = [], [], {}, {}
    for path in sorted((folder / "tables").glob("*.csv")):
        name, (x, y, x_test, y_test) = path.stem, read_table(path)
        times[name], model = timed(lambda x=x, y=y: deltarule.train(x, y))
        error, loss = errors(model, x_test, y_test)
        x, x_test = with_categories(x, x_test)
        kind = HistGradientBoostingRegressor if name in REGRESSION else HistGradientBoostingClassifier
        boosting_error, boosting_loss = errors(kind(random_state=0).fit(x, y), x_test, y_test)
        best = published.error[name, "realmlp"]
        ratios.append([error / best, boosting_error / best, published.error[name, "sklearn_mlp"] / best])
        if loss:
            losses.append(loss / boosting_loss)
        if name in TIMED_WITH_REALMLP:
            speeds[name] = realmlp_seconds(name, x, y)
        cells = [f"{value:.3f}" if value else "" for value in (*ratios[-1], loss, boosting_loss)]
        row(
            name,
            f"{error:.5g}",
            *cells,
            duration(times[name]),
            duration(speeds[name]) if name in speeds else "",
        )
    means = [f"{geometric_mean(column):.3f}" for column in zip(*ratios, strict=True)]
    row("Geometric mean", "", *means, "", "", duration(geometric_mean(times.values())), "")

    machine = geometric_mean(seconds / published.seconds[name, "realmlp"] for name, seconds in speeds.items())
    timed_ratio = geometric_mean(seconds / times[name] for name, seconds in speeds.items())
    all_ratio = geometric_mean(
        machine * published.seconds[name, "realmlp"] / ours for name, ours in times.items()
    )
    print(f"\nLog-loss is {geometric_mean(losses):.2f} of boosting's.")
    print(f"Time is 1/{timed_ratio:.0f} of RealMLP's where both were timed.")
    print(f"On all ten it is 1/{all_ratio:.0f}, with RealMLP's recorded times scaled by {machine:.2f}.")
    x, y, x_test, y_test = read_table(folder / "mnist10k.csv.gz")
    seconds, model = timed(lambda: deltarule.train(x, y))
    accuracy = 1 - errors(model, x_test, y_test)[0]
    print(f"mnist10k: {accuracy:.1%} right on a held-out fifth, in {duration(seconds)}.")
