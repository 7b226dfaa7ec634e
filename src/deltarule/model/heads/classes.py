"""One target column that holds each row's class, and a probability for each class."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import Floats
from deltarule.model.heads.head import Head
from deltarule.model.scores import ClassScores, log_loss


class Classes(Head):
    link = "softmax"
    metric = "log_loss"

    @cached_property
    def labels(self) -> NDArray[Any]:
        return np.array(self.schema.classes)

    @property
    def names(self) -> list[str]:
        return [str(label) for label in self.schema.classes or ()]

    def expected(self, targets: Floats) -> Floats:
        return np.where(np.isnan(targets), np.nan, targets == np.arange(len(self.labels)))

    def decide(self, answers: Floats) -> NDArray[Any]:
        return self.labels.take(answers.argmax(axis=1))

    def loss(self, answers: Floats, expected: Floats, unit: Floats | float = 1.0) -> Floats:
        return np.nansum(expected * log_loss(answers), axis=1)

    def through_link(self, outputs: Floats, errors: Floats) -> Floats:
        return outputs * (errors - (outputs * errors).sum(axis=1, keepdims=True))

    def scores(self) -> ClassScores:
        return ClassScores(self.schema)
