"""Numbers with units, percentages and durations."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from data.fixtures import beside, workbook

from deltarule.data.schema import DURATION, Column, Schema
from deltarule.errors import DataError


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1248 CC", "998cc", "1,598.5 CC", "NA"], [1248, 998, 1598.5, np.nan]),
        (["1 month", "36 months", "60 Months"], [1, 36, 60]),
        (["-3.5 °C", "21 °C"], [-3.5, 21]),
        (["80 m2", "61.5 m2"], [80, 61.5]),
        (["9.8 m/s²", "1.6 m/s²"], [9.8, 1.6]),
        (["kr 0.5", "kr 12"], [0.5, 12]),
        (["50%", "0.5", "7.3 %", "(2%)"], [0.5, 0.5, 0.073, -0.02]),
        (["2 days 01:00:00", "0 days 00:00:01.5", "-1 days +23:00:00"], [176_400, 1.5, -3600]),
        (["1 day, 0:00:05", "2:00:00", "-1 day, 23:59:00"], [86_405, 7200, -60]),
        (["1h 30m", "2h", "45 min"], [5400, 7200, 2700]),
        (["PT1H30M", "P2DT1S", "-PT5M"], [5400, 172_801, -300]),
        (["26:30:00", *["01:00:00"] * 9], [95_400, *[3600] * 9]),
        (["59:30", "1:02:03"], [3570, 3723]),
    ],
)
def test_quantities(read, match, cells, values):
    found = read(beside("q", cells))
    assert found.column.kind == "number"
    np.testing.assert_array_equal(found.first, values)
    np.testing.assert_array_equal(match(beside("q", cells), found.schema).first, values)


@pytest.mark.parametrize(
    "cells",
    [
        ["1st", "2nd", "3rd"],
        ["s1", "s2", "s3"],
        ["2D", "3D"],
        ["2", "4", "5more"],
        ["1A", "1B", "2A"],
        ["5 mW", "5 MW", "6 mW"],
    ],
)
def test_labels_with_digits_are_no_quantities(read, cells):
    assert read(beside("q", cells * 9)).column.labels == tuple(sorted(cells))


@pytest.mark.parametrize("separator", ";\t")
def test_units_beside_decimal_commas(read, separator):
    found = read(f"w{separator}y\n" + "".join(f"{i},5 kg{separator}{i}\n" for i in range(9)))
    assert (found.names, found.first) == (["w", "y"], [i + 0.5 for i in range(9)])


def test_new_data_may_lack_the_unit_but_not_change_it(read, match):
    schema = read(beside("q", ["1.5 kg", "2 kg"])).schema
    assert match(beside("q", ["3", "4 kg"]), schema).first == [3, 4]
    with pytest.raises(DataError, match=r"line 3.*'400 g' is not a number in kg"):
        match(beside("q", ["3", "400 g"]), schema)


def test_typed_durations_are_seconds(read):
    spans = [dt.timedelta(days=2, seconds=1), dt.timedelta(minutes=-5), dt.timedelta(0), dt.timedelta(days=3)]
    columns = {"q": spans, "y": [0.5, 1, 2, 3]}
    sources = [(pd.DataFrame(columns),), (pl.DataFrame(columns),), (np.array(spans, "m8[ns]"), columns["y"])]
    for source in sources:
        found = read(*source)
        assert (found.column.unit, found.first) == (DURATION, [172_801, -300, 0, 259_200])


def test_a_percentage_is_one_quantity_in_text_and_workbook(read, match):
    schema = read(beside("q", ["12%", "50%"])).schema
    found = match(workbook(Data=[["q", "x"], [0.12, 1]]), schema)
    assert (found.first, found.warnings) == ([0.12], [])
    with pytest.raises(DataError, match="'40' has no percent sign"):
        match("q,x\n40,1\n", schema)


def test_format_1_reads_a_percentage_as_it_did(match):
    schema = Schema((Column("q", 0, lenient=True, percent=True),), (Column("y", 1),), 2, True)
    found = match("q\n15%\n", schema)
    assert (found.first, found.warnings) == ([15], [])
    assert "only the training data had percent signs" in match("q\n0.15\n", schema).warnings[0]
