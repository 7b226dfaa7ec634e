"""One network while it learns, and the methods that the engine's update rules give."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from deltarule.engine import layout, rules
from deltarule.engine.layout import STRIP, Array
from deltarule.engine.learning import Task, score
from deltarule.engine.simd.threads import Team
from deltarule.model.network import Network
from deltarule.settings.training import Plan
from deltarule.training.chunks import Chunk
from deltarule.training.learners.sharing import Sharing


class Step(NamedTuple):
    """Rows start to stop of a chunk, gone over `cycles` times."""

    chunk: Chunk
    start: int
    stop: int
    cycles: int
    number: int  # of the chunk, counted over all cycles
    of: int
    enough: float  # a mean squared difference at which to stop
    orders: Array | None = None  # [cycles, rows], in place of the member's own rows and its shuffle


class Learner:
    """Backpropagation with momentum, or Adam. `arrays` and `numbers` are all that it remembers."""

    full_batch = False  # the weights change only in `end_cycle`
    slice_rows: int | None = None  # what a full-batch method takes at a time

    def __init__(self, network: Network, plan: Plan, member: int, batch: int, *, alone: bool = True) -> None:
        self.network, self.plan, self.member = network, plan, member
        self.rule = self._rule(batch)
        self.pace = 1.0  # a factor on the rates, which the loop may change between cycles
        self.losses: list[float] = []  # if the rule tracks them, `learn` appends each pass's summed loss
        self._slots = max(self.rule.batch, STRIP)
        self._net = network.for_engine(self._slots)
        self._work = layout.workspace(self._net.layers, self._slots, network.precision, bias=network.bias)
        self._seed = int(np.random.SeedSequence([plan.seed, member]).generate_state(1)[0])
        self.numbers: dict[str, Any] = {"steps": 0, "best_loss": None, "best_cycle": 0}
        self.arrays = {name: self._blank() for name in self._memories()}
        moments = rules.Moments(*(self.arrays.get(name, network.flat[:0]) for name in rules.Moments._fields))
        self._sharing = Sharing(self._net, self._work, moments, self.rule, alone)

    @property
    def converged(self) -> bool:
        return False

    def _rule(self, batch: int) -> rules.Rule:
        """Whatever the plan and the rule both name passes from one to the other."""
        plan, defaults = self.plan, rules.Rule._field_defaults
        named = {name: type(default)(getattr(plan, name, default)) for name, default in defaults.items()}
        kind = rules.ADAM if plan.method == "adam" else rules.MOMENTUM
        return rules.Rule(**named)._replace(kind=kind, batch=batch, squared=plan.loss == "squared")

    def _memories(self) -> tuple[str, ...]:
        return ("first", "second") if self.plan.method == "adam" else ("first",)

    def _blank(self) -> Array:
        return layout.aligned_zeros(len(self.network.flat), self.network.precision)

    def learn(self, step: Step, team: Team | None) -> tuple[Array, int]:
        """Each cycle's sum of squared differences, and the rows in each. A team shares each batch."""
        orders = step.chunk.split(self.member)[0][None] if step.orders is None else step.orders
        stop, batch = min(step.stop, orders.shape[1]), self.rule.batch
        if step.start >= stop:
            return np.zeros(step.cycles), 0
        rule = self.rule
        if rule.shuffle and step.orders is not None:
            rule = rule._replace(shuffle=False)
        if self.pace != 1:
            rule = rule._replace(rate=rule.rate * self.pace, hidden_rate=rule.hidden_rate * self.pace)
        steps, enough = self.numbers["steps"], step.enough * orders.shape[1]
        task = Task(orders, step.start, stop, step.number, step.of, steps, self._seed, enough)
        squares, losses = self._sharing.learn(rule, step.chunk.patterns, task, step.cycles, team).T
        self.numbers["steps"] += len(squares) * -(-(stop - step.start) // batch)
        if rule.track_loss:
            self.losses += losses.tolist()
        return squares, stop - step.start

    def end_cycle(self, rows: int, chunks: Iterable[Chunk]) -> Iterator[None]:
        """Where a full-batch method changes the weights. Left at a pause, it can be called again."""
        yield from ()

    def score(self, chunk: Chunk, rows: Array) -> Array:
        """The engine's three sums for these rows, then their number."""
        sums = np.array([0.0, 0.0, 0.0, len(rows)])
        score(self._net, self._work, self.rule, chunk.patterns, rows, STRIP, sums)
        return sums

    def keep_if_best(self, loss: float, cycle: int) -> None:
        loss = max(float(loss), 0.0)
        if self.numbers["best_loss"] is None or loss < self.numbers["best_loss"]:
            self.numbers.update(best_loss=loss, best_cycle=cycle)
            self.arrays["best"] = self.network.flat.copy()

    def result(self) -> Network:
        network = self.network.copy()
        network.flat[:] = self.arrays.get("best", network.flat)
        return network

    def state(self) -> dict[str, Array]:
        """The arrays, free of this processor's layout. The weights, too, unless `result` has them."""
        arrays = self.arrays | ({"weights": self.network.flat} if "best" in self.arrays else {})
        return {name: self.network.packed(flat) for name, flat in arrays.items()}

    def restore(self, arrays: dict[str, Array]) -> None:
        """Go on from `state`, having been given the network from `result`."""
        if "best" in arrays:
            self.arrays["best"] = self._blank()
            self.network.unpack(arrays["weights"])
        for name, flat in self.arrays.items():
            self.network.unpack(arrays[name], flat)


class Rprop(Learner):
    """iRPROP−: one step a cycle, by the sign of the whole gradient."""

    full_batch = True
    slice_rows = 240

    def __init__(self, network: Network, plan: Plan, member: int, batch: int, *, alone: bool = True) -> None:
        super().__init__(network, plan, member, batch, alone=alone)
        self.arrays["sizes"][:] = plan.rate

    def _rule(self, batch: int) -> rules.Rule:
        return super()._rule(batch)._replace(kind=rules.SUM, decay=0.0)

    def _memories(self) -> tuple[str, ...]:
        return "first", "directions", "sizes"

    def end_cycle(self, rows: int, chunks: Iterable[Chunk]) -> Iterator[None]:
        downhill = self.arrays["first"]
        if self.plan.decay:
            for slope, weights in zip(self.network.matrices_of(downhill), self.network.weights, strict=True):
                slope[1:] -= self.plan.decay * rows * weights
        rules.rprop_step(self.network.flat, downhill, self.arrays["directions"], self.arrays["sizes"])
        downhill[:] = 0
        yield from ()
