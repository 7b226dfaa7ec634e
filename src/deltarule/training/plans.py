"""Each method's defaults, and how the user's options override them."""

import math
from dataclasses import fields, replace
from typing import Any

from deltarule.data.dataset import Dataset
from deltarule.model.network import parameter_count
from deltarule.settings.training import BOOK_RATE, Plan, Training

FEWEST_TO_VALIDATE = 300  # rows
FEWEST_TO_JUDGE = 30  # rows; with fewer, held-out rows say little
MOST_HELD_OUT = 20_000  # rows


def between(low: int, value: float, high: int) -> int:
    return round(min(max(low, value), high))


def plan_for(method: str, data: Dataset, options: Training, **preferred: Any) -> Plan:
    """The method's defaults for this data; over them, what the caller prefers; over those, the options."""
    given = {f.name: value for f in fields(Plan) if (value := getattr(options, f.name, None)) is not None}
    given["method"] = method
    if options.layers:
        given["hidden"] = options.layers[1:-1]
    if not isinstance(given.get("validation", 0.0), float):  # the rows come from elsewhere
        given["validation"] = 0.0
    plan = Plan(**_defaults(method, data, options) | preferred | given)
    return replace(plan, hidden_rate=given.get("hidden_rate", plan.rate))


def _defaults(method: str, data: Dataset, options: Training) -> dict[str, Any]:
    rows, inputs, outputs = data.rows, data.schema.input_units, len(data.schema.outputs)
    share = 0.0 if rows < FEWEST_TO_VALIDATE else min(0.1, MOST_HELD_OUT / rows)
    if method == "backprop":
        hidden, cycles = (between(8, inputs + outputs, 64),), between(3, 500_000 / rows, 50_000)
        return {"hidden": hidden, "activation": "sigmoid", "cycles": cycles, "rate": BOOK_RATE}
    if method == "rprop":
        return {"hidden": (32,), "activation": "tanh", "cycles": 1000, "rate": 0.01, "validation": share}
    if method == "lm":
        width, weights = 2, between(40, rows * outputs / 4, 400)
        while parameter_count((inputs, width + 1, (width + 1) * 2 // 3, outputs)) <= weights:
            width += 1
        sizes = width, max(2, width * 2 // 3)
        return {"hidden": sizes, "activation": "tanh", "cycles": 200, "evidence": options.decay is None}
    batch = options.batch or min(rows, 2 ** between(5, math.log2(rows) / 2 + 0.5, 9))
    return {
        "hidden": (128, 128),
        "activation": "silu",
        # At least 2,500 updates; and fewer cycles as the rows pass a few hundred thousand.
        "cycles": max(between(3, 20_000_000 / rows, 60), round(2500 / -(-rows // batch))),
        "rate": 0.003,
        "momentum": 0.9,
        "batch": batch,
        "scheduled": True,
        "shuffle": True,
        "validation": share,
    }
