"""The answer at every point, for a model with two inputs."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from deltarule.data.schema import Block, Column, Floats
from deltarule.model.features import Feature
from deltarule.model.trained import Trained
from deltarule.report.canvas import duration_ticks, image
from deltarule.report.evidence import Evidence
from deltarule.report.figures import Chart
from deltarule.settings.wording import listed

STEPS = 160
MOST_DOTS = 600


class Surface(NamedTuple):
    columns: list[Column]  # across and up
    extent: tuple[float, float, float, float]
    answers: Floats  # [up, across, outputs]
    points: Floats  # [rows, 2], of some rows that have their targets
    targets: Floats

    def chart(self, axes: Axes, fills: Floats, note: str, **details: Any) -> Chart:
        """Finishes axes that `shade` has been used on, with a dot for each row."""
        size = 160 / max(1, len(self.points)) ** 0.3
        axes.scatter(self.points[:, 0], self.points[:, 1], size, fills, ec="white", lw=size / 40)
        for axis, column in zip((axes.xaxis, axes.yaxis), self.columns, strict=True):
            if labels := column.labels:
                axis.set_ticks(range(0, len(labels), 1 + len(labels) // 12))
            duration_ticks(axis, column)
        note += " Dots are rows, in the colour of their actual target." if len(self.points) else ""
        x, y = map(_axis_name, self.columns)
        return Chart(title="Decision surface", note=note, image=image(axes, dpi=80), x=x, y=y, **details)

    def shade(self, axes: Axes, picture: Floats, *colouring: Any) -> Any:
        axes.grid(visible=False)
        return axes.imshow(
            picture, *colouring, extent=self.extent, origin="lower", aspect="auto", interpolation="bilinear"
        )


def surface_of(model: Trained, found: Evidence | None) -> Surface | None:
    inputs = model.schema.inputs
    pair = [j for j, column in enumerate(inputs) if not column.constant]
    if len(pair) != 2 or any(column.kind.is_encoded for column in inputs):
        return None
    rows = found.sample.inputs if found else np.empty((0, len(model.inputs)))
    (left, right), (bottom, top) = (_ends(model, j, rows[:, j]) for j in pair)
    middles = (np.arange(STEPS) + 0.5) / STEPS
    x, y = np.meshgrid(left + middles * (right - left), bottom + middles * (top - bottom))
    grid = np.tile([column.value or 0.0 for column in inputs], (STEPS * STEPS, 1))
    for j, values in zip(pair, (x, y), strict=True):
        grid[:, j] = values.round().ravel() if inputs[j].labels else values.ravel()
    answers = model.answer(model.sources(Block(grid))).reshape(STEPS, STEPS, -1)

    targets = found.sample.targets if found else None
    targets = np.empty((0, len(model.targets))) if targets is None else targets
    known = np.flatnonzero(~np.isnan(targets).any(axis=1))[:MOST_DOTS]
    points = np.column_stack([inputs[j].without_words(rows[known, j]) for j in pair])  # a word has no place
    return Surface([inputs[j] for j in pair], (left, right, bottom, top), answers, points, targets[known])


def _ends(model: Trained, j: int, values: Floats) -> tuple[float, float]:
    """A little more than the rows cover or, without rows, than the input's scaling was made for."""
    if labels := model.schema.inputs[j].labels:
        return -0.5, len(labels) - 0.5
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    if not low < high:
        feature = next((feature for feature in model.features if feature.source == j), Feature(j))
        reach = 1 / (feature.scale or 1)
        low, high = feature.centre - reach, feature.centre + reach
    return low - 0.08 * (high - low), high + 0.08 * (high - low)


def _axis_name(column: Column) -> str:
    codes = [f"{code}: {label}" for code, label in enumerate(column.labels or ())]
    return f"{column.name} ({listed(codes)})" if codes else column.name
