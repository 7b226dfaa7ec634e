"""Finding the columns that options name, and those that a model needs."""

import numpy as np
import pandas as pd
import pytest

from deltarule.data.schema import OTHER
from deltarule.errors import DataError, UsageError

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


def test_a_whole_number_is_a_frames_label_before_it_is_a_position(read):
    frame = pd.DataFrame([[0.5, 1.5, 2.5], [3.5, 4.5, 5.5]])
    assert read(frame, target=0).targets.tolist() == [[0.5], [3.5]]
    assert read(frame, target=np.int64(2), ignore=[1]).rows == [[0.5, 2.5], [3.5, 5.5]]
    assert read(frame.set_axis([2, 1, 0], axis=1), target=1, weight=2).rows == [[2.5, 1.5], [5.5, 4.5]]
    assert read(frame, target="1").targets.tolist() == [[0.5], [3.5]]


@pytest.mark.parametrize("memory", [0, 64])
def test_times_and_groups(read, memory):
    content = "who,x,y,day\nAnn,1,.5,1970-01-03\nBo,2,,1970-01-02\n"
    content += "Ann ,3,.1,1970-01-02\nBo,4,.2,1970-01-04\n,5,.3,\n"
    found = read(content, time="day", group="who", memory=memory)
    assert (found.names, found.schema.left_out) == (["x", "day", "y"], (("who", "the groups"),))
    np.testing.assert_array_equal(found.times / 86400, [2, 1, 3, np.nan])
    assert found.groups[0] == found.groups[1] != found.groups[2]
    assert np.isnan(found.groups).tolist() == [False, False, False, True]
    again = read(content, time="day", group="who", schema=found.schema)
    np.testing.assert_array_equal([again.times, again.groups], [found.times, found.groups])
    assert read(TABLE).times is read(TABLE).groups is None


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
        ({"time": "a", "ignore": "a"}, UsageError, "--time column is an input"),
        ({"time": "c", "categorical": "c"}, DataError, "dates or numbers"),
        ({"group": "y", "target": "y"}, UsageError, "cannot also"),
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
