"""solver="adam" and solver="sgd"."""

import math
import time
from dataclasses import dataclass, field, replace

import numpy as np

from deltarule.engine.layout import Array
from deltarule.engine.simd.threads import Team
from deltarule.errors import DivergenceError
from deltarule.model.trained import Trained
from deltarule.sklearn.parameters import Parameters
from deltarule.sklearn.rows import Rows
from deltarule.sklearn.solvers.convergence import Convergence
from deltarule.sklearn.solvers.outcome import Diverged, Outcome, record_of, terms, warn
from deltarule.sklearn.solvers.validation import Judge
from deltarule.training.setup import Setup


@dataclass
class Course:
    """What one call leaves for the next."""

    convergence: Convergence = field(default_factory=Convergence)
    solver: str = ""
    steps: int = 0
    moments: list[dict[str, Array]] = field(default_factory=list)  # of each network


class _Shuffles:
    """The order of the rows in each cycle, drawn as scikit-learn draws it."""

    def __init__(self, rows: int, rng: np.random.RandomState) -> None:
        self._order, self._rng = np.arange(rows, dtype=np.int64), rng
        self._first, self._drawn = 0, list[Array]()

    def __call__(self, cycle: int, count: int) -> Array:
        self._first, self._drawn = cycle, self._drawn[cycle - self._first :]
        while len(self._drawn) < count:
            self._rng.shuffle(self._order)
            self._drawn.append(self._order.copy())
        return np.array(self._drawn[:count])


class Descent:
    """Adam or SGD: the one loop, stopped and paced by scikit-learn's rules."""

    def __init__(
        self,
        setup: Setup,
        rows: Rows,
        held: Rows | None,
        parameters: Parameters,
        rng: np.random.RandomState,
        team: Team,
    ) -> None:
        self._parameters, self._began, plan = parameters, time.perf_counter(), setup.plan
        if (parameters.batch_size or 0) > rows.rows:
            warn("Got `batch_size` larger than the sample size. It is going to be clipped", UserWarning)
        if plan.batch >= rows.rows:  # the order of one batch is nothing to its sum
            setup = replace(setup, plan=replace(plan, shuffle=False))
        self._setup, self._rows = setup, rows
        self._run = run = setup.run(setup.chunks(rows), team)
        run.orders = _Shuffles(rows.rows, rng) if run.plan.shuffle else None
        for learner in run.learners:
            learner.rule = learner.rule._replace(weighted_mean=True)
        learning = tuple(learner.network for learner in run.learners)
        self._judge = held and Judge(replace(setup.model, networks=learning), held, team.size)

    def carry_out(self, course: Course, *, partial: bool) -> Outcome:
        run, parameters, convergence = self._run, self._parameters, course.convergence
        if partial and course.solver == parameters.solver:
            for learner, moments in zip(run.learners, course.moments, strict=True):
                learner.numbers["steps"] = course.steps
                learner.restore(moments)
        else:
            convergence.pace = 1.0
        before = len(convergence.losses)
        stopped = self._descend(convergence, 1 if partial else parameters.max_iter)
        if stopped == "cycle limit" and not partial:
            warn(
                f"Stochastic Optimizer: Maximum iterations ({parameters.max_iter}) reached and the"
                " optimization hasn't converged yet."
            )
        course.solver, course.steps = parameters.solver, run.learners[0].numbers["steps"]
        course.moments = [
            {name: each.network.packed(flat) for name, flat in each.arrays.items() if name != "best"}
            for each in run.learners
        ]
        attributes = convergence.attributes(parameters) | {"n_iter_": len(convergence.losses) - before}
        return Outcome(self._recorded(stopped), attributes)

    def _descend(self, convergence: Convergence, cycles: int) -> str:
        """Why it stopped, in the words of a model's record."""
        run, done = self._run, 0
        self._keep_if_best(convergence, 0)
        self._steer(convergence, cycles)
        try:
            for progress in run.steps():
                stops = [
                    self._end_cycle(convergence, loss, done := done + 1)
                    for loss in self._losses(progress.cycle - done)
                ]
                if any(stops):
                    return "no longer improving"
                if done == cycles:
                    return "cycle limit"
                self._steer(convergence, cycles - done)
        except DivergenceError:
            if not self._judge:
                raise Diverged from None
            convergence.end_cycle(self._parameters, run.chunks.rows, math.nan, math.nan)
            warn("Training diverged, and the best weights before that are kept: lower learning_rate_init.")
            return "diverged"
        except KeyboardInterrupt:
            warn("Training interrupted by user.", UserWarning)
            return "interrupted"
        return "tolerance"

    def _steer(self, convergence: Convergence, left: int) -> None:
        self._run.most_cycles = int(min(left, convergence.cycles_ahead(self._parameters)))
        for learner in self._run.learners:
            learner.pace = convergence.pace

    def _losses(self, cycles: int) -> list[float]:
        """Of the cycles just ended. One cycle may have taken several passes."""
        if not cycles:
            return []
        learners = self._run.learners
        sums = [sum(each) for each in zip(*(learner.losses for learner in learners), strict=True)]
        for learner in learners:
            learner.losses.clear()
        count = len(learners) * self._run.chunks.rows * terms(self._setup.model)
        return [total / count for total in (sums if cycles > 1 else [sum(sums)])]

    def _end_cycle(self, convergence: Convergence, loss: float, cycle: int) -> bool:
        score = self._judge() if self._judge else None
        stop = convergence.end_cycle(self._parameters, self._run.chunks.rows, loss, score)
        self._keep_if_best(convergence, cycle)
        if self._parameters.verbose:
            print(f"Iteration {cycle}, loss = {loss:.8f}")
            if score is not None:
                print(f"Validation score: {score:f}")
            if stop:
                print(f"No gain of tol={self._parameters.tol:g} in {convergence.stale} epochs. Stopping.")
        return stop

    def _keep_if_best(self, convergence: Convergence, cycle: int) -> None:
        for learner in self._run.learners if self._judge else ():
            learner.keep_if_best(1 - convergence.best_score, cycle)

    def _recorded(self, stopped: str) -> Trained:
        run, curves = self._run, self._run.history.curves()
        best, error = run.learners[0].numbers["best_cycle"], run.error_so_far() or 0.0
        if self._judge and len(errors := self._judge.errors) == run.place.cycle:
            curves = replace(curves, validation=[errors[cycle - 1] for cycle in curves.cycles])
            error = float(np.interp(best, curves.cycles, curves.training)) if best else error
        record = record_of(self._rows, run.plan, self._began, run.place.cycle, stopped, error)
        return replace(
            self._setup.result(run), record=replace(record, curves=curves, best_cycle=best or None)
        )
