"""From a table to exported code, against `predict`."""

import numpy as np
import polars as pl
import pytest
from formats.runners import RUNNERS, imported
from formats.specimens import table_for

import deltarule
from deltarule.data.schema import OTHER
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


HAS_PART = {
    "trend": lambda model: any(term.low < term.centre < term.high for term in model.trend),
    "hinges": lambda model: any(term.centre in (term.low, term.high) for term in model.trend),
    "float64": lambda model: model.networks[0].precision == "float64",
    "keys": lambda model: model.identifiers and model.fallback,
}


@pytest.fixture(scope="module", params=HAS_PART)
def default(request):
    """With new rows, of which some lie far outside the range, have a blank or have an unseen category."""
    model = deltarule.train(table_for(request.param, 0), threads=1)
    assert HAS_PART[request.param](model) and model.scaling.limits
    frame, place = table_for(request.param, 1)[:40].drop("y"), pl.int_range(40)
    frame = frame.with_columns(
        a=pl.when(place < 6).then((pl.col("a") - 5) * 30).when(place > 6).then("a"),
    )
    if request.param != "keys":
        return model, frame, frame.to_numpy()
    frame = frame.with_columns(
        store=pl.col("store") + (place % 5 == 0),
        town=pl.when(place % 7 > 0).then("town").otherwise(pl.lit("new")),
    )
    codes = pl.col("town").replace_strict(
        model.schema.inputs[3].codes, default=OTHER, return_dtype=pl.Float64
    )
    return model, frame, frame.with_columns(codes).to_numpy()


@pytest.mark.parametrize("name", RUNNERS)
def test_an_export_holds_every_part_of_a_default_model(default, name, tmp_path):
    pytest.importorskip("onnx")
    model, frame, raw = default
    model.save(tmp_path / "model")
    deltarule.load(tmp_path / "model").export(tmp_path / name)
    expected = model.predict(frame)
    assert (
        np.abs(RUNNERS[name](tmp_path / name, model, raw)[:, 0] - expected).max() < 1e-4 * expected[7:].std()
    )


@pytest.mark.parametrize(("precision", "within"), [("float", 1e-4), ("int8", 0.03)])
def test_a_default_model_loses_little_on_a_chip(default, precision, within, tmp_path):
    model, frame, _ = default
    cost = model.export(tmp_path / "net.h", precision=precision)["cost"]
    assert cost["rms_change"] < within * model.predict(frame[7:]).std()


def test_a_default_models_gradient_and_explanations_match_predict(default):
    model, frame, _ = default
    predictions, step = model.predict(frame), 0.01
    above, below = (model.predict(frame.with_columns(pl.col("a") + by)) for by in (step, -step))
    errors = np.abs(model.gradient(frame)[:, 0] - (above - below) / (2 * step))
    assert np.quantile(errors, 0.8) < 0.01  # a few steps cross a kink
    found = model.explain(frame)
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), predictions, atol=1e-9)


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
