"""Panels on which classes are taken for which."""

import numpy as np
from numpy.typing import NDArray

from deltarule.report.figures import MOST_LINES, Bars, Matrix, bars

MOST_CLASSES = 30  # in the matrix
NARROW = 8  # classes; a matrix of more takes the page's whole width


def matrix(labels: list[str], counts: NDArray[np.int64]) -> Matrix:
    totals = counts.sum(axis=1)
    shown = np.sort(np.argsort(-totals, kind="stable")[:MOST_CLASSES])
    note = "Rows are the actual class and columns the predicted one. Shading is the share of the row."
    if len(shown) < len(labels):
        note += f" These are the {len(shown)} commonest of {len(labels):,} classes."
    return Matrix(
        title="Confusion matrix",
        note=note,
        span=3 if len(shown) <= NARROW else 6,
        labels=[labels[k] for k in shown],
        counts=counts[np.ix_(shown, shown)].tolist(),
        totals=totals[shown].tolist(),
    )


def mistakes(labels: list[str], counts: NDArray[np.int64]) -> Bars:
    wrong = (counts - np.diag(counts.diagonal())).ravel()
    worst = [k for k in np.argsort(-wrong, kind="stable")[:MOST_LINES].tolist() if wrong[k]]
    pairs = [f"{labels[k // len(labels)]} taken for {labels[k % len(labels)]}" for k in worst]
    return Bars(
        title="Commonest mistakes",
        note="The number of rows." if worst else "There are none.",
        bars=bars(pairs, wrong[worst].astype(float), [f"{wrong[k]:,}" for k in worst], 0, int(wrong.max())),
    )
