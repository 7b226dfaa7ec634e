"""Whole processes: help, XOR, and the first run's compilation."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from common import duration, heading, race, row, timed

XOR = "x, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]\n"
OURS = XOR + "import deltarule\nassert list(deltarule.train(x, y).predict(x)) == y"
THEIRS = XOR + (
    "from sklearn.neural_network import MLPClassifier\n"
    "assert list(MLPClassifier(solver='lbfgs', random_state=0).fit(x, y).predict(x)) == y"
)


def main(_folder):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "training.dat").write_text("0 0 0\n0 1 1\n1 0 1\n1 1 0\n")
        environment = os.environ | {"NUMBA_CACHE_DIR": folder}

        def python(*words):
            return lambda: subprocess.run(
                [sys.executable, *words], cwd=folder, env=environment, check=True, capture_output=True
            )

        train = ("-m", "deltarule", "train")
        first = timed(python(*train))[0]
        times = race(
            {
                "`deltarule --help`": python("-m", "deltarule", "--help"),
                "XOR, `deltarule train`": python(*train),
                "XOR, `deltarule train --method backprop`": python(*train, "--method", "backprop"),
                "XOR, a script with deltarule": python("-c", OURS),
                "XOR, the script with scikit-learn": python("-c", THEIRS),
            },
            rounds=7,
        )
    heading("Run", "Time", "Of scikit-learn's")
    peer = times["XOR, the script with scikit-learn"][0]
    for name, (seconds, _) in times.items():
        row(name, duration(seconds), f"{seconds / peer:.2f}" if "XOR" in name else "")
    row("The first run, which compiles every kernel", duration(first), "")
