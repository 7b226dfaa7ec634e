"""Writing a model in a form that runs without deltarule. docs/export.md describes each."""

import os
from pathlib import Path
from typing import Any

from deltarule.errors import UsageError, needs_extra
from deltarule.formats import book_weights
from deltarule.formats.atomic import replacing
from deltarule.formats.exporters import python_module
from deltarule.formats.exporters.c import header as c_header
from deltarule.model.model import Model
from deltarule.model.network import parameter_count

FORMATS = ("book", "c", "onnx", "python")
IMPLIED = {".h": "c", ".onnx": "onnx", ".py": "python"}


def export(model: Model, path: str | os.PathLike[str], format: str | None = None) -> dict[str, Any]:
    """Write the file. Return its `format`, its size in `bytes` and the `multiplications` of a prediction.

    C adds what the target needs: `constant_bytes` and `stack_bytes`, and the same in words as `notes`.
    """
    format = format or IMPLIED.get(Path(path).suffix.lower())
    if format is None:
        raise UsageError(f"{path} does not end in .h, .onnx or .py: give --format {'|'.join(FORMATS)}")
    if format not in FORMATS:
        raise UsageError(f"--format must be one of {', '.join(FORMATS)}, not {format!r}")

    contents = _render(model, format, Path(path).stem)
    with replacing(path) as stream:
        stream.write(contents)
    memory = c_header.memory(model) if format == "c" else {}
    return {
        "format": format,
        "bytes": len(contents),
        "multiplications": len(model.networks) * parameter_count(model.layers, bias=False),
        **memory,
        "notes": [c_header.NEEDS.format(**memory)] if memory else [],
    }


def _render(model: Model, format: str, name: str) -> bytes:
    if format == "book":
        return book_weights.render(model)
    if format == "c":
        return c_header.render(model, name).encode()
    if format == "python":
        return python_module.render(model).encode()
    with needs_extra("onnx", "export to ONNX"):
        from deltarule.formats.exporters import onnx_graph
    return onnx_graph.render(model)
