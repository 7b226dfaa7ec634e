"""Transposed copies of narrow layers, for learning a pattern at a time.

A matrix has its units across the lanes, so a layer of few units leaves most of each vector idle.
Turned, it has a row for each unit with the inputs across the lanes. The biases stay where they are.
"""

from contextlib import AbstractContextManager
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from deltarule.engine.layout import Array, Layer, Net, aligned_zeros, copied, matrices
from deltarule.engine.simd.lanes import LANES

CHANGING, SUMMING = 4, 9  # the processor's cycles to change a vector of weights, and to add up its lanes


class Turned(NamedTuple):
    starts: Array  # for each layer, where its matrix [units, width below] starts, or -1
    weights: Array
    changes: Array


def turned_for(net: Net, singly: bool) -> Turned:
    """Room for the layers that are quicker turned, which none is in a batch."""
    layers = [Layer(*row) for row in net.layers.tolist()]
    starts, length = np.full(len(layers), -1), 0
    for index, (below, layer) in enumerate(pairwise(layers), 1):
        upright = below.count * (CHANGING * layer.width // LANES + SUMMING * (index > 1))
        if singly and layer.count * (CHANGING * below.width // LANES + SUMMING) < upright:
            starts[index], length = length, length + layer.count * below.width
    return Turned(starts, *(aligned_zeros(length, net.weights.dtype) for _ in range(2)))


def turning(turned: Turned, net: Net, changes: Array) -> AbstractContextManager[None]:
    """Fill the copies, and put them back afterwards."""
    pairs = []
    for whole, own in (net.weights, turned.weights), (changes, turned.changes):
        places = zip(matrices(net.layers, whole), net.layers[:, 1], turned.starts[1:], strict=False)
        for matrix, width, start in places:
            if start >= 0:
                part = matrix[1:].T
                pairs.append((part, own[start:][: len(part) * width].reshape(-1, width)[:, : part.shape[1]]))
    return copied(pairs)
