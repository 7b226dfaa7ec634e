"""What each column is taken for, in training and against a model."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from deltarule.data.schema import OTHER
from deltarule.errors import DataError, UsageError
from deltarule.io import limits

random = np.random.default_rng(0)
N = 120


def csv(**columns):
    rows = zip(*columns.values(), strict=True)
    return "".join(",".join(map(str, row)) + "\n" for row in [columns, *rows])


def beside(name, values):
    """A table with this column, one more input and a target."""
    return csv(**{name: values, "x": np.arange(len(values)) / 7, "y": np.arange(len(values)) / 3})


@pytest.mark.parametrize(
    ("name", "values", "why"),
    [
        ("id", random.permutation(N), "an identifier"),
        ("PassengerId", range(N), "an identifier"),
        ("customer_no", range(N), "an identifier"),
        ("Unnamed: 0", range(N), "an identifier"),
        ("order_id", [f"{i}A" for i in range(N)], "an identifier"),
        ("remark", [f"note number {i}" for i in range(N)], "nearly every value is different"),
        ("day", [f"2024-01-{i % 28 + 1:02}" for i in range(N)], "dates or times"),
        ("day", [f"{i % 28 + 1} Jan 2024" for i in range(N)], "dates or times"),
        ("at", [f"1/2/2024 10:{i % 60:02} PM" for i in range(N)], "dates or times"),
        ("sale date", range(45000, 45000 + N), "dates or times"),
        ("spare", [""] * N, "empty"),
        ("site", ["north"] * N, "constant"),
    ],
)
def test_columns_that_are_left_out(read, name, values, why):
    assert read(beside(name, values)).schema.left_out == ((name, why),)


@pytest.mark.parametrize(
    ("name", "values", "labels"),
    [
        ("n", range(1, N + 1), None),
        ("year", range(1900, 1900 + N), None),
        ("acid", range(N), None),
        ("shop_id", [1, 2, 3] * 40, None),
        ("time", 1.7e9 + np.arange(N), None),
        ("ZipCode", ["02134", "94110", "10001"] * 40, ("10001", "2134", "94110")),
        ("zip", range(10000, 10000 + N), None),
        ("paid", ["TRUE", "false"] * 60, None),
        ("doors", ["2", "2.0", "4", "5more"] * 30, ("2", "4", "5more")),
        ("term", ["36 months", "60 months"] * 60, ("36 months", "60 months")),
        ("colour", ["Green", "green", "Green ", "blue"] * 30, ("Green", "blue")),
        ("gene", ["AA", "Aa", "aa"] * 40, ("AA", "Aa", "aa")),
    ],
)
def test_columns_that_are_inputs(read, name, values, labels):
    column = read(beside(name, values)).schema.inputs[0]
    assert (column.name, column.labels, column.constant) == (name, labels, False)


def test_rare_categories_add_a_bounded_width(read):
    found = read(
        beside("town", [f"town {chr(0x4E00 + i)}" for i in range(150) for _ in range(3 + (i < 100))])
    )
    assert len(found.schema.inputs[0].labels) == 100
    assert (found.inputs[:, 0] == OTHER).sum() == 150
    assert found.notes == ["town: of 150 categories, 100 are common enough to be told apart"]


def test_a_column_with_too_many_words_is_not_held(read, match, monkeypatch):
    monkeypatch.setattr(limits, "DISTINCT_WORDS", 10)
    many = [f"w{i}" for i in range(N)]
    assert read(beside("c", many)).schema.left_out == (("c", "too many different values"),)
    found = match(beside("c", [*many, "b"]), read(beside("c", ["a", "b"] * 3)).schema)
    assert found.inputs[:, 0].tolist() == [OTHER] * N + [1]


@pytest.mark.parametrize(
    ("name", "values", "options", "classes"),
    [
        ("y", [0, 1, 1, 0], {}, (0, 1)),
        ("y", [0, 1, 1, 0], {"ends": (1, 1)}, None),
        ("y", [0, 1, 1, 0], {"task": "regress"}, None),
        ("y", list(range(10)) * 12, {}, tuple(range(10))),
        ("y", [1, 2, 3, 4, 5, 7] * 20, {}, (1, 2, 3, 4, 5, 7)),
        ("y", ["3", "3.0", "4", "4"], {}, (3, 4)),
        ("y", [10, 20, 30], {"ends": (1, 3)}, (10, 20, 30)),
        ("label", [10, 20, 30] * 2, {}, (10, 20, 30)),
        ("y", [0.5, 1.5], {"task": "classify"}, (0.5, 1.5)),
        ("y", ["true", "False", "TRUE"], {}, (False, True)),
        ("y", ["soft", "none", "hard"], {}, ("hard", "none", "soft")),
        ("y", ["+", "-", "+"], {}, ("+", "-")),
        ("y", range(0, 20, 2), {}, None),
        ("y", random.poisson(2, 500), {}, None),
        ("y", random.integers(18, 40, 500), {}, None),
        ("age", list(range(10)) * 12, {}, None),
    ],
)
def test_the_task_follows_from_the_target(read, name, values, options, classes):
    found = read(csv(**{"x": np.arange(len(values)) / 7, name: values}), **options)
    assert repr(found.schema.classes) == repr(classes)
    assert classes is None or found.class_counts.sum() == len(values)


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
        (pd.Series(["b", "a", None]), ("a", "b")),
        (pd.Series([30, 10, 20], dtype="category"), (10, 20, 30)),
        (pl.Series([True, False, True]), (False, True)),
        (pl.DataFrame({"kind": ["2", "1", "2"]}), ("1", "2")),
    ],
)
def test_separate_labels_keep_their_type(read, y, classes):
    schema = read(np.eye(3), y).schema
    assert repr(schema.classes) == repr(classes)
    assert (
        read(np.eye(3), y, schema=schema).targets[:2, 0].tolist()
        == read(np.eye(3), y).targets[:2, 0].tolist()
    )


TABLE = 'a,"b, in cm",w,c,y\n1,2,1,5,0.5\n2,3,0,6,1.5\n3,5,2,5,2.5\n'


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"target": "b, in cm,A"}, ["w", "c", "y", "b, in cm", "a"]),
        ({"target": [1], "ignore": "w,5"}, ["b, in cm", "c", "a"]),
        ({"outputs": 2, "weight": "w"}, ["a", "b, in cm", "c", "y"]),
        ({"ignore": "y"}, ["a", "b, in cm", "w", "c"]),
    ],
)
def test_roles(read, options, names):
    assert read(TABLE, **options).names == names


def test_layers_choose_targets_only_when_they_count_every_column(read):
    assert len(read(TABLE, ends=(3, 2)).schema.targets) == 2
    assert len(read(TABLE, ends=(4, 3)).schema.targets) == 1


def test_numbers_can_be_declared_categories(read):
    found = read(TABLE, categorical="c")
    assert (found.schema.inputs[3].labels, found.inputs[:, 3].tolist()) == (("5", "6"), [0, 1, 0])


def test_rows_of_weight_zero_are_left_out(read):
    for found in (read(TABLE, weight="w"), read(TABLE, weights=[1, 0, 2])):
        assert (found.weights.tolist(), found.inputs[:, 0].tolist()) == ([1, 2], [1, 3])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"target": "z"}, DataError, "no column 'z' for --target"),
        ({"target": "y", "ignore": "y"}, UsageError, "cannot also"),
        ({"outputs": 5}, DataError, "none for the inputs"),
        ({"outputs": 2, "task": "classify"}, UsageError, "one target"),
        ({"weights": [1, -1, 1]}, DataError, "row 2.*not negative"),
        ({"weights": [1, np.nan, 1]}, DataError, "row 2"),
        ({"weights": [0, 0, 0]}, DataError, "every weight is zero"),
        ({"y": [1, 2]}, DataError, "has 3 rows, but y has 2"),
        ({"y": [1, 2, np.inf]}, DataError, "y, row 3.*infinite"),
        ({"y": [2**60, 2**60 + 1, 5], "task": "classify"}, DataError, "too long"),
        ({"y": ["a", "a", "a"]}, DataError, "one class"),
    ],
)
def test_impossible_roles(read, options, error, message):
    with pytest.raises(error, match=message):
        read(TABLE, **options)


@pytest.fixture
def schema(read):
    return read("id,top speed,colour,wheels,kind\n1,5,red,4,car\n2,7,blue,4,van\n3,9,red,4,car\n").schema


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize(
    ("source", "targets"),
    [
        ("Kind,extra, COLOUR ,Top_Speed\nvan,x,Red,6\ncar,y,blue,8\n", [[1], [0]]),
        ("top speed,colour\n6,red\n8,blue\n", None),
        ("7,6,red,4,van\n8,8,blue,4,car\n", [[1], [0]]),
        ("7,6,red,4\n8,8,blue,4\n", None),
        ("6 red 4\n8 blue 4\n", None),
        ([[6, "red", 4], [8, "blue", 4]], None),
        (pd.DataFrame({"colour": ["red", "blue"], "top speed": ["6", "8"]}), None),
    ],
)
def test_columns_are_matched_by_name_or_position(match, schema, source, targets):
    found = match(source, schema)
    assert found.inputs.tolist() == [[6, 1, 4], [8, 0, 4]]
    assert targets == (None if found.targets is None else found.targets.tolist())


@pytest.mark.usefixtures("either_parser")
def test_every_new_row_is_answered_and_oddities_are_counted(match, schema):
    found = match("id,top speed,colour,kind\n007,,pink,bus\nNA,2,pink,\n,3,red,car\n", schema, keep=["id"])
    np.testing.assert_array_equal(found.inputs[:, :2], [[np.nan, OTHER], [2, OTHER], [3, 1]])
    np.testing.assert_array_equal(found.targets[:, 0], [OTHER, np.nan, 0])
    assert found.kept == [("007",), ("NA",), ("",)]
    assert (
        "colour: 2 rows have a category that was rare or unseen in training, such as 'pink'" in found.warnings
    )
    assert len(found.warnings) == 4


def test_one_row_and_unread_targets(match, read, schema):
    assert match([6, "red", 4], schema).inputs.tolist() == [[6, 1, 4]]
    line = read("x,y\n1,.5\n2,.7\n").schema
    assert match(np.array([3, 4]), line).inputs.tolist() == [[3], [4]]
    assert match("x,y\n1,to do\n", line, targets=False).targets is None


def test_percent_signs_on_one_side_only_are_reported(match, read):
    schema = read("x,y\n12%,.5\n20%,.7\n").schema
    assert not match("x\n15%\n", schema).warnings
    assert "percent" in match("x\n0.15\n", schema).warnings[0]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("top speed,color\n6,red\n", "no column 'colour'; the nearest is 'color'"),
        ("top speed,colour,colour\n6,red,blue\n", "two columns named 'colour'"),
        ("top speed,colour\n6,red\nfast,red\n", "line 3, column 1.*'fast' is not a number"),
        ("top speed,colour\nfast,red\n6,red\n", "line 2, column 1"),
        ("top speed,colour\nfast,pink\n6,red\n", "line 2, column 1"),
        ("6,red\n", "has 2 columns, but the model takes 3"),
        (np.zeros((2, 2, 3)), "shape"),
        ([[1, 2, 3], [1, 2]], "different lengths"),
    ],
)
def test_new_data_that_does_not_fit(match, schema, source, message):
    with pytest.raises(DataError, match=message):
        match(source, schema)


def test_training_against_a_schema_needs_known_targets(read, schema):
    assert read("kind,colour,top speed\nvan,red,1\n", schema=schema).rows == [[1, 1, 4, 1]]
    with pytest.raises(DataError, match="the class 'bus'"):
        read("kind,colour,top speed\nbus,red,1\n", schema=schema)
    with pytest.raises(DataError, match="lacks the targets"):
        read("colour,top speed\nred,1\n", schema=schema)
