import json

import pytest
from formats.runners import as_typed, feeds, session
from formats.specimens import rows, specimen

from deltarule.formats.export import export

pytest.importorskip("onnx")


def opened(parts, folder):
    export(parts, folder / "net.onnx")
    return session(folder / "net.onnx")


@pytest.mark.parametrize("count", [0, 1, 50])
def test_a_named_input_per_column_and_any_number_of_rows(tmp_path, count):
    parts = specimen()
    runtime = opened(parts, tmp_path)
    assert [value.name for value in runtime.get_inputs()] == parts.inputs
    assert [value.type[7:-1] for value in runtime.get_inputs()] == ["double", "double", "string", "double"]
    assert runtime.run(["targets"], feeds(runtime, as_typed(parts, rows(count))))[0].shape == (count, 2)


@pytest.mark.parametrize("classes", [("a", "é", "c"), (3, 5, 70), (0.5, 1.5, 2.5), (False, True)], ids=str)
def test_labels_keep_their_type(tmp_path, classes):
    parts, raw = specimen("tanh", "softmax", classes=classes), rows()
    runtime = opened(parts, tmp_path)
    labels = runtime.run(["label"], feeds(runtime, as_typed(parts, raw)))[0].tolist()
    assert repr(labels) == repr([classes[k] for k in parts.answer(raw).argmax(axis=1)])
    assert len(set(labels)) > 1
    assert json.loads(runtime.get_modelmeta().custom_metadata_map["outputs"]) == list(classes)


def test_columns_keep_names_that_the_graph_would_use(tmp_path):
    parts = specimen(output="softmax", names=("label", "probabilities", "Gemm", "constant_2"))
    runtime = opened(parts, tmp_path)
    assert [value.name for value in runtime.get_inputs()] == parts.inputs
    assert [value.name for value in runtime.get_outputs()] == ["probabilities_2", "label_2"]
    chances = runtime.run(None, feeds(runtime, as_typed(parts, rows())))[0]
    assert chances == pytest.approx(parts.answer(rows()), abs=1e-6)
