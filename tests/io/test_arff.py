"""ARFF, and what its header declares."""

import datetime as dt
import io
import os
import sys
from pathlib import Path

import numpy as np
import pytest

from deltarule.errors import DataError
from deltarule.io import limits

FRUIT = """% a comment
@RELATION 'some fruit'
@attribute 'net weight' REAL
@attribute shelf{1, 02, 3}
@attribute picked date "yyyy-MM-dd"
@attribute kind {plum,'sweet, red'}
@data
1.5, 02, 1970-01-02, 'sweet, red' % ripe
?,3,"1970-01-03",plum
{2 1970-01-04, 3 'sweet, red'}
"""


def arff(kind, cells):
    rows = "".join(f'"{cell}",{i / 7}\n' for i, cell in enumerate(cells))
    return f"@relation r\n@attribute a {kind}\n@attribute y numeric\n@data\n{rows}"


def seconds(moment):
    return (dt.datetime.fromisoformat(moment) - dt.datetime(1970, 1, 1)).total_seconds()


def test_dense_and_sparse_rows(read):
    found = read(FRUIT)
    assert (found.names, found.weights) == (["net weight", "shelf", "picked", "kind"], None)
    assert (found.schema.inputs[1].labels, found.schema.classes) == (("02", "1", "3"), ("plum", "sweet, red"))
    np.testing.assert_array_equal(found.rows, [[1.5, 0, 86400, 1], [np.nan, 2, 172800, 0], [0, 1, 259200, 1]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FRUIT + "1,3\n", "line 11: 2 values where the table has 4"),
        (FRUIT + "1,3,plum,{2}\n", "line 11: 3 values where the table has 4"),
        (FRUIT + "{0 1},{-2}\n", "line 11.*not negative"),
        (FRUIT + "{0 1},{heavy}\n", "line 11.*weight"),
        (FRUIT.replace("REAL", "relational"), "line 3: the ARFF attribute"),
        (FRUIT.replace("@data", ""), "has no @data line"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("pattern", "cell", "moment"),
    [
        ("yy-MM-dd", "13-01-15", "2013-01-15"),
        ("dd-MM-yy", "13-01-15", "2015-01-13"),
        ("M/d/yy", "1/2/99", "1999-01-02"),
        ("yyyy-dd-MM", "2013-01-02", "2013-02-01"),
        ("ddMMyyyyHHmm", "010220131830", "2013-02-01 18:30"),
        ("yyyy", "2013", "2013-01-01"),
        ("yyyy-DDD", "2013-032", "2013-02-01"),
        ("YYYY-'W'ww-u", "2013-W05-5", "2013-02-01"),
        ("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "2013-02-01T18:30:05.250+01:00", "2013-02-01 18:30:05.25"),
        ("EEE MMM dd HH:mm:ss zzz yyyy", "Fri Feb 01 18:30:05 PST 2013", "2013-02-01 18:30:05"),
        ("d MMMM ''yy 'at' h 'o''clock' a", "1 February '13 at 12 o'clock AM", "2013-02-01 00:00"),
        ("yyyy.MM.dd kk:mm", "2013.02.01 24:30", "2013-02-01 00:30"),
        ("HH.mm", "18.30", "1970-01-01 18:30"),
        ("mm:ss", "18:30", "1970-01-01 00:18:30"),
        ("yyyy-mm-dd", "2013-02-01", "2013-02-01"),
        ("DD/MM/YYYY", "01/02/2013", "2013-02-01"),
    ],
)
def test_a_declared_date_pattern(read, match, pattern, cell, moment):
    content = arff(f'date "{pattern}"', [cell, cell]) + "?,1\n"
    found = read(content)
    assert found.first[:2] == match(content, found.schema).first[:2] == [seconds(moment)] * 2


def test_a_date_that_breaks_its_pattern_is_read_in_no_other_order(read):
    found = read(arff("date MM/dd/yyyy % unquoted", ["01/02/2013", "01/03/2013", "13/01/2013", "01/04/2013"]))
    days = [seconds(f"2013-01-0{day}") for day in (2, 3, 4)]
    np.testing.assert_array_equal(found.first, [*days[:2], np.nan, days[2]])
    assert "in line 7: '13/01/2013 (not MM/dd/yyyy)'" in found.warnings[0]


@pytest.mark.parametrize(
    "labels", [("1", "1.0", "2.5"), ("2020-01-01", "2020-01-02"), ("?", "NA", "none", "null"), ("10%", "20%")]
)
def test_declared_labels_stay_labels(read, match, labels):
    content = arff("{" + ",".join(map(repr, labels)) + "}", labels * 2) + "?,1\n"
    found = read(content)
    assert found.column.labels == labels
    for first in (found.first, match(content, found.schema).first):
        np.testing.assert_array_equal(first, [*range(len(labels))] * 2 + [np.nan])


@pytest.mark.parametrize("labels", [("1", "1.0", "2.5"), ("?", "NA", "none")])
def test_declared_classes(read, labels):
    assert (
        read(arff("{" + ",".join(map(repr, labels)) + "}", labels * 2), target="a").schema.classes == labels
    )


WEIGHTED = """@relation r
@attribute a numeric
@attribute b {u, '{7}'}
@attribute y numeric
@data
1.5, u, 0.5, {5}
2.5, '{7}', 1.5 % not {9}
{0 3.5, 2 2.5}, {0.25} % light
{1 '{7}', 2 3.5}
{},{ 2 }
"""


def test_instance_weights(read, match):
    found = read(WEIGHTED)
    assert (found.names, found.weights.tolist()) == (["a", "b", "y"], [5, 1, 0.25, 1, 2])
    assert found.rows == [[1.5, 0, 0.5], [2.5, 1, 1.5], [3.5, 0, 2.5], [0, 1, 3.5], [0, 0, 0]]
    assert read(WEIGHTED, schema=found.schema).weights.tolist() == found.weights.tolist()
    assert match(WEIGHTED, found.schema).inputs.tolist() == found.inputs.tolist()
    assert match([[1.5, "u", 0.5]], found.schema).targets.tolist() == [[0.5]]


def test_options_override_instance_weights(read):
    found = read(WEIGHTED, weight="a")
    assert (found.names, found.weights.tolist()) == (["b", "y"], [1.5, 2.5, 3.5])
    assert read(WEIGHTED, ignore="{weight}").weights is None


def test_a_weight_far_into_a_file(read):
    content = arff("numeric", range(3)) + ("% " + "-" * 1000 + "\n") * 4000 + "9,0.5,{4}\n"
    assert read(content).weights.tolist() == [1, 1, 1, 4]


def test_weights_from_a_pipe(read, monkeypatch):
    for schema in (None, read(WEIGHTED).schema):
        reader, writer = os.pipe()
        os.write(writer, WEIGHTED.encode())
        os.close(writer)
        with io.TextIOWrapper(os.fdopen(reader, "rb")) as pipe:
            monkeypatch.setattr(sys, "stdin", pipe)
            assert read(Path("-"), schema=schema).weights.tolist() == [5, 1, 0.25, 1, 2]


def test_a_header_of_any_length(read, monkeypatch):
    header = "".join(f"@attribute {'long_name_' * 100}{j} numeric\n" for j in range(3500))
    content = f"@relation wide\n{header}@data\n{{0 1.5, 3499 0.5}}\n{{3498 2.5, 3499 0.7}}\n"
    found = read(content)
    assert (found.schema.width, found.rows[1][-2:]) == (3500, [2.5, 0.7])
    monkeypatch.setattr(limits, "COLUMNS", 1000)
    with pytest.raises(DataError, match="over 1,000 columns"):
        read(content)
