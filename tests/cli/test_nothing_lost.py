"""No command loses a model, or writes one format under another's name."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import deltarule
from deltarule import ModelError
from deltarule.training.device import fitting, search

QUICK = "--method adam --hidden 40,40 --cycles 5 --threads 1"


@pytest.fixture(autouse=True)
def rows(run, monkeypatch):
    monkeypatch.setattr(search, "WORK", search.WORK / 100)
    x = np.random.default_rng(0).normal(size=(200, 2))
    pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": x[:, 0] * x[:, 1]}).write_csv("t.csv")


@pytest.mark.parametrize("teacher", ["weights.dat", "./weights.dat", "link.dat"])
def test_a_student_does_not_replace_its_teacher(run, teacher):
    assert run(f"train t.csv {QUICK}").status == 0
    Path("link.dat").symlink_to("weights.dat")
    before = Path("weights.dat").read_bytes()
    refused = run(f"train t.csv --budget 4KB --from {teacher}")
    assert refused.status == 2 and "give --model another name" in refused.err
    assert run(f"train t.csv --budget 1MB --from {teacher} --model small.dat").status == 0
    assert Path("weights.dat").read_bytes() == before


def failing_with(error):
    def fail(*_):
        raise error

    return fail


def test_ctrl_c_during_distillation_keeps_the_full_model_and_resumes(run, monkeypatch):
    assert run(f"train t.csv {QUICK} --model full.dat").status == 0
    assert run(f"train t.csv {QUICK} --model unbroken.dat --budget 4KB").status == 0
    with monkeypatch.context() as patch:
        patch.setattr(fitting, "best_student", failing_with(KeyboardInterrupt))
        stopped = run(f"train t.csv {QUICK} --budget 4KB")
    assert stopped.status == 130 and "the full model is saved in weights.dat" in stopped.err
    assert predictions("weights.dat") == predictions("full.dat")
    assert run("train --resume").status == 0
    assert predictions("weights.dat") == predictions("unbroken.dat") != predictions("full.dat")
    assert not list(Path().glob("*.checkpoint"))


def test_a_failure_after_training_says_where_the_full_model_is(run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(fitting, "lowered", failing_with(ModelError("too large for a float")))
        failed = run(f"train t.csv {QUICK} --precision float")
    assert failed.status == 1 and "The full model is in weights.dat.checkpoint" in failed.err
    assert run(f"train t.csv {QUICK} --model full.dat").status == 0
    assert predictions("weights.dat.checkpoint") == predictions("full.dat")


def predictions(path):
    return deltarule.load(path).predict("t.csv").tolist()


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("test t.csv --output", "o.xlsx"),
        ("test t.csv --output", "o.PARQUET"),
        ("test t.csv --output", "o.csv.gz"),
        ("test t.csv --output", "o.json"),
        ("train t.csv --output", "o.html"),
        ("train t.csv --model", "m.onnx"),
        ("tune t.csv --model", "m.pkl"),
        ("report --output", "r.pdf"),
        ("report --output", "r.csv"),
        ("export --format c", "m.py"),
        ("export --format python", "m.tflite"),
    ],
)
def test_a_name_that_promises_another_format_is_refused_at_once(run, command, name):
    assert run(f"train t.csv {QUICK}").status == 0
    before = {path: path.read_bytes() for path in Path().iterdir()}
    refused = run(f"{command} {name}")
    assert refused.status == 2 and f"not what {Path(name).suffix.lower()} means" in refused.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_name_that_promises_nothing_or_the_right_format_is_written(run):
    assert run(f"train t.csv {QUICK} --model m.json --output last.1").status == 0
    for line in ("test t.csv --output o.txt", "report --output r.HTM", "export --format c net.hpp"):
        assert run(f"{line} --model m.json").status == 0
        assert Path(line.split()[-1]).stat().st_size
