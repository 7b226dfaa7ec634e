"""From training rows to what the networks learn from: their features, their targets and their weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from deltarule.data.schema import Floats, Schema
from deltarule.model.ensemble import Ensemble
from deltarule.model.features import Features, Scaling
from deltarule.model.network import Network
from deltarule.model.trained import Trained
from deltarule.model.trend import Trend
from deltarule.training.encoding.outliers import Screen
from deltarule.training.encoding.statistics import Statistics


@dataclass(frozen=True)
class Encoder:
    schema: Schema
    features: Features
    scaling: Scaling
    statistics: Statistics
    trend: Trend = Trend()  # noqa: RUF009  (it is a tuple)
    screen: Screen | None = None

    @classmethod
    def of(cls, model: Ensemble, statistics: Statistics, screen: Screen | None = None) -> Encoder:
        return cls(model.schema, model.features, model.scaling, statistics, model.trend, screen)

    def targets(self, inputs: Floats, targets: Floats) -> Floats:
        """What the trend leaves of numbers, in the networks' units. Classes stay as they are.

        A row with an input that looks mistyped gets missing numbers, and so teaches nothing.
        """
        if self.schema.classes:
            return targets
        left = self.scaling.to_network(targets - self.trend.of(inputs))
        if self.screen:
            left[self.screen.suspects(inputs, targets)] = np.nan
        return left

    def model(self, networks: tuple[Network, ...], **more: Any) -> Trained:
        derived = self.statistics.derived
        return Trained(
            self.schema, self.features, self.scaling, networks, derived=derived, trend=self.trend, **more
        )
