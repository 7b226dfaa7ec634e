"""What each part of `auto` is worth, on splits that the headline figures do not use."""

import warnings
from unittest import mock

import numpy as np
import suite
import sweep
from common import folds, geometric_mean, heading, row

from deltarule.data.kinds import date
from deltarule.model.trend import Trend
from deltarule.training.auto import candidates, design, inputs, table, targets

SEED = 1
MOST_ROWS, SWEPT = (
    9000,
    slice(None, None, 4),
)  # to save time, it leaves out the largest tables and most others


def without(*names):
    return mock.patch.object(design, "CANDIDATES", [c for c in candidates.CANDIDATES if c.name not in names])


def giving(owner, name, result):
    return mock.patch.object(owner, name, lambda *_: result)


CHANGES = {
    "No deep network": without("deep"),
    "No noisy network": without("noisy"),
    "No plain network": without("plain"),
    "No selective network": without("selective"),
    "No smooth networks": without("smooth", "deep smooth"),
    "No linear or additive model": without("linear", "additive"),
    "No piecewise-linear encoding": giving(inputs.Inputs, "ramps", []),
    "No thresholds": mock.patch.object(inputs, "MOST_STEPS", 0),
    "No identifiers": giving(inputs.Inputs, "identifiers", []),
    "No trend": giving(table, "find_trend", Trend()),
    "No floor or ceiling where targets pile up": mock.patch.object(targets, "PILE", 2),
    "No calendar": giving(date.Date, "derive", []),
}


def main(folder):
    warnings.simplefilter("ignore")
    cases = {name: (*each, [next(folds(len(each[1]), SEED))]) for name, each in suite.tables(folder).items()}
    cases |= {
        name: (*each, [sweep.split(len(each[1]), SEED)])
        for name, each in list(sweep.tables(folder).items())[SWEPT]
    }
    cases = {name: case for name, case in cases.items() if len(case[1]) <= MOST_ROWS}
    floors = np.array([sweep.FLOOR * suite.score(sweep.baseline, *case)[0] for case in cases.values()])

    def measure():
        errors, seconds = np.array([sweep.score_or_nan(suite.ours, *case) for case in cases.values()]).T
        return np.array([errors + floors, seconds])

    usual = measure()
    trained = ~np.isnan(usual[0])
    names = np.array(list(cases))[trained]
    print(f"\n{len(names)} tables.")
    heading("Change", "Error", "On the table that loses most", "Time")
    for title, change in CHANGES.items():
        with change:
            errors, times = (measure() / usual)[:, trained]
        worst = f"{errors.max():.2f} ({names[errors.argmax()]})"
        row(title, f"{geometric_mean(errors):.3f}", worst, f"{geometric_mean(times):.2f}")
