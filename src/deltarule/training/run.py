"""The cycle loop, for every method: order, stopping, the best weights, and the state to go on from."""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import msgspec
import numpy as np

from deltarule.engine.layout import Array
from deltarule.engine.simd.threads import Team
from deltarule.errors import DataError, DivergenceError
from deltarule.model.network import Network
from deltarule.settings.training import Plan
from deltarule.training.chunks import Chunk, Feed
from deltarule.training.learners.learner import Learner, Rprop, Step
from deltarule.training.learners.marquardt import Marquardt
from deltarule.training.progress import History, Progress

LEARNERS: dict[str, type[Learner]] = {"backprop": Learner, "adam": Learner, "rprop": Rprop, "lm": Marquardt}
# In multiplications of forward passes.
PER_CALL = 600_000_000  # a few hundredths of a second between Ctrl-C checks
WORTH_A_THREAD = 2_000_000
ROW_COST = 1500  # what a row costs beside its weights

LARGEST_WEIGHT = 1e12  # past this a run has diverged, though its numbers are still finite


Count = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
Amount = Annotated[float, msgspec.Meta(ge=0)]


@dataclass(kw_only=True)
class Place:
    """How far a run has got. The names are keys of the model file."""

    cycle: Count = 0  # whole cycles made
    chunk: Count = 0
    position: Count = 0  # in that chunk
    total: Amount = 0.0  # squared differences, so far in this cycle
    rows: list[Count]  # that each member has learnt in this cycle
    error: Amount | None = None  # the last whole cycle's average
    validation_error: Amount | None = None
    unvalidated: bool = False  # the last cycle has yet to be scored on the validation rows


class Run:
    """Networks that learn by one plan, in step, so that they share each chunk of rows.

    They are validated and stopped together, and the errors are those of them all.
    """

    def __init__(
        self,
        networks: Sequence[Network],
        plan: Plan,
        chunks: Feed,
        team: Team,
        held_out: Feed | None = None,
        member: int | None = None,
    ) -> None:
        """The networks are copied. A lone one may be a `member` of an ensemble, with its seed and fold."""
        self.plan, self.chunks, self.held_out, self._team = plan, chunks, held_out, team
        kind, alone = LEARNERS[plan.method], len(networks) == 1 and member is None
        self.batch = min(kind.slice_rows or plan.batch, chunks.rows)
        self.learners = [
            kind(network.copy(), plan, number, self.batch, alone=alone)
            for number, network in enumerate(networks, member or 0)
        ]
        self._costs = [len(network.flat) for network in networks]
        if plan.method == "lm":
            self._costs = [count * count * networks[0].sizes[-1] // 8 for count in self._costs]
        self.row_cost = sum(self._costs) + ROW_COST * len(networks)
        self._teams = team.split(self._costs) if networks[1:] else [team]
        self.place = Place(rows=[0] * len(self.learners))
        self.history = History()
        self.stopped: str | None = None
        self.unscaled = False  # whether the inputs are as they were given, which may be why a run diverges
        # Whoever drives the run may set these at any pause.
        self.most_cycles = self.plan.cycles  # before the next pause
        side_by_side = min(team.size, len(networks))
        batches = max(1, PER_CALL * side_by_side // self.row_cost // self.batch)
        self.most_rows = batches * self.batch  # likewise
        self.orders: Callable[[int, int], Array] | None = None  # [cycles, rows], from a cycle and a count

    def steps(self) -> Generator[Progress]:
        """Train, pausing every few hundredths of a second. The run can be saved or left at any pause."""
        place, chunks = self.place, self.chunks
        while place.unvalidated or not self._should_stop():
            if place.unvalidated:
                pauses = self._validate()
            elif place.chunk < chunks.count:
                pauses = self._advance()
            else:
                pauses = self._end_cycles(np.zeros(0))
            for _ in pauses:
                yield self.progress()

    def progress(self) -> Progress:
        place, chunks, cycles = self.place, self.chunks, self.plan.cycles
        done = place.cycle + place.chunk / chunks.count + place.position / chunks.rows
        return Progress(
            min(done / max(cycles, 1), 1.0), place.cycle, cycles, place.error, place.validation_error
        )

    def result(self) -> tuple[Network, ...]:
        return tuple(learner.result() for learner in self.learners)

    def error_so_far(self) -> float | None:
        """The last whole cycle's average error or, in the first cycle, the average over its rows so far."""
        if self.place.error is None and any(self.place.rows):
            return float(self._average(self.place.total, sum(self.place.rows)))
        return self.place.error

    def _should_stop(self) -> bool:
        if self._within_tolerance(self.place.error):
            self.stopped = "tolerance"
        elif self.place.cycle >= self.plan.cycles:
            self.stopped = "cycle limit"
        elif all(learner.converged for learner in self.learners):
            self.stopped = "converged"
        return self.stopped is not None

    def _within_tolerance(self, error: float | None) -> bool:
        return error is not None and 0 < self.plan.tolerance >= error

    def _advance(self) -> Iterator[None]:
        plan, place, chunks, learners = self.plan, self.place, self.chunks, self.learners
        chunk, quota = chunks.get(place.chunk, place.cycle), self.most_rows
        cycles, enough = 1, (plan.tolerance / chunks.unit) ** 2 if plan.tolerance else -1.0
        # A small table makes many cycles in one call, unless something must happen between them.
        watched = self.held_out or learners[0].full_batch or (learners[1:] and enough >= 0)
        if chunks.count == 1 and not (place.position or watched):
            cycles = max(1, min(quota // chunk.rows, plan.cycles - place.cycle, self.most_cycles))
        orders = self.orders(place.cycle, cycles) if self.orders and chunks.count == 1 else None
        number, last = place.cycle * chunks.count + place.chunk, plan.cycles * chunks.count
        step = Step(chunk, place.position, place.position + quota, cycles, number, last, enough, orders)

        results = self._each(
            lambda k: learners[k].learn(step, self._teams[k]), cycles * min(quota, chunk.rows)
        )
        totals = np.zeros(min(len(errors) for errors, _ in results))
        for k, (errors, rows) in enumerate(results):
            place.rows[k] += rows
            totals += errors[: len(totals)]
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

    def _each[Result](self, task: Callable[[int], Result], rows: int) -> list[Result]:
        """The task's result for each learner's index."""
        indices = range(len(self.learners))
        return (
            list(map(task, indices))
            if rows * self.row_cost < WORTH_A_THREAD
            else self._team.map(task, indices)
        )

    def _end_cycles(self, earlier_totals: Array) -> Iterator[None]:
        """Close the cycle just finished, and any before it that the same call made."""
        place = self.place
        if not all(place.rows):
            raise DataError("the validation rows leave none to learn from: give a smaller --validation share")
        errors = self._average(np.append(earlier_totals, place.total), sum(place.rows))
        if not self._within_tolerance(errors[-1]):
            for learner, rows in zip(self.learners, place.rows, strict=True):
                yield from learner.end_cycle(rows, self.chunks)
        flats = (learner.network.flat for learner in self.learners)
        if not all(max(weights.max(), -weights.min()) < LARGEST_WEIGHT for weights in flats):
            raise self._divergence(place.cycle + len(errors))
        place.cycle += len(errors)
        place.error = float(errors[-1])
        place.chunk, place.total, place.rows = 0, 0.0, [0] * len(self.learners)
        place.unvalidated = self.held_out is not None
        if not place.unvalidated:
            self.history.add(place.cycle, errors, None)
            yield

    def _validate(self) -> Iterator[None]:
        """All the networks' rows together are a steadier judge than each one's own."""
        place, sums = self.place, np.zeros(4)
        for index, chunk in enumerate(self.held_out or ()):
            if index:
                yield
            sums += np.sum(self._each(partial(self._score, chunk), len(chunk.split(0)[1]) // 3), axis=0)
        loss, weight, squares, rows = sums
        place.validation_error = float(self._average(squares, rows)) if rows else None
        self.history.add(place.cycle, np.array([place.error]), place.validation_error)
        for learner in self.learners if weight else ():
            learner.keep_if_best(loss / weight, place.cycle)
        place.unvalidated = False
        yield

    def _score(self, chunk: Chunk, index: int) -> Array:
        learner = self.learners[index]
        return learner.score(chunk, chunk.split(learner.member)[1])

    def _average(self, total: Array | float, rows: float) -> Array:
        return self.chunks.unit * np.sqrt(np.asarray(total) / rows)

    def _divergence(self, cycle: int) -> DivergenceError:
        plan = self.plan
        cures = [f"a --rate below {plan.rate:g}"] if plan.rate else []
        cures += ["less --momentum"] if plan.method == "backprop" and plan.momentum else []
        cures += ["--scale auto"] if self.unscaled else []
        return DivergenceError(f"training diverged in cycle {cycle}: try {', or '.join(cures) or '--decay'}")
