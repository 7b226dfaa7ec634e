"""Refusing, before any work is done, to write where it would fail or would destroy data or a model."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from deltarule.data.matching import read_like
from deltarule.errors import Error, ModelError, UsageError, WriteError
from deltarule.formats import book_weights
from deltarule.formats.atomic import FilePath, is_stream
from deltarule.formats.results import is_table
from deltarule.formats.suffixes import check_suffix
from deltarule.model.trained import Trained
from deltarule.settings.option import from_keywords
from deltarule.settings.reading import Reading

_OURS = re.compile(rb'\{.*"format"\s*:\s*"deltarule"', re.DOTALL)
_OPENING = 2**16  # bytes


def check_model_path(path: FilePath, inputs: Iterable[object] = ()) -> None:
    """A model may take the place only of another model."""
    check_writable(path, inputs)
    if _contents(path) == "other":
        raise UsageError(f"{path} exists and is not a model: save under another name, or remove it first")
    check_suffix(path, "model")


def check_output(
    path: FilePath, model: Trained | None, inputs: Iterable[object] = (), format: str | None = None
) -> None:
    """Answers, a page or an export may replace neither a model nor what this model was made from.

    The format is that of a page or an export. A weights file of the book's may be replaced by another.
    """
    options = model.record.options if model and model.record else {}
    learnt_from = [model.record.data, options.get("validation")] if model and model.record else []
    check_writable(path, [*inputs, *learnt_from])
    contents = _contents(path)
    if contents == "model" or (contents == "book" and format != "book"):
        raise UsageError(f"{path} holds a model: write to a different file, or remove it first")
    # The record's names are relative to wherever training ran, so elsewhere the contents decide.
    named_alike = Path(path).resolve().name in (name.name for name in _paths(learnt_from))
    if model and contents == "other" and named_alike and _holds_rows(path, model, options):
        raise UsageError(f"{path} holds the model's own data: write to a different file")
    check_suffix(path, format or ("csv" if is_table(path) else "book"))


def check_writable(path: FilePath, inputs: Iterable[object]) -> None:
    """Refuse a path that cannot be written, or that is one of the inputs."""
    if not _paths([path]):
        raise UsageError(f"a file's path is needed to write to, not {path!r}")
    if path == "-":
        raise UsageError("- stands for standard input only: give a file's name to write to")
    target = Path(path)
    if is_stream(target) and not target.is_file():
        return
    for source in _paths("/dev/stdin" if isinstance(item, str) and item == "-" else item for item in inputs):
        if same_file(source, target):
            raise UsageError(f"{path} is also used as an input or another output: write to a different file")
    if is_stream(target):
        return
    if target.is_dir():
        raise WriteError(f"cannot write {path}: it is a folder")
    folder = target.resolve().parent
    if not folder.is_dir():
        raise WriteError(f"cannot write {path}: its folder does not exist")
    if not os.access(folder, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise WriteError(f"cannot write {path}: permission denied")


def _paths(items: Iterable[object]) -> list[Path]:
    names = (os.fspath(item) for item in items if isinstance(item, str | os.PathLike))
    return [Path(name) for name in names if isinstance(name, str) and name and "\0" not in name]


def same_file(one: object, other: object) -> bool:
    """Whether both are paths, and lead to one file."""
    if len(paths := _paths([one, other])) < 2:
        return False
    try:
        return paths[0].resolve() == paths[1].resolve() or paths[0].samefile(paths[1])
    except OSError:
        return False


def _contents(path: FilePath) -> Literal["nothing", "model", "book", "other"]:
    """What replacing the file would lose. A damaged model of ours still counts as one."""
    if is_stream(path) or not Path(path).is_file():
        return "nothing"
    try:
        with Path(path).open("rb") as stream:
            opening = stream.read(_OPENING).removeprefix(b"\xef\xbb\xbf").lstrip()
            if not opening:
                return "nothing"
            if _OURS.match(opening):
                return "model"
            # Patterns that each start with a 1 would pass for a network with no hidden layer.
            book = re.match(rb"1\s", opening) and book_weights.parse(opening + stream.read(), path).layers[2:]
    except OSError, ModelError:
        return "other"
    return "book" if book else "other"


def _holds_rows(path: FilePath, model: Trained, options: dict[str, object]) -> bool:
    try:
        with read_like(
            path, model.schema, reading=from_keywords(Reading, options, among_others=True)
        ) as rows:
            return rows.has_targets
    except Error:
        return False
