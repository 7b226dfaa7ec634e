"""What a model keeps of its run and of its training rows."""

import math
import threading
import time
from dataclasses import replace
from typing import Any

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.model.background import learn_background
from deltarule.model.model import Model
from deltarule.model.ranges import learn_ranges
from deltarule.model.record import Record, RunState
from deltarule.training import saved_run
from deltarule.training.run import Run

MEASURED_NUMBERS = 2**20  # at a time


def recorded(
    model: Model,
    run: Run,
    stopped: str | None,
    options: dict[str, Any],
    began: float,
    threads: int,
    stop: threading.Event,
) -> Model:
    """`stopped` is None for a run that is to go on."""
    plan, data = run.plan, run.chunks.data
    # The last cycle's running error describes the saved weights only if those are that cycle's alone.
    other_weights = run.held_out or plan.dropout or len(model.networks) > 1 or plan.method == "lm"
    if (average := run.error_so_far()) is None or (stopped and other_weights):
        average = _measured_error(model, data, threads, stop)
    # A new limit would change every step of such a run, so there is nothing to go on from.
    over = stopped and (
        plan.scheduled or plan.noise or (stopped == "tolerance" and run.learners[0].full_batch)
    )
    record = Record(
        data=data.label,
        options=options,
        plan=plan,
        plans=run.setup.plans if len(run.groups) > 1 else (),
        patterns=data.rows,
        cycles=run.place.cycle,
        stopped=stopped or "interrupted",
        total_error=min(average * average * data.rows, np.finfo(float).max.item()),
        average_error=average,
        seconds=time.perf_counter() - began,
        curves=run.history.curves(),
        best_cycle=run.learners[0].numbers["best_cycle"] or None,
        notes=list(run.setup.notes),
    )
    return replace(
        model,
        record=record,
        state=RunState(fingerprint=data.fingerprint, numbers={}, arrays={}) if over else saved_run.save(run),
        ranges=learn_ranges(data),
        class_counts=() if data.class_counts is None else tuple(data.class_counts.tolist()),
        background=learn_background(model, model.sources(data.sample)),
    )


def _measured_error(model: Model, data: Dataset, threads: int, stop: threading.Event) -> float:
    """The average error over every row or, after Ctrl-C, over those reached."""
    unit, total, rows = max(model.scaling.scale), 0.0, 0
    length = max(1, MEASURED_NUMBERS // max(len(model.owners), model.head.width))
    while rows < data.rows and not (rows and stop.is_set()):
        block = data.take([(rows, rows + length)])
        assert block.targets is not None
        misses = model.answer(model.sources(block), threads) - model.head.expected(block.targets)
        total, rows = total + float(np.nansum(np.square(misses / unit))), rows + len(misses)
    return unit * math.sqrt(total / rows)
