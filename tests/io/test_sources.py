"""Any table, in any form, cut into blocks of any size, reads back the same."""

import csv
import errno
import gzip
import io
import multiprocessing
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from data.fixtures import workbook

from deltarule.errors import DataError, WriteError

WORDS = ["alpha", "beta gamma", "né, dit", 'a "b"', "x;y", "€uro"]


def random_table(random):
    """Columns by name, and the raw numbers that they should become."""
    rows, columns, raw = int(random.integers(20, 60)), {}, []
    kinds = [
        *random.choice(["real", "whole", "text"], random.integers(1, 6)),
        random.choice(["real", "text"]),
    ]
    for j, kind in enumerate(kinds):
        if kind == "text":
            values = random.choice(WORDS, rows).tolist()
        elif kind == "whole":
            values = random.integers(-5000, 5000, rows).tolist()
        else:
            values = [float(f"{v:.12g}") for v in random.normal(size=rows) * 10.0 ** random.integers(-9, 9)]
        if j < len(kinds) - 1 and random.random() < 0.5:
            values = [None if random.random() < 0.2 else value for value in values]
        labels = sorted(set(values) - {None})
        raw.append([np.nan if v is None else labels.index(v) if kind == "text" else v for v in values])
        columns[f"{kind} {j}"] = values
    return columns, np.array(raw, float).T


def as_text(columns, random):
    separator = str(random.choice([",", ";", "\t", "|", " "]))
    decimal = "," if separator == ";" and random.random() < 0.5 else "."
    missing = "NA" if separator == " " else str(random.choice(["", "?", "NA", "n/a"]))

    def cell(value):
        return (
            missing
            if value is None
            else value
            if isinstance(value, str)
            else repr(value).replace(".", decimal)
        )

    out = io.StringIO()
    ending, quoting = (
        random.choice(["\n", "\r\n", "\r"]),
        int(random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    )
    writer = csv.writer(out, delimiter=separator, lineterminator=str(ending), quoting=quoting)
    writer.writerow(columns)
    for row in zip(*columns.values(), strict=True):
        writer.writerows([[]] * (random.random() < 0.05) + [map(cell, row)])
    content = out.getvalue().encode(random.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return gzip.compress(content) if random.random() < 0.3 else content


def parquet(frame):
    out = io.BytesIO()
    frame.write_parquet(out, row_group_size=16)
    return out.getvalue()


@pytest.mark.parametrize("seed", range(25))
def test_any_table_in_any_form_and_block_size(read, match, cut, seed):
    random = np.random.default_rng(seed)
    columns, raw = random_table(random)
    frame = pl.DataFrame(columns)
    first = read(frame)
    forms = [
        frame.lazy(),
        pd.DataFrame(columns),
        parquet(frame),
        workbook(data=[frame.columns, *frame.rows()]),
    ]
    for source in [*forms, *(as_text(columns, random) for _ in range(5))]:
        cut(
            int(random.integers(100, 3000)),
            polars=any(source is form for form in forms) or random.random() < 0.6,
        )
        found = read(source, memory=int(random.integers(2)))
        np.testing.assert_array_equal(found.rows, raw)
        np.testing.assert_array_equal(found.extent.lowest, np.nanmin(raw[:, :-1], axis=0))
        np.testing.assert_array_equal(found.extent.has_missing, np.isnan(raw[:, :-1]).any(axis=0))
        assert (found.schema, found.fingerprint) == (first.schema, first.fingerprint)
        np.testing.assert_array_equal(match(source, first.schema).inputs, raw[:, :-1])


@pytest.mark.parametrize("size", [7, 64, 1000])
def test_a_quoted_cell_may_span_chunks(read, cut, size):
    cut(size)
    found = read("a,y\n" + '"one\ntwo",1.5\nthree,2.5\n' * 5)
    assert (found.schema.inputs[0].labels, len(found.rows)) == (("one two", "three"), 10)


def test_a_full_disk(read, monkeypatch):
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", Full)
    with pytest.raises(WriteError, match="No space left"):
        read("a,y\n1,2\n3,4\n", memory=0)


@pytest.mark.parametrize("pack", [parquet, lambda frame: workbook(data=frame.rows())])
def test_a_binary_file_cut_short(read, pack):
    with pytest.raises(DataError, match=r"cannot be read|not a readable"):
        read(pack(pl.DataFrame({"a": [1, 2], "y": [3, 4]}))[:-30])


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_forked_child_reads_text_and_refuses_polars(read, match):
    frame = pl.DataFrame({"a": [1, 2], "y": [0.5, 0.7]})
    schema = read(frame).schema

    def child():
        assert match("a\tb\n3\t4\n", schema).first == [3]
        for source in (frame, content):
            with pytest.raises(DataError, match="spawn"):
                match(source, schema)

    content = parquet(frame)
    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(30)
    assert process.exitcode == 0


UNDER_A_FORK_SERVER = """
import multiprocessing
import polars as pl
from deltarule.errors import DataError
from deltarule.io.frames import open_in_memory
from deltarule.settings.reading import Reading

def total():
    try:
        table = open_in_memory(pl.DataFrame({"a": [1, 2]}), "the {}", Reading())
        print(sum(batch.numbers.sum() for batch in table.batches([0], set())), flush=True)
    except DataError:
        print("refused", flush=True)

def run(method, target):
    process = multiprocessing.get_context(method).Process(target=target)
    process.start()
    process.join(60)
    process.kill()

def child():
    total()
    run("fork", total)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.parametrize(
    ("on_import", "said"), [("", "3.0"), ("pl.Series([2, 1]).to_frame('a').sort('a')", "refused")]
)
def test_a_fork_servers_child_takes_polars_unless_the_server_ran_it(tmp_path, on_import, said):
    (tmp_path / "work.py").write_text(UNDER_A_FORK_SERVER + on_import)
    main = "import work; work.multiprocessing.set_forkserver_preload(['work'])"
    main += "; work.run('forkserver', work.child)"
    done = subprocess.run(
        [sys.executable, "-c", main], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stdout.split() == [said, "refused"], done.stderr
