"""What a model remembers of its training."""

from dataclasses import dataclass, field
from typing import Any

from deltarule.engine.layout import Array
from deltarule.settings.training import Plan


@dataclass(frozen=True, kw_only=True)
class Curves:
    """Average errors in the targets' units, by cycle. A long run keeps evenly spaced cycles and the last."""

    cycles: list[int] = field(default_factory=list)
    training: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)  # empty without validation rows

    def __post_init__(self) -> None:
        if len(self.training) != len(self.cycles) or len(self.validation) not in (0, len(self.cycles)):
            raise ValueError("its curves differ in length")


@dataclass(frozen=True, kw_only=True)
class Record:
    """How a model was trained, and how that went. Plain values only."""

    data: str  # the training file's name, or what stood for one
    options: dict[str, Any]  # the keywords of `train` that the user gave
    plan: Plan
    patterns: int
    cycles: int
    stopped: str  # "tolerance", "cycle limit", "converged" or "interrupted"
    total_error: float
    average_error: float
    seconds: float
    curves: Curves
    best_cycle: int | None  # the one kept, if validation rows chose
    notes: list[str]  # what was left out, scaled or chosen, a line each
    # The scores that `test` can be expected to give, or nothing.
    estimate: dict[str, Any] = field(default_factory=dict)  # on rows like the training rows
    estimate_later: dict[str, Any] = field(default_factory=dict)
    estimate_new_groups: dict[str, Any] = field(default_factory=dict)
    plans: tuple[Plan, ...] = ()  # of each member that was trained, if they differ


@dataclass(frozen=True, kw_only=True)
class RunState:
    """What --resume needs beside the record."""

    fingerprint: str  # of the training rows
    numbers: dict[str, Any]  # plain values
    arrays: dict[str, Array]  # flat, float32 or float64
