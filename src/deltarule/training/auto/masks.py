"""Hiding a row's category, so that a network learns what to predict for one that it has never seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from deltarule.data.schema import OTHER, Block, Floats
from deltarule.engine.layout import Array
from deltarule.training.auto.targets import known_mean
from deltarule.training.chunks import View
from deltarule.training.encoding.encoder import Encoder
from deltarule.training.encoding.features import Survey

MOST_MASKS = 6  # columns; each takes its turn, and more would leave each too few rows
WORTH_A_MASK = 0.01  # of the targets' variance, that must lie between a column's categories
UNMASKED = 2  # rows that are learnt as they are, for each that is masked


@dataclass(frozen=True)
class Mask:
    """What becomes of a row's features when one of its categories is unseen."""

    flag: int  # the feature that says so
    values: Array  # for every feature, with NaN where it stays as it is


def masked_view(reads: Array, masks: Sequence[Mask]) -> View:
    if not masks:
        return View(reads)
    overlays = np.array([mask.values[reads] for mask in masks])
    return View(reads, np.vstack([overlays, np.full((UNMASKED * len(masks), len(reads)), np.nan)]))


def worth_masking(survey: Survey, expected: Floats) -> list[int]:
    """The columns of categories or identifiers that tell most about the targets."""
    columns = {j for j, column in enumerate(survey.schema.inputs) if column.labels}
    columns |= {each.source for each in survey.lookups.values()}
    targets = np.nan_to_num(expected - known_mean(expected))
    whole, between_groups = np.square(targets).sum() + 1e-300, {}
    for j in sorted(columns):
        _, groups, sizes = np.unique(survey.sources[:, j], return_inverse=True, return_counts=True)
        sums = np.array([np.bincount(groups, target) for target in targets.T])
        between_groups[j] = np.sum(sums**2 / sizes) / whole - (len(sizes) - 1) / len(targets)
    best = sorted(between_groups, key=lambda j: -between_groups[j])[:MOST_MASKS]
    return [j for j in best if between_groups[j] > WORTH_A_MASK]


def mask_for(encoder: Encoder, sample: Block, flag: int) -> Mask:
    """For the column that this feature is the flag of."""
    features, derived, inputs = encoder.features, encoder.statistics.derived, len(encoder.schema.inputs)
    source = features[flag].source
    j, row = source if source < inputs else derived[source - inputs].source, sample.pick([0])
    row = row._replace(inputs=row.inputs.astype(float))
    labelled = bool(encoder.schema.inputs[j].labels)
    row.inputs[0, j] = OTHER if labelled else 0.5  # identifiers are whole
    sources = np.column_stack([row.inputs, *(each.of(row, encoder.schema) for each in derived)])
    own = {k for k, each in enumerate(derived, inputs) if each.source == j}
    tells = [f.source in own or (f.source == j and (labelled or f.match)) for f in features]
    return Mask(flag, np.where(tells, features.encode(sources)[0], np.nan))
