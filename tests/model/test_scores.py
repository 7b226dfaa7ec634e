"""Scores, against scikit-learn's."""

import numpy as np
import pytest
from sklearn import metrics

from deltarule.data.schema import Column, Schema
from deltarule.model.heads import Classes, Counts, Numbers
from deltarule.model.scores import ranking


def classes(count, **details):
    target = Column("y", 1, tuple("abcdefg"[:count]))
    return Classes(Schema((Column("x", 0),), (target,), 2, named=True), **details)


def summary(head, answers, targets, weights=None, blocks=3):
    scores = head.scores()
    for rows in np.array_split(np.arange(len(answers)), blocks):
        scores.add(answers[rows], targets[rows], None if weights is None else weights[rows])
    return scores.summary()


def chances(count, rows=900, seed=0):
    """The last class is the rarest, and there are ties."""
    rng = np.random.default_rng(seed)
    odds = np.exp(rng.normal(size=(rows, count)).round(1) - np.arange(count) * 2 / count)
    answers = odds / odds.sum(axis=1, keepdims=True)
    actual = (rng.random((rows, 1)) > answers.cumsum(axis=1)).sum(axis=1)
    return answers, actual, rng.exponential(size=rows)


@pytest.mark.parametrize("count", [2, 5])
@pytest.mark.parametrize(("most_exact", "within"), [(ranking.MOST_EXACT, 1e-12), (500, 3e-3)])
def test_classes_are_scored_by_their_weights(count, most_exact, within, monkeypatch):
    monkeypatch.setattr(ranking, "MOST_EXACT", most_exact)
    answers, actual, weights = chances(count)
    found = summary(classes(count), answers, actual[:, None] * 1.0, weights)
    given, chosen = {"sample_weight": weights}, answers.argmax(axis=1)
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(actual, chosen, **given))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(actual, answers, **given))
    assert found["precision"] == pytest.approx(metrics.precision_score(actual, chosen, average=None, **given))
    assert found["recall"] == pytest.approx(metrics.recall_score(actual, chosen, average=None, **given))
    ranked = [1] if count == 2 else range(count)
    for name, score in ("auc", metrics.roc_auc_score), ("average_precision", metrics.average_precision_score):
        expected = np.mean([score(actual == k, answers[:, k], **given) for k in ranked])
        assert found[name] == pytest.approx(expected, abs=within)


def test_the_suggested_threshold_gives_what_it_promises():
    answers, actual, _ = chances(2)
    found = summary(classes(2), answers, actual[:, None] * 1.0)
    assert found["rarer_class"] == "b" and found["threshold"] < 0.5
    taken = summary(
        classes(2, class_counts=(9, 1), threshold=found["threshold"]), answers, actual[:, None] * 1.0
    )
    assert taken["precision"][1] == pytest.approx(found["threshold_precision"])
    assert taken["recall"][1] == pytest.approx(found["threshold_recall"])
    assert taken["recall"][1] > found["recall"][1]


def test_rows_of_one_class_have_no_auc():
    found = summary(classes(2), np.tile([0.7, 0.3], (3, 1)), np.array([[0.0], [np.nan], [0.0]]))
    assert found["rows"] == 2 and "auc" not in found and found["precision"] == [1.0, None]


@pytest.mark.parametrize("size", [1e-200, 1.0, 1e200])
def test_each_target_is_scored_on_the_rows_that_have_it(size):
    rng = np.random.default_rng(1)
    targets = rng.normal(size=(300, 2)) + np.linspace(50, 60, 300)[:, None]
    answers, weights = targets + rng.normal(size=(300, 2)), rng.exponential(size=300)
    targets[:150, 1] = targets[140:170, 0] = np.nan
    found = summary(Numbers(Schema.unnamed(1, 2)), answers * size, targets * size, weights)
    assert found["rows"] == 290
    for k, own in enumerate(found["by_target"].values()):
        rows = ~np.isnan(targets[:, k])
        pair, given = (targets[rows, k], answers[rows, k]), {"sample_weight": weights[rows]}
        assert own["rmse"] / size == pytest.approx(metrics.root_mean_squared_error(*pair, **given))
        assert own["mae"] / size == pytest.approx(metrics.mean_absolute_error(*pair, **given))
        assert own["r2"] == pytest.approx(metrics.r2_score(*pair, **given))


def test_a_constant_target_is_explained_wholly_or_not_at_all():
    head, targets = Counts(Schema.unnamed(1, 1)), np.full((7, 1), 0.1)
    assert [summary(head, targets + miss, targets)["r2"] for miss in (0, 0.01)] == [1, 0]
