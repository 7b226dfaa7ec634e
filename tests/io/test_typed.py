"""What a frame, an array or a workbook declares of its columns wins."""

import datetime as dt
import io
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from data.fixtures import workbook

from deltarule.data.kind import Kind
from deltarule.data.schema import DURATION
from deltarule.errors import DataError

# Across the start of summer time in Paris, which New York began three weeks earlier.
INSTANTS = pd.Series(pd.date_range("2024-03-30 22:00", periods=6, freq="h", tz="UTC"))
MIDNIGHT = (dt.date(2024, 3, 31) - dt.date(1970, 1, 1)).total_seconds()
IN_PARIS = [MIDNIGHT + 3600 * hour for hour in (-1, 0, 1, 3, 4, 5)]
Y = np.arange(6) / 7


def parquet(column):
    out = io.BytesIO()
    column.to_frame("t").to_parquet(out)
    return out.getvalue()


FRAMES = {
    "pandas": lambda column: column.to_frame("t"),
    "arrow": lambda column: column.to_frame("t").convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda column: column.astype(object).to_frame("t"),
    "polars": lambda column: pl.from_pandas(column.to_frame("t")),
    "parquet": parquet,
    "list": lambda column: [[value] for value in column],
}
ARRAYS = {
    "array": lambda column: column.to_numpy()[:, None],
    "masked": lambda column: np.ma.array(column.to_numpy()[:, None]),
    "records": lambda column: np.rec.fromarrays([column.to_numpy()], names="t"),
    "scalars": lambda column: np.fromiter(column.to_numpy(), object)[:, None],
}


@pytest.mark.parametrize("form", FRAMES)
def test_an_instant_is_moved_to_the_training_zone(read, match, form):
    found = read(FRAMES[form](INSTANTS.dt.tz_convert("Europe/Paris")), Y)
    assert (found.column.zone, found.first) == ("Europe/Paris", IN_PARIS)
    for zone in ("Europe/Paris", "America/New_York", "Asia/Kolkata", "UTC"):
        for other in FRAMES.values():
            assert match(other(INSTANTS.dt.tz_convert(zone)), found.schema).first == IN_PARIS


@pytest.mark.parametrize("form", FRAMES)
@pytest.mark.parametrize(("zone", "name"), [("UTC", "UTC"), (dt.timezone(dt.timedelta(hours=2)), None)])
def test_an_offset_names_no_zone(read, form, zone, name):
    assert read(FRAMES[form](INSTANTS.dt.tz_convert(zone)), Y).column.zone == name


def test_a_zone_of_dateutil(read):
    assert read(INSTANTS.dt.tz_convert("dateutil/Europe/Paris"), Y).column.zone == "Europe/Paris"


def test_local_mean_time(read):
    days = [dt.datetime(1850, 1, day, tzinfo=ZoneInfo("Europe/Paris")) for day in range(1, 7)]
    assert read(days, Y).first == [(day.date() - dt.date(1970, 1, 1)).total_seconds() for day in days]


@pytest.mark.parametrize("form", [*FRAMES, *ARRAYS])
@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_resolution_changes_nothing(read, match, form, unit):
    seconds = [np.nan, 1, 59, 3601, 86_400, 200_000]
    lengths = pd.Series(pd.to_timedelta(seconds, "s"))
    make = (FRAMES | ARRAYS)[form]
    for column, kind in (lengths, (Kind.NUMBER, DURATION)), (lengths + pd.Timestamp(0), (Kind.DATE, None)):
        source = make(column.dt.as_unit(unit))
        found = read(source, Y)
        assert (found.column.kind, found.column.unit) == kind
        np.testing.assert_array_equal(found.first, seconds)
        np.testing.assert_array_equal(match(source, read(column.to_frame("t"), Y).schema).first, seconds)


@pytest.mark.parametrize("unit", ["Y", "M", "W", "D", "h", "m"])
def test_coarse_units_of_numpy(read, unit):
    dates = np.arange(30, 36).astype(f"M8[{unit}]")
    assert read(dates, Y).first == dates.astype("M8[s]").astype(int).tolist()


@pytest.mark.parametrize("length", ["Q", "M", "W", "D", "h"])
def test_a_period_is_its_start(read, length):
    periods = pd.period_range("2021-01-04", periods=6, freq=length)
    starts = (periods.to_timestamp() - pd.Timestamp(0)).total_seconds()
    assert read(pd.Series(periods), Y).first == starts.tolist()


def test_durations_within_a_day_are_not_times_of_day(read):
    lengths = [dt.timedelta(minutes=50 * i) for i in range(6)]
    times = [(dt.datetime.min + length).time() for length in lengths]
    for make in (list, pd.Series, pl.Series):
        assert (read(make(lengths), Y).column.unit, read(make(times), Y).column.clock) == (DURATION, True)
    sheet = workbook(Data=[["t", "y"], *zip(times, Y, strict=True)])
    assert read(sheet).first == read(times, Y).first == [3000 * i for i in range(6)]


def test_a_zone_holds_where_the_first_rows_are_empty(read):
    column = pd.concat([INSTANTS.where(INSTANTS.isna())] * 200 + [INSTANTS]).dt.tz_convert("Europe/Paris")
    for form in ("pandas", "arrow", "objects", "polars"):
        found = read(FRAMES[form](column), np.arange(len(column)) / 7)
        assert (found.column.zone, found.first[-6:]) == ("Europe/Paris", IN_PARIS)


def test_categories_that_look_like_numbers_or_dates(read):
    for labels in (["1.5", "2.5", "NA"], ["2024-01-01", "2024-01-02", "2024-01-03"]):
        column = pl.Series("t", labels * 2, pl.Categorical).to_frame()
        for source in (column, column.to_pandas(), column.to_pandas(use_pyarrow_extension_array=True)):
            assert read(source, Y).column.labels == tuple(labels)


def test_an_array_of_numbers_is_strict(read):
    with pytest.raises(DataError, match="row 2, column 1: the number is infinite"):
        read(np.array([1, np.inf, 3, 4, 5, 7]), Y)
