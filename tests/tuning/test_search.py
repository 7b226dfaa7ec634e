from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tuning.tables import QUICK, curve, outline, weights

import deltarule
from deltarule.data.dataset import read_training
from deltarule.data.excerpt import Excerpt
from deltarule.settings.reading import Reading, Roles
from deltarule.settings.training import Training
from deltarule.training import fit
from deltarule.tuning import SearchInterrupted, tune, tuner
from deltarule.tuning.folds import NEVER, Folds


def folds_of(x, y, count, row_weights=None, task=None, **options):
    with read_training(x, y, reading=Reading(), roles=Roles(task=task), weights=row_weights) as data:
        return Folds(Excerpt.drawn_from(data, data.rows, 0), count, Training(**options), None)


def test_the_winner_leads_and_is_what_train_gives(capfd):
    x, y = curve()
    model, trials = tune(x, y, **QUICK, dropout=0.05)
    assert sorted(trial.number for trial in trials) == list(range(6))
    assert [trial.score for trial in trials] == sorted(trial.score for trial in trials)
    assert [trial.options for trial in trials if trial.number == 0] == [{}]
    assert {name for trial in trials for name in trial.options} == {"hidden", "rate", "batch", "decay"}
    again = deltarule.train(x, y, members=1, cycles=8, dropout=0.05, **trials[0].options)
    assert weights(again) == weights(model)
    assert capfd.readouterr() == ("", "")


def test_only_the_seed_changes_the_search():
    def search(**more):
        return outline(tune(*curve(), **QUICK | {"trials": 10}, **more).trials)

    assert search(threads=1) == search(threads=3) != search(seed=1)


@pytest.mark.parametrize("method", ["backprop", "adam", "rprop", "lm"])
def test_each_method_gets_options_that_it_can_use(method):
    model, trials = tune(*curve(60), **QUICK, method=method)
    assert [trial.failure for trial in trials] == [None] * 6
    assert len({trial.score for trial in trials}) > 3
    assert model.record.plan.method == method


def test_the_search_stays_with_lm_where_auto_chose_it():
    x = np.random.default_rng(0).uniform(-1, 1, (100, 1))
    trials = tune(x, np.sin(3 * x[:, 0]), trials=2, folds=2, cycles=40).trials
    (other,) = (trial.options for trial in trials if trial.number)
    assert (other["method"], other["activation"], other["members"]) == ("lm", "silu", 3)
    assert max(trial.score for trial in trials) < 0.05


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.lists(st.integers(1, 30), min_size=1, max_size=5), st.integers(2, 6))
def test_folds_are_stratified_and_leave_every_class_to_learn_from(sizes, count):
    y = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes) + 1), [*sizes, 6]))
    fold_of = folds_of(curve(len(y))[0], y, count, task="classify").fold_of
    for label, size in enumerate(sizes):
        if size == 1:
            assert fold_of[y == label] == NEVER
        else:
            assert np.ptp(np.bincount(fold_of[y == label], minlength=count)) <= 1
    assert np.ptp(np.bincount(fold_of[fold_of != NEVER], minlength=count)) <= 1


@pytest.mark.parametrize("metric", ["log_loss", "rmse", "scaled_rmse"])
def test_scores_are_weighted_means_over_held_out_rows(metric):
    x, y = curve()
    y = {"log_loss": np.where(y > 0, "a", "b"), "rmse": 50 * y, "scaled_rmse": np.c_[y, 1e6 * x[:, 0]]}[
        metric
    ]
    share, options = np.linspace(0.1, 5, len(x)), {"method": "adam", "cycles": 5}
    folds = folds_of(x, y, 3, share, **options)
    trial = folds.trial(0, {}, [folds.mark(fold, {}) for fold in range(3)])

    losses, right = np.zeros(len(x)), np.zeros(len(x))
    for held in (folds.fold_of == fold for fold in range(3)):
        model = deltarule.train(x[~held], y[~held], weight=share[~held], **options)
        if metric == "log_loss":
            losses[held] = -np.log(model.predict_proba(x[held])[y[held, None] == model.classes])
            right[held] = model.predict(x[held]) == y[held]
        else:
            misses = model.predict(x[held]) - y[held]
            losses[held] = misses**2 if metric == "rmse" else ((misses / y.std(axis=0)) ** 2).mean(axis=1)
    mean = np.average(losses, weights=share)
    assert trial.metric == metric
    assert trial.score == pytest.approx(mean if metric == "log_loss" else mean**0.5, rel=1e-5)
    assert trial.accuracy == (pytest.approx(np.average(right, weights=share)) if right.any() else None)


def test_a_divergence_fails_only_its_trial(monkeypatch):
    real = fit.fit

    def wild_by_default(job):
        return real(replace(job, options=replace(job.options, rate=job.options.rate or 1e30)))

    monkeypatch.setattr(fit, "fit", wild_by_default)
    model, trials = tune(*curve(), **QUICK, method="adam")
    assert (trials[-1].number, trials[-1].score) == (0, None)
    assert "diverged" in trials[-1].failure
    assert model.record.plan.rate == trials[0].options["rate"]


def test_a_winner_that_diverges_on_all_rows_gives_way(monkeypatch):
    first, second, *_ = tune(*curve(), **QUICK, method="adam").trials
    real = fit.fit

    def wild_at_last(job):
        wild = job.data.rows == 120 and job.options.rate == first.options.get("rate")
        return real(replace(job, options=replace(job.options, rate=1e30)) if wild else job)

    monkeypatch.setattr(fit, "fit", wild_at_last)
    trials = tune(*curve(), **QUICK, method="adam").trials
    assert (trials[0].number, trials[-1].number) == (second.number, first.number)


def test_the_old_model_outlives_a_search_in_which_all_fail(tmp_path):
    (path := tmp_path / "m").write_text("1 0.500000 \n2 0.500000 \n")
    with pytest.raises(deltarule.DivergenceError, match="every trial failed"):
        tune(*curve(), **QUICK, rate=1e30, model=path)
    assert path.read_text() == "1 0.500000 \n2 0.500000 \n"


def test_a_large_table_is_searched_by_a_sample_and_learnt_whole(monkeypatch):
    monkeypatch.setattr(tuner, "MOST_ROWS", 100)
    model, trials = tune(*curve(400), **QUICK, method="adam", memory=0)
    assert model.record.patterns == 400
    assert any("a sample of 100 rows" in note for note in model.record.notes)
    assert not any("batch" in trial.options for trial in trials)


def test_validation_rows_reach_every_fit():
    options = {"method": "adam", "validation": curve(40, seed=1), "members": 1, "cycles": 8}
    model, trials = tune(*curve(), **QUICK | options)
    assert model.record.estimate["rows"] == 40
    assert weights(model) == weights(deltarule.train(*curve(), **options, **trials[0].options))


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_keeps_the_best_so_far(tmp_path, threads):
    def press(trial):
        if trial.number == 2:
            raise KeyboardInterrupt

    with pytest.raises(SearchInterrupted) as stop:
        tune(*curve(), **QUICK, threads=threads, model=tmp_path / "m", progress=press)
    assert len(stop.value.trials) == 3
    best = deltarule.train(*curve(), members=1, cycles=8, **stop.value.trials[0].options)
    assert weights(deltarule.load(tmp_path / "m")) == weights(best)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "--folds must be"),
        ({"trials": 0}, "--trials must be"),
        ({"folds": 30}, "too few rows for 30 folds"),
        ({"resume": True}, "afresh"),
        ({"balance": True}, "--balance needs classes"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(deltarule.Error, match=message):
        tune(*curve(20), **options)
