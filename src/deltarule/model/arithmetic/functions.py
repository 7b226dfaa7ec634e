"""The layers' functions, in the precision of their argument."""

from collections.abc import Callable

import numpy as np

from deltarule.data.schema import Floats
from deltarule.model.network import Network

REACH = 36  # the engine's limit on an exponent


def _exp(x: Floats) -> Floats:
    return np.exp(x.clip(-REACH, REACH))


def _softmax(x: Floats) -> Floats:
    powers = _exp(x - x.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


FUNCTIONS: dict[str, Callable[[Floats], Floats]] = {
    "identity": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + _exp(-x)),
    "tanh": np.tanh,
    "silu": lambda x: x / (1 + _exp(-x)),
    "exp": _exp,
    "softmax": _softmax,
}


def functions_of(network: Network) -> list[str]:
    """Of each layer after the inputs, as keys of FUNCTIONS."""
    link = {"linear": "identity", "logistic": "sigmoid"}.get(network.output, network.output)
    return [network.activation] * (len(network.sizes) - 2) + [link]
