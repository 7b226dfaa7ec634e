"""Encoding a table for auto: its features, its trend, and the scale of its targets."""

from dataclasses import dataclass, replace

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.data.schema import Floats
from deltarule.engine.layout import Array
from deltarule.model.features import Feature, Features
from deltarule.model.heads import HEADS, Numbers
from deltarule.model.trend import Term, Trend
from deltarule.settings.training import Plan, Training
from deltarule.training.auto.candidates import Candidate
from deltarule.training.auto.inputs import Group, Inputs
from deltarule.training.auto.masks import Mask, mask_for, worth_masking
from deltarule.training.auto.targets import limited_scaling
from deltarule.training.auto.trend import find_trend
from deltarule.training.encoding.encoder import Encoder
from deltarule.training.encoding.features import Survey, learn_scaling
from deltarule.training.encoding.outliers import find_fences, screen_for
from deltarule.training.encoding.statistics import learn_statistics
from deltarule.training.plans import between

GAIN = 2.0  # on scaled numbers and on first weights: large sums give sharp features from the start
RAMPS, ROWS_PER_RAMP = (8, 24), 30  # for each number: the fewest and the most
RAMPS_FOR_CLASSES = 12  # a class tells less than a number, and cannot support more


@dataclass(frozen=True)
class EncodedTable:
    encoder: Encoder
    groups: list[Group]  # each feature's
    expected: Floats  # a perfect network's outputs for the data's sample
    useful: set[int]  # the sources that boosted trees found a use for
    masks: tuple[Mask, ...]

    def reads(self, candidate: Candidate) -> Array:
        """Its features. A selective candidate gets none if it would keep half, and so be like the others."""
        reads = np.flatnonzero([group in candidate.reads for group in self.groups])
        if not candidate.selective:
            return reads
        useful = reads[[self.encoder.features[k].source in self.useful for k in reads]]
        return useful if 2 * len(useful) < len(reads) else reads[:0]

    def overlap(self) -> tuple[Term, ...]:
        """The terms that begin at an end of an input's range, for as far as its standard feature goes."""
        pairs = zip(self.encoder.features, self.groups, strict=True)
        standard = {feature.source: feature for feature, group in pairs if group is Group.STANDARD}
        terms = []
        for term in self.encoder.trend:
            if term.is_hinge and (feature := standard.get(term.source)):
                low, high = (feature.centre + end / feature.scale for end in (feature.low, feature.high))
                terms.append(term._replace(low=max(term.low, low), high=min(term.high, high)))
        return tuple(term for term in terms if term.low < term.high and term.low <= term.centre <= term.high)


def gain_for(plan: Plan) -> float:
    return 1.0 if plan.activation in ("sigmoid", "tanh") else GAIN  # large sums would saturate them


def encode_table(
    data: Dataset, options: Training, plan: Plan, *, trend: bool, every_group: bool
) -> EncodedTable:
    """Without `every_group`, there are only the plain features and the ramps."""
    statistics, sample = learn_statistics(data, options.seed, thrifty=True), data.sample
    survey, numeric = Survey(data, statistics), plan.link == Numbers.link
    assert sample.targets is not None
    fences = find_fences(survey, sample.targets)
    inputs = Inputs(survey, fences)
    plain = inputs.plain(gain_for(plan), constants=bool(options.layers))
    count = (
        between(RAMPS[0], data.rows / ROWS_PER_RAMP, RAMPS[1])
        if data.class_counts is None
        else RAMPS_FOR_CLASSES
    )
    ramps = [] if options.layers else inputs.ramps(count)
    encoder = Encoder(data.schema, Features(plain + ramps), learn_scaling(data, "range"), statistics)
    if numeric:
        found = find_trend(sample, survey, Features(plain), Features(ramps), fences) if trend else Trend()
        screen = screen_for(found, sample, fences)
        encoder = replace(encoder, scaling=limited_scaling(data, screen), trend=screen.trend, screen=screen)
    elif data.schema.classes:
        encoder = replace(encoder, screen=screen_for(Trend(), sample, fences))
    expected = HEADS[plan.link](data.schema).expected(encoder.targets(sample.inputs, sample.targets))
    if not every_group:
        return EncodedTable(encoder, [Group.NUMBERS] * len(encoder.features), expected, set(), ())

    steps, useful = inputs.jumps(expected)
    standard = list(inputs.standard())
    # A network holds its last value past the range, so beside a trend that must not rest on a row or two.
    trending = {term.source for term in encoder.trend if term.acts_both_ways}
    parts: dict[Group, list[Feature]] = {
        Group.FLAGS: [f for f in plain if f.match or not f.scale],
        Group.NUMBERS: [f for f in plain if f.scale and not f.match],
        Group.RAMPS: list(inputs.trimmed(ramps, trending)),
        Group.IDENTIFIERS: inputs.identifiers(gain_for(plan)),
        Group.STEPS: list(inputs.trimmed(steps, trending)),
        Group.UNSEEN: [inputs.unseen(j) for j in worth_masking(survey, expected)],
        Group.STANDARD: standard,
        Group.STRAIGHT: [_up_to_the_trend(feature, encoder.trend) for feature in standard],
    }
    encoder = replace(encoder, features=Features(feature for part in parts.values() for feature in part))
    groups = [group for group, part in parts.items() for _ in part]
    masks = tuple(mask_for(encoder, sample, k) for k, group in enumerate(groups) if group is Group.UNSEEN)
    return EncodedTable(encoder, groups, expected, useful, masks)


def _up_to_the_trend(feature: Feature, trend: Trend) -> Feature:
    for term in (term for term in trend if term.source == feature.source):
        hinge = (term.centre - feature.centre) * feature.scale
        if term.acts_above:
            feature = feature._replace(high=max(feature.low, min(feature.high, hinge)))
        elif term.acts_below:
            feature = feature._replace(low=min(feature.high, max(feature.low, hinge)))
    return feature
