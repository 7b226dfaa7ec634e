"""Labels keep their spelling."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from data.fixtures import beside, csv

from deltarule.data.schema import OTHER, Column, Schema
from deltarule.io import limits

APART = [
    ["007", "07", "7"],
    ["1.1", "1.10", "1.100"],
    ["9007199254740992000", "9007199254740992001"],
    ["CCdd", "CcDd", "ccdd"],
    ["AA", "Aa", "aa"],
    ["BBEE", "Bbee", "bbee"],
    ["EMEA", "LATAM", "NA"],
]


@pytest.mark.parametrize("labels", APART)
def test_different_spellings_stay_apart(read, match, labels):
    cells, x = labels * 4, np.arange(4 * len(labels)) / 7
    codes = list(range(len(labels))) * 4
    frames = [
        pd.DataFrame({"c": pd.Categorical(cells), "x": x}),
        pl.DataFrame({"c": pl.Series(cells, dtype=pl.Enum(labels)), "x": x}),
    ]
    for source, options in ((csv(c=cells, x=x), {"categorical": "c"}), *((frame, {}) for frame in frames)):
        found = read(source, **options)
        assert (found.column.labels, found.first) == (tuple(labels), codes)
        assert match(csv(c=cells), found.schema).first == codes
        assert read(source, target="c", **options).schema.classes == tuple(labels)


def test_spellings_of_one_word_merge_and_are_kept(read):
    found = read(beside("c", ["Yes", "Yes", "yes ", "YES", "no", "no", "No.", "n/a"]))
    assert found.column.codes == {"Yes": 0, "yes ": 0, "yes": 0, "YES": 0, "no": 1, "No.": 1}
    np.testing.assert_array_equal(found.first, [0, 0, 0, 0, 1, 1, 1, np.nan])


@pytest.mark.parametrize(
    ("labels", "cell", "code"),
    [
        (["02134", "10001"], "2134", 0),
        (["7", "8"], "7.0", 0),
        (["7", "8"], "007", OTHER),
        (["1.1", "1.2"], "1.10", OTHER),
        (["01", "001"], "1", OTHER),
        (["Red", "blue"], " BLUE", 1),
        (["F", "M"], "m", 1),
        (["AaBb", "CcDd"], "aabb", OTHER),
    ],
)
def test_a_new_spelling_matches_only_where_it_is_plain(read, match, labels, cell, code):
    schema = read(beside("c", labels), categorical="c").schema
    assert match(beside("c", [cell]), schema).first == [code]


def test_format_1_matches_as_it_did(match):
    schema = Schema((Column("c", 0, ("1.1", "12", "AaBb", "7"), lenient=True),), (Column("y", 1),), 2, True)
    assert match("c\n1.10\n12%\naabb\n007\n8\n", schema).first == [0, 1, 2, 3, OTHER]


def test_every_label_that_recurs_is_kept_up_to_the_limit(read, match, monkeypatch):
    cells = [f"shop {i}" for i in range(3000)] * 3 + ["lone", "twin", "Twin"]
    found = read(beside("c", cells))
    assert [found.column.labels[int(code)] for code in found.first[:-3]] == cells[:-3]
    assert found.first[-3:] == [OTHER] * 3
    assert "win" not in repr([found.schema, found.notes, found.warnings])
    assert match(beside("c", cells), found.schema).first == found.first
    monkeypatch.setattr(limits, "CATEGORIES", 10)
    assert "over 10 different values" in dict(read(beside("c", cells)).schema.left_out)["c"]


def test_among_few_labels_a_rare_one_is_kept(read):
    assert "lone" in read(beside("c", [f"shop {i}" for i in range(20)] * 3 + ["lone"])).column.labels


def test_a_schema_is_extended_by_new_labels_after_its_own(read):
    schema = read(beside("c", ["north", "south"] * 3)).schema
    found = read(beside("c", ["West", "South", "east", "West", "west", ""]), schema=schema, extend=True)
    assert found.column.labels == ("north", "south", "West", "east")
    np.testing.assert_array_equal(found.first, [2, 1, 3, 2, 2, np.nan])


def test_a_schema_of_many_labels_gains_no_rare_ones(read):
    schema = read(beside("c", [f"shop {i}" for i in range(40)] * 3)).schema
    found = read(beside("c", ["new"] * 3 + ["rare"] * 2), schema=schema, extend=True)
    assert found.column.labels[40:] == ("new",) and found.first == [40] * 3 + [OTHER] * 2
