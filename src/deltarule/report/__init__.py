"""One self-contained HTML page about a model. docs/report.md describes it."""

import os
from typing import Any

from deltarule.formats.atomic import replacing
from deltarule.formats.overwriting import check_output
from deltarule.model.trained import Trained
from deltarule.report import evidence, page
from deltarule.settings.reading import Reading


def write_report(
    model: Trained, data: Any, path: str | os.PathLike[str], *, reading: Reading
) -> dict[str, Any]:
    """Write the page and return its figures. With no data, look for the training file."""
    check_output(path, model, evidence.usual_files(model) if data is None else [data], "html")
    found, warnings = evidence.find(model, data, reading)
    contents = page.render(model, found, warnings).encode(errors="replace")
    with replacing(path) as stream:
        stream.write(contents)

    summary = {"output": os.fspath(path), "bytes": len(contents), "warnings": warnings}
    if found is None:
        return summary | {"data": None, "patterns": 0}
    return summary | {
        "data": found.sample.label,
        "patterns": found.sample.rows,
        "sampled": len(found.answers),
        "training_rows": found.training_rows,
        **found.scores,
        "importance": dict(zip(model.inputs, found.importance.tolist(), strict=True)),
    }
