"""A model as a Python module that needs only the standard library."""

from collections.abc import Iterator

from deltarule.formats.exporters.common import (
    ANSWERS,
    description,
    fill,
    indented,
    number_lines,
    output_labels,
)
from deltarule.io.cells import missing_markers, missing_numbers
from deltarule.model.model import Model

# Beyond 700, exp overflows.
FUNCTIONS = {
    "sigmoid": "[1 / (1 + math.exp(min(-x, 700))) for x in sums]",
    "tanh": "[math.tanh(x) for x in sums]",
    "relu": "[max(x, 0.0) for x in sums]",
    "silu": "[x / (1 + math.exp(min(-x, 700))) for x in sums]",
}
OUTPUTS = {
    "linear": "return sums",
    "logistic": f"return {FUNCTIONS['sigmoid']}",
    "softmax": """peak = max(sums)
    powers = [math.exp(x - peak) for x in sums]
    whole = sum(powers)
    return [power / whole for power in powers]""",
}
CLASSIFY = '''

def classify(inputs):
    """The likeliest of OUTPUTS."""
    chances = predict(inputs)
    return OUTPUTS[chances.index(max(chances))]
'''


def render(model: Model) -> str:
    network, schema = model.networks[0], model.schema
    categories = [column for column in schema.inputs if column.labels]
    return fill(
        "module.py.in",
        description=description(model),
        answers=ANSWERS[model.head.link],
        inputs=indented(f"{name!r}," for name in model.inputs),
        outputs=indented(f"{label!r}," for label in output_labels(model)),
        categories=indented(f"{column.name!r}: {column.labels!r}," for column in categories),
        missing=sorted(missing_markers(schema.missing)),
        missing_numbers=missing_numbers(schema.missing),
        features=indented(f"{(f.source, *map(float, f[1:]))}," for f in model.features),
        scaling=indented(f"{tuple(map(float, pair))}," for pair in zip(*model.scaling[:2], strict=True)),
        networks=indented(_networks(model)),
        activation=FUNCTIONS[network.activation],
        finish=OUTPUTS[network.output],
        classify=CLASSIFY if model.head.width > 1 else "",
    )


def _networks(model: Model) -> Iterator[str]:
    for member, network in enumerate(model.networks, 1):
        yield f"(  # network {member}"
        for layer, matrix in enumerate(network.matrices, 1):
            yield f"    (  # layer {layer}"
            yield from (f"        ({' '.join(number_lines(unit))})," for unit in matrix.T)
            yield "    ),"
        yield "),"
