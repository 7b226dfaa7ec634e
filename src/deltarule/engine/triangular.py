"""Solving with a Cholesky factor, which NumPy cannot do without factorising again."""

from deltarule.engine.layout import Array
from deltarule.engine.simd.compiler import kernel


@kernel
def substitute(lower: Array, x: Array) -> None:
    """Overwrite x with the solution of lower @ lower.T @ solution = x."""
    for i in range(len(x)):
        known = 0.0
        for j in range(i):
            known += lower[i, j] * x[j]
        x[i] = (x[i] - known) / lower[i, i]
    for i in range(len(x) - 1, -1, -1):
        own = x[i] = x[i] / lower[i, i]
        for j in range(i):
            x[j] -= lower[i, j] * own
