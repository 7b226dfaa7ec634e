"""Explanations add up to the answer, and agree with Shapley values worked out in full."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from formats.specimens import AUTO_PIECES, model_with

import deltarule
from deltarule.api.model import Model
from deltarule.data.schema import Block, Column, Schema
from deltarule.inspection.explanation import Explainer
from deltarule.model.background import learn_background
from deltarule.model.features import Features, Scaling
from deltarule.model.network import Network
from deltarule.model.trend import Term, Trend


def random_model(inputs, outputs, link, seed=0):
    """Two unlike members, and the rows that they are said to have learnt from."""
    rng, schema = np.random.default_rng(seed), Schema.unnamed(inputs, outputs)
    if link == "softmax":
        schema = replace(schema, targets=(Column("y", inputs, tuple("abcde"[:outputs])),))
    networks = Network((inputs, 12, outputs), "tanh", link), Network((inputs, outputs), output=link)
    for network, gain in zip(networks, (2, 0.5), strict=True):
        network.randomise(rng)
        network.weights[0][:] *= gain
        network.weights[0][1] = 0  # the second input is idle
    scaling = (
        Scaling.unchanged(outputs) if link == "softmax" else Scaling((50.0,) * outputs, (9.0,) * outputs)
    )
    model = Model(schema, Features.unchanged(inputs), scaling, networks, shares=(0.7, 0.3))
    rows = rng.normal(size=(500, inputs))
    return replace(model, background=learn_background(model, rows)), rows


def shapley(model, row, others):
    count = len(row)
    masks = list(itertools.product([0, 1], repeat=count))
    answers = model.answer(np.where(np.array(masks)[:, None], row, others).reshape(-1, count))
    worth = dict(zip(masks, answers.reshape(len(masks), len(others), -1).mean(axis=1), strict=True))
    return [
        sum(
            (worth[(*mask[:j], 1, *mask[j + 1 :])] - worth[mask]) / (count * math.comb(count - 1, sum(mask)))
            for mask in masks
            if not mask[j]
        )
        for j in range(count)
    ]


@pytest.mark.parametrize("inputs", [4, 10], ids=["one at a time", "in groups"])
@pytest.mark.parametrize(("outputs", "link"), [(1, "linear"), (1, "exp"), (2, "logistic"), (2, "softmax")])
def test_amounts_are_shapley_values_and_add_up(inputs, outputs, link):
    model, rows = random_model(inputs, outputs, link)
    found = model.explain(rows[:8])
    answers = model.predict_proba(rows) if link == "softmax" else model.predict(rows)
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), answers[:8], rtol=1e-12, atol=1e-14)
    np.testing.assert_allclose(found.base, answers.mean(axis=0))
    assert found.values.shape == (8, inputs, *answers.shape[1:]) and found.inputs == model.inputs
    assert abs(found.values[:, 1]).max() < 1e-6 * abs(found.values).max()
    exact = np.ravel([shapley(model, row, rows[100:200]) for row in rows[:8]])
    assert np.corrcoef(found.values.ravel(), exact)[0, 1] > 0.93


@pytest.mark.parametrize("term", [(7.0, -1e6, 1e6), (0.5, 0.5, 1e6)], ids=["off centre", "hinge"])
def test_a_trend_is_credited_to_its_own_input(term):
    model, rows = random_model(4, 1, "linear")
    model = replace(model, trend=Trend([Term(1, *term, (30.0,))]), background=None)
    model = replace(model, background=learn_background(model, rows))
    some = rows[:8] * [1, 5, 1, 1]  # far outside the range
    exact = np.array([shapley(model, row, rows) for row in some])[..., 0]
    np.testing.assert_allclose(model.explain(some).values, exact, atol=1.0)


@pytest.mark.parametrize("link", ["linear", "softmax"])
def test_amounts_add_up_with_every_part_of_autos_models(link):
    members, rng = [((5,), "tanh"), ((), "relu"), ((9, 3), "silu")], np.random.default_rng(0)
    model, raw = model_with((*AUTO_PIECES, "stops"), members, link, 2, "float32", rng)
    sources = model.sources(Block(raw))
    background = learn_background(model, sources)
    amounts = Explainer(model, background).amounts(sources)
    np.testing.assert_allclose(background.mean + amounts.sum(axis=1), model.answer(sources), atol=1e-9)


def test_a_rows_amounts_do_not_depend_on_its_company():
    model, rows = random_model(30, 1, "linear")
    together, alone = model.explain(rows, threads=2).values, model.explain(rows[77:78]).values
    np.testing.assert_allclose(together[77:78], alone, atol=1e-4)
    assert model.explain(rows[:0]).values.shape == (0, 30)


def test_answers_that_stop_at_zero_still_add_up():
    model, rows = random_model(4, 1, "linear")
    model = replace(model, scaling=Scaling((0.0,), (1e200,), (0,)))
    model = replace(model, background=learn_background(model, rows))
    found, answers = model.explain(rows), model.predict(rows)
    assert (answers == 0).any()
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), answers, atol=1e188)


def test_no_training_row_is_kept():
    model, rows = random_model(6, 1, "linear")
    kept = model.background.rows(6)
    assert (kept[:, None] == rows).sum(axis=2).max() < 4
    assert np.allclose(kept.mean(axis=0), rows.mean(axis=0), atol=0.03)


def test_an_older_model_says_why_it_cannot():
    model, rows = random_model(3, 1, "linear")
    with pytest.raises(deltarule.ModelError, match="train it again"):
        replace(model, background=None).explain(rows)
