"""What each ingredient of `auto` is worth, on a split that the headline figures do not use."""

import warnings
from unittest import mock

import numpy as np
from common import folds, geometric_mean, heading, row
from suite import ASIDE, ours, score, tables

from deltarule.data.kinds import category_effects, date
from deltarule.training import finish
from deltarule.training.auto import ensemble, inputs

SEED = 1


def after(module, name, change):
    """Pass a function's result through a change."""
    usual = getattr(module, name)
    return mock.patch.object(module, name, lambda *args: change(usual(*args)))


def without(key):
    return after(ensemble, "_recipes", lambda all_: [{k: v for k, v in r.items() if k != key} for r in all_])


CHANGES = {
    "Only the first recipe": after(ensemble, "_recipes", lambda recipes: recipes[:1]),
    "No linear members": mock.patch.object(finish, "linear_members", lambda *_: ([], None)),
    "No ramps": after(inputs, "_ramps", lambda _: []),
    "No steps": after(inputs, "grow_trees", lambda found: found._replace(steps=[])),
    "No networks for the telling columns": after(
        inputs, "grow_trees", lambda found: found._replace(telling=set())
    ),
    "No exponential outputs": without("link"),
    "No calendar": mock.patch.object(date.Date, "derive", lambda *_: []),
    "No mean targets for categories": after(category_effects, "_effects", lambda all_: list(all_)[:1]),
}


def main(folder):
    warnings.simplefilter("ignore")
    every = tables(folder)
    names = [name for name in every if name not in list(every)[ASIDE]]

    def measure():
        splits = {name: list(folds(len(every[name][1]), SEED))[:1] for name in names}
        return np.array([score(ours, *every[name], splits[name]) for name in names])

    usual = measure()
    heading("Change", "Error", "On the table that loses most", "Time")
    for title, change in CHANGES.items():
        with change:
            errors, times = (measure() / usual).T
        worst = f"{errors.max():.2f} ({names[errors.argmax()]})"
        row(title, f"{geometric_mean(errors):.3f}", worst, f"{geometric_mean(times):.2f}")
