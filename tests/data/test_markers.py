"""A model remembers what --missing said."""

import numpy as np
import pytest

import deltarule

pytestmark = pytest.mark.filterwarnings("ignore::deltarule.DataWarning")

QUICK = {"method": "adam", "hidden": (4,), "cycles": 3}
X = np.random.default_rng(0).normal(size=(40, 2))
X[::5, 0] = -999.9
Y = X[:, 1] * 2


def test_a_saved_model_keeps_its_markers(tmp_path):
    deltarule.train(X, Y, missing=["-999.9", "Lost"], **QUICK).save(tmp_path / "model")
    model = deltarule.load(tmp_path / "model")
    (tmp_path / "new.csv").write_text("-999.90,1\nlost,1\n")
    (tmp_path / "new.dat").write_text("-999.9 1\nLOST 1\n")
    marked = np.array([[-999.9, 1]] * 2)
    expected = model.predict(np.array([[np.nan, 1]] * 2))
    for data in (marked, marked.astype(np.float32), marked.tolist(), *tmp_path.glob("new.*")):
        assert model.predict(data) == pytest.approx(expected)


def test_predict_takes_markers_of_its_own():
    model = deltarule.train(X, Y, **QUICK)
    assert model.predict(np.array([[7.0, 1]]), missing=["7"]) == model.predict(np.array([[np.nan, 1]]))


@pytest.mark.parametrize("y", [X[:, 0], np.array(["-999.9", "a", "b", "a", "b"] * 8)])
def test_markers_hold_for_separate_targets(y):
    assert deltarule.train(X[:, 1:], y, missing=["-999.9"], **QUICK).record.patterns == 32


def test_more_training_adds_to_the_markers():
    first = deltarule.train(X, Y, missing=["-999.9"], **QUICK)
    assert deltarule.train(X, Y, from_=first, missing=["x"], cycles=1).schema.missing == ("-999.9", "x")
