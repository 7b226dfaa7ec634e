"""One step of the book's rule on one pattern, with every number that the engine works out on the way."""

from dataclasses import dataclass, replace

import numpy as np

from deltarule.data.schema import Floats
from deltarule.engine.layout import Patterns, padded
from deltarule.errors import DivergenceError, UsageError
from deltarule.model.model import Model
from deltarule.model.network import Network, Passes
from deltarule.settings.training import BOOK_RATE, Plan, Training
from deltarule.training.chunks import Chunk
from deltarule.training.learners.learner import Learner, Step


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


def plan_for(model: Model, options: Training) -> Plan:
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


def trace(model: Model, raw_inputs: Floats, raw_targets: Floats, plan: Plan) -> Trace:
    """A first step from the first member's weights, which stay as they are. Takes one row of a Block."""
    network, squared = model.networks[0].copy("float32"), plan.loss == "squared"
    if squared and network.output != "logistic":
        raise UsageError(f"--loss squared is for logistic outputs, and this network's are {network.output}")

    with np.errstate(all="ignore"):  # an overflow is reported below
        inputs = model.features.encode(raw_inputs[None])
        targets = taught = model.scaling.to_network(raw_targets) if model.task == "regress" else raw_targets
        if model.task == "classify":
            targets = (np.arange(network.sizes[-1]) == raw_targets[0]).astype(float)
        passes = Passes(network, 1)
        z = passes.forward(inputs)[0]
        top_slopes = z * (1 - z) if squared else None
        passes.backward((targets - z) * (1 if top_slopes is None else top_slopes))
        learner = _after_one_step(network, plan, inputs, taught)
    if not np.isfinite(learner.network.packed()).all():
        raise DivergenceError("this step overflows the weights: try a smaller --rate")

    # The rule remembers its last changes, so these have all their digits, unlike new minus old.
    changes = network.matrices_of(learner.arrays["first"])
    layers = []
    for index, (old, change, new) in enumerate(
        zip(network.matrices, changes, learner.network.matrices, strict=True), 1
    ):
        top, below = index == len(changes), passes.outputs(index - 1)[0]
        layers.append(
            Layer(
                function=network.output if top else network.activation,
                rate=plan.rate if top else plan.hidden_rate,
                inputs=below,
                weights=old[1:],
                biases=old[0],
                sums=below.astype(float) @ old[1:] + old[0],  # the engine writes outputs over its sums
                outputs=passes.outputs(index)[0],
                slopes=top_slopes if top else passes.slopes(index)[0],
                errors=passes.errors(index)[0],
                weight_changes=change[1:],
                bias_changes=change[0],
                new_weights=new[1:],
                new_biases=new[0],
            )
        )
    return Trace(plan, network.bias, targets, layers)


def _after_one_step(network: Network, plan: Plan, inputs: Floats, targets: Floats) -> Learner:
    def flat(numbers: Floats) -> Floats:
        return np.pad(numbers.astype(np.float32).ravel(), (0, padded(1)))

    patterns = Patterns(
        flat(inputs), flat(targets), np.zeros(0, np.float32), flat(np.ones(network.sizes[-1]))
    )
    # Changes are remembered only with momentum, which has no earlier change to act on in a first step.
    learner = Learner(network.copy(), replace(plan, momentum=0.5), member=0, batch=1)
    learner.learn(Step(Chunk(patterns, 1, np.zeros(1), 0), 0, 1, laps=1, number=0, of=1, enough=-1.0), None)
    return learner
