"""Training after the main thread has ended."""

import subprocess
import sys

import numpy as np
import pytest

import deltarule

PROGRAM = """
import atexit, sys, threading
import deltarule

def train():
    model = deltarule.train(sys.argv[1], threads=2, memory=0, **{options})
    print(model.predict([[0.5, 0.5]])[0])

{start}
"""
STARTS = {
    "thread": "threading.Thread(target=lambda: (threading.main_thread().join(), train())).start()",
    "atexit": "atexit.register(train)",
}


@pytest.mark.parametrize("options", [{}, {"method": "adam", "cycles": 5}], ids=["auto", "adam"])
@pytest.mark.parametrize("start", STARTS)
def test_the_model_is_the_same(start, options, tmp_path):
    x, path = np.random.default_rng(0).random((300, 2)), tmp_path / "rows.csv"
    np.savetxt(path, np.c_[x, np.sin(3 * x).sum(axis=1)], delimiter=",")
    expected = deltarule.train(path, threads=1, memory=0, **options).predict([[0.5, 0.5]])[0]
    program = PROGRAM.format(options=options, start=STARTS[start])
    result = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True, check=True)
    assert (result.stdout, result.stderr) == (f"{expected}\n", "")
