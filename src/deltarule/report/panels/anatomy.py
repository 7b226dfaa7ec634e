"""Panels that need no data: how the training went, and the network itself."""

import itertools
from collections.abc import Iterator

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter
from numpy.typing import NDArray

from deltarule.data.schema import Floats
from deltarule.model.network import Network
from deltarule.model.spelling import is_duration
from deltarule.model.trained import Trained
from deltarule.report.canvas import image, new_axes
from deltarule.report.evidence import Evidence
from deltarule.report.figures import BLUE, GREY, INK, ORANGE, Chart, Diagram
from deltarule.settings.wording import listed

MOST_UNITS = 12  # drawn in a layer
MOST_LAYERS = 10
MOST_LINES = 60  # between two layers that are not drawn whole


def learning_curves(model: Trained) -> Iterator[Chart]:
    if not (model.record and any(model.record.curves.cycles)):  # a linear model is fitted at once
        return
    curves = model.record.curves
    axes, key = new_axes(6), []
    for errors, shade, name in (
        (curves.training, BLUE, "training"),
        (curves.validation, ORANGE, "validation"),
    ):
        if errors:
            axes.plot(curves.cycles, errors, color=shade, lw=1.6, marker="o" if len(errors) < 15 else "")
            key.append((shade, f"{name} rows"))
    if kept := model.record.best_cycle:
        axes.vlines(kept, 0, 1, GREY, "dashed", lw=0.8, transform=axes.get_xaxis_transform())
        key.append((GREY, "cycle kept"))
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    every = curves.training + curves.validation
    if 0 < 10 * min(every) < max(every):
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if max(every) < 300 * min(every) else (1,)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(NullFormatter())
    note = (
        "Validation error that rises while training error falls is overfitting." if curves.validation else ""
    )
    y = "average error" + (", in seconds" if all(map(is_duration, model.schema.targets)) else "")
    yield Chart(title="Learning curves", note=note, span=6, image=image(axes), x="cycle", y=y, key=key)


def diagram(model: Trained, found: Evidence | None) -> Diagram:
    member = int(np.argmax(model.shares))
    network, sizes = model.networks[member], model.networks[member].sizes
    layers = list(range(len(sizes)))
    if len(layers) > MOST_LAYERS:
        layers = layers[: MOST_LAYERS // 2] + layers[-MOST_LAYERS // 2 :]
    shown = {layer: _strongest(network, layer) for layer in layers}
    if found:  # a rare category's weights are large, but seldom used
        shown[0] = _strongest(network, 0, model.features.encode(found.sources[:300], "float64").std(axis=0))
    heights = {layer: 1 - (np.arange(len(units)) + 0.5) / len(units) for layer, units in shown.items()}

    axes = Figure((8.5, max(2.2, 0.3 * max(map(len, shown.values()))))).add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    axes.set(xlim=(-0.015 * len(layers), len(layers) * 1.015 - 1), ylim=(0, 1))
    for x, (below, above) in enumerate(itertools.pairwise(layers)):
        if above != below + 1:
            axes.text(x + 0.5, 0.5, f"{above - below - 1} more", ha="center")
            continue
        weights = network.weights[below][np.ix_(shown[below], shown[above])]
        whole = weights.shape == network.weights[below].shape
        order = np.argsort(np.abs(weights), axis=None)[0 if whole else -MOST_LINES :]
        starts, ends = np.unravel_index(order, weights.shape)
        strength = np.abs(weights[starts, ends]) / (np.abs(weights).max() or 1)
        shades = to_rgba_array([ORANGE, BLUE])[(weights[starts, ends] >= 0).astype(int)]
        shades[:, 3] = 0.12 + 0.78 * strength
        lines = [
            [(x, a), (x + 1, b)] for a, b in zip(heights[below][starts], heights[above][ends], strict=True)
        ]
        axes.add_collection(LineCollection(lines, colors=shades, linewidths=0.3 + 2.6 * strength**1.5))
    for x, layer in enumerate(layers):
        axes.plot(np.full(len(shown[layer]), x), heights[layer], "o", ms=10, mfc="white", mec=INK, mew=1)

    note = f"Layers of {listed(sizes)} units. A line's thickness is its weight's size within the layer."
    if max(sizes) > MOST_UNITS:
        note += (
            f" Of a large layer only the {MOST_UNITS} strongest units are drawn, with their largest weights."
        )
    if len(model.networks) > 1:
        note += (
            f" This is member {member + 1} of {len(model.networks)}: {max(model.shares):.0%} of the answer."
        )
    if model.trend:
        note += " The trend, which is added to the networks' output, is not drawn."
    names = model.head.names
    return Diagram(
        title="The network",
        note=note,
        span=6,
        image=image(axes),
        left=[model.feature_names[unit] for unit in shown[0]],
        right=[names[unit] for unit in shown[layers[-1]]],
        key=[(BLUE, "positive weight"), (ORANGE, "negative weight")],
    )


def _strongest(network: Network, layer: int, activity: Floats | float = 1.0) -> NDArray[np.intp]:
    """The units with the largest weights out of them or, in the last layer, into them."""
    weights = network.weights[layer] if layer < len(network.weights) else network.weights[-1].T
    return np.sort(np.argsort(-np.abs(weights).sum(axis=1) * activity, kind="stable")[:MOST_UNITS])
