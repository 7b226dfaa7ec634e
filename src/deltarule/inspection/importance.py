"""Which columns matter: how much worse the answers get when one is shuffled (Breiman 2001)."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarule.data.sampling import sample_of
from deltarule.data.schema import Floats
from deltarule.errors import DataError, DataWarning
from deltarule.model.model import Model
from deltarule.model.network import parameter_count
from deltarule.model.prediction import ROW_COST, Predictor
from deltarule.settings.reading import Reading

BUDGET = 60_000_000_000  # multiplications over all the columns: a second or so
TRIALS = (4, 10_000)  # the fewest and most shuffled rows for a column
AT_ONCE = 2**21  # numbers given to the predictor


def importance(model: Model, data: Any, *, reading: Reading, seed: int = 0) -> dict[str, float]:
    """`permutation_importance` on a sample of a path, frame or array, by name, in the inputs' order."""
    sample = sample_of(model.schema, data, reading, seed)
    for warning in sample.warnings:
        warnings.warn(warning, DataWarning, stacklevel=3)
    rises = permutation_importance(model, sample.inputs, sample.targets, seed=seed)
    return dict(zip(model.inputs, rises.tolist(), strict=True))


def permutation_importance(
    model: Model, inputs: Floats, targets: Floats | None = None, *, seed: int = 0
) -> Floats:
    """For each column of these raw rows, the fall in R², or for classes the rise in log loss.

    Without targets the model's own answers stand in for them, so the figure is how far the answers move.
    """
    predictor, width = Predictor(model), inputs.shape[1]
    if targets is not None:
        known = ~np.isnan(targets).any(axis=1)
        inputs, targets = inputs[known], targets[known]
    if not len(inputs):
        raise DataError("importance needs some rows, and none here can be scored")
    answers = predictor(inputs)[0]
    loss = _loss(model, answers, targets)

    # Each trial is a row with one value taken from a donor. Every column has the same trials.
    alike = (inputs == inputs[0]).all(axis=0) | np.isnan(inputs).all(axis=0)
    varying = np.flatnonzero(~alike)
    trials, rng = trial_count(model), np.random.default_rng(seed)
    rows, donors = (_shuffles(rng, len(inputs), trials) for _ in range(2))

    rises, before = np.zeros(width), loss(answers[rows], rows)
    together = max(1, AT_ONCE // (trials * max(width, answers.shape[1])))
    for start in range(0, len(varying), together):
        columns = varying[start : start + together]
        shuffled = np.tile(inputs[rows], (len(columns), 1, 1))
        for copy, column in zip(shuffled, columns, strict=True):
            copy[:, column] = inputs[donors, column]
        after = predictor(shuffled.reshape(-1, width))[0].reshape(len(columns), trials, -1)
        rises[columns] = [loss(changed, rows) - before for changed in after]
    return rises


def trial_count(model: Model) -> int:
    """How many shuffled rows each column gets: fewer as the table and the model grow."""
    columns = max(1, sum(not column.constant for column in model.schema.inputs))
    affordable = min(BUDGET // (row_cost(model) * columns), AT_ONCE // max(columns, model.layers[-1]))
    return int(np.clip(affordable, *TRIALS))


def row_cost(model: Model) -> int:
    """The work of one prediction, in multiplications."""
    return len(model.networks) * parameter_count(model.layers) + 30 * len(model.features) + ROW_COST


def _shuffles(rng: np.random.Generator, rows: int, count: int) -> NDArray[np.int64]:
    """Permutations end to end, so that a small table is shuffled many times."""
    return rng.permuted(np.tile(np.arange(rows), (-(-count // rows), 1)), axis=1).ravel()[:count]


def _loss(model: Model, own: Floats, targets: Floats | None) -> Callable[[Floats, NDArray[np.int64]], float]:
    """The mean loss of answers to the given rows."""
    wanted = own if targets is None else targets
    if model.schema.classes:
        chances = own if targets is None else targets == np.arange(own.shape[1])
        return lambda answers, rows: float(-(chances[rows] * np.log(answers + 1e-15)).sum() / len(rows))
    scale = np.array(model.scaling.scale)  # so that squares neither overflow nor vanish
    spread = ((wanted - wanted[0]) / scale).std(axis=0)
    unit = scale * np.where(spread > 0, spread, 1)
    return lambda answers, rows: float(np.square((answers - wanted[rows]) / unit).mean())
