"""From a CSV file to a model (one cycle) and to predictions, against pandas with scikit-learn."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from common import duration, heading, row, teacher_data

from deltarule.cli.warm_up import compile_everything

INPUTS, CLASSES, PIECE = 20, 5, 60_000  # a piece of this many rows is about 10 MB
TRAIN = "train data.csv --method adam --hidden 100 --activation relu --batch 200 --cycles 1 --validation 0"
TEST = "test data.csv --output answers.csv"

# The peer reads float32 with pandas' fastest engine, and writes the same columns through Polars.
PEER = """
import pickle, warnings, pandas as pd
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
warnings.simplefilter("ignore")
table = pd.read_csv("data.csv", engine="pyarrow", dtype={f"x{i}": "float32" for i in range(20)})
y, x = table.pop("label").to_numpy(), table.to_numpy()
"""
PEER_TRAIN = (
    PEER
    + """
model = make_pipeline(StandardScaler(copy=False), MLPClassifier(max_iter=1)).fit(x, y)
pickle.dump(model, open("model.pickle", "wb"))
"""
)
PEER_TEST = (
    PEER
    + """
import polars as pl
chances = pickle.load(open("model.pickle", "rb")).predict_proba(x)
print((chances.argmax(axis=1) == y).mean())
pl.DataFrame(chances).insert_column(0, pl.Series("label", chances.argmax(axis=1))).write_csv("answers.csv")
"""
)
TIMED = "import time, polars as pl; {}; began = time.perf_counter(); {}; print(time.perf_counter() - began)"
PARSE = TIMED.format(
    "from deltarule.data.dataset import *", "read_training('data.csv', reading=Reading(), roles=Roles())"
)
# A small process in between, since a direct child would start from this one's peak of memory.
MEASURE = """
import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
BARE_POLARS = TIMED.format("pass", "pl.read_csv('data.csv')")


def write(path, pieces):
    x, scores = teacher_data(PIECE, INPUTS, CLASSES)
    table = pl.DataFrame(x, [f"x{i}" for i in range(INPUTS)]).with_columns(label=np.argmax(scores, axis=1))
    header, body = table.write_csv(float_precision=5).encode().split(b"\n", 1)
    with path.open("wb") as stream:
        stream.writelines([header + b"\n", *[body] * pieces])
        os.fsync(stream.fileno())
    return path.stat().st_size / 1e6


def python(folder, *words, rounds):
    """The least seconds, the peak of resident megabytes, and what was printed."""
    results = []
    for _ in range(rounds):
        began = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, "-c", MEASURE, *words], cwd=folder, stdout=subprocess.PIPE
        ) as child:
            *printed, peak = child.stdout.read().splitlines()
        assert child.returncode == 0
        results.append(
            (time.perf_counter() - began, int(peak) / (1e6 if sys.platform == "darwin" else 1e3), printed)
        )
    return min(results)


def main(_folder):
    heading("File", "Task", "deltarule", "Peak", "Peer", "Peak", "Ratio")
    compile_everything()
    rates = []
    for pieces, rounds in (1, 5), (100, 1), (500, 1):
        with tempfile.TemporaryDirectory() as folder:
            size = write(Path(folder, "data.csv"), pieces)
            for task, command, script in ("train", TRAIN, PEER_TRAIN), ("test", TEST, PEER_TEST):
                ours = python(folder, "-m", "deltarule", *command.split(), rounds=rounds)
                cells = ["", "", ""]
                if size < 2000:  # the peer holds the whole table
                    peer = python(folder, "-c", script, rounds=rounds)
                    cells = [duration(peer[0]), f"{peer[1]:,.0f} MB", f"{peer[0] / ours[0]:.1f}×"]
                row(f"{size:,.0f} MB", task, duration(ours[0]), f"{ours[1]:.0f} MB", *cells)
            if size < 2000:
                ours, bare = (
                    size / float(python(folder, "-c", code, rounds=2)[2][0]) for code in (PARSE, BARE_POLARS)
                )
                rates.append(
                    f"{size:,.0f} MB is parsed at {ours:.0f} MB/s; bare Polars reads {bare:.0f} MB/s."
                )
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, "data.csv"), 167)
        seconds, peak, _ = python(folder, "-m", "deltarule", "train", "data.csv", rounds=1)
        rates.append(f"{167 * PIECE:,} rows with no options take {duration(seconds)} and {peak:.0f} MB.")
    print("", *rates, sep="\n")
