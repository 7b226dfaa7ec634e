"""Compiling every kernel in one go, so that no later run has to wait. It can be run with `python -m`."""

import warnings
from importlib.util import find_spec

import numpy as np

from deltarule.api import train


def compile_everything() -> None:
    x = np.arange(8.0)[:, None]
    for method in ("rprop", "lm"):  # one for each precision
        model = train(x, x / 3, method=method, hidden=2, cycles=1, validation=0.25)
        model.predict(x)
        model.gradient(x)


if __name__ == "__main__":  # for an image that cannot compile later
    compile_everything()
    if find_spec("sklearn"):  # only its L-BFGS learns in float64, when it is asked for every digit
        from deltarule.sklearn import MLPRegressor

        with warnings.catch_warnings(action="ignore"):
            MLPRegressor(hidden_layer_sizes=1, solver="lbfgs", tol=0, max_iter=9999).fit([[0], [1]], [0, 0.3])
