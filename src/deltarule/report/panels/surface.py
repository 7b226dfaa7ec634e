"""The answer at every point, for a model with two inputs."""

from collections.abc import Iterator

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba_array

from deltarule.data.schema import Column, Floats
from deltarule.model.model import Model
from deltarule.model.prediction import Predictor
from deltarule.report.canvas import image, new_axes
from deltarule.report.evidence import Evidence
from deltarule.report.figures import BLUE, COLOURS, ORANGE, Chart, colour, output_names
from deltarule.report.panels.fit import MOST_TARGETS
from deltarule.settings.wording import listed

STEPS = 160
MOST_DOTS = 600
SHADES = LinearSegmentedColormap.from_list("shades", [BLUE, "#f7f7f7", ORANGE])


def panels(model: Model, found: Evidence | None) -> Iterator[Chart]:
    pair = [j for j, column in enumerate(model.schema.inputs) if not column.constant]
    if len(pair) != 2:
        return
    rows = found.sample.inputs if found else np.empty((0, len(model.inputs)))
    (left, right), (bottom, top) = (_ends(model, j, rows[:, j]) for j in pair)
    middles = (np.arange(STEPS) + 0.5) / STEPS
    x, y = np.meshgrid(left + middles * (right - left), bottom + middles * (top - bottom))
    grid = np.tile([column.value or 0.0 for column in model.schema.inputs], (STEPS * STEPS, 1))
    for j, values in zip(pair, (x, y), strict=True):
        grid[:, j] = values.round().ravel() if model.schema.inputs[j].labels else values.ravel()
    answers = Predictor(model)(grid)[0].reshape(STEPS, STEPS, -1)

    targets = found.sample.targets if found else None
    known = np.flatnonzero([] if targets is None else ~np.isnan(targets).any(axis=1))[:MOST_DOTS]
    names, classes = output_names(model), model.schema.classes
    count = 1 if classes else min(len(names), MOST_TARGETS)
    span = 4 if count == 1 else 3
    for k in range(count):
        axes = new_axes(span)
        axes.grid(visible=False)
        actual = np.empty(0) if targets is None else targets[known, k]
        if classes:
            palette = to_rgba_array([*map(colour, range(len(names))), "white"])  # the last is for OTHER
            picture, fills = palette[answers.argmax(axis=2)], palette[actual.astype(int)]
            picture[..., 3] = 0.45 * answers.max(axis=2) ** 2
        else:
            every = np.concatenate([answers[..., k].ravel(), actual])
            scale = Normalize(every.min(), every.max())
            picture, fills = answers[..., k], SHADES(scale(actual))
        drawn = axes.imshow(
            picture,
            SHADES,
            None if classes else scale,
            extent=(left, right, bottom, top),
            origin="lower",
            aspect="auto",
            interpolation="bilinear",
        )
        if not classes:
            axes.figure.colorbar(drawn, aspect=30).ax.set_frame_on(False)
        size = 160 / max(1, len(known)) ** 0.3
        axes.scatter(rows[known, pair[0]], rows[known, pair[1]], size, fills, ec="white", lw=size / 40)
        for axis, j in zip((axes.xaxis, axes.yaxis), pair, strict=True):
            if labels := model.schema.inputs[j].labels:
                axis.set_ticks(range(0, len(labels), 1 + len(labels) // 12))
        note = "Paler where the model is less sure." if classes else f"The predicted {names[k]}."
        yield Chart(
            title="Decision surface",
            note=note + (" Dots are rows, in the colour of their actual target." if len(known) else ""),
            span=span,
            image=image(axes, dpi=80),
            x=_axis_name(model.schema.inputs[pair[0]]),
            y=_axis_name(model.schema.inputs[pair[1]]),
            key=list(zip(COLOURS, names, strict=False)) if classes else (),
        )


def _ends(model: Model, j: int, values: Floats) -> tuple[float, float]:
    """A little more than the rows cover or, without rows, than the input's scaling was made for."""
    if labels := model.schema.inputs[j].labels:
        return -0.5, len(labels) - 0.5
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    if not low < high:
        feature = next(feature for feature in model.features if feature.source == j)
        reach = 1 / (feature.scale or 1)
        low, high = feature.centre - reach, feature.centre + reach
    return low - 0.08 * (high - low), high + 0.08 * (high - low)


def _axis_name(column: Column) -> str:
    codes = [f"{code}: {label}" for code, label in enumerate(column.labels or ())]
    return f"{column.name} ({listed(codes)})" if codes else column.name
