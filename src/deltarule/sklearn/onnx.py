"""skl2onnx's converter for the estimators: our own graph of the model, with scikit-learn's outputs.

Importing this module registers it.
"""

from typing import Any

import numpy as np
from onnx import GraphProto, TensorProto, helper, numpy_helper
from skl2onnx import update_registered_converter
from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType, Int64TensorType, StringTensorType

from deltarule.errors import UsageError
from deltarule.formats.exporters.onnx_graph import OPSETS, matrix_graph
from deltarule.sklearn.classifier import MLPClassifier
from deltarule.sklearn.regressor import MLPRegressor
from deltarule.sklearn.solvers.start import in_precision

OPTIONS = {"zipmap": [True, False, "columns"], "output_class_labels": [False, True], "nocl": [True, False]}


def _is_double(operator: Any) -> bool:
    return isinstance(operator.inputs[0].type, DoubleTensorType)


def _labels(estimator: MLPClassifier) -> np.ndarray:
    """skl2onnx's labels are text or int64."""
    return np.array(
        estimator.classes_.tolist(), object if isinstance(estimator.classes_[0], str) else np.int64
    )


def _answer_shapes(operator: Any) -> None:
    model = operator.raw_operator.model_
    if len(operator.inputs) > 1 or any(not column.kind.is_quantity for column in model.schema.inputs):
        raise UsageError(
            "skl2onnx gives an estimator one matrix of numbers: put a ColumnTransformer in front,"
            " or use model_.export, which has an input for each column"
        )
    kind = DoubleTensorType if _is_double(operator) else FloatTensorType
    operator.outputs[-1].set_type(kind([operator.inputs[0].get_first_dimension(), model.head.width]))


def _label_shapes(operator: Any) -> None:
    _answer_shapes(operator)
    estimator, shape = operator.raw_operator, operator.outputs[-1].type.shape
    kind = StringTensorType if _labels(estimator).dtype == object else Int64TensorType
    operator.outputs[0].set_type(kind(shape if estimator.multilabel_ else shape[:1]))


def _convert_answers(scope: Any, operator: Any, container: Any) -> None:
    if container.target_opset < OPSETS[""]:
        raise UsageError(f"deltarule's estimators need a target_opset of {OPSETS['']} or more")
    model, kind = operator.raw_operator.model_, "float64" if _is_double(operator) else "float32"
    if hasattr(operator.raw_operator, "coefs_"):  # scikit-learn's network works in its input's precision
        model = in_precision(model, kind)
    graph = matrix_graph(model, kind).graph
    names = {
        graph.input[0].name: operator.inputs[0].full_name,
        graph.output[-1].name: operator.outputs[-1].full_name,
    }
    _copy(graph, names, scope, container)


def _copy(graph: GraphProto, names: dict[str, str], scope: Any, container: Any) -> None:
    """What leads to the graph's last output, with fresh names for the values that `names` lacks."""
    needed, nodes = {graph.output[-1].name}, []
    for node in reversed(graph.node):
        if node.output[0] in needed:
            needed.update(node.input)
            nodes.append(node)
    names = {name: names.get(name) or scope.get_unique_variable_name(name) for name in sorted(needed)}
    for constant in graph.initializer:
        if constant.name in needed:
            container.add_initializer(names[constant.name], constant.data_type, None, constant)
    for node in reversed(nodes):
        inputs, outputs = ([names[name] for name in side] for side in (node.input, node.output))
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        container.add_node(node.op_type, inputs, outputs, op_version=OPSETS[""], **attributes)


def _convert_labels(scope: Any, operator: Any, container: Any) -> None:
    _convert_answers(scope, operator, container)
    label, chances = (output.full_name for output in operator.outputs)
    constant, choice = (scope.get_unique_variable_name(name) for name in ("classes", "choice"))
    if operator.raw_operator.multilabel_:
        half = numpy_helper.from_array(np.array(0.5, float if _is_double(operator) else np.float32))
        container.add_initializer(constant, half.data_type, None, half)
        container.add_node("Greater", [chances, constant], choice)
        container.add_node("Cast", choice, label, to=TensorProto.INT64)
    else:
        labels = _labels(operator.raw_operator)
        container.add_initializer(
            constant, helper.np_dtype_to_tensor_dtype(labels.dtype), labels.shape, labels
        )
        container.add_node("ArgMax", chances, choice, axis=1, keepdims=0)
        container.add_node("Gather", [constant, choice], label)


update_registered_converter(MLPRegressor, "DeltaruleMLPRegressor", _answer_shapes, _convert_answers)
update_registered_converter(
    MLPClassifier, "DeltaruleMLPClassifier", _label_shapes, _convert_labels, options=OPTIONS
)
