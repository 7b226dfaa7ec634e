"""Levenberg–Marquardt: Gauss–Newton steps, damped until they lower the error. All in float64."""

from collections.abc import Callable

import numpy as np

from deltarule.engine.layout import Array
from deltarule.engine.team import Team
from deltarule.network import Network, Passes
from deltarule.settings.training import Plan
from deltarule.training.learner import SLICE, Learner, Step

MOST_PARAMETERS = 3000  # a step's time grows with the cube of these, and its memory with the square
FIRST_DAMPING, MOST_DAMPING = 1e-2, 1e8  # for each row
FIRST_DECAY = 1e-9
EVIDENCE_EVERY = 10  # steps


class Marquardt(Learner):
    """Minimises the squared error plus decay times the squared weights.

    Unless the plan fixes the decay, it is re-estimated from the data (MacKay 1992, "Bayesian
    interpolation"): near 0 for exact data, and enough to stop noisy data being fitted too closely.
    """

    can_lap = False

    def __init__(self, network: Network, plan: Plan, member: int, batch: int) -> None:
        super().__init__(network, plan, member, batch)
        count = len(network.packed())
        self.numbers.update(
            damping=FIRST_DAMPING, decay=FIRST_DECAY if plan.evidence else plan.decay, loss=0.0
        )
        self._passes = Passes(network, SLICE)
        self._jacobian = np.empty((count, SLICE))  # transposed: d output / d weight, a column per row
        self._curvature, self._downhill = np.zeros((count, count)), np.zeros(count)

    @property
    def converged(self) -> bool:  # type: ignore[override]
        return bool(self.numbers["damping"] > MOST_DAMPING)

    def _memories(self) -> tuple[str, ...]:
        return ()

    def learn(self, step: Step, team: Team | None) -> tuple[Array, int]:
        """Add these rows to JᵀJ and Jᵀe, a slice at a time."""
        chunk, passes, sizes = step.chunk, self._passes, self.network.sizes
        rows = chunk.split(self.member)[0][step.start : step.stop]
        total = 0.0
        for start in range(0, len(rows), SLICE):
            some = rows[start : start + SLICE]
            z = passes.forward(chunk.inputs(sizes[0])[some])
            misses = chunk.targets(sizes[-1])[some] - z
            total += float(np.square(misses * chunk.patterns.unit[: sizes[-1]]).sum())
            root = np.sqrt(chunk.patterns.weights[some, None]) if len(chunk.patterns.weights) else 1.0
            misses *= root
            self.numbers["loss"] += float(np.square(misses).sum())
            slopes = root * (z * (1 - z) if self.network.output == "logistic" else 1.0)
            for only, miss in zip(np.eye(sizes[-1]), misses.T, strict=True):
                passes.backward(only * slopes)
                jacobian = self._fill_jacobian(len(some))
                self._curvature += jacobian @ jacobian.T
                self._downhill += jacobian @ miss
        return np.array([total]), len(rows)

    def _fill_jacobian(self, rows: int) -> Array:
        """Equation 7.5 for each row alone: every input of a layer times every error in it."""
        start = 0
        for index, matrix in enumerate(self.network.matrices):
            inputs = np.ascontiguousarray(self._passes.outputs(index, constant=True).T)
            errors = np.ascontiguousarray(self._passes.errors(index + 1).T)
            block = self._jacobian[start : start + matrix.size].reshape(*matrix.shape, SLICE)
            np.multiply(inputs[:, None], errors, out=block[:, :, :rows])
            start += matrix.size
        return self._jacobian[:, :rows]

    def end_cycle(self, rows: int, measure: Callable[[], Array]) -> None:
        numbers, weights = self.numbers, self.network.packed()
        curvature, loss = self._curvature / rows, numbers["loss"] / rows
        numbers["steps"] += 1
        if self.plan.evidence and numbers["steps"] % EVIDENCE_EVERY == 0:
            self._estimate_decay(curvature, loss, weights, rows)
        decay = numbers["decay"]
        downhill, cost = self._downhill / rows - decay * weights, loss + decay * weights @ weights
        diagonal, growth = curvature.diagonal().copy(), 2.0
        while not self.converged:  # the damping changes as in Madsen, Nielsen and Tingleff 2004
            np.fill_diagonal(curvature, diagonal + decay + numbers["damping"])
            change = np.linalg.solve(curvature, downhill)
            trial = weights + change
            self.network.unpack(trial)
            gain = cost - 2 * measure()[0] / rows - decay * trial @ trial
            if gain > 1e-9 * cost:
                ratio = gain / (change @ (downhill + numbers["damping"] * change))
                numbers["damping"] = max(
                    1e-14, numbers["damping"] * float(max(1 / 3, 1 - (2 * ratio - 1) ** 3))
                )
                break
            numbers["damping"] *= growth
            growth *= 2
        else:
            self.network.unpack(weights)
        self._curvature[:] = self._downhill[:] = numbers["loss"] = 0.0

    def _estimate_decay(self, curvature: Array, loss: float, weights: Array, rows: int) -> None:
        spectrum = np.maximum(np.linalg.eigvalsh(curvature), 0)
        determined = (spectrum / (spectrum + self.numbers["decay"] + self.numbers["damping"])).sum()
        freedom = max(rows * self.network.sizes[-1] - determined, 1.0)
        self.numbers["decay"] = float(determined * loss / freedom / (weights @ weights))

    def state(self) -> dict[str, Array]:
        sums = (
            {"curvature": self._curvature.ravel(), "downhill": self._downhill} if self.numbers["loss"] else {}
        )
        return super().state() | sums

    def restore(self, arrays: dict[str, Array]) -> None:
        super().restore(arrays)
        if "downhill" in arrays:
            self._curvature[:] = arrays["curvature"].reshape(self._curvature.shape)
            self._downhill[:] = arrays["downhill"]
