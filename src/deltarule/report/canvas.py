"""Matplotlib's part: empty axes in the page's style, and a finished figure as an image."""

import base64
import io
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator, PercentFormatter

from deltarule.data.schema import DAY, Column, Floats
from deltarule.model.spelling import brief, is_duration
from deltarule.report.figures import BLUE, GREY, INK, amount

MOST_DOTS = 5000
SIZES = {2: (3.3, 2.3), 3: (5.2, 3.3), 4: (6.9, 4.3), 6: (10.6, 2.9)}  # inches, by a panel's span
CLOCK_STEPS = [step * unit for unit in (1, 60) for step in (1, 2, 5, 10, 15, 30)] + [3600, 7200]  # seconds

STYLE: dict[str, Any] = {
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "deltarule",  # the same model gives the same page
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 7),
    "grid.color": "#eaecf0",
    "text.color": INK,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "lines.linewidth": 2,
}
_in_use = threading.Lock()


@contextmanager
def styled() -> Iterator[None]:
    """Matplotlib reads its settings from one table, so ours replace the user's until the block ends."""
    with _in_use, matplotlib.style.context(["default", STYLE]):
        yield


def new_axes(span: int = 3) -> Axes:
    axes = Figure(SIZES[span], layout="constrained").add_subplot()
    axes.locator_params(nbins=span + 4, steps=[1, 2, 5, 10])
    return axes


def dots(axes: Axes, x: Floats, y: Floats) -> None:
    """The more there are, the smaller and fainter."""
    count = min(len(x), MOST_DOTS)
    size, alpha = max(2.4, 9 / count**0.15), min(0.9, 12 / count**0.5 + 0.1)
    axes.plot(x[:count], y[:count], "o", color=BLUE, ms=size, mew=0, alpha=alpha, rasterized=count > 300)


def percent(*axes: Axis) -> None:
    for axis in axes:
        axis.set_major_formatter(PercentFormatter(1, 0))


def write_ticks(axis: Axis, column: Column, values: Floats, count: int = 3) -> None:
    """Dates and times as they are written. Other numbers keep Matplotlib's ticks."""
    if column.kind.is_time:
        ticks = np.unique(np.linspace(values.min(), values.max(), 2 * count + 1)[1::2].round())
        ticks = ticks // DAY * DAY if np.ptp(values) > 2 * count * DAY else ticks
        axis.set_ticks(ticks, [brief(column, tick).replace(" ", "\n") for tick in ticks])
    duration_ticks(axis, column, count)


def duration_ticks(axis: Axis, column: Column, most: int = 5) -> None:
    """If the column is a duration, at round times. The axis must have its range already."""
    if not is_duration(column):
        return
    least = float(np.ptp(axis.get_view_interval())) / most
    if least > 0.5:
        hours = 3600 * math.ceil(least / 3600)
        axis.set_major_locator(MultipleLocator(next((step for step in CLOCK_STEPS if step >= least), hours)))
    size = 100.0 if least > 0.5 else 10 * least  # whole seconds, or the digits that tell the ticks apart
    axis.set_major_formatter(lambda seconds, _: amount(column, seconds, size))


def image(axes: Axes, dpi: int = 170) -> str:
    """Lines and text stay sharp at any size; the resolution is that of crowded dots and shading."""
    svg, figure = io.BytesIO(), axes.figure
    assert isinstance(figure, Figure)
    figure.savefig(svg, format="svg", dpi=dpi, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
