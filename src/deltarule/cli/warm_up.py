"""Compiling every kernel in one go, so that no later run has to wait. It can be run with `python -m`."""

import numpy as np

from deltarule.api import train


def compile_everything() -> None:
    x = np.arange(8.0)[:, None]
    for method in ("rprop", "lm"):  # one for each precision
        model = train(x, x / 3, method=method, hidden=2, cycles=1, validation=0.25)
        model.predict(x)
        model.gradient(x)


if __name__ == "__main__":
    compile_everything()
