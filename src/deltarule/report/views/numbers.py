"""The page for a model that predicts numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, Normalize

from deltarule.data.schema import Floats
from deltarule.model.description.scores import Scores
from deltarule.model.scores.numbers import spread
from deltarule.model.trained import Trained
from deltarule.report.canvas import duration_ticks, new_axes
from deltarule.report.evidence import Evidence
from deltarule.report.figures import (
    BLUE,
    MOST_TARGETS,
    ORANGE,
    Chart,
    Headline,
    Panel,
    Tile,
    amount,
    number,
    span_of,
)
from deltarule.report.panels import confusion, effects, errors, residuals
from deltarule.report.panels.surface import Surface
from deltarule.settings.testing import USUAL_LEVEL

SHADES = LinearSegmentedColormap.from_list("shades", [BLUE, "#f7f7f7", ORANGE])


@dataclass(frozen=True)
class NumberView:
    model: Trained
    nouns = "number", "numbers"
    importance = "fall in R²"

    def tiles(self, scores: Scores) -> Iterator[Tile]:
        if "accuracy" in scores:
            yield Tile("Accuracy", f"{scores['accuracy']:.1%}", "of answers rounded to 0 or 1")
        yield Tile("R²", f"{scores['r2']:z.{6 if scores['r2'] > 0.999 else 4}f}", "0 by guessing the mean")
        written = number if self.model.targets[1:] else partial(amount, self.model.schema.targets[0])
        yield Tile(
            "RMSE", written(scores["rmse"]), f"{written(scores['baseline_rmse'])} by guessing the mean"
        )

    def headline(self, estimate: Scores) -> Headline:
        """Targets in unlike units have no RMSE in common."""
        if self.model.targets[1:]:
            return Headline("R²", "r2", "{:z.4f}".format)
        return Headline("RMSE", "rmse", partial(amount, self.model.schema.targets[0]))

    def answers(self, found: Evidence) -> Iterator[Panel]:
        for target, values in zip(self.model.schema.targets[:MOST_TARGETS], found.answers.T, strict=False):
            yield residuals.histogram(f"predicted {target.name}", values, target)

    def fit(self, found: Evidence, targets: Floats) -> Iterator[Panel]:
        names, intervals = self.model.targets, self.model.intervals
        if names[1:] and "accuracy" in found.scores:  # the book's way with classes: one 1 among 0s
            counts = np.zeros((len(names), len(names)), np.int64)
            np.add.at(counts, (targets.argmax(axis=1), found.answers.argmax(axis=1)), 1)
            yield from (confusion.matrix(names, counts), confusion.mistakes(names, counts))
        if names[1:]:
            yield residuals.by_target(found, self.model.schema.targets)
        if intervals:
            ends = intervals.around(self.model, found.sources, found.answers, USUAL_LEVEL)
        for k, target in enumerate(self.model.schema.targets[:MOST_TARGETS]):
            if (known := ~np.isnan(targets[:, k])).any():
                actual, predicted = targets[known, k], found.answers[known, k]
                yield from residuals.scatters(target, actual, predicted)
                if intervals:
                    yield from residuals.coverage(target, actual, predicted, *ends[known, :, k].T)

    def surfaces(self, surface: Surface) -> Iterator[Chart]:
        span = 3 if self.model.targets[1:] else 4
        for k, name in enumerate(self.model.targets[:MOST_TARGETS]):
            axes, every = new_axes(span), np.r_[surface.answers[..., k].ravel(), surface.targets[:, k]]
            scale = Normalize(every.min(), every.max())
            drawn = surface.shade(axes, surface.answers[..., k], SHADES, scale)
            legend = axes.figure.colorbar(drawn, aspect=30).ax
            legend.set_frame_on(False)
            duration_ticks(legend.yaxis, self.model.schema.targets[k])
            yield surface.chart(
                axes, SHADES(scale(surface.targets[:, k])), f"The predicted {name}.", span=span
            )

    def effects(self, found: list[effects.Effect], span: int) -> Iterator[Panel]:
        names = self.model.targets
        for k, name in enumerate(names[:MOST_TARGETS]):
            chosen = sorted(found, key=lambda effect: -effect.reach[k])[:3] if names[1:] else found
            # One scale for all of a target's charts, so that their slopes can be compared.
            usual = [np.quantile(effect.answers[..., k], [0.1, 0.9], axis=1).ravel() for effect in chosen]
            levels = np.concatenate([*usual, *(effect.means[:, k] for effect in chosen)])
            scale = effects.Scale(self.model.schema.targets[k], float(levels.min()), float(levels.max()))
            yield from (effects.panel(each, {k: name}, scale, span) for each in chosen)

    def errors(self, found: Evidence, targets: Floats) -> Iterator[Panel]:
        model, answers, names = self.model, found.answers, self.model.targets
        misses = np.abs(targets - answers) / [span_of(column) or 1 for column in targets.T]
        badness = np.fmax.reduce(misses, axis=1)
        unit, name = (spread(targets), "RMSE over that of guessing") if names[1:] else (1.0, "RMSE")
        losses = np.where(np.isnan(badness), np.nan, model.head.loss(answers, targets, unit))
        yield from errors.over_time(model, found, losses, name, root=True)

        verdicts = []
        for row in errors.worst(badness):
            k = int(np.nanargmax(misses[row]))
            actual, size = targets[row, k], span_of(targets[:, k])
            figures = {"Actual": actual, "Predicted": answers[row, k], "Residual": actual - answers[row, k]}
            cells = {
                heading: amount(model.schema.targets[k], value, size) for heading, value in figures.items()
            }
            verdicts.append(errors.Verdict(row, k, ({"Target": names[k]} if names[1:] else {}) | cells))
        note = "The largest errors" + (", as a share of each target's range." if names[1:] else ".")
        yield from errors.worst_rows(model, found, verdicts, note, "the answer")
