"""Every command on default models of each make, and auto under the options that change its folds."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

SOILS = {"chalk": 0.0, "clay": 2.0, "loam": 5.0, "peat": -1.0}


def write(name, target, rows=120, seed=0, soil=0):
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(-2, 2, (2, rows))
    table = {"a": a, "b": b, "step": np.arange(rows) / 2, "shop": rng.integers(20, size=rows)}
    table["soil"] = rng.choice(list(SOILS), rows)
    pl.DataFrame(table | {"y": target(a, b) + soil * np.vectorize(SOILS.get)(table["soil"])}).write_csv(name)


@pytest.mark.parametrize(
    ("target", "soil", "method"),
    [(lambda a, b: 2 * a - b, 1, "ridge"), (lambda a, b: np.sin(a) * b, 0, "lm")],
)
def test_a_model_with_no_adam_network(run, target, soil, method):
    write("t.csv", target, soil=soil)
    trained = run(f"train t.csv --ignore step,shop{'' if soil else ',soil'} --cycles 60 --json").facts
    weights = [each["share"] for each in trained["candidates"] if each["method"] == method]
    assert trained["method"] == method and sum(weights) == pytest.approx(1, abs=1e-3)
    assert trained["estimate"]["rmse"] < 0.02 and trained["estimate"]["rmse_standard_error"] < 0.02
    curves = trained["curves"]
    assert curves["training"][-1] == pytest.approx(trained["average_error"])
    assert curves["training"][0] > curves["validation"][0] / 10

    shown = run("show --weights").out
    assert f"{method} 100%" in shown and re.search(r"\n  deep +adam +0\.0% ", shown)
    assert run("show --json").facts.items() <= trained.items()
    assert run("show --trace t.csv").status == 0
    assert run("test t.csv --interval 0.9 --explain --json").facts["r2"] > 0.999
    assert run("report").status == 0
    assert ("Learning curves" in Path("report.html").read_text(encoding="utf-8")) == (method == "lm")


def test_the_trend_is_given_in_the_datas_units(run):
    write("t.csv", lambda a, b: 2 * a - b)
    trend = run("train t.csv --cycles 5 --json").facts["trend"]
    assert {term["input"]: term["slopes"][0] for term in trend} == pytest.approx({"a": 2, "b": -1})


@pytest.mark.parametrize(
    ("options", "estimates"),
    [
        ("--time step", {"estimate", "estimate_later"}),
        ("--group shop", {"estimate", "estimate_new_groups"}),
        ("--validation v.csv", {"estimate"}),
        ("--validation 0", set()),
        ("--hidden 16", {"estimate"}),
        ("--members 1", {"estimate"}),
    ],
)
@pytest.mark.parametrize("start", ["", "--from start.dat"])
def test_options_that_change_the_folds(run, options, estimates, start):
    for name, seed in ("s.csv", 0), ("t.csv", 1), ("v.csv", 2):
        write(name, lambda a, b: a + np.abs(b), seed=seed)
    options += " --cycles 40 --rate 0.02"
    assert run(f"train s.csv {options} --model start.dat").status == 0
    facts = run(f"train t.csv {options} {start} --json").facts
    assert {key for key in facts if key.startswith("estimate") and facts[key]} == estimates
    assert run("test v.csv --json").facts["r2"] > 0.9


def test_no_cycles_give_an_untrained_model_to_go_on_with(run):
    write("t.csv", lambda a, b: a + np.abs(b))
    facts = run("train t.csv --cycles 0 --json").facts
    assert (facts["cycles"], facts["trend"]) == (0, [])
    assert run("test t.csv --json").facts["r2"] == pytest.approx(0, abs=1e-3)
    assert run("train --resume --cycles 20 --json").facts["estimate"]["r2"] > 0.9
