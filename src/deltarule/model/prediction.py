"""Running raw rows through a model's networks."""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from deltarule.data.schema import Floats
from deltarule.engine import layout
from deltarule.engine.answering import Ensemble, Member, answer
from deltarule.engine.encoding import bounds_of, either_precision
from deltarule.engine.layout import STRIP, Array
from deltarule.engine.simd.compiler import direct
from deltarule.engine.simd.threads import Team, usable_cores
from deltarule.model import ranges
from deltarule.model.network import Network

if TYPE_CHECKING:
    from deltarule.model.model import Model

WORTH_A_THREAD = 30_000_000  # multiplications
PER_CALL = 4_000_000_000  # multiplications; Ctrl-C is felt between calls
ROW_COST = 1000  # what a row costs beside its weights, in multiplications


class Predictor:
    """Safe to call from several threads: each call borrows a workspace of its own."""

    def __init__(self, model: "Model") -> None:
        self._networks, self._width = model.networks, model.layers[-1]
        self._weights = [network.flat for network in model.networks]  # the kernel has only their addresses
        self._tables, self._room = _layer_tables(model.networks)
        ends = dict(zip(self._tables, np.cumsum([len(sizes) for sizes in self._tables]), strict=True))
        members = [
            Member(n.flat.ctypes.data, len(n.flat), ends[n.sizes] - len(n.sizes), ends[n.sizes], *n.codes)
            for n in model.networks
        ]
        scaling = np.zeros((3, layout.padded(self._width)))
        scaling[:, : self._width] = *model.scaling[:2], np.full(self._width, -np.inf)
        scaling[2, list(model.scaling.nonnegative)] = 0.0
        unbounded = [None] * (len(model.owners) - len(model.ranges))
        self._model = Ensemble(
            np.array(members, np.int64),
            np.concatenate(list(self._tables.values())),
            np.array(model.shares, float),
            model.features.for_engine(len(model.owners)),
            bounds_of(*ranges.bounds([*model.ranges, *unbounded], len(model.owners))),
            scaling.ravel(),
        )
        self._cost = sum(map(len, self._weights)) + ROW_COST
        self._spare = [self._workspace()]
        self._answer = direct(
            answer, self._model, *self._spare[0], *either_precision(np.zeros(0)), 0, 0, np.zeros((0, 0))
        )

    def __call__(self, raw: Floats, threads: int | None = None) -> tuple[Floats, bool]:
        """Answers [rows, outputs] for raw [rows, inputs], and whether those were all finite and in range."""
        rows = len(raw)
        answers = np.empty((rows, self._width))
        doubles, singles = either_precision(raw)
        if rows * self._cost < 2 * WORTH_A_THREAD:
            return answers, self._fill(doubles, singles, 0, rows, answers)

        workers = min(threads or usable_cores(), rows * self._cost // WORTH_A_THREAD)
        step = max(STRIP, min(PER_CALL // self._cost, -(-rows // workers)))
        usual = True
        with Team(workers) as team:
            for first in range(0, rows, step * workers):
                last = min(rows, first + step * workers)
                cuts = [first + (last - first) * worker // workers for worker in range(workers + 1)]
                spans = list(itertools.pairwise(cuts))
                usual &= all(team.map(lambda span: self._fill(doubles, singles, *span, answers), spans))
        return answers, usual

    def _fill(self, doubles: Array, singles: Array, start: int, stop: int, answers: Array) -> bool:
        try:
            room = self._spare.pop()
        except IndexError:
            room = self._workspace()
        usual = self._answer(self._model, room[0], room[1], doubles, singles, start, stop, answers)
        self._spare.append(room)
        return usual

    def _workspace(self) -> tuple[Array, Array]:
        network = self._networks[0]
        outputs = layout.aligned_zeros(self._room, network.precision)
        for layers in self._tables.values():
            layout.set_constants(layers, outputs, STRIP, network.bias)
        return outputs, layout.aligned_zeros(STRIP * layout.padded(self._width), np.float64)


def _layer_tables(networks: Sequence[Network]) -> tuple[dict[tuple[int, ...], Array], int]:
    """A table for each shape of network, and the length of a workspace in which only their inputs overlap."""
    tables, room = {}, 0
    for sizes in dict.fromkeys(network.sizes for network in networks):
        tables[sizes] = layout.lay_out(sizes, STRIP, room)
        room = layout.unit_count(tables[sizes], STRIP)
    return tables, room
