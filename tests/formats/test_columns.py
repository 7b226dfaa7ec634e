"""Dates, spellings, units, long lists of categories and text, from a file through each export."""

import datetime as dt
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from formats.runners import RUNNERS, compile_and_run, imported, session
from formats.specimens import model_with

import deltarule
from deltarule import ModelError
from deltarule.data.schema import Block

pytestmark = pytest.mark.filterwarnings("ignore::deltarule.DataWarning")
ROWS = 900
WHEN = [dt.datetime(2023, 12, 20) + dt.timedelta(hours=31 * k) for k in range(ROWS)]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    rng = np.random.default_rng(0)
    colours, words = ["Red", "red ", "RED", "blue", "NA"], ["Fine", "pôor", "late", "cheap", "broken", "猫"]
    columns = {
        "when": [f"{each:%d/%m/%Y %H:%M}" for each in WHEN],
        "zip": rng.choice(["02134", "10001", "00501", ""], ROWS),
        "colour": rng.choice(colours, ROWS),
        "shop": [f"s{k}" for k in rng.permutation(ROWS) % 300],
        "engine": [f"{k} CC" for k in rng.integers(900, 3000, ROWS)],
        "share": [f"{k}%" for k in rng.integers(0, 100, ROWS)],
        "stay": [f"{k}:{k % 60:02}:07" for k in rng.integers(0, 90, ROWS)],
        "remark": ["" if k % 50 == 0 else " ".join(rng.choice(words, 6)) for k in range(ROWS)],
    }
    signs = [int(s[1:]) % 5 + ("late" in r) for s, r in zip(columns["shop"], columns["remark"], strict=True)]
    frame = pl.DataFrame(columns | {"y": np.add(signs, [w.weekday() + w.hour / 9 for w in WHEN])})
    frame.write_csv(path := tmp_path_factory.mktemp("columns") / "rows.csv")
    return path, frame


def trained(path, **options):
    return deltarule.train(path, method="adam", hidden=8, cycles=3, categorical="zip", **options)


def test_python_takes_each_cell_as_the_file_wrote_it(written, tmp_path):
    path, frame = written
    model = trained(path)
    assert [c.kind for c in model.schema.inputs] == ["date", *["category"] * 3, *["number"] * 3, "text"]
    assert {type(each).__name__ for each in model.derived} == {"Calendar", "Lookup", "TextScore"}
    model.export(tmp_path / "net.py")
    net, rows = imported(tmp_path / "net.py"), frame.rows(named=True)[:120]
    np.testing.assert_allclose([net.predict(row)[0] for row in rows], model.predict(path)[:120], atol=1e-4)

    row = rows[1] | {"stay": "1:30:00"}
    seconds = WHEN[1].replace(tzinfo=dt.UTC).timestamp()
    for when in (WHEN[1], np.datetime64(WHEN[1]), WHEN[1].isoformat(), seconds):
        assert net.predict(row | {"when": when, "stay": dt.timedelta(minutes=90)}) == net.predict(row)
    for wrong in ({"when": "12/31/2024"}, {"engine": "3 kg"}):
        with pytest.raises(ValueError, match=next(iter(wrong))):
            net.predict(row | wrong)


@pytest.mark.parametrize("name", ["net.h", "net.onnx"])
def test_a_format_without_text_says_how_to_do_without(written, tmp_path, name):
    pytest.importorskip("onnx")
    with pytest.raises(ModelError, match="free text of remark: train with --ignore remark"):
        trained(written[0]).export(tmp_path / name)


def test_onnx_and_c_take_the_files_spellings(written, tmp_path):
    pytest.importorskip("onnx")
    path, frame = written
    model, frame = trained(path, ignore="remark,engine,share,stay"), frame[:40]
    expected = model.predict(path)[:40]
    model.export(tmp_path / "net.onnx")
    feeds = {name: frame[name].to_numpy() for name in model.inputs[1:]}
    feeds["when"] = np.array(WHEN[:40], "M8[s]").astype(float)
    np.testing.assert_allclose(session(tmp_path / "net.onnx").run(None, feeds)[0][:, 0], expected, atol=1e-4)

    model.export(tmp_path / "net.h")
    lines = ['#include <stdio.h>\n#include "net.h"\nint main(void) { double x[4], y;']
    for when, cells in zip(WHEN, frame.select(model.inputs[1:]).rows(), strict=False):
        lines += [f"x[0] = net_seconds{when.timetuple()[:6]};"]
        lines += [f'x[{k}] = net_value({k}, "{cell}");' for k, cell in enumerate(cells, 1)]
        lines += ['net_predict(x, &y); printf("%.9f ", y);']
    printed = compile_and_run(tmp_path, {"main.c": "\n".join([*lines, "}"])})
    np.testing.assert_allclose(np.array(printed.split(), float), expected, atol=1e-4)


@pytest.mark.parametrize("name", RUNNERS)
def test_the_calendar_on_the_days_around_every_months_start(tmp_path, name):
    pytest.importorskip("onnx")
    model, inputs = model_with(["calendar"], [((), "relu")], "linear", 2, "float64", np.random.default_rng(0))
    years = np.array(
        ["1600", "1900", "1969", "1970", "2000", "2023", "2024", "2100", "2369", "2370"], "M8[M]"
    )
    starts = (years[:, None] + np.arange(12)).astype("M8[s]").astype(float)
    inputs = np.repeat(inputs[:1], 2 * starts.size, axis=0)
    inputs[:, -1] = (starts.reshape(-1, 1) + np.array([-0.5, 0])).ravel()
    model.export(tmp_path / name)
    expected = model.answer(model.sources(Block(inputs)))
    np.testing.assert_allclose(RUNNERS[name](tmp_path / name, model, inputs), expected, atol=1e-9)


def test_one_hot_targets_can_be_classified(tmp_path):
    (tmp_path / "sides.train").write_text(
        "40 1 2\n" + "".join(f"{k}\n{int(k < 20)} {int(k >= 20)}\n" for k in range(40))
    )
    model = deltarule.train(tmp_path / "sides.train", method="adam", hidden=4)
    model.export(tmp_path / "net.h")
    main = """#include "net.h"
    int main(void) { double x[] = {3, 35}; return net_classify(x) != 0 || net_classify(x + 1) != 1; }"""
    assert compile_and_run(tmp_path, {"main.c": main}) == b""


@pytest.mark.parametrize("link", ["linear", "softmax"])
@pytest.mark.parametrize("labels", [("a", "b", "c"), (30, 4, 7)])
def test_a_matrix_has_the_names_of_scikit_learns_converters(tmp_path, link, labels):
    pytest.importorskip("onnx")
    pieces, rng = ["match", "markers", "values"], np.random.default_rng(0)
    model, inputs = model_with(pieces, [((5,), "tanh")], link, 3, "float32", rng)
    *numbers, kind, shop = model.schema.inputs
    model = replace(
        model, schema=replace(model.schema, inputs=(*numbers, replace(kind, labels=labels), shop))
    )
    given = inputs.astype(np.float32)
    inputs = given.astype(float)
    inputs[0, 0], given[0, 0] = np.nan, -99.9
    if labels[0] == 30:
        given[:, -2] = np.array([*labels, np.nan, 5])[np.nan_to_num(inputs[:, -2], nan=3).astype(int)]
    model.export(tmp_path / "net.onnx", matrix=True)
    runtime = session(tmp_path / "net.onnx")
    names = [value.name for value in runtime.get_outputs()]
    assert names == (["variable"] if link == "linear" else ["label", "probabilities"])
    answers = runtime.run(None, {"X": given})[-1]
    assert answers.dtype == np.float32
    np.testing.assert_allclose(answers, model.answer(model.sources(Block(inputs))), atol=1e-5)
