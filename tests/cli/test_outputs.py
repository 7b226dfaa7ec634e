"""Summaries, scores and the files of answers."""

import csv
from pathlib import Path

import numpy as np
import pytest

import deltarule
from deltarule.api.model import Model
from deltarule.data.schema import Block, Schema
from deltarule.formats import results
from deltarule.model.features import Features, Scaling
from deltarule.model.network import Network

QUICK = "--method adam --hidden 8 --cycles 40 --rate 0.03"


def table(path):
    with Path(path).open(newline="") as stream:
        return list(csv.DictReader(stream))


def test_the_summary_says_what_each_column_was_taken_for(run, plants):
    text = " ".join(run(f"train plants.csv {QUICK}").out.split())
    for part in (
        "classify kind into 3",
        "1 number: height",
        "soil (2)",
        "Constant site",
        "Left out id",
        "unseen",
    ):
        assert part in text


def test_the_shown_command_makes_the_same_model(run, plants):
    first = run(f"train plants.csv {QUICK} --no-shuffle --no-bias --missing=-1 --json").facts
    command = run("show --json").facts["command"].removeprefix("deltarule")
    assert run(command + " --json").facts["total_error"] == first["total_error"]


def test_classes_in_both_layouts(run, plants):
    assert run(f"train plants.csv {QUICK} --output all.csv").status == 0
    facts = run("test plants.csv --output o.csv --keep id,kind --json").facts
    rows = table("o.csv")
    assert list(rows[0]) == ["id", "kind (given)", "kind", "p(=moss)", "p(fern)", "p(vine)"]
    assert {row["kind"] for row in rows} == {"'=moss", "fern", "vine"}
    assert np.mean([row["kind"] == row["kind (given)"] for row in rows]) == facts["accuracy"] > 0.95
    assert [row["kind"] for row in table("all.csv")] == [row["kind"] for row in rows]

    Path("new.csv").write_text("soil,height,site,id\n50% sand,20,7,5%d\npeat,,7,b\n")
    assert "peat" in run("test new.csv --keep id").err
    lines = Path("output.dat").read_text().splitlines()
    assert (lines[1], lines[3], lines[7]) == ("5%d  ", "20.000000  50% sand  7.000000  ", "vine  ")
    assert lines[12] == "nan  (other)  7.000000  "


@pytest.mark.parametrize(("classes", "title"), [(26, "Confusion matrix"), (60, "lowest recall")])
def test_scores_of_many_classes_fit_a_screen(run, classes, title):
    Path("t.csv").write_text(
        "x,y\n" + "".join(f"{k % classes + k / 1e4},c{k % classes}\n" for k in range(600))
    )
    assert run(f"train t.csv {QUICK}").status == 0
    lines = run("test t.csv").out.splitlines()
    assert any(title in line for line in lines) and len(lines) < 40


@pytest.mark.parametrize(("centre", "spread"), [(1.7e9, 1), (101325, 0.05), (3e-9, 1e-9)])
def test_answers_keep_their_digits(run, centre, spread):
    x = np.linspace(-1, 1, 50)
    np.savetxt("t.csv", np.c_[x, centre + spread * x], delimiter=",", header="x,y", comments="")
    assert run(f"train t.csv {QUICK}").status == run("test t.csv --output o.csv").status == 0
    assert run("test t.csv --json").facts["r2"] > 0.9
    answers = deltarule.load().predict("t.csv")
    np.testing.assert_array_equal([float(row["y"]) for row in table("o.csv")], answers)
    written = [float(line) for line in Path("output.dat").read_text().splitlines()[3::5]]
    np.testing.assert_allclose(written, answers, rtol=0, atol=spread * 1e-4)


@pytest.mark.parametrize("largest", [0, 3, 5, 8, 16])
def test_six_decimals_are_those_of_printf(tmp_path, largest):
    rng = np.random.default_rng(largest)
    numbers = rng.uniform(-1, 1, (9000, 5)) * 10.0 ** rng.integers(-8, largest + 1, (9000, 5))
    numbers = np.where(abs(numbers) > 1e3, numbers.round(4), numbers)
    numbers[0] = 0, -0.0, 999.9999996, -1000, np.nan
    parts = Model(Schema.unnamed(3, 2), Features.unchanged(3), Scaling.unchanged(2), (Network((3, 2)),))
    with results.writing(tmp_path / "o.dat", parts, parts.head) as add:
        for piece in np.split(numbers, [1, 100]):
            add(Block(piece[:, :3]), piece[:, 3:], [])
    layout = "for input vector:\n%.6f  %.6f  %.6f  \noutput vector is:\n%.6f  %.6f  \n" + "-" * 22 + "\n"
    expected = layout * len(numbers) % tuple(numbers.ravel())
    assert (tmp_path / "o.dat").read_text().splitlines() == expected.splitlines()


def test_names_stay_text_in_a_spreadsheet_and_a_terminal(run):
    notes = ["=1+1", "-3.5", "@a", "+4", "-x", "a,b"]
    with Path("t.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows(
            [["note", "x\x1b[2J", "+y"], *([n, k, k / 7] for k, n in enumerate(notes))]
        )
    assert r"x\x1b[2J" in run(f"train t.csv --ignore note {QUICK}").out
    assert run("test t.csv --keep note --output o.csv").status == 0
    assert list(table("o.csv")[0]) == ["note", "'+y"]
    assert [row["note"] for row in table("o.csv")] == ["'=1+1", "-3.5", "'@a", "+4", "'-x", "a,b"]


def test_report(run, plants):
    assert run(f"train plants.csv {QUICK}").status == 0
    assert run("report --json").facts["output"] == "report.html"
    assert "height" in Path("report.html").read_text(encoding="utf-8")
