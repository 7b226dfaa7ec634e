"""Prediction against ONNX Runtime, on the same ReLU networks and float32 arrays."""

import numpy as np
import onnxruntime
from common import CORES, conclude, duration, heading, listed, race, row, teacher_data
from onnx import TensorProto, helper, numpy_helper
from shapes import draw

import deltarule

ROWS, REPEATS = 100_000, 2000


def sessions(network):
    """The bare network as one graph of Gemm nodes, on one thread and on all."""
    nodes, constants, name = [], [], "x"
    for k, (weights, biases) in enumerate(zip(network.weights, network.biases, strict=True)):
        constants += [
            numpy_helper.from_array(weights.copy(), f"w{k}"),
            numpy_helper.from_array(biases.copy(), f"b{k}"),
        ]
        nodes.append(helper.make_node("Gemm", [name, f"w{k}", f"b{k}"], [name := f"sum{k}"]))
        hidden = k < len(network.weights) - 1
        if hidden or network.output == "softmax":
            nodes.append(helper.make_node("Relu" if hidden else "Softmax", [name], [name := f"out{k}"]))
    ends = [
        [helper.make_tensor_value_info(end, TensorProto.FLOAT, [None, size])]
        for end, size in (("x", network.sizes[0]), (name, network.sizes[-1]))
    ]
    graph = helper.make_graph(nodes, "net", *ends, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    for threads in sorted({1, CORES}):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        yield onnxruntime.InferenceSession(model.SerializeToString(), options)


def measure(sizes):
    x, scores = teacher_data(ROWS, sizes[0], sizes[-1])
    y = scores[:, 0] if sizes[-1] == 1 else np.arange(ROWS) % sizes[-1]
    options = {"method": "adam", "activation": "relu", "scale": "none", "cycles": 1}
    model = deltarule.train(
        x[:2000], y[:2000], hidden=sizes[1:-1], task="regress" if sizes[-1] == 1 else "classify", **options
    )
    calls = [model.predict if sizes[-1] == 1 else model.predict_proba]
    calls += [lambda x, run=session.run: run(None, {"x": x})[0] for session in sessions(model.networks[0])]
    for rows, repeats in (x, 1), (x[:1], REPEATS):

        def repeated(call, rows=rows, repeats=repeats):
            return lambda: [call(rows) for _ in range(repeats)][0]  # noqa: RUF015

        (ours, answers), *peers = race(dict(enumerate(map(repeated, calls)))).values()
        np.testing.assert_allclose(answers.ravel(), peers[0][1].ravel(), atol=1e-4)
        yield ours / repeats, min(seconds for seconds, _ in peers) / repeats


def main(_folder):
    heading("Layers", "100,000 rows", "ONNX Runtime", "Ratio", "One row", "ONNX Runtime", "Ratio")
    results = []
    for sizes, _ in draw():
        results.append(pairs := list(measure(sizes)))
        row(listed(sizes), *(cell for a, b in pairs for cell in (duration(a), duration(b), f"{b / a:.1f}×")))
    for pairs in zip(*results, strict=True):
        conclude([theirs / ours for ours, theirs in pairs])
