"""What to expect of a smaller model: its teacher's estimate, less what it loses to the teacher.

The teacher's estimate comes from held-out rows. No real row is new to both, so the loss is measured on
rows whose targets are drawn as the teacher believes that they would fall.
"""

import math
from typing import Any

import numpy as np
from msgspec.structs import replace

from deltarule.data.schema import Floats
from deltarule.model.intervals import Intervals, Residuals
from deltarule.model.trained import Trained

Scores = dict[str, Any]

DRAWS = 4  # for each row
SHARES = ("accuracy", "auc", "average_precision")  # these and r2 fall as a model gets worse
LOSSES = ("mae", "log_loss")
OF_EACH_CLASS = ("recall", "precision")  # too few rows stand behind them to be carried over


def expected(estimate: Scores, teacher: Trained, student: Trained, sources: Floats) -> Scores:
    """One of the teacher's estimates, as it should be for the student."""
    if not estimate:
        return {}
    taught, own = (np.tile(model.answer(sources, 1), (DRAWS, 1)) for model in (teacher, student))
    targets, summaries = _drawn(taught, teacher, estimate), []
    for answers in (taught, own):
        scores = teacher.head.scores()
        scores.add(answers, targets)
        summaries.append(scores.summary())
    return shifted(estimate, *summaries)


def _drawn(answers: Floats, teacher: Trained, estimate: Scores) -> Floats:
    rng = np.random.default_rng(0)
    if not teacher.head.numeric:
        return (
            np.sum(answers[:, :-1].cumsum(axis=1) < rng.random((len(answers), 1)), axis=1, keepdims=True)
            * 1.0
        )
    if "accuracy" in estimate:  # every target was 0 or 1
        return (rng.random(answers.shape) < answers) * 1.0
    return answers + rng.normal(0, _rmse(estimate, teacher.targets), answers.shape)


def _rmse(estimate: Scores, targets: list[str]) -> list[float]:
    return [estimate.get("by_target", {}).get(name, estimate)["rmse"] for name in targets]


def shifted(estimate: Scores, teacher: Scores, student: Scores) -> Scores:
    """The last two are scores on the same rows. The student is never expected to do better."""
    scores = {name: value for name, value in estimate.items() if name not in OF_EACH_CLASS}
    for name in scores.keys() & teacher.keys() & student.keys():
        own, before, after = scores[name], teacher[name], student[name]
        if name == "by_target":
            scores[name] = {k: shifted(own[k], before[k], after[k]) for k in own if k in before}
        elif name == "rmse" and after > before:
            scores[name] = math.hypot(own, math.sqrt(after - before) * math.sqrt(after + before))
        elif name in LOSSES:
            scores[name] = own + max(after - before, 0)
        elif name in (*SHARES, "r2"):
            scores[name] = max(own + min(after - before, 0), -math.inf if name == "r2" else 0)
    return scores


def widened(teacher: Trained, student: Trained, full: Scores, own: Scores) -> Intervals | None:
    """The teacher's intervals, each by the ratio of the two estimates."""
    if not (intervals := teacher.intervals) or not own:
        return None
    pairs = zip(_rmse(own, teacher.targets), _rmse(full, teacher.targets), strict=True)
    ratios = [after / before if before else 1 for after, before in pairs]

    def wider(targets: tuple[Residuals, ...]) -> tuple[Residuals, ...]:
        return tuple(
            replace(each, unit=each.unit * ratio) for each, ratio in zip(targets, ratios, strict=True)
        )

    uncertainty = intervals.uncertainty
    if uncertainty:  # which is in the networks' units
        factors = np.divide(teacher.scaling.scale, student.scaling.scale)
        supports = (
            replace(each, effects=tuple((factors * each.effects).tolist())) for each in uncertainty.supports
        )
        uncertainty = replace(uncertainty, supports=tuple(supports))
    shifts = tuple(replace(shift, targets=wider(shift.targets)) for shift in intervals.shifts)
    return Intervals(wider(intervals.targets), intervals.rows, shifts, uncertainty)
