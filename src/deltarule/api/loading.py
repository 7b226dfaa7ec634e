"""`load`."""

import os

from deltarule.api.model import Model
from deltarule.errors import UsageError
from deltarule.formats import book_weights, model_file
from deltarule.formats.atomic import FilePath
from deltarule.settings.training import MODEL_FILE


def load(path: FilePath = MODEL_FILE) -> Model:
    """Read a model file, or a weights file of the book's program."""
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"path must be a path, not {type(path).__name__}")
    text = model_file.read_text(path)
    ours = text.lstrip().startswith(b"{")
    return Model.of(model_file.parse(text, path) if ours else book_weights.parse(text, path))
