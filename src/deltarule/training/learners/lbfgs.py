"""L-BFGS: SciPy's optimiser over the engine's gradient."""

from typing import Any

import numpy as np
from scipy.optimize import minimize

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
        super().__init__(network, plan, member, min(SLICE_ROWS, chunks.rows))
        self._chunks, self._team = chunks, team
        self._l2 = np.concatenate(
            [np.repeat([0.0, plan.l2], [len(m[0]), m[1:].size]) for m in network.matrices]
        )
        self._gradient = np.zeros(len(self._l2))
        self.squares = 0.0  # the squared differences of the latest pass

    def _rule(self, batch: int) -> rules.Rule:
        """The engine would add the penalty once for each slice."""
        return super()._rule(batch)._replace(kind=rules.SUM, l2=0.0, track_loss=True, shuffle=False)

    def _loss(self, weights: Array) -> float:
        """At these packed weights. The same pass gives the gradient, which SciPy asks for next."""
        self.network.unpack(weights)
        downhill, rows = self.arrays["first"], self._chunks.rows
        downhill[:], self.losses, self.squares = 0.0, [], 0.0
        for chunk in self._chunks:
            self.squares += self.learn(Step(chunk, 0, chunk.rows, 1, 0, 1, -1.0), self._team)[0][0]
        self._gradient = gradient = self._l2 * weights
        penalty = 0.5 * float(gradient @ weights)
        gradient -= self.network.packed(downhill)
        gradient *= 1 / rows
        return (sum(self.losses) + penalty) / rows

    def minimise(self, **options: float) -> Any:
        """SciPy's result, for its L-BFGS-B's options. The network is left with the best weights."""
        start = self.network.packed().astype(float)
        with one_blas_thread, np.errstate(over="ignore", invalid="ignore"):
            result = minimize(
                self._loss, start, method="L-BFGS-B", jac=lambda _: self._gradient, options=options
            )
            self.network.unpack(result.x)
        return result
