"""The cycle loop, for every method: order, stopping, the best weights, and the state to go on from."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.engine.layout import Array
from deltarule.engine.simd.threads import Team
from deltarule.errors import DataError, DivergenceError
from deltarule.model.model import Model
from deltarule.training.chunks import Chunk, Chunks
from deltarule.training.learners.learner import Learner, Rprop, Step
from deltarule.training.learners.marquardt import Marquardt
from deltarule.training.progress import History, Progress
from deltarule.training.saved_run import Place
from deltarule.training.setup import Setup, narrowed, widened

Result = TypeVar("Result")

LEARNERS: dict[str, type[Learner]] = {"backprop": Learner, "adam": Learner, "rprop": Rprop, "lm": Marquardt}
# In multiplications of forward passes.
PER_CALL = 600_000_000  # a few hundredths of a second between Ctrl-C checks
WORTH_A_THREAD = 2_000_000
ROW_COST = 1500  # what a row costs beside its weights
LARGEST_WEIGHT = 1e12
PATIENCE = 0.15  # of the cycles: how far past 1.5 times its best cycle a group may go


class Run:
    """The members learn in step with each other, so that they share each chunk of rows.

    Members with equal plans are judged and stopped together. The errors are the first such group's.
    """

    def __init__(self, setup: Setup, data: Dataset, validation: Dataset | None, team: Team) -> None:
        self.setup, self.plan, self._team = setup, setup.plan, team
        model, kind = setup.model, LEARNERS[setup.plan.method]
        self.chunks = Chunks(data, setup)
        self.held_out = self.chunks if self.plan.validation else None
        if validation:
            self.held_out = Chunks(validation, setup, apart=True)
        self._batch = min(kind.slice_rows or self.plan.batch, data.rows)
        self.learners = [
            kind(narrowed(network, plan.reads), plan, member, self._batch)
            for member, (network, plan) in enumerate(zip(model.networks, setup.plans, strict=True))
        ]
        self.groups = [
            [learner for learner in self.learners if learner.plan == plan]
            for plan in dict.fromkeys(setup.plans)
        ]
        weights = [len(learner.network.flat) for learner in self.learners]
        if self.plan.method == "lm":
            weights = [count * count * model.layers[-1] // 8 for count in weights]
        self._row_cost = sum(weights) + ROW_COST * len(weights)
        self.place = Place(rows=[0] * len(self.learners))
        self.history = History()
        self.stopped: str | None = None
        # Whoever drives the run may set these at any pause.
        self.most_cycles = self.plan.cycles  # before the next pause
        self.orders: Callable[[int, int], Array] | None = None  # [cycles, rows], from a cycle and a count

    def steps(self) -> Iterator[Progress]:
        """Train, pausing every few hundredths of a second. The run can be saved or left at any pause."""
        place, chunks, cycles = self.place, self.chunks, self.plan.cycles
        while place.unvalidated or not self._should_stop():
            if place.unvalidated:
                pauses = self._validate()
            elif place.chunk < chunks.count:
                pauses = self._advance()
            else:
                pauses = self._end_cycles(np.zeros(0))
            for _ in pauses:
                done = place.cycle + place.chunk / chunks.count + place.position / chunks.data.rows
                yield Progress(
                    min(done / cycles, 1.0), place.cycle, cycles, place.error, place.validation_error
                )

    def result(self) -> Model:
        features = len(self.setup.model.features)
        networks = tuple(widened(learner.result(), learner.plan.reads, features) for learner in self.learners)
        return replace(self.setup.model, networks=networks)

    def error_so_far(self) -> float | None:
        """The last whole cycle's average error or, in the first cycle, the average over its rows so far."""
        if self.place.error is None and self._leading_rows:
            return float(self._average(self.place.total, self._leading_rows))
        return self.place.error

    @property
    def _active(self) -> list[Learner]:
        return [learner for learner in self.learners if learner.member not in self.place.finished]

    @property
    def _leading_rows(self) -> int:
        return sum(self.place.rows[learner.member] for learner in self.groups[0])

    def _should_stop(self) -> bool:
        if self._within_tolerance(self.place.error):
            self.stopped = "tolerance"
        elif self.place.cycle >= self.plan.cycles:
            self.stopped = "cycle limit"
        elif all(learner.converged for learner in self._active):
            self.stopped = "converged"
        return self.stopped is not None

    def _within_tolerance(self, error: float | None) -> bool:
        return error is not None and 0 < self.plan.tolerance >= error

    def _advance(self) -> Iterator[None]:
        plan, place, chunks, alone = self.plan, self.place, self.chunks, len(self.learners) == 1
        chunk, active = chunks.get(place.chunk, place.cycle), self._active
        side_by_side = min(self._team.size, len(active))
        quota = max(1, PER_CALL * side_by_side // self._row_cost // self._batch) * self._batch
        cycles, enough = 1, (plan.tolerance / chunks.unit) ** 2 if plan.tolerance else -1.0
        # A small table makes many cycles in one call, unless something must happen between them.
        if chunks.count == 1 and not (place.position or active[0].full_batch) and (alone or enough < 0):
            unwatched = plan.stride - place.cycle % plan.stride if self.held_out else self.most_cycles
            cycles = max(1, min(quota // chunk.rows, plan.cycles - place.cycle, unwatched))
        orders = self.orders(place.cycle, cycles) if self.orders and chunks.count == 1 else None
        number, last = place.cycle * chunks.count + place.chunk, plan.cycles * chunks.count
        step = Step(
            chunk, place.position, place.position + quota, cycles, number, last, enough, orders, alone
        )

        teams = dict(zip(active, self._team.split([len(each.network.flat) for each in active]), strict=True))
        results = self._each(
            lambda each: each.learn(step._replace(chunk=chunk.window(each.plan.reads)), teams[each]),
            cycles * min(quota, chunk.rows),
        )
        totals = np.zeros(min(len(errors) for errors, _ in results))
        for learner, (errors, rows) in zip(active, results, strict=True):
            place.rows[learner.member] += rows
            totals += errors[: len(totals)] if learner.plan == plan else 0.0
        place.total += float(totals[-1])
        if not math.isfinite(place.total):
            raise self._divergence(place.cycle + 1 + int(np.isfinite(totals[:-1]).sum()))

        place.position += quota
        if place.position >= chunk.rows:
            place.chunk, place.position = place.chunk + 1, 0
        if place.chunk == chunks.count:
            yield from self._end_cycles(totals[:-1])
        else:
            yield

    def _each(self, task: Callable[[Learner], Result], rows: int) -> list[Result]:
        if rows * self._row_cost < WORTH_A_THREAD:
            return [task(learner) for learner in self._active]
        return self._team.map(task, self._active)

    def _end_cycles(self, earlier_totals: Array) -> Iterator[None]:
        """Close the cycle just finished, and any before it that the same call made."""
        place, active = self.place, self._active
        if not all(place.rows[learner.member] for learner in active):
            raise DataError("the validation rows leave none to learn from: give a smaller --validation share")
        leading = self._leading_rows
        errors = self._average(np.append(earlier_totals, place.total), leading or 1)
        if not self._within_tolerance(errors[-1] if leading else None):
            for learner in active:
                yield from learner.end_cycle(place.rows[learner.member], self.chunks)
        flats = (learner.network.flat for learner in active)
        if not all(max(weights.max(), -weights.min()) < LARGEST_WEIGHT for weights in flats):
            raise self._divergence(place.cycle + len(errors))
        place.cycle += len(errors)
        place.error = float(errors[-1]) if leading else place.error
        place.chunk, place.total, place.rows = 0, 0.0, [0] * len(self.learners)
        due = place.cycle % self.plan.stride == 0 or self._should_stop()
        place.unvalidated = self.held_out is not None and due
        for learner in active if place.unvalidated and self.plan.averaging else ():
            learner.follow(place.cycle)
        if not self.held_out:
            self.history.add(place.cycle, errors, None)
        if not place.unvalidated:
            yield

    def _validate(self) -> Iterator[None]:
        place, sums = self.place, np.zeros((len(self.learners), 5))
        members = [learner.member for learner in self._active]
        for index, chunk in enumerate(self.held_out or ()):
            if index:
                yield
            sums[members] += self._each(partial(_held_out_score, chunk), len(chunk.split(0)[1]) // 3)
        for group in (group for group in self.groups if group[0].member in members):
            # All the members' rows together are a steadier judge than each one's own.
            loss, weight, squares, weighted_squares, rows = sums[[each.member for each in group]].sum(axis=0)
            if group is self.groups[0]:
                place.validation_error = float(self._average(squares, rows)) if rows else None
                self.history.add(place.cycle, np.array([place.error]), place.validation_error)
            if weight:  # log-loss would punish an overconfidence that calibration is about to mend
                self._judge(
                    group, (weighted_squares if self.plan.calibrate or self.plan.stack else loss) / weight
                )
        place.unvalidated = False
        yield

    def _judge(self, group: list[Learner], loss: float) -> None:
        plan, cycle, numbers = group[0].plan, self.place.cycle, group[0].numbers
        best = math.inf if numbers["best_loss"] is None else numbers["best_loss"]
        if loss < best * (1 + plan.slack):
            for learner in group:
                learner.numbers["best_loss"] = None
                learner.keep_if_best(min(loss, best), cycle)
        elif plan.patience and cycle > 1.5 * numbers["best_cycle"] + PATIENCE * plan.cycles:
            self.place.finished += [learner.member for learner in group]

    def _average(self, total: Array | float, rows: float) -> Array:
        return self.chunks.unit * np.sqrt(np.asarray(total) / rows)

    def _divergence(self, cycle: int) -> DivergenceError:
        plan = self.plan
        cures = [f"a --rate below {plan.rate:g}"] if plan.rate else []
        cures += ["less --momentum"] if plan.method == "backprop" and plan.momentum else []
        cures += ["--scale auto"] if all(feature.scale == 1 for feature in self.setup.model.features) else []
        return DivergenceError(f"training diverged in cycle {cycle}: try {', or '.join(cures) or '--decay'}")


def _held_out_score(chunk: Chunk, learner: Learner) -> Array:
    return learner.score(chunk.window(learner.plan.reads), chunk.split(learner.member)[1])
