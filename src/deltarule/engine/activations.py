"""The hidden units' functions. Each gives its value and its slope."""

import math
from typing import Any

from llvmlite import ir

from deltarule.engine.simd.compiler import inline
from deltarule.engine.simd.lanes import Lanes, clamp, formula, larger, multiply_add, times, where

ACTIVATIONS = ("sigmoid", "tanh", "relu", "silu", "identity")
SIGMOID, TANH, RELU, SILU, IDENTITY = range(5)

_REACH = 36.0  # e^-36 is lost beside 1 even in float64, and its square is still no subnormal in float32


def _exp_factors(x: Lanes, multiple: float) -> tuple[Lanes, Lanes]:
    """e^(multiple x) as 2^n times 2^r with |r| ≤ 1/2, the second from its series."""
    mantissa, bias, degree = (23, 127, 6) if x.bits == 32 else (52, 1023, 12)
    x = clamp(x, -_REACH / abs(multiple), _REACH / abs(multiple))
    rounder = 1.5 * 2**mantissa + bias  # adding it leaves n + bias in the low bits
    rounded = multiply_add(x, multiple / math.log(2), rounder)
    r = multiply_add(x, multiple / math.log(2), rounder - rounded)

    # Estrin's scheme: terms are joined in pairs, so the chain of waits is short.
    terms = [x.like(math.log(2) ** k / math.factorial(k)) for k in range(degree + 1)]
    while len(terms) > 1:
        pairs = [multiply_add(r, terms[k + 1], terms[k]) for k in range(0, len(terms) - 1, 2)]
        terms, r = pairs + terms[2 * len(pairs) :], r * r

    integers = ir.VectorType(ir.IntType(x.bits), x.count)
    power = x.builder.shl(x.builder.bitcast(rounded.value, integers), integers([mantissa] * x.count))
    return x.holding(x.builder.bitcast(power, x.value.type)), terms[0]


@formula
def exp(x: Lanes) -> Lanes:
    return times(*_exp_factors(x, 1.0))


@formula
def sigmoid(x: Lanes) -> tuple[Lanes, Lanes]:
    y = 1.0 / multiply_add(*_exp_factors(x, -1.0), 1.0)  # 1 / (1 + e^-x): f in equations 7.1 and 7.2
    return y, y * (1.0 - y)  # the factor in equation 7.4


@formula
def tanh(x: Lanes) -> tuple[Lanes, Lanes]:
    y = 2.0 / multiply_add(*_exp_factors(x, -2.0), 1.0) - 1.0
    return y, 1.0 - y * y


@formula
def relu(x: Lanes) -> tuple[Lanes, Lanes]:
    return larger(x, 0.0), where(x > 0.0, x.like(1.0), 0.0)


@formula
def silu(x: Lanes) -> tuple[Lanes, Lanes]:
    gate, gate_slope = sigmoid(x)
    return x * gate, multiply_add(x, gate_slope, gate)


@formula
def identity(x: Lanes) -> tuple[Lanes, Lanes]:
    return x, x.like(1.0)


@inline
def activate(activation: int, x: Any) -> Any:
    if activation == SIGMOID:
        return sigmoid(x)
    if activation == TANH:
        return tanh(x)
    if activation == RELU:
        return relu(x)
    if activation == SILU:
        return silu(x)
    return identity(x)
