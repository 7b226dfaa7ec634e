"""What a model remembers of its training."""

import sys
from dataclasses import dataclass, field
from typing import Any

from deltarule.engine.layout import Array
from deltarule.settings.training import Plan


@dataclass(frozen=True, kw_only=True)
class Curves:
    """Average errors in the targets' units, by cycle. A long run keeps some of the cycles, and the last."""

    cycles: list[int] = field(default_factory=list)
    training: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)  # empty without validation rows

    def __post_init__(self) -> None:
        if len(self.training) != len(self.cycles) or len(self.validation) not in (0, len(self.cycles)):
            raise ValueError("its curves differ in length")


@dataclass(frozen=True, kw_only=True)
class Standing:
    """How one of auto's candidates did."""

    name: str
    method: str
    share: float  # its ensemble weight, over all of its members
    cycles: int  # that its members were kept at
    validation_error: float | None  # its own average error on held-out rows


@dataclass(frozen=True, kw_only=True)
class Record:
    """How a model was trained, and how that went. Plain values only."""

    data: str  # the training file's name, or what stood for one
    options: dict[str, Any]  # the keywords of `train` that the user gave
    plan: Plan  # of the first network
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
    candidates: tuple[Standing, ...] = ()  # all that auto tried

    @classmethod
    def of(
        cls, data: str, patterns: int, plan: Plan, cycles: int, stopped: str, average_error: float
    ) -> Record:
        """With no options, time, curves or notes."""
        return cls(
            data=data,
            options={},
            plan=plan,
            patterns=patterns,
            cycles=cycles,
            stopped=stopped,
            total_error=total_of(average_error, patterns),
            average_error=average_error,
            seconds=0.0,
            curves=Curves(),
            best_cycle=None,
            notes=[],
        )


def total_of(average_error: float, patterns: int) -> float:
    return min(average_error * average_error * patterns, sys.float_info.max)


@dataclass(frozen=True, kw_only=True)
class RunState:
    """What --resume needs beside the record."""

    fingerprint: str  # of the training rows
    numbers: dict[str, Any]  # plain values
    arrays: dict[str, Array]  # flat, float32 or float64
    overlap: bool = False  # the model that --from gave seemed to have learnt from these rows
