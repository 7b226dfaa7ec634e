"""One step of the book's rule on one pattern, with every number that is worked out on the way."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from deltarule import equations
from deltarule.data.schema import Floats
from deltarule.equations import logistic
from deltarule.errors import DivergenceError, UsageError
from deltarule.model.trained import Trained
from deltarule.settings.training import BOOK_RATE, Plan, Training


class Function(NamedTuple):
    text: str
    value: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats] | None = None  # the equations know the logistic's, and need no output's


FUNCTIONS = {
    "sigmoid": Function("1 / (1 + exp(-s))", logistic),
    "tanh": Function("tanh(s)", np.tanh, lambda s: 1 - np.tanh(s) ** 2),
    "relu": Function("max(s, 0)", lambda s: np.maximum(s, 0), lambda s: np.heaviside(s, 0)),
    "silu": Function(
        "s / (1 + exp(-s))", lambda s: s * logistic(s), lambda s: logistic(s) * (1 + s * logistic(-s))
    ),
    "identity": Function("s", np.positive, np.ones_like),
    "linear": Function("s", np.positive),
    "logistic": Function("1 / (1 + exp(-s))", logistic),
    "softmax": Function(
        "exp(s) / (the sum of exp(s) over the outputs)",
        lambda s: np.exp(s - np.logaddexp.reduce(s, axis=-1, keepdims=True)),
    ),
    "exp": Function("exp(s)", np.exp),
}


@dataclass(frozen=True)
class Layer:
    """A layer after the inputs. Matrices are [from][to], and the rest have an entry for each unit."""

    function: str
    rate: float
    inputs: Floats  # the outputs of the layer below
    weights: Floats
    biases: Floats
    sums: Floats
    outputs: Floats
    slopes: Floats | None  # None at the outputs, unless the loss is squared
    errors: Floats
    weight_changes: Floats
    bias_changes: Floats
    new_weights: Floats
    new_biases: Floats


@dataclass(frozen=True)
class Trace:
    plan: Plan
    bias: bool
    targets: Floats  # in the network's units; for classes, a 1 among 0s
    layers: list[Layer]


def plan_for(model: Trained, options: Training) -> Plan:
    """The options given; then the model's own, if backprop trained it; then the book's."""
    own = model.record.plan if model.record else None
    if own is None or own.method != "backprop":
        own = Plan(method="backprop", cycles=1, rate=BOOK_RATE, hidden_rate=BOOK_RATE)
    rate = options.rate or own.rate
    hidden_rate = rate if own.hidden_rate == own.rate else own.hidden_rate
    return Plan(
        method="backprop",
        cycles=1,
        rate=rate,
        hidden_rate=hidden_rate if options.hidden_rate is None else options.hidden_rate,
        momentum=own.momentum if options.momentum is None else options.momentum,
        loss=options.loss or own.loss,
    )


def trace(model: Trained, sources: Floats, raw_targets: Floats, plan: Plan) -> Trace:
    """A first step from the first member's weights, which stay as they are. Takes one row."""
    network, squared = model.networks[0].copy("float64"), plan.loss == "squared"
    if squared and network.output != "logistic":
        raise UsageError(f"--loss squared is for logistic outputs, and this network's are {network.output}")

    hidden, weights, biases = FUNCTIONS[network.activation], network.weights, network.biases
    with np.errstate(all="ignore"):  # an overflow is reported below
        inputs = model.features.encode(sources[None], "float64")[0]
        targets = model.scaling.to_network(
            model.head.expected(raw_targets[None]) - model.trend.of(sources[None])
        )[0]
        step = equations.step(
            inputs,
            targets,
            weights,
            biases,
            plan.rate,
            plan.hidden_rate,
            f=hidden.value,
            f_slope=hidden.slope,
            f_out=FUNCTIONS[network.output].value,
            squared=squared,
        )
    if not all((np.abs(change) < np.finfo(np.float32).max).all() for change in step.dM + step.dtheta):
        raise DivergenceError("this step overflows the weights: try a smaller --rate")

    layers = []
    for k, (below, y) in enumerate(pairwise([inputs, *step.outputs])):
        top, sums = k == len(weights) - 1, below @ weights[k] + biases[k]
        slopes = hidden.slope(sums) if hidden.slope and not top else y * (1 - y)
        bias_changes = step.dtheta[k] if network.bias else np.zeros(len(y))
        layers.append(
            Layer(
                function=network.output if top else network.activation,
                rate=plan.rate if top else plan.hidden_rate,
                inputs=below,
                weights=weights[k],
                biases=biases[k],
                sums=sums,
                outputs=y,
                slopes=None if top and not squared else slopes,
                errors=step.errors[k],
                weight_changes=step.dM[k],
                bias_changes=bias_changes,
                new_weights=weights[k] + step.dM[k],
                new_biases=biases[k] + bias_changes,
            )
        )
    return Trace(plan, network.bias, targets, layers)
