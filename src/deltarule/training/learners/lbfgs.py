"""L-BFGS: SciPy's optimiser over the engine's gradient."""

from typing import Any

import numpy as np

from deltarule.engine import rules
from deltarule.engine.layout import Array
from deltarule.engine.simd.threads import Team, one_blas_thread
from deltarule.model.network import Network
from deltarule.settings.training import Plan
from deltarule.training.chunks import Chunks
from deltarule.training.learners.learner import Learner, Step

SLICE_ROWS = 480


class Lbfgs(Learner):
    """Minimises the mean loss plus the plan's L2 penalty. SciPy decides when to pass over the rows."""

    def __init__(self, network: Network, plan: Plan, member: int, chunks: Chunks, team: Team) -> None:
        super().__init__(network, plan, member, min(SLICE_ROWS, chunks.data.rows))
        self._chunks, self._team = chunks, team
        self._places = network.packed(np.arange(len(network.flat)))
        penalised = np.full(len(network.flat), plan.l2)
        for matrix in network.matrices_of(penalised):
            matrix[0] = 0.0
        self._l2 = penalised[self._places]
        self.squares = 0.0  # the squared differences of the latest pass

    def _rule(self, batch: int) -> rules.Rule:
        """The engine would add the penalty once for each slice."""
        return super()._rule(batch)._replace(kind=rules.SUM, l2=0.0, track_loss=True, shuffle=False)

    def loss_and_gradient(self, weights: Array) -> tuple[float, Array]:
        """At these packed weights."""
        self.network.flat[self._places] = weights
        downhill, rows = self.arrays["first"], self._chunks.data.rows
        downhill[:], self.losses, self.squares = 0.0, [], 0.0
        for chunk in self._chunks:
            self.squares += self.learn(Step(chunk, 0, chunk.rows, 1, 0, 1, -1.0), self._team)[0][0]
        pull = self._l2 * weights
        return (sum(self.losses) + 0.5 * float(pull @ weights)) / rows, (pull - downhill[self._places]) / rows

    def minimise(self, **options: float) -> Any:
        """SciPy's result, for its L-BFGS-B's options. The network is left with the best weights."""
        from scipy.optimize import minimize

        start = self.network.packed().astype(float)
        with one_blas_thread, np.errstate(over="ignore", invalid="ignore"):
            result = minimize(self.loss_and_gradient, start, method="L-BFGS-B", jac=True, options=options)
            self.network.unpack(result.x)
        return result
