"""What a trained model is made of. Training makes these, and the model file keeps them."""

from dataclasses import dataclass, field
from typing import Any

from deltarule.data.features import Features, Scaling
from deltarule.data.schema import Schema
from deltarule.engine.layout import Array
from deltarule.network import Network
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
    estimate: dict[str, float]  # on validation rows: "rows", and "accuracy" and "log_loss" or "rmse" and "r2"
    notes: list[str]  # what was left out, scaled or chosen, a line each


@dataclass(frozen=True, kw_only=True)
class RunState:
    """What --resume needs beside the record."""

    fingerprint: str  # of the training rows
    numbers: dict[str, Any]  # plain values
    arrays: dict[str, Array]  # flat, float32 or float64


@dataclass(frozen=True, eq=False, repr=False)
class Parts:
    schema: Schema
    features: Features
    scaling: Scaling
    networks: tuple[Network, ...]  # alike in all but their weights; their outputs are averaged
    record: Record | None = None  # None for the book's weights files
    state: RunState | None = None

    @property
    def layers(self) -> tuple[int, ...]:
        return self.networks[0].sizes

    @property
    def inputs(self) -> list[str]:
        return [column.name for column in self.schema.inputs]

    @property
    def targets(self) -> list[str]:
        return [column.name for column in self.schema.targets]

    @property
    def task(self) -> str:
        return self.schema.task

    @property
    def unscaled(self) -> bool:
        """Whether numbers go in and come out as they are."""
        plain = all((f.centre, f.scale, f.softness) == (0, 1, 0) for f in self.features if not f.match)
        return plain and self.scaling == Scaling.unchanged(self.layers[-1])
