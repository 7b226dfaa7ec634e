"""Untrained models that take a teacher's place, and the largest of them that a budget holds."""

import itertools
from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from deltarule.data.schema import Floats
from deltarule.errors import UsageError
from deltarule.model.features import FAR, Feature, Features, Scaling
from deltarule.model.heads import Counts, Numbers
from deltarule.model.network import Network, parameter_count
from deltarule.model.trained import Trained
from deltarule.model.trend import Trend
from deltarule.training.device.budget import Budget
from deltarule.training.encoding.features import mean_and_deviation

MOST_WEIGHTS = 60_000  # more cannot be taught in seconds
WIDTHS = (*range(2, 8), *range(8, 32, 4), *range(32, 257, 8))  # whole blocks run fastest
LEAST_SCALE = 0.01  # of the teacher's


class Students:
    def __init__(self, teacher: Trained, sources: Floats, answers: Floats, budget: Budget) -> None:
        """The sources and the teacher's answers are those of some training rows."""
        self.budget, self._teacher = budget, teacher
        counts = teacher.head.link == Counts.link
        self._link, candidates = Numbers.link if counts else teacher.head.link, _candidates(teacher, sources)
        self._trend, self._scaling = Trend(), _scaling(teacher, Trend(), sources, answers)
        if self._least_flash(candidates) > budget.size:  # the least budget is known before any limits are
            self._scaling = self._scaling._replace(limits=())
        if (least := self._least_flash(candidates)) > budget.size:
            raise budget.refusal(self._smallest(candidates).values())
        if teacher.trend:  # exact in any precision, and right past the rows that a student is taught by
            without = self._trend, self._scaling
            self._trend, self._scaling = teacher.trend, _scaling(teacher, teacher.trend, sources, answers)
            if not self._affords(self._least_flash(candidates), least):
                self._trend, self._scaling = without
        candidates = [self._levelled(feature, sources) for feature in candidates]
        alone = {kind: budget.flash(model) for kind, model in self._smallest(candidates).items()}
        least = min(alone.values())
        self.features = [f for f in candidates if self._affords(alone[self._kind(f)], least)]

    def make(self, features: Sequence[Feature], hidden: tuple[int, ...], activation: str = "relu") -> Trained:
        teacher = self._teacher
        network = Network((len(features), *hidden, teacher.head.width), activation, self._link)
        read = {*(teacher.owners[feature.source] for feature in features), *self._trend.sources}
        ranges = tuple(seen if j in read else None for j, seen in enumerate(teacher.ranges))
        return Trained(
            teacher.schema,
            Features(features),
            self._scaling,
            (network,),
            derived=teacher.derived,
            trend=self._trend,
            ranges=ranges,
        )

    def largest(self, features: Sequence[Feature], depth: int, activation: str) -> Trained | None:
        """With this many hidden layers, which are widened in turn."""
        shapes = [
            (wide,) * k + (narrow,) * (depth - k)
            for narrow, wide in itertools.pairwise(WIDTHS)
            for k in range(depth)
        ]
        ends = len(features), self._teacher.head.width
        shapes = [each for each in shapes if parameter_count((ends[0], *each, ends[1])) <= MOST_WEIGHTS]
        shapes = shapes if depth else [()]
        held = bisect_right(
            shapes, False, key=lambda s: not self.budget.holds(self.make(features, s, activation))
        )
        return self.make(features, shapes[held - 1], activation) if held else None

    def _levelled(self, feature: Feature, sources: Floats) -> Feature:
        """A number stops at the ends of its range where the trend takes over, or the two would add up."""
        if (
            feature.source not in self._trend.sources
            or feature.match
            or feature.high < FAR
            or not feature.scale
        ):
            return feature
        values = sources[:, feature.source]
        low, high = (np.array([np.nanmin(values), np.nanmax(values)]) - feature.centre) * feature.scale
        return feature._replace(low=float(low), high=float(high))

    def _affords(self, flash: float, least: float) -> bool:
        """No one part's tables and code may take over half of what the smallest model leaves."""
        return 2 * flash <= least + self.budget.size

    def _kind(self, feature: Feature) -> tuple[int, bool]:
        """Features of one kind need the same tables and code."""
        return max(feature.source, len(self._teacher.inputs) - 1), feature.match

    def _smallest(self, features: list[Feature]) -> dict[tuple[int, bool], Trained]:
        """For each kind of feature, the smallest model that reads one."""
        examples = {self._kind(feature): feature for feature in features}
        return {kind: self.make([feature], ()) for kind, feature in examples.items()}

    def _least_flash(self, features: list[Feature]) -> float:
        return min(map(self.budget.flash, self._smallest(features).values()))


def _scaling(teacher: Trained, trend: Trend, sources: Floats, answers: Floats) -> Scaling:
    """For a student that has this trend: the teacher's, or none."""
    scaling, link = teacher.scaling, teacher.head.link
    if link not in (Numbers.link, Counts.link):
        return scaling
    centres, spreads = zip(*map(mean_and_deviation, (answers - trend.of(sources)).T), strict=True)
    # What an exact trend leaves is no more than rounding, which is not worth magnifying.
    scales = tuple(
        max(spread, LEAST_SCALE * abs(scale)) for spread, scale in zip(spreads, scaling.scale, strict=True)
    )
    floors = tuple(range(len(scales))) if link == Counts.link else scaling.nonnegative
    limits = scaling.limits
    if limits and not trend:  # they must take in all that the teacher's trend can add
        _, low, high = teacher.trend.limits
        ends = scaling.ends() + teacher.trend.extremes(low, high, len(scales))
        limits = tuple(map(tuple, np.nan_to_num(ends).T.tolist()))
    return Scaling(centres, scales, floors, limits)


def _candidates(teacher: Trained, sources: Floats) -> list[Feature]:
    """Each number, standardised; then the teacher's categories, flags and ramps. C holds no text."""
    usable = [
        f for f in teacher.features if not teacher.schema.inputs[teacher.owners[f.source]].kind.needs_text
    ]
    plain = []
    for source in sorted({*teacher.trend.sources, *(f.source for f in usable if f.scale and not f.match)}):
        values = sources[~np.isnan(sources[:, source]), source]
        centre, spread = mean_and_deviation(values) if len(values) else (0.0, 0.0)
        if spread:
            plain.append(
                Feature(source, centre, 1 / spread, fill=(float(np.median(values)) - centre) / spread)
            )
    others = [f for f in usable if f.match or not f.scale or f.is_ramp]
    if not (found := plain + others or usable):
        raise UsageError("--budget needs an input that is not free text, which C cannot hold")
    return found
