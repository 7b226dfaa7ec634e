"""What each ingredient of `auto` is worth, on a split that the headline figures do not use."""

import warnings
from dataclasses import replace
from unittest import mock

import numpy as np
import pandas as pd
from common import geometric_mean, heading, read_table, row, timed
from tables import errors

import deltarule
from deltarule.training.auto import choice as auto
from deltarule.training.auto import pilots

SPLIT = 11
IDLE_COLUMNS, IDLE_ROWS = 20, 3000


def with_recipe(plan=(), **changes):
    usual = auto.adam_recipe

    def changed(*args):
        recipe = usual(*args)
        return replace(recipe, plan=replace(recipe.plan, **dict(plan)), **changes)

    return mock.patch.object(auto, "adam_recipe", changed)


def all_columns_alike():
    return mock.patch.object(pilots, "FAINTEST", 1.0)


def with_idle_columns(x, y, x_test, y_test):
    rng, names = np.random.default_rng(0), [f"idle{k}" for k in range(IDLE_COLUMNS)]
    x, x_test = (
        a.join(pd.DataFrame(rng.normal(size=(len(a), IDLE_COLUMNS)), a.index, names)) for a in (x, x_test)
    )
    return x[:IDLE_ROWS], y[:IDLE_ROWS], x_test, y_test


def measure(tables):
    results = []
    for x, y, x_test, y_test in tables:
        seconds, model = timed(lambda x=x, y=y: deltarule.train(x, y, seed=SPLIT))
        results.append((*errors(model, x_test, y_test), seconds))
    return np.array([geometric_mean(filter(None, column)) for column in zip(*results, strict=True)])


def main(folder):
    warnings.simplefilter("ignore", deltarule.DataWarning)
    tables = [read_table(path, SPLIT) for path in sorted((folder / "tables").glob("*.csv"))]
    padded = [with_idle_columns(*table) for table in tables]
    trials = {
        "One member, not four": (tables, with_recipe(members=1)),
        "No ramps": (tables, with_recipe(ramps=0)),
        "No gain on inputs and starting weights": (tables, with_recipe(gain=1.0, spread=1.0)),
        "No weight decay": (tables, with_recipe({"decay": 0.0})),
        "No running mean of the weights": (tables, with_recipe({"averaging": 0.0})),
        "No label smoothing or calibration": (tables, with_recipe({"smoothing": 0.0, "calibrate": False})),
        "No damping of columns": (tables, all_columns_alike()),
        f"The same, with {IDLE_COLUMNS} columns of noise and {IDLE_ROWS:,} rows": (
            padded,
            all_columns_alike(),
        ),
    }
    usual = {id(some): measure(some) for some in (padded, tables)}
    heading("Change", "Error", "Log-loss", "Time")
    for name, (some, change) in trials.items():
        with change:
            row(name, *(f"{ratio:.3f}" for ratio in measure(some) / usual[id(some)]))
