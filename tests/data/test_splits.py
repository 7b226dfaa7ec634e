import numpy as np
import pandas as pd
import pytest

from deltarule.data.dataset import read_training
from deltarule.data.splits import Splitter, in_fold
from deltarule.settings.reading import Reading, Roles


def tickets(table, pieces=1, **roles):
    with read_training(table, reading=Reading(), roles=Roles(target="y", **roles)) as data:
        parts = np.array_split(np.arange(data.rows), pieces)
        return np.concatenate([Splitter(data, 0).tickets(data.sample.pick(p), p, 0.2) for p in parts])


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {"x": rng.normal(size=500), "key": rng.integers(100, size=500), "y": rng.normal(size=500)}
    )


@pytest.mark.parametrize("pieces", [1, 7])
def test_copies_and_groups_stay_on_one_side(table, pieces):
    copies = tickets(pd.concat([table] * 3), pieces).reshape(3, 500)
    assert (copies == copies[0]).all() and in_fold(copies[0], 0, 0.2).mean() == pytest.approx(0.2, abs=0.06)
    grouped = pd.Series(tickets(table, pieces, group="key")).groupby(table.key)
    assert grouped.nunique().max() == 1 and grouped.first().nunique() > 4


def test_rows_that_are_alike_by_chance_are_split_like_any_others(table):
    cells = pd.DataFrame({"a": table.key % 10, "b": table.key // 10, "y": table.y})
    assert pd.Series(tickets(cells)).groupby(table.key).nunique().mean() > 2


def test_the_first_fold_by_time_is_the_latest(table):
    held = in_fold(tickets(table, time="key"), 0, 0.2)
    assert table.key[held].min() > table.key[~held].max() and held.mean() == pytest.approx(0.2, abs=0.03)
