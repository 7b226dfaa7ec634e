"""Panels on when, and on which rows, the model goes wrong."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from deltarule.data.kinds.text_scores import texts_of
from deltarule.data.schema import Column, Floats
from deltarule.inspection.explanation import Explainer, weightiest
from deltarule.model.background import learn_background
from deltarule.model.description.estimates import column_of
from deltarule.model.spelling import quoted
from deltarule.model.trained import Trained
from deltarule.report.canvas import duration_ticks, image, new_axes, write_ticks
from deltarule.report.evidence import Evidence
from deltarule.report.figures import (
    BLUE,
    GREY,
    Chart,
    Listing,
    amount,
    speller,
)

WORST_ROWS = 10
MOST_PERIODS = 40


class Verdict(NamedTuple):
    row: int
    output: int  # the one to explain
    cells: dict[str, str]  # by heading


def over_time(model: Trained, found: Evidence, losses: Floats, name: str, *, root: bool) -> Iterator[Chart]:
    """The mean of the rows' losses, or its root, by date or in the file's order if that is one of time."""
    if (clock := _clock(model, found)) is None:
        return
    column, times, trained_to = clock
    known = np.flatnonzero(~np.isnan(times + losses))
    if (count := min(MOST_PERIODS, int(len(known) ** 0.5 / 2.5))) < 3:
        return
    periods = np.array_split(known[np.argsort(times[known], kind="stable")], count)
    middles = np.array([np.median(times[rows]) for rows in periods])
    errors = np.array([losses[rows].mean() for rows in periods]) ** (0.5 if root else 1)
    axes, key = new_axes(6), []
    axes.plot(middles, errors, "o-", color=BLUE, ms=4, lw=1.6)
    if middles[0] < trained_to < middles[-1]:
        axes.axvline(trained_to, color=GREY, ls="dashed", lw=0.8)
        key.append((GREY, "the last training row"))
    axes.set_ylim(bottom=0)
    write_ticks(axes.xaxis, column, middles, 6)
    if not model.targets[1:]:
        duration_ticks(axes.yaxis, model.schema.targets[0])
    note = f"Each dot is {len(periods[-1]):,} rows or so. An error that climbs is a sign of drift."
    yield Chart(title="Error over time", note=note, span=6, image=image(axes), x=column.name, y=name, key=key)


def _clock(model: Trained, found: Evidence) -> tuple[Column, Floats, float] | None:
    """What tells the time, each row's, and where training ended."""
    record, inputs = model.record, model.schema.inputs
    name = record and column_of(record, "estimate_later")
    named = [j for j, column in enumerate(inputs) if column.name == name and not column.labels]
    dated = [j for j, column in enumerate(inputs) if column.is_dated and not column.constant]
    for j in named or dated:
        seen = model.ranges[j] if model.ranges else None
        return inputs[j], inputs[j].without_words(found.sources[:, j]), seen.highest if seen else np.nan
    return (
        (Column("row", 0), found.sample.places.astype(float), np.nan)
        if record and record.estimate_later
        else None
    )


def worst(badness: Floats) -> list[int]:
    """The rows, leaving out any whose badness is missing."""
    return [
        row for row in np.argsort(-badness, kind="stable")[:WORST_ROWS].tolist() if not np.isnan(badness[row])
    ]


def worst_rows(
    model: Trained, found: Evidence, verdicts: list[Verdict], note: str, answer: str
) -> Iterator[Listing]:
    """`answer` says what the reasons add up to."""
    sample, main = found.sample, sorted(found.main_inputs(6))
    places = [f"{sample.places[verdict.row]:,}" for verdict in verdicts]

    def cell(row: int, j: int) -> str:
        if model.schema.inputs[j].kind.needs_text:
            return quoted(texts_of(sample.block, model.schema, j)[row])
        return speller(model.schema.inputs[j], sample.inputs[:, j])(sample.inputs[row, j])

    yield Listing(
        title="Worst rows",
        note=f"{note} Rows count from 1, after any header, and the main inputs follow.",
        span=6,
        headings=["Row", *verdicts[0].cells, *(model.inputs[j] for j in main)],
        rows=[
            [place, *cells.values(), *(cell(row, j) for j in main)]
            for place, (row, _, cells) in zip(places, verdicts, strict=True)
        ],
    )

    background = model.background or learn_background(model, found.sources)
    rows, outputs = [verdict.row for verdict in verdicts], [verdict.output for verdict in verdicts]
    amounts = Explainer(model, background).amounts(found.sources[rows])[np.arange(len(rows)), :, outputs]
    lines = []
    for place, row, output, inputs, sizes in zip(places, rows, outputs, *weightiest(amounts), strict=True):
        size = 10 * np.abs(amounts[np.equal(outputs, output)]).max()
        target = model.schema.targets[output if model.head.numeric else 0]
        reasons = [
            f"{'+' if part >= 0 else ''}{amount(target, part, size)} for {model.inputs[j]} = {cell(row, j)}"
            for j, part in zip(inputs, sizes, strict=True)
        ]
        lines.append(
            [
                place,
                *(
                    amount(target, each, size)
                    for each in (found.answers[row, output], background.mean[output])
                ),
                *reasons,
            ]
        )
    yield Listing(
        title="Reasons for the worst rows",
        note=f"What the weightiest inputs add to {answer}, beside its mean over "
        f"{'the training rows' if model.background else 'these rows'}.",
        span=6,
        headings=["Row", "Answer", "Mean", *(f"Reason {k + 1}" for k in range(len(lines[0]) - 3))],
        rows=lines,
    )
