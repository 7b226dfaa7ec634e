"""What to expect of a smaller model: its teacher's estimate, less what it loses to the teacher.

The teacher's estimate comes from held-out rows. The loss is measured on the training rows, which both
have seen, the student by way of the teacher.
"""

import math
from typing import Any

import msgspec

from deltarule.model.intervals import Intervals

Scores = dict[str, Any]

SHARES = ("accuracy", "auc", "average_precision")  # these and r2 fall as a model gets worse
LOSSES = ("mae", "log_loss")
OF_EACH_CLASS = ("recall", "precision")  # too few rows stand behind them to be carried over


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


def widened(intervals: Intervals | None, names: list[str], full: Scores, own: Scores) -> Intervals | None:
    """The teacher's intervals, each by the ratio of the two estimates."""
    if not intervals or "by_target" not in own:
        return None
    errors = [[each["by_target"].get(name, each)["rmse"] for each in (own, full)] for name in names]
    targets = (
        msgspec.structs.replace(residuals, unit=residuals.unit * (after / before if before else 1))
        for residuals, (after, before) in zip(intervals.targets, errors, strict=True)
    )
    return Intervals(tuple(targets), intervals.rows)
