import tracemalloc

import numpy as np
import polars as pl
import pytest
from formats.specimens import AUTO_PIECES, model_with
from report.pages import QUICK, plant

import deltarule
from deltarule.api.model import Model
from deltarule.data import sampling
from deltarule.data.schema import Block, Schema
from deltarule.inspection import importance as module
from deltarule.inspection.importance import importance, permutation_importance
from deltarule.model.features import Features, Scaling
from deltarule.model.network import Network
from deltarule.settings.reading import Reading


def linear(slopes):
    network = Network((len(slopes), 1), output="linear")
    network.weights[0][:, 0] = slopes
    return Model(
        Schema.unnamed(len(slopes), 1), Features.unchanged(len(slopes)), Scaling.unchanged(1), (network,)
    )


@pytest.mark.parametrize("with_targets", [True, False])
def test_a_linear_model_has_its_textbook_importance(with_targets):
    slopes, inputs = np.array([3.0, 0.0, -1.0]), np.random.default_rng(0).normal(size=(5000, 3))
    rises = permutation_importance(linear(slopes), inputs, inputs @ slopes[:, None] if with_targets else None)
    assert rises == pytest.approx(2 * slopes**2 / (slopes**2).sum(), rel=0.06)


def test_an_input_that_only_misleads_is_not_important_given_targets():
    inputs = np.random.default_rng(0).normal(size=(5000, 2))
    assert abs(permutation_importance(linear([1, 1]), inputs, inputs[:, :1])[1]) < 0.05
    assert permutation_importance(linear([1, 1]), inputs)[1] > 0.9


@pytest.mark.parametrize("task", ["regress", "classify"])
@pytest.mark.parametrize("dropped", [[], ["output"]])
def test_columns_are_ranked_whole_and_by_name(task, dropped):
    frame = plant() if task == "regress" else plant().with_columns(pl.col("output") > 53)
    model = deltarule.train(frame, task=task, **QUICK)
    rises = importance(model, frame.drop(dropped), reading=Reading())
    assert list(rises) == model.inputs
    assert rises["strong"] > rises["line"] > 5 * abs(rises["idle"])
    assert rises == importance(model, frame.drop(dropped), reading=Reading())
    assert rises != importance(model, frame.drop(dropped), reading=Reading(), seed=1)


def test_rows_without_a_target_are_left_out():
    inputs = np.random.default_rng(0).normal(size=(200, 2))
    targets = np.where(np.arange(200) < 150, inputs[:, 0], np.nan)[:, None]
    whole, known = (permutation_importance(linear([1, 0.5]), inputs[:n], targets[:n]) for n in (200, 150))
    assert whole.tolist() == known.tolist()
    with pytest.raises(deltarule.DataError, match="needs some rows"):
        permutation_importance(linear([1, 0.5]), inputs[150:], targets[150:])


def test_a_wide_table_keeps_to_the_budget(monkeypatch):
    model, inputs = linear(np.arange(600) == 7), np.random.default_rng(0).normal(size=(500, 600))
    monkeypatch.setattr(module, "BUDGET", 10**8)
    assert module.trial_count(model) < 200
    assert np.flatnonzero(permutation_importance(model, inputs)).tolist() == [7]


@pytest.mark.parametrize("task", ["regress", "classify"])
def test_it_is_what_whole_predictions_of_shuffled_rows_give(task):
    frame = plant() if task == "regress" else plant().with_columns(pl.col("output") > 53)
    model = deltarule.train(frame, task=task, cycles=10)
    sources = model.sources(sampling.sample_of(model.schema, frame, Reading()).block)
    assert permutation_importance(model, sources) == pytest.approx(slowly(model, sources), abs=1e-4)


@pytest.mark.parametrize("pieces", [*zip(AUTO_PIECES), (*AUTO_PIECES, "stops")], ids="+".join)
def test_so_it_is_with_the_parts_of_autos_models(pieces):
    members = [((5,), "tanh"), ((), "relu"), ((9, 3), "silu")]
    model, raw = model_with(pieces, members, "linear", 2, "float64", np.random.default_rng(0))
    sources = model.sources(Block(raw))
    assert permutation_importance(model, sources) == pytest.approx(slowly(model, sources), abs=1e-9)


def slowly(model, sources):
    rng, answers = np.random.default_rng(0), model.answer(sources)
    rows, donors = (module._shuffles(rng, len(sources), module.trial_count(model)) for _ in range(2))
    unit = module.spread(answers, model.spreads)
    shuffled = [
        np.where(model.owners == j, sources[donors], sources[rows]) for j in range(-1, len(model.inputs))
    ]
    before, *after = (model.head.loss(model.answer(each), answers[rows], unit).mean() for each in shuffled)
    return np.subtract(after, before)


def test_a_sample_is_even_and_takes_little_memory(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_ROWS", 1000)
    table = np.arange(1.0, 3_000_001)[:, None] * [1, 2, 3]
    tracemalloc.start()
    sample = sampling.sample_of(linear([1, 1]).schema, table, Reading())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < table.nbytes / 2
    assert (sample.rows, len(set(sample.places))) == (3_000_000, 1000)
    assert np.array_equal(np.hstack([sample.inputs, sample.targets]), table[sample.places - 1])
    for places in (sample.places, sample.places[:300]):
        assert np.histogram(places, 3, (0, 3e6))[0] / len(places) == pytest.approx(1 / 3, abs=0.08)
