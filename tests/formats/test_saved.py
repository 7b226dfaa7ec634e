"""Models that releases have saved. Beside each are some rows, with what that release predicted for them."""

import json
import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from formats.runners import imported
from formats.test_model_file import places

import deltarule
from deltarule.formats.model_file import VERSION

pytestmark = pytest.mark.filterwarnings("ignore::deltarule.DataWarning")

SAVED = Path(__file__).parent / "saved"
each_model = pytest.mark.parametrize("path", sorted(SAVED.glob("*.dat")), ids=lambda path: path.stem)


def answers(model, rows):
    return model.predict_proba(rows)[:, 0] if model.task == "classify" else model.predict(rows)


def table(name, seed, widest=10):
    """The kind of rows that 2-exp and the 2-trend models learnt from."""
    rng = np.random.default_rng(seed)
    a, b, colour = (
        rng.uniform(0, widest, 300),
        rng.normal(size=300),
        rng.choice(["red", "green", "blue"], 300),
    )
    if name == "2-exp":
        y = np.exp(0.3 * a + np.sin(2 * b) + 0.5 * (colour == "red") + rng.normal(0, 0.1, 300))
    else:
        y = 3 * a + 2 * np.sin(2 * b) + (colour == "red") - 20 + rng.normal(0, 0.3, 300)
    return pl.DataFrame({"a": a, "b": b, "colour": colour, "y": y})


def test_every_format_has_samples():
    versions = {json.loads(path.read_bytes())["version"] for path in SAVED.glob("*.dat")}
    assert versions == set(range(1, VERSION + 1))


@each_model
def test_it_opens_and_gives_the_same_predictions_and_intervals(path, tmp_path):
    model, expected = deltarule.load(path), pl.read_csv(path.with_suffix(".csv"))
    model.save(tmp_path / "again")
    assert json.loads((tmp_path / "again").read_bytes())["version"] == VERSION
    for each in (model, deltarule.load(tmp_path / "again")):
        np.testing.assert_allclose(answers(each, expected), expected["answer"], rtol=1e-4, atol=1e-5)
        assert each.record.cycles and (each.state or each.device) and repr(each)
        if "low" in expected.columns:
            ends = np.transpose(each.predict_interval(expected, 0.9))
            np.testing.assert_allclose(ends, expected.select("low", "high"), rtol=1e-4, atol=1e-5)
            assert np.isfinite(each.explain(expected).values).all()


@pytest.mark.parametrize(
    "path", sorted(set(SAVED.glob("*.dat")) - set(SAVED.glob("*int8*"))), ids=lambda path: path.stem
)
def test_it_can_be_exported(path, tmp_path):
    expected = pl.read_csv(path.with_suffix(".csv"))
    deltarule.load(path).export(tmp_path / "net.py")
    net = imported(tmp_path / "net.py")
    found = [net.predict(row)[0] for row in expected.rows(named=True)]
    np.testing.assert_allclose(found, expected["answer"], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", ["2-trend", "2-trend-float", "2-trend-from"])
def test_the_network_that_held_a_trend_becomes_a_term(name):
    before, model = json.loads((SAVED / f"{name}.dat").read_bytes()), deltarule.load(SAVED / f"{name}.dat")
    assert np.max(before["networks"][-1]["weights"]) > 1e5
    assert model.trend and max(np.abs(network.flat).max() for network in model.networks) < 10


@pytest.mark.parametrize("name", ["2-exp", "2-trend", "2-trend-float", "2-trend-from", "2-trend-int8"])
@pytest.mark.parametrize("method", ["auto", "adam"])
def test_training_goes_on_from_it_over_a_wider_range(name, method):
    start, new = deltarule.load(SAVED / f"{name}.dat"), table(name, 2, 12)
    model = deltarule.train(table(name, 1, 12), from_=start, method=method, threads=1)
    before, after = (np.abs(each.predict(new) - new["y"].to_numpy()).mean() for each in (start, model))
    assert after < 1.1 * before


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["2-trend-from", "3-keys", "3-trend"])
def test_damage_outside_the_weights_is_refused_or_harmless(name, tmp_path):
    text, rows = (SAVED / f"{name}.dat").read_bytes(), pl.read_csv(SAVED / f"{name}.csv")
    rng, junk, refused = np.random.default_rng(0), [None, -1, 0, 7, 10**12, 1e308, "x", [], {}, [[]]], 0
    for _ in range(int(os.environ.get("FUZZ_CASES", 150))):
        contents = json.loads(text)
        parts = ("trend", "fallback", "scaling", "derived", "features", "intervals", "background", "run")
        every = list(places(contents.get(parts[rng.integers(len(parts))]) or contents["scaling"]))
        holder, key = every[rng.integers(len(every))]
        holder[key] = junk[rng.integers(len(junk))]
        (tmp_path / "model").write_text(json.dumps(contents))
        try:
            model = deltarule.load(tmp_path / "model")
            assert len(model.predict_interval(rows)[0]) == len(model.explain(rows).values) == len(rows)
        except deltarule.Error:
            refused += 1
    assert refused > 50
