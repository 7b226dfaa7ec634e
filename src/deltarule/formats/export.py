"""Writing a model in a form that runs without deltarule. docs/export.md describes each."""

from pathlib import Path
from typing import Any

from deltarule.errors import UsageError, needs_extra
from deltarule.formats import book_weights
from deltarule.formats.atomic import FilePath, replacing
from deltarule.formats.exporters.c import header
from deltarule.formats.exporters.c.precision import at_precision
from deltarule.formats.exporters.onnx_limits import check_float_matrix, null_like_labels
from deltarule.formats.exporters.python import module
from deltarule.formats.overwriting import check_output, check_writable
from deltarule.model.device.summary import needs
from deltarule.model.network import parameter_count
from deltarule.model.trained import Trained
from deltarule.settings.device import Exporting
from deltarule.settings.option import from_keywords

IMPLIED = {".h": "c", ".onnx": "onnx", ".py": "python"}


def export(model: Trained, path: FilePath, format: str | None = None, **options: Any) -> dict[str, Any]:
    """Write the file, and return the facts that docs/export.md lists. The options are `Exporting`'s."""
    check_writable(path, [])
    chosen = from_keywords(Exporting, options | {"format": format})
    format = chosen.format or IMPLIED.get(Path(path).suffix.lower())
    if format is None:
        raise UsageError(f"{path} does not end in .h, .onnx or .py: give --format book|c|onnx|python")
    chosen.check_suits(format)
    check_output(path, model, [chosen.data], format)

    facts: dict[str, Any] = {"notes": []}
    if format == "c":
        model, facts = at_precision(model, chosen.precision, chosen.data)
        facts |= needs(model)
    elif model.device:
        facts["notes"] += [
            f"only C has the chip's {model.device.precision}: these answers are before its rounding"
        ]
    contents = _render(model, format, Path(path).stem, chosen.matrix)
    if format == "onnx":
        facts["notes"] += check_float_matrix(model) if chosen.matrix else null_like_labels(model)
    with replacing(path) as stream:
        stream.write(contents)
    multiplications = sum(parameter_count(network.sizes, bias=False) for network in model.networks)
    return {"format": format, "bytes": len(contents), "multiplications": multiplications, **facts}


def _render(model: Trained, format: str, name: str, matrix: bool) -> bytes:
    if format == "book":
        return book_weights.render(model)
    if format == "c":
        return header.render(model, name).encode()
    if format == "python":
        return module.render(model).encode()
    with needs_extra("onnx", "export to ONNX"):
        from deltarule.formats.exporters.onnx_graph import columns_graph, matrix_graph
    return bytes((matrix_graph if matrix else columns_graph)(model).SerializeToString())
