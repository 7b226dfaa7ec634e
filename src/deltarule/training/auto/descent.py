"""A member that learns epoch by epoch, by Adam or by Levenberg–Marquardt."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from deltarule.engine.layout import Array
from deltarule.model.features import Features
from deltarule.model.network import Network
from deltarule.model.record import Curves, RunState
from deltarule.training import saved_run
from deltarule.training.auto.members import Member, Snapshot
from deltarule.training.auto.proving import Proving
from deltarule.training.learners.marquardt import Marquardt
from deltarule.training.run import Count, Run

GROWTH = 1.6  # of the epochs, from one snapshot to the next
SNAPSHOTS = 3, 10  # the fewest, for the largest networks, and the most
SNAPSHOT_WEIGHTS = 2**21  # over all of a member's snapshots
# Adam's weights are noisy until its rate has fallen, so a snapshot is a running mean of them.
SAMPLES, MEMORY = 4, 0.6  # taken from one snapshot to the next, and how much of the mean each leaves
PATIENCE = 2  # snapshots without a gain, after which a member stops
LEAST_RUN = 0.1  # of Adam's epochs; before that, its rate has hardly risen
WORSE = 1.02  # than its best loss, which Adam must be to stop; its error goes on falling slowly
LM_GAINS = 0.9, 0.5  # lm is costly, so it must cut its held-out loss or its training loss to this
LM_STEPS_AT_A_TIME = 4  # a few hundredths of a second


class Descent(Member):
    def __init__(self, features: Features, rows: Proving, run: Run, *, patient: bool, warm: bool) -> None:
        """A `warm` member starts from trained weights, which are then its first snapshot."""
        (self._learner,), plan = run.learners, run.plan
        super().__init__(self._learner.member, features, rows)
        self.run, self._patient, self._adam = run, patient, plan.method == "adam"
        self._pauses: Iterator[object] = run.steps()
        self._mean = self._learner.network.copy()
        count = int(np.clip(SNAPSHOT_WEIGHTS // len(self._mean.flat), *SNAPSHOTS))
        cycles = np.ceil(plan.cycles * GROWTH ** (-np.arange(SAMPLES * count) / SAMPLES)).astype(int).tolist()
        self._kept_at = set(cycles[::SAMPLES])
        self._sampled_at = sorted(set(cycles) if self._adam else self._kept_at)
        if isinstance(self._learner, Marquardt):
            self._learner.descend_once(trained=warm)
        if warm:
            self.snapshots += [self.current()]

    def advance(self, rows: int) -> None:
        run = self.run
        if self._adam:
            run.most_rows = max(1, rows // run.batch) * run.batch
        # Members that share the chunks of a large table must keep in step, so they make one call at a time.
        rows = rows if run.chunks.count == 1 else 0
        until = run.place.cycle + (rows // run.chunks.rows if self._adam else LM_STEPS_AT_A_TIME)
        self._go_to_next_pause()
        while not self.done and run.place.cycle < until:
            self._go_to_next_pause()

    def current(self) -> Snapshot:
        return self._snapshot(self._learner.result())

    def _snapshot(self, network: Network) -> Snapshot:
        return self.snapshots_of([self.run.place.cycle], [network])[0]

    def _go_to_next_pause(self) -> None:
        run, before = self.run, self.run.place.cycle
        due = next((cycle for cycle in self._sampled_at if cycle > before), before)
        run.most_cycles = due - before
        if next(self._pauses, None) is None:
            self.snapshots += [self.current()]
            self.done = True
        elif before < run.place.cycle == due < run.plan.cycles:
            memory = MEMORY if self._adam and due != self._sampled_at[0] else 0.0
            self._mean.flat += (1 - memory) * (self._learner.result().flat - self._mean.flat)
            if due in self._kept_at:
                self.snapshots += [self._snapshot(self._mean.copy())]
                self.done = self._has_stalled()

    def _has_stalled(self) -> bool:
        earlier, latest = self.snapshots[:-PATIENCE], self.snapshots[-PATIENCE:]
        if not earlier:
            return False
        held, best = (min(each.held_loss for each in some) for some in (latest, earlier))
        if self._adam:
            return (
                self._patient
                and self.run.place.cycle >= LEAST_RUN * self.run.plan.cycles
                and held > WORSE * best
            )
        return (
            self._patient
            and held >= LM_GAINS[0] * best
            and latest[-1].learnt_loss >= LM_GAINS[1] * earlier[-1].learnt_loss
        )

    def save(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Plain values, and flat arrays."""
        state = saved_run.save(self.run)
        numbers = {
            "run": state.numbers,
            "kept": [each.cycle for each in self.snapshots],
            "done": self.done,
            "stopped": self.run.stopped,
        }
        arrays = {f"snapshot {k}": each.network.packed() for k, each in enumerate(self.snapshots)}
        arrays |= {"mean": self._mean.packed(), "now": self._learner.network.packed()} | state.arrays
        return numbers, arrays

    def restore(self, numbers: dict[str, Any], arrays: dict[str, Array]) -> None:
        cycles = msgspec.convert(numbers["kept"], list[Count])
        networks = [self._mean.copy() for _ in cycles]
        for k, network in enumerate(networks):
            network.unpack(arrays[f"snapshot {k}"])
        self.snapshots = self.snapshots_of(cycles, networks) if cycles else []
        self.done, self.run.stopped = (
            bool(numbers["done"] and cycles),
            msgspec.convert(numbers["stopped"], str | None),
        )
        self._mean.unpack(arrays["mean"])
        self._learner.network.unpack(arrays["now"])
        saved_run.restore(self.run, RunState(fingerprint="", numbers=numbers["run"], arrays=arrays), Curves())
