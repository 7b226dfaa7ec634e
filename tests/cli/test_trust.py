"""What the commands say about how far to trust the answers."""

import csv
import os
import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import deltarule
from deltarule.cli.curve import learning_curve
from deltarule.model.network import Network
from deltarule.model.record import Curves

QUICK = "--method adam --hidden 8 --cycles 40 --rate 0.03"
OLDER = Path(__file__).parents[1] / "formats" / "saved"


def orders(name, rows=1500, seed=0):
    """A price that follows a size, a weekday and a word, and a rare return that follows the size."""
    rng = np.random.default_rng(seed)
    size, days, rush = rng.uniform(1, 5, rows), rng.integers(0, 700, rows), rng.random(rows) < 0.3
    words = rng.choice(["box", "of", "red", "nails", "for", "the", "shed", "and", "wire"], (rows, 6))
    table = pl.DataFrame(
        {
            "day": np.datetime64("2022-01-03") + days,
            "note": [
                " ".join(row) + (" urgent" if r else " normal") for row, r in zip(words, rush, strict=True)
            ],
            "size": size,
            "price": 10 * size + 8 * (days % 7 == 5) + 12 * rush + size * rng.normal(size=rows) / 2,
            "back": np.where(rng.random(rows) < 0.0006 * size**4, "back", "kept"),
        }
    )
    table.write_csv(name)
    return table


def words(result):
    assert result.status == 0, result.err
    return " ".join(result.out.split())


def test_a_rare_class_leads_with_auc_and_takes_a_threshold(run):
    orders("t.csv")
    summary = words(run(f"train t.csv --ignore price,note,day {QUICK}"))
    assert re.search(
        r"Expected AUC 0\.[789].* back, \d+\.\d% of the rows.*--threshold 0\.\d.* accuracy", summary
    )
    plain = run("test t.csv --json").facts
    lowered = run("test t.csv --threshold 0.1 --output o.csv --json").facts
    answers = pl.read_csv("o.csv")
    assert (answers["back"] == "back").to_list() == (answers["p(back)"] >= 0.1).to_list()
    assert answers["back"].to_list() == deltarule.load().predict("t.csv", threshold=0.1).tolist()
    assert lowered["recall"][0] > 0.7 > plain["recall"][0] and lowered["auc"] == plain["auc"]
    assert "the answer is back from a probability of 0.1 up" in words(run("test t.csv --threshold 0.1"))
    assert run("test t.csv --interval 0.9").status == 2


def test_balance_says_what_it_does(run):
    orders("t.csv")
    summary = words(run(f"train t.csv --ignore price,note,day --balance {QUICK}"))
    assert "equally common" in summary and "no better" not in summary


@pytest.mark.parametrize("target", ["number", "label"])
def test_a_model_of_noise_is_called_no_better_than_guessing(run, target):
    x, y = np.random.default_rng(0).normal(size=(2, 1500))
    pl.DataFrame({"x": x, "y": y if target == "number" else np.where(y > 0, "a", "b")}).write_csv("t.csv")
    assert "no better than guessing" in words(run(f"train t.csv {QUICK}"))
    assert "no better than guessing" in words(run("test t.csv"))


def test_intervals_and_reasons_with_dates_and_text(run):
    orders("t.csv")
    new = orders("new.csv", seed=1)
    assert re.search("1 date: day.*free text: note", words(run("train t.csv --target price --ignore back")))
    facts = run("test new.csv --interval 0.8 --explain --output o.csv --json").facts
    answers, model = pl.read_csv("o.csv"), deltarule.load()
    assert answers.columns[:5] == ["price", "price low", "price high", "reason 1", "amount 1"]
    held = new["price"].is_between(answers["price low"], answers["price high"]).mean()
    assert facts["coverage"] == pytest.approx(held) == pytest.approx(0.8, abs=0.05)
    np.testing.assert_allclose(model.predict_interval("new.csv", 0.8), answers[:, 1:3].to_numpy().T)

    amounts = model.explain("new.csv").values
    assert answers["reason 1"].to_list() == [model.inputs[j] for j in abs(amounts).argmax(axis=1)]
    for j, rows, rise in (0, new["day"].dt.weekday() == 6, 8), (1, new["note"].str.ends_with("urgent"), 12):
        assert amounts[rows, j].mean() - amounts[~rows, j].mean() == pytest.approx(rise, rel=0.15)
    assert min(model.importance("new.csv").values()) > 0.05

    assert run("test new.csv --interval 0.8 --explain").status == 0
    lines = Path("output.dat").read_text().splitlines()
    assert lines[1].startswith(f'{new["day"][0]}  "{new["note"][0]}"  ') and lines[4] == "price low is:"
    assert run("test new.csv --threshold 0.5").status == 2

    pytest.importorskip("matplotlib")
    assert run("report new.csv").status == 0
    page = Path("report.html").read_text(encoding="utf-8")
    assert "Error over time" in page and re.search(r"for day = 202\d-\d\d-\d\d<", page)


def test_several_targets_are_judged_apart(run):
    orders("t.csv").select("size", "price", weight=1e4 * pl.col("size")).write_csv("t.csv")
    assert re.search("price: RMSE .* weight: RMSE", words(run(f"train t.csv --outputs 2 {QUICK}")))
    assert "coverage" in words(run("test t.csv --interval 0.9 --explain --output o.csv"))
    with Path("o.csv").open() as stream:
        assert next(csv.reader(stream))[4:] == [
            *("weight low", "weight high", "price reason 1", "price amount 1"),
            *("weight reason 1", "weight amount 1"),
        ]


def test_rows_outside_the_ranges_are_counted_and_named(run):
    table = orders("t.csv")
    assert run(f"train t.csv --target price --ignore back,note {QUICK}").status == 0
    assert re.search(r"day 2022-01-0\d 2023-12-0\d", words(run("show")))
    orders("new.csv", seed=1)
    assert run("test new.csv --json").facts["outside"] == 0
    table[[3, 9], "size"] = 2500.0
    table.write_csv("new.csv")
    result = run("test new.csv --json")
    assert (result.facts["outside"], result.facts["outside_columns"]) == (2, {"size": 2})
    assert "size in 2 rows, such as 2500" in result.err
    assert np.flatnonzero(deltarule.load().outside(table)).tolist() == [3, 9]
    with pytest.warns(deltarule.DataWarning, match="2 rows lie well outside"):
        deltarule.load().predict(table)


def test_an_older_model_says_what_it_lacks(run):
    given = f"--model '{OLDER / '1-lm.dat'}'"
    assert "has no ranges" in words(run(f"show {given}"))
    assert run(f"test '{OLDER / '1-lm.csv'}' {given} --json").facts["outside"] is None
    for option in ("--interval 0.9", "--explain"):
        result = run(f"test '{OLDER / '1-lm.csv'}' {given} {option}")
        assert result.status == 1 and "older" in result.err


def test_later_rows_and_new_groups_have_lines_of_their_own(run):
    orders("t.csv").select("day", "size", shop=pl.int_range(1500) % 50, price="price").write_csv("t.csv")
    assert re.search("Later rows RMSE .* by day", words(run(f"train t.csv --time day {QUICK}")))
    assert run("show --json").facts["estimate_later"]["rmse"] > 0
    assert re.search("New groups RMSE .* whose shop", words(run(f"train t.csv --group shop {QUICK}")))


def test_unlike_members_are_each_described(run):
    orders("t.csv")
    model = deltarule.train(
        "t.csv", target="price", ignore="back,note,day", method="adam", hidden=3, cycles=1
    )
    line = Network((model.layers[0], 1), output="linear")
    replace(model, networks=(line, model.networks[0]), shares=(0.25, 0.75), state=None).save()
    assert re.search(r"Layers \d+,1 .* 25% of the answer \d+,3,1 .* 75% of", words(run("show --weights")))
    networks = run("show --weights --json").facts["networks"]
    assert [(each["share"], len(each["weights"])) for each in networks] == [(0.25, 1), (0.75, 2)]


def test_the_learning_curve_is_drawn_in_what_the_terminal_has():
    curves = Curves(cycles=[1, 2, 3], training=[100.0, 10.0, 1.0])
    assert learning_curve(curves, "utf-8") == "█▅▁ training error, 100 to 1"
    assert learning_curve(curves, "ascii").startswith("#=_ ")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_latin_1_file_name(run):
    name = os.fsdecode(b"caf\xe9.csv")
    Path(name).write_text("x,y\n1,0.5\n2,0.7\n3,0.1\n")
    assert r"caf\xe9.csv" in words(run(f"train {name} --method backprop --cycles 1"))
    assert run("show --json").facts["data"] == r"caf\xe9.csv"
    assert run(f"test t.csv --output {name}").status == 2
