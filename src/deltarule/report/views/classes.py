"""The page for a classifier."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from matplotlib.colors import to_rgba_array

from deltarule.data.schema import Floats
from deltarule.model.description.scores import Scores, is_uneven, rarest
from deltarule.model.scores import log_loss
from deltarule.model.spelling import brief
from deltarule.model.trained import Trained
from deltarule.report.canvas import new_axes
from deltarule.report.evidence import Evidence
from deltarule.report.figures import (
    COLOURS,
    MOST_LINES,
    Bars,
    Chart,
    Headline,
    Panel,
    Tile,
    bars,
    colour,
    number,
)
from deltarule.report.panels import chances, confusion, effects, errors, residuals
from deltarule.report.panels.surface import Surface

MOST_CURVES = 4  # classes in one chart of an input's effect


@dataclass(frozen=True)
class ClassView:
    model: Trained
    nouns = "class", "classes"
    importance = "rise in log loss"

    def tiles(self, scores: Scores) -> Iterator[Tile]:
        if is_uneven(scores):
            k = rarest(scores)
            precision, recall, whose = (
                scores["precision"][k],
                scores["recall"][k],
                f"“{self.model.head.names[k]}”",
            )
            if "threshold" in scores:
                precision, recall = scores["threshold_precision"], scores["threshold_recall"]
                whose += f" at a threshold of {scores['threshold']:g}"
            yield Tile("AUC", f"{scores['auc']:.3f}", "0.5 by guessing")
            yield Tile("Precision", "–" if precision is None else f"{precision:.1%}", f"for {whose}")
            yield Tile("Recall", f"{recall:.1%}", f"for {whose}")
        yield Tile(
            "Accuracy",
            f"{scores['accuracy']:.1%}",
            f"{scores['baseline_accuracy']:.1%} for the commonest class",
        )
        if not is_uneven(scores):
            yield Tile(
                "Log loss", number(scores["log_loss"], max(1, scores["log_loss"])), "0 is sure and right"
            )

    def headline(self, estimate: Scores) -> Headline:
        if is_uneven(estimate):
            return Headline("AUC", "auc", "{:.3f}".format)
        return Headline("accuracy", "accuracy", "{:.1%}".format)

    def answers(self, found: Evidence) -> Iterator[Panel]:
        names = self.model.head.names
        counts = np.bincount(found.answers.argmax(axis=1), minlength=len(names))
        shown = np.argsort(-counts, kind="stable")[:MOST_LINES]
        texts = [f"{count:,}" for count in counts[shown]]
        lengths = bars([names[k] for k in shown], counts[shown].astype(float), texts, 0, int(counts.max()))
        yield Bars(title="Commonest answers", note="The number of rows.", bars=lengths)
        yield residuals.histogram("confidence in the answer", found.answers.max(axis=1))

    def fit(self, found: Evidence, targets: Floats) -> Iterator[Panel]:
        names, counts, known = (
            self.model.head.names,
            np.array(found.scores["confusion"]),
            ~np.isnan(targets[:, 0]),
        )
        yield from chances.rankings(names, found.answers[known], targets[known, 0], found.scores)
        yield confusion.matrix(names, counts)
        yield chances.calibration(found.answers[known], targets[known, 0])
        if len(names) > confusion.NARROW:
            yield confusion.mistakes(names, counts)

    def surfaces(self, surface: Surface) -> Iterator[Chart]:
        axes, names = new_axes(4), self.model.head.names
        palette = to_rgba_array([*map(colour, range(len(names))), "white"])  # the last is for OTHER
        picture = palette[surface.answers.argmax(axis=2)]
        picture[..., 3] = 0.45 * surface.answers.max(axis=2) ** 2
        surface.shade(axes, picture)
        fills, key = palette[surface.targets[:, 0].astype(int)], list(zip(COLOURS, names, strict=False))
        yield surface.chart(axes, fills, "Paler where the model is less sure.", span=4, key=key)

    def effects(self, found: list[effects.Effect], span: int) -> Iterator[Panel]:
        names, rarer = self.model.head.names, self.model.head.rarer
        for effect in found:
            moved = np.argsort(-effect.reach, kind="stable")[: 1 if effect.column.labels else MOST_CURVES]
            shown = sorted(moved.tolist()) if names[2:] else [len(names) - 1 if rarer is None else rarer]
            yield effects.panel(effect, {k: f"p({names[k]})" for k in shown}, None, span)

    def errors(self, found: Evidence, targets: Floats) -> Iterator[Panel]:
        model, answers, head = self.model, found.answers, self.model.head
        chance = (answers * head.expected(targets)).sum(axis=1)
        yield from errors.over_time(model, found, log_loss(chance), "log loss", root=False)

        verdicts = []
        for row in errors.worst(-chance):
            actual, k = brief(model.schema.targets[0], targets[row, 0]), int(answers[row].argmax())
            cells = {"Actual": actual, "Its probability": f"{chance[row]:.2%}", "Predicted": head.names[k]}
            verdicts.append(errors.Verdict(row, k, cells))
        note = "The rows whose actual class was given the least probability."
        yield from errors.worst_rows(model, found, verdicts, note, "the predicted class's probability")
