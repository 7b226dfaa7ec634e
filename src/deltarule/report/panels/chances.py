"""Panels on a classifier's probabilities."""

from collections.abc import Iterator

import numpy as np

from deltarule.data.schema import Floats
from deltarule.model.description.scores import Scores, rarest
from deltarule.model.scores.ranking import Ranking
from deltarule.report.canvas import image, new_axes, percent
from deltarule.report.figures import (
    BLUE,
    GREY,
    ORANGE,
    Chart,
    colour,
)

MOST_CURVES = 6
MOST_POINTS = 600


def calibration(chances: Floats, actual: Floats) -> Chart:
    confidence, right = chances.max(axis=1), chances.argmax(axis=1) == actual
    least, count = 1 / chances.shape[1], 10 if len(chances) > 2000 else 5
    bins = np.digitize(confidence, np.linspace(least, 1, count + 1)[1:-1])
    sums = np.array([np.bincount(bins, weights) for weights in (None, confidence, right)])
    rows, claimed, met = sums[:, sums[0] > 0]
    # Wilson's interval at two standard errors: with few rows, a dot may be far off by chance.
    middle, reach = (met + 2) / (rows + 4), 2 * np.sqrt(met * (rows - met) / rows + 1) / (rows + 4)
    axes = new_axes()
    axes.plot([least, 1], [least, 1], color=GREY, lw=1)
    axes.vlines(claimed / rows, middle - reach, middle + reach, BLUE, lw=3, alpha=0.25)
    axes.plot(claimed / rows, met / rows, "o", color=BLUE)
    percent(axes.xaxis, axes.yaxis)
    gap = np.abs(claimed - met).sum() / rows.sum()
    note = f"Below the line the model is too sure. Bars are 95% intervals, and the mean gap is {gap:.1%}."
    return Chart(
        title="Calibration", note=note, image=image(axes), x="confidence in the answer", y="share right"
    )


def rankings(names: list[str], chances: Floats, actual: Floats, scores: Scores) -> Iterator[Chart]:
    """The ROC and precision-recall curves of the rarer of two classes, or of the rarest of more."""
    if "auc" not in scores:
        return
    ranking = Ranking(len(names))
    ranking.add(chances, actual.astype(np.intp), np.ones(len(actual)))
    present = [k for k in np.argsort(scores["shares"], kind="stable").tolist() if scores["shares"][k]]
    shown = [rarest(scores)] if len(names) == 2 else sorted(present[:MOST_CURVES])
    curves = {names[k]: curve for k, curve in zip(shown, ranking.curves(shown), strict=True) if curve}
    which = f" These are the {len(shown)} rarest classes." if len(present) > MOST_CURVES else ""

    roc, precise = new_axes(), new_axes()
    roc.plot([0, 1], [0, 1], color=GREY, lw=1)
    for k, curve in enumerate(curves.values()):
        some = np.unique(np.geomspace(1, len(curve.hits), MOST_POINTS).round().astype(np.intp)) - 1
        roc.plot(np.r_[0, curve.false_alarms[some]], np.r_[0, curve.recall[some]], color=colour(k), lw=1.6)
        precise.step(curve.recall[some], curve.precision[some], color=colour(k), lw=1.6)
    note = "Each point is a threshold: a lower one finds more rows, and raises more false alarms."
    if "threshold" in scores:
        precise.axhline(scores["baseline_average_precision"], color=GREY, lw=1)
        precise.plot(scores["threshold_recall"], scores["threshold_precision"], "o", color=ORANGE)
        note += f" The dot is at {scores['threshold']:g}, which balances the two best on these rows."
    for axes in roc, precise:
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        percent(axes.xaxis, axes.yaxis)
    yield Chart(
        title="ROC curve",
        note=f"Guessing gives the diagonal, and an area under the curve (AUC) of 0.5.{which}",
        image=image(roc),
        x="other rows taken for the class",
        y="rows of the class found",
        key=[(colour(k), f"{name}: AUC {curve.auc:.3f}") for k, (name, curve) in enumerate(curves.items())],
    )
    yield Chart(
        title="Precision and recall",
        note=note,
        image=image(precise),
        x="recall: rows of the class found",
        y="precision: alarms that are right",
        key=[
            (colour(k), f"{name}: average {c.average_precision:.3f}")
            for k, (name, c) in enumerate(curves.items())
        ],
    )
