"""Which columns matter: how much worse the answers get when one is shuffled (Breiman 2001)."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarule.data.sampling import sample_of
from deltarule.data.schema import Floats
from deltarule.engine.simd.threads import Team, one_blas_thread, usable_cores
from deltarule.errors import DataError, DataWarning
from deltarule.model.features import Runs
from deltarule.model.network import SLICE, Passes, parameter_count
from deltarule.model.prediction import ROW_COST
from deltarule.model.scores.numbers import spread
from deltarule.model.trained import Trained
from deltarule.settings.reading import Reading

BUDGET = 60_000_000_000  # multiplications over all the columns: a second or so
TRIALS = (4, 10_000)  # the fewest and most shuffled rows for a column
UNIT_COST = 200  # of a sum that NumPy works out, in multiplications
AT_ONCE = 8192  # shuffled rows that a thread takes
NO_INPUT = -1  # to be shuffled, for the loss to compare with


def importance(model: Trained, data: Any, *, reading: Reading, seed: int = 0) -> dict[str, float]:
    """`permutation_importance` on a sample of a path, frame or array, by name, in the inputs' order."""
    sample = sample_of(model.schema, data, reading, seed)
    for warning in sample.warnings:
        warnings.warn(warning, DataWarning, stacklevel=3)
    rises = permutation_importance(model, model.sources(sample.block), sample.targets, seed=seed)
    return dict(zip(model.inputs, rises.tolist(), strict=True))


def permutation_importance(
    model: Trained, sources: Floats, targets: Floats | None = None, *, seed: int = 0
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
    unit = spread(expected, model.spreads)

    # Each trial is a row with one input taken from a donor. Every input has the same trials.
    alike = (sources == sources[0]).all(axis=0) | np.isnan(sources).all(axis=0)
    varying = np.unique(model.owners[~alike])
    trials, rng = trial_count(model), np.random.default_rng(seed)
    rows, donors = (_shuffles(rng, len(sources), trials) for _ in range(2))
    shuffler = (_Shuffler if model.device else _QuickShuffler)(model, sources, rows, donors)

    def losses(inputs: list[int]) -> list[float]:
        return [float(head.loss(each, expected[rows], unit).mean()) for each in shuffler.answers(inputs)]

    shuffled, together = [NO_INPUT, *varying.tolist()], max(1, AT_ONCE // trials)
    with one_blas_thread, Team(usable_cores()) as team:
        found = team.map(losses, [shuffled[at : at + together] for at in range(0, len(shuffled), together)])
    rises, (before, *after) = np.zeros(len(model.schema.inputs)), np.concatenate(found)
    rises[varying] = np.subtract(after, before)
    return rises


class _Shuffler:
    """Answers to some rows, each with one input taken from its donor."""

    def __init__(
        self, model: Trained, sources: Floats, rows: NDArray[np.int64], donors: NDArray[np.int64]
    ) -> None:
        self.model, self.sources, self.rows, self.donors = model, sources, rows, donors

    def answers(self, inputs: list[int]) -> Iterable[Floats]:
        """With each of these inputs shuffled in turn."""
        own, given = self.sources[self.rows], self.sources[self.donors]
        return (self.model.answer(np.where(self.model.owners == j, given, own), 1) for j in inputs)


class _QuickShuffler(_Shuffler):
    """It works out again only the shuffled input's terms of the first sums, so is not for a chip."""

    def __init__(
        self, model: Trained, sources: Floats, rows: NDArray[np.int64], donors: NDArray[np.int64]
    ) -> None:
        super().__init__(model, sources, rows, donors)
        self._encoded = model.features.encode(sources, model.networks[0].precision)
        self._features = Runs(model.feature_owners).members()
        self._offsets = model.trend.offsets(sources)
        self._flags = model.flags.encode(sources) if model.fallback else np.zeros((len(sources), 0))
        with one_blas_thread:
            self._sums = [self._encoded @ each.weights[0] + each.biases[0] for each in model.networks]
        self._uppers = [network.narrowed([0]) for network in model.networks]  # with no room for the inputs

    def answers(self, inputs: list[int]) -> Iterable[Floats]:
        model, rows, donors = self.model, self.rows, self.donors
        groups = [self._features.get(j, rows[:0]) for j in inputs]
        changes = [
            self._encoded[donors[:, None], each] - self._encoded[rows[:, None], each] for each in groups
        ]
        outputs = np.zeros((len(inputs), len(rows), model.head.width))
        every_share = np.stack([self._shares(j).T for j in inputs], axis=1)  # [networks, inputs, rows]
        for network, upper, shares, start in zip(
            model.networks, self._uppers, every_share, self._sums, strict=True
        ):
            if not shares.any():
                continue
            weights = network.weights[0]
            sums = start[rows] + [
                change @ weights[each] for change, each in zip(changes, groups, strict=True)
            ]
            passes, flat = Passes(upper, SLICE), sums.reshape(-1, sums.shape[-1])
            own = [passes.from_sums(flat[at : at + SLICE]).copy() for at in range(0, len(flat), SLICE)]
            outputs += shares[..., None] * np.concatenate(own).reshape(outputs.shape)
        for j, answers in zip(inputs, model.scaling.limited(outputs), strict=True):
            if model.trend:
                moved = np.equal(model.trend.sources, j)
                answers += np.where(moved, self._offsets[donors], self._offsets[rows]) @ model.trend.slopes
            yield model.scaling.floored(answers)

    def _shares(self, shuffled: int) -> Floats:
        """[rows, networks]. A row falls back if its donor's category is unseen."""
        model = self.model
        if not model.fallback:
            return np.broadcast_to(model.shares, (len(self.rows), len(model.shares)))
        moved = model.feature_owners[list(model.fallback.flags)] == shuffled
        flags = np.where(moved, self._flags[self.donors], self._flags[self.rows])
        return np.where(flags.any(axis=1, keepdims=True), model.fallback.shares, model.shares)


def trial_count(model: Trained) -> int:
    """How many shuffled rows each column gets: fewer as the table and the model grow."""
    columns = max(1, sum(not column.constant for column in model.schema.inputs))
    first = 0 if model.device else 1  # of the layers that are worked out for each trial
    cost = sum(parameter_count(each.sizes[first:]) + UNIT_COST * each.sizes[1] for each in model.networks)
    return int(np.clip(BUDGET // ((cost + UNIT_COST * model.head.width + ROW_COST) * columns), *TRIALS))


def _shuffles(rng: np.random.Generator, rows: int, count: int) -> NDArray[np.int64]:
    """Permutations end to end, so that a small table is shuffled many times."""
    return rng.permuted(np.tile(np.arange(rows), (-(-count // rows), 1)), axis=1).ravel()[:count]
