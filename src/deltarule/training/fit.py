"""A whole run: choosing or resuming it, watching it, and recording how it went."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.engine.layout import Array
from deltarule.engine.simd.threads import Team, usable_cores
from deltarule.errors import DataError, ModelError, UsageError
from deltarule.model.model import Model
from deltarule.settings.training import Training
from deltarule.training import saved_run
from deltarule.training.auto.choice import choose
from deltarule.training.estimates.outlook import Outlook
from deltarule.training.finish import finish
from deltarule.training.progress import Watcher
from deltarule.training.recording import recorded
from deltarule.training.run import Run
from deltarule.training.setup import Setup, statistics_of

CHECKPOINT_SECONDS = 60.0


@dataclass(frozen=True)
class Job:
    data: Dataset
    options: Training
    given: dict[str, Any]  # the user's keywords, for the record
    began: float  # by time.perf_counter
    validation: Dataset | None = None
    start: Model | None = None  # --from
    watch: Watcher | None = None
    checkpoint: Callable[[Model], None] | None = None
    rehearse: bool = True  # for the estimates that the validation rows cannot give


def fit(job: Job) -> Model:
    """Train afresh. After Ctrl-C a model comes back all the same, and its record says so."""
    with Team(job.options.threads or usable_cores()) as team:
        setup = choose(job.data, job.options, job.start, team)
        setup = replace(setup, notes=job.data.notes + setup.notes)
        start = np.concatenate([network.packed() for network in setup.model.networks]) if job.start else None
        return _drive(Run(setup, job.data, job.validation, team), job, team, start)


def resume(job: Job, saved: Model) -> Model:
    """Go on with a saved run, to the weights that an unbroken run with the job's limits would give."""
    record, state, options = saved.record, saved.state, job.options
    assert record and state
    if state.fingerprint != job.data.fingerprint:
        raise DataError(
            f"{job.data.label} is not the data of the saved run: use --from to train on other rows"
        )
    limits: dict[str, Any] = {} if options.cycles is None else {"cycles": options.cycles, "tolerance": 0.0}
    limits |= {} if options.tolerance is None else {"tolerance": options.tolerance}
    plan = replace(record.plan, **limits)
    if plan == record.plan and record.stopped != "interrupted":
        return saved
    if plan.cycles < record.cycles:
        raise UsageError(f"--cycles is the total, and the saved run has made {record.cycles:,} already")
    start = state.arrays.get("start")
    paced = plan.scheduled or plan.noise or options.method == "auto"
    if not state.numbers or (plan.cycles != record.plan.cycles and paced):
        # Every step so far depended on the old limits, so the exact result needs them all again.
        if start is not None:
            ends = np.cumsum([len(network.packed()) for network in saved.networks])
            for network, packed in zip(saved.networks, np.split(start, ends[:-1]), strict=True):
                network.unpack(packed)
        model = fit(replace(job, start=None if start is None else saved))
        assert model.record
        model.record.notes.append(
            "the new limit changes every step of this run, so it was repeated from cycle 1"
        )
        return model
    plans = tuple(replace(each, **limits) for each in record.plans) or (plan,) * len(saved.networks)
    with Team(options.threads or usable_cores()) as team:
        try:
            setup = Setup(saved, plans, statistics_of(saved, job.data), record.notes)
            run = Run(setup, job.data, job.validation, team)
            saved_run.restore(run, state, record.curves)
        except (LookupError, TypeError, ValueError) as error:
            raise ModelError(f"the saved run is damaged, so only --from can use it: {error}") from error
        return _drive(run, replace(job, began=job.began - record.seconds), team, start)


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


def _drive(run: Run, job: Job, team: Team, start: Array | None) -> Model:
    """`start` is the weights that --from gave."""
    next_checkpoint = time.perf_counter() + CHECKPOINT_SECONDS
    with (
        _deferred_interrupt() as stop,
        Outlook(run, job.options, team, stop, job.rehearse and start is None) as outlook,
    ):

        def with_record(model: Model, stopped: str | None = None) -> Model:
            model = recorded(model, run, stopped, job.given, job.began, team.size, stop)
            if model.state and start is not None:
                model.state.arrays["start"] = start
            return model

        for progress in run.steps():
            if job.watch:
                job.watch(progress)
            if stop.is_set():
                break
            if job.checkpoint and time.perf_counter() > next_checkpoint:
                job.checkpoint(with_record(run.result()))
                next_checkpoint = time.perf_counter() + CHECKPOINT_SECONDS
        else:
            with suppress(CancelledError):
                model, held = finish(run)
                seen = job.start and job.start.state and job.start.state.fingerprint == job.data.fingerprint
                return outlook.added_to(
                    with_record(model, run.stopped), None if seen and not job.validation else held
                )
        return with_record(run.result())
