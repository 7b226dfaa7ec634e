"""Rows like the training rows, in any number, for a teacher to answer."""

import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import Floats
from deltarule.model.trained import Trained

NEIGHBOURS = 12
AMONG = 3000  # rows at a time are searched for them
FEW_VALUES = 12  # a column with no more takes no values between them
REACH = -0.25, 0.75  # along the line to a neighbour
SWAPPED = 0.15  # of the inputs, which come from another neighbour


def made_up(model: Trained, sources: Floats, weights: Floats | None, count: int, seed: int) -> Floats:
    """Each is a training row moved towards one of its neighbours, with a few inputs from another.

    Categories, identifiers, dates and text are never blended, nor is a word among numbers. What is derived
    from an input goes with it.
    """
    rng, inputs, identifiers = np.random.default_rng(seed), len(model.inputs), model.identifiers
    near = _neighbours(model, sources, rng)
    own = rng.choice(len(sources), count, p=None if weights is None else weights / weights.sum())
    partner, donor = near[own, rng.integers(near.shape[1], size=(2, count))]
    ordered = np.sort(sources[:, :inputs], axis=0)
    blended = np.sum(ordered[1:] > ordered[:-1], axis=0) >= FEW_VALUES
    blended &= [
        column.kind.is_quantity and j not in identifiers for j, column in enumerate(model.schema.inputs)
    ]
    lowest, highest = np.fmin.reduce(sources), np.fmax.reduce(sources)

    rows, along = sources[own], rng.uniform(*REACH, (count, 1))
    there = sources[partner]
    moved = (rows + along * (there - rows)).clip(lowest, highest)
    is_number = ~np.isnan(sources)
    for j, column in enumerate(model.schema.inputs):
        is_number[:, j] &= ~np.isin(sources[:, j], column.stand_ins)
    between = blended[model.owners] & is_number[own] & is_number[partner]
    rows = np.where(between, moved, np.where(along > 0.5, there, rows))
    return np.where((rng.random((count, inputs)) < SWAPPED)[:, model.owners], sources[donor], rows)


def _neighbours(model: Trained, sources: Floats, rng: np.random.Generator) -> NDArray[np.intp]:
    """[rows, neighbours], by the distance between the rows' ranks in each column."""
    places = np.column_stack([_places(model, j, column) for j, column in enumerate(sources.T)])
    groups = np.array_split(rng.permutation(len(sources)), -(-len(sources) // AMONG))
    count = min(max(4, NEIGHBOURS // len(groups)), len(groups[-1]) - 1) + 1  # a row is its own nearest
    near = np.empty((len(sources), count), np.intp)
    for group in groups:
        x = places[group]
        far = np.square(x).sum(axis=1) / 2 - x @ x.T
        near[group] = group[np.argpartition(far, count - 1, axis=1)[:, :count]]
    return near


def _places(model: Trained, source: int, values: Floats) -> NDArray[np.float32]:
    """[rows, 1 or 2]. Categories have no order, so they are strewn round a circle."""
    if source < len(model.inputs) and model.schema.inputs[source].labels:
        angles = 2.4 * np.nan_to_num(values, nan=-2)
        return (np.column_stack([np.cos(angles), np.sin(angles)]) / 3).astype(np.float32)
    ordered = np.sort(values)
    ranks = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    return (ranks[:, None] / (2 * len(values))).astype(np.float32)
