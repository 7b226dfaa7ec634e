"""Durations, words among numbers and variant spellings, as each command writes them."""

import base64
import csv
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import deltarule
from deltarule.data.kinds.durations import parse_duration
from deltarule.settings.wording import duration

pytestmark = pytest.mark.filterwarnings("ignore::deltarule.DataWarning")
QUICK = "--method adam --hidden 8 --cycles 40 --rate 0.03 --validation 0.3"
CLOCK = r"\d+:\d\d(:\d\d)?"


@pytest.mark.parametrize(
    ("seconds", "decimals", "in_minutes", "text"),
    [
        (4323, 0, False, "1:12:03"),
        (3599.9996, 3, False, "1:00:00.000"),
        (-80.25, 2, False, "-0:01:20.25"),
        (-0.0001, 3, True, "0:00.000"),
        (3725.5, 1, True, "62:05.5"),
        (100 * 3600, 0, False, "100:00:00"),
        (float("nan"), 3, False, "nan"),
    ],
)
def test_a_duration_in_words(seconds, decimals, in_minutes, text):
    assert duration(seconds, decimals, in_minutes=in_minutes) == text


def write_rides(in_minutes, **more):
    rng = np.random.default_rng(0)
    km = rng.uniform(1, 30, 300).round(2)
    seconds = (km + rng.normal(0, 0.2, 300)) * (6 if in_minutes else 200)
    times = [duration(each, 2 * in_minutes, in_minutes=in_minutes) for each in seconds]
    pl.DataFrame({"km": km, "wind": rng.normal(size=300), **more, "took": times}).write_csv("rides.csv")
    return times


@pytest.mark.parametrize("in_minutes", [False, True])
def test_predictions_of_a_duration_are_written_as_durations(run, in_minutes):
    times = write_rides(in_minutes)
    assert run(f"train rides.csv {QUICK}").status == 0
    assert parse_duration(Path("output.dat").read_text().splitlines()[5].strip()) == parse_duration(times[-1])
    model = deltarule.load()
    expected = np.column_stack([model.predict("rides.csv"), *model.predict_interval("rides.csv", 0.9)])

    summary = run("test rides.csv --output o.csv --interval 0.9 --explain").out
    assert all(re.search(f"{start} +{CLOCK}", summary) for start in ("RMSE", "MAE", "mean:", "width is"))
    with Path("o.csv").open(newline="") as stream:
        rows = list(csv.DictReader(stream))
    in_table = [[row[name] for name in ("took", "took low", "took high")] for row in rows]
    assert all(re.match(f"-?{CLOCK}", row["amount 1"]) for row in rows)
    assert run("test rides.csv --interval 0.9").status == 0
    in_book = np.reshape(Path("output.dat").read_text().splitlines(), (-1, 9))[:, [3, 5, 7]]
    for cells in (np.array(in_table), np.char.strip(in_book)):
        assert (np.char.count(cells, ":") == (1 if in_minutes else 2)).all()
        np.testing.assert_allclose(np.vectorize(parse_duration)(cells), expected, rtol=0, atol=6e-4)


def test_only_the_duration_among_several_targets_is_written_as_one(run):
    write_rides(False, cost=np.linspace(2, 9, 300))
    assert run(f"train rides.csv --target cost,took {QUICK}").status == 0
    assert re.search(rf"\n +cost +[\d.]+ .*\n +took +{CLOCK}", run("test rides.csv").out)
    assert re.fullmatch(rf"[\d.]+  {CLOCK}\.\d+  ", Path("output.dat").read_text().splitlines()[3])
    assert run("report").status == 0


def test_a_report_on_a_duration_shows_durations(run):
    write_rides(False)
    assert run(f"train rides.csv {QUICK}").status == run("report").status == 0
    page = Path("report.html").read_text(encoding="utf-8")
    assert re.search(f"{CLOCK} by guessing the mean", page) and re.search(f"are within {CLOCK}", page)
    first_chart = base64.b64decode(re.search(r"svg\+xml;base64,([^\"]+)", page)[1]).decode()
    assert ">1:00:00<" in first_chart


def test_every_command_shows_a_word_and_never_its_stand_in(run):
    rng = np.random.default_rng(0)
    rain, is_trace = rng.uniform(0, 9, 300).round(2), np.arange(300) % 5 == 0
    days, is_open = np.datetime64("2021-01-01") + rng.integers(0, 900, 300), np.arange(300) % 7 == 0
    columns = {"rain": np.where(is_trace, "trace", rain.astype(str)), "tiny": rng.normal(0, 1e-6, 300)}
    columns |= {"shut": np.where(is_open, "open", days.astype(str))}
    y = np.where(is_trace, 30 + rng.normal(0, 5, 300), rain) + 9 * is_open
    pl.DataFrame(columns | {"y": y}).write_csv("rows.csv")
    words = run(f"train rows.csv {QUICK} --json").facts["words"]
    assert {name: list(own) for name, own in words.items()} == {"rain": ["trace"], "shut": ["open"]}

    assert run("test rows.csv").status == run("report").status == 0
    inputs = [line.split() for line in Path("output.dat").read_text().splitlines()[1::5]]
    assert [row[0] for row in inputs] == np.where(is_trace, "trace", np.char.mod("%.6f", rain)).tolist()
    np.testing.assert_allclose([float(row[1]) for row in inputs], columns["tiny"], rtol=1e-5)
    assert [row[2] for row in inputs] == columns["shut"].tolist()
    page = Path("report.html").read_text(encoding="utf-8")
    assert "for rain = trace" in page and "where the cell is trace: " in page
    assert "rain = trace" in run("show --weights").out
    assert "(rain, from trace)" in run("show --trace rows.csv").out


@pytest.mark.parametrize("method", ["--cycles 3", QUICK])
def test_variant_spellings_of_many_labels_stop_no_command(run, method):
    rng = np.random.default_rng(0)
    names = [
        f"{first}{last}" for first in ("Ash", "Elm", "Oak", "Yew") for last in ("by", "ton", "ford", "ley")
    ]
    codes = rng.integers(len(names), size=400)
    farms = [names[code].upper() if row % 9 == 0 else names[code] for row, code in enumerate(codes)]
    pl.DataFrame({"farm": farms, "x": rng.normal(size=400), "y": codes % 5 + rng.normal(size=400)}).write_csv(
        "t.csv"
    )
    assert run(f"train t.csv {method}").status == 0
    assert deltarule.load().schema.inputs[0].spellings
    for line in (
        "export a.h",
        "export a.h --precision int8",
        "report",
        "show --trace t.csv",
        "test t.csv --explain",
    ):
        assert run(line).status == 0, line
    assert '"ASHBY"' in Path("a.h").read_text(encoding="utf-8")
    assert "farm = Ashby" in run("show --weights").out
