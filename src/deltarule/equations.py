"""One step of backpropagation on one pattern, in the letters of the book's chapter 7."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray[Any, Any]


class Step(NamedTuple):  # each list has an entry for each layer after the inputs
    outputs: list[Array]  # y, then z
    errors: list[Array]  # t, then e
    dM: list[Array]  # the changes to the weights
    dtheta: list[Array]  # and to the biases


def logistic(s: Array) -> Array:
    return np.exp(-np.logaddexp(0, -s))  # 1 / (1 + e^−s), with no overflow


def step(
    x: Array,  # the inputs
    P: Array,  # the targets
    M: list[Array],  # the weights [from][to]: the book's M1 is M[0], and its M2 is M[-1]
    theta: list[Array],  # the biases; the last are the book's τ
    beta_o: float,
    beta_h: float,
    alpha: float = 0.0,
    previous: Step | None = None,
    f: Callable[[Array], Array] = logistic,
    f_slope: Callable[[Array], Array] | None = None,  # needed where f is not the logistic function
    f_out: Callable[[Array], Array] = logistic,
    squared: bool = False,  # descend the squared error of logistic outputs, not their cross-entropy
) -> Step:
    hidden, y = range(len(M) - 1), [x]  # y[k] feeds M[k]
    for k in hidden:
        y.append(f(y[k] @ M[k] + theta[k]))  # 7.1
    z = f_out(y[-1] @ M[-1] + theta[-1])  # 7.2

    e = (P - z) * (z * (1 - z) if squared else 1)  # 7.3
    t = [e]
    for k in reversed(hidden):
        slope = f_slope(y[k] @ M[k] + theta[k]) if f_slope else y[k + 1] * (1 - y[k + 1])
        t.insert(0, slope * (M[k + 1] @ t[0]))  # 7.4

    dM_o = beta_o * np.outer(y[-1], e)  # 7.5
    dM_h = [beta_h * np.outer(y[k], t[k]) for k in hidden]  # 7.6
    dtheta = [beta_h * t[k] for k in hidden] + [beta_o * e]
    if previous:
        dM_o = dM_o + alpha * previous.dM[-1]  # 7.7
        dM_h = [dM_h[k] + alpha * previous.dM[k] for k in hidden]  # 7.8
        dtheta = [new + alpha * old for new, old in zip(dtheta, previous.dtheta, strict=True)]
    return Step([*y[1:], z], t, [*dM_h, dM_o], dtheta)
