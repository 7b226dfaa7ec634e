"""The options to search, each as a step away from what `train` would choose for the data."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from deltarule.settings.training import Plan, Training

# The lowest and highest step of each option; 0 is the default. Steps count doublings, except that
# those of depth, dropout and momentum are added.
STEPS: dict[str, dict[str, tuple[float, float]]] = {
    "adam": {
        "width": (-1.5, 1),
        "depth": (-1.4, 1.4),
        "rate": (-2, 1.5),
        "batch": (-1, 1),
        "decay": (-3, 3),
        "dropout": (-0.2, 0.2),
        "cycles": (-1, 1.5),
    },
    "backprop": {
        "width": (-1, 3),
        "depth": (0, 1),
        "rate": (-3, 3),
        "momentum": (0, 0.9),
        "decay": (-3, 3),
        "cycles": (-2, 2),
    },
    "rprop": {"width": (-2, 2), "depth": (0, 1), "decay": (-3, 3), "cycles": (-2, 1)},
    "lm": {"width": (-1, 0.7), "depth": (-1, 1), "cycles": (-1, 1.5)},  # it estimates its own decay
}
# Where the default is no decay, a step up starts from here. Adam's is on a scale of its own.
SLIGHT_DECAY = {"adam": 0.02, "backprop": 1e-5, "rprop": 1e-5}
LM_MEMBERS = 3  # in place of the ensemble that auto would make of them


class Space:
    def __init__(self, default: Plan, given: Training, *, sampled: bool) -> None:
        self._plan, self._hidden = default, default.hidden
        fixed = set(given.given())
        unlike = default.method == "adam" and default.folds and not fixed & {"activation", "members"}
        if fixed & {"hidden", "layers"} or unlike:  # sizes would make auto's members alike
            fixed |= {"width", "depth"}
        if sampled:  # the best of these depends on the number of rows
            fixed |= {"batch", "cycles"}
        self.steps = {name: ends for name, ends in STEPS[self._plan.method].items() if name not in fixed}
        # Sizes that suit Levenberg–Marquardt must not be handed to another method.
        self._pinned: dict[str, Any] = {}
        if given.method == "auto" and self._plan.method == "lm":
            self._pinned = {"method": "lm"}
            if given.activation is None:  # auto's is not lm's own default
                self._pinned["activation"] = default.activation
            if given.members is None:
                self._pinned["members"] = LM_MEMBERS

    def options(self, steps: Mapping[str, float]) -> dict[str, Any]:
        """Keywords of `train`, rounded as a person would type them."""
        options = dict(self._pinned)
        if "width" in steps:
            options["hidden"] = self._sizes(steps["width"], steps["depth"])
        for name in (name for name in self.steps if name not in ("width", "depth")):
            usual, step = getattr(self._plan, name), steps[name]
            if name in ("dropout", "momentum"):
                options[name] = round(max(0.0, usual + step), 2)
            elif name in ("batch", "cycles"):
                options[name] = max(1, round(_two_digits(usual * 2**step)))
            elif name == "decay" and not usual:
                options[name] = _two_digits(SLIGHT_DECAY[self._plan.method] * 4**step) if step > 0 else 0.0
            else:
                options[name] = _two_digits(usual * 2**step)
        return options

    def _sizes(self, width: float, depth: float) -> tuple[int, ...]:
        """The default's outline, stretched over more or fewer layers."""
        usual = self._hidden or (8,)
        places = np.linspace(0, len(usual) - 1, max(1, len(usual) + round(depth)))
        sizes = np.interp(places, range(len(usual)), usual) * 2**width
        # Layers are padded to whole vectors, so a wide one may as well fill them.
        return tuple(16 * round(size / 16) if size > 48 else max(2, round(size)) for size in sizes.tolist())


def _two_digits(value: float) -> float:
    return float(f"{value:.2g}")
