"""Panels that set numbers beside their targets."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from deltarule.data.schema import Column, Floats
from deltarule.report.canvas import dots, duration_ticks, image, new_axes
from deltarule.report.evidence import Evidence
from deltarule.report.figures import (
    BLUE,
    GREY,
    INK,
    MOST_LINES,
    MOST_TARGETS,
    ORANGE,
    Bars,
    Chart,
    Listing,
    Panel,
    amount,
    bars,
    span_of,
)
from deltarule.settings.testing import USUAL_LEVEL
from deltarule.settings.wording import counted

MOST_IN_BAND = 250


def scatters(target: Column, actual: Floats, predicted: Floats) -> Iterator[Chart]:
    axes, name = new_axes(), target.name
    dots(axes, actual, predicted)
    ends = np.nanmin(actual), np.nanmax(actual)
    axes.plot(ends, ends, color=GREY, lw=1)
    for axis in (axes.xaxis, axes.yaxis):
        duration_ticks(axis, target)
    note = "A perfect model puts every row on the line."
    yield Chart(
        title="Predicted against actual", note=note, image=image(axes), x=f"actual {name}", y="predicted"
    )

    axes = new_axes()
    dots(axes, predicted, actual - predicted)
    axes.axhline(0, color=GREY, lw=1)
    for axis in (axes.xaxis, axes.yaxis):
        duration_ticks(axis, target)
    usual = np.nanquantile(np.abs(actual - predicted), 0.9)
    note = f"Nine rows in ten are within {amount(target, usual)} of their target."
    yield Chart(
        title="Residuals", note=note, image=image(axes), x=f"predicted {name}", y="actual − predicted"
    )


def by_target(found: Evidence, targets: Sequence[Column]) -> Listing:
    scores, columns = found.scores["by_target"], {column.name: column for column in targets}
    rows = [
        [
            name,
            f"{score['r2']:z.4f}",
            *(amount(columns[name], score[key]) for key in ("rmse", "mae", "baseline_rmse")),
        ]
        for name, score in list(scores.items())[:MOST_LINES]
    ]
    note = f"The first {len(rows)} of {len(scores):,}. " if len(rows) < len(scores) else ""
    note += f"The first {MOST_TARGETS} are charted." if len(scores) > MOST_TARGETS else ""
    headings = ["Target", "R²", "RMSE", "Mean absolute error", "RMSE of guessing the mean"]
    return Listing(title="Each target", note=note, span=6, headings=headings, rows=rows)


def coverage(target: Column, actual: Floats, predicted: Floats, low: Floats, high: Floats) -> Iterator[Panel]:
    held, name = (low <= actual) & (actual <= high), target.name
    order, axes = np.argsort(predicted[:MOST_IN_BAND]), new_axes()
    axes.vlines(np.arange(len(order)), low[order], high[order], BLUE, lw=min(8, 300 / len(order)), alpha=0.3)
    for rows, shade in (held[order], INK), (~held[order], ORANGE):
        axes.plot(np.flatnonzero(rows), actual[order][rows], "o", color=shade, ms=2.8, mew=0)
    axes.set_xticks([])
    duration_ticks(axes.yaxis, target)
    yield Chart(
        title="Prediction intervals",
        note=f"The {USUAL_LEVEL:.0%} intervals of {counted(len(order), 'row')}, and their targets.",
        image=image(axes),
        x="rows, from the lowest answer to the highest",
        y=name,
        key=[(INK, "within"), (ORANGE, "outside")],
    )
    fifths = [rows for rows in np.array_split(np.argsort(predicted), 5) if len(rows)]
    shares, size = np.array([held[rows].mean() for rows in fifths]), 10 * span_of(predicted)
    written = partial(amount, target, size=size)
    labels = [f"{written(predicted[rows[0]])} to {written(predicted[rows[-1]])}" for rows in fifths]
    texts = [
        f"{held[rows].mean():.1%}, {written(float(np.mean((high - low)[rows])))} wide" for rows in fifths
    ]
    yield Bars(
        title="Interval coverage",
        note=f"{held.mean():.1%} of targets lie in their intervals. Each fifth of the rows, "
        f"by predicted {name}, should be near {USUAL_LEVEL:.0%} too.",
        bars=bars(labels, shares, texts, 0, 1),
    )


def histogram(name: str, values: Floats, target: Column | None = None) -> Chart:
    axes = new_axes()
    margin = 1e-9 * (float(np.abs(values).max()) or 1)  # equal values still need bins with a width
    span = float(values.min()) - margin, float(values.max()) + margin
    axes.stairs(*np.histogram(values, 30, span), fill=True, color=BLUE)
    if target:
        duration_ticks(axes.xaxis, target)
    return Chart(title="Spread of the answers", image=image(axes), x=name, y="rows")
