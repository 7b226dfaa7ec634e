"""Panels on which inputs matter, and on what each does to the answer."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.ticker import PercentFormatter

from deltarule.data.schema import Column, Floats
from deltarule.inspection.importance import BUDGET, row_cost, trial_count
from deltarule.model.model import Model
from deltarule.model.prediction import Predictor
from deltarule.report.canvas import image, new_axes
from deltarule.report.evidence import Evidence
from deltarule.report.figures import (
    BLUE,
    COLOURS,
    INK,
    Bars,
    Chart,
    Panel,
    bars,
    colour,
    number,
    output_names,
    speller,
)
from deltarule.report.panels.fit import MOST_TARGETS

MOST_BARS = 15
MAIN_INPUTS = 6
MOST_CATEGORIES = 9
MOST_CURVES = 4  # classes in one chart
STEPS = 40
ROWS = (10, 300)  # the fewest and most that a curve is averaged over


class Effect(NamedTuple):
    """Partial dependence (Friedman 2001): the answers when one input is set to each value in turn."""

    column: Column
    seen: Floats  # the input's values in the sample
    values: Floats
    answers: Floats  # [values, rows, outputs]

    @property
    def means(self) -> Floats:
        return np.asarray(self.answers.mean(axis=1))

    @property
    def reach(self) -> Floats:
        """How far each output's mean moves."""
        return np.asarray(np.ptp(self.means, axis=0))


def importance(model: Model, found: Evidence, span: int) -> Bars:
    shown = found.main_inputs(MOST_BARS)
    rises, most = found.importance[shown], max(0.0, found.importance.max())
    note = f"The {'rise in log loss' if model.schema.classes else 'fall in R²'} when one column is shuffled"
    note += "." if found.scores else ", with the model's own answers standing in for targets."
    if len(shown) < len(model.inputs):
        note += f" These are the top {len(shown)} of {len(model.inputs):,}."
    if (trials := trial_count(model)) < 1000:
        note += f" The order is rough: at this size each column is tried on only {trials} rows."
    texts = [number(rise, 10 * most) for rise in rises]
    lengths = bars([model.inputs[j] for j in shown], rises, texts, 0, most)
    return Bars(title="Importance", note=note, span=span, bars=lengths)


def panels(model: Model, found: Evidence) -> Iterator[Panel]:
    effects, names = list(_effects(model, found)), output_names(model)
    if not effects:
        return
    span = 3 if len(effects) < 3 or (len(effects) == 4 and len(model.targets) == 1) else 2
    if model.schema.classes:
        for effect in effects:
            moved = np.argsort(-effect.reach, kind="stable")[: 1 if effect.column.labels else MOST_CURVES]
            outputs = {k: f"p({names[k]})" for k in ([1] if len(names) == 2 else sorted(moved.tolist()))}
            yield _panel(effect, outputs, None, span)
        return
    for k, name in enumerate(names[:MOST_TARGETS]):
        chosen = sorted(effects, key=lambda effect: -effect.reach[k])[:3] if names[1:] else effects
        # One scale for all of a target's charts, so that their slopes can be compared.
        usual = [np.quantile(effect.answers[..., k], [0.1, 0.9], axis=1).ravel() for effect in chosen]
        levels = np.concatenate([*usual, *(effect.means[:, k] for effect in chosen)])
        yield from (_panel(effect, {k: name}, (levels.min(), levels.max()), span) for effect in chosen)


def _effects(model: Model, found: Evidence) -> Iterator[Effect]:
    predictor, inputs = Predictor(model), found.sample.inputs
    rows = inputs[: np.clip(BUDGET // (4 * MAIN_INPUTS * STEPS * row_cost(model)), *ROWS)]
    for j in found.main_inputs(MAIN_INPUTS):
        column, seen = model.schema.inputs[j], inputs[~np.isnan(inputs[:, j]), j]
        values, counts = np.unique(seen, return_counts=True)
        if len(values) < 2 or column.constant:
            continue
        if column.labels:
            values = values[np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]]
        else:
            low, high = np.quantile(seen, [0.01, 0.99], method="nearest")
            low, high = (low, high) if low < high else values[[0, -1]]
            whole = 2 < len(values) <= STEPS and not (values % 1).any()  # nothing lies between such values
            values = values if whole else np.linspace(low, high, STEPS)
        changed = np.tile(rows, (len(values), 1, 1))
        changed[:, :, j] = values[:, None]
        answers = predictor(changed.reshape(-1, rows.shape[1]))[0]
        yield Effect(column, seen, values, answers.reshape(len(values), len(rows), -1))


def _panel(effect: Effect, outputs: dict[int, str], ends: tuple[float, float] | None, span: int) -> Panel:
    """The effect on these outputs, by index and name. The scale's ends are None for probabilities."""
    title, means, values = effect.column.name, effect.means, effect.values
    first, name = next(iter(outputs.items()))
    if effect.column.labels:
        order = np.argsort(-means[:, first], kind="stable")
        labels, levels = list(map(speller(effect.column, values), values[order])), means[order, first]
        texts = [number(level, ends[1] - ends[0]) if ends else f"{level:.0%}" for level in levels]
        note = name + (f", for the {len(values)} commonest" if len(set(effect.seen)) > len(values) else "")
        marks = bars(labels, levels, texts, *ends or (0, 1))
        return Bars(title=title, note=note, span=span, bars=marks, from_zero=ends is None)

    axes, key = new_axes(span), []
    if len(outputs) == 1:
        single_rows = [np.column_stack([values, row]) for row in effect.answers[:, :30, first].T]
        axes.add_collection(LineCollection(single_rows, colors=BLUE, linewidths=0.6, alpha=0.2))
        axes.plot(values, means[:, first], color=BLUE)
    else:
        for place, k in enumerate(outputs):  # a class keeps its colour, if there are enough to go round
            key.append((colour(k if means.shape[1] <= len(COLOURS) else place), outputs[k]))
            axes.plot(values, means[:, k], color=key[-1][0])
    deciles = np.quantile(effect.seen, np.arange(1, 10) / 10, method="nearest")
    axes.vlines(deciles, 0, 0.04, INK, lw=0.8, transform=axes.get_xaxis_transform())
    if ends is None:
        axes.set_ylim(0, max(0.1, axes.get_ylim()[1]) if key else 1.02)
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    elif (margin := 0.06 * (ends[1] - ends[0])) > 0:
        axes.set_ylim(ends[0] - margin, ends[1] + margin)
    return Chart(title=title, span=span, image=image(axes), y="probability" if key else name, key=key)
