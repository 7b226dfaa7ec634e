"""Panels on which inputs matter, and on what each does to the answer."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.collections import LineCollection

from deltarule.data.schema import DAY, Block, Column, Floats
from deltarule.inspection.importance import BUDGET, trial_count
from deltarule.model.trained import Trained
from deltarule.report.canvas import duration_ticks, image, new_axes, percent, write_ticks
from deltarule.report.evidence import Evidence
from deltarule.report.figures import (
    BLUE,
    COLOURS,
    INK,
    Bars,
    Chart,
    Panel,
    amount,
    bars,
    colour,
    number,
    speller,
)
from deltarule.settings.wording import listed

MOST_BARS = 15
MAIN_INPUTS = 6
MOST_CATEGORIES = 9
WEEK = 7 * DAY
STEPS = 40
ROWS = (4, 300)  # the fewest and most that a curve is averaged over


class Effect(NamedTuple):
    """Partial dependence (Friedman 2001): the answers when one input is set to each value in turn."""

    column: Column
    seen: Floats  # the input's values in the sample, but for its words
    values: Floats  # those of the curve, then the stand-in of each word
    answers: Floats  # [values, rows, outputs]

    @property
    def means(self) -> Floats:
        return np.asarray(self.answers.mean(axis=1))

    @property
    def reach(self) -> Floats:
        """How far each output's mean moves."""
        return np.asarray(np.ptp(self.means, axis=0))


class Scale(NamedTuple):
    """The axis of a target's charts."""

    target: Column
    low: float
    high: float


def importance(model: Trained, found: Evidence, span: int, measure: str) -> Bars:
    shown = found.main_inputs(MOST_BARS)
    rises, most = found.importance[shown], float(found.importance.max(initial=0))
    note = f"The {measure} when one column is shuffled"
    note += "." if found.scores else ", with the model's own answers standing in for targets."
    if len(shown) < len(model.inputs):
        note += f" These are the top {len(shown)} of {len(model.inputs):,}."
    if (trials := trial_count(model)) < 1000:
        note += f" The order is rough: at this size each column is tried on only {trials} rows."
    texts = [number(rise, 10 * most) for rise in rises]
    lengths = bars([model.inputs[j] for j in shown], rises, texts, 0, most)
    return Bars(title="Importance", note=note, span=span, bars=lengths)


def of_main_inputs(model: Trained, found: Evidence) -> Iterator[Effect]:
    inputs = found.sample.inputs
    cost = sum(len(network.flat) for network in model.networks)
    rows = found.sources[: np.clip(BUDGET // (4 * MAIN_INPUTS * STEPS * cost), *ROWS)]
    for j in found.main_inputs(MAIN_INPUTS):
        column = model.schema.inputs[j]
        seen = inputs[~np.isnan(column.without_words(inputs[:, j])), j]
        values, counts = np.unique(seen, return_counts=True)
        if len(values) < 2 or column.constant or column.kind.needs_text:
            continue
        if column.labels:
            values = values[np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]]
        else:
            low, high = np.quantile(seen, [0.01, 0.99], method="nearest")
            low, high = (low, high) if low < high else values[[0, -1]]
            whole = 2 < len(values) <= STEPS and not (values % 1).any()  # nothing lies between such values
            if j in model.identifiers:
                values = np.unique(np.quantile(seen, np.linspace(0, 1, STEPS), method="nearest"))
            elif not whole:
                values = np.linspace(low, high, STEPS)
        changed = np.tile(rows, (len(values), 1, 1))
        changed[:, :, j] = values[:, None]
        if column.kind.is_time and np.ptp(values) > STEPS * WEEK / 4:  # each row keeps its weekday and hour
            changed[:, :, j] += np.nan_to_num((rows[:, j] - values[:, None] + WEEK / 2) % WEEK - WEEK / 2)
        with_words = np.tile(rows, (len(column.words), 1, 1))
        with_words[:, :, j] = np.array(column.stand_ins)[:, None]
        values = np.concatenate([values, column.stand_ins])
        changed = np.concatenate([changed, with_words]).reshape(-1, rows.shape[1])
        for at, derived in enumerate(model.derived, len(model.inputs)):
            if derived.source == j:
                changed[:, at] = derived.of(Block(changed), model.schema)
        yield Effect(column, seen, values, model.answer(changed).reshape(len(values), len(rows), -1))


def panel(effect: Effect, outputs: dict[int, str], scale: Scale | None, span: int) -> Panel:
    """The effect on these outputs, by index and name. Probabilities have no scale of their own."""
    title, means, values = effect.column.name, effect.means, effect.values
    first, name = next(iter(outputs.items()))
    low, high = (scale.low, scale.high) if scale else (0, 1)

    def written(level: float) -> str:
        return amount(scale.target, level, high - low) if scale else f"{level:.0%}"

    if effect.column.labels:
        order = np.argsort(-means[:, first], kind="stable")
        labels, levels = list(map(speller(effect.column, values), values[order])), means[order, first]
        note = name + (f", for the {len(values)} commonest" if len(set(effect.seen)) > len(values) else "")
        marks = bars(labels, levels, list(map(written, levels)), low, high)
        return Bars(title=title, note=note, span=span, bars=marks, from_zero=scale is None)

    count = len(values) - len(effect.column.words)
    words = [
        f"{word}: {written(level)}"
        for (word, _), level in zip(effect.column.words, means[count:, first], strict=True)
    ]
    note = f"{name} where the cell is {listed(words, '; ')}" if words else ""
    axes, key, values, means = new_axes(span), [], values[:count], means[:count]
    if len(outputs) == 1:
        single_rows = [np.column_stack([values, row]) for row in effect.answers[:count, :30, first].T]
        axes.add_collection(LineCollection(single_rows, colors=BLUE, linewidths=0.6, alpha=0.2))
        axes.plot(values, means[:, first], color=BLUE)
    else:
        for place, k in enumerate(outputs):  # a class keeps its colour, if there are enough to go round
            key.append((colour(k if means.shape[1] <= len(COLOURS) else place), outputs[k]))
            axes.plot(values, means[:, k], color=key[-1][0])
    deciles = np.quantile(effect.seen, np.arange(1, 10) / 10, method="nearest")
    axes.vlines(deciles, 0, 0.04, INK, lw=0.8, transform=axes.get_xaxis_transform())
    write_ticks(axes.xaxis, effect.column, values)
    if scale is None:
        axes.set_ylim(0, max(0.1, axes.get_ylim()[1]) if key else 1.02)
        percent(axes.yaxis)
    elif (margin := 0.06 * (high - low)) > 0:
        axes.set_ylim(low - margin, high + margin)
        duration_ticks(axes.yaxis, scale.target)
    return Chart(
        title=title, note=note, span=span, image=image(axes), y="probability" if key else name, key=key
    )
