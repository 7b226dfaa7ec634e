"""Dates and times, as people write them and as frames type them."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from data.fixtures import beside, csv, workbook

from deltarule.errors import DataError

EPOCH = dt.datetime(1970, 1, 1)
DAYS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d-%m-%y",
    "%m/%d/%y",
    "%Y%m%d",
]
DAYS += [
    "%d %b %Y",
    "%d-%b-%y",
    "%B %d, %Y",
    "%A, %d %B %Y",
    "%d%b%Y",
    "%Y-%b-%d",
    "%Y年%m月%d日",
    "%d. %m. %Y",
]
MOMENTS = ["%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S.000Z", "%Y-%m-%dT%H:%M:%S+05:30", "%m/%d/%Y %I:%M:%S %p"]
MOMENTS += [
    "%d.%m.%Y, %H:%M:%S",
    "%a %b %d %H:%M:%S %Y",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%d/%b/%Y:%H:%M:%S -0700",
]
MOMENTS += ["%B %d, %Y at %I:%M:%S %p EST"]


def seconds(*moments):
    return [(moment - EPOCH).total_seconds() for moment in moments]


@pytest.mark.parametrize("form", DAYS + MOMENTS)
def test_written_forms(read, match, form):
    random = np.random.default_rng(len(form))
    step = 86_400 if form in DAYS else 1
    moments = [EPOCH + dt.timedelta(seconds=int(s) // step * step) for s in random.integers(0, 2e9, 40)]
    content = csv(at=[moment.strftime(form) for moment in moments], y=random.normal(size=40))
    found = read(content)
    assert (found.column.kind, found.first) == ("date", seconds(*moments))
    assert match(content, found.schema).first == found.first


@pytest.mark.parametrize(
    ("cells", "months"),
    [
        (["2024-01", "2024-04"], (1, 4)),
        (["Jan 2024", "Sept 2024"], (1, 9)),
        (["Jan-24", "Feb-24"], (1, 2)),
        (["01/2024", "12/2024"], (1, 12)),
        (["2024Q1", "Q3 2024"], (1, 7)),
        (["1st of May 2024", "June 1st, 2024"], (5, 6)),
    ],
)
def test_a_month_is_its_first_day(read, cells, months):
    assert read(beside("at", cells)).first == seconds(*(dt.datetime(2024, month, 1) for month in months))


@pytest.mark.parametrize(
    "cells",
    [
        ["00:30", "18:00:05"],
        ["12:30 AM", "6:00:05 p.m."],
        ["00.30.00", "18.00.05"],
        [dt.time(0, 30), dt.time(18, 0, 5)],
    ],
)
def test_a_time_of_day(read, cells):
    found = read(beside("at", cells))
    assert (found.column.clock, found.first) == (True, [1800, 64_805])


@pytest.mark.parametrize(
    "cells", [["2010-11", "2015-16", "2019-20"], ["1.2.3", "1.10.0"], ["10-19", "20-29"], ["May", "June"]]
)
def test_what_only_resembles_a_date(read, cells):
    assert read(beside("at", cells * 3)).column.labels == tuple(sorted(cells))


def test_day_and_month_are_never_guessed(read, match):
    unclear = beside("at", ["01/02/2024", "03/02/2024"])
    with pytest.raises(DataError, match=r"line 2.*'01/02/2024'.*--date-order dmy or --date-order mdy"):
        read(unclear)
    with pytest.raises(DataError, match="--date-order dmy or --date-order ymd"):
        read(beside("at", ["24-01-30", "24-01-31"]))
    in_march = seconds(dt.datetime(2024, 1, 2), dt.datetime(2024, 3, 2))
    assert read(unclear, date_order="mdy").first == in_march

    american = read(beside("at", ["01/31/2024", "02/01/2024"])).schema
    assert match(unclear, american).first == in_march
    with pytest.raises(DataError, match="'31/01/2024' has its day and month in another order"):
        match(beside("at", ["31/01/2024"]), american)
    assert match(beside("at", ["31/01/2024"]), american, date_order="dmy").first == seconds(
        dt.datetime(2024, 1, 31)
    )
    with pytest.raises(DataError, match="give --date-order"):
        match(unclear, read(beside("at", ["2024-01-31", "2024-02-01"])).schema)


def test_the_last_row_may_show_the_order(read, cut):
    cut(1000)
    found = read(beside("at", ["01/02/2024"] * 1500 + ["01/13/2024"]))
    assert (found.column.order, found.first[0]) == ("mdy", *seconds(dt.datetime(2024, 1, 2)))


def test_typed_dates(read):
    moments = [dt.datetime(2024, 3, 1, 8, 30, 0, 500_000), None, dt.datetime(1969, 12, 31)]
    columns = {"at": moments, "y": [0.5, 1, 2]}
    sources = [
        pd.DataFrame(columns),
        pl.DataFrame(columns),
        workbook(Data=[["at", "y"], *zip(*columns.values(), strict=True)]),
    ]
    for found in (*map(read, sources), read(np.array(moments, "M8[ns]"), columns["y"])):
        np.testing.assert_array_equal(found.first, [*seconds(moments[0]), np.nan, -86_400])


def test_another_zone_is_moved_to_trainings(read, match):
    local = pd.Series(pd.to_datetime(["2024-01-10 09:00", "2024-07-10 09:00"])).dt.tz_localize("Europe/Paris")
    frame = pd.DataFrame({"at": local, "y": [0.5, 1]})
    found = read(frame)
    assert found.first == read(pl.DataFrame(frame.to_dict("list"))).first
    assert found.first == seconds(dt.datetime(2024, 1, 10, 9), dt.datetime(2024, 7, 10, 9))
    for cell in ("2024-01-10T08:00Z", "2024-01-10 03:00-05:00", "2024-01-10 09:00"):
        assert match(f"at\n{cell}\n", found.schema).first == found.first[:1]


def test_a_stray_among_dates_is_named(read):
    days = [f"2024-02-{day:02}" for day in range(20, 31)]
    found = read(beside("at", days))
    assert np.isnan(found.first).tolist() == [False] * 10 + [True]
    assert "in line 12: '2024-02-30'" in found.warnings[0]
    assert np.isnan(read(beside("at", [*days[:5], "-", "n/a", "0000-00-00"])).first[5:]).all()
