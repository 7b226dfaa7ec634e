"""Words among numbers, and Unix times, from a file through the C and ONNX exports."""

import json

import numpy as np
import polars as pl
import pytest
from formats.runners import compile_and_run, session

import deltarule
from deltarule.data.schema import UNIX_TIME
from deltarule.training.device import search

pytestmark = pytest.mark.filterwarnings("ignore::deltarule.DataWarning")

ROWS, SHOWN = 600, 60
CONSTANTS = {"T": "NET_SNOW_T", "n.d.": "NET_SNOW_N_D"}
OPTIONS = {"method": "adam", "hidden": (48, 48), "cycles": 40, "threads": 1}


@pytest.fixture(scope="module", params=[1, 1000], ids=["seconds", "milliseconds"])
def written(request, tmp_path_factory):
    """The file, its cells, its times in seconds, and its model."""
    rng = np.random.default_rng(0)
    depth, word = rng.uniform(-30, 10, ROWS).round(1), rng.choice([""] * 6 + ["T", "n.d."], ROWS)
    days = 19_700 + rng.integers(0, 90, ROWS)
    seconds = 86_400 * days + rng.integers(600, 85_800, ROWS)  # a float rounds none into another day
    y = np.select([word == "T", word == "n.d."], [12, -12], depth / 10) + seconds % 86_400 / 40_000
    snow = np.where(word == "", depth.astype(str), word)
    frame = pl.DataFrame({"snow": snow, "timestamp": seconds * request.param, "y": y})
    frame.write_csv(path := tmp_path_factory.mktemp("words") / "rows.csv")
    model = deltarule.train(path, **OPTIONS)
    assert len(model.schema.inputs[0].words) == 2 and model.schema.inputs[1].unit == UNIX_TIME
    return path, frame[:SHOWN], seconds[:SHOWN], model


def check_words_matter(found, frame):
    for word, level in (("T", 13), ("n.d.", -11)):
        assert np.mean(found[frame["snow"].to_numpy() == word]) == pytest.approx(level, abs=1.5)


@pytest.mark.parametrize("by_text", [False, True])
@pytest.mark.parametrize("precision", ["double", "float", "int8"])
def test_c_names_each_word(written, tmp_path, precision, by_text):
    path, frame, seconds, model = written
    if precision != "double":
        model = deltarule.train(path, from_=model, budget="1MB", precision=precision)
    words = {word: f'net_value(NET_IN_SNOW, "{word}")' for word in CONSTANTS} if by_text else CONSTANTS
    found = run_c(model, tmp_path, [words.get(cell, cell) for cell in frame["snow"]], seconds)
    np.testing.assert_allclose(found, model.predict(path)[:SHOWN], atol=2e-4)
    check_words_matter(found, frame)


@pytest.mark.parametrize("precision", ["float", "int8"])
def test_a_student_learns_the_words(written, tmp_path, monkeypatch, precision):
    monkeypatch.setattr(search, "WORK", search.WORK / 24)
    path, frame, seconds, teacher = written
    model = deltarule.train(path, from_=teacher, budget="4KB", chip="m4f", precision=precision, threads=1)
    assert model.layers != teacher.layers
    found = run_c(model, tmp_path, [CONSTANTS.get(cell, cell) for cell in frame["snow"]], seconds)
    np.testing.assert_allclose(found, model.predict(path)[:SHOWN], atol=2e-4)
    check_words_matter(found, frame)


def test_c_takes_an_unknown_word_for_missing(written, tmp_path):
    *_, seconds, model = written
    unknown, missing = run_c(model, tmp_path, ['net_value(NET_IN_SNOW, "lost")', "NAN"], seconds[[0, 0]])
    assert unknown == missing


def run_c(model, folder, snows, seconds):
    model.export(folder / "net.h")
    number = "float" if model.device else "double"
    lines = [f'#include <stdio.h>\n#include "net.h"\nint main(void) {{ {number} x[2], y;']
    for snow, time in zip(snows, seconds, strict=True):
        lines += [f'x[0] = {snow}; x[1] = {time}; net_predict(x, &y); printf("%.9f ", y);']
    return np.array(compile_and_run(folder, {"main.c": "\n".join([*lines, "}"])}).split(), float)


@pytest.mark.parametrize("matrix", [False, True])
def test_onnx_lists_each_words_number_and_takes_the_files_times(written, tmp_path, matrix):
    pytest.importorskip("onnx")
    path, frame, _, model = written
    model.export(tmp_path / "net.onnx", matrix=matrix)
    runtime = session(tmp_path / "net.onnx")
    words = json.loads(runtime.get_modelmeta().custom_metadata_map["words"])["snow"]
    snow = np.array([words.get(cell, cell) for cell in frame["snow"]], float)
    feeds = {"snow": snow, "timestamp": frame["timestamp"].to_numpy().astype(float)}
    feeds = {"X": np.column_stack(list(feeds.values())).astype(np.float32)} if matrix else feeds
    found = runtime.run(None, feeds)[0][:, 0]
    np.testing.assert_allclose(found, model.predict(path)[:SHOWN], atol=0.02 if matrix else 1e-4)
    check_words_matter(found, frame)


def test_c_and_onnx_take_padding_for_a_missing_category(tmp_path):
    frame = pl.DataFrame({"event": ["Fog", "Rain", " "] * 20, "y": [1.5, 2.5, 9.5] * 20})
    model, cells = deltarule.train(frame, **OPTIONS), [" ", " ?", "\t"]
    expected = model.predict(pl.DataFrame({"event": cells}))
    model.export(tmp_path / "net.h")
    checks = " || ".join(f"!isnan(net_value(0, {json.dumps(cell)}))" for cell in cells)
    assert (
        compile_and_run(tmp_path, {"main.c": f'#include "net.h"\nint main(void) {{ return {checks}; }}\n'})
        == b""
    )
    model.export(tmp_path / "net.onnx")
    found = session(tmp_path / "net.onnx").run(None, {"event": np.array(cells, object)})[0]
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-4)


def test_the_header_and_the_summary_say_what_each_input_is_in(tmp_path):
    rows = range(40)
    frame = pl.DataFrame(
        {
            "runtime": [f"{80 + k} min" for k in rows],
            "share": [f"{k}%" for k in rows],
            "opens": [f"{k % 24}:{k:02}" for k in rows],
            "at": [f"2024-01-{1 + k % 28:02} 09:{k:02} EST" for k in rows],
            "y": [k / 7 for k in rows],
        }
    )
    model = deltarule.train(frame, **OPTIONS)
    model.export(tmp_path / "net.h")
    header = (tmp_path / "net.h").read_text(encoding="utf-8")
    for remark in ("in min", "a fraction: 50% is 0.5", "in seconds since midnight", "on the clock of EST"):
        assert f"{remark} */" in header
    for line in ("2 numbers: runtime (min), share (%)", "1 date: at (EST)", "1 time of day: opens"):
        assert line in repr(model)
