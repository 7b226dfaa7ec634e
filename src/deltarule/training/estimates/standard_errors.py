"""How far an estimate could be off by the luck of the held-out rows."""

from typing import Any

import numpy as np

from deltarule.model.heads import Head
from deltarule.training.held_out import HeldOut

BLOCKS = 20  # more would steady the standard errors, but each is scored apart
SCORES = ("rmse", "mae", "r2", "accuracy", "log_loss", "auc", "average_precision")


def estimate_from(held: HeldOut, head: Head) -> dict[str, Any]:
    """The scores, each with its standard error by the jackknife: leaving out a block of rows at a time.

    Rows of one cluster stay in one block.
    """
    clusters = np.arange(len(held.answers)) if held.clusters is None else held.clusters
    distinct, indices = np.unique(clusters, return_inverse=True, equal_nan=False)
    blocks = np.random.default_rng(0).permutation(len(distinct))[indices] % BLOCKS
    scores = held.scores(head)
    if len(distinct) < 2:
        return scores
    replicates = [held.pick(blocks != block).scores(head) for block in np.unique(blocks)]
    for name, own in scores.get("by_target", {}).items():
        own |= _errors(own, [each.get("by_target", {}).get(name, {}) for each in replicates])
    return scores | _errors(scores, replicates)


def _errors(scores: dict[str, Any], replicates: list[dict[str, Any]]) -> dict[str, float]:
    errors = {}
    for name in (name for name in SCORES if name in scores):
        if len(values := np.array([each[name] for each in replicates if name in each])) > 1:
            size = np.abs(values).max() or 1.0  # so that squares do not overflow
            error = np.std(values / size) * np.sqrt(len(values) - 1)
            errors[f"{name}_standard_error"] = min(float(error) * float(size), np.finfo(float).max.item())
    return errors
