"""Networks with 8-bit weights, 16-bit units and 32-bit sums."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import Floats
from deltarule.model.arithmetic.functions import FUNCTIONS, functions_of
from deltarule.model.network import Network

HEAVIEST = 127  # weight
HALF = 2**30  # of a sum's range: one half is for the bias, and one for the products
HEADROOM = 4  # a unit saturates at this many times its largest value on the rows that set its step
DAMPING = 0.01


class Tables(NamedTuple):
    weights: NDArray[np.int8]  # [units, inputs]
    biases: NDArray[np.int32]
    steps: NDArray[np.float32]  # what 1 in each unit's sum stands for
    shifts: NDArray[np.uint8]  # that take a ReLU's sum to its output


class IntegerLayer(msgspec.Struct, frozen=True):
    """The first four hold the `Tables`, little-endian."""

    weights: bytes
    biases: bytes
    steps: bytes
    shifts: bytes
    gain: float  # that takes the outputs of any other hidden function to whole numbers

    @property
    def tables(self) -> Tables:
        return Tables(
            np.frombuffer(self.weights, "i1").reshape(len(self.shifts), -1),
            np.frombuffer(self.biases, "<i4"),
            np.frombuffer(self.steps, "<f4"),
            np.frombuffer(self.shifts, "u1"),
        )

    def fits(self, inputs: int, units: int) -> bool:
        lengths = [len(part) for part in (self.weights, self.biases, self.steps, self.shifts)]
        if lengths != [inputs * units, 4 * units, 4 * units, units]:
            return False
        weights, biases, steps, shifts = self.tables
        safe = weights.min() >= -HEAVIEST and np.abs(biases.astype(float)).max() < HALF and shifts.max() < 31
        return bool(safe and np.isfinite([*steps, self.gain]).all())

    def forward(self, x: Floats, function: str, top: int | None) -> Floats:
        """Whole numbers up to top, or with no top the real outputs. Doubles hold every sum exactly."""
        weights, biases, steps, shifts = self.tables
        sums = x @ weights.T.astype(float) + biases
        if function == "relu":
            return np.floor(sums * 0.5**shifts).clip(0, top)
        outputs = FUNCTIONS[function](sums.astype(np.float32) * steps)
        return outputs if top is None else whole(outputs * np.float32(self.gain), top)


def top_of(networks: Sequence[Network]) -> int:
    """The largest value of a unit, such that no sum can overflow."""
    return min(2**15 - 1, HALF // (HEAVIEST * max(max(network.sizes[:-1]) for network in networks)))


def whole(x: Floats, top: int) -> Floats:
    return np.trunc(x.clip(-top, top)).astype(float)


def balanced_steps(x: Floats, weights: Floats, top: int) -> Floats:
    """What 1 is to stand for in each column of x, which feeds a row of weights.

    Evening out the columns' sizes against their weights' loses least to rounding (Xiao et al. 2022,
    arXiv 2211.10438).
    """
    peaks = _nonzero(np.abs(x).max(axis=0).astype(float))
    effects = peaks * np.abs(weights).max(axis=1)
    return peaks * HEADROOM / top / np.sqrt((effects / (effects.max() or 1.0)).clip(1e-3))


def quantise(network: Network, x: Floats, steps: Floats, top: int) -> Iterator[IntegerLayer]:
    """Given some rows' features as whole numbers, and what 1 stands for in each."""
    following = [*network.weights[1:], None]
    for matrix, function, onward in zip(network.matrices, functions_of(network), following, strict=True):
        biases, weights = matrix[0].astype(float), matrix[1:] * steps[:, None]
        outputs = FUNCTIONS[function](x @ weights + biases)
        own = _nonzero(np.maximum(np.abs(weights).max(axis=0) / HEAVIEST, np.abs(biases) * 4 / HALF))
        shifts, gain = np.zeros(len(own)), 1.0
        if function == "relu" and onward is not None:
            wanted = balanced_steps(outputs, onward, top)
            own = np.maximum(own, wanted / 2**24)
            shifts = np.ceil(np.log2(wanted / own)).clip(0)
            steps = own * 2**shifts
        elif onward is not None:
            gain = top / HEADROOM / (float(np.abs(outputs).max()) or 1.0)
            steps = np.full(len(own), 1 / gain)
        rounded = _rounded(weights / own, x)
        biases = biases / own + x.mean(axis=0) @ (weights / own - rounded) + 2**shifts // 2
        layer = IntegerLayer(
            rounded.T.astype("i1").tobytes(),
            biases.round().clip(1 - HALF, HALF - 1).astype("<i4").tobytes(),
            own.astype("<f4").tobytes(),
            shifts.astype("u1").tobytes(),
            gain,
        )
        yield layer
        x = layer.forward(x, function, top)


def _rounded(weights: Floats, x: Floats) -> Floats:
    """One input's weights at a time, with later inputs making up for the error as far as they go with it
    (Frantar et al. 2022, arXiv 2210.17323).
    """
    centred = x - x.mean(axis=0)
    spread = np.maximum(centred.std(axis=0), 1.0)
    centred /= spread
    likeness = centred.T @ centred / len(x) + (DAMPING + len(spread) / len(x)) * np.eye(len(spread))
    passed_on = np.linalg.cholesky(np.linalg.inv(likeness)).T / spread
    weights = weights.copy()
    for i, row in enumerate(passed_on):
        error = weights[i] - weights[i].round().clip(-HEAVIEST, HEAVIEST)
        weights[i:] -= np.outer(row[i:] / row[i], error)
    return weights.round()


def _nonzero(sizes: NDArray[Any]) -> Floats:
    return np.where(sizes > 0, sizes, sizes.max() or 1.0)
