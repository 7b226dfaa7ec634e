"""Which columns matter: how much worse the answers get when one is shuffled (Breiman 2001)."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarule.data.sampling import sample_of
from deltarule.data.schema import Floats
from deltarule.errors import DataError, DataWarning
from deltarule.model.model import Model
from deltarule.model.network import parameter_count
from deltarule.model.prediction import ROW_COST
from deltarule.model.scores.numbers import spread
from deltarule.settings.reading import Reading

BUDGET = 60_000_000_000  # multiplications over all the columns: a second or so
TRIALS = (4, 10_000)  # the fewest and most shuffled rows for a column
AT_ONCE = 2**21  # numbers given to the predictor


def importance(model: Model, data: Any, *, reading: Reading, seed: int = 0) -> dict[str, float]:
    """`permutation_importance` on a sample of a path, frame or array, by name, in the inputs' order."""
    sample = sample_of(model.schema, data, reading, seed)
    for warning in sample.warnings:
        warnings.warn(warning, DataWarning, stacklevel=3)
    rises = permutation_importance(model, model.sources(sample.block), sample.targets, seed=seed)
    return dict(zip(model.inputs, rises.tolist(), strict=True))


def permutation_importance(
    model: Model, sources: Floats, targets: Floats | None = None, *, seed: int = 0
) -> Floats:
    """For each input of these rows, the fall in R², or for classes the rise in log loss.

    Without targets the model's own answers stand in for them, so the figure is how far the answers move.
    """
    head, width = model.head, sources.shape[1]
    if targets is not None:
        known = ~np.isnan(targets).all(axis=1)
        sources, targets = sources[known], targets[known]
    if not len(sources):
        raise DataError("importance needs some rows, and none here can be scored")
    answers = model.answer(sources)
    expected = answers if targets is None else head.expected(targets)
    unit = spread(expected, np.array(model.scaling.scale))

    # Each trial is a row with one input taken from a donor. Every input has the same trials.
    alike = (sources == sources[0]).all(axis=0) | np.isnan(sources).all(axis=0)
    varying = np.unique(model.owners[~alike])
    trials, rng = trial_count(model), np.random.default_rng(seed)
    rows, donors = (_shuffles(rng, len(sources), trials) for _ in range(2))

    def loss(answers: Floats) -> float:
        return float(head.loss(answers, expected[rows], unit).mean())

    rises, before = np.zeros(len(model.inputs)), loss(answers[rows])
    together = max(1, AT_ONCE // (trials * max(width, head.width)))
    for start in range(0, len(varying), together):
        inputs = varying[start : start + together]
        shuffled = np.tile(sources[rows], (len(inputs), 1, 1))
        for copy, j in zip(shuffled, inputs, strict=True):
            owned = np.flatnonzero(model.owners == j)
            copy[:, owned] = sources[donors[:, None], owned]
        after = model.answer(shuffled.reshape(-1, width)).reshape(len(inputs), trials, -1)
        rises[inputs] = [loss(changed) - before for changed in after]
    return rises


def trial_count(model: Model) -> int:
    """How many shuffled rows each column gets: fewer as the table and the model grow."""
    columns = max(1, sum(not column.constant for column in model.schema.inputs))
    affordable = min(BUDGET // (row_cost(model) * columns), AT_ONCE // max(columns, model.head.width))
    return int(np.clip(affordable, *TRIALS))


def row_cost(model: Model) -> int:
    """The work of one prediction, in multiplications."""
    return (
        sum(parameter_count(network.sizes) for network in model.networks)
        + 30 * len(model.features)
        + ROW_COST
    )


def _shuffles(rng: np.random.Generator, rows: int, count: int) -> NDArray[np.int64]:
    """Permutations end to end, so that a small table is shuffled many times."""
    return rng.permuted(np.tile(np.arange(rows), (-(-count // rows), 1)), axis=1).ravel()[:count]
