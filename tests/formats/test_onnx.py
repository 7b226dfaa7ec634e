import json

import numpy as np
import polars as pl
import pytest
from formats.runners import as_typed, feeds, session
from formats.specimens import rows, specimen

import deltarule
from deltarule import ModelError
from deltarule.formats.export import export

pytest.importorskip("onnx")
pytestmark = pytest.mark.filterwarnings("ignore::deltarule.DataWarning")
QUICK = {"method": "adam", "hidden": 8, "cycles": 60, "rate": 0.03, "threads": 1}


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


def trained_on_roofs(third):
    levels = {"tile": 1.0, "slate": 4.0, third: 7.0, None: 20.0}
    roofs = list(levels) * 40
    return deltarule.train(
        pl.DataFrame({"roof": roofs}), [levels[each] for each in roofs], task="regress", **QUICK
    )


@pytest.mark.parametrize("null", [None, np.nan, ""])
def test_a_null_category_is_missing_and_not_unseen(tmp_path, null):
    model = trained_on_roofs("thatch")
    assert model.export(tmp_path / "net.onnx")["notes"] == []
    found = session(tmp_path / "net.onnx").run(None, {"roof": np.array([null, "tin", "tile"], object)})[0]
    expected = model.predict(pl.DataFrame({"roof": [None, "tin", "tile"]}))
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-4)
    assert expected[0] > expected[1] + 5


def test_a_category_called_none_keeps_its_own_prediction(tmp_path):
    model = trained_on_roofs("None")
    (note,) = model.export(tmp_path / "net.onnx")["notes"]
    assert "None of roof" in note and 'pass ""' in note
    found = session(tmp_path / "net.onnx").run(None, {"roof": np.array(["None", ""], object)})[0]
    np.testing.assert_allclose(found[:, 0], model.predict(pl.DataFrame({"roof": ["None", None]})), atol=1e-4)
    np.testing.assert_allclose(found[:, 0], [7, 20], atol=1)


STEPS = np.random.default_rng(0).permutation(240)
START = np.datetime64("2031-03-02T00:00:00")


@pytest.mark.parametrize("from_file", [False, True])
@pytest.mark.parametrize(
    ("x", "y", "rounded"),
    [
        (START + STEPS, STEPS / 10, "x"),
        (101325 + STEPS / 5000, STEPS / 10, "x"),
        (STEPS / 10, 5e8 + STEPS / 10, "y"),
    ],
    ids=["seconds", "pressures", "target"],
)
def test_a_matrix_of_floats_is_refused_where_it_would_change_the_predictions(
    tmp_path, x, y, rounded, from_file
):
    frame = pl.DataFrame(
        {"other": np.sin(STEPS), "x": x.astype("M8[ms]") if x.dtype.kind == "M" else x, "y": y}
    )
    frame.write_csv(tmp_path / "rows.csv")
    model = deltarule.train(tmp_path / "rows.csv" if from_file else frame, **QUICK)
    with pytest.raises(ModelError, match=f"a float rounds {rounded},.*without --matrix"):
        model.export(tmp_path / "net.onnx", matrix=True)
    assert not (tmp_path / "net.onnx").exists()


def test_a_matrix_of_floats_holds_days(tmp_path):
    days = START.astype("M8[D]") + STEPS
    frame = pl.DataFrame({"day": days, "y": STEPS / 50 + np.is_busday(days)})
    model = deltarule.train(frame, **QUICK)
    assert model.export(tmp_path / "net.onnx", matrix=True)["notes"] == []
    given = days.astype("M8[s]").astype(np.float32)[:, None]
    found = session(tmp_path / "net.onnx").run(None, {"X": given})[0]
    np.testing.assert_allclose(found[:, 0], model.predict(frame), atol=1e-4)
