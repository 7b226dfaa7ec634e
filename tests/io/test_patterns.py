"""The book's pattern files and FANN's."""

import subprocess
import sys

import numpy as np
import pytest

from deltarule.data.schema import Schema
from deltarule.errors import DataError

pytestmark = pytest.mark.usefixtures("either_parser")

XOR = "0 0 0\n0 1 1\n1 0 1\n1 1 0\n"
XOR_ROWS = [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]
BOOK = "0.4 0.5 0.89           -0.4 -0.8\n0.23 0.8 -0.3          0.6 0.34\n"
BITMAPS = "1 1 1\n0 1 0\n1 0\n\n1 0 1\n1 1 1\n0 1\n\n0 0 1\n1 1 0\n0 1\n"


@pytest.mark.parametrize(
    "content",
    [
        XOR,
        XOR.replace("\n", " "),
        XOR.replace(" ", "\n"),
        XOR.replace(" ", "\t"),
        XOR.replace(" ", "\t").replace("\n", "\t", 1),
        XOR.replace(" ", "\xa0"),
        "0 0\n0\n0 1\n1\n1 0\n1\n1 1\n0\n",
        "0\n0 0 0 1\n1 1 0 1 1\n1 0\n",
        "0 0 0 0 1\n1 1 0 1 1\n1 0\n",
        "0 0 0 0 1 1\n1 0 1\n1 1 0\n",
        "# XOR\n0 0 0  # first\n0 1 1\n\n1 0 1\n1 1 0",
        "The exclusive or of two bits\n" + XOR,
        "4 2 1\n0 0\n0\n0 1\n1\n1 0\n1\n1 1\n0\n",
        "4 2 1\n" + XOR,
    ],
)
def test_lines_may_break_anywhere(read, content):
    found = read(content, ends=(2, 1))
    assert (found.rows, found.schema) == (XOR_ROWS, Schema.unnamed(2, 1))


@pytest.mark.parametrize(
    ("content", "shape"),
    [
        (BOOK, (2, 3, 2)),
        (BOOK.replace(".", ","), (2, 3, 2)),
        (BOOK.replace("          ", "\t"), (2, 3, 2)),
        ("1\t2\t\t3\t4\n5\t6\t\t7\t8\n", (2, 2, 2)),
        (BITMAPS, (3, 6, 2)),
        ("a b c u v\n" + BOOK, (2, 3, 2)),
        ("2 1 2\n.5\n1 0\n.7\n0 1\n", (2, 1, 2)),
        ("  1   5 3.5\n 10 100 4.5\n100  20 1.5\n", (3, 2, 1)),
        (" area  rooms  slope  price\n142.6      3 -1.125 4500.5\n100.1      2 10.125 3000.5\n", (2, 3, 1)),
        (" 142.6     3 -1.19 450.5\n 100.1     2 10.25 300.5\n", (2, 3, 1)),
        ("1.5     3 1 2.5\n" * 19 + "1.5 10000 1 3.5\n", (20, 3, 1)),
        ("  a   b     u   v\n1.5 2.5   0.1 0.2\n3.5 4.5   0.3 0.4\n", (2, 2, 2)),
        ("0.12 0.34   1 0\n0.56 0.78   0 1\n", (2, 2, 2)),
        ("1 2 3\n4 5\n6 7 8\n9 0\n", (2, 3, 2)),
        ("5 2 1\n3 4 7.5\n1 1 2\n", (3, 2, 1)),
    ],
)
def test_sizes_follow_from_the_layout(read, content, shape):
    found = read(content)
    assert (*found.inputs.shape, found.targets.shape[1]) == shape


def test_a_column_of_codes_stands_for_several_outputs(read):
    found = read("".join(f"{i}.5 {i % 5} {i % 4}\n" for i in range(12)), ends=(2, 4))
    assert (len(found.rows), found.schema.classes) == (12, (0, 1, 2, 3))


@pytest.mark.parametrize(
    ("content", "ends", "message"),
    [
        ("0 0 0\n0 1 1\n1 O 1\n1 1 0\n", (2, 1), "line 3, column 2: 'O' is not a number"),
        ("0 O 0\n0 1 1\n1 0 1\n1 1 0\n", (2, 1), "line 1, column 2"),
        ("0 0 0\n0 1 1 oops\n1 0 1\n1 1 0\n", (2, 1), "line 2, column 4"),
        ("0 0 0\n0 1 1\n1 0 1\n1 1 inf\n", None, "line 4, column 3"),
        ("0 0 0\n0 1 1\n1 0 1\n1 1\n", (2, 1), "line 4: the last pattern has only 2 of its 3"),
        ("0 0 0\n0 1\n1 0 1 1\n1 1 0\n", (2, 1), "line 2: 2 numbers where other lines have 3"),
        ("0 0\n0 1 1\n1 0 1\n1 1 0\n", None, "line 1: 2 numbers"),
        (BOOK.replace("0.5", "0.5 0.1"), (3, 2), "line 1: 6 numbers"),
        (BITMAPS.replace("1 0 1", "1 0 1 1"), (6, 2), "line 5: 4 numbers where other lines have 2 or 3"),
        ("0 0, 0\n0 1, 1\n1 0, 1\n1 1, 0\n", (2, 1), "line 1, column 2: '0,' is not.*same separator"),
        ("0 0|0\n0 1|1\n1 0|1\n1 1|0\n", (2, 1), "line 1, column 1: '0 0' is not.*same separator"),
        (
            "1 1\n0 0\n1 0\n\n1 1\n0 0\n\n" + "1 1\n0 0\n1 0\n\n" * 2,
            (4, 2),
            "line 5: 4 numbers before the next",
        ),
        (XOR, (3, 1), "3 numbers on a line, but a pattern for this network has 4"),
        ("5 2 1\n0 0\n0\n0 1\n1\n", None, "holds 2 patterns, but its first line says 5"),
    ],
)
def test_faults_are_named(read, content, ends, message):
    with pytest.raises(DataError, match=message):
        read(content, ends=ends)


@pytest.mark.parametrize(
    ("content", "ends", "note"),
    [
        (XOR.replace("\n", " "), None, "give --layers"),
        ("1 1\n0 0\n1 0\n\n" * 3, None, "give --layers"),
        ("0 0 0 0 1 1\n1 0 1 1 1 0\n", (2, 1), "each line was read as 2 patterns"),
        ("4 2 1\n" + XOR, None, "FANN's counts"),
    ],
)
def test_a_reading_that_may_surprise_is_noted(read, content, ends, note):
    assert note in read(content, ends=ends).notes[0]


@pytest.mark.parametrize(
    ("content", "line"),
    [("0 0\n0 1\n1\n", 3), ("0\n0 1\n1 1\n", 1), ("0 0\n1\n0 1\n", 2), ("0 0\n0\n0 1\n1\n1 1\n", 5)],
)
def test_the_odd_line_of_a_test_file_is_named(match, content, line):
    with pytest.raises(DataError, match=f"line {line}:"):
        match(content, Schema.unnamed(2, 1))


def test_free_stream_lifts_the_check(read):
    assert read(XOR, ends=(3, 1), free_stream=True).rows == [[0, 0, 0, 0], [1, 1, 1, 0], [1, 1, 1, 0]]


@pytest.mark.parametrize(
    ("content", "sizes", "rows", "has_targets"),
    [
        ("0 0\n0 1\n1 0\n", (2, 1), 3, False),
        (XOR, (2, 1), 4, True),
        ("4 2 1\n0 0\n0\n0 1\n1\n1 0\n1\n1 1\n0\n", (2, 1), 4, True),
        ("0 0\n0\n0 1\n1\n", (2, 1), 2, True),
        ("0 0 0 0 1 1 1 0 1", (2, 1), 3, True),
        ("0 0 0 1", (2, 1), 2, False),
        (BOOK, (3, 2), 2, True),
        (BITMAPS, (6, 2), 3, True),
        ("1 1 1\n0 1 0\n\n" * 4, (6, 2), 4, False),
        ("1 1 1\n0 1 0\n1 0 0\n\n" * 2, (6, 3), 2, True),
    ],
)
def test_a_test_file_may_hold_targets(match, content, sizes, rows, has_targets):
    found = match(content, Schema.unnamed(*sizes))
    assert (found.inputs.shape, found.targets is not None) == ((rows, sizes[0]), has_targets)
    assert not found.warnings


def test_an_ambiguous_test_file_is_inputs_and_says_so(match):
    found = match("0 0 0 0 1 1", Schema.unnamed(2, 1))
    assert len(found.inputs) == 3
    assert "inputs alone" in found.warnings[0]


@pytest.mark.parametrize("content", ["1 2 3 4 5\n" * 6, "2 3 1\n1 2 3\n1\n4 5 6\n0\n"])
def test_a_test_file_for_another_network_is_refused(match, content):
    with pytest.raises(DataError, match=r"numbers on a line|but the model has 2 and 1"):
        match(content, Schema.unnamed(2, 1))


@pytest.mark.parametrize("seed", range(15))
def test_any_stream_in_any_chunks(read, cut, seed):
    random = np.random.default_rng(seed)
    inputs, outputs = int(random.integers(3, 30)), int(random.integers(1, 4))
    table = random.normal(size=(random.integers(20, 40), inputs + outputs))
    gaps = random.choice([" ", "  ", "\t", "\n", " \r\n", "\n\n"], table.size)
    cut(int(random.integers(50, 2000)), polars=bool(seed % 2))
    content = "".join(f"{number!r}{gap}" for number, gap in zip(table.ravel().tolist(), gaps, strict=True))
    assert read(content, ends=(inputs, outputs), memory=seed % 3).rows == table.tolist()


def test_standard_input_is_read_without_heavy_imports():
    script = """
import sys
from deltarule.data.dataset import read_training
from deltarule.settings.reading import Reading, Roles
print(read_training("-", reading=Reading(), roles=Roles()).rows)
print(read_training([[0, 1], [1, 1]], ["a", "b"], reading=Reading(), roles=Roles()).rows)
print({"polars", "pandas"} & set(sys.modules))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], input=XOR, text=True, capture_output=True, check=True
    )
    assert done.stdout.split() == ["4", "2", "set()"]
