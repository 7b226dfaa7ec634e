"""What a default model is used for after training: at a usual size, and with ten times each dimension."""

import tempfile
import warnings
from pathlib import Path

import polars as pl
from common import duration, heading, row, teacher_data, timed
from files import python

import deltarule

SIZES = (2000, 20, 1), (2000, 20, 5), (20_000, 20, 5), (2000, 200, 5), (2000, 20, 50), (300, 20_000, 1)


def measure(folder, rows, inputs, outputs):
    x, scores = teacher_data(rows, inputs, outputs)
    y, task = (scores[:, 0], "regress") if outputs == 1 else (scores.argmax(axis=1), "classify")
    model, path = deltarule.train(x[:2000], y[:2000], task=task, cycles=3), folder / "weights.dat"
    calls = {
        "gradient": lambda: model.gradient(x),
        "importance": lambda: model.importance(x),
        "explain": lambda: model.explain(x),
        "Intervals": outputs == 1 and (lambda: model.predict_interval(x)),
        "save": lambda: model.save(path),
        "load": lambda: deltarule.load(path),
        "C": lambda: model.export(folder / "net.h"),
        "Python": lambda: model.export(folder / "net.py"),
        "ONNX": lambda: model.export(folder / "net.onnx"),
    }
    cells = {name: duration(timed(call)[0]) if call else "" for name, call in calls.items()}
    pl.DataFrame(x, model.inputs).with_columns(pl.Series(model.targets[0], y)).write_csv(folder / "rows.csv")
    seconds, peak, _ = python(folder, "-m", "deltarule", "report", "rows.csv", rounds=1)
    return cells | {
        "Report": f"{duration(seconds)}, {peak:.0f} MB",
        "File": f"{path.stat().st_size / 1e6:.1f} MB",
    }


def main(_folder):
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        heading("Rows × inputs × outputs", *measure(Path(folder), 300, 2, 1))  # which also imports everything
        for size in SIZES:
            row(" × ".join(f"{count:,}" for count in size), *measure(Path(folder), *size).values())
