"""scikit-learn's three solvers, on our engine."""

import math
import time
import warnings
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from deltarule.engine.layout import Array
from deltarule.engine.simd.threads import Team, usable_cores
from deltarule.errors import DivergenceError, UsageError
from deltarule.model.heads import Numbers
from deltarule.model.model import Model
from deltarule.model.record import Curves, Record
from deltarule.settings.training import Plan
from deltarule.sklearn.convergence import Convergence
from deltarule.sklearn.parameters import Parameters
from deltarule.sklearn.rows import Rows
from deltarule.sklearn.validation import Judge
from deltarule.sklearn.weights import in_precision
from deltarule.training.chunks import Chunks
from deltarule.training.learners.lbfgs import Lbfgs
from deltarule.training.run import Run
from deltarule.training.setup import Setup

USUAL_BATCH = 200
WORTH_A_TEAM = 5_000_000  # multiplications in a cycle's forward passes
METHODS = {"adam": "adam", "sgd": "backprop", "lbfgs": "lbfgs"}


class Diverged(DivergenceError, ValueError):
    """As scikit-learn raises it, in words that programs look for."""

    def __init__(self, *_: object) -> None:
        super().__init__(
            "Solver produced non-finite parameter weights. The input data may contain large values and"
            " need to be preprocessed. A smaller learning_rate_init may also help."
        )


@dataclass
class Course:
    """What one call leaves for the next."""

    convergence: Convergence = field(default_factory=Convergence)
    solver: str = ""
    steps: int = 0
    moments: list[dict[str, Array]] = field(default_factory=list)  # of each network


class Outcome(NamedTuple):
    model: Model
    attributes: dict[str, Any]


def plan_of(parameters: Parameters, rows: Rows, link: str, seed: int) -> Plan:
    p, weights = parameters, rows.block.weights
    if p.solver == "lbfgs" and (unusable := p.given & {"decay", "dropout", "tolerance"}):
        raise UsageError(f"solver='lbfgs' cannot use {min(unusable)}")
    plan = Plan(
        method=METHODS[p.solver],
        cycles=p.max_iter,
        hidden=p.hidden_layer_sizes,
        activation=p.function,
        link=link,
        l2=p.alpha / (1.0 if weights is None else float(weights.mean())),  # the engine's have a mean of 1
        track_loss=True,
        seed=seed,
    )
    if p.solver == "lbfgs":
        return plan
    return replace(
        plan,
        rate=p.learning_rate_init,
        hidden_rate=p.learning_rate_init,
        momentum=p.beta_1 if p.solver == "adam" else p.momentum,
        nesterov=p.nesterovs_momentum and p.solver == "sgd",
        square_memory=p.beta_2,
        epsilon=p.epsilon,
        batch=p.batch_size or USUAL_BATCH,
        shuffle=p.shuffle,
        decay=p.decay or 0.0,
        dropout=p.dropout or 0.0,
        tolerance=p.tolerance or 0.0,
    )


def team_for(setup: Setup, rows: Rows, parameters: Parameters) -> Team:
    """A small fit is over in the time that a busy machine takes to start a thread."""
    work = rows.rows * sum(len(network.flat) for network in setup.model.networks)
    return Team((parameters.threads or usable_cores()) if work >= WORTH_A_TEAM else 1)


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
            _warn("Got `batch_size` larger than the sample size. It is going to be clipped", UserWarning)
        if plan.batch >= rows.rows:  # the order of one batch is nothing to its sum
            setup = replace(setup, plans=(replace(plan, shuffle=False),) * len(setup.plans))
        self._run = run = Run(setup, rows, None, team)
        run.orders = _Shuffles(rows.rows, rng) if run.plan.shuffle else None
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
            _warn(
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
            convergence.end_cycle(self._parameters, run.chunks.data.rows, math.nan, math.nan)
            _warn("Training diverged, and the best weights before that are kept: lower learning_rate_init.")
            return "diverged"
        except KeyboardInterrupt:
            _warn("Training interrupted by user.", UserWarning)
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
        count = len(learners) * self._run.chunks.data.rows * _terms(self._run.setup.model)
        return [total / count for total in (sums if cycles > 1 else [sum(sums)])]

    def _end_cycle(self, convergence: Convergence, loss: float, cycle: int) -> bool:
        score = self._judge() if self._judge else None
        stop = convergence.end_cycle(self._parameters, self._run.chunks.data.rows, loss, score)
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

    def _recorded(self, stopped: str) -> Model:
        run, curves = self._run, self._run.history.curves()
        best, error = run.learners[0].numbers["best_cycle"], run.error_so_far() or 0.0
        if self._judge and len(errors := self._judge.errors) == run.place.cycle:
            curves = replace(curves, validation=[errors[cycle - 1] for cycle in curves.cycles])
            error = float(np.interp(best, curves.cycles, curves.training)) if best else error
        record = _record(run.chunks, run.plan, self._began, run.place.cycle, stopped, error)
        return replace(run.result(), record=replace(record, curves=curves, best_cycle=best or None))


def quasi_newton(setup: Setup, rows: Rows, parameters: Parameters, team: Team) -> Outcome:
    """L-BFGS in float32, which is twice as quick, and on in float64 if rounding is what stopped it."""
    began, model, networks, results, squares = time.perf_counter(), setup.model, [], [], 0.0
    for member, network in enumerate(model.networks):
        cycles = calls = 0
        for precision in ("float32", "float64"):
            chunks = Chunks(rows, replace(setup, model=in_precision(model, precision)))
            learner = Lbfgs(network.copy(precision), setup.plan, member, chunks, team)
            limits = {"maxiter": parameters.max_iter - cycles, "maxfun": parameters.max_fun - calls}
            result, network = learner.minimise(gtol=parameters.tol, **limits), learner.network
            cycles, calls = cycles + result.nit, calls + result.nfev
            if result.status == 1 or np.abs(result.jac).max() <= parameters.tol:
                break
        if not (np.isfinite(result.x).all() and math.isfinite(result.fun)):
            raise Diverged
        networks.append(network)
        results.append((result.status, cycles, result.fun, result.message))
        squares += learner.squares
    status, cycles, _, message = max(results)
    loss = sum(each[2] for each in results) / len(results) / _terms(model)
    if status:
        advice = f" Increase max_iter (now {cycles})." if cycles == parameters.max_iter else ""
        _warn(f"lbfgs failed to converge after {cycles} iteration(s) (status={status}): {message}.{advice}")
    if parameters.verbose:
        print(f"Iteration {cycles}, loss = {loss:.8f}: {message}")
    error = chunks.unit * math.sqrt(squares / len(results) / rows.rows)
    record = _record(chunks, setup.plan, began, cycles, "cycle limit" if status == 1 else "converged", error)
    model = replace(model, networks=tuple(each.copy("float64") for each in networks), record=record)
    return Outcome(model, {"n_iter_": cycles, "loss_": loss, "t_": 0})


def _terms(model: Model) -> int:
    """scikit-learn reports the mean of the targets' squared errors, though it descends their sum."""
    return model.layers[-1] if model.networks[0].output == Numbers.link else 1


def _record(chunks: Chunks, plan: Plan, began: float, cycles: int, stopped: str, error: float) -> Record:
    rows = chunks.data
    return Record(
        data=rows.label,
        options={"method": plan.method},
        plan=plan,
        patterns=rows.rows,
        cycles=cycles,
        stopped=stopped,
        total_error=error * error * rows.rows,
        average_error=error,
        seconds=time.perf_counter() - began,
        curves=Curves(),
        best_cycle=None,
        notes=rows.notes,
    )


def _warn(message: str, kind: type[Warning] = ConvergenceWarning) -> None:
    warnings.warn(message, kind, stacklevel=2)
