"""A whole run: choosing or resuming it, watching it, and recording how it went."""

import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.engine.simd.threads import Team, one_blas_thread, usable_cores
from deltarule.errors import DataError, ModelError, UsageError
from deltarule.model.record import RunState
from deltarule.model.trained import Trained
from deltarule.settings.training import Training
from deltarule.training.adapting import adapted, has_learnt_from, statistics_of
from deltarule.training.estimates.evaluation import Evaluation
from deltarule.training.methods import trainer_for
from deltarule.training.plain import Plain
from deltarule.training.progress import Watcher
from deltarule.training.recording import recorded
from deltarule.training.setup import Setup, check_start
from deltarule.training.trainer import Trainer

CHECKPOINT_SECONDS = 60.0


@dataclass(frozen=True)
class Job:
    data: Dataset
    options: Training
    given: dict[str, Any]  # the user's keywords, for the record
    began: float  # by time.perf_counter
    validation: Dataset | None = None
    start: Trained | None = None  # --from
    watch: Watcher | None = None
    checkpoint: Callable[[Trained], None] | None = None
    rehearse: bool = True  # for the estimates that the validation rows cannot give


def fit(job: Job) -> Trained:
    """Train afresh. After Ctrl-C a model comes back all the same, and its record says so."""
    overlap = False
    if job.start:
        check_start(job.start, job.data, job.options)
        overlap = has_learnt_from(job.start, job.data)
        with one_blas_thread:
            job = replace(job, start=adapted(job.start, job.data, job.options, overlap=overlap))
    return _begin(job, overlap)


def resume(job: Job, saved: Trained) -> Trained:
    """Go on with a saved run, to the weights that an unbroken run with the job's limits would give."""
    record, state, options = saved.record, saved.state, job.options
    assert record and state
    if state.fingerprint != job.data.fingerprint:
        raise DataError(
            f"{job.data.label} is not the data of the saved run: use --from to train on other rows"
        )
    limits: dict[str, Any] = {} if options.cycles is None else {"cycles": options.cycles, "tolerance": 0.0}
    limits |= {} if options.tolerance is None else {"tolerance": options.tolerance}
    plan, auto = replace(record.plan, **limits), options.method == "auto"
    if auto:  # its members have plans of their own
        changed = any(getattr(options, name) != record.options.get(name) for name in ("cycles", "tolerance"))
    else:
        changed = plan != record.plan
    if not changed and record.stopped != "interrupted":
        return saved
    if changed and options.cycles is not None and options.cycles < record.cycles:
        raise UsageError(f"--cycles is the total, and the saved run has made {record.cycles:,} already")
    paced = changed if auto else plan.cycles != record.plan.cycles and (plan.scheduled or plan.noise)
    with _reading_saved_run():
        job = replace(job, start=_start_of(saved, state))
    if paced or not state.numbers:
        # Every step so far depended on the old limits, so the exact result needs them all again.
        why = "the new limit changes every step of this run" if changed else "nothing was saved to go on from"
        return _begin(job, state.overlap, [f"{why}, so it was repeated from cycle 1"])

    with Team(options.threads or usable_cores()) as team:
        with _reading_saved_run(), one_blas_thread:
            if auto:
                trainer = trainer_for(job.data, options, job.validation, job.start, team)
            else:
                setup = Setup(saved, plan, statistics_of(saved, job.data, plan.seed))
                trainer = Plain(setup, job.data, job.validation, team)
            trainer.restore(state, record.curves, saved.networks)
        return _drive(
            trainer, replace(job, began=job.began - record.seconds), team, record.notes, state.overlap
        )


def _begin(job: Job, overlap: bool, remarks: Sequence[str] = ()) -> Trained:
    with Team(job.options.threads or usable_cores()) as team:
        with one_blas_thread:  # the same digits for any number of cores
            trainer = trainer_for(job.data, job.options, job.validation, job.start, team)
        return _drive(trainer, job, team, [*job.data.notes, *trainer.notes, *remarks], overlap)


def _start_of(saved: Trained, state: RunState) -> Trained | None:
    """The adapted model that --from gave. Only its weights differ from the saved one's."""
    if (weights := state.arrays.get("start")) is None:
        return None
    networks = tuple(network.copy(weights.dtype.name) for network in saved.networks)
    ends = np.cumsum([len(network.packed()) for network in networks])
    for network, packed in zip(networks, np.split(weights, ends[:-1]), strict=True):
        network.unpack(packed)
    return replace(
        saved, networks=networks, record=None, state=None, intervals=None, background=None, device=None
    )


@contextmanager
def _reading_saved_run() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError) as error:
        raise ModelError(f"the saved run is damaged, so only --from can use it: {error}") from error


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Ctrl-C sets an event in place of raising, so that it cannot land between two parts of a step."""
    event = threading.Event()
    main = threading.current_thread() is threading.main_thread()
    if not main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield event
        return
    signal.signal(signal.SIGINT, lambda *_: event.set())
    try:
        yield event
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _drive(trainer: Trainer, job: Job, team: Team, notes: list[str], overlap: bool) -> Trained:
    """With an overlap, the start knows the validation rows, and so they give no estimate."""
    next_checkpoint = time.perf_counter() + CHECKPOINT_SECONDS
    data, options, warm = job.data, job.options, job.start is not None
    with (
        _deferred_interrupt() as stop,
        Evaluation(data, options, trainer.plan, team, stop, rehearse=job.rehearse, warm=warm) as evaluation,
    ):

        def conclude(*, finished: bool) -> Trained:
            fitted = trainer.result(finished=finished)
            if job.start:
                fitted = fitted._replace(model=replace(fitted.model, ranges=job.start.ranges))
            model = recorded(fitted, data, job.given, notes, team.size, stop)
            if finished:
                model = evaluation.added_to(model, None if overlap and not job.validation else fitted.held)
            state = replace(trainer.save(data.fingerprint, finished=finished), overlap=overlap)
            if job.start:
                state.arrays["start"] = np.concatenate([network.packed() for network in job.start.networks])
            assert model.record
            return replace(
                model, state=state, record=replace(model.record, seconds=time.perf_counter() - job.began)
            )

        with closing(trainer.steps()) as steps:
            for progress in steps:
                if job.watch:
                    job.watch(progress)
                if stop.is_set():
                    return conclude(finished=False)
                if job.checkpoint and time.perf_counter() > next_checkpoint:
                    job.checkpoint(conclude(finished=False))
                    next_checkpoint = time.perf_counter() + CHECKPOINT_SECONDS
        with suppress(CancelledError):
            return conclude(finished=True)
        return conclude(finished=False)
