"""What each column of a training table is taken for."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from data.fixtures import beside, csv

from deltarule.errors import DataError

random = np.random.default_rng(0)
N = 120


@pytest.mark.parametrize(
    ("name", "values", "why"),
    [
        ("Order", range(1, N + 1), "a row counter"),
        ("", range(N), "a row counter"),
        ("lfd", range(5000 + N, 5000, -1), "a row counter"),
        ("n", [i for i in range(N) if i % 17], "a row counter"),
        ("index", random.permutation(N), "an identifier"),
        ("customerNo", random.permutation(N) * 991, "an identifier"),
        ("order_id", [f"A{i}" for i in range(N)], "an identifier"),
        ("remark", [f"note number {i}" for i in range(N)], "nearly every value is different"),
        ("ref", [10**18 + i for i in range(N)], "nearly every value is different"),
        ("spare", ["", "-"] * 60, "empty"),
        ("site", ["north"] * N, "constant"),
    ],
)
def test_columns_that_are_left_out(read, name, values, why):
    found = read(beside(name, values))
    assert found.schema.left_out == ((name or "column 1", why),)
    assert why in found.warnings[0]
    even_so = dict(read(beside(name, values), all_columns=True).schema.left_out).get(name)
    labels = name in ("order_id", "remark", "ref")  # a model keeps none that names a single row
    assert even_so == ("no value is in 3 rows or more" if labels else why if why == "empty" else None)


@pytest.mark.parametrize(
    ("name", "values", "labels"),
    [
        ("year", range(1900, 1900 + N), None),
        ("heat", range(20, 20 + N), None),
        ("rank", random.permutation(N), None),
        ("index", random.permutation(N) * 83, None),
        ("paid_to_date", random.integers(25_000, 65_000, N), None),
        ("shop_id", [1, 2, 3] * 40, None),
        ("time", 1.7e9 + np.arange(N), None),
        ("month", [f"{i % 12 + 1:02}" for i in range(N)], None),
        ("age", [f"{i % 40 + 20:03}" for i in range(N)], None),
        ("area", ["02134", "94110", "10001"] * 40, ("02134", "10001", "94110")),
        ("ZipCode", ["94110", "10001"] * 60, ("10001", "94110")),
        ("card", [str(10**18 + i % 2) for i in range(N)], (str(10**18), str(10**18 + 1))),
        ("zip", random.permutation(N) + 10000, None),
        ("paid", ["TRUE", "false"] * 60, None),
        ("doors", ["2", "4", "5more"] * 40, ("2", "4", "5more")),
    ],
)
def test_columns_that_are_inputs(read, name, values, labels):
    column = read(beside(name, values)).column
    assert (column.name, column.labels, column.constant) == (name, labels, False)


def test_a_counter_stays_where_it_is_needed(read):
    assert read(csv(t=range(N), y=np.sqrt(range(N)))).names == ["t", "y"]
    for options in ({"time": "t"}, {"ends": (2, 1)}):
        assert read(beside("t", range(N)), **options).names == ["t", "x", "y"]


@pytest.mark.parametrize(
    ("name", "values", "options", "classes"),
    [
        ("y", [0, 1, 1, 0], {}, (0, 1)),
        ("y", [0, 1, 1, 0], {"ends": (1, 1)}, None),
        ("y", [0, 1, 1, 0], {"task": "regress"}, None),
        ("y", list(range(10)) * 12, {}, tuple(range(10))),
        ("y", [1, 2, 3, 4, 5, 7] * 20, {}, (1, 2, 3, 4, 5, 7)),
        ("y", ["3", "3.0", "4", "4"], {}, (3, 4)),
        ("y", ["3", "3.0", "4", "4"], {"task": "classify"}, (3, 4)),
        ("y", [10, 20, 30], {"ends": (1, 3)}, (10, 20, 30)),
        ("label", [10, 20, 30] * 2, {}, (10, 20, 30)),
        ("y", [0.5, 1.5], {"task": "classify"}, (0.5, 1.5)),
        ("y", ["true", "False", "TRUE"], {}, (False, True)),
        ("y", ["soft", "none", "hard"], {}, ("hard", "none", "soft")),
        ("y", ["+", "-", "+"], {}, ("+", "-")),
        ("y", ["007", "7", "70"] * 4, {}, ("007", "7", "70")),
        ("y", ["01", "02", "10"] * 4, {}, ("01", "02", "10")),
        ("y", ["yes", "no"] * 20 + ["NA"] * 5, {}, ("no", "yes")),
        ("y", ["Asia", "Europe", "NA"] * 9, {}, ("Asia", "Europe", "NA")),
        ("y", ["Asia", "Europe", "NA"] * 9, {"missing": "NA"}, ("Asia", "Europe")),
        ("y", ["36 months", "60 months"] * 3, {}, ("36 months", "60 months")),
        ("y", ["1.5 kg", "2.5 kg"] * 3, {}, None),
        ("y", range(0, 20, 2), {}, None),
        ("y", random.poisson(2, 500), {}, None),
        ("y", random.integers(18, 40, 500), {}, None),
        ("age", list(range(10)) * 12, {}, None),
        ("group size", list(range(20, 60)) * 4, {}, None),
    ],
)
def test_the_task_follows_from_the_target(read, name, values, options, classes):
    found = read(csv(**{"x": np.arange(len(values)) / 7, name: values}), **options)
    assert repr(found.schema.classes) == repr(classes)
    assert classes is None or found.class_counts.sum() == len(found.rows)


@pytest.mark.parametrize("levels", [5, 10, 21])
@pytest.mark.parametrize("seed", range(3))
def test_a_score_is_a_number_and_the_same_values_as_codes_are_classes(read, levels, seed):
    random = np.random.default_rng(seed)
    inputs = random.normal(size=(420, 6))
    score = np.argsort(np.argsort(inputs[:, 0] - inputs[:, 1] + random.normal(size=420))) * levels // 420
    assert read(inputs, score).schema.classes is None
    clusters = inputs + 2 * random.normal(size=(levels, 6))[score]
    assert read(clusters, score).schema.classes == tuple(range(levels))


def test_the_books_method_keeps_unnamed_bits_as_numbers(read):
    assert read("0 0 0\n0 1 1\n1 0 1\n", book=True).schema.classes is None
    assert read("a b y\n0 0 0\n0 1 1\n1 0 1\n", book=True).schema.classes == (0, 1)


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        ([1, 0, 1], (0, 1)),
        (np.array([1.0, 0, 1]), (0.0, 1.0)),
        (np.array([True, False, True]), (False, True)),
        (["01", "NA", "01"], ("01", "NA")),
        (["Yes", "yes", " yes"], (" yes", "Yes", "yes")),
        (pd.Series(["b", "a", None]), ("a", "b")),
        (pd.Series([30, 10, 20], dtype="category"), (10, 20, 30)),
        (pd.Series([2**60, 2**60 + 1, 5], dtype="category"), (str(2**60), str(2**60 + 1), "5")),
        (pl.Series([True, False, True]), (False, True)),
        (pl.DataFrame({"kind": ["2", "1", "2"]}), ("1", "2")),
    ],
)
def test_separate_labels_keep_their_type(read, y, classes):
    found = read(np.eye(3), y)
    assert repr(found.schema.classes) == repr(classes)
    assert read(np.eye(3), y, schema=found.schema).targets.tolist() == found.targets.tolist()


def test_a_row_with_some_of_its_targets_is_kept(read):
    found = read("a,u,v\n1,.5,\n2,,\n3,-,.7\n4,.1,.2\n", outputs=2)
    np.testing.assert_array_equal(found.rows, [[1, 0.5, np.nan], [3, np.nan, 0.7], [4, 0.1, 0.2]])
    assert found.warnings == ["1 row with no target left out"]
    with pytest.raises(DataError, match="no row has a target in 'v'"):
        read("a,u,v\n1,.5,\n2,.7,\n", outputs=2)


@pytest.mark.parametrize(
    ("early", "late", "last"),
    [("", "red", 0), ("", "1970-01-02", 86_400), ("", "2.5 kg", 2.5), ("01", "more", 1)],
)
def test_a_kind_that_shows_only_in_the_last_rows(read, cut, early, late, last):
    cut(2000)
    found = read(beside("c", [early] * 3000 + [late] * 100), memory=0)
    assert (len(found.first), found.first[-1], found.schema.left_out) == (3100, last, ())
    assert not early or found.column.labels == (early, late)


def test_words_early_in_a_column_of_numbers_are_named(read):
    found = read(beside("c", ["tbd"] * 1000 + list(np.arange(3000) / 9)))
    assert found.first[1000:] == list(np.arange(3000) / 9)
    assert found.notes == ["c: 'tbd' (1,000 rows) read as a label beside the numbers"]


@pytest.mark.parametrize("options", [{"task": "regress"}, {"outputs": 2}])
def test_late_words_in_a_target_that_must_be_a_number(read, options):
    with pytest.raises(DataError, match="is not a number"):
        read(csv(x=range(4000), u=range(4000), y=[1] * 1500 + ["high"] * 2500), **options)


def test_a_pipe_can_be_read_again():
    script = """
from deltarule.data.dataset import read_training
from deltarule.settings.reading import Reading, Roles
print(read_training("-", reading=Reading(), roles=Roles()).schema.inputs[0].labels)
"""
    content = beside("c", [""] * 1500 + ["a", "b"] * 9)
    done = subprocess.run(
        [sys.executable, "-c", script], input=content, text=True, capture_output=True, check=True
    )
    assert done.stdout.strip() == "('a', 'b')"
