"""Update rules. `downhill` is minus the gradient: an input times an error, as in equation 7.5."""

import math
from typing import NamedTuple

from deltarule.engine.layout import Array
from deltarule.engine.simd.compiler import inline, kernel
from deltarule.engine.simd.lanes import LANES, Lanes, clamp, formula, multiply_add, where
from deltarule.engine.simd.memory import load, store

MOMENTUM, ADAM, SUM = range(3)  # SUM changes no weight: it adds up downhill, for RPROP

WARM_UP = 0.05  # the share of a scheduled run in which the rate rises
RPROP_GROW, RPROP_SHRINK, RPROP_SMALLEST, RPROP_LARGEST = 1.2, 0.5, 1e-7, 1.0
_NEGLIGIBLE = 1e-30


class Rule(NamedTuple):
    """How a network learns. Give floats as floats, or the kernels are compiled again."""

    kind: int = MOMENTUM
    batch: int = 1
    rate: float = 0.0  # β_o
    hidden_rate: float = 0.0  # β_h
    momentum: float = 0.0  # α; for Adam, β1
    nesterov: bool = False
    square_memory: float = 0.999  # Adam's β2
    epsilon: float = 1e-8  # Adam's
    decay: float = 0.0  # shrinks the weights apart from the gradient, as in AdamW
    l2: float = 0.0  # adds l2 / 2 times the squared weights to each batch's summed loss
    dropout: float = 0.0
    noise: float = 0.0
    smoothing: float = 0.0  # the share of a class's target that is spread over all classes
    squared: bool = False  # multiply a logistic output's error by its slope
    scheduled: bool = False
    shuffle: bool = False
    track_loss: bool = False
    weighted_mean: bool = False  # divide each batch by the sum of its rows' weights, not by their number


class Moments(NamedTuple):
    """What a rule remembers, laid out as the weights are."""

    first: Array  # the last change; Adam's mean; the sum for RPROP
    second: Array  # Adam's mean square


def _flush(x: Lanes) -> Lanes:
    """With no gradient a memory decays into subnormals, which some processors work on very slowly."""
    return where(abs(x) < _NEGLIGIBLE, 0.0, x)


@formula
def with_momentum(downhill: Lanes, rate: Lanes, last_change: Lanes, momentum: Lanes) -> tuple[Lanes, Lanes]:
    """Equations 7.7 and 7.8: the change, and what to remember of it."""
    change = multiply_add(downhill, rate, momentum * last_change)
    return change, _flush(change)


@formula
def adam(
    downhill: Lanes, mean: Lanes, square: Lanes, beta1: Lanes, beta2: Lanes, rate: Lanes, epsilon: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    """The change and the new moments (Kingma and Ba 2015). The rate holds the bias corrections."""
    mean = _flush(multiply_add(beta1, mean, (1.0 - beta1) * downhill))
    square = multiply_add(beta2, square, multiply_add((1.0 - beta2) * downhill, downhill, _NEGLIGIBLE))
    return rate * mean / (square.call("sqrt") + epsilon), mean, square


@formula
def _rprop(downhill: Lanes, last: Lanes, size: Lanes, weight: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """iRPROP− (Igel and Hüsken 2000): the new weight, the direction to remember, and the step size."""
    direction = where(downhill.equals(0.0), 0.0, downhill / abs(downhill))
    agreement = direction * last
    size = where(agreement > 0.0, size * RPROP_GROW, where(agreement < 0.0, size * RPROP_SHRINK, size))
    size = clamp(size, RPROP_SMALLEST, RPROP_LARGEST)
    direction = where(agreement < 0.0, 0.0, direction)
    return multiply_add(direction, size, weight), direction, size


@kernel
def rprop_step(weights: Array, downhill: Array, directions: Array, sizes: Array) -> None:
    for at in range(0, len(weights), LANES):
        moved = _rprop(load(downhill, at), load(directions, at), load(sizes, at), load(weights, at))
        store(weights, at, moved[0])
        store(directions, at, moved[1])
        store(sizes, at, moved[2])


@inline
def schedule(done: float) -> float:
    """The rate's factor once this share of the run is done: a short rise, then half a cosine."""
    if done < WARM_UP:
        return done / WARM_UP
    return 0.5 + 0.5 * math.cos(math.pi * (done - WARM_UP) / (1.0 - WARM_UP))
