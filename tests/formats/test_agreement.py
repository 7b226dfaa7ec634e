"""Every export gives the model's own answers."""

import numpy as np
import pytest
from formats.runners import RUNNERS, session
from formats.specimens import (
    AUTO_PIECES,
    INPUT_PIECES,
    model_with,
    random_model,
    rows,
    specimen,
    with_long_identifiers,
)

from deltarule.data.schema import Block
from deltarule.engine.activations import ACTIVATIONS
from deltarule.engine.losses import OUTPUTS
from deltarule.formats import book_weights
from deltarule.formats.export import export
from deltarule.model.device.lowering import lowered


@pytest.fixture(params=RUNNERS)
def agrees(request, tmp_path):
    def check(parts, raw, within=1e-4):
        path = tmp_path / request.param
        if path.suffix == ".onnx":
            pytest.importorskip("onnx")
        export(parts, path)
        expected, actual = parts.answer(parts.sources(Block(raw))), RUNNERS[request.param](path, parts, raw)
        assert actual.shape == expected.shape
        assert (np.abs(actual - expected).max(axis=0) <= within * expected.std(axis=0)).all()

    return check


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_every_function(agrees, activation, output):
    agrees(specimen(activation, output), rows())


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_double_precision_keeps_its_digits(agrees, activation):
    agrees(specimen(activation, "softmax", precision="float64"), rows(), within=1e-11)


@pytest.mark.parametrize(
    "shape",
    [
        {"bias": False, "members": 2},
        {"members": 3},
        {"members": 3, "output": "softmax"},
        {"hidden": ()},
        {"hidden": (1,), "activation": "tanh"},
        {"hidden": (40, 3, 5, 4), "precision": "float64", "output": "logistic"},
    ],
    ids=str,
)
def test_every_shape(agrees, shape):
    agrees(specimen(**shape), rows())


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("activation", ["sigmoid", "silu"])
def test_inputs_far_outside_the_training_range_do_not_overflow(agrees, activation, output):
    raw = rows()
    raw[:4, :2] = [[1e300, 1e300], [-1e300, -1e300], [0, 1], [0, -1]]
    agrees(specimen(activation, output), raw)


@pytest.mark.parametrize("seed", range(12))
def test_unlike_networks_and_derived_numbers(agrees, seed):
    agrees(*random_model(seed, chance=0.6))


@pytest.mark.parametrize("pieces", [*zip(AUTO_PIECES), (*AUTO_PIECES, *INPUT_PIECES, "stops")], ids="+".join)
@pytest.mark.parametrize(
    ("members", "precision"),
    [([((), "relu")], "float32"), ([((5,), "tanh"), ((), "relu"), ((9, 3), "silu")], "float64")],
    ids=["linear", "three in float64"],
)
def test_the_parts_of_autos_models(agrees, pieces, members, precision):
    model, raw = model_with(pieces, members, "linear", 2, precision, np.random.default_rng(0))
    agrees(model, raw, within=1e-6 if precision == "float32" else 1e-11)


def test_long_identifiers_stay_whole_in_a_model_for_a_chip(tmp_path):
    pytest.importorskip("onnx")
    full, raw = with_long_identifiers()
    model = lowered(full, "float", full.sources(Block(raw)))
    expected = full.answer(full.sources(Block(raw)))
    np.testing.assert_allclose(model.answer(model.sources(Block(raw))), expected, atol=1e-4)
    for name in ("net.py", "net.onnx"):
        export(model, tmp_path / name)
        np.testing.assert_allclose(RUNNERS[name](tmp_path / name, model, raw), expected, atol=1e-4)
    export(full, tmp_path / "matrix.onnx", matrix=True)
    found = session(tmp_path / "matrix.onnx").run(None, {"X": raw.astype(np.float32)})[0]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_the_books_weights(agrees):
    parts = book_weights.parse(b"1 0.5 -2 3\n1 1.5 0.25 -4\n2 1\n2 -3\n2 2\n", "weights.dat")
    agrees(parts, np.random.default_rng(0).uniform(-1, 1, (20, 2)))
