"""Reading a source whole, and making sources, for the tests of io and data."""

import io
from dataclasses import fields
from types import SimpleNamespace

import numpy as np
import pytest
import xlsxwriter

from deltarule.data import store
from deltarule.data.dataset import read_training
from deltarule.data.matching import read_like
from deltarule.io import table
from deltarule.io.fork import Fork
from deltarule.io.text import lines as text
from deltarule.settings.reading import Reading, Roles


def csv(**columns):
    rows = zip(*columns.values(), strict=True)
    quoted = ([f'"{cell}"' if "," in str(cell) else str(cell) for cell in row] for row in [columns, *rows])
    return "".join(",".join(row) + "\n" for row in quoted)


def beside(name, values):
    """A table with this column, one more input and a target."""
    return csv(**{name: values, "x": np.arange(len(values)) / 7, "y": np.arange(len(values)) / 3})


def workbook(finish=None, **sheets):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True, "default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i, 0, row)
        if finish:
            finish(sheet)
    return out.getvalue()


def _group(kind, options):
    return kind(**{f.name: options.pop(f.name) for f in fields(kind) if f.name in options})


@pytest.fixture
def saved(tmp_path):
    """Text or bytes become a file's path; any other source is passed on."""

    def save(content):
        if not isinstance(content, str | bytes):
            return content
        path = tmp_path / "data.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    """Everything that read_training finds."""

    def read(source, y=None, **options):
        groups = {"reading": _group(Reading, options), "roles": _group(Roles, options)}
        with read_training(saved(source), y, **groups, **options) as data:
            block = data.take([(0, data.rows)])
            return SimpleNamespace(
                **block._asdict(),
                rows=np.hstack([block.inputs, block.targets]).tolist(),
                schema=data.schema,
                names=[column.name for column in data.schema.inputs + data.schema.targets],
                column=data.schema.inputs[0],
                first=block.inputs[:, 0].tolist(),
                notes=data.notes,
                warnings=data.warnings,
                fingerprint=data.fingerprint,
                extent=data.input_extent,
                class_counts=data.class_counts,
            )

    return read


@pytest.fixture
def match(saved):
    """Everything that read_like finds."""

    def match(source, schema, **options):
        with read_like(saved(source), schema, reading=_group(Reading, options), **options) as matched:
            blocks = list(matched)
        return SimpleNamespace(
            inputs=np.concatenate([block.inputs for block in blocks]),
            first=[value for block in blocks for value in block.inputs[:, 0].tolist()],
            texts=[row for block in blocks if block.texts is not None for row in block.texts.tolist()],
            targets=np.concatenate([block.targets for block in blocks]) if matched.has_targets else None,
            kept=[row for block in blocks if block.kept is not None for row in block.kept.rows()],
            warnings=matched.warnings,
        )

    return match


@pytest.fixture
def cut(monkeypatch):
    """Make small tables go the way of large ones: in many chunks. Without Polars, Python parses them."""

    def cut(size, *, polars=True):
        monkeypatch.setattr(text, "CHUNK_BYTES", size)
        monkeypatch.setattr(Fork, "broke_polars", not polars)
        monkeypatch.setattr(table, "BATCH_CELLS", size // 4)
        monkeypatch.setattr(store, "BLOCK_CELLS", size)

    return cut


@pytest.fixture(params=["python", "polars"])
def either_parser(request, cut):
    cut(2**20, polars=request.param == "polars")
