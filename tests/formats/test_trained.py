"""From a table to exported code, against `predict`."""

import numpy as np
import polars as pl
import pytest
from formats.runners import RUNNERS, imported

import deltarule
from deltarule.formats.export import export

pytestmark = pytest.mark.filterwarnings("ignore::deltarule.DataWarning")


def table(task):
    rng = np.random.default_rng(0)
    large, small, kind = rng.normal(size=400), rng.normal(size=400), rng.integers(0, 3, 400)
    y = np.sin(large) + small * kind
    columns = {
        "a */ b": 1e7 + large,
        "2nd": np.where(rng.random(400) < 0.1, np.nan, 1e-4 + 1e-5 * small),
        "class": np.array(["blue", "green", "red"])[kind],
        "température": np.full(400, 20.0),
        "y": np.where(y > 0, "up", "down") if task == "classify" else 5e6 + y,
    }
    return pl.DataFrame(columns), np.column_stack([columns["a */ b"], columns["2nd"], kind, np.full(400, 20)])


@pytest.fixture(
    scope="module",
    params=[("regress", "auto"), ("classify", "auto"), ("regress", "lm"), ("regress", "backprop")],
    ids=str,
)
def trained(request):
    task, method = request.param
    frame, raw = table(task)
    model = deltarule.train(frame, method=method, cycles=20)
    codes = [model.schema.inputs[2].labels.index(label) for label in frame["class"]]
    raw[:, 2] = codes
    answers = model.predict_proba(frame) if task == "classify" else model.predict(frame)[:, None]
    return model, raw[:40], answers[:40]


@pytest.mark.parametrize("name", RUNNERS)
def test_an_export_matches_predict(trained, name, tmp_path):
    model, raw, answers = trained
    if name.endswith("onnx"):
        pytest.importorskip("onnx")
    export(model, tmp_path / name)
    assert np.abs(RUNNERS[name](tmp_path / name, model, raw) - answers).max() < 1e-4 * answers.std()


@pytest.mark.parametrize("name", RUNNERS)
def test_an_export_keeps_the_markers_of_missing_values(name, tmp_path):
    if name.endswith("onnx"):
        pytest.importorskip("onnx")
    frame = pl.DataFrame({"x": [1.5, -99.9, 4, 0] * 9, "kind": ["a", "b", "?"] * 12, "y": np.arange(36) / 7})
    model = deltarule.train(frame, missing=["-99.9", "0"], method="adam", hidden=(4,), cycles=5)
    export(model, tmp_path / name)
    raw = np.array([[-99.9, 0], [0, 0], [np.float32(-99.9), 1], [2, 0]])  # the category 0 is no marker
    expected = model.answer(np.array([[np.nan, 0], [np.nan, 0], [np.nan, 1], [2, 0]]))
    assert RUNNERS[name](tmp_path / name, model, raw) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("labels", "spellings"),
    [
        (
            ["Café noir", "red", "3"],
            [" red ", "RED", "red.", "Cafe\u0301\u00a0 noir", "3.0", 3, "N/A", "?", "x"],
        ),
        ([1, 2, 30], [1, 2.0, "30", " 3e1", "true", 4, ""]),
    ],
)
def test_python_reads_categories_as_predict_does(tmp_path, labels, spellings):
    frame = pl.DataFrame({"kind": [*labels, None] * 20, "y": [1.5, 4.25, -3.0, 9.5] * 20})
    model = deltarule.train(frame, categorical="kind", task="regress", method="adam", hidden=(4,), cycles=5)
    export(model, tmp_path / "net.py")
    net = imported(tmp_path / "net.py")
    for value in spellings:
        assert net.predict([value]) == pytest.approx(model.predict(pl.DataFrame({"kind": [value]})), abs=1e-5)
