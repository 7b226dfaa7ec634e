"""The prediction kernel against the equations, on models built by hand."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import reference

from deltarule.api.model import Model
from deltarule.data.schema import Column, Schema
from deltarule.model import prediction
from deltarule.model.features import Feature, Features, Scaling
from deltarule.model.network import Network
from deltarule.model.ranges import Range

UNLIKE = [((), "relu"), ((40, 3), "silu"), ((5,), "identity"), ((40, 3), "tanh"), ((130,), "sigmoid")]


def ensemble(inputs, links, outputs=3, **options):
    rng = np.random.default_rng(inputs)
    networks = [
        Network((inputs, *hidden, outputs), activation, link, **options)
        for (hidden, activation), link in zip(UNLIKE, links, strict=False)
    ]
    for network in networks:
        network.randomise(rng)
    schema, scaling = Schema.unnamed(inputs, outputs), Scaling.unchanged(outputs)
    if "softmax" in links:
        schema = replace(schema, targets=(Column("class", inputs, tuple(range(outputs))),))
    else:
        scaling = Scaling(tuple(rng.normal(size=outputs)), tuple(rng.uniform(1, 3, outputs)))
    shares = tuple(rng.dirichlet(np.ones(len(networks))))
    return Model(schema, Features.unchanged(inputs), scaling, tuple(networks), shares=shares)


def by_hand(model, x):
    outputs = [reference.outputs(reference.layers_of(n), x, n.activation, n.output) for n in model.networks]
    return model.scaling.centre + model.scaling.scale * np.tensordot(model.shares, outputs, 1)


@pytest.mark.parametrize("rows", [1, 5, 48, 131])
@pytest.mark.parametrize("outputs", [2, 19])
@pytest.mark.parametrize("links", [["linear", "linear", "logistic", "exp", "linear"], ["softmax"] * 5])
@pytest.mark.parametrize("options", [{}, {"bias": False, "precision": "float64"}])
def test_unlike_networks_share_the_answer(rows, outputs, links, options):
    model = ensemble(rows % 23, links, outputs, **options)
    x = np.random.default_rng(0).normal(size=(rows, rows % 23))
    for raw in (x, x.astype(np.float32)):
        np.testing.assert_allclose(model.answer(raw), by_hand(model, x), atol=2e-5)


@pytest.mark.parametrize("inputs", [1, 5, 37])
@pytest.mark.parametrize("links", [["linear", "exp", "logistic"], ["softmax"] * 3])
@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_a_rows_answer_does_not_depend_on_its_company_or_the_threads(inputs, links, precision, monkeypatch):
    rng = np.random.default_rng(0)
    kinds = [{}, {"match": True}, {"softness": 0.1}, {"low": -0.3, "high": 0.2, "fill": 0.1}]
    features = Features(
        Feature(int(rng.integers(inputs)), k % 3, rng.normal(), **kinds[k % 4]) for k in range(41)
    )
    model = ensemble(41, links, 11, precision=precision)
    columns = tuple(replace(column, labels=(0, 1, 2)) for column in Schema.unnamed(inputs, 1).inputs)
    model = replace(model, features=features, schema=replace(model.schema, inputs=columns))
    x = np.where(rng.random((150, inputs)) < 0.1, np.nan, rng.normal(size=(150, inputs)).round(1))
    for raw in (x, x.astype(np.float32)):
        alone = np.concatenate([model.answer(row[None]) for row in raw])
        np.testing.assert_allclose(alone, by_hand(model, features.encode(raw, "float64")), atol=2e-5)
        for rows in (2, 7, 17, 49, 150):
            np.testing.assert_array_equal(model.answer(raw[:rows]), alone[:rows])
        monkeypatch.setattr(prediction, "WORTH_A_THREAD", 1)
        np.testing.assert_array_equal(model.answer(raw, threads=3), alone)
        monkeypatch.undo()


@pytest.mark.parametrize("rows", [7, 100])
def test_only_the_nonnegative_outputs_stop_at_zero(rows):
    model, x = ensemble(4, ["linear"]), np.random.default_rng(0).normal(0, 9, (rows, 4))
    expected = by_hand(model, x)
    assert (expected.min(axis=0) < 0).all()
    expected[:, 1] = np.maximum(expected[:, 1], 0)
    floored = replace(model, scaling=model.scaling._replace(nonnegative=(1,)))
    np.testing.assert_allclose(floored.predict(x), expected, atol=2e-5)


def test_weights_edited_after_a_prediction_are_seen():
    model, x = ensemble(4, ["linear"] * 3), np.ones((2, 4))
    before = model.predict(x)
    model.networks[2].weights[0][:] *= 3
    assert not np.allclose(model.predict(x), before)
    np.testing.assert_allclose(model.predict(x), by_hand(model, x), atol=2e-5)


@pytest.mark.parametrize("inputs", [2, 3, 8, 16, 21])
@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_any_one_unusual_number_is_noticed(inputs, precision):
    """The last column has no range, and only the first has a feature."""
    ranges = (*(Range(k + 1, k + 1, k + 0.5, k + 1.5) for k in range(inputs - 1)), None)
    networks, scaling = (Network((1, 1), output="linear"),), Scaling.unchanged(1)
    model = Model(Schema.unnamed(inputs, 1), Features([Feature(0)]), scaling, networks, ranges=ranges)
    predictor = partial(model.answer_and_check, threads=None)
    usual = np.tile(np.arange(inputs, dtype=precision) + 1, (53, 1))
    assert all(predictor(usual[:rows] + shift)[1] for rows in (1, 53) for shift in (-0.5, 0.5))
    for row, column in np.ndindex(usual.shape):
        for shift in (-0.6, 0.6, np.nan, np.inf, -np.inf):
            raw = usual.copy()
            raw[row, column] += shift
            assert predictor(raw)[1] == (column == inputs - 1 and abs(shift) < 1)
