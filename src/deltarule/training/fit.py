"""A whole run: choosing or resuming it, watching it, and recording how it went."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.engine.layout import Array
from deltarule.engine.simd.threads import Team, usable_cores
from deltarule.errors import DataError, ModelError, UsageError
from deltarule.model.model import Model
from deltarule.model.prediction import Predictor
from deltarule.model.record import Record, RunState
from deltarule.settings.training import Training
from deltarule.training.auto.choice import choose
from deltarule.training.progress import Watcher
from deltarule.training.run import Run

CHECKPOINT_SECONDS = 60.0
MEASURED_NUMBERS = 2**20  # at a time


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


class _Origin(NamedTuple):
    """What is known of a run before its first cycle."""

    notes: list[str]
    estimate: dict[str, float]
    start: Array | None  # the weights that --from gave


def fit(job: Job) -> Model:
    """Train afresh. After Ctrl-C the parts come back all the same, and their record says so."""
    with _cores(job.options.threads) as team:
        setup = choose(job.data, job.options, job.start, team)
        start = np.concatenate([network.packed() for network in setup.model.networks]) if job.start else None
        return _drive(
            Run(setup.model, setup.plan, job.data, job.validation, team),
            job,
            _Origin(job.data.notes + setup.notes, setup.estimate or {}, start),
        )


def resume(job: Job, saved: Model) -> Model:
    """Go on with a saved run, to the weights that an unbroken run with the job's limits would give."""
    record, state, options = saved.record, saved.state, job.options
    assert record and state
    if state.fingerprint != job.data.fingerprint:
        raise DataError(
            f"{job.data.label} is not the data of the saved run: use --from to train on other rows"
        )
    plan = record.plan
    if options.cycles is not None:
        plan = replace(plan, cycles=options.cycles, tolerance=0.0)
    if options.tolerance is not None:
        plan = replace(plan, tolerance=options.tolerance)
    if plan == record.plan and record.stopped != "interrupted":
        return saved
    if plan.cycles < record.cycles:
        raise UsageError(f"--cycles is the total, and the saved run has made {record.cycles:,} already")

    start = state.arrays.get("start")
    if not state.numbers or (
        plan.cycles != record.plan.cycles and (plan.scheduled or plan.noise or options.method == "auto")
    ):
        # Every step so far depended on the old limits, so the exact result needs them all again.
        if start is not None:
            for network, packed in zip(saved.networks, np.split(start, len(saved.networks)), strict=True):
                network.unpack(packed)
        model = fit(replace(job, start=None if start is None else saved))
        assert model.record
        model.record.notes.append(
            "the new limit changes every step of this run, so it was repeated from cycle 1"
        )
        return model

    with _cores(options.threads) as team:
        run = Run(saved, plan, job.data, job.validation, team)
        try:
            run.restore(state, record.curves)
        except (LookupError, ValueError) as error:
            raise ModelError(f"the saved run is damaged, so only --from can use it: {error}") from error
        return _drive(
            run, replace(job, began=job.began - record.seconds), _Origin(record.notes, record.estimate, start)
        )


@contextmanager
def _cores(threads: int | None) -> Iterator[Team]:
    with ExitStack() as stack:
        if threads:  # Levenberg–Marquardt works in NumPy, which has threads of its own
            from threadpoolctl import threadpool_limits

            stack.enter_context(threadpool_limits(threads, "blas"))
        yield stack.enter_context(Team(threads or usable_cores()))


def _drive(run: Run, job: Job, origin: _Origin) -> Model:
    next_checkpoint = time.perf_counter() + CHECKPOINT_SECONDS
    with _deferred_interrupt() as interrupted:
        for progress in run.steps():
            if job.watch:
                job.watch(progress)
            if interrupted.is_set():
                break
            if job.checkpoint and time.perf_counter() > next_checkpoint:
                job.checkpoint(_recorded(run, job, origin, interrupted))
                next_checkpoint = time.perf_counter() + CHECKPOINT_SECONDS
        return _recorded(run, job, origin, interrupted)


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


def _recorded(run: Run, job: Job, origin: _Origin, interrupted: threading.Event) -> Model:
    model, plan, rows = run.result(), run.plan, job.data.rows
    held = run.held_out_answers() if run.stopped else None
    sharpness = plan.sharpness
    if held and plan.calibrate:
        sharpness = held.best_sharpness()
        held = held.sharpened(sharpness)
    if run.stopped:
        for network in model.networks:
            network.matrices[-1][:] *= sharpness

    # The last cycle's running error describes the saved weights only if those are that cycle's alone.
    average = run.error_so_far()
    if average is None or (
        run.stopped and (run.held_out or plan.dropout or len(model.networks) > 1 or plan.method == "lm")
    ):
        average = _measured_error(model, job, interrupted)

    full_batch_cut_short = run.stopped == "tolerance" and not run.learners[0].can_lap
    over = run.stopped and (plan.scheduled or plan.noise or full_batch_cut_short)
    state = RunState(fingerprint=job.data.fingerprint, numbers={}, arrays={}) if over else run.state()
    if origin.start is not None:
        state.arrays["start"] = origin.start
    record = Record(
        data=job.data.label,
        options=job.given,
        plan=plan,
        patterns=rows,
        cycles=run.cycle,
        stopped=run.stopped or "interrupted",
        total_error=min(average * average * rows, np.finfo(float).max.item()),
        average_error=average,
        seconds=time.perf_counter() - job.began,
        curves=run.curves(),
        best_cycle=run.learners[0].numbers["best_cycle"] or None,
        estimate=held.scores(model.head) if held else origin.estimate,
        notes=list(origin.notes),
    )
    return replace(model, record=record, state=state)


def _measured_error(model: Model, job: Job, interrupted: threading.Event) -> float:
    """The average error over every row or, after Ctrl-C, over those reached."""
    predictor, rows, total = Predictor(model), job.data.rows, 0.0
    unit = max(model.scaling.scale)
    length = max(1, MEASURED_NUMBERS // max(len(model.inputs), model.layers[-1]))
    for first in range(0, rows, length):
        inputs, targets, *_ = job.data.take([(first, min(rows, first + length))])
        assert targets is not None
        misses = predictor(inputs, job.options.threads)[0]
        if model.schema.classes:
            misses[np.arange(len(misses)), targets[:, 0].astype(int)] -= 1
        else:
            misses -= targets
        total += float(np.square(misses / unit).sum())
        if interrupted.is_set():
            rows = first + len(inputs)
            break
    return unit * math.sqrt(total / rows)
