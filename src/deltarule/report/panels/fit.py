"""Panels that set the answers beside the targets."""

from collections.abc import Iterator

import numpy as np
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from deltarule.data.schema import Floats
from deltarule.model.model import Model
from deltarule.report.canvas import dots, image, new_axes
from deltarule.report.evidence import Evidence
from deltarule.report.figures import (
    BLUE,
    GREY,
    Bars,
    Chart,
    Matrix,
    Panel,
    Table,
    bars,
    number,
    output_names,
    span_of,
    speller,
)

MOST_TARGETS = 3  # with charts of their own
MOST_CLASSES = 30  # in the confusion matrix
NARROW = 8  # classes; a matrix of more takes the page's whole width
MOST_LINES = 12  # in a table
WORST_ROWS = 10


def panels(model: Model, found: Evidence) -> Iterator[Panel]:
    targets, names = found.sample.targets, output_names(model)
    if targets is None:
        yield from _answers_alone(model, found.answers)
    elif model.schema.classes:
        yield _confusion(names, np.array(found.scores["confusion"]))
        known = ~np.isnan(targets[:, 0])
        yield _calibration(found.answers[known], targets[known, 0])
        if len(names) > NARROW:
            yield _mistakes(names, np.array(found.scores["confusion"]))
    else:
        if len(names) > 1 and "accuracy" in found.scores:  # the book's way with classes: one 1 among 0s
            counts = np.zeros((len(names), len(names)), np.int64)
            np.add.at(counts, (targets.argmax(axis=1), found.answers.argmax(axis=1)), 1)
            yield from (_confusion(names, counts), _mistakes(names, counts))
        if len(names) > 1:
            yield _by_target(found)
        for k, name in enumerate(model.targets[:MOST_TARGETS]):
            yield from _numbers(name, targets[:, k], found.answers[:, k])


def _numbers(name: str, actual: Floats, predicted: Floats) -> Iterator[Chart]:
    axes = new_axes()
    dots(axes, actual, predicted)
    ends = np.nanmin(actual), np.nanmax(actual)
    axes.plot(ends, ends, color=GREY, lw=1)
    note = "A perfect model puts every row on the line."
    yield Chart(
        title="Predicted against actual", note=note, image=image(axes), x=f"actual {name}", y="predicted"
    )

    axes = new_axes()
    dots(axes, predicted, actual - predicted)
    axes.axhline(0, color=GREY, lw=1)
    usual = np.nanquantile(np.abs(actual - predicted), 0.9)
    note = f"Nine rows in ten are within {number(usual)} of their target."
    yield Chart(
        title="Residuals", note=note, image=image(axes), x=f"predicted {name}", y="actual − predicted"
    )


def _by_target(found: Evidence) -> Table:
    scores = found.scores["by_target"]
    rows = [
        [name, f"{score['r2']:z.4f}", *(number(score[key]) for key in ("rmse", "mae", "baseline_rmse"))]
        for name, score in list(scores.items())[:MOST_LINES]
    ]
    note = f"The first {len(rows)} of {len(scores):,}. " if len(rows) < len(scores) else ""
    note += f"The first {MOST_TARGETS} are charted." if len(scores) > MOST_TARGETS else ""
    headings = ["Target", "R²", "RMSE", "Mean absolute error", "RMSE of guessing the mean"]
    return Table(title="Each target", note=note, span=6, headings=headings, rows=rows)


def _confusion(labels: list[str], counts: NDArray[np.int64]) -> Matrix:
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


def _mistakes(labels: list[str], counts: NDArray[np.int64]) -> Bars:
    wrong = (counts - np.diag(counts.diagonal())).ravel()
    worst = [k for k in np.argsort(-wrong, kind="stable")[:MOST_LINES].tolist() if wrong[k]]
    pairs = [f"{labels[k // len(labels)]} taken for {labels[k % len(labels)]}" for k in worst]
    return Bars(
        title="Commonest mistakes",
        note="The number of rows." if worst else "There are none.",
        bars=bars(pairs, wrong[worst].astype(float), [f"{wrong[k]:,}" for k in worst], 0, wrong.max()),
    )


def _calibration(chances: Floats, actual: Floats) -> Chart:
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
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, 0))
    gap = np.abs(claimed - met).sum() / rows.sum()
    note = f"Below the line the model is too sure. Bars are 95% intervals, and the mean gap is {gap:.1%}."
    return Chart(
        title="Calibration", note=note, image=image(axes), x="confidence in the answer", y="share right"
    )


def _answers_alone(model: Model, answers: Floats) -> Iterator[Panel]:
    names = output_names(model)
    if model.schema.classes:
        counts = np.bincount(answers.argmax(axis=1), minlength=len(names))
        shown = np.argsort(-counts, kind="stable")[:MOST_LINES]
        texts = [f"{count:,}" for count in counts[shown]]
        lengths = bars([names[k] for k in shown], counts[shown].astype(float), texts, 0, counts.max())
        yield Bars(title="Commonest answers", note="The number of rows.", bars=lengths)
        yield _histogram("confidence in the answer", answers.max(axis=1))
    else:
        for name, values in zip(names[:MOST_TARGETS], answers.T, strict=False):
            yield _histogram(f"predicted {name}", values)


def _histogram(name: str, values: Floats) -> Chart:
    axes = new_axes()
    margin = 1e-9 * (float(np.abs(values).max()) or 1)  # equal values still need bins with a width
    axes.stairs(
        *np.histogram(values, 30, (values.min() - margin, values.max() + margin)), fill=True, color=BLUE
    )
    return Chart(title="Spread of the answers", image=image(axes), x=name, y="rows")


def worst_rows(model: Model, found: Evidence) -> Iterator[Table]:
    sample, answers, schema = found.sample, found.answers, model.schema
    if sample.targets is None:
        return
    targets, names = sample.targets, output_names(model)
    if schema.classes:
        chance = (answers * (targets == np.arange(len(names)))).sum(axis=1)
        badness = np.where(np.isnan(targets[:, 0]), np.nan, -chance)
        note = "The rows whose actual class was given the least probability."
    else:
        misses = np.abs(targets - answers) / [span_of(column) or 1 for column in targets.T]
        badness = np.fmax.reduce(misses, axis=1)
        note = "The largest errors" + (", as a share of each target's range." if names[1:] else ".")

    def verdict(row: int) -> dict[str, str]:
        if schema.classes:
            actual, likeliest = speller(schema.targets[0], targets)(targets[row, 0]), answers[row].argmax()
            return {"Actual": actual, "Its probability": f"{chance[row]:.2%}", "Predicted": names[likeliest]}
        k = int(np.nanargmax(misses[row]))
        actual, size = targets[row, k], span_of(targets[:, k])
        figures = {"Actual": actual, "Predicted": answers[row, k], "Residual": actual - answers[row, k]}
        which = {"Target": names[k]} if names[1:] else {}
        return which | {heading: number(value, size) for heading, value in figures.items()}

    worst = [row for row in np.argsort(-badness, kind="stable")[:WORST_ROWS] if not np.isnan(badness[row])]
    spell = {j: speller(schema.inputs[j], sample.inputs[:, j]) for j in sorted(found.main_inputs(6))}
    yield Table(
        title="Worst rows",
        note=f"{note} Rows count from 1, after any header, and the main inputs follow.",
        span=6,
        headings=["Row", *verdict(worst[0]), *(model.inputs[j] for j in spell)],
        rows=[
            [
                f"{sample.places[row]:,}",
                *verdict(row).values(),
                *(spell[j](sample.inputs[row, j]) for j in spell),
            ]
            for row in worst
        ],
    )
