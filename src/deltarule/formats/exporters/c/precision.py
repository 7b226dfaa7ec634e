"""A model in another precision than its own, and what that costs."""

from dataclasses import replace
from typing import Any

import numpy as np

from deltarule.data.schema import Block, Floats
from deltarule.errors import UsageError
from deltarule.formats.exporters.typical_rows import typical_rows
from deltarule.model.device.lowering import coarse_columns, lowered
from deltarule.model.device.program import refuse_text
from deltarule.model.trained import Trained
from deltarule.settings.wording import counted

SCORES = {"accuracy": "accuracy {:.2%}, against {:.2%}", "rmse": "RMSE {:.4g}, against {:.4g}"}


def at_precision(model: Trained, precision: str | None, data: Any) -> tuple[Trained, dict[str, Any]]:
    """Also `notes` and, if the precision is a lower one, its `cost`."""
    refuse_text(model, "C")
    own = model.device.precision if model.device else "double"
    if precision in (None, own):
        return model, {"notes": coarse_columns(model)}
    if precision == "double":
        return replace(model, device=None), {"notes": []}
    rows, label = typical_rows(model, data)
    if rows is None and precision == "int8":
        raise UsageError("int8 needs some typical rows, and this model keeps none: give --data FILE")
    sources = model.sources(rows) if isinstance(rows, Block) else rows
    lower = lowered(model, str(precision), np.zeros((0, 0)) if sources is None else sources)
    if sources is None:
        return lower, {"notes": [f"give --data FILE to see what {precision} costs", *coarse_columns(lower)]}
    before = model.answer(sources)
    after = lower.answer(lower.sources(rows) if isinstance(rows, Block) else sources)
    cost: dict[str, Any] = {
        "rows": len(sources),
        "rms_change": float(np.sqrt(np.square(after - before).mean())),
    }
    note = f"{precision} moves the answers by {cost['rms_change']:.2g} (RMS)"
    note += f" on {counted(len(sources), 'row')} {label}"
    if isinstance(rows, Block) and rows.targets is not None:
        cost |= {"before": _scores(model, before, rows.targets), "after": _scores(model, after, rows.targets)}
        key = "rmse" if model.head.numeric else "accuracy"
        note += ": " + SCORES[key].format(cost["after"][key], cost["before"][key])
    return lower, {"cost": cost, "notes": [note, *coarse_columns(lower)]}


def _scores(model: Trained, answers: Floats, targets: Floats) -> dict[str, float]:
    scores = model.head.scores()
    scores.add(answers, targets)
    return {name: value for name, value in scores.summary().items() if isinstance(value, float)}
