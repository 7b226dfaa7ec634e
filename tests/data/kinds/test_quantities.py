"""A cell is read whole, in its column's own notation, or it is not read."""

import numpy as np
import pytest
from data.fixtures import beside, csv

from deltarule import DataError
from deltarule.io.quantity import Quantity, parse_quantity


@pytest.mark.parametrize(
    ("text", "decimal", "quantity"),
    [
        ("-$1.2M/yr", ".", Quantity(-1_200_000, "$", "/yr")),
        ("(€1,234.50)", ".", Quantity(-1234.5, "€")),
        ("1.234,5 EUR", ",", Quantity(1234.5, "€")),
        ("Fr. 2'450.-", ".", Quantity(2450, "CHF")),
        ("2'450.–", ".", Quantity(2450)),
        ("450-", ".", Quantity(-450)),
        ("Rp 7.500.000", ",", Quantity(7_500_000, "Rp")),
        ("₹12,34,567", ".", Quantity(1_234_567, "₹")),
        ("Rs. 4.5 lakh", ".", Quantity(450_000, "₹")),
        ("R$ 19,90", ",", Quantity(19.9, "R$")),
        ("88.5㎡", ".", Quantity(88.5, "", "㎡")),
        ("−3.5 °C", ".", Quantity(-3.5, "", "°C")),
        ("<0.05", ".", Quantity(0.05, bound=True)),
        ("65+", ".", Quantity(65, bound=True)),
        ("$ -", ".", Quantity(0, "$")),
    ],
)
def test_the_grammar(text, decimal, quantity):
    assert parse_quantity(text, decimal) == quantity


@pytest.mark.parametrize(
    "text", ["499 - 585", "138/75", "$5€", "--5", "(5", "1,23,4", "5 ft 10", "1.2.3", "A7"]
)
def test_no_part_of_a_cell_is_dropped(text):
    assert parse_quantity(text) is None


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["950", "12.5K", "1.20M", "3.1B", "7K"], [950, 12_500, 1.2e6, 3.1e9, 7000]),
        (["$2.5m", "$900k", "$1.1bn"], [2.5e6, 9e5, 1.1e9]),
        (["1.5 m", "20.25 m", "3 m"], [1.5, 20.25, 3]),
        (["Rp 1.040.000", "Rp 980.000", "Rp 12.500.000"], [1_040_000, 980_000, 12_500_000]),
        (["1.191 €", "677 €", "812 €", "2.050 €", "995 €"], [1191, 677, 812, 2050, 995]),
        (["1'636.-", "980.-", "12'000.50"], [1636, 980, 12_000.5]),
        (["$1,932/mo", "$850/mo", "$2,112/mo"], [1932, 850, 2112]),
        (["23.5 Cr", "56 Lac", "7.1 Lac"], [235e6, 5.6e6, 7.1e5]),
        (["1st", "22nd", "3rd", *(f"{k}th" for k in range(4, 14))], [1, 22, 3, *range(4, 14)]),
        (["59:49", "1:00:50", "58:03", "1:02:00"], [3589, 3650, 3483, 3720]),
        (["1:29.364", "1:30.5", "0:59.25"], [89.364, 90.5, 59.25]),
    ],
)
def test_a_column_has_its_own_notation(read, match, cells, values):
    found = read(beside("q", cells))
    assert found.first == values
    for cell, value in zip(cells, values, strict=True):
        assert match(csv(q=[cell], x=[1]), found.schema).first == [value]
    assert read(csv(x=np.arange(len(cells)) / 7, q=cells)).targets[:, 0].tolist() == values


@pytest.mark.parametrize(
    "cells",
    [["2D", "3D", "4D"], ["1. North", "2. North"], ["1M", "3M", "1W"], ["12A", "12B", "14C", "3D", "9F"]],
)
def test_short_codes_are_labels(read, cells):
    assert read(beside("q", cells * 4)).column.labels == tuple(sorted(cells))


@pytest.mark.parametrize(
    ("usual", "other"), [("${}", "¥{}"), ("{} kg", "{} lb"), ("{}%", "{}"), ("{} €", "{} kr")]
)
def test_a_mixture_is_refused(read, usual, other):
    cells = [(other if k % 3 == 2 else usual).format(k + 10.5) for k in range(60)]
    with pytest.raises(DataError, match=r"line 4, column 1 \(q\).*write the column in one way"):
        read(beside("q", cells))


@pytest.mark.parametrize(
    ("usual", "new", "cause"),
    [
        ("${}", "£20", r"not an amount in \$"),
        ("{} kg", "20 lb", "not a number in kg"),
        ("{}%", "20", "has no percent sign"),
        ("{}", "20%", "has a percent sign"),
        ("{}", "20K", "is not a number"),
    ],
)
def test_a_new_cell_that_may_be_another_quantity_is_refused(read, match, usual, new, cause):
    schema = read(beside("q", [usual.format(k + 10.5) for k in range(30)])).schema
    with pytest.raises(DataError, match=cause):
        match(csv(q=[new], x=[1]), schema)


def test_new_data_may_not_mix_currencies_that_training_lacked(read, match):
    schema = read(beside("q", [1.5, 20, 31])).schema
    assert match("q,x\n$5,1\n", schema).first == [5]
    with pytest.raises(DataError, match=r"line 3.*not an amount in \$"):
        match("q,x\n$5,1\n€5,1\n", schema)


def test_the_training_range_settles_what_it_can(read, match):
    shares = read(beside("q", [f"{k}%" for k in range(5, 90)])).schema
    assert match("q,x\n0.4,1\n", shares).first == [0.4]
    races = read(beside("q", [f"1:{k:02}:50" for k in range(30)] + ["59:30", "58:10"])).schema
    assert match("q,x\n59:49,1\n1:00:50,1\n", races).first == [3589, 3650]


def test_several_targets_may_say_yes_and_no(read):
    found = read("a,hot,worn\n0.5,yes,N\n1.5,No,Y\n2.5,,y\n", target="hot,worn")
    np.testing.assert_array_equal(found.targets, [[1, 0], [0, 1], [np.nan, 1]])


def test_labels_cannot_be_regressed_on(read):
    with pytest.raises(DataError, match="the target, 'kind', holds labels"):
        read("a,kind\n1.5,cat\n2.5,dog\n", task="regress")


@pytest.mark.parametrize("pattern", ["{}/{}", "({}.5, {}.25)", "{} x {}"])
def test_pairs_are_left_out_with_the_reason(read, pattern):
    found = read(beside("q", [pattern.format(100 + k, 60 + k) for k in range(40)]))
    assert found.schema.left_out == (("q", "several numbers in a cell; give each a column"),)
