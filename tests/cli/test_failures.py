"""A failure is one line and a status, and leaves every file as it was."""

import re
from pathlib import Path

import pytest

from deltarule.cli.main import main

BOOK = "train bad --method backprop --layers 2,3,1"


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    ("line", "bad", "status", "complaint"),
    [
        ("train absent.dat", "", 1, "absent.dat"),
        ("train bad", "", 1, "bad.*(empty|no )"),
        (BOOK, "0 0 0\n0 one 1\n1 0 1\n1 1 0\n", 1, "bad, line 2, column"),
        (BOOK, "0 0 0\n0 1 1\n1 0\n", 1, "bad, line 3"),
        ("test bad", "0 0\n0 1\n1\n", 1, "bad, line 3"),
        ("test --model absent.dat", "", 1, "absent.dat"),
        ("test --model bad", "", 1, "bad is empty"),
        ("test --model bad", '{"format": "deltarule", "version": 1, "lay', 1, "bad is damaged"),
        ("show --model bad", '{"format": "deltarule", "version": 99}', 1, "newer"),
        ("train --layers 2,99999999999,1", "", 2, "--layers"),
        ("train --layers 2,90000,90000,1", "", 2, "limit"),
        ("train --method backprop --rate 1e30 --activation relu", "", 1, r"diverged in cycle \d+.*--rate"),
        ("train --method adam --momentum 0.5", "", 2, "cannot use --momentum"),
        ("train --output training.dat", "", 2, "also used"),
        ("train --output ./weights.dat", "", 2, "also used"),
        ("train --model training.dat", "", 2, "also used"),
        ("train --validation bad --output bad", "0 0 0", 2, "also used"),
        ("train --from weights_initial.dat --output weights_initial.dat", "", 2, "also used"),
        ("train --output absent/output.dat", "", 1, "folder does not exist"),
        ("train - --output o.csv", "", 2, "pipe"),
        ("train --resume", "", 1, "no run to resume"),
        ("test --output test.dat", "", 2, "also used"),
        ("train --model bad", "a,b\n1,2\n", 2, "bad exists and is not a model"),
        ("tune training.dat --model bad", "a,b\n1,2\n", 2, "bad exists and is not a model"),
        ("test --output weights_initial.dat", "", 2, "holds a model"),
        ("report --output weights_initial.dat", "", 2, "holds a model"),
        ("export weights_initial.dat --format c", "", 2, "holds a model"),
        ("test --interval 90", "", 2, "--interval must be"),
        ("test --threshold 1.5", "", 2, "--threshold must be"),
        ("test --output -", "", 2, "standard input only"),
        ("test --output weights.dat", "", 2, "also used"),
        ("export weights.dat --format book", "", 2, "also used"),
        ("report --output weights.dat", "", 2, "also used"),
        ("report bad", "0 0 0\n1e308 1 1\n", 1, "bad has numbers beyond"),
        ("show --rate 0.5", "", 2, "goes with --trace"),
        ("show --trace test.dat", "", 1, "no targets"),
        ("show --trace training.dat --row 5", "", 2, "has 4 patterns"),
        ("train --cycels 5", "", 2, "--cycels.*train --help"),
        ("learn", "", 2, "learn"),
        ("train 'a\x1b[2J\nb'", "", 1, r"a\\x1b\[2J\\nb"),
    ],
)
def test_failure(run, book, line, bad, status, complaint):
    book("xor")
    Path("bad").write_text(bad)
    before = files()
    result = run(line + " --json")
    assert (result.status, result.out, result.err.count("\n")) == (status, "", 1)
    assert re.search(complaint, result.err)
    assert files() == before


def test_a_closed_standard_input(run, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", None)
    assert main(["train", "-"]) == 1
    assert "standard input is closed" in capsys.readouterr().err


@pytest.mark.parametrize(("old", "new", "status"), [('"vine"', "0.5", 1), ('"plants.csv"', r'"\u0000"', 0)])
def test_a_model_edited_by_hand(run, plants, old, new, status):
    assert run("train plants.csv --method backprop --cycles 1").status == 0
    model = Path("weights.dat")
    model.write_text(model.read_text().replace(old, new))
    result = run("export net.py")
    assert (result.status, "is damaged" in result.err) == (status, bool(status))


@pytest.mark.parametrize(
    "line", ["train --resume --output", "test --output", "report test.dat --output", "export --format c"]
)
def test_nothing_writes_over_the_models_own_data(run, book, line):
    book("xor")
    assert run("train --method backprop --cycles 2").status == 0
    before = files()
    assert run(f"{line} training.dat").status == 2 and files() == before


@pytest.mark.parametrize(
    ("error", "status", "complaint"),
    [(MemoryError, 1, "out of memory"), (KeyboardInterrupt, 130, "interrupted"), (KeyError, 1, "KeyError")],
)
def test_trouble_while_answering(run, book, monkeypatch, error, status, complaint):
    def fail(*_):
        raise error

    book("xor")
    before = files()
    monkeypatch.setattr("deltarule.api.model.Model.answer", fail)
    result = run("test")
    assert (result.status, result.err.count("\n"), files()) == (status, 1, before)
    assert complaint in result.err
