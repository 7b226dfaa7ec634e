"""The learning curve as a line of characters."""

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from deltarule.model.record import Curves

BARS, PLAIN_BARS = "▁▂▃▄▅▆▇█", "_.-~=+*#"
WIDTH = 30


def learning_curve(curves: Curves, encoding: str) -> str:
    """The validation rows' error if there is one, on a logarithmic scale. Empty without two cycles."""
    errors, whose = (curves.validation, "validation") if curves.validation else (curves.training, "training")
    if len(errors) < 2:
        return ""
    bars = BARS if BARS.encode(encoding, "ignore").decode(encoding) == BARS else PLAIN_BARS
    count = min(WIDTH, len(errors))
    shown = [errors[k * (len(errors) - 1) // (count - 1)] for k in range(count)]
    least = min((error for error in shown if error > 0), default=1.0)
    logs = [math.log(max(error, least)) - math.log(least) for error in shown]
    line = "".join(bars[round(log / (max(logs) or 1) * (len(bars) - 1))] for log in logs)
    return f"{line} {whose} error, {errors[0]:.4g} to {errors[-1]:.4g}"
