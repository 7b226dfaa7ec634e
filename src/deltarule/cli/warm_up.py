"""Compiling every kernel in one go, so that no later run has to wait. It can be run with `python -m`."""

import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

import numpy as np

from deltarule.api import train
from deltarule.engine.simd.threads import usable_cores


def compile_everything(*, learning: bool = True) -> None:
    x = np.arange(8.0)[:, None]
    for method, cycles in ("rprop", int(learning)), ("lm", 1):  # one for each precision
        model = train(x, x / 3, method=method, hidden=2, cycles=cycles, validation=0.25)
        model.predict(x)
        model.gradient(x)


@contextmanager
def helper() -> Iterator[None]:
    """Numba compiles on one core, and half its work is the learning kernel. A second core does the rest."""
    if usable_cores() == 1:
        yield
        return
    code = "from deltarule.cli.warm_up import *; compile_everything(learning=False)"
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        [sys.executable, "-P", "-c", code], stdin=quiet, stdout=quiet, stderr=quiet
    ) as child:
        try:
            yield
        finally:
            child.kill()


if __name__ == "__main__":  # for an image that cannot compile later
    compile_everything()
    if find_spec("sklearn"):  # only its L-BFGS learns in float64, when it is asked for every digit
        from deltarule.sklearn import MLPRegressor

        with warnings.catch_warnings(action="ignore"):
            MLPRegressor(hidden_layer_sizes=1, solver="lbfgs", tol=0, max_iter=9999).fit([[0], [1]], [0, 0.3])
