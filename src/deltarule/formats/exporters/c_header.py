"""A model as a C99 header."""

import itertools
import zlib
from collections.abc import Iterable, Iterator

import numpy as np

from deltarule.data.cells import missing_numbers
from deltarule.formats.exporters import c_text
from deltarule.formats.exporters.common import Names, description, fill, indented, number_lines
from deltarule.network import parameter_count
from deltarule.parts import Parts

CALL_FRAMES = 256  # bytes of stack allowed for saved registers and the calls to math.h
NEEDS = "needs {constant_bytes:,} bytes of constants and about {stack_bytes:,} bytes of stack"

# {f} ends the names of math.h's functions, and literals, for float.
FUNCTIONS = {
    "sigmoid": "1 / (1 + exp{f}(-x))",
    "tanh": "tanh{f}(x)",
    "relu": "x > 0 ? x : 0",
    "silu": "x / (1 + exp{f}(-x))",
}


def render(parts: Parts, name: str) -> str:
    network, schema = parts.networks[0], parts.schema
    prefix = c_text.identifier(name)
    if not prefix[:1].isalpha():
        prefix = f"net_{prefix}".rstrip("_")
    real, f = ("float", "f") if network.precision == "float32" else ("double", "")
    words = {"net": prefix, "NET": prefix.upper(), "real": real, "f": f}
    outputs = [str(label) for label in schema.classes or parts.targets]
    features = indented(_features(parts, f))
    markers = indented(_markers(parts))
    weights = indented(_weights(parts, f))
    constants = "\n\n".join(_constants(parts, outputs, prefix.upper()))
    return fill(
        "header.h.in",
        **words,
        # Two different models under one prefix must fail to compile, not hide one another.
        digest=f"{zlib.crc32(f'{constants}{markers}{features}{weights}{parts.scaling}'.encode()):08X}",
        description=description(parts),
        answers="each class's probability" if schema.classes else "the targets, in their own units",
        needs=NEEDS.format(**memory(parts)),
        inputs=len(schema.inputs),
        outputs=len(outputs),
        constants=constants,
        labels=indented(f"    {c_text.string(label)}," for label in outputs),
        categories=indented(_categories(parts)),
        markers=markers,
        features=features,
        feature_count=len(parts.features),
        weights=weights,
        centres=indented(number_lines(np.array(parts.scaling.centre, float))),
        scales=indented(number_lines(np.array(parts.scaling.scale, float))),
        members=len(parts.networks),
        widest=max(parts.layers[1:]),
        first_sum="*w++" if network.bias else "0",
        activation=FUNCTIONS[network.activation].format(f=f),
        finish=fill(f"{network.output}.h.in", **words).rstrip(),
        layers=indented(f"    {line}" for line in _layers(parts, prefix)),
        last=(len(parts.layers) - 2) % 2,
        classify=fill("classify.h.in", **words) if schema.classes else "",
    )


def memory(parts: Parts) -> dict[str, int]:
    """What `predict` needs where a double has 8 bytes and an int has 4."""
    network, sizes = parts.networks[0], parts.layers
    real = np.dtype(network.precision).itemsize
    weights = len(parts.networks) * parameter_count(sizes, network.bias)
    return {
        "constant_bytes": weights * real + sizes[0] * (2 * 8 + 4 * real + 2 * 4) + sizes[-1] * 2 * 8,
        "stack_bytes": (sizes[0] + 2 * max(sizes[1:])) * real + CALL_FRAMES,
    }


def _constants(parts: Parts, outputs: list[str], prefix: str) -> Iterator[str]:
    names = Names()

    def group(heading: str, stem: str, texts: Iterable[object]) -> str:
        lines = [c_text.comment(heading)]
        for index, text in enumerate(map(str, texts)):
            name = names.claim(f"{prefix}_{stem}_{c_text.constant_word(text) or index}")
            lines.append(f"#define {name} {index} {c_text.comment(text)}")
        return "\n".join(lines)

    yield group("Positions in inputs.", "IN", parts.inputs)
    yield group("Positions in outputs.", "OUT", outputs)
    for index, column in enumerate(parts.schema.inputs):
        if column.labels:
            stem = c_text.constant_word(column.name) or str(index)
            yield group(f"Values of inputs[{index}]: {column.name}", stem, column.labels)


def _categories(parts: Parts) -> Iterator[str]:
    lines = [
        f"if (input == {index} && value == {code}) return {c_text.string(str(label))};"
        for index, column in enumerate(parts.schema.inputs)
        for code, label in enumerate(column.labels or ())
    ]
    yield from lines or ["(void)input;", "(void)value;"]


def _markers(parts: Parts) -> Iterator[str]:
    if numbers := missing_numbers(parts.schema.missing):
        coded = [index for index, column in enumerate(parts.schema.inputs) if column.labels]
        yield from (f"if (input == {index}) return inputs[input];" for index in coded)
        for number in numbers:  # not ==, of which some builds warn
            yield f"if (inputs[input] >= {number!r} && inputs[input] <= {number!r}) return (double)NAN;"
    yield "return inputs[input];"


def _features(parts: Parts, f: str) -> Iterator[str]:
    for feature in parts.features:
        # Rounding keeps order, so limits in the network's precision give the same result as doubles.
        filled = min(max(feature.fill, feature.low), feature.high)
        narrow = np.array([filled, feature.low, feature.high, feature.softness], parts.networks[0].precision)
        numbers = number_lines(np.array([feature.centre, feature.scale], float)) + number_lines(narrow, f)
        name = c_text.comment(feature.name(parts.schema))
        yield f"{{{' '.join(numbers)} {feature.source}, {int(feature.match)}}}, {name}"


def _weights(parts: Parts, f: str) -> Iterator[str]:
    for member, network in enumerate(parts.networks, 1):
        for layer, matrix in enumerate(network.matrices if network.bias else network.weights, 1):
            yield f"/* network {member}, layer {layer} */"
            yield from number_lines(matrix.ravel(), f)


def _layers(parts: Parts, prefix: str) -> Iterator[str]:
    """A call for each layer, so that the compiler knows each loop's length."""
    source = "features"
    for layer, (below, above) in enumerate(itertools.pairwise(parts.layers)):
        if layer:
            yield f"{prefix}_activate({source}, {below});"
        yield f"w = {prefix}_sums(w, {source}, {below}, units[{layer % 2}], {above});"
        source = f"units[{layer % 2}]"
