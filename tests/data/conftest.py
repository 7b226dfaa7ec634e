from dataclasses import fields
from types import SimpleNamespace

import numpy as np
import pytest

from deltarule.data import store
from deltarule.data.dataset import read_training
from deltarule.data.matching import read_like
from deltarule.io import table
from deltarule.io.polars_frames import Fork
from deltarule.io.text import lines as text
from deltarule.settings.reading import Reading, Roles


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
                notes=data.notes,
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
            targets=np.concatenate([block.targets for block in blocks]) if matched.has_targets else None,
            kept=[row for block in blocks if block.kept is not None for row in block.kept.rows()],
            warnings=matched.warnings,
        )

    return match


@pytest.fixture
def cut(monkeypatch):
    """Make small tables go the way of large ones: in many chunks, and through Polars."""

    def cut(size, *, polars=True):
        monkeypatch.setattr(text, "CHUNK_BYTES", size)
        monkeypatch.setattr(Fork, "broke_polars", not polars)
        monkeypatch.setattr(table, "BATCH_CELLS", size // 4)
        monkeypatch.setattr(store, "BLOCK_CELLS", size)

    return cut


@pytest.fixture(params=["python", "polars"])
def either_parser(request, cut):
    cut(2**20, polars=request.param == "polars")
