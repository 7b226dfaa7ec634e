"""Running raw rows through a model's networks."""

import itertools

import numpy as np

from deltarule.data.schema import Floats
from deltarule.engine import layout
from deltarule.engine.answering import Ensemble, answer
from deltarule.engine.compiler import direct
from deltarule.engine.encoding import either_precision
from deltarule.engine.lanes import LANES
from deltarule.engine.layout import STRIP, Array
from deltarule.engine.team import Team, usable_cores
from deltarule.network import Passes
from deltarule.parts import Parts

WORTH_A_THREAD = 30_000_000  # multiplications
PER_CALL = 4_000_000_000  # multiplications; Ctrl-C is felt between calls
ROW_COST = 1000  # what a row costs beside its weights, in multiplications


class Predictor:
    """Safe to call from several threads: each call borrows a workspace of its own."""

    def __init__(self, parts: Parts) -> None:
        self._network, members = parts.networks[0], len(parts.networks)
        weights = layout.aligned_zeros(members * len(self._network.flat), self._network.precision)
        np.concatenate([network.flat for network in parts.networks], out=weights)
        centre, scale = parts.scaling
        self._model = Ensemble(
            self._network.for_engine(STRIP)._replace(weights=weights),
            members,
            parts.features.for_engine(len(parts.schema.inputs)),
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


def gradient(parts: Parts, raw: Floats) -> Floats:
    """d answer / d raw input, [rows, outputs, inputs]."""
    features, outputs, most_rows = parts.features, parts.layers[-1], 256
    sources = features.array("source").astype(int)
    result = np.zeros((len(raw), outputs, raw.shape[1]))
    for network in parts.networks:
        passes = Passes(network, most_rows)
        for start in range(0, len(raw), most_rows):
            rows = slice(start, start + most_rows)
            z, slopes = (
                passes.forward(features.encode(raw[rows], network.precision)),
                features.slopes(raw[rows]),
            )
            for k, only in enumerate(np.eye(outputs)):
                if network.output == "linear":
                    passes.backward(only, lowest=0)
                else:  # d z_k / d sums
                    passes.backward(z[:, [k]] * (only - z) * (1 if network.output == "softmax" else only), 0)
                np.add.at(result[rows, k].T, sources, (passes.errors(0) * slopes).T)
    return result * np.array(parts.scaling.scale)[:, None] / len(parts.networks)
