"""The kinds of model that auto tries. docs/accuracy.md says what each is worth."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from deltarule.training.auto.inputs import Group

PLAIN = frozenset({Group.FLAGS, Group.NUMBERS})
SHARP = PLAIN | {Group.RAMPS, Group.STEPS}
EVERYTHING = SHARP | {Group.IDENTIFIERS}
SMOOTH = frozenset({Group.FLAGS, Group.STANDARD})
STRAIGHT = frozenset({Group.FLAGS, Group.STRAIGHT})


@dataclass(frozen=True)
class Candidate:
    name: str
    method: Literal["adam", "lm", "ridge"]
    reads: frozenset[Group]
    hidden: tuple[int, ...] = ()  # for lm, only their proportions
    small: tuple[int, ...] | None = None  # in place of those, for a small table
    settings: Mapping[str, Any] = field(default_factory=dict)  # of its Plan
    weights_per_row: float = 0.0  # lm's size, for each target
    most_weights: int = 0
    # A costly candidate is fitted only if a few lm members get within this multiple of the others' best loss.
    promise: float | None = None
    selective: bool = False  # it reads only the columns that boosted trees found a use for
    masked: bool = False  # it also learns to do without a category, for the rows that have an unseen one


# An option that shapes the networks leaves only the first.
CANDIDATES = [
    Candidate("deep", "adam", EVERYTHING, (128, 128, 64), small=(64, 64), settings={"rate": 0.008}),
    Candidate("noisy", "adam", EVERYTHING | {Group.UNSEEN}, (64, 48), settings={"noise": 0.3}, masked=True),
    Candidate(
        "plain", "adam", PLAIN, (80, 64, 48), small=(64, 48, 48), settings={"rate": 0.015, "decay": 0.02}
    ),
    Candidate("selective", "adam", SHARP, (64, 48), settings={"noise": 0.2}, selective=True),
    Candidate("smooth", "lm", SMOOTH, (1,), weights_per_row=0.6, most_weights=200, promise=1.1),
    Candidate("deep smooth", "lm", SMOOTH, (3, 2), weights_per_row=0.9, most_weights=400, promise=0.8),
    Candidate("linear", "ridge", STRAIGHT),
    Candidate("additive", "ridge", EVERYTHING),
]
