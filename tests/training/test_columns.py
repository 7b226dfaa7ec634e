"""Dates, many categories and free text, from the frame to the answer."""

import numpy as np
import pandas as pd
import pytest

import deltarule
from deltarule.data.dataset import read_training
from deltarule.data.kinds.text_scores import hashed_grams
from deltarule.settings.reading import Reading, Roles
from deltarule.training import chunks
from deltarule.training.adapting import statistics_of
from deltarule.training.encoding.statistics import learn_statistics

pytestmark = pytest.mark.filterwarnings("ignore::deltarule.DataWarning")


def rmse(model, table):
    return np.sqrt(np.mean((model.predict(table) - table.y) ** 2))


def shops(rows, count, effect=1.0):
    rng = np.random.default_rng(0)
    shop, effects = rng.integers(count, size=rows), effect * rng.normal(size=count)
    return pd.DataFrame({"shop": [f"s{k}" for k in shop], "y": effects[shop] + rng.normal(0, 0.2, rows)})


def reviews(rows, moods):
    rng = np.random.default_rng(0)
    filler = ["the", "parcel", "came", "today", "and", "it", "was", "quite", "a", "thing", "really", "so"]
    y = rng.integers(len(moods), size=rows)
    texts = [" ".join(rng.permutation([*rng.choice(filler, 7), moods[k]])) for k in y]
    return pd.DataFrame({"review": texts, "y": np.array(moods)[y]})


def test_a_date_alone_gives_the_week_the_season_and_a_trend_that_goes_on():
    days = pd.date_range("2019-01-01", periods=1500)
    level = (
        0.02 * np.arange(1500) + 3 * (days.day_of_week > 4) + 2 * np.sin(days.day_of_year / 365 * 2 * np.pi)
    )
    table = pd.DataFrame({"day": days, "y": level + np.random.default_rng(0).normal(0, 0.2, 1500)})
    assert rmse(deltarule.train(table[:1100]), table[1100:]) < 1.5  # standing still would give 4.6


@pytest.mark.parametrize("streamed", [False, True])
def test_a_thousand_shops_are_told_apart(streamed, monkeypatch):
    if streamed:
        monkeypatch.setattr(chunks, "RESIDENT_BYTES", 0)
        monkeypatch.setattr(chunks, "CHUNK_BYTES", 2**20)
    table = shops(9000, 1000)
    model = deltarule.train(table[:8000], cycles=6, members=1)
    assert rmse(model, table[8000:]) < 0.27 and model.layers[0] < 400


def test_a_rows_own_target_never_reaches_its_inputs():
    noise = shops(3000, 1000, effect=0)
    with read_training(noise, reading=Reading(), roles=Roles()) as data:
        effects = learn_statistics(data, 0).sources(data, data.sample, np.arange(3000))[:, -1]
    assert abs(np.corrcoef(effects, noise.y)[0, 1]) < 0.06  # with the row's own target it would be 0.55


@pytest.mark.parametrize("moods", [["superb", "awful"], ["superb", "awful", "late", "broken"]])
def test_free_text_is_read(moods, tmp_path):
    table = reviews(700, moods)
    deltarule.train(table[:500], cycles=20, model=tmp_path / "model")
    model = deltarule.load(tmp_path / "model")
    assert np.mean(model.predict(table[500:]) == table.y[500:]) > 0.98


def test_text_scores_keep_nothing_of_a_word_in_one_row():
    table = reviews(300, ["superb", "awful"])
    table.loc[0, "review"] += " xjzxkjzv"
    with read_training(table, reading=Reading(), roles=Roles()) as data:
        (score,) = learn_statistics(data, 0).derived
    own = np.setdiff1d(*(hashed_grams(rows.review.to_numpy(object))[1] for rows in (table[:1], table[1:])))
    weights = np.frombuffer(score.weights, "<f4")
    assert len(own) > 20 and weights.any() and not weights[own].any()


def test_going_on_from_a_model_on_its_own_rows_leaks_nothing():
    table = shops(1200, 400, effect=0)
    start = deltarule.train(table, cycles=5)
    with read_training(table, reading=Reading(), roles=Roles()) as data:
        effects = statistics_of(start, data, 0).sources(data, data.sample, np.arange(1200))[:, -1]
    assert abs(np.corrcoef(effects, table.y)[0, 1]) < 0.1
    # It has seen every row, so the estimate must come from training afresh.
    assert deltarule.train(table, from_=start, cycles=3).record.estimate["r2"] < 0.01
    assert not deltarule.train(table, from_=start, cycles=3, method="adam").record.estimate
