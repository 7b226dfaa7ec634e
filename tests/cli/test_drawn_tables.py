"""Whatever the table, its cells are read rightly, and every command and export agrees with `predict`.

DRAWN_TABLES=500 tries more of them.
"""

import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from cli.drawn_tables import TARGETS, draw
from formats.runners import imported, run_c, run_onnx, session

import deltarule
from deltarule.data.kinds.durations import parse_duration
from deltarule.data.matching import read_like
from deltarule.settings.reading import Reading
from deltarule.settings.training import METHODS

pytestmark = pytest.mark.filterwarnings("ignore::deltarule.DataWarning")
SEEDS = range(int(os.environ.get("DRAWN_TABLES", 2 * len(TARGETS))))


def raw_inputs(model):
    with read_like("rows.csv", model.schema, reading=Reading()) as blocks:
        return np.concatenate([block.inputs for block in blocks])


def has_text(model):
    return any(column.kind.needs_text for column in model.schema.inputs)


def answers_of(model, rows="rows.csv"):
    answers = model.predict_proba(rows) if model.task == "classify" else model.predict(rows)
    return answers.reshape(len(answers), -1)


def written_answers(model):
    frame = pl.read_csv("answers.csv", infer_schema=False)
    first = int(model.task == "classify")
    cells = frame[:, first : first + len(model.schema.outputs)].rows()
    return [[parse_duration(cell) if ":" in cell else float(cell) for cell in row] for row in cells]


def assert_close(found, expected, tolerance=2e-4):
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=tolerance * max(expected.std(), 1e-3))


def check_reading(table, model):
    raw = dict(zip(model.inputs, raw_inputs(model).T, strict=True))
    columns = {column.name: column for column in model.schema.inputs}
    for name, values in table.values.items():
        stand_ins = dict(columns[name].words)
        expected = [stand_ins[value] if isinstance(value, str) else value for value in values]
        np.testing.assert_allclose(raw[name], expected, rtol=1e-12, err_msg=name)


def check_commands(run, model, expected):
    interval = "--interval 0.9" if model.task == "regress" and model.intervals else ""
    assert run(f"test rows.csv --output answers.csv --explain {interval} --json").facts
    assert_close(written_answers(model), expected, 1e-3)
    for line in (
        "test rows.csv",
        "show",
        "show --weights",
        "show --trace rows.csv --row 3",
        "report rows.csv",
    ):
        done = run(line)
        assert done.status == 0, (line, done.err)
    assert run("train rows.csv --from weights.dat --model more.dat --cycles 2 --json").facts


def check_exports(run, table, model, expected):
    assert run("export net.py --json").facts
    rows = pl.DataFrame(table.cells).rows(named=True)[:40]
    assert_close(list(map(imported(Path("net.py")).predict, rows)), expected[:40])
    for name, runner in {"net.h": run_c, "net.onnx": run_onnx}.items():
        done = run(f"export {name}")
        if has_text(model):
            assert done.status and "remark" in done.err
        else:
            assert done.status == 0, done.err
            assert_close(runner(Path(name).resolve(), model, raw_inputs(model)), expected)


def check_matrix(run, model, expected):
    done = run("export matrix.onnx --matrix")
    if done.status:
        assert ("remark" if has_text(model) else "a float rounds") in done.err
    else:
        raw = raw_inputs(model)
        for j, column in enumerate(model.schema.inputs):
            if column.labels and all(map(str.isdecimal, column.labels)):  # these go in as their numbers
                raw[:, j] = [float(column.labels[int(code)]) if code >= 0 else code for code in raw[:, j]]
        found = session(Path("matrix.onnx")).run(None, {"X": raw.astype(np.float32)})[-1]
        assert_close(found, expected, 0.05)


def check_chip(run, precision):
    done = run(f"train rows.csv --from weights.dat --model small.dat --budget 16KB --precision {precision}")
    assert done.status == 0, done.err
    small = deltarule.load("small.dat")
    assert run("export net.h --model small.dat --json").facts
    assert_close(run_c(Path("net.h").resolve(), small, raw_inputs(small)), answers_of(small), 1e-3)


def check_tuning(run, targets):
    done = run(f"tune rows.csv --target {targets} --model tuned.dat --trials 2 --folds 2 --cycles 2")
    assert done.status == 0, done.err
    assert np.isfinite(answers_of(deltarule.load("tuned.dat"))).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_drawn_table(run, seed):
    table, method = draw(seed), METHODS[seed % len(METHODS)]
    table.write("rows.csv", ",\t"[seed // len(TARGETS) % 2])
    method = "adam" if method == "lm" and "class" in table.targets else method
    size = "" if method == "auto" else "--hidden 4"
    done = run(f"train rows.csv --target {','.join(table.targets)} --method {method} {size} --cycles 8")
    assert done.status == 0, done.err
    model = deltarule.load("weights.dat")
    expected = answers_of(model)
    assert np.isfinite(expected).all()
    assert_close(answers_of(model, pl.DataFrame(table.cells)), expected)
    check_reading(table, model)
    check_commands(run, model, expected)
    check_exports(run, table, model, expected)
    check_matrix(run, model, expected)
    if seed % 5 == 0:  # in turn, for they are slow
        check_tuning(run, ",".join(table.targets))
    elif seed % 5 < 3:
        check_chip(run, ("float", "int8")[seed % 5 - 1])
