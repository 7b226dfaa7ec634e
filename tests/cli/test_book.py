"""The original program's runs, its dialogue, and the examples."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import deltarule

EXAMPLES = Path(__file__).parents[2] / "examples"
RUNS = {"one-cycle": ("--cycles 1", 1), "five-layers": ("--cycles 10", 10), "xor": ("--tolerance 0.05", 530)}


@pytest.mark.parametrize("name", RUNS)
def test_training_reaches_the_originals_weights(run, book, name):
    book(name)
    stop, cycles = RUNS[name]
    facts = run(
        f"train --from weights_initial.dat --model m --method backprop --rate 0.5 {stop} --json"
    ).facts
    assert facts["cycles"] == cycles
    ours, theirs = (deltarule.load(path).networks[0].packed() for path in ("m", "weights.dat"))
    np.testing.assert_allclose(ours, theirs, atol=1e-4)
    assert Path("output.dat").read_text().splitlines()[4] == "expected output vector is:"


@pytest.mark.parametrize("name", RUNS)
def test_output_is_the_originals_byte_for_byte(run, book, name):
    book(name)
    assert run("test --output ours.dat").status == 0
    assert Path("ours.dat").read_bytes() == Path("output.dat").read_bytes()


def test_export_gives_the_originals_file_back(run, book):
    book("xor")
    assert run("export again.dat --format book --json").facts["multiplications"] == 15
    assert Path("again.dat").read_bytes() == Path("weights.dat").read_bytes()


def test_the_books_example_is_learnt_by_default(run):
    shutil.copytree(EXAMPLES / "book", ".", dirs_exist_ok=True)
    assert run("train").status == run("test --output o.csv").status == 0
    answers = np.loadtxt("o.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(answers, [[-0.4, -0.8], [0.6, 0.34]], atol=0.02)


def test_noisy_letters_are_recognised(run):
    shutil.copytree(EXAMPLES / "letters", ".", dirs_exist_ok=True)
    assert run("train --method backprop --layers 35,12,6 --rate 0.5 --tolerance 0.02").status == 0
    assert run("test --json").facts["patterns"] == 6
    assert run("test noisy.dat --json").facts["accuracy"] > 0.8


@pytest.mark.parametrize("more", ["", "0.3", "0.3\n0.25"])
def test_the_dialogue_prints_a_command_that_does_the_same(run, book, more):
    book("xor")
    command = run("", f"1 0.05\n\n0.5 5000 3\n2 5 1 {more}\n").out.splitlines()[-1]
    assert ("--momentum 0.3" in command, "--hidden-rate 0.25" in command) == ("0.3" in more, "0.25" in more)
    assert run(command.replace("deltarule", "") + " --model again").status == 0
    asked, typed = (deltarule.load(path).networks[0].packed() for path in ("weights.dat", "again"))
    np.testing.assert_array_equal(asked, typed)


@pytest.mark.parametrize(
    ("typed", "status", "complaint"),
    [
        ("", 2, "ended before the mode"),
        ("2", 2, "the mode must be"),
        ("1 0,05", 2, "error tolerance must be"),
        ("1 0.05 0.5 100 3 2 5", 2, "size of layer 3"),
        ("1 0.05 0.5 100 3 2 99999999999 1", 2, "size of layer 2 must be"),
        ("0 3 2 5 1 1", 2, "too many"),
        ("0 3 2 4 1", 1, "has layers 2,5,1, not 2,4,1"),
    ],
)
def test_bad_piped_answers_get_one_line(run, book, typed, status, complaint):
    book("xor")
    result = run("", typed)
    assert (result.status, result.out, result.err.count("\n")) == (status, "", 1)
    assert complaint in result.err
