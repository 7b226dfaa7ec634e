"""Taking a training table's rows, and what is said of them."""

import numpy as np
import pytest
from data.fixtures import csv

from deltarule import DataWarning
from deltarule.data import dataset
from deltarule.data.dataset import read_training
from deltarule.data.sampling import sample_spans
from deltarule.data.store import rows_of
from deltarule.settings.reading import Reading, Roles

random = np.random.default_rng(0)


@pytest.mark.parametrize("memory", [0, 64])
def test_spans_and_the_sample(monkeypatch, memory):
    monkeypatch.setattr(dataset, "_SAMPLE_ROWS", (10, 100))
    table = np.arange(3000.0).reshape(-1, 3)
    with read_training(table, reading=Reading(memory=memory), roles=Roles()) as data:
        block = data.take([(998, 1000), (5, 5), (3, 4)])
        assert np.hstack(block[:2]).tolist() == table[[998, 999, 3]].tolist()
        assert block.inputs.flags.c_contiguous
        assert np.hstack(data.sample[:2]).tolist() == table[rows_of(sample_spans(1000, 100))].tolist()


@pytest.mark.parametrize(("rows", "count"), [(3000, 2000), (10**6, 2000), (3 * 10**6, 50_000)])
def test_a_sample_is_even(rows, count):
    chosen = rows_of(sample_spans(rows, count))
    assert len(chosen) == count
    assert (np.diff(chosen) > 0).all()
    assert np.histogram(chosen, 4, (0, rows))[0] / count == pytest.approx(1 / 4, abs=0.04)


def test_what_first_appears_on_the_last_line(read, cut):
    cut(2000)
    found = read("a,b,c,y\n" + "1,,x,u\n2,,x,v\n" * 2000 + "3,2.5,z,w\n", memory=0)
    assert found.rows[-1] == [3, 2.5, 1, 2]
    assert found.class_counts.tolist() == [2000, 2000, 1]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_float_array_is_not_copied(read, dtype):
    inputs = np.arange(12, dtype=dtype).reshape(4, 3)
    found = read(inputs, [0.5, 1, 2, 3], memory=0)
    assert np.shares_memory(found.inputs, inputs)
    assert found.fingerprint == read(inputs.tolist(), [0.5, 1, 2, 3]).fingerprint
    assert found.fingerprint != read(inputs, [0.5, 1, 2, 4]).fingerprint


def test_python_is_warned_of_what_was_left_out_unasked():
    rows = [["a", 1, 5, 0.5], ["a", 2, 6, None], ["a", 4, 7, 1.5]]
    with (
        read_training(rows, reading=Reading(), roles=Roles(ignore=3)) as data,
        pytest.warns(DataWarning) as caught,
    ):
        data.warn()
    assert [str(each.message) for each in caught] == [
        "1 row with no target left out",
        "'x1' left out of the inputs: constant",
    ]


def test_mistyped_targets_are_named_by_their_lines(read, cut):
    cut(1000)
    y = random.normal(50, 5, 300).round(1)
    y[[7, 250]] = 5120, 498
    found = read(csv(x=random.normal(size=300), y=y))
    assert found.notes == ["y is far from all the rest, as if mistyped, in line 9 (5120), line 252 (498)"]
    assert found.targets.max() == 5120


@pytest.mark.parametrize(("column", "marker"), [("x", -200), ("y", -999), ("y", 9999)])
def test_a_frequent_isolated_extreme_is_named(read, column, marker):
    columns = {"x": random.uniform(2, 1500, 300), "y": random.normal(size=300)}
    columns[column][::25] = marker
    (note,) = read(csv(**columns)).notes
    assert note.startswith(f"{marker} is frequent in {column},")
    assert note.endswith(f"--missing={marker}")
    assert not any("frequent" in note for note in read(csv(**columns), missing=[marker]).notes)


@pytest.mark.parametrize("seed", range(10))
def test_long_tails_and_zeros_are_no_cause_for_a_note(read, seed):
    random = np.random.default_rng(seed)
    claims = (random.random(1000) < 0.3) * random.uniform(900, 1000, 1000)
    for y in (claims, random.lognormal(0, 1 + seed % 3, 1000), random.normal(size=1000).clip(-1, 1)):
        assert not read(np.c_[claims, random.poisson(1, 1000)], y).notes
