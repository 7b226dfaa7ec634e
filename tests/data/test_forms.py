"""Any table, in any form, cut into blocks of any size, reads back the same."""

import csv
import errno
import gzip
import io
import tempfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from deltarule.data import dataset
from deltarule.data.dataset import read_training
from deltarule.errors import DataError, WriteError
from deltarule.io import limits
from deltarule.settings.reading import Reading, Roles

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


def workbook(**sheets):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i, 0, row)
    return out.getvalue()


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
        cut(int(random.integers(100, 3000)), polars=any(source is form for form in forms) or random.random() < 0.6)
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


def test_what_first_appears_on_the_last_line(read, cut):
    cut(2000)
    found = read("a,b,c,y\n" + "1,,x,u\n2,,x,v\n" * 2000 + "3,2.5,z,w\n", memory=0)
    assert found.rows[-1] == [3, 2.5, 1, 2]
    assert found.class_counts.tolist() == [2000, 2000, 1]


@pytest.mark.parametrize("memory", [0, 64])
def test_spans_and_the_sample(monkeypatch, memory):
    monkeypatch.setattr(dataset, "_SAMPLE_ROWS", (10, 100))
    table = np.arange(3000.0).reshape(-1, 3)
    with read_training(table, reading=Reading(memory=memory), roles=Roles()) as data:
        block = data.take([(998, 1000), (5, 5), (3, 4)])
        assert np.hstack(block[:2]).tolist() == table[[998, 999, 3]].tolist()
        assert block.inputs.flags.c_contiguous
        assert (data.sample.inputs[:, 0] // 30).tolist() == list(range(100))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_float_array_is_not_copied(read, dtype):
    inputs = np.arange(12, dtype=dtype).reshape(4, 3)
    found = read(inputs, [0.5, 1, 2, 3], memory=0)
    assert np.shares_memory(found.inputs, inputs)
    assert found.fingerprint == read(inputs.tolist(), [0.5, 1, 2, 3]).fingerprint
    assert found.fingerprint != read(inputs, [0.5, 1, 2, 4]).fingerprint


def test_a_full_disk(read, monkeypatch):
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", Full)
    with pytest.raises(WriteError, match="No space left"):
        read("a,y\n1,2\n3,4\n", memory=0)


def test_sheets(read):
    table = [[], [None, "Prices"], [None, "a", "y"], *([None, i, i / 3] for i in range(20))]
    content = workbook(Notes=[["Exported in May"]], Data=table, Other=[["b", "z"], [1, 1e-12], [2, "?"]])
    found = read(content)
    assert found.names == ["a", "y"]
    assert found.targets[:, 0] == pytest.approx(np.arange(20) / 3, rel=1e-15)
    assert read(content, sheet="other").rows == [[1, 1e-12]]
    with pytest.raises(DataError, match="no sheet 'x'; it has 'Notes'"):
        read(content, sheet="x")
    with pytest.raises(DataError, match=r"row 5, column 2 \(y\)"):
        read(workbook(Data=[[], ["a", "y"], [1, 0.5], [2, 1.5], [3, "soon"], [4, 2.5]]))


def test_workbooks_past_the_limits(read, monkeypatch):
    with pytest.raises(DataError, match="spans over"):
        read(workbook(Data=[["a", "y"], *[[]] * 9000, [None] * 9000 + [1]]))
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 1000)
    with pytest.raises(DataError, match="unpacks to over"):
        read(workbook(Data=[["a", "y"], [1, 2]]))


@pytest.mark.parametrize("pack", [parquet, lambda frame: workbook(data=frame.rows())])
def test_a_binary_file_cut_short(read, pack):
    with pytest.raises(DataError, match=r"cannot be read|not a readable"):
        read(pack(pl.DataFrame({"a": [1, 2], "y": [3, 4]}))[:-30])


def test_typed_dates_are_left_out(read):
    frame = pd.DataFrame({"at": pd.date_range("2024-01-01", periods=3, tz="UTC"), "x": [1, 2, 4], "y": 0.5})
    frame["lasted"] = pd.to_timedelta([1, 2, 3], "h")
    typed = pl.DataFrame(frame.to_dict("list"))
    for source in (frame, typed):
        assert dict(read(source, target="y").schema.left_out) == dict.fromkeys(
            ["at", "lasted"], "dates or times"
        )
