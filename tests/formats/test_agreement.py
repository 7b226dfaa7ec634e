"""Every export gives the model's own answers."""

import numpy as np
import pytest
from formats.runners import RUNNERS
from formats.specimens import random_model, rows, specimen

from deltarule.data.schema import Block
from deltarule.engine.activations import ACTIVATIONS
from deltarule.engine.losses import OUTPUTS
from deltarule.formats import book_weights
from deltarule.formats.export import export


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


def test_the_books_weights(agrees):
    parts = book_weights.parse(b"1 0.5 -2 3\n1 1.5 0.25 -4\n2 1\n2 -3\n2 2\n", "weights.dat")
    agrees(parts, np.random.default_rng(0).uniform(-1, 1, (20, 2)))
