"""Which columns matter: how much worse the answers get when one is shuffled (Breiman 2001)."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarule.data.sampling import sample_of
from deltarule.data.schema import Floats
from deltarule.engine.simd.threads import Team, one_blas_thread, usable_cores
from deltarule.errors import DataError, DataWarning
from deltarule.model.model import Model
from deltarule.model.network import Passes, parameter_count
from deltarule.model.prediction import ROW_COST
from deltarule.model.scores.numbers import spread
from deltarule.settings.reading import Reading
from deltarule.training.setup import narrowed

BUDGET = 60_000_000_000  # multiplications over all the columns: a second or so
TRIALS = (4, 10_000)  # the fewest and most shuffled rows for a column
UNIT_COST = 200  # of a sum that NumPy works out, in multiplications
AT_ONCE, SLICE = 8192, 192  # shuffled rows: that a thread takes, and that go through a network together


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
    head = model.head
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
    encoded = model.features.encode(sources, model.networks[0].precision)
    owners = model.owners[model.features.array("source").astype(np.intp)]
    by_input = np.argsort(owners, kind="stable")
    features = np.split(by_input, np.searchsorted(owners[by_input], np.arange(1, len(model.inputs))))

    uppers = [narrowed(network, (0, 1)) for network in model.networks]  # with no room for the inputs

    def losses(groups: list[NDArray[np.intp]]) -> list[float]:
        """With each group of features shuffled. Only their terms of the first sums are worked out again."""
        changes = [encoded[donors[:, None], group] - encoded[rows[:, None], group] for group in groups]
        outputs = np.zeros((len(groups) * trials, head.width))
        for network, upper, share, start in zip(model.networks, uppers, model.shares, starts, strict=True):
            weights = network.weights[0]
            sums = start[rows] + [
                change @ weights[each] for change, each in zip(changes, groups, strict=True)
            ]
            passes, flat = Passes(upper, SLICE), sums.reshape(len(outputs), -1)
            for at in range(0, len(flat), SLICE):
                outputs[at : at + SLICE] += share * passes.from_sums(flat[at : at + SLICE])
        after = model.scaling.to_user(outputs).reshape(len(groups), trials, -1)
        return [float(head.loss(each, expected[rows], unit).mean()) for each in after]

    groups, together = [by_input[:0], *(features[j] for j in varying)], max(1, AT_ONCE // trials)
    with one_blas_thread, Team(usable_cores()) as team:
        starts = team.map(lambda network: encoded @ network.weights[0] + network.biases[0], model.networks)
        found = team.map(losses, [groups[at : at + together] for at in range(0, len(groups), together)])
    rises, (before, *after) = np.zeros(len(model.inputs)), np.concatenate(found)
    rises[varying] = np.subtract(after, before)
    return rises


def trial_count(model: Model) -> int:
    """How many shuffled rows each column gets: fewer as the table and the model grow."""
    columns = max(1, sum(not column.constant for column in model.schema.inputs))
    cost = sum(parameter_count(each.sizes[1:]) + UNIT_COST * each.sizes[1] for each in model.networks)
    return int(np.clip(BUDGET // ((cost + UNIT_COST * model.head.width + ROW_COST) * columns), *TRIALS))


def _shuffles(rng: np.random.Generator, rows: int, count: int) -> NDArray[np.int64]:
    """Permutations end to end, so that a small table is shuffled many times."""
    return rng.permuted(np.tile(np.arange(rows), (-(-count // rows), 1)), axis=1).ravel()[:count]
