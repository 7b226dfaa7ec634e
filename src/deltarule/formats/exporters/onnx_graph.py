"""A model as an ONNX graph, with an input for each column or one for them all."""

import json
import math
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from deltarule.data.kinds.calendar import Calendar
from deltarule.data.kinds.category_effects import Lookup
from deltarule.data.schema import DAY, OTHER, UNIX_TIME, Column
from deltarule.formats.exporters.common import Names, blank_spellings, description
from deltarule.formats.exporters.onnx_limits import NULL_TEXTS
from deltarule.io.cells import missing_numbers, parse_number
from deltarule.model.arithmetic.device import Device
from deltarule.model.arithmetic.functions import REACH, functions_of
from deltarule.model.device.program import refuse_text
from deltarule.model.features import Features
from deltarule.model.network import Network
from deltarule.model.trained import Trained
from deltarule.version import __version__

# Old versions on purpose: runtimes that are years old read them.
IR_VERSION = 7
OPSETS = {"": 13, "ai.onnx.ml": 2}

OPERATORS = {
    "identity": "Identity",
    "relu": "Relu",
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "softmax": "Softmax",
}
CYCLE = 146_097  # days, after which the calendar repeats
MOST_SECONDS = 1e11  # in a Unix time; a larger count is of a finer unit


class _Graph:
    """Nodes and constants. A value is known by its name."""

    def __init__(self) -> None:
        self.names = Names([""])  # which in ONNX means no value
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def node(self, operator: str, *operands: Any, output: str = "", **attributes: Any) -> str:
        """An operand is a value's name, or else an array of constants."""
        inputs = [item if isinstance(item, str) else self._constant(item) for item in operands]
        output = self.names.claim(output or operator)
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def cast(self, value: str, kind: str, output: str = "") -> str:
        return self.node("Cast", value, output=output, to=helper.np_dtype_to_tensor_dtype(np.dtype(kind)))

    def known(self, value: str, then: Any, otherwise: Any) -> str:
        """The first where the value is not NaN."""
        return self.node("Where", self.node("Equal", value, value), then, otherwise)

    def clamp(self, value: str, low: Any, high: Any) -> str:
        return self.node("Min", self.node("Max", value, low), high)

    def column(self, matrix: str, index: int) -> str:
        return self.node("Gather", matrix, np.array([index], np.int64), axis=1)

    def _constant(self, array: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(array), self.names.claim("constant")))
        return self.constants[-1].name


def columns_graph(model: Trained) -> ModelProto:
    """An input for each column, under its name."""
    graph, columns = _Graph(), model.schema.inputs
    inputs = [
        _rows(graph.names.claim(c.name), "object" if c.labels or c.kind.needs_text else "float64")
        for c in columns
    ]
    raw = [_read(graph, value.name, column, model) for value, column in zip(inputs, columns, strict=True)]
    answers = _answers(graph, model, graph.node("Concat", *raw, axis=1))
    answers = graph.node("Identity", answers, output="targets" if model.head.numeric else "probabilities")
    outputs = [_rows(answers, "float64", model.head.width), *_label(graph, model, answers)]
    return _finished(graph, model, inputs, outputs)


def matrix_graph(model: Trained, kind: str = "float32") -> ModelProto:
    """As scikit-learn's converters have it: from X to variable, or to label and probabilities."""
    graph, columns = _Graph(), model.schema.inputs
    inputs = [_rows(graph.names.claim("X"), kind, len(columns))]
    raw = given = graph.cast("X", "float64")
    coded = np.array([bool(column.labels) for column in columns])
    for marker in missing_numbers(model.schema.missing):
        raw = graph.node("Where", graph.node("Equal", raw, marker), math.nan, raw)
    for j in np.flatnonzero(coded).tolist():
        here, code = np.arange(len(columns)) == j, graph.column(given, j)
        if (numbers := _as_numbers(columns[j], kind)) is not None:
            code = graph.known(graph.column(raw, j), _place(graph, code, numbers), math.nan)
        raw = graph.node("Where", here, code, raw)
    answers = _answers(graph, model, raw, kind)
    output = graph.cast(answers, kind, "variable" if model.head.numeric else "probabilities")
    return _finished(
        graph, model, inputs, [*_label(graph, model, answers), _rows(output, kind, model.head.width)]
    )


def _place(graph: _Graph, x: str, numbers: Any) -> str:
    """The index of each value among these different numbers, or OTHER."""
    hits = graph.cast(graph.node("Equal", x, numbers), "float64")
    return graph.node("Add", graph.node("MatMul", hits, np.arange(len(numbers))[:, None] - OTHER), OTHER)


def _as_numbers(column: Column, kind: str) -> Any:
    """The labels, if they are different numbers in this precision."""
    labels = [parse_number(each) if isinstance(each, str) else each for each in column.labels or ()]
    if None in labels or max(abs(each or 0) for each in labels) > float(np.finfo(kind).max):
        return None
    numbers = np.array(labels, kind).astype(float)
    return numbers if len(set(numbers)) == len(numbers) else None


def _finished(
    graph: _Graph, model: Trained, inputs: list[ValueInfoProto], outputs: list[ValueInfoProto]
) -> ModelProto:
    domains = {node.domain for node in graph.nodes}
    proto = helper.make_model(
        helper.make_graph(graph.nodes, "deltarule", inputs, outputs, graph.constants),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid(domain, OPSETS[domain]) for domain in sorted(domains)],
        producer_name="deltarule",
        producer_version=__version__,
        doc_string=description(model),
    )
    categories = {column.name: column.labels for column in model.schema.inputs if column.labels}
    words = {column.name: dict(column.words) for column in model.schema.inputs if column.words}
    facts = {
        "inputs": model.inputs,
        "outputs": model.schema.output_labels,
        "categories": categories,
        "words": words,
    }
    helper.set_model_props(proto, {key: json.dumps(value) for key, value in facts.items()})
    return proto


def _rows(name: str, kind: Any, *width: int) -> ValueInfoProto:
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), ["rows", *width]
    )


def _label(graph: _Graph, model: Trained, answers: str) -> list[ValueInfoProto]:
    if model.head.numeric:
        return []
    names = model.schema.output_labels
    labels = np.array(names, object if isinstance(names[0], str) else None)
    likeliest = graph.node("ArgMax", graph.cast(answers, "float32"), axis=1, keepdims=0)
    return [_rows(graph.node("Gather", labels, likeliest, output="label"), labels.dtype)]


def _read(graph: _Graph, value: str, column: Column, model: Trained) -> str:
    """Doubles [rows, 1], as the reader would give them."""
    if column.labels or column.kind.needs_text:
        codes = dict.fromkeys([*blank_spellings(model), *NULL_TEXTS], math.nan) | column.codes
        table: dict[str, Any] = {
            "keys_strings": list(codes),
            "values_floats": list(map(float, codes.values())),
        }
        coded = graph.node("LabelEncoder", value, domain="ai.onnx.ml", default_float=OTHER, **table)
        value = graph.cast(coded, "float64")
    else:
        for number in missing_numbers(model.schema.missing):
            value = graph.node("Where", graph.node("Equal", value, number), math.nan, value)
    return graph.node("Unsqueeze", value, np.array([1], np.int64))


def _answers(graph: _Graph, model: Trained, raw: str, kind: str = "float64") -> str:
    """Doubles [rows, outputs] from the raw inputs, which were given as this kind of number."""
    refuse_text(model, "ONNX")
    raw = _in_seconds(graph, model, raw)
    if model.derived:
        derived = (_derive(graph, graph.column(raw, each.source), each, kind) for each in model.derived)
        raw = graph.node("Concat", raw, *derived, axis=1)
    features, scaling = _features(graph, model.features, model.networks[0].precision, raw), model.scaling
    shares: list[Any] = list(map(float, model.shares))
    if model.fallback:
        flags = _features(graph, model.flags, "float32", raw)
        unseen = graph.node("Greater", graph.node("ReduceMax", flags, axes=[1]), np.float32(0))
        shares = [
            graph.node("Where", unseen, float(other), own)
            for other, own in zip(model.fallback.shares, shares, strict=True)
        ]
    members = [
        graph.node("Mul", graph.cast(_forward(graph, network, features), "float64"), share)
        for share, network in zip(shares, model.networks, strict=True)
    ]
    scaled = graph.node("Mul", graph.node("Sum", *members), np.array(scaling.scale, float))
    answers = graph.node("Add", scaled, np.array(scaling.centre, float))
    if scaling.limits:
        answers = graph.clamp(answers, *scaling.ends())
    if model.trend:
        x = graph.node("Gather", raw, np.array(model.trend.sources, np.int64), axis=1)
        centre, low, high = model.trend.limits
        offsets = graph.known(x, graph.node("Sub", graph.clamp(x, low, high), centre), 0.0)
        answers = graph.node("Add", answers, graph.node("MatMul", offsets, model.trend.slopes))
    least = np.where(np.isin(range(model.head.width), scaling.nonnegative), 0, -np.inf)
    return graph.node("Max", answers, least) if scaling.nonnegative else answers


def _in_seconds(graph: _Graph, model: Trained, raw: str) -> str:
    """As in a file, a Unix time may count milliseconds, microseconds or nanoseconds."""
    unix = np.array([column.unit == UNIX_TIME for column in model.schema.inputs])
    for _ in range(3 if unix.any() else 0):
        finer = graph.node("Greater", graph.node("Abs", raw), np.where(unix, MOST_SECONDS, np.inf))
        raw = graph.node("Where", finer, graph.node("Div", raw, 1000.0), raw)
    return raw


def _derive(graph: _Graph, x: str, derived: Any, kind: str) -> str:
    if isinstance(derived, Lookup):
        count = len(derived.values) - 2
        if derived.keys:
            keys = np.array(derived.keys) if kind == "float64" else Device.held(np.array(derived.keys))
            keys[1:][np.diff(keys) == 0] = np.nan  # a float may merge two, and the first stands for both
            x = graph.known(x, _place(graph, x, keys), x)
        listed = graph.node("And", graph.node("Greater", x, OTHER), graph.node("Less", x, float(count)))
        place = graph.known(x, graph.node("Where", listed, x, count + 1.0), float(count))
        return graph.node("Gather", np.array(derived.values, float), graph.cast(place, "int64"))
    if isinstance(derived, Calendar):
        seconds = graph.clamp(graph.known(x, x, 0.0), -1e13, 1e13)
        return graph.known(x, _calendar(graph, seconds, derived.name), x)
    return x  # a text's score, which no feature reads


def _calendar(graph: _Graph, seconds: str, part: str) -> str:
    """Months come from a table of the days on which they start, through the 400 years from 1970."""

    def floor(value: str, divisor: float) -> str:
        """Older runtimes have no Floor for doubles."""
        exact = graph.node("Div", value, float(divisor))
        whole = graph.cast(graph.cast(exact, "int64"), "float64")
        return graph.node("Sub", whole, graph.cast(graph.node("Less", exact, whole), "float64"))

    def remainder(value: str, divisor: float) -> str:
        return graph.node("Sub", value, graph.node("Mul", floor(value, divisor), float(divisor)))

    if part == "hour":
        return graph.node("Div", remainder(seconds, DAY), 3600.0)
    days = floor(seconds, DAY)
    if part == "weekday":
        return remainder(graph.node("Add", days, 3.0), 7)
    days, starts = remainder(days, CYCLE), np.arange(4802).astype("M8[M]").astype("M8[D]").astype(float)

    def start_of(month: str) -> str:
        return graph.node("Gather", starts, graph.cast(month, "int64"))

    month = floor(graph.node("Add", days, 15.0), CYCLE / 4800)  # the right one, or the next
    month = graph.node("Sub", month, graph.cast(graph.node("Less", days, start_of(month)), "float64"))
    if part == "month":
        return graph.node("Add", remainder(month, 12), 1.0)
    first = month if part == "day" else graph.node("Sub", month, remainder(month, 12))
    return graph.node("Sub", graph.node("Add", days, 1.0), start_of(first))


def _features(graph: _Graph, features: Features, precision: str, sources: str) -> str:
    field = features.array
    x = graph.node("Gather", sources, field("source").astype(np.int64), axis=1)
    z = graph.node("Sub", x, field("centre"))
    if field("match").any():
        matches = graph.cast(graph.node("Equal", x, field("centre")), "float64")
        z = graph.node("Where", field("match") > 0, matches, z)
    z = graph.known(x, graph.node("Mul", z, field("scale")), field("fill"))
    z = graph.cast(graph.clamp(z, field("low"), field("high")), precision)
    if not field("softness").any():
        return z
    squares = graph.node("Mul", graph.node("Mul", z, field("softness").astype(precision)), z)
    return graph.node("Div", z, graph.node("Sqrt", graph.node("Add", squares, np.ones(1, precision))))


def _forward(graph: _Graph, network: Network, x: str) -> str:
    # Older releases of ONNX Runtime fuse the usual spellings into kernels that they lack for doubles.
    usual, reach = network.precision == "float32", np.array(REACH, network.precision)
    for weights, biases, function in zip(network.weights, network.biases, functions_of(network), strict=True):
        if usual:
            sums = graph.node("Gemm", x, weights, biases)
        else:
            sums = graph.node("Sub", graph.node("MatMul", x, weights), -biases)
        if function == "exp":
            x = graph.node("Exp", graph.clamp(sums, -reach, reach))
        elif function != "silu":
            x = graph.node(OPERATORS[function], sums)
        elif usual:
            x = graph.node("Mul", sums, graph.node("Sigmoid", sums))
        else:
            x = graph.node("Div", sums, graph.node("Add", graph.node("Exp", graph.node("Neg", sums)), 1.0))
    return x
