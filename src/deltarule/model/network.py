"""One multilayer perceptron: its sizes, functions and weights."""

import itertools
import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from deltarule.engine import layout
from deltarule.engine.activations import ACTIVATIONS
from deltarule.engine.layout import Array
from deltarule.engine.losses import OUTPUTS
from deltarule.engine.passes import backward, forward, scratch_for

SLICE = 192  # rows that go through a network together


def parameter_count(sizes: Sequence[int], bias: bool = True) -> int:
    return sum((below + bias) * above for below, above in itertools.pairwise(sizes))


class Network:
    """All the weights start at 0. `weights` and `biases` are views that can be written to."""

    def __init__(
        self,
        sizes: Sequence[int],
        activation: str = "sigmoid",  # one of ACTIVATIONS
        output: str = "logistic",  # one of OUTPUTS
        bias: bool = True,
        precision: str = "float32",
    ) -> None:
        self.sizes = tuple(sizes)
        self.activation, self.output, self.bias, self.precision = activation, output, bias, precision
        self._layers = layout.lay_out(sizes)
        self.flat = layout.aligned_zeros(layout.weight_count(self._layers), precision)
        self.matrices = self.matrices_of(self.flat)

    def matrices_of(self, flat: Array) -> list[Array]:
        """Views [1 + from, to], biases first, of the weights or of anything laid out like them."""
        return layout.matrices(self._layers, flat)

    @property
    def weights(self) -> list[Array]:
        """A matrix [from][to] for each layer after the inputs: the book's M1, M2, …"""
        return [matrix[1:] for matrix in self.matrices]

    @property
    def biases(self) -> list[Array]:
        return [matrix[0] for matrix in self.matrices]

    def packed(self, flat: Array | None = None) -> Array:
        """The matrices, or anything laid out like them, end to end without this processor's padding."""
        matrices = self.matrices if flat is None else self.matrices_of(flat)
        return np.concatenate([matrix.ravel() for matrix in matrices])

    def unpack(self, packed: Array, flat: Array | None = None) -> None:
        """The reverse of `packed`."""
        start = 0
        for matrix in self.matrices if flat is None else self.matrices_of(flat):
            matrix[:] = packed[start : start + matrix.size].reshape(matrix.shape)
            start += matrix.size

    def copy(self, precision: str | None = None) -> Network:
        twin = Network(self.sizes, self.activation, self.output, self.bias, precision or self.precision)
        twin.flat[:] = self.flat
        return twin

    def narrowed(self, reads: Sequence[int] | Array) -> Network:
        """A copy that takes only these of its inputs."""
        narrow = self._taking(len(reads))
        narrow.weights[0][:] = self.weights[0][np.asarray(reads, np.intp)]
        return narrow

    def widened(self, places: Sequence[int] | Array, inputs: int) -> Network:
        """A copy whose inputs are at these places among so many. The others get weights of 0."""
        wide = self._taking(inputs)
        wide.weights[0][np.asarray(places, np.intp)] = self.weights[0]
        return wide

    def _taking(self, inputs: int) -> Network:
        other = Network((inputs, *self.sizes[1:]), self.activation, self.output, self.bias, self.precision)
        other.biases[0][:] = self.biases[0]
        for new, old in zip(other.matrices[1:], self.matrices[1:], strict=True):
            new[:] = old
        return other

    def outputs(self, inputs: Array) -> Array:
        """[rows, outputs] in float64, for encoded inputs [rows, features]."""
        passes, outputs = (
            Passes(self, min(SLICE, max(1, len(inputs)))),
            np.empty((len(inputs), self.sizes[-1])),
        )
        for start in range(0, len(inputs), SLICE):
            outputs[start : start + SLICE] = passes.forward(inputs[start : start + SLICE])
        return outputs

    def randomise(self, rng: np.random.Generator) -> None:
        """Uniform weights, smaller the more inputs a unit has. Few inputs get the book's range of ±1."""
        for matrix in self.matrices:
            inputs = len(matrix) - 1
            limit = min(1.0, 3 / math.sqrt(inputs)) if self.activation == "sigmoid" else math.sqrt(3 / inputs)
            matrix[:] = rng.uniform(-limit, limit, matrix.shape)
            matrix[0] *= self.bias
        if self.activation == "tanh":  # a nearly linear start halves the steps that smooth data needs
            self.weights[0][:] *= 0.5

    @property
    def codes(self) -> tuple[int, int]:
        """The engine's numbers for the activation and the output's function."""
        return ACTIVATIONS.index(self.activation), OUTPUTS.index(self.output)

    def for_engine(self, slots: int) -> layout.Net:
        return layout.Net(layout.lay_out(self.sizes, slots), self.flat, *self.codes)

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            Network,
            (self.sizes, self.activation, self.output, self.bias, self.precision),
            (self.packed(),),
        )

    def __setstate__(self, state: tuple[Array]) -> None:
        self.unpack(state[0])


class Passes:
    """The engine's forward and backward passes, open to inspection. Layer 0 is the inputs.

    The arrays it returns are views, which the next pass overwrites.
    """

    def __init__(self, network: Network, most_rows: int) -> None:
        self._net = network.for_engine(most_rows)
        self._work = layout.workspace(self._net.layers, most_rows, network.precision, bias=network.bias)
        self._scratch = scratch_for(self._net)
        self._rows = 0
        units = partial(layout.units, self._net.layers, slots=most_rows)
        self._outputs, self._slopes, self._errors = (
            [units(flat, index) for index in range(len(network.sizes))] for flat in self._work
        )

    def forward(self, inputs: Array) -> Array:
        """The outputs [rows, units] for encoded inputs [rows, features]."""
        self._rows = len(inputs)
        self.outputs(0)[:] = inputs
        forward(self._net, self._work, 0, self._rows, 0, 0.0, 0)
        return self.outputs(-1)

    def from_sums(self, sums: Array) -> Array:
        """As `forward`, given the first layer's sums in place of its inputs."""
        self._rows = len(sums)
        self.outputs(1)[:] = sums
        forward(self._net, self._work, 0, self._rows, 1, 0.0, 0)
        return self.outputs(-1)

    def backward(self, errors: Array, lowest: int = 1) -> None:
        """Pass errors in the output layer's sums down to the lowest layer (equation 7.4)."""
        self.errors(-1)[:] = errors
        backward(self._net, self._work, self._scratch, 0, self._rows, lowest)

    def outputs(self, layer: int, *, constant: bool = False) -> Array:
        return self._outputs[layer][: self._rows, 0 if constant else 1 :]

    def slopes(self, layer: int) -> Array:
        return self._slopes[layer][: self._rows, 1:]

    def errors(self, layer: int) -> Array:
        return self._errors[layer][: self._rows, 1:]
