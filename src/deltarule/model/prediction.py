"""Running raw rows through a model's networks."""

import itertools
from typing import TYPE_CHECKING

import numpy as np

from deltarule.data.schema import Floats
from deltarule.engine import layout
from deltarule.engine.answering import Ensemble, answer
from deltarule.engine.encoding import either_precision
from deltarule.engine.layout import STRIP, Array
from deltarule.engine.simd.compiler import direct
from deltarule.engine.simd.lanes import LANES
from deltarule.engine.simd.threads import Team, usable_cores

if TYPE_CHECKING:
    from deltarule.model.model import Model

WORTH_A_THREAD = 30_000_000  # multiplications
PER_CALL = 4_000_000_000  # multiplications; Ctrl-C is felt between calls
ROW_COST = 1000  # what a row costs beside its weights, in multiplications


class Predictor:
    """Safe to call from several threads: each call borrows a workspace of its own."""

    def __init__(self, model: "Model") -> None:
        self._network, members = model.networks[0], len(model.networks)
        weights = layout.aligned_zeros(members * len(self._network.flat), self._network.precision)
        np.concatenate([network.flat for network in model.networks], out=weights)
        centre, scale = model.scaling[:2]
        self._model = Ensemble(
            self._network.for_engine(STRIP)._replace(weights=weights),
            members,
            model.features.for_engine(len(model.owners)),
            np.pad([centre, np.divide(scale, members)], [(0, 0), (0, -len(scale) % LANES)]).ravel(),
        )
        self._cost = len(weights) + ROW_COST
        self._spare = [self._workspace()]
        self._answer = direct(
            answer, self._model, *self._spare[0], *either_precision(np.zeros(0)), 0, 0, np.zeros((0, 0))
        )

    def __call__(self, raw: Floats, threads: int | None = None) -> tuple[Floats, bool]:
        """Answers [rows, outputs] for raw [rows, inputs], and whether those were all finite."""
        rows = len(raw)
        answers = np.empty((rows, self._network.sizes[-1]))
        doubles, singles = either_precision(raw)
        if rows * self._cost < 2 * WORTH_A_THREAD:
            return answers, self._fill(doubles, singles, 0, rows, answers)

        workers = min(threads or usable_cores(), rows * self._cost // WORTH_A_THREAD)
        step = max(STRIP, min(PER_CALL // self._cost, -(-rows // workers)))
        finite = True
        with Team(workers) as team:
            for first in range(0, rows, step * workers):
                last = min(rows, first + step * workers)
                cuts = [first + (last - first) * worker // workers for worker in range(workers + 1)]
                spans = list(itertools.pairwise(cuts))
                finite &= all(team.map(lambda span: self._fill(doubles, singles, *span, answers), spans))
        return answers, finite

    def _fill(self, doubles: Array, singles: Array, start: int, stop: int, answers: Array) -> bool:
        try:
            room = self._spare.pop()
        except IndexError:
            room = self._workspace()
        finite = self._answer(self._model, room[0], room[1], doubles, singles, start, stop, answers)
        self._spare.append(room)
        return finite

    def _workspace(self) -> tuple[Array, Array]:
        network = self._network
        work = layout.workspace(
            self._model.net.layers, STRIP, network.precision, bias=network.bias, learning=False
        )
        return work.outputs, layout.aligned_zeros(STRIP * layout.padded(network.sizes[-1]), np.float64)
