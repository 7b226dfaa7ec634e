"""The limits, the trend and the fallback, against the steps of docs/formats.md, and their gradient."""

from dataclasses import replace

import numpy as np
import pytest
import reference
from formats.specimens import AUTO_PIECES, model_with

from deltarule import ModelError
from deltarule.data.schema import Block
from deltarule.model.ensemble import Fallback
from deltarule.model.gradient import gradient
from deltarule.model.trend import Term, Trend

MEMBERS = [((5,), "tanh"), ((), "relu"), ((9, 3), "silu")]
EVERY = (*AUTO_PIECES, "match", "soft", "stops")


def built(pieces, link="linear", members=MEMBERS):
    model, raw = model_with(pieces, members, link, 2, "float64", np.random.default_rng(0))
    return model, model.sources(Block(raw))


def by_hand(model, row):
    x = model.features.encode(row[None], "float64")
    unseen = x[0, list(model.fallback.flags)].any()
    outputs = [
        reference.outputs(reference.layers_of(n), x, n.activation, n.output)[0] for n in model.networks
    ]
    mean = np.dot(model.fallback.shares if unseen else model.shares, outputs)
    answer = np.clip(model.scaling.centre + model.scaling.scale * mean, *np.transpose(model.scaling.limits))
    for source, centre, low, high, slopes in model.trend:
        if not np.isnan(row[source]):
            answer += np.multiply(slopes, min(max(row[source], low), high) - centre)
    return max(answer[0], 0), answer[1]


@pytest.mark.parametrize("pieces", [EVERY, (*AUTO_PIECES, "stops")], ids=["blanks fall back", "they do not"])
def test_a_prediction_follows_the_documented_steps(pieces):
    model, sources = built(pieces)
    answers = model.answer(sources)
    np.testing.assert_allclose(answers, [by_hand(model, row) for row in sources], atol=1e-10)
    np.testing.assert_array_equal(answers, np.concatenate([model.answer(row[None]) for row in sources]))

    at_a_limit = np.isin(replace(model, trend=Trend()).answer(sources), model.scaling.limits)
    for happens in (at_a_limit, model.falls_back(sources), answers[:, 0] == 0):
        assert 0 < happens.mean() < 1


@pytest.mark.parametrize("pieces", [*zip(AUTO_PIECES), EVERY], ids="+".join)
@pytest.mark.parametrize("link", ["linear", "exp", "softmax"])
@pytest.mark.parametrize("members", [MEMBERS, MEMBERS[1:2]], ids=["three", "linear"])
def test_the_gradient_is_that_of_central_differences(pieces, link, members):
    model, sources = built((*pieces, "soft") if link == "exp" else pieces, link, members)  # or it overflows
    found, step = gradient(model, sources), 1e-5
    for j, name in enumerate(model.inputs):
        nudge = step * name.startswith("x") * (np.arange(sources.shape[1]) == j)  # the rest are categories
        expected = (model.answer(sources + nudge) - model.answer(sources - nudge)) / (2 * step)
        np.testing.assert_allclose(found[..., j], expected, atol=1e-6)


@pytest.mark.parametrize(
    "change",
    [
        {"trend": Trend([Term(99, 0, 0, 1, (1.0, 1.0))])},
        {"trend": Trend([Term(0, 0, 1, 0, (1.0, 1.0))])},
        {"trend": Trend([Term(0, 0, 0, 1, (1.0,))])},
        {"fallback": Fallback((), (0.5, 0.5, 0.0))},
        {"fallback": Fallback((0,), (0.5, 0.5, 0.0))},
        {"fallback": Fallback((999,), (0.5, 0.5, 0.0))},
    ],
    ids=str,
)
def test_a_trend_or_fallback_that_does_not_fit_makes_no_model(change):
    with pytest.raises(ModelError, match=next(iter(change))):
        replace(built(EVERY)[0], **change)
