"""`tune`: reading the rows, searching, and training the winner."""

import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from tqdm import tqdm

from deltarule import api
from deltarule.api.model import Model
from deltarule.data.dataset import Dataset
from deltarule.data.excerpt import Excerpt
from deltarule.engine.simd.threads import Team, usable_cores
from deltarule.errors import DivergenceError, Error, Interrupted, UsageError, needs_extra
from deltarule.formats.atomic import FilePath
from deltarule.formats.overwriting import check_model_path
from deltarule.settings.training import Plan, Training
from deltarule.settings.tuning import Tuning
from deltarule.settings.wording import counted
from deltarule.training import fit
from deltarule.training.methods import is_mostly_lm, trainer_for
from deltarule.training.rows import grouped, open_rows, recorded
from deltarule.tuning.folds import Folds
from deltarule.tuning.space import Space
from deltarule.tuning.trial import Trial, ranked

if TYPE_CHECKING:
    from deltarule.tuning.pool import Pool

MOST_ROWS, MOST_CELLS = 50_000, 2**23  # to search on; the cells take 64 MB
FEWEST_ROWS = 1000  # however wide they are


class Tuned(NamedTuple):
    model: Model  # trained on every row
    trials: list[Trial]  # the winner first


class SearchInterrupted(Interrupted):
    """Ctrl-C stopped `tune` with some trials done. `model` is None if it stopped the winner at the outset."""

    def __init__(self, model: Model | None, trials: list[Trial]) -> None:
        super().__init__(model)
        self.trials = trials


def tune(
    data: Any,
    y: Any = None,
    *,
    trials: int = Tuning.trials,
    folds: int = Tuning.folds,
    scheduler: str | None = None,
    model: FilePath | None = None,
    progress: Callable[[Trial], None] | bool = False,
    **options: Any,
) -> Tuned:
    """Search for the options of `train` that do best on held-out rows, and train with them on all rows.

    Other keywords are those of `train`, and stay as given. Given `model`, the winner is saved to that
    path. `progress` is True for a bar, or a function that takes each finished `Trial`. After Ctrl-C
    the best so far is trained and saved, and `SearchInterrupted` is raised.
    """
    tuning = Tuning(trials=trials, folds=folds, scheduler=scheduler)
    if {"from_", "resume"} & options.keys():
        raise UsageError("tune trains every network afresh, so it takes neither --from nor --resume")
    training = grouped(options)[2]
    api.check_progress(progress)
    with needs_extra("tune", "tune"):
        from deltarule.tuning import search  # noqa: F401  (before a long read, not after it)
    if model:
        check_model_path(model, [data, training.validation])

    with open_rows(data, y, options) as (rows, held):
        rows.warn()
        done: list[Trial] = []
        stop = _search(rows, held, training, tuning, progress, done)
        try:
            result = _train_best(rows, held, options, model, progress is True, done)
        except KeyboardInterrupt:
            raise SearchInterrupted(None, ranked(done)) from None

    if isinstance(stop, Error):
        saved = f"; the best is saved in {model}" if model else ""
        raise type(stop)(f"{stop} after {len(done)} of {tuning.trials}{saved}") from stop
    if stop or (result.record and result.record.stopped == "interrupted"):
        raise SearchInterrupted(result, ranked(done))
    return Tuned(result, ranked(done))


def _search(
    data: Dataset,
    held: Dataset | None,
    training: Training,
    tuning: Tuning,
    progress: Callable[[Trial], None] | bool,
    done: list[Trial],
) -> BaseException | None:
    """Add the trials to `done`. Returns what cut the search short, if it left a trial worth keeping."""
    from deltarule.tuning.search import search

    rows = _sample(data, training.seed)
    folds = Folds(rows, tuning.folds, training, _sample(held, training.seed) if held else None)
    default = _default_plan(rows, replace(folds.given, threads=training.threads))
    space = Space(default, training, sampled=rows.rows < data.rows)
    count, stop = tuning.trials if space.steps else 1, None
    layout = "{percentage:3.0f}% |{bar}| {desc}, {remaining} left"
    shown: dict[str, Any] = {"bar_format": layout, "leave": False, "dynamic_ncols": True, "smoothing": 0}
    with tqdm(None, "trying the defaults", count * folds.count, disable=progress is not True, **shown) as bar:

        def report(trial: Trial | None) -> None:
            if trial:
                done.append(trial)
                best = ranked(done)[0].loss
                bar.set_description_str(f"{len(done)} of {count} trials, best {best:.4g}", refresh=False)
                if callable(progress):
                    progress(trial)
            bar.update()

        try:
            with _pool(folds, tuning.scheduler, training.threads) as pool:
                search(space, folds, pool, count, report)
        except (KeyboardInterrupt, Error) as error:
            if all(trial.failure for trial in done):
                raise
            stop = error
    if stop and progress is True:
        tqdm.write("The search has stopped. Training the best so far; Ctrl-C cuts that short.", sys.stderr)

    note = f"the options are the best of {counted(len(done), 'trial')} by {folds.count}-fold cross-validation"
    data.notes.append(note + (f" on a sample of {rows.rows:,} rows" if rows.rows < data.rows else ""))
    return stop


def _default_plan(rows: Dataset, options: Training) -> Plan:
    """To search around. Only training shows whether auto's model is mostly lm's."""
    with Team(options.threads or usable_cores()) as team:
        trainer = trainer_for(rows, options, None, None, team)
        if options.method != "auto" or not trainer.plan.folds or rows.schema.classes:
            return trainer.plan
        try:
            for _ in trainer.steps():
                pass
        except DivergenceError:  # the trials will say so
            return trainer.plan
        fitted = trainer.result(finished=True)
    return fitted.plan if is_mostly_lm(fitted.candidates) else trainer.plan


def _sample(data: Dataset, seed: int) -> Excerpt:
    width = len(data.schema.inputs) + len(data.schema.targets)
    return Excerpt.drawn_from(data, min(MOST_ROWS, max(FEWEST_ROWS, MOST_CELLS // width)), seed)


def _pool(folds: Folds, scheduler: str | None, threads: int | None) -> AbstractContextManager[Pool]:
    if scheduler is None:
        from deltarule.tuning.pool import local_pool

        return local_pool(folds, threads or usable_cores())
    with needs_extra("dask", "--scheduler"):
        from deltarule.tuning.cluster import cluster_pool
    return cluster_pool(folds, scheduler)


def _train_best(
    rows: Dataset,
    held: Dataset | None,
    options: dict[str, Any],
    model: FilePath | None,
    show: bool,
    done: list[Trial],
) -> Model:
    """As `train` would. A trial that diverges on all the rows is failed in `done`, and the next is tried."""
    while not (best := ranked(done)[0]).failure:
        keywords = options | best.options
        try:
            return api.carry_out(
                fit.Job(rows, grouped(keywords)[2], recorded(keywords), time.perf_counter(), held),
                model,
                show,
            )
        except DivergenceError as error:
            done[best.number] = replace(best, score=None, accuracy=None, failure=f"on all rows, {error}")
    raise DivergenceError(f"every trial failed. The first: {done[0].failure}")
