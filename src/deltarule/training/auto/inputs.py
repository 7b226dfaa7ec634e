"""The features of auto's networks. Each network reads a run of neighbouring ones."""

from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.data.kinds.date import TWO_YEARS, Calendar
from deltarule.data.schema import Floats
from deltarule.data.store import Span
from deltarule.model.features import Feature, Features
from deltarule.training.auto.linear import MOST_FEATURES
from deltarule.training.auto.trees import grow_trees
from deltarule.training.encoding.features import Survey
from deltarule.training.encoding.statistics import Statistics

RAMP_GAIN, STEP_GAIN = 2.0, 3.0
MOST_RAMPS = 240  # over all columns


class Inputs(NamedTuple):
    features: Features  # after those that networks read come the straight numbers of a linear member
    plain: Span  # a feature for each number and category
    ramped: Span  # those, and ramps
    every: Span  # and steps too
    telling: Span  # all the features of the columns that trees found useful


def lay_out(
    data: Dataset, statistics: Statistics, expected: Floats, gain: float, cuts: int, *, unlike: bool
) -> Inputs:
    """`expected` is a perfect model's output for the data's sample. `cuts` counts a number's ramps."""
    survey = Survey(data, statistics)
    plain = [_bounded(feature, survey) for feature in survey.features("robust", gain, constants=not cuts)]
    ramps = _ramps(survey, statistics, cuts)
    if not unlike:
        whole = 0, len(plain + ramps)
        return Inputs(Features(plain + ramps), whole, whole, whole, whole)
    steps, telling = grow_trees(survey, expected)
    runs = [
        [feature for feature in part if (feature.source in telling) == tells]
        for part, tells in ((ramps, False), (plain, False), (plain, True), (ramps, True))
    ]
    runs += [[step.times(STEP_GAIN) for step in steps]]
    ends = list(accumulate(map(len, runs)))
    straight = [survey.scaled(source, "standard") for source in survey.numbers if len(plain) <= MOST_FEATURES]
    return Inputs(
        Features(chain(*runs, straight)), (ends[0], ends[2]), (0, ends[3]), (0, ends[4]), (ends[1], ends[4])
    )


def _bounded(feature: Feature, survey: Survey) -> Feature:
    """A network is given nothing past the training range, where it could answer anything."""
    if feature.match or not feature.scale:
        return feature
    ends = (survey.lowest[feature.source], survey.highest[feature.source])
    low, high = (np.clip((end - feature.centre) * feature.scale, feature.low, feature.high) for end in ends)
    return feature._replace(low=float(low), high=float(high))


def _ramps(survey: Survey, statistics: Statistics, count: int) -> list[Feature]:
    count = min(count, MOST_RAMPS // max(len(survey.numbers), 1))
    # Over a year or two, ramps on a date would only repeat those on its day of the year, and mislead later.
    seasonal = {
        each.source
        for each in statistics.derived
        if isinstance(each, Calendar) and each.name == "day of year"
    }
    brief = {j for j in seasonal if survey.highest[j] - survey.lowest[j] < TWO_YEARS}
    cut = [j for j in survey.numbers if count > 3 and j not in brief]
    return [ramp.times(RAMP_GAIN) for j in cut for ramp in survey.ramps(j, count)]
