"""`train` and `load`."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from deltarule.data.schema import Block
from deltarule.errors import Interrupted, ModelError, UsageError
from deltarule.formats import book_weights, model_file
from deltarule.formats.overwriting import check_model_path
from deltarule.model.model import Model
from deltarule.settings.training import MODEL_FILE
from deltarule.training import fit
from deltarule.training.progress import Watcher
from deltarule.training.request import Request

FilePath = str | os.PathLike[str]


def load(path: FilePath = MODEL_FILE) -> Model:
    """Read a model file, or a weights file of the book's program."""
    text = model_file.read_text(path)
    ours = text.lstrip().startswith(b"{")
    return model_file.parse(text, path) if ours else book_weights.parse(text, path)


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
    request = Request(options | {"from_": from_})
    saved = saved_run(model) if model and resume else None
    if saved and saved.record:
        data = saved.record.data if data is None else data
        request = request.resuming(saved.record.options)
    if data is None:
        raise UsageError("train needs data: a file's path, a frame or an array")
    if model:
        for path in (model, checkpoint_path(model)):
            check_model_path(path, [data, request.training.validation])
    start = from_ if from_ is None or isinstance(from_, Model) else load(from_)

    with request.rows(data, y, start or (saved if "from_" in request.given else None)) as (rows, held):
        job = fit.Job(rows, request.training, request.given, began, held, start)
        result = carry_out(job, model, progress, saved)
        if last_pattern:
            last_pattern(rows.take([(rows.rows - 1, rows.rows)]))
    if result.record and result.record.stopped == "interrupted":
        raise Interrupted(result)
    return result


def carry_out(
    job: fit.Job, path: FilePath | None, progress: Watcher | bool, saved: Model | None = None
) -> Model:
    """Train, or go on with a saved run. With a path, checkpoint beside it and save to it."""
    with ExitStack() as stack:
        if progress is True:
            from deltarule.training.bar import progress_bar

            progress = stack.enter_context(progress_bar())
        checkpoint = partial(model_file.write, path=checkpoint_path(path)) if path else None
        job = replace(job, watch=progress or None, checkpoint=checkpoint)
        result = fit.resume(job, saved) if saved else fit.fit(job)
    if path:
        result.save(path)
        checkpoint_path(path).unlink(missing_ok=True)
    return result


def checkpoint_path(model: FilePath) -> Path:
    return Path(f"{os.fspath(model)}.checkpoint")


def saved_run(model: FilePath) -> Model:
    """A checkpoint outlives only a run that was killed; it is the one to go on with, unless it is stale."""
    paths = [path for path in (checkpoint_path(model), Path(model)) if path.exists()]
    saved = load(max(paths, key=lambda path: path.stat().st_mtime_ns, default=model))
    if not (saved.record and saved.state):
        raise ModelError(f"{model} holds weights but no run to resume: use --from")
    return saved
