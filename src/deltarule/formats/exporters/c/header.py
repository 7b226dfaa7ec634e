"""A model as a C99 header."""

import itertools
import zlib
from collections.abc import Iterable, Iterator

import numpy as np

from deltarule.formats.exporters.c import text as c_text
from deltarule.formats.exporters.common import ANSWERS, Names, description, fill, indented, number_lines
from deltarule.io.cells import missing_numbers
from deltarule.model.model import Model
from deltarule.model.network import parameter_count

CALL_FRAMES = 256  # bytes of stack allowed for saved registers and the calls to math.h
NEEDS = "needs {constant_bytes:,} bytes of constants and about {stack_bytes:,} bytes of stack"

# {f} ends the names of math.h's functions, and literals, for float.
FUNCTIONS = {
    "sigmoid": "1 / (1 + exp{f}(-x))",
    "tanh": "tanh{f}(x)",
    "relu": "x > 0 ? x : 0",
    "silu": "x / (1 + exp{f}(-x))",
}


def render(model: Model, name: str) -> str:
    network, schema = model.networks[0], model.schema
    prefix = c_text.identifier(name)
    if not prefix[:1].isalpha():
        prefix = f"net_{prefix}".rstrip("_")
    real, f = ("float", "f") if network.precision == "float32" else ("double", "")
    words = {"net": prefix, "NET": prefix.upper(), "real": real, "f": f}
    outputs = model.head.names
    features = indented(_features(model, f))
    markers = indented(_markers(model))
    weights = indented(_weights(model, f))
    constants = "\n\n".join(_constants(model, outputs, prefix.upper()))
    return fill(
        "c/header.h.in",
        **words,
        # Two different models under one prefix must fail to compile, not hide one another.
        digest=f"{zlib.crc32(f'{constants}{markers}{features}{weights}{model.scaling}'.encode()):08X}",
        description=description(model),
        answers=ANSWERS[model.head.link],
        needs=NEEDS.format(**memory(model)),
        inputs=len(schema.inputs),
        outputs=len(outputs),
        constants=constants,
        labels=indented(f"    {c_text.string(label)}," for label in outputs),
        categories=indented(_categories(model)),
        markers=markers,
        features=features,
        feature_count=len(model.features),
        weights=weights,
        centres=indented(number_lines(np.array(model.scaling.centre, float))),
        scales=indented(number_lines(np.array(model.scaling.scale, float))),
        members=len(model.networks),
        widest=max(model.layers[1:]),
        first_sum="*w++" if network.bias else "0",
        activation=FUNCTIONS[network.activation].format(f=f),
        finish=fill(f"c/{network.output}.h.in", **words).rstrip(),
        layers=indented(f"    {line}" for line in _layers(model, prefix)),
        last=(len(model.layers) - 2) % 2,
        classify=fill("c/classify.h.in", **words) if model.head.width > 1 else "",
    )


def memory(model: Model) -> dict[str, int]:
    """What `predict` needs where a double has 8 bytes and an int has 4."""
    network, sizes = model.networks[0], model.layers
    real = np.dtype(network.precision).itemsize
    weights = len(model.networks) * parameter_count(sizes, network.bias)
    return {
        "constant_bytes": weights * real + sizes[0] * (2 * 8 + 4 * real + 2 * 4) + sizes[-1] * 2 * 8,
        "stack_bytes": (sizes[0] + 2 * max(sizes[1:])) * real + CALL_FRAMES,
    }


def _constants(model: Model, outputs: list[str], prefix: str) -> Iterator[str]:
    names = Names()

    def group(heading: str, stem: str, texts: Iterable[object]) -> str:
        lines = [c_text.comment(heading)]
        for index, text in enumerate(map(str, texts)):
            name = names.claim(f"{prefix}_{stem}_{c_text.constant_word(text) or index}")
            lines.append(f"#define {name} {index} {c_text.comment(text)}")
        return "\n".join(lines)

    yield group("Positions in inputs.", "IN", model.inputs)
    yield group("Positions in outputs.", "OUT", outputs)
    for index, column in enumerate(model.schema.inputs):
        if column.labels:
            stem = c_text.constant_word(column.name) or str(index)
            yield group(f"Values of inputs[{index}]: {column.name}", stem, column.labels)


def _categories(model: Model) -> Iterator[str]:
    lines = [
        f"if (input == {index} && value == {code}) return {c_text.string(str(label))};"
        for index, column in enumerate(model.schema.inputs)
        for code, label in enumerate(column.labels or ())
    ]
    yield from lines or ["(void)input;", "(void)value;"]


def _markers(model: Model) -> Iterator[str]:
    if numbers := missing_numbers(model.schema.missing):
        coded = [index for index, column in enumerate(model.schema.inputs) if column.labels]
        yield from (f"if (input == {index}) return inputs[input];" for index in coded)
        for number in numbers:  # not ==, of which some builds warn
            yield f"if (inputs[input] >= {number!r} && inputs[input] <= {number!r}) return (double)NAN;"
    yield "return inputs[input];"


def _features(model: Model, f: str) -> Iterator[str]:
    for feature, text in zip(model.features, model.feature_names, strict=True):
        # Rounding keeps order, so limits in the network's precision give the same result as doubles.
        filled = min(max(feature.fill, feature.low), feature.high)
        narrow = np.array([filled, feature.low, feature.high, feature.softness], model.networks[0].precision)
        numbers = number_lines(np.array([feature.centre, feature.scale], float)) + number_lines(narrow, f)
        name = c_text.comment(text)
        yield f"{{{' '.join(numbers)} {feature.source}, {int(feature.match)}}}, {name}"


def _weights(model: Model, f: str) -> Iterator[str]:
    for member, network in enumerate(model.networks, 1):
        for layer, matrix in enumerate(network.matrices if network.bias else network.weights, 1):
            yield f"/* network {member}, layer {layer} */"
            yield from number_lines(matrix.ravel(), f)


def _layers(model: Model, prefix: str) -> Iterator[str]:
    """A call for each layer, so that the compiler knows each loop's length."""
    source = "features"
    for layer, (below, above) in enumerate(itertools.pairwise(model.layers)):
        if layer:
            yield f"{prefix}_activate({source}, {below});"
        yield f"w = {prefix}_sums(w, {source}, {below}, units[{layer % 2}], {above});"
        source = f"units[{layer % 2}]"
