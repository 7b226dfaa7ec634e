"""What every head has. The defaults are for an output to each target column."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import Floats, Schema
from deltarule.errors import UsageError
from deltarule.model.scores import ClassScores, NumberScores
from deltarule.settings.wording import listed


@dataclass(frozen=True)
class Head(ABC):
    """Answers are [rows, width]. Targets are [rows, target columns], as a reader gives them."""

    schema: Schema
    class_counts: tuple[float, ...] = ()  # in training, where there are classes and that is known
    threshold: float | None = None  # of two classes, the rarer is the answer from this probability up
    link: ClassVar[str]  # the engine's name for the last layer's function
    metric: ClassVar[str] = "rmse"  # the score that `loss` adds up to
    span: ClassVar[float] = np.inf  # of the link's outputs
    numeric: ClassVar[bool] = True  # whether an answer is in its target's units

    @cached_property
    def names(self) -> list[str]:
        """Of the outputs."""
        return list(self.schema.outputs)

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def purpose(self) -> str:
        return f"regress: predict the number{'s' if self.width > 1 else ''} {listed(self.names)}"

    @property
    def freedom(self) -> int:
        """How many of the outputs can move by themselves."""
        return self.width

    @property
    def rarer(self) -> int | None:
        """Of two classes, the one with fewer training rows, or the second if they tie."""
        return int(self.class_counts[1] <= self.class_counts[0]) if len(self.class_counts) == 2 else None

    def known(self, targets: Floats) -> NDArray[np.bool_]:
        """Which targets the model could learn from."""
        return ~np.isnan(targets)

    def expected(self, targets: Floats) -> Floats:
        """The answers of a perfect model."""
        return targets

    def with_threshold(self, threshold: float, typical: Floats) -> Head:
        """`typical` is the answer to a row with no values, which shows the rarer class of an older model."""
        raise UsageError("--threshold is for two classes, and this model predicts numbers")

    def answered(self, answers: Floats) -> NDArray[np.intp]:
        """[rows, target columns]: the output that holds each answer."""
        return np.broadcast_to(np.arange(self.width), answers.shape)

    def decide(self, answers: Floats) -> NDArray[Any]:
        """What `predict` gives."""
        return answers[:, 0] if answers.shape[1] == 1 else answers

    def loss(self, answers: Floats, expected: Floats, unit: Floats | float = 1.0) -> Floats:
        """Each row's loss, with each target measured in its unit. A missing target costs nothing."""
        misses = np.where(np.isnan(expected), 0.0, (answers - expected) / unit)
        return np.square(misses).mean(axis=1)

    @staticmethod
    @abstractmethod
    def through_link(outputs: Floats, errors: Floats) -> Floats:
        """Errors in the last layer's outputs as errors in its sums: the link's slope."""

    def scores(self) -> ClassScores | NumberScores:
        return NumberScores(self.names)
