"""One target column that holds each row's class, and a probability for each class."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import OTHER, Floats
from deltarule.errors import UsageError
from deltarule.model.heads.head import Head
from deltarule.model.scores import ClassScores, log_loss
from deltarule.settings.wording import counted, listed


class Classes(Head):
    link = "softmax"
    metric = "log_loss"
    span = 1.0
    numeric = False

    @cached_property
    def labels(self) -> NDArray[Any]:
        return np.array(self.schema.classes)

    @property
    def purpose(self) -> str:
        classes = counted(self.width, "class", "classes")
        return f"classify {self.schema.targets[0].name} into {classes}: {listed(self.names)}"

    @property
    def freedom(self) -> int:
        return self.width - 1  # the last takes what the others leave

    def known(self, targets: Floats) -> NDArray[np.bool_]:
        return targets > OTHER

    def expected(self, targets: Floats) -> Floats:
        return np.where(np.isnan(targets), np.nan, targets == np.arange(len(self.labels)))

    def with_threshold(self, threshold: float, typical: Floats) -> Classes:
        if self.width != 2:
            raise UsageError(f"--threshold is for two classes, and this model has {self.width}")
        return replace(self, class_counts=self.class_counts or tuple(typical), threshold=threshold)

    def answered(self, answers: Floats) -> NDArray[np.intp]:
        if self.threshold is None or self.rarer is None:
            return answers.argmax(axis=1, keepdims=True)
        return np.where(answers[:, [self.rarer]] >= self.threshold, self.rarer, 1 - self.rarer)

    def decide(self, answers: Floats) -> NDArray[Any]:
        return self.labels.take(self.answered(answers)[:, 0])

    def loss(self, answers: Floats, expected: Floats, unit: Floats | float = 1.0) -> Floats:
        return np.nansum(expected * log_loss(answers), axis=1)

    @staticmethod
    def through_link(outputs: Floats, errors: Floats) -> Floats:
        return outputs * (errors - (outputs * errors).sum(axis=1, keepdims=True))

    def scores(self) -> ClassScores:
        return ClassScores(self)
