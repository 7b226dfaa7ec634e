"""Exporting at a lower precision than the model's."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest
from formats.specimens import random_model, rows, specimen, with_long_identifiers

import deltarule
from deltarule import ModelError, UsageError
from deltarule.data.schema import Block
from deltarule.model.device.lowering import lowered
from deltarule.model.features import Feature, Features
from deltarule.model.trend import Term, Trend


@pytest.fixture
def trained(tmp_path):
    x = np.random.default_rng(0).normal(size=(400, 3)) * [1, 1000, 0.001]
    table = np.column_stack([x, np.sin(x[:, 0]) + x[:, 1] * x[:, 2]])
    np.savetxt(tmp_path / "rows.csv", table, delimiter=",", header="a,b,c,y", comments="")
    return deltarule.train(tmp_path / "rows.csv", method="adam", hidden=(16, 16), cycles=30), table


@pytest.mark.parametrize(("precision", "least", "most"), [("float", 0, 1e-5), ("int8", 1e-4, 0.02)])
def test_the_cost_is_measured_on_the_training_file_or_else_on_rows_like_it(
    trained, tmp_path, precision, least, most
):
    model, table = trained
    cost = model.export(tmp_path / "net.h", precision=precision)["cost"]
    assert cost["rows"] == 400 and least < cost["rms_change"] < most
    assert cost["before"]["rmse"] == pytest.approx(
        np.sqrt(np.mean((model.predict(table[:, :3]) - table[:, 3]) ** 2))
    )
    assert cost["after"]["rmse"] != cost["before"]["rmse"]
    assert model.export(tmp_path / "net.h", precision=precision, data=table[:50])["cost"]["rows"] == 50
    (tmp_path / "rows.csv").unlink()
    facts = model.export(tmp_path / "net.h", precision=precision)
    assert least < facts["cost"]["rms_change"] < 2 * most and "like those of training" in facts["notes"][0]


@pytest.mark.parametrize("seed", range(12))
def test_8_bits_stay_close_to_any_model(seed):
    model, inputs = random_model(seed)
    sources = model.sources(Block(inputs.astype(np.float32).astype(float)))
    before, after = (each.answer(sources) for each in (model, lowered(model, "int8", sources)))
    assert np.abs(after - before).max() < 0.02 * np.abs(before).max() + 1e-6


@pytest.mark.parametrize(("step", "merged"), [(1, True), (1000, False)])
def test_identifiers_that_a_float_merges_are_named(tmp_path, step, merged):
    notes = with_long_identifiers(step)[0].export(tmp_path / "net.h", precision="float")["notes"]
    assert any("--categorical store" in note for note in notes) == merged


def test_rounding_the_centres_leaves_ramps_as_ramps_and_hinges_level():
    ramp, hinge = (
        Feature(0, 1e7 + 0.3, 0.1, low=-0.5, high=0.5),
        Term(0, 1e7 + 9.4, 1e7 + 9.4, 2e7, (1.0, 0.0)),
    )
    model = replace(specimen(), features=Features([*specimen().features[:-1], ramp]), trend=Trend([hinge]))
    lower = lowered(model, "float", rows())
    assert lower.features[-1].low != -0.5
    assert [f.is_ramp for f in lower.features] == [f.is_ramp for f in model.features]
    assert lower.scaling == model.scaling


def test_what_cannot_be_done_is_said(tmp_path):
    with pytest.raises(UsageError, match="give --data"):
        specimen().export(tmp_path / "net.h", precision="int8")
    with pytest.raises(UsageError, match="--precision is for --format c"):
        specimen().export(tmp_path / "net.py", precision="int8")
    huge = replace(specimen(), features=Features([Feature(1, 1e200, 1e-199), *specimen().features[1:]]))
    with pytest.raises(ModelError, match="2nd is too large or too small for a float"):
        huge.export(tmp_path / "net.h", precision="float")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("damage", [{"weights": b"1"}, {"shifts": bytes([99]) * 7}, {"biases": b"\x7f" * 28}])
def test_integers_that_could_overflow_make_no_model(damage):
    model = lowered(specimen("relu"), "int8", rows())
    first, *others = model.device.networks[0]
    networks = ((msgspec.structs.replace(first, **damage), *others),)
    with pytest.raises(ModelError, match="8-bit"):
        replace(model, device=msgspec.structs.replace(model.device, networks=networks))
