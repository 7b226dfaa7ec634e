"""Running the learning kernel on one thread or on several, whichever is quicker just now.

The weights are the same either way, so the clock may decide. What it costs to pass numbers between
cores differs tenfold among machines, and with their load.
"""

import math
import time

import numpy as np

from deltarule.engine.layout import Array, Net, Patterns, Workspace
from deltarule.engine.learning import Task, learn
from deltarule.engine.patterns import is_the_books
from deltarule.engine.rules import Moments, Rule
from deltarule.engine.simd import barrier
from deltarule.engine.simd.threads import Team
from deltarule.engine.turning import turned_for, turning
from deltarule.engine.workers import Worker, borrowing, workers_for

WORTH_SHARING = 100_000  # multiplications in a batch's forward pass, for each thread that shares it
FEWEST_ROWS = 16  # in a batch that is shared
PATIENCE = 500_000  # spins, a fraction of the time for which the system may put a thread aside
TRIAL_EVERY = 24  # calls, the slower way is timed again; the slower it was, the less often


class Sharing:
    def __init__(self, net: Net, work: Workspace, moments: Moments, rule: Rule, alone: bool) -> None:
        """`alone` says that no other network is learning beside this one."""
        batch, self._singly = rule.batch, is_the_books(rule)
        self._net, self._work, self._moments, self._batch = net, work, moments, batch
        self._turned = turned_for(net, self._singly)
        self._most = max(1, batch * len(net.weights) // WORTH_SHARING if batch >= FEWEST_ROWS else 0)
        self._workers: dict[int, list[Worker]] = {}
        self._seconds: dict[int, float] = {}  # for a row, lately, by the number of threads
        self._until_trial = min(1 + self._most // 4, TRIAL_EVERY)  # one thread seldom wins on a large batch
        self._in_portions = alone and self._most > 1  # members of an ensemble seldom get a second thread
        self._retry = 1  # new threads start slowly, so sharing that loses is at first tried again soon

    def learn(self, rule: Rule, data: Patterns, task: Task, cycles: int, team: Team | None) -> Array:
        """The kernel's totals for each cycle made, which is at least one."""
        threads = self._choose(team.start(self._most)) if team else 1  # workers wait for each other
        length = task.stop - task.start
        if threads > 1 and task.enough >= 0:  # a worker sees only its share of the error
            cycles = 1
        totals, rows = self._timed(rule, data, task, cycles, team, threads)

        made, into = divmod(rows, length)
        if into:  # the machine was too busy to share, so one thread finishes the cycle
            steps = task.steps + made * -(-length // self._batch) + into // self._batch
            order = task.orders[: made + 1][-1:]
            rest = task._replace(orders=order, start=task.start + into, chunk=task.chunk + made, steps=steps)
            totals[made] += self._timed(rule, data, rest, 1, team, 1)[0][0]
        return totals[: made + bool(into)]

    def _choose(self, several: int) -> int:
        quicker, slower = sorted((several, 1), key=lambda count: self._seconds.get(count, math.inf))
        return quicker if self._until_trial else slower

    def _timed(
        self, rule: Rule, data: Patterns, task: Task, cycles: int, team: Team | None, threads: int
    ) -> tuple[Array, int]:
        began = time.perf_counter()
        totals, rows = self._run(rule, data, task, cycles, team, threads)
        seconds = (time.perf_counter() - began) / rows
        # A hiccup is no trend.
        self._seconds[threads] = min(seconds, 1.2 * self._seconds.get(threads, math.inf))
        if not self._until_trial:
            self._until_trial = round(TRIAL_EVERY * seconds / min(self._seconds.values()))
            if self._seconds.get(1) == min(self._seconds.values()):
                self._until_trial, self._retry = min(self._until_trial, self._retry), 3 * self._retry
        self._until_trial -= 1
        return totals, rows

    def _run(
        self, rule: Rule, data: Patterns, task: Task, cycles: int, team: Team | None, threads: int
    ) -> tuple[Array, int]:
        net, moments = self._net, self._moments
        if threads not in self._workers:
            self._workers[threads] = workers_for(
                net, moments, self._work, self._batch, threads, in_portions=self._in_portions
            )
        workers, turned = self._workers[threads], self._turned

        def work(me: Worker) -> tuple[Array, int]:
            totals = np.zeros((cycles, 2))
            return totals, learn(net, me.work, rule, moments, data, task, me, turned, totals)

        def share(me: Worker) -> tuple[Array, int]:
            with barrier.releasing_on_failure(me.barrier), borrowing(me.columns, net, moments):
                return work(me)

        if self._singly:
            with turning(turned, net, moments.first):
                return work(workers[0])
        if not team or threads == 1:
            return work(workers[0])
        barrier.reset(workers[0].barrier, PATIENCE * (1 + self._most // 1000))
        with barrier.releasing_on_failure(workers[0].barrier):
            totals, rows = zip(*team.map(share, workers), strict=True)
        return np.sum(totals, axis=0), rows[0]
