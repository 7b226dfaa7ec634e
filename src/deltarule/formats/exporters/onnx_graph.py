"""A model as an ONNX graph, with an input for each column."""

import json
import math
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from deltarule import __version__
from deltarule.data.schema import OTHER, Column
from deltarule.formats.exporters.common import Names, description, output_labels
from deltarule.io.cells import missing_markers, missing_numbers
from deltarule.model.heads import Classes
from deltarule.model.model import Model
from deltarule.model.network import Network

# Old versions on purpose: runtimes that are years old read them.
IR_VERSION = 7
OPSETS = {"": 13, "ai.onnx.ml": 2}

OPERATORS = {
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "relu": "Relu",
    "logistic": "Sigmoid",
    "softmax": "Softmax",
    "linear": "Identity",
}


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

    def cast(self, value: str, precision: str) -> str:
        return self.node("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(precision)))

    def _constant(self, array: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(array), self.names.claim("constant")))
        return self.constants[-1].name


def render(model: Model) -> bytes:
    graph, schema = _Graph(), model.schema
    inputs = [
        _rows(graph.names.claim(column.name), TensorProto.STRING if column.labels else TensorProto.DOUBLE)
        for column in schema.inputs
    ]
    columns = [
        _raw(graph, value.name, column, schema.missing)
        for value, column in zip(inputs, schema.inputs, strict=True)
    ]
    features = _features(graph, model, graph.node("Concat", *columns, axis=1))
    members = [graph.cast(_forward(graph, network, features), "float64") for network in model.networks]
    scaled = graph.node("Mul", graph.node("Sum", *members), np.array(model.scaling.scale) / len(members))
    name = "probabilities" if isinstance(model.head, Classes) else "targets"
    answers = graph.node("Add", scaled, np.array(model.scaling.centre, float), output=name)
    outputs = [_rows(answers, TensorProto.DOUBLE, model.layers[-1])]
    if isinstance(model.head, Classes):
        labels = model.head.labels
        labels = labels.astype(object) if labels.dtype.kind == "U" else labels
        likeliest = graph.node("ArgMax", graph.cast(answers, "float32"), axis=1, keepdims=0)
        label = graph.node("Gather", labels, likeliest, output="label")
        outputs.append(_rows(label, helper.np_dtype_to_tensor_dtype(labels.dtype)))

    domains = {node.domain for node in graph.nodes}
    proto = helper.make_model(
        helper.make_graph(graph.nodes, "deltarule", inputs, outputs, graph.constants),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid(domain, OPSETS[domain]) for domain in sorted(domains)],
        producer_name="deltarule",
        producer_version=__version__,
        doc_string=description(model),
    )
    categories = {column.name: column.labels for column in schema.inputs if column.labels}
    facts = {"outputs": output_labels(model), "categories": categories}
    helper.set_model_props(proto, {key: json.dumps(value) for key, value in facts.items()})
    return bytes(proto.SerializeToString())


def _rows(name: str, kind: int, *width: int) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, ["rows", *width])


def _raw(graph: _Graph, value: str, column: Column, markers: tuple[str, ...]) -> str:
    """Doubles [rows, 1], as the readers would give them."""
    if column.labels:
        blanks = missing_markers(markers)
        codes = dict.fromkeys(sorted({*blanks, *map(str.upper, blanks), *markers, "NaN"}), math.nan)
        codes |= {str(label): float(code) for code, label in enumerate(column.labels)}
        table: dict[str, Any] = {"keys_strings": list(codes), "values_floats": list(codes.values())}
        coded = graph.node("LabelEncoder", value, domain="ai.onnx.ml", default_float=OTHER, **table)
        value = graph.cast(coded, "float64")
    else:
        for number in missing_numbers(markers):
            value = graph.node("Where", graph.node("Equal", value, number), math.nan, value)
    return graph.node("Unsqueeze", value, np.array([1], np.int64))


def _features(graph: _Graph, model: Model, raw: str) -> str:
    field, precision = model.features.array, model.networks[0].precision
    x = graph.node("Gather", raw, field("source").astype(np.int64), axis=1)
    z = graph.node("Sub", x, field("centre"))
    if field("match").any():
        matches = graph.cast(graph.node("Equal", x, field("centre")), "float64")
        z = graph.node("Where", field("match") > 0, matches, z)
    z = graph.node("Where", graph.node("Equal", x, x), graph.node("Mul", z, field("scale")), field("fill"))
    z = graph.cast(graph.node("Min", graph.node("Max", z, field("low")), field("high")), precision)
    if not field("softness").any():
        return z
    squares = graph.node("Mul", graph.node("Mul", z, field("softness").astype(precision)), z)
    return graph.node("Div", z, graph.node("Sqrt", graph.node("Add", squares, np.ones(1, precision))))


def _forward(graph: _Graph, network: Network, x: str) -> str:
    # Older releases of ONNX Runtime fuse the usual spellings into kernels that they lack for doubles.
    usual = network.precision == "float32"
    functions = [network.activation] * (len(network.sizes) - 2) + [network.output]
    for weights, biases, function in zip(network.weights, network.biases, functions, strict=True):
        if usual:
            sums = graph.node("Gemm", x, weights, biases)
        else:
            sums = graph.node("Sub", graph.node("MatMul", x, weights), -biases)
        if function != "silu":
            x = graph.node(OPERATORS[function], sums)
        elif usual:
            x = graph.node("Mul", sums, graph.node("Sigmoid", sums))
        else:
            x = graph.node("Div", sums, graph.node("Add", graph.node("Exp", graph.node("Neg", sums)), 1.0))
    return x
