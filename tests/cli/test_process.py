"""What needs a process of its own: pipes, signals and a terminal."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pytest

import deltarule

COMMAND = [sys.executable, "-m", "deltarule"]
ENDLESS = "train --method backprop --layers 2,5,1 --momentum 0.5 --cycles 1000000000"
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and a pseudo-terminal")


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "train", "-h"], capture_output=True
    )
    assert b"--momentum" in done.stdout and b"argparse" in done.stderr
    assert not any(name in done.stderr for name in (b"numpy", b"numba", b"polars"))


def test_the_warm_up_leaves_no_kernel_for_a_default_run_to_compile(plants):
    script = """
import numpy as np, deltarule
from deltarule.cli.warm_up import compile_everything
from deltarule.engine.simd.cache import KernelCache

compile_everything()
KernelCache.load_overload = None  # asking for another kernel now fails
x = np.random.default_rng(0).uniform(-1, 1, (100, 2))
smooth = deltarule.train(x, x[:, 0] * x[:, 1], cycles=30)
assert smooth.record.plan.method == "lm"
smooth.predict_interval(x), smooth.explain(x[:2]), smooth.gradient(x)
deltarule.train("plants.csv", cycles=2).predict("plants.csv")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_table_without_text_does_not_import_scipys_sparse_matrices(plants):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "train", "plants.csv", "--cycles", "1"]
    assert b"scipy.sparse" not in subprocess.run(command, capture_output=True, check=True).stderr


def test_piped_answers(book):
    book("xor")
    for answers in b"1 0.05 0.5 5000 3 2 5 1\n", b"0 3 2 5 1\n":
        subprocess.run(COMMAND, input=answers, capture_output=True, check=True)
    assert [round(float(line)) for line in Path("output.dat").read_text().splitlines()[3::5]] == [0, 1, 1, 0]


def test_a_narrow_encoding_and_a_closed_pipe(run):
    Path("t.csv").write_text("温度,y\n1,0.5\n2,0.7\n3,0.1\n", encoding="utf-8")
    assert run("train t.csv --method backprop --hidden 200,200 --cycles 0").status == 0
    narrow = os.environ | {"PYTHONIOENCODING": "cp437"}
    with subprocess.Popen([*COMMAND, "show", "--weights"], stdout=PIPE, stderr=PIPE, env=narrow) as process:
        assert rb"\u6e29" in process.stdout.read(200)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@posix
def test_answers_are_added_to_a_log(book):
    book("xor")
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        subprocess.run([*COMMAND, "test", "--output", "/dev/stdout"], stdout=log, check=True)
    text = Path("log").read_text()
    assert text.startswith("earlier\nfor input vector:") and text.index("Tested") > text.rindex("-----")


class Terminal:
    def __init__(self, line):
        self._ours, theirs = os.openpty()
        pytest.importorskip("termios").tcsetwinsize(theirs, (24, 120))
        self.process = subprocess.Popen([*COMMAND, *line.split()], stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    def expect(self, text, answer=None):
        import select

        seen = b""
        while text.encode() not in seen:
            assert select.select([self._ours], [], [], 90)[0], seen
            seen += os.read(self._ours, 1)
        if answer is not None:
            os.write(self._ours, answer.encode() + b"\n")


@posix
def test_the_dialogue_offers_defaults_and_asks_again(book):
    book("xor")
    with Terminal("") as terminal:
        terminal.expect("[1]: ", "")
        terminal.expect("[0.05]: ", "small 0.9")
        terminal.expect("Try again")
        for offer in (
            "[0.05]",
            "[0.5]",
            "[5000]",
            "[3]",
            "(inputs) [2]",
            "[5]",
            "(outputs) [1]",
            "[0]",
            "[0.5]",
        ):
            terminal.expect(offer + ": ", "")
        terminal.expect("training error, ")  # the learning curve
        terminal.expect("deltarule train --method backprop --layers 2,5,1 --rate 0.5 --tolerance 0.05")
        assert terminal.process.wait(30) == 0


@posix
def test_ctrl_c_saves_a_run_that_resumes_exactly(run, book):
    book("xor")
    with Terminal(ENDLESS) as terminal:
        terminal.expect(", error")  # in the progress bar
        terminal.process.send_signal(signal.SIGINT)
        sent = time.monotonic()
        terminal.expect("deltarule train --resume")
        assert time.monotonic() - sent < 1
        terminal.expect("Saved")
        assert terminal.process.wait(30) == 130
    cycles = deltarule.load().record.cycles + 10
    assert run(f"train --resume --cycles {cycles}").status == 0
    assert run(f"{ENDLESS} --cycles {cycles} --model unbroken").status == 0
    resumed, unbroken = (deltarule.load(path).networks[0].packed() for path in ("weights.dat", "unbroken"))
    np.testing.assert_array_equal(resumed, unbroken)


@posix
@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM"])
def test_a_killed_run_leaves_the_files_alone(run, book, name):
    book("xor")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with Terminal(ENDLESS) as terminal:
        terminal.expect(", error")
        terminal.process.send_signal(signal.Signals[name])
        assert terminal.process.wait(30) != 0
    assert {path: path.read_bytes() for path in Path().iterdir()} == before | {
        Path("weights.dat.checkpoint"): b""
    }
    resumed = run("train --resume")
    assert resumed.status == 1 and "before its first checkpoint" in resumed.err
