"""A whole run: choosing or resuming it, watching it, and recording how it went."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.data.splits import Splitter
from deltarule.engine.layout import Array
from deltarule.engine.simd.threads import Team, usable_cores
from deltarule.errors import DataError, ModelError, UsageError
from deltarule.model.background import learn_background
from deltarule.model.model import Model
from deltarule.model.ranges import learn_ranges
from deltarule.model.record import Record, RunState
from deltarule.settings.training import Training
from deltarule.training import saved_run
from deltarule.training.auto.choice import choose, for_rehearsal
from deltarule.training.estimates.held_out import HeldOut
from deltarule.training.estimates.outlook import Outlook
from deltarule.training.estimates.trials import ENOUGH_ROWS, FEWEST_ROWS, for_trials
from deltarule.training.finish import finish
from deltarule.training.intervals import fit_intervals
from deltarule.training.progress import Progress, Watcher
from deltarule.training.run import Run
from deltarule.training.setup import Setup, statistics_of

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
    rehearse: bool = True  # for the estimates that the validation rows cannot give


def fit(job: Job) -> Model:
    """Train afresh. After Ctrl-C a model comes back all the same, and its record says so."""
    with Team(job.options.threads or usable_cores()) as team:
        setup = choose(job.data, job.options, job.start, team)
        setup = replace(setup, notes=job.data.notes + setup.notes)
        start = np.concatenate([network.packed() for network in setup.model.networks]) if job.start else None
        return _Fit(Run(setup, job.data, job.validation, team), job, team, start).drive()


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
            run = Run(
                Setup(saved, plans, statistics_of(saved, job.data), record.notes),
                job.data,
                job.validation,
                team,
            )
            saved_run.restore(run, state, record.curves)
        except (LookupError, TypeError, ValueError) as error:
            raise ModelError(f"the saved run is damaged, so only --from can use it: {error}") from error
        return _Fit(run, replace(job, began=job.began - record.seconds), team, start).drive()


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


@dataclass
class _Fit:
    run: Run
    job: Job
    team: Team
    start: Array | None  # the weights that --from gave

    def drive(self) -> Model:
        run, job, next_checkpoint = self.run, self.job, time.perf_counter() + CHECKPOINT_SECONDS
        with _deferred_interrupt() as self._stop, ThreadPoolExecutor(1) as beside:
            try:
                outlook, trial = self._outlook(), None
                # Where validation rows are too few, a trial runs on the core that one network leaves free.
                held_out = job.data.rows * run.chunks.share * run.chunks.folds
                if (
                    outlook
                    and not self._judged_by_choice
                    and held_out < 0.95 * min(ENOUGH_ROWS, job.data.rows)
                    and not run.plan.folds
                ):
                    trial = partial(outlook.trial, Team(1))
                    trial = beside.submit(trial).result if self.team.size > 1 else trial  # type: ignore[assignment]
                for progress in run.steps():
                    if job.watch:
                        job.watch(progress)
                    if self._stop.is_set():
                        break
                    if job.checkpoint and time.perf_counter() > next_checkpoint:
                        job.checkpoint(self._recorded(run.result(), None))
                        next_checkpoint = time.perf_counter() + CHECKPOINT_SECONDS
                else:
                    with suppress(CancelledError):
                        return self._finished(outlook, trial() if trial else None)
                return self._recorded(run.result(), None)
            finally:
                self._stop.set()

    @property
    def _judged_by_choice(self) -> bool:
        """The user has said which rows are to judge the run."""
        sample = self.job.data.sample
        return (
            self.job.options.validation is not None or sample.times is not None or sample.groups is not None
        )

    def _outlook(self) -> Outlook | None:
        """None where a rehearsal is unwanted, as in the book's own runs, or would tell nothing."""
        job, plan, options = self.job, self.run.plan, self.job.options
        book = options.method == "backprop" and options.layers
        pointless = self.start is not None or job.data.rows < FEWEST_ROWS or not plan.cycles
        fitted_closely = options.method == "auto" and plan.method == "adam" and not plan.folds
        declined = not job.rehearse or (isinstance(options.validation, float) and not options.validation)
        if (
            declined or book or pointless or fitted_closely or not plan.link
        ):  # format 1 did not record the link
            return None

        def watch(_: Progress) -> None:
            if self._stop.is_set():
                raise CancelledError

        plain = options if isinstance(options.validation, float) else replace(options, validation=None)
        return Outlook(for_trials(job.data, plan.seed), partial(for_rehearsal, plan, plain), plan.seed, watch)

    def _finished(self, outlook: Outlook | None, trial: HeldOut | None) -> Model:
        run, data = self.run, self.job.data
        model, held = finish(run)
        held, name = trial or held, "estimate"
        if not (trial or self.job.validation):
            by_time = Splitter(data, 0).by_time
            name = (
                "estimate_later" if by_time else name if data.sample.groups is None else "estimate_new_groups"
            )
        known = {name: held} if held else {}
        estimates: dict[str, Any] = {name: each.scores(model.head) for name, each in known.items()}
        notes: list[str] = []
        if outlook:
            estimates, notes = outlook.complete(model, known, self.team)
        if held:
            block = held.block
            assert block.targets is not None
            intervals = fit_intervals(
                model, model.sources(block), block.targets, held.answers, block.weights, run.plan.seed
            )
            model = replace(model, intervals=intervals)
        model = self._recorded(model, run.stopped)
        assert model.record
        return replace(model, record=replace(model.record, notes=model.record.notes + notes, **estimates))

    def _recorded(self, model: Model, stopped: str | None) -> Model:
        run, job, plan, data = self.run, self.job, self.run.plan, self.job.data
        # The last cycle's running error describes the saved weights only if those are that cycle's alone.
        average = run.error_so_far()
        if average is None or (
            stopped and (run.held_out or plan.dropout or len(model.networks) > 1 or plan.method == "lm")
        ):
            average = self._measured_error(model)
        cut_short = stopped == "tolerance" and run.learners[0].full_batch
        over = stopped and (plan.scheduled or plan.noise or cut_short)
        state = RunState(fingerprint=data.fingerprint, numbers={}, arrays={}) if over else saved_run.save(run)
        if self.start is not None:
            state.arrays["start"] = self.start
        record = Record(
            data=data.label,
            options=job.given,
            plan=plan,
            plans=run.setup.plans if len(run.groups) > 1 else (),
            patterns=data.rows,
            cycles=run.place.cycle,
            stopped=stopped or "interrupted",
            total_error=min(average * average * data.rows, np.finfo(float).max.item()),
            average_error=average,
            seconds=time.perf_counter() - job.began,
            curves=run.history.curves(),
            best_cycle=run.learners[0].numbers["best_cycle"] or None,
            notes=list(run.setup.notes),
        )
        return replace(
            model,
            record=record,
            state=state,
            ranges=learn_ranges(data),
            class_counts=() if data.class_counts is None else tuple(data.class_counts.tolist()),
            background=learn_background(model, model.sources(data.sample)),
        )

    def _measured_error(self, model: Model) -> float:
        """The average error over every row or, after Ctrl-C, over those reached."""
        data, unit, total = self.job.data, max(model.scaling.scale), 0.0
        length, rows = max(1, MEASURED_NUMBERS // max(len(model.owners), model.head.width)), 0
        while rows < data.rows and not (rows and self._stop.is_set()):
            block = data.take([(rows, rows := min(data.rows, rows + length))])
            assert block.targets is not None
            misses = model.answer(model.sources(block), self.team.size) - model.head.expected(block.targets)
            total += float(np.nansum(np.square(misses / unit)))
        return unit * math.sqrt(total / rows)
