import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from report.pages import QUICK, plant, report

import deltarule
from deltarule.data import sampling
from deltarule.report import evidence
from deltarule.report.figures import number
from deltarule.settings.reading import Reading

matplotlib = pytest.importorskip("matplotlib")
pytest.importorskip("jinja2")

TRAINING_ROWS = "These are the training rows"
XOR = "0 0  0\n0 1  1\n1 0  1\n1 1  0\n"


@pytest.fixture
def model():
    plant().write_csv("plant.csv")
    return deltarule.train("plant.csv", **QUICK)


def test_a_regression_on_its_training_file(model):
    page, facts = report(model)
    assert page.titles == [
        *("Predicted against actual", "Residuals", "Prediction intervals", "Interval coverage"),
        *("Importance", "strong", "line", "idle", "Worst rows", "Reasons for the worst rows"),
        *("Learning curves", "The network", "To train it again"),
    ]
    assert TRAINING_ROWS in page.text and "deltarule train plant.csv --hidden 16" in page.text
    assert page.addresses and all(address.startswith("data:image/") for address in page.addresses)
    rmse = np.sqrt(np.mean((model.predict("plant.csv") - plant()["output"].to_numpy()) ** 2))
    assert facts["rmse"] == pytest.approx(rmse) and f"RMSE {number(rmse)}" in page.text
    assert (facts["data"], facts["patterns"], facts["bytes"]) == ("plant.csv", 400, len(page.html.encode()))
    json.dumps(facts, allow_nan=False)


def test_the_worst_row_is_found_by_its_number(model):
    frame = plant(seed=1)
    frame[122, "output"] = 500
    page, _ = report(model, frame)
    assert TRAINING_ROWS not in page.text
    assert page.table("Worst rows")[1][:2] == ["123", "500.0"]
    assert page.table("Worst rows")[1][-1] == frame[122, "line"]


def test_an_effect_is_the_formulas(model):
    from deltarule.report.panels import effects
    from deltarule.report.views import NumberView

    found, _ = evidence.find(model, None, Reading())
    panels = NumberView(model).effects([*effects.of_main_inputs(model, found)], 2)
    line = next(panel for panel in panels if panel.title == "line")
    west, east = line.bars
    assert (west.label, float(west.text) - float(east.text)) == ("west", pytest.approx(6, abs=0.5))


def test_the_confusion_matrix_has_actual_classes_as_rows():
    frame = plant().with_columns(pl.col("output").gt(53).replace_strict({True: "high", False: "low"}))
    model = deltarule.train(frame, **QUICK)
    high = int((model.predict(frame) == "high").sum())
    page, _ = report(model, frame.with_columns(output=pl.lit("low")))
    assert page.table("Confusion matrix")[1:] == [
        ["high", "", "", ""],
        ["low", str(high), str(400 - high), f"{1 - high / 400:.1%}"],
    ]
    assert "Calibration" in page.titles


def test_training_rows_are_known_by_their_contents(model):
    assert evidence.find(model, plant(), Reading())[0].training_rows
    assert not evidence.find(model, plant(seed=1), Reading())[0].training_rows


def test_rows_without_targets(model):
    page, facts = report(model, plant().drop("output"))
    assert "nothing is scored" in page.text and "rmse" not in facts
    assert "Importance" in page.titles and "Worst rows" not in page.titles


def test_large_data_is_sampled(model, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_ROWS", 500)
    page, facts = report(model, plant(3000))
    assert "a random 500 rows of the 3,000" in page.text
    assert (facts["patterns"], facts["sampled"]) == (3000, 500)


def test_without_data_it_tries_training_dat_and_then_shows_the_model_alone(model):
    Path("plant.csv").rename("training.dat")
    assert evidence.find(model, None, Reading())[0].sample.label == "training.dat"
    Path("training.dat").write_text("other,columns\n1,2\n")
    page, facts = report(model)
    assert facts["data"] is None and "training.dat was not used" in page.text
    assert page.titles == ["Learning curves", "The network", "To train it again"]
    with pytest.raises(deltarule.DataError):
        report(model, "training.dat")


def test_the_training_file_is_read_as_it_was_in_training():
    plant().with_columns(pl.col("idle").clip(0).replace(0, -999)).write_csv("plant.csv")
    model = deltarule.train("plant.csv", missing=["-999"], **QUICK)
    assert np.nanmin(evidence.find(model, None, Reading())[0].sample.inputs[:, 0]) > 0


@pytest.mark.parametrize("data", [None, "plant.csv"])
def test_the_data_is_never_overwritten(model, data):
    with pytest.raises(deltarule.UsageError):
        deltarule.report.write_report(model, data, "plant.csv", reading=Reading())
    assert Path("plant.csv").read_text().startswith("idle,")


def test_the_users_matplotlib_settings_neither_matter_nor_change(model):
    Path("plant.csv").unlink()
    usual = report(model)[0].html
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        assert report(model)[0].html == usual
        assert matplotlib.rcParams["axes.facecolor"] == "black"


def test_the_books_weights_with_and_without_patterns():
    Path("weights.dat").write_text("1 5 -5\n1 -5 5\n2 4\n2 4\n")
    assert report(deltarule.load())[0].titles == ["Decision surface", "The network"]
    Path("training.dat").write_text(XOR)
    page, _ = report(deltarule.load())
    assert {"Decision surface", "Residuals"} <= set(page.titles) and TRAINING_ROWS not in page.text


RNG = np.random.default_rng(0)
A, B = RNG.normal(size=(2, 120))
WORDS = RNG.choice(["ash", "elm", "oak"], (2, 120))
HOLED = np.where(A > 1, np.nan, B)
ODD_MODELS = {
    "categories only": ({"a": WORDS[0], "b": WORDS[1], "y": A}, {}, "Decision surface"),
    "untrained ensemble": ({"a": A, "y": B}, {"method": "auto", "cycles": 0}, "Residuals"),
    "untrained classes": (
        {"a": A, "b": HOLED, "y": WORDS[0]},
        {"method": "auto", "cycles": 0},
        "Calibration",
    ),
    "constant target": ({"a": A, "b": B, "y": A * 0 + 7.5}, {}, "Decision surface"),
    "constant input": (
        {"a": A, "b": B, "c": A * 0, "y": A},
        {"method": "lm", "rate": None},
        "Decision surface",
    ),
    "huge and tiny": ({"a": 1e7 + A, "b": 1e-30 * B, "y": 1e100 * A}, {}, "Worst rows"),
    "forty classes": ({"a": A, "y": [f"c{k % 40}" for k in range(120)]}, {}, "Commonest mistakes"),
    "five targets": ({"a": A} | {f"y{k}": B * 10.0**k for k in range(5)}, {"outputs": 5}, "Each target"),
    "one 1 among 0s": ({"a": A, "p": 1 * (A > 0), "q": 1 * (A <= 0)}, {"outputs": 2}, "Confusion matrix"),
    "deep": ({"a": A, "y": B}, {"hidden": (2,) * 20, "no_bias": True}, "The network"),
    "no hidden layer": ({"a": A, "y": B}, {"hidden": (), "cycles": 1}, "Learning curves"),
    "wide": (
        {f"x{k}": RNG.random(120) for k in range(784)} | {"y": WORDS[0]},
        {"hidden": (2,)},
        "Importance",
    ),
}


@pytest.mark.parametrize("name", ODD_MODELS)
def test_any_model_has_a_page(name):
    columns, options, title = ODD_MODELS[name]
    frame = pl.DataFrame(columns)
    page, facts = report(deltarule.train(frame, **QUICK | {"cycles": 3} | options), frame)
    assert title in page.titles
    assert not {"nan", "inf", "nan%", "None"} & set(page.text.split())
    json.dumps(facts, allow_nan=False)


@pytest.mark.parametrize("target", [A, WORDS[0]], ids=["numbers", "classes"])
@pytest.mark.parametrize(
    "rows",
    [
        "a,b,y\n0.5,1,{0}\n",
        "a,b\n0.5,1\n",
        "a,b,y\n,1,{0}\n,2,\n,3,{1}\n",
        "a,b,y\n1,1,\n2,2,\n",
        "a,b,y\n1,1,77\n",
    ],
    ids=["one row", "one row alone", "holes", "blank targets", "unknown class"],
)
def test_any_rows_have_a_page(target, rows):
    model = deltarule.train(pl.DataFrame({"a": A, "b": B, "y": target}), **QUICK | {"cycles": 1})
    Path("rows.csv").write_text(rows.format(*target))
    page, facts = report(model, "rows.csv")
    assert facts["patterns"] == rows.count("\n") - 1
    assert "Decision surface" in page.titles and not {"nan", "inf", "nan%"} & set(page.text.split())


@pytest.mark.parametrize(
    ("value", "size", "text"),
    [
        (0.123456, 0, "0.1235"),
        (-48505.4, 0, "−48,505"),
        (2011, 1000, "2011"),
        (1e7 + 0.25, 2, "10,000,000.250"),
        (-1e-9, 1, "0.000"),
        (2.5e-30, 0, "2.5e-30"),
        (0, 0, "0"),
    ],
)
def test_numbers_show_the_digits_that_matter(value, size, text):
    assert number(value, size) == text
