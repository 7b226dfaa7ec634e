"""`train`."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from deltarule.api.loading import load
from deltarule.api.model import Model
from deltarule.data.schema import Block
from deltarule.errors import Interrupted, ModelError, UsageError
from deltarule.formats import model_file
from deltarule.formats.atomic import FilePath
from deltarule.formats.overwriting import check_model_path, same_file
from deltarule.model.trained import Trained
from deltarule.settings.device import Fitting
from deltarule.settings.option import from_keywords
from deltarule.settings.training import MODEL_FILE
from deltarule.training import fit
from deltarule.training.progress import Watcher, progress_bar
from deltarule.training.rows import grouped, open_rows, recorded, resuming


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
    _check("model", model, model is None or isinstance(model, str | os.PathLike), "a path")
    _check(
        "from_", from_, from_ is None or isinstance(from_, str | os.PathLike | Model), "a model or its path"
    )
    _check("resume", resume, isinstance(resume, bool | np.bool_), "True or False")
    check_progress(progress)
    if resume and from_ is not None:
        raise UsageError("give --from or --resume, not both")
    model = model or (MODEL_FILE if resume else None)
    keywords = options | {"from_": from_}
    *_, training, fitting = grouped(keywords)
    saved = saved_run(model) if model and resume else None
    if saved and saved.record:
        data = saved.record.data if data is None else data
        training = grouped(keywords := resuming(keywords, saved.record.options))[2]
    if data is None:
        raise UsageError("train needs data: a file's path, a frame or an array")
    for path in (model, checkpoint_path(model)) if model else ():
        check_model_path(path, [data, training.validation])
        if fitting.budget and same_file(from_, path):
            raise UsageError(
                f"the small model would replace {from_}, which it learns from: give --model another name"
            )
    start = from_ if from_ is None or isinstance(from_, Model) else load(from_)
    if start and start.device and not (keywords.get("precision") or keywords.get("budget")):
        keywords["precision"] = start.device.precision

    with (
        _marked_as_begun(None if saved else model),
        open_rows(
            data, y, keywords, start or saved, extend=start is not None and not keywords.get("budget")
        ) as (rows, held),
    ):
        rows.warn()
        result = carry_out(
            fit.Job(rows, training, recorded(keywords), began, held, start), model, progress, saved
        )
        if last_pattern:
            last_pattern(rows.take([(rows.rows - 1, rows.rows)]))
    if result.record and result.record.stopped == "interrupted":
        raise Interrupted(result)
    return result


def _check(name: str, value: Any, holds: bool, wanted: str) -> None:
    if not holds:
        raise UsageError(f"{name} must be {wanted}, not {type(value).__name__}")


def check_progress(progress: Any) -> None:
    _check(
        "progress",
        progress,
        progress is None or isinstance(progress, bool) or callable(progress),
        "True, False or a function",
    )


@contextmanager
def _marked_as_begun(model: FilePath | None) -> Iterator[None]:
    """An empty checkpoint stands in for the first, so that --resume cannot take the last run for this."""
    marker = checkpoint_path(model) if model and Path(model).is_file() else None
    if marker is None or marker.exists():
        yield
        return
    with suppress(OSError):  # saving will say what is wrong
        marker.touch()
    try:
        yield
    except Exception:  # the user hears of this, unlike a kill
        if marker.exists() and not marker.stat().st_size:
            marker.unlink()
        raise


def carry_out(
    job: fit.Job, path: FilePath | None, progress: Watcher | bool, saved: Model | None = None
) -> Model:
    """Train, or go on with a saved run. With a path, checkpoint beside it and save to it."""
    with ExitStack() as stack:
        if progress is True:
            progress = stack.enter_context(progress_bar())
        checkpoint = partial(model_file.write, path=checkpoint_path(path)) if path else None
        job = replace(job, watch=progress or None, checkpoint=checkpoint)
        fitting = from_keywords(Fitting, job.given, among_others=True)
        result = _for_chip(job, fitting, path, saved) if fitting.given() else _full_model(job, saved)
    return _saved(result, path)


def _full_model(job: fit.Job, saved: Model | None) -> Trained:
    return fit.resume(job, saved) if saved else fit.fit(job)


def _for_chip(job: fit.Job, fitting: Fitting, path: FilePath | None, saved: Model | None) -> Trained:
    """Once the full model is trained, it is kept whatever becomes of the small one."""
    from deltarule.training.device.feasibility import check_feasible
    from deltarule.training.device.fitting import fit_to_chip

    if fitting.budget and job.start:
        return fit_to_chip(job.start, job, fitting)
    check_feasible(job, fitting)
    full = _full_model(job, saved)
    if full.record and full.record.stopped == "interrupted":
        return full
    try:
        if job.checkpoint:
            job.checkpoint(full)
        return fit_to_chip(full, job, fitting)
    except KeyboardInterrupt:
        raise Interrupted(_saved(full, path)) from None
    except (UsageError, ModelError) as error:
        if not path:
            raise
        raise type(error)(f"{error}. The full model is in {checkpoint_path(path)}, for --from") from error


def _saved(result: Trained, path: FilePath | None) -> Model:
    if path:
        model_file.write(result, path)
        checkpoint_path(path).unlink(missing_ok=True)
    return Model.of(result)


def checkpoint_path(model: FilePath) -> Path:
    return Path(f"{os.fspath(model)}.checkpoint")


def saved_run(model: FilePath) -> Model:
    """A checkpoint outlives only a run that was killed; it is the one to go on with, unless it is stale."""
    paths = [path for path in (checkpoint_path(model), Path(model)) if path.exists()]
    latest = max(paths, key=lambda path: path.stat().st_mtime_ns, default=Path(model))
    if latest != Path(model) and not latest.stat().st_size:
        raise ModelError(
            f"the last run was stopped before its first checkpoint, and {model} is from an earlier one:"
            f" train again, or delete {latest} to resume the earlier run"
        )
    saved = load(latest)
    if not (saved.record and saved.state):
        raise ModelError(f"{model} holds weights but no run to resume: use --from")
    return saved
