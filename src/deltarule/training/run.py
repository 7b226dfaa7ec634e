"""The cycle loop, for every method: order, stopping, the best weights, and the state to go on from."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.engine.layout import Array
from deltarule.engine.simd.threads import Team
from deltarule.errors import DataError, DivergenceError
from deltarule.model.model import Model
from deltarule.model.record import Curves, RunState
from deltarule.settings.training import Plan
from deltarule.training.appraisal import HeldOut, held_out_answers
from deltarule.training.chunks import Chunk, Chunks
from deltarule.training.learners.learner import Learner, Rprop, Step
from deltarule.training.learners.marquardt import Marquardt
from deltarule.training.progress import Progress

Result = TypeVar("Result")

LEARNERS: dict[str, type[Learner]] = {"backprop": Learner, "adam": Learner, "rprop": Rprop, "lm": Marquardt}
PER_CALL = (
    600_000_000  # multiplications in forward passes: a few hundredths of a second between Ctrl-C checks
)
WORTH_A_THREAD = 2_000_000
ROW_COST = 1500  # what a row costs beside its weights, in multiplications
MOST_POINTS = 1000  # on a curve
LARGEST_WEIGHT = 1e12


class Run:
    """The members learn in step with each other, so that they share each chunk of rows."""

    def __init__(
        self, model: Model, plan: Plan, data: Dataset, validation: Dataset | None, team: Team
    ) -> None:
        self.model, self.plan, self._team = model, plan, team
        self.chunks = Chunks(data, model, plan, plan.validation)
        self.held_out = (
            Chunks(validation, model, plan, 1) if validation else self.chunks if plan.validation else None
        )
        kind = LEARNERS[plan.method]
        self._batch = min(kind.slice_rows or plan.batch, data.rows)
        self.learners = [
            kind(network.copy(), plan, k, self._batch) for k, network in enumerate(model.networks)
        ]
        weights = len(model.networks[0].flat)
        if plan.method == "lm":
            weights *= weights * model.layers[-1] // 8
        self._row_cost = (weights + ROW_COST) * len(self.learners)

        self.stopped: str | None = None
        self.cycle = self._chunk = self._position = 0
        self._total, self._rows = 0.0, [0] * len(self.learners)  # so far in this cycle
        self._unvalidated = False  # the last cycle has yet to be scored on the validation rows
        self.error: float | None = None  # the last whole cycle's average
        self.validation_error: float | None = None
        self._curves, self._spacing = Curves(), 1

    def steps(self) -> Iterator[Progress]:
        """Train, pausing every few hundredths of a second. The run can be saved or left at any pause."""
        while self._unvalidated or not self._should_stop():
            if self._unvalidated:
                pauses = self._validate()
            elif self._chunk < self.chunks.count:
                pauses = self._advance()
            else:
                pauses = self._end_cycles(np.zeros(0))
            for _ in pauses:
                done = self.cycle + self._chunk / self.chunks.count + self._position / self.chunks.data.rows
                cycles = self.plan.cycles
                yield Progress(min(done / cycles, 1.0), self.cycle, cycles, self.error, self.validation_error)

    def _should_stop(self) -> bool:
        if self._within_tolerance(self.error):
            self.stopped = "tolerance"
        elif self.cycle >= self.plan.cycles:
            self.stopped = "cycle limit"
        elif all(learner.converged for learner in self.learners):
            self.stopped = "converged"
        return self.stopped is not None

    def _within_tolerance(self, error: float | None) -> bool:
        return error is not None and 0 < self.plan.tolerance >= error

    def _advance(self) -> Iterator[None]:
        plan, chunks, alone = self.plan, self.chunks, len(self.learners) == 1
        chunk = chunks.get(self._chunk, self.cycle)
        quota = max(1, PER_CALL // self._row_cost // self._batch) * self._batch
        laps, enough = 1, (plan.tolerance / chunks.unit) ** 2 if plan.tolerance else -1.0
        if chunks.count == 1 and not (self._position or self.held_out) and self.learners[0].can_lap:
            laps = max(1, min(quota // chunk.rows, plan.cycles - self.cycle)) if alone or enough < 0 else 1
        number = self.cycle * chunks.count + self._chunk
        step = Step(
            chunk, self._position, self._position + quota, laps, number, plan.cycles * chunks.count, enough
        )
        rows = laps * min(quota, chunk.rows)
        results = self._each(lambda learner: learner.learn(step, self._team if alone else None), rows)

        made = min(len(totals) for totals, _ in results)
        totals = sum(totals[:made] for totals, _ in results) + np.zeros(made)
        self._rows = [so_far + count for so_far, (_, count) in zip(self._rows, results, strict=True)]
        self._total += float(totals[-1])
        self._check_finite(self.cycle + 1 + int(np.isfinite(totals[:-1]).sum()))
        self._position += quota
        if self._position >= chunk.rows:
            self._chunk, self._position = self._chunk + 1, 0
        if self._chunk == chunks.count:
            yield from self._end_cycles(totals[:-1])
        else:
            yield

    def _each(self, task: Callable[[Learner], Result], rows: int) -> list[Result]:
        if rows * self._row_cost < WORTH_A_THREAD or self.plan.method == "lm":  # whose products have threads
            return [task(learner) for learner in self.learners]
        return self._team.map(task, self.learners)

    def _end_cycles(self, earlier_totals: Array) -> Iterator[None]:
        """Close the cycle just finished, and any before it that the same call made."""
        if not all(self._rows):
            raise DataError("--validation leaves no rows to learn from: give a smaller share")
        errors = self._average(np.append(earlier_totals, self._total), sum(self._rows))
        if not self._within_tolerance(errors[-1]) and not self.learners[0].can_lap:
            for learner, rows in zip(self.learners, self._rows, strict=True):
                yield from learner.end_cycle(rows, self.chunks)
            self._check_finite(self.cycle + 1)
        self.cycle, self.error = self.cycle + len(errors), float(errors[-1])
        self._chunk, self._total, self._rows = 0, 0.0, [0] * len(self.learners)
        self._unvalidated = self.held_out is not None
        if self._unvalidated and self.plan.averaging:
            for learner in self.learners:
                learner.follow(self.cycle)
        if not self._unvalidated:
            self._extend_curves(errors)
            yield

    def _validate(self) -> Iterator[None]:
        sums = np.zeros((len(self.learners), 5))
        for index, chunk in enumerate(self.held_out or ()):
            if index:
                yield
            sums += self._each(partial(_held_out_score, chunk), len(chunk.split(0)[1]) // 3)
        loss, weight, squares, weighted_squares, rows = sums.sum(axis=0).tolist()
        if rows:
            self.validation_error = float(self._average(squares, rows))
        if weight and self.plan.keep_best:
            # All the members' rows together are a steadier judge than each one's own. Log-loss would
            # punish an overconfidence that calibration is about to mend.
            for learner in self.learners:
                learner.keep_if_best((weighted_squares if self.plan.calibrate else loss) / weight, self.cycle)
        self._unvalidated = False
        self._extend_curves(np.array([self.error]))
        yield

    def _extend_curves(self, errors: Array) -> None:
        """errors are those of the latest cycles."""
        while self.cycle > MOST_POINTS * self._spacing:
            self._spacing *= 2
            self._curves = Curves(**{name: points[1::2] for name, points in vars(self._curves).items()})
        first = self.cycle + 1 - len(errors)
        for cycle in range(first + -first % self._spacing, self.cycle + 1, self._spacing):
            self._plot(self._curves, cycle, float(errors[cycle - first]))

    def _plot(self, curves: Curves, cycle: int, error: float) -> None:
        curves.cycles.append(cycle)
        curves.training.append(error)
        if self.validation_error is not None:
            curves.validation.append(self.validation_error)

    def _average(self, total: Any, rows: float) -> Any:
        return self.chunks.unit * np.sqrt(total / rows)

    def _check_finite(self, cycle: int) -> None:
        flats = [learner.network.flat for learner in self.learners]
        if not (math.isfinite(self._total) and all(max(w.max(), -w.min()) < LARGEST_WEIGHT for w in flats)):
            cures = [f"a --rate below {self.plan.rate:g}"] if self.plan.rate else []
            cures += ["less --momentum"] if self.plan.method == "backprop" and self.plan.momentum else []
            cures += ["--scale auto"] if all(feature.scale == 1 for feature in self.model.features) else []
            raise DivergenceError(
                f"training diverged in cycle {cycle}: try {', or '.join(cures) or '--decay'}"
            )

    def error_so_far(self) -> float | None:
        """The last whole cycle's average error or, in the first cycle, the average over its rows so far."""
        if self.error is None and any(self._rows):
            return float(self._average(self._total, sum(self._rows)))
        return self.error

    def curves(self) -> Curves:
        curves = Curves(**{name: list(points) for name, points in vars(self._curves).items()})
        if self.error is not None and self.cycle % self._spacing:
            self._plot(curves, self.cycle, self.error)
        return curves

    def result(self) -> Model:
        return replace(self.model, networks=tuple(learner.result() for learner in self.learners))

    def held_out_answers(self) -> HeldOut | None:
        return held_out_answers(self.result(), self.held_out) if self.held_out else None

    _REMEMBERED = (
        "cycle",
        "_chunk",
        "_position",
        "_total",
        "_rows",
        "error",
        "validation_error",
        "_spacing",
        "_unvalidated",
    )

    def state(self) -> RunState:
        numbers = {name.lstrip("_"): getattr(self, name) for name in self._REMEMBERED}
        numbers["members"] = [dict(learner.numbers) for learner in self.learners]
        arrays = {
            f"{k} {name}": a for k, learner in enumerate(self.learners) for name, a in learner.state().items()
        }
        return RunState(fingerprint=self.chunks.data.fingerprint, numbers=numbers, arrays=arrays)

    def restore(self, state: RunState, curves: Curves) -> None:
        """Go on from `state`, having been given the parts from `result`."""
        for name in self._REMEMBERED:
            setattr(self, name, _same_kind(state.numbers[name.lstrip("_")], getattr(self, name)))
        if self._chunk > self.chunks.count or not self._spacing:
            raise ValueError("its place is outside the data")
        points = (self.cycle - self._unvalidated) // self._spacing
        self._curves = Curves(**{name: values[:points] for name, values in vars(curves).items()})
        if points and bool(curves.validation) != (self.validation_error is not None):
            raise ValueError("its curves do not match its errors")
        members = _same_kind(state.numbers["members"], [learner.numbers for learner in self.learners])
        for k, learner in enumerate(self.learners):
            learner.numbers = members[k]
            prefix = f"{k} "
            learner.restore(
                {n.removeprefix(prefix): a for n, a in state.arrays.items() if n.startswith(prefix)}
            )


def _same_kind(saved: Any, fresh: Any) -> Any:
    """A copy of a saved value, if it has the form of a new run's. None stands for a float to come."""
    if isinstance(fresh, dict) and isinstance(saved, dict):
        return {name: _same_kind(saved[name], value) for name, value in fresh.items()}
    if isinstance(fresh, list) and isinstance(saved, list):
        return [_same_kind(*pair) for pair in zip(saved, fresh, strict=True)]
    if saved is fresh is None or (
        isinstance(saved, float) and isinstance(fresh, float | None) and saved >= 0
    ):
        return saved
    if isinstance(saved, int) and isinstance(fresh, int) and 0 <= saved < 2**53:
        return saved
    raise ValueError(f"{saved!r} is out of place")


def _held_out_score(chunk: Chunk, learner: Learner) -> Array:
    return learner.score(chunk, chunk.split(learner.member)[1])
