"""A learning step written out as a student would, each line under its equation's number."""

import math
from collections.abc import Iterator, Sequence

from deltarule.data.schema import Floats
from deltarule.inspection.trace import FUNCTIONS, Layer, Trace
from deltarule.model.trained import Trained

WHOLE = 10  # a layer of up to this many units is written out in full
FIRST = 4  # and a larger one by this many


def unit_names(sizes: Sequence[int]) -> list[list[str]]:
    """The book's letters. With several hidden layers, y2[3] is the second one's third unit."""
    hidden = ["y"] if len(sizes) == 3 else [f"y{layer}" for layer in range(1, len(sizes) - 1)]
    letters = ["x", *hidden, "z"]
    return [[f"{letter}[{k + 1}]" for k in range(size)] for letter, size in zip(letters, sizes, strict=True)]


def working(model: Trained, step: Trace, sources: Floats, raw_targets: Floats) -> Iterator[str]:
    names, plan, top = unit_names(model.layers), step.plan, len(step.layers)
    rates = f"beta_o = {plan.rate:g}, beta_h = {plan.hidden_rate:g}, alpha = {plan.momentum:g}"
    yield rates + (", squared loss" if plan.loss == "squared" else "")
    if len(model.networks) > 1:
        yield f"This is the first of the model's {len(model.networks)} members."
    if model.record and model.record.plan.method != "backprop":
        yield f"The model was trained by {model.record.plan.method}; this step follows the book's rule."
    if max(model.layers) > WHOLE:
        yield f"A layer of more than {WHOLE} units is shown by its first {FIRST}; --json has every number."

    yield from _pattern(model, step, sources, raw_targets)
    for index, layer in enumerate(step.layers, 1):
        yield from _forward(layer, names[index], index == top, step.bias)
    yield from _output_errors(step)
    for index in range(top - 1, 0, -1):
        yield from _hidden_errors(step.layers[index - 1], step.layers[index], names[index])
    for index in range(top, 0, -1):
        yield from _changes(step.layers[index - 1], index, names[index - 1], names[index], step.bias)
    if plan.momentum:
        yield from _momentum(step)


def _n(number: float) -> str:
    return f"{number + 0.0:.6f}" if number == 0 or 1e-4 <= abs(number) < 1e9 else f"{number:.3e}"


def _times(*factors: float) -> str:
    return " * ".join(f"({_n(factor)})" if factor < 0 else _n(factor) for factor in factors)


def _shown(count: int) -> range:
    return range(count if count <= WHOLE else FIRST)


def _rest(count: int) -> list[str]:
    return [f"... {count - FIRST:,} more"] if count > WHOLE else []


def _units(count: int, lines: list[list[str]]) -> Iterator[str]:
    """The lines of each unit shown, and a count of the others."""
    return (f"  {line}" for unit in [*lines, _rest(count)] for line in unit)


def _products(left: Floats, right: Floats) -> str:
    return " + ".join([_times(left[i], right[i]) for i in _shown(len(left))] + _rest(len(left)))


def _error_name(unit: str) -> str:
    return ("e" if unit[0] == "z" else "t") + unit[1:]


def _pattern(model: Trained, step: Trace, sources: Floats, raw_targets: Floats) -> Iterator[str]:
    schema, inputs = model.schema, step.layers[0].inputs

    def origin(name: str, raw: float, encoded: float) -> str:
        if not math.isclose(raw, encoded, rel_tol=1e-6):
            return f"   ({name}, from {'a blank' if math.isnan(raw) else format(raw, '.12g')})"
        return f"   ({name})" if schema.named else ""

    def input_origin(i: int) -> str:
        feature = model.features[i]
        name = model.feature_names[i]
        if feature.match:
            return f"   ({name})"
        owner = model.owners[feature.source]
        if word := schema.inputs[owner].word_for(sources[owner]):
            return f"   ({name}, from {word})"
        return origin(name, sources[feature.source], inputs[i])

    def target_origin(j: int) -> str:
        if len(step.targets) > len(raw_targets):  # a unit for each of one column's labels
            return f"   ({model.targets[0]} = {model.head.names[j]})"
        return origin(model.targets[j], raw_targets[j], step.targets[j])

    yield from ["", "Inputs"]
    yield from _units(
        len(inputs), [[f"x[{i + 1}] = {_n(inputs[i])}{input_origin(i)}"] for i in _shown(len(inputs))]
    )
    yield "Targets"
    count = len(step.targets)
    yield from _units(
        count, [[f"P[{j + 1}] = {_n(step.targets[j])}{target_origin(j)}"] for j in _shown(count)]
    )


def _forward(layer: Layer, names: list[str], top: bool, bias: bool) -> Iterator[str]:
    def unit(j: int) -> list[str]:
        terms = _products(layer.inputs, layer.weights[:, j]) + (
            f" + {_times(layer.biases[j])}" if bias else ""
        )
        return [
            f"{equation}  sum = {terms} = {_n(layer.sums[j])}",
            f"{equation}  {names[j]} = f({_n(layer.sums[j])}) = {_n(layer.outputs[j])}",
        ]

    equation, title = ("(7.2)", "Outputs") if top else ("(7.1)", "Hidden outputs")
    yield from [
        "",
        f"{title}: f(sum of input * weight{', + bias' * bias}), with f(s) = {FUNCTIONS[layer.function].text}",
    ]
    yield from _units(len(names), [unit(j) for j in _shown(len(names))])


def _output_errors(step: Trace) -> Iterator[str]:
    layer = step.layers[-1]

    def unit(j: int) -> list[str]:
        z = layer.outputs[j]
        terms = f"{_n(step.targets[j])} - {_times(z)}"
        if layer.slopes is not None:
            terms = f"{_n(z)} * (1 - {_n(z)}) * ({terms})"
        return [f"(7.3)  e[{j + 1}] = {terms} = {_n(layer.errors[j])}"]

    yield from ["", "Output errors: " + ("P - z" if layer.slopes is None else "z * (1 - z) * (P - z)")]
    yield from _units(len(layer.errors), [unit(j) for j in _shown(len(layer.errors))])


def _hidden_errors(layer: Layer, above: Layer, names: list[str]) -> Iterator[str]:
    def unit(i: int) -> list[str]:
        assert layer.slopes is not None
        y, blame = _n(layer.outputs[i]), float(above.weights[i].astype(float) @ above.errors)
        slope = f"{y} * (1 - {y})" if sigmoid else _times(layer.slopes[i])
        return [
            f"(7.4)  sum = {_products(above.weights[i], above.errors)} = {_n(blame)}",
            f"(7.4)  {_error_name(names[i])} = {slope} * {_times(blame)} = {_n(layer.errors[i])}",
        ]

    sigmoid = layer.function == "sigmoid"
    slope = "y * (1 - y)" if sigmoid else "the slope of f"
    yield from ["", f"Hidden errors: {slope} * (sum of weight * error in the layer above)"]
    yield from _units(len(names), [unit(i) for i in _shown(len(names))])


def _changes(layer: Layer, index: int, below: list[str], names: list[str], bias: bool) -> Iterator[str]:
    def line(name: str, factors: str, change: float, old: float, new: float) -> str:
        product = f"{layer.rate:g} * {factors} = {_n(change)}"
        return f"{equation}  change in {name} = {product}, so {_n(old)} becomes {_n(new)}"

    def weight(i: int, j: int) -> str:
        numbers = layer.weight_changes[i, j], layer.weights[i, j], layer.new_weights[i, j]
        return line(f"M{index}[{i + 1}][{j + 1}]", _times(layer.inputs[i], layer.errors[j]), *numbers)

    def own_bias(j: int) -> str:
        numbers = layer.bias_changes[j], layer.biases[j], layer.new_biases[j]
        return line(f"the bias of {names[j]}", _times(layer.errors[j]), *numbers)

    equation, rate = ("(7.5)", "beta_o") if names[0][0] == "z" else ("(7.6)", "beta_h")
    source, error, units = below[0].removesuffix("[1]"), _error_name(names[0])[:-3], _shown(len(names))
    yield from ["", f"Changes in M{index}[i][j]: {rate} * {source}[i] * {error}[j]"]
    yield from (f"  {weight(i, j)}" for i in _shown(len(below)) for j in units)
    if left := layer.weights.size - len(_shown(len(below))) * len(units):
        yield f"  ... {left:,} more"
    if bias:
        yield from _units(len(names), [[own_bias(j)] for j in units])


def _momentum(step: Trace) -> Iterator[str]:
    alpha, top = step.plan.momentum, len(step.layers)
    yield from [
        "",
        "Momentum: a first step has no earlier change. The next step adds alpha * each change above:",
    ]
    for index in range(top, 0, -1):
        changes, equation = step.layers[index - 1].weight_changes, "(7.7)" if index == top else "(7.8)"
        for i in _shown(changes.shape[0]):
            for j in _shown(changes.shape[1]):
                product = f"{alpha:g} * {_times(changes[i, j])} = {_n(alpha * changes[i, j])}"
                yield f"  {equation}  to M{index}[{i + 1}][{j + 1}], {product}"
    if step.bias:
        yield "  and likewise to each bias"
