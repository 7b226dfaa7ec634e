"""Running raw rows through a model's networks."""

import itertools
from collections.abc import Sequence

import numpy as np

from deltarule.data.schema import Floats
from deltarule.engine import layout
from deltarule.engine.answering import Areas, Lineup, Member, answer
from deltarule.engine.encoding import either_precision
from deltarule.engine.layout import STRIP, Array
from deltarule.engine.simd.compiler import direct
from deltarule.engine.simd.lanes import LANES
from deltarule.engine.simd.threads import Team, usable_cores
from deltarule.model.features import Features, Scaling
from deltarule.model.network import Network
from deltarule.model.ranges import Range, bounds

WORTH_A_THREAD = 30_000_000  # multiplications
PER_CALL = 4_000_000_000  # multiplications; Ctrl-C is felt between calls
LARGEST = float(np.finfo(np.float32).max)  # bounds must be finite in either precision
SHARES = 8  # of the rows for each thread, so that one that starts late can take fewer
ROW_COST = 1000  # what a row costs beside its weights, in multiplications


class Predictor:
    """Safe to call from several threads: each call borrows a workspace of its own."""

    def __init__(
        self,
        weighted: Sequence[tuple[Network, float]],
        features: Features,
        scaling: Scaling,
        seen: Sequence[Range | None],
    ) -> None:
        """`weighted` has each network with its ensemble weight, and `seen` each source's range."""
        networks, shares = zip(*weighted, strict=True)
        self._width = len(scaling.scale)
        self._weights = [network.flat for network in networks]  # the kernel has only their addresses
        ends = itertools.accumulate(len(network.sizes) for network in networks)
        members = [
            Member(n.flat.ctypes.data, len(n.flat), end - len(n.sizes), end, *n.codes)
            for n, end in zip(networks, ends, strict=True)
        ]
        columns = layout.padded(len(seen))
        usual = bounds([*seen, *[None] * (columns - len(seen))], columns)
        widest = max(max(network.sizes[1:]) for network in networks)
        *areas, self._room = itertools.accumulate(
            (1 + units) * STRIP for units in (0, len(features), widest, widest)
        )
        self._model = Lineup(
            np.array(members, np.int64),
            np.concatenate([layout.lay_out(network.sizes) for network in networks]),
            np.divide(shares, sum(shares)),
            features.for_engine(len(seen)),
            np.concatenate(usual).clip(-LARGEST, LARGEST),
            np.column_stack([scaling.centre, scaling.scale, *scaling.floored(scaling.ends())]),
            Areas(*areas),
        )
        self._bias = networks[0].bias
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
        step = STRIP * (1 + min(PER_CALL // self._cost, rows // (SHARES * workers)) // STRIP)

        def fill(start: int) -> bool:
            return self._fill(doubles, singles, start, min(rows, start + step), answers)

        with Team(workers) as team:
            return answers, all(team.map(fill, range(0, rows, step)))

    def _fill(self, doubles: Array, singles: Array, start: int, stop: int, answers: Array) -> bool:
        try:
            room = self._spare.pop()
        except IndexError:
            room = self._workspace()
        usual = self._answer(self._model, room[0], room[1], doubles, singles, start, stop, answers)
        self._spare.append(room)
        return usual

    def _workspace(self) -> tuple[Array, Array]:
        units = layout.aligned_zeros(self._room, self._weights[0].dtype)
        for start in self._model.areas:
            units[start - STRIP : start] = self._bias
        return units, layout.aligned_zeros((2 * self._width + LANES) * STRIP, np.float64)
