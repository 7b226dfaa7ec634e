"""Zones, centuries, markers and counts since 1970."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from data.fixtures import beside, csv

from deltarule import DataError


def seconds(*parts):
    return dt.datetime(*parts, tzinfo=dt.UTC).timestamp()


def in_january(ending):
    return beside("at", [f"2024-01-{day:02} 09:00{ending}" for day in range(1, 29)])


def new(cell):
    return csv(at=[cell], x=[1])


def test_with_only_offsets_the_wall_clock_stands(read, match):
    schema = read(in_january("+01:00")).schema
    assert match(new("2024-07-01 09:00+02:00"), schema).first == [seconds(2024, 7, 1, 9)]


def test_in_utc_a_time_is_an_instant(read, match):
    schema = read(in_january(" UTC")).schema
    assert match(new("2024-07-01 09:00-08:00"), schema).first == [seconds(2024, 7, 1, 17)]
    with pytest.raises(DataError, match="'2024-07-01 09:00 JST' is in another time zone than UTC"):
        match(new("2024-07-01 09:00 JST"), schema)


def test_an_abbreviation_takes_its_own_summer_time_and_no_other_zone(read, match):
    schema = read(in_january(" EST")).schema
    assert match(new("2024-07-01 09:00 EDT"), schema).first == [seconds(2024, 7, 1, 9)]
    with pytest.raises(DataError, match="another time zone than EST"):
        match(new("2024-07-01 09:00 PDT"), schema)


def test_a_frame_in_a_named_zone_moves_other_times_to_it(read, match):
    times = pd.date_range("2024-01-01 09:00", periods=20, tz="Europe/Berlin")
    schema = read(pd.DataFrame({"at": times, "x": np.arange(20) / 7, "y": np.arange(20) / 3})).schema
    summer = pd.DataFrame({"at": [pd.Timestamp("2024-07-01 16:00", tz="Asia/Tokyo")], "x": [1]})
    for source in (summer, new("2024-07-01T07:00Z"), new("2024-07-01 09:00"), new("2024-07-01 09:00 CEST")):
        assert match(source, schema).first == [seconds(2024, 7, 1, 9)]


@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("born", range(1940, 2006)),
        ("built", range(1950, 2020)),
        ("sold", range(1995, 2025)),
        ("expiry", range(2025, 2075)),
    ],
)
def test_years_of_two_digits_get_the_century_that_suits_them(read, match, name, years):
    found = read(beside(name, [f"21/05/{year % 100:02}" for year in years]), date_order="dmy")
    assert found.first == [seconds(year, 5, 21) for year in years]
    assert match(f"{name},x\n21/05/{years[0] % 100:02},1\n", found.schema).first == found.first[:1]


@pytest.mark.parametrize("marker", ["9999-12-31", "1900-01-01", "0001-01-01", "2099-12-31 00:00:00"])
def test_a_date_that_stands_alone_is_a_marker(read, marker):
    days = [f"2023-{month:02}-15" for month in range(1, 13)] * 2
    found = read(beside("until", days + [marker] * 6))
    assert found.column.words[0][0] == marker and marker in found.notes[0]
    assert (min(found.first), max(found.first)) == (seconds(2023, 1, 15), seconds(2023, 12, 15))
    assert np.isnan(read(beside("until", [*days, marker])).first[-1])


def test_the_same_day_among_its_neighbours_is_a_date(read):
    found = read(beside("at", [f"{year}-01-01" for year in range(1900, 1990)]))
    assert found.first[0] == seconds(1900, 1, 1) and not found.notes


@pytest.mark.parametrize("per_second", [1, 1000, 10**9])
def test_a_count_since_1970_is_a_date(read, match, per_second):
    counts = [1_700_000_000 + 4001 * k * k for k in range(40)]
    found = read(beside("created_at", [count * per_second for count in counts]))
    assert (found.column.kind, found.first) == ("date", counts)
    assert (
        match("created_at,x\n2024-01-01 00:00,1\n1704067200,1\n", found.schema).first == [1_704_067_200] * 2
    )


@pytest.mark.parametrize("name", ["population", "phone", "order_id"])
def test_other_large_numbers_are_not(read, name):
    values = np.random.default_rng(0).integers(2e8, 9e9, 40)
    assert read(beside(name, values), all_columns=True).column.kind == "number"


def test_dates_as_categories_match_in_any_resolution(read, match):
    days = np.array(["2024-01-01T06", "2024-02-01"] * 3, "M8[ns]")
    frame = pd.DataFrame({"at": days, "x": np.arange(6) / 7, "y": np.arange(6) / 3})
    schema = read(frame, categorical="at").schema
    assert match(frame.astype({"at": "M8[s]"}), schema).first == [0, 1] * 3


def test_declared_labels_stay_as_they_are(read):
    colours, months = pd.Categorical(["Red", "red"] * 3), pd.Categorical(["2024-01", "2024-02"] * 3)
    schema = read(pd.DataFrame({"colour": colours, "month": months})).schema
    assert (schema.inputs[0].labels, schema.classes) == (("Red", "red"), ("2024-01", "2024-02"))


def test_a_day_may_end_at_24(read):
    assert read(beside("at", [f"{hour:02}:00" for hour in range(1, 25)])).first == [
        3600 * k for k in range(1, 25)
    ]
    found = read(beside("at", ["2024-01-31 23:00", "2024-01-31 24:00", "20240201T010000"]))
    assert found.first == [seconds(2024, 1, 31, 23), seconds(2024, 2, 1), seconds(2024, 2, 1, 1)]


def test_an_offset_far_from_trainings_stands_with_a_warning(read, match):
    schema = read(in_january("-08:00")).schema
    assert not match(new("2024-07-01 09:00-07:00"), schema).warnings
    found = match(new("2024-07-01 09:00+00:00"), schema)
    assert found.first == [seconds(2024, 7, 1, 9)] and "offset is unlike any" in found.warnings[0]


def test_a_marker_is_the_same_label_however_it_is_spelt(read, match):
    schema = read(beside("at", [f"2024-01-{day:02}" for day in range(1, 29)] + ["9999-12-31"] * 4)).schema
    for cell in ("9999-12-31", "12/31/9999", "31 Dec 9999", "9999-12-31 00:00:00"):
        found = match(new(cell), schema)
        assert (found.first, found.warnings) == (schema.inputs[0].stand_ins, [])


@pytest.mark.parametrize(("name", "factor"), [("Pace", 1), ("lap_time", 1), ("flight", 60), ("space", 60)])
def test_a_name_settles_whether_short_times_are_minutes(read, name, factor):
    times = list(range(300, 600, 7))
    cells = [f"{each // 60}:{each % 60:02}" for each in times]
    assert read(beside(name, cells)).first == [factor * each for each in times]
    as_target = read(csv(x=[k % 5 + 0.5 for k in times], **{name: cells}))
    assert as_target.targets[:, 0].tolist() == [factor * each for each in times]
    assert any("read as hours and minutes" in note for note in as_target.notes) == (factor == 60)


@pytest.mark.parametrize("long", [1, 5, 60])
def test_a_stopwatch_writes_minutes_only_when_it_needs_them(read, match, long):
    times = [20 + 0.125 * k for k in range(40)] + [61.5 + 17.125 * k for k in range(long)]
    cells = [f"{each // 60:.0f}:{each % 60:06.3f}" if each > 60 else f"{each:.3f}" for each in times]
    found = read(beside("at", cells))
    assert found.first == times and not found.warnings
    assert match(csv(at=["1.5", "2:00.5"], x=[1, 2]), found.schema).first == [1.5, 120.5]
    quoted = [f'"{cell}"' for cell in cells]
    assert read(csv(x=[k % 5 for k in range(len(times))], y=quoted)).targets[:, 0].tolist() == times
