"""`train` and `load`."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from deltarule.data.dataset import Dataset, read_training
from deltarule.data.schema import Block
from deltarule.errors import Interrupted, ModelError, UsageError
from deltarule.formats import book_weights, model_file
from deltarule.formats.atomic import check_writable
from deltarule.model import Model
from deltarule.settings.option import Options, flag
from deltarule.settings.reading import Reading, Roles
from deltarule.settings.training import MODEL_FILE, Training
from deltarule.training import fit
from deltarule.training.progress import Watcher

FilePath = str | os.PathLike[str]
Group = TypeVar("Group", bound=Options)

FREE_ON_RESUME = ("cycles", "tolerance", "threads", "memory")
NOT_KEPT = "(not a file)"  # in the record, in place of rows or a model that came as a Python object


def load(path: FilePath = MODEL_FILE) -> Model:
    """Read a model file, or a weights file of the book's program."""
    text = model_file.read_text(path)
    ours = text.lstrip().startswith(b"{")
    return Model.of(model_file.parse(text, path) if ours else book_weights.parse(text, path))


def train(
    data: Any = None,
    y: Any = None,
    *,
    model: FilePath | None = None,
    from_: Model | FilePath | None = None,
    resume: bool = False,
    progress: Watcher | bool = False,
    last_pattern: Callable[[Block], None] | None = None,
    **options: Any,
) -> Model:
    """Train on a file, a frame or an array; y holds the targets if data does not.

    The keywords are the options of `deltarule train`, with underscores. `weight` may also be an
    array, and `validation` a frame or a pair (X, y). Given `model`, the run is checkpointed beside
    that path and saved to it. `progress` is True for a bar, or a function that takes a `Progress`.
    `last_pattern` is called with the last row, since a pipe cannot be read again for it.
    Ctrl-C raises `Interrupted`, a KeyboardInterrupt that holds the model so far.
    """
    began = time.perf_counter()
    if resume and from_ is not None:
        raise UsageError("give --from or --resume, not both")
    model = model or (MODEL_FILE if resume else None)
    weights = None if isinstance(options.get("weight", ""), str | int) else options.pop("weight")
    groups = _groups(options)
    given = {name: _for_record(value) for group in groups for name, value in group.given().items()}
    if from_ is not None:
        given["from_"] = _for_record(from_)

    saved = _saved_run(model) if model and resume else None
    if saved and saved.record:
        data = saved.record.data if data is None else data
        held_out = {"validation": options["validation"]} if "validation" in given else {}
        given = _options_to_resume(saved.record.options, given)
        groups = _groups({name: value for name, value in given.items() if name != "from_"} | held_out)
    reading, roles, training = groups
    if data is None:
        raise UsageError("train needs data: a file's path, a frame or an array")
    if model:
        check_writable(model, [data, training.validation])
    start = from_ if from_ is None or isinstance(from_, Model) else load(from_)

    with ExitStack() as stack:
        known = start or (saved if "from_" in given else None)
        rows = stack.enter_context(_read(data, y, weights, reading, roles, training, known))
        held = None
        if not isinstance(training.validation, float | None):
            source = training.validation if isinstance(training.validation, tuple) else (training.validation,)
            held = stack.enter_context(
                read_training(*source, reading=reading, roles=Roles(), schema=rows.schema)
            )
        if progress is True:
            from deltarule.training.bar import progress_bar

            progress = stack.enter_context(progress_bar())
        checkpoint = partial(model_file.write, path=checkpoint_path(model)) if model else None
        job = fit.Job(rows, training, given, began, held, start, progress or None, checkpoint)
        result = Model.of(fit.resume(job, saved) if saved else fit.fit(job))
        if last_pattern:
            last_pattern(rows.take([(rows.rows - 1, rows.rows)]))

    if model:
        result.save(model)
        checkpoint_path(model).unlink(missing_ok=True)
    if result.record and result.record.stopped == "interrupted":
        raise Interrupted(result)
    return result


def _read(
    data: Any, y: Any, weights: Any, reading: Reading, roles: Roles, training: Training, known: Model | None
) -> Dataset:
    """A model to start from brings its own columns, unless it came from the book's file, which has none."""
    if known and known.record:
        return read_training(data, y, reading=reading, roles=roles, schema=known.schema, weights=weights)
    if known or training.method == "lm":
        roles = replace(roles, task=roles.task or "regress")
    sizes = known.layers if known else training.layers
    ends = (sizes[0], sizes[-1]) if sizes else None
    book = training.method == "backprop"
    return read_training(data, y, reading=reading, roles=roles, ends=ends, book=book, weights=weights)


def checkpoint_path(model: FilePath) -> Path:
    return Path(f"{os.fspath(model)}.checkpoint")


def _groups(options: dict[str, Any]) -> tuple[Reading, Roles, Training]:
    left = dict(options)

    def take(group: type[Group]) -> Group:
        return group(**{entry.name: left.pop(entry.name) for entry in fields(group) if entry.name in left})

    groups = take(Reading), take(Roles), take(Training)
    if left:
        raise UsageError(f"train has no option {next(iter(left))!r}")
    return groups


def _for_record(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, tuple) and all(isinstance(item, str | int) for item in value):
        return list(value)
    return value if isinstance(value, str | int | float) else NOT_KEPT


def _saved_run(model: FilePath) -> Model:
    """A checkpoint outlives only a run that was killed; it is the one to go on with, unless it is stale."""
    paths = [path for path in (checkpoint_path(model), Path(model)) if path.exists()]
    saved = load(max(paths, key=lambda path: path.stat().st_mtime_ns, default=model))
    if not (saved.record and saved.state):
        raise ModelError(f"{model} holds weights but no run to resume: use --from")
    return saved


def _options_to_resume(saved: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    for name, value in given.items():
        if name not in FREE_ON_RESUME and saved.get(name) != value:
            raise UsageError(f"--resume goes on with the saved run's {flag(name)}: use --from to change it")
    if saved.get("validation") == NOT_KEPT and "validation" not in given:
        raise UsageError("the saved run had validation rows of its own: give them again")
    return saved | given
