"""Levenberg–Marquardt: Gauss–Newton steps, damped until they lower the error. All in float64."""

from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from deltarule.engine.layout import Array
from deltarule.engine.simd.threads import Team, one_blas_thread
from deltarule.engine.triangular import substitute
from deltarule.model.heads import HEADS
from deltarule.model.network import Network, Passes
from deltarule.settings.training import Plan
from deltarule.training.chunks import Chunk
from deltarule.training.learners.learner import Learner, Step

MOST_PARAMETERS = 2000  # a step's time grows with the cube of these, and its memory with the square
FIRST_DAMPING, LEAST_DAMPING, MOST_DAMPING = 1e-2, 1e-14, 1e6  # beside JᵀJ over the number of rows
FIRST_DECAY = 1e-9
CORRECTIONS = 2  # to each step, for the bend of the valley
REVIEW_EVERY = 10  # steps
STALLED = 0.995  # of the error at the last review
STARTS = 4
KEPT_ROWS = 4096  # up to so many, the slices are cut only once
WORTH_A_THREAD = 10_000_000  # multiplications in a slice's JᵀJ


class _Slice(NamedTuple):
    inputs: Array
    targets: Array
    roots: Array  # of each target's weight; 0 for a missing one


class _Jacobian:
    """J, each output's slope in each weight, for a slice of rows at a time. A thread needs its own."""

    def __init__(self, network: Network, trial: Network, most_rows: int) -> None:
        self._passes, self._trial_passes = Passes(network, most_rows), Passes(trial, most_rows)
        self._layers, self._through_link = len(network.matrices), HEADS[network.output].through_link
        count = len(network.packed())
        self._transposed, self._curvature = np.empty((count, most_rows)), np.empty((count, count))

    def normal_equations(self, rows: _Slice) -> tuple[Array, Array, Array]:
        """JᵀJ, which the next call overwrites, Jᵀe, and the errors e before they are weighted."""
        z = self._passes.forward(rows.inputs)
        errors = np.where(rows.roots > 0, rows.targets - z, 0.0)
        downhill = np.zeros(len(self._curvature))
        for k, only in enumerate(np.eye(z.shape[1])):
            self._passes.backward(self._through_link(z, only * rows.roots))
            transposed = self._fill(len(z))
            downhill += transposed @ (errors * rows.roots)[:, k]
            if k:
                self._curvature += transposed @ transposed.T
            else:
                np.matmul(transposed, transposed.T, out=self._curvature)
        return self._curvature, downhill, errors

    def at_trial(self, rows: _Slice, correct: bool) -> tuple[float, Array | float]:
        """The trial weights' squared error and, to correct them by, the present Jᵀ times their errors."""
        misses = (rows.targets - self._trial_passes.forward(rows.inputs)) * rows.roots
        loss = float(np.square(misses).sum())
        if not correct:
            return loss, 0.0
        self._passes.backward(self._through_link(self._passes.forward(rows.inputs), misses * rows.roots))
        return loss, np.concatenate([(inputs.T @ errors).ravel() for inputs, errors in self._factors()])

    def _factors(self) -> Iterator[tuple[Array, Array]]:
        """The inputs and errors [rows, units] whose products, in equation 7.5, go with each matrix."""
        for index in range(self._layers):
            yield self._passes.outputs(index, constant=True), self._passes.errors(index + 1)

    def _fill(self, rows: int) -> Array:
        start = 0
        for inputs, errors in self._factors():
            shape = inputs.shape[1], errors.shape[1]
            block = self._transposed[start : start + shape[0] * shape[1]].reshape(*shape, -1)
            np.multiply(inputs.T.copy()[:, None], errors.T.copy(), out=block[:, :, :rows])
            start += shape[0] * shape[1]
        return self._transposed[:, :rows]


def _solved(factor: Array, vector: Array) -> Array:
    solution = vector.copy()
    substitute(factor, solution)
    return solution


class Marquardt(Learner):
    """Minimises the mean squared error plus decay times the squared weights.

    Unless the plan fixes the decay, it is estimated from the data (MacKay 1992, "Bayesian
    interpolation"): near 0 for exact data, and enough to stop noisy data being fitted too closely.
    A descent that stalls is put by, and another starts from new weights; the best is kept.
    """

    full_batch = True
    slice_rows = 1024

    def __init__(self, network: Network, plan: Plan, member: int, batch: int, *, alone: bool = True) -> None:
        super().__init__(network, plan, member, batch, alone=alone)
        self.numbers.update(self._fresh(), starts=1, loss=0.0)
        self._trial = network.copy()
        self._jacobians: list[_Jacobian] = []
        self._team = Team(1)
        self._kept: tuple[Chunk | None, list[_Slice]] = None, []
        count = len(network.packed())
        self._curvature, self._downhill = np.zeros((count, count)), np.zeros(count)

    def _fresh(self) -> dict[str, float | None]:
        decay = FIRST_DECAY if self.plan.evidence else self.plan.decay
        return {"damping": FIRST_DAMPING, "decay": decay, "steps": 0, "reviewed": None, "reached": None}

    @property
    def converged(self) -> bool:
        return self.numbers["starts"] > STARTS

    def descend_once(self, *, trained: bool) -> None:
        """Never start again from new weights. With trained ones, estimate the decay at once."""
        self.numbers.update(starts=STARTS, steps=REVIEW_EVERY - 1 if trained else 0)

    def _memories(self) -> tuple[str, ...]:
        return ()

    def _slices(self, chunk: Chunk, rows: Array) -> Iterator[_Slice]:
        sizes, weights = self.network.sizes, chunk.patterns.weights
        inputs, targets = chunk.inputs(chunk.patterns.width), chunk.targets(sizes[-1])
        for start in range(0, len(rows), self.rule.batch):
            some = rows[start : start + self.rule.batch]
            missing, roots = np.isnan(targets[some]), np.sqrt(weights[some, None]) if len(weights) else 1.0
            yield _Slice(
                inputs[some, : sizes[0]], np.where(missing, 0.0, targets[some]), np.where(missing, 0.0, roots)
            )

    def _over_slices[Result](
        self, task: Callable[[_Jacobian, _Slice], Result], chunk: Chunk, rows: Array
    ) -> Iterator[tuple[_Slice, Result]]:
        """The task's result for each slice, in order, so that any number of threads gives the same sums."""
        slices = self._slices(chunk, rows)
        if len(chunk.split(self.member)[0]) == len(rows) <= KEPT_ROWS:
            if self._kept[0] is not chunk:
                self._kept = chunk, list(slices)
            slices = iter(self._kept[1])
        while group := list(islice(slices, self._team.size)):
            while len(self._jacobians) < len(group):
                self._jacobians.append(_Jacobian(self.network, self._trial, self.rule.batch))
            yield from zip(
                group,
                self._team.map(lambda pair: task(*pair), list(zip(self._jacobians, group, strict=False))),
                strict=True,
            )

    def learn(self, step: Step, team: Team | None) -> tuple[Array, int]:
        """Add these rows to JᵀJ and Jᵀe."""
        self._team = team if team and self._curvature.size * self.rule.batch >= WORTH_A_THREAD else Team(1)
        rows = step.chunk.split(self.member)[0][step.start : step.stop]
        total, unit = 0.0, step.chunk.patterns.unit[: self.network.sizes[-1]]
        with one_blas_thread:
            for some, (curvature, downhill, errors) in self._over_slices(
                _Jacobian.normal_equations, step.chunk, rows
            ):
                self._curvature += curvature
                self._downhill += downhill
                self.numbers["loss"] += float(np.square(errors * some.roots).sum())
                total += float(np.square(errors * unit).sum())
        return np.array([total]), len(rows)

    def _try(
        self, trial: Array, chunks: Iterable[Chunk], correct: bool
    ) -> Generator[None, None, tuple[float, Array]]:
        self._trial.unpack(trial)
        loss, pull, task = 0.0, np.zeros(len(trial)), partial(_Jacobian.at_trial, correct=correct)
        for chunk in chunks:
            for _, terms in self._over_slices(task, chunk, chunk.split(self.member)[0]):
                loss, pull = loss + terms[0], pull + terms[1]
            yield
        return loss, pull

    def end_cycle(self, rows: int, chunks: Iterable[Chunk]) -> Iterator[None]:
        with one_blas_thread:
            yield from self._step(rows, chunks)

    def _step(self, rows: int, chunks: Iterable[Chunk]) -> Iterator[None]:
        """Take one step. The damping changes as in Madsen, Nielsen and Tingleff 2004.

        The corrections reuse J, in the manner of geodesic acceleration (Transtrum and Sethna 2012).
        """
        if self.converged or not self._curvature.any():  # or its step was taken before an interruption
            self._curvature[:] = self._downhill[:] = self.numbers["loss"] = 0.0
            return
        weights, curvature = self.network.packed(), self._curvature / rows
        damping, decay, reached = self.numbers["damping"], self.numbers["decay"], self.numbers["loss"] / rows
        downhill, cost = self._downhill / rows - decay * weights, reached + decay * weights @ weights
        diagonal, growth, best, least = curvature.diagonal().copy(), 2.0, weights, cost
        while least == cost and damping < MOST_DAMPING:
            np.fill_diagonal(curvature, diagonal + decay + damping)
            try:
                factor = np.linalg.cholesky(curvature)
            except np.linalg.LinAlgError:  # rounding has outweighed the damping
                damping, growth = damping * growth, growth * 2
                continue
            change = _solved(factor, downhill)
            trial, last = weights + change, np.inf
            for left in range(CORRECTIONS, -1, -1):
                loss, pull = yield from self._try(trial, chunks, correct=left > 0)
                if not (trial_cost := loss / rows + decay * trial @ trial) < last:
                    break
                if (last := trial_cost) < least:
                    best, least, reached = trial, trial_cost, loss / rows
                if left:
                    pull = pull / rows - decay * trial - damping * (trial - weights)
                    trial = trial + _solved(factor, pull)
            if least < cost:
                ratio = min(1.0, (cost - least) / (change @ (downhill + damping * change) + 1e-300))
                damping = max(LEAST_DAMPING, damping * float(max(1 / 3, 1 - (2 * ratio - 1) ** 3)))
            else:
                damping, growth = damping * growth, growth * 2

        self.network.unpack(best)
        self.numbers.update(
            damping=float(damping), loss=0.0, reached=float(reached), steps=self.numbers["steps"] + 1
        )
        self._curvature[:] = self._downhill[:] = 0.0
        if least == cost or self.numbers["steps"] % REVIEW_EVERY == 0:
            self._review(curvature, diagonal, rows, stuck=least == cost)

    def _review(self, damped: Array, diagonal: Array, rows: int, stuck: bool) -> None:
        numbers, weights = self.numbers, self.network.packed()
        reached, before = numbers["reached"], numbers["reviewed"]
        numbers["reviewed"] = reached
        if stuck or (before is not None and STALLED * before < reached < before / STALLED):
            self._start_again()
        elif self.plan.evidence:
            determined = len(weights) - (damped.diagonal() - diagonal) @ np.linalg.inv(damped).diagonal()
            freedom = max(rows * self.network.sizes[-1] - determined, 1.0)
            numbers["decay"] = float(max(determined, 0) * reached / freedom / (weights @ weights))

    def _start_again(self) -> None:
        if not self.numbers["best_cycle"]:  # otherwise validation rows are choosing
            self.keep_if_best(self.numbers["reached"], 0)
        self.numbers["starts"] += 1
        if not self.converged:
            self.network.randomise(
                np.random.default_rng([self.plan.seed, self.member, self.numbers["starts"]])
            )
            self.numbers.update(self._fresh())

    def result(self) -> Network:
        numbers = self.numbers
        put_by, reached = numbers["best_loss"], numbers["reached"]
        if not numbers["best_cycle"] and put_by is not None and reached is not None and reached < put_by:
            return self.network.copy()
        return super().result()

    def state(self) -> dict[str, Array]:
        sums = {"curvature": self._curvature.ravel(), "downhill": self._downhill}
        return super().state() | (sums if self._curvature.any() else {})

    def restore(self, arrays: dict[str, Array]) -> None:
        super().restore(arrays)
        if "downhill" in arrays:
            self._curvature[:] = arrays["curvature"].reshape(self._curvature.shape)
            self._downhill[:] = arrays["downhill"]
