"""The features that auto's candidates may read, in groups. Each is bounded by the training range."""

import itertools
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from deltarule.data.kinds.calendar import TWO_YEARS, Calendar
from deltarule.data.kinds.category_effects import FREQUENCY
from deltarule.data.schema import OTHER, Floats
from deltarule.model.features import Feature
from deltarule.training.boosting import boost
from deltarule.training.encoding.features import ROUNDING, Survey, mean_and_deviation, quantile
from deltarule.training.encoding.outliers import between_fences

RAMP_GAIN, STEP_GAIN = 2.0, 3.0  # beside an indicator's size; large first sums give sharp features early
MOST_RAMPS = 240  # over all columns
FEWEST_RAMPS = 4  # for a column; fewer add nothing to the number itself
NARROWEST = 0.01  # of a column's interquartile range; a narrower ramp would give the model a huge slope
TREES, DEPTH, PRIOR_ROWS = 10, 3, 1.0
TREE_CELLS, FEWEST_TREE_ROWS, TREE_OUTPUTS = 2**17, 500, 4  # the trees look at no more, to save time
CLEAR_GAIN = 30.0  # in rows' worth of noise; chance seldom gives a split so much
MOST_STEPS = 16
TRIMMED, TRIMMED_ROWS = 0.02, 8  # at each end: the most as a fraction, and as rows
OVERSHOOT = 1.0  # deviations past the range, for smooth members; a few rows seldom reach a range's true ends


class Group(Enum):
    """In the order in which the features lie, so that most candidates read the first so many."""

    FLAGS = auto()  # an indicator for each category, and for each column's missing values
    NUMBERS = auto()  # scaled by their median and quartiles, and softly limited; target encodings too
    RAMPS = auto()  # a piecewise-linear encoding of each number
    IDENTIFIERS = auto()  # whole numbers as categories
    STEPS = auto()  # thresholds that boosted trees found
    UNSEEN = auto()  # flags of categories that training never saw
    STANDARD = auto()  # the numbers, scaled by their mean and deviation; they go a little past the range
    STRAIGHT = auto()  # the same, but stopping wherever the trend takes over


class Jumps(NamedTuple):
    steps: list[Feature]
    useful: set[int]  # the sources that the trees found a use for


class Inputs:
    def __init__(self, survey: Survey, fences: Floats) -> None:
        """Values past the fences, from `find_fences`, are left out of every range and scale."""
        self._survey, self._ordered = survey, list(survey.ordered)
        self._ends = list(zip(survey.lowest, survey.highest, strict=True))
        for j in np.flatnonzero(np.isfinite(fences).any(axis=0)):
            self._ordered[j] = values = between_fences(self._ordered[j], *fences[:, j])
            lowest, highest = np.where(np.isfinite(fences[:, j]), values[[0, -1]], self._ends[j]).tolist()
            self._ends[j] = lowest, highest
        self._keyed = {j: each for j, each in survey.lookups.items() if each.keys}
        self.numbers = [j for j in survey.numbers if j not in self._keyed]

    def plain(self, gain: float, *, constants: bool) -> list[Feature]:
        """One for each number and category, as a named method has."""
        features = self._survey.features("robust", gain, constants=constants)
        return [self._bounded(feature) for feature in features if feature.source not in self._keyed]

    def standard(self) -> Iterator[Feature]:
        for j in self.numbers:
            ordered = self._ordered[j]
            centre, spread = mean_and_deviation(ordered) if len(ordered) else (0.0, 0.0)
            if spread:
                feature = Feature(j, centre, 1 / spread, fill=(quantile(ordered, 0.5) - centre) / spread)
                yield self._bounded(feature, OVERSHOOT)

    def identifiers(self, gain: float) -> list[Feature]:
        survey = self._survey
        encodings = [
            self._bounded(survey.scaled(j, "robust").times(gain)) for j in survey.numbers if j in self._keyed
        ]
        commonest = survey.commonest(keyed=True)
        return encodings + [
            Feature(j, value, match=True) for j, values in commonest.items() for value in values
        ]

    def unseen(self, source: int) -> Feature:
        """The flag for a column of categories or identifiers. A blank counts too, if training had none."""
        for j, lookup in self._keyed.items():
            if lookup.source == source and lookup.name == FREQUENCY:
                return Feature(j, 0.0, match=True)
        return Feature(source, OTHER, match=True, fill=float(not self._survey.has_missing[source]))

    def ramps(self, count: int) -> list[Feature]:
        """Up to so many for each number, between its quantiles (Gorishniy et al. 2022, arXiv 2203.05556)."""
        count = min(count, MOST_RAMPS // max(len(self.numbers), 1))
        if count < FEWEST_RAMPS:
            return []
        # Over a year or two, a date's ramps would repeat those of its day of the year, and mislead later.
        seasonal = {
            d.source for d in self._survey.derived if isinstance(d, Calendar) and d.name == "day of year"
        }
        brief = {j for j in seasonal if np.ptp(self._ends[j]) < TWO_YEARS}
        return [
            _ramp(j, left, right).times(RAMP_GAIN)
            for j in self.numbers
            if j not in brief and len(knots := self._knots(j, count)) > 2
            for left, right in itertools.pairwise(knots)
        ]

    def jumps(self, expected: Floats) -> Jumps:
        """`expected` is a perfect network's output for each of the survey's rows."""
        sources = [j for j in range(len(self._ordered)) if j not in self._keyed]
        rows = np.random.default_rng(0).permutation(len(expected))[
            : max(FEWEST_TREE_ROWS, TREE_CELLS // len(sources))
        ]
        values, targets = self._survey.sources[np.ix_(rows, np.array(sources))], np.nan_to_num(expected[rows])
        targets = targets[:, np.argsort(-targets.var(axis=0), kind="stable")[:TREE_OUTPUTS]]
        targets -= targets.mean(axis=0)
        gains = defaultdict[tuple[int, float, float], float](float)
        stages = boost(
            values,
            lambda total: targets - total,
            np.ones(len(rows)),
            trees=TREES,
            depth=DEPTH,
            prior=PRIOR_ROWS,
        )
        for split in (split for stage in stages for split in stage.splits):
            gains[sources[split.column], split.left, split.right] += split.gain
        copies = len(rows) / len({row.tobytes() for row in values})  # of each row, which add no evidence
        clear = sorted(
            (split for split, gain in gains.items() if gain > CLEAR_GAIN * copies),
            key=lambda split: -gains[split],
        )
        steps = []
        for j, left, right in clear:
            if j in self.numbers and self._ends[j][0] <= left < right <= self._ends[j][1]:
                slack = max(0.0, self._narrowest(j, left) - (right - left)) / 2
                steps.append(_ramp(j, left - slack, right + slack).times(STEP_GAIN))
        return Jumps(steps[:MOST_STEPS], {source for source, _, _ in clear})

    def trimmed(self, ramps: Iterable[Feature], sources: Container[int]) -> Iterator[Feature]:
        """Those on these sources level off a few rows short of each end of the training range."""
        for ramp in ramps:
            if (j := ramp.source) not in sources:
                yield ramp
                continue
            ordered, half = self._ordered[j], ramp.high / ramp.scale
            skipped = min(TRIMMED_ROWS, int(TRIMMED * len(ordered)))
            left = max(ramp.centre - half, float(ordered[skipped]))
            right = min(ramp.centre + half, float(ordered[-1 - skipped]))
            if right - left > min(half, self._narrowest(j, left)):
                yield _ramp(j, left, right).times(2 * ramp.high)

    def _bounded(self, feature: Feature, margin: float = 0.0) -> Feature:
        """A network is given nothing past the training range, where it could predict anything."""
        if feature.match or not feature.scale:
            return feature
        ends = ((end - feature.centre) * feature.scale for end in self._ends[feature.source])
        low, high = (min(max(end, feature.low), feature.high) for end in ends)
        return feature._replace(low=low - margin, high=high + margin)

    def _knots(self, j: int, count: int) -> list[float]:
        ordered = self._ordered[j]
        if not len(ordered):
            return []
        knots = self._spaced(j, _quantiles(ordered, count))
        if len(knots) <= count // 2:  # one value, such as 0, fills most rows: cut the others finely too
            others = ordered[ordered != quantile(ordered, 0.5)]
            if len(others) >= 10 * count:
                knots = self._spaced(j, knots + _quantiles(others, count))
        return knots

    def _spaced(self, j: int, values: Iterable[float]) -> list[float]:
        """In order, without those that are all but the same as the one before."""
        knots: list[float] = []
        for value in sorted(values):
            if not knots or value - knots[-1] > self._narrowest(j, knots[-1]):
                knots.append(value)
        return knots

    def _narrowest(self, j: int, left: float) -> float:
        """Of a ramp that starts here. Amounts that span many powers of ten need narrow ones near 0."""
        spread = self._survey.spread(j)
        return NARROWEST * (left if self._ends[j][0] >= 0 and ROUNDING * spread < left < spread else spread)


def _ramp(source: int, left: float, right: float) -> Feature:
    """From -1/2 up to left, to 1/2 from right on."""
    return Feature(source, left / 2 + right / 2, 1 / (right - left), low=-0.5, high=0.5)


def _quantiles(ordered: Floats, count: int) -> list[float]:
    return [quantile(ordered, k / count) for k in range(count + 1)]
