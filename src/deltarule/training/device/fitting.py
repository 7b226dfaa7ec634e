"""From a full model to one for a chip, with its record."""

import math
import time
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from deltarule.data.schema import Block, Floats
from deltarule.engine.simd.threads import Team, one_blas_thread, usable_cores
from deltarule.model.background import learn_background
from deltarule.model.device.arithmetic import coarse_columns, lowered
from deltarule.model.device.program import refuse_text, used_inputs
from deltarule.model.model import Model
from deltarule.model.ranges import learn_ranges
from deltarule.model.record import Curves, Record
from deltarule.settings.device import Fitting
from deltarule.settings.training import Plan
from deltarule.settings.wording import listed
from deltarule.training.device.expectation import shifted, widened
from deltarule.training.device.made_up import made_up
from deltarule.training.device.search import Lessons, best_student
from deltarule.training.device.students import Budget, Students
from deltarule.training.fit import Job
from deltarule.training.run import Run

MOST_ROWS, ROWS_EACH, MOST_CELLS = (
    300_000,
    300,
    2**23,
)  # made up: in all, for each real row, and their numbers
ESTIMATES = ("estimate", "estimate_later", "estimate_new_groups")


def fit_to_chip(teacher: Model, job: Job, options: Fitting) -> Model:
    """The teacher itself if it fits, and otherwise its best student that does."""
    data, precision = job.data, options.precision or "float"
    teacher = replace(teacher, schema=data.schema, ranges=learn_ranges(data), device=None, state=None)
    sources = teacher.sources(data.sample).astype(float)
    budget = Budget(options.budget, precision, options.chip) if options.budget else None
    with one_blas_thread:  # the same digits for any number of cores
        if budget and (_reads_text(teacher) or not budget.holds(teacher)):
            run = _distil(teacher, sources, job, budget)
            model = run.result()
        else:
            refuse_text(teacher, "C")
            run, model = None, teacher
        order = np.random.default_rng(job.options.seed).permutation(len(sources))
        model = lowered(model, precision, sources[order])
    return _recorded(model, teacher, run, job, options)


def _reads_text(model: Model) -> bool:
    return any(model.schema.inputs[j].kind == "text" for j in used_inputs(model))


def _distil(teacher: Model, sources: Floats, job: Job, budget: Budget) -> Run:
    data, seed, threads = job.data, job.options.seed, job.options.threads or usable_cores()
    students = Students(teacher, sources, teacher.answer(sources, threads), budget)
    count = min(
        MOST_ROWS, max(30_000, ROWS_EACH * len(sources)), max(len(sources), MOST_CELLS // len(sources.T))
    )
    rows = made_up(teacher, sources, data.sample.weights, count, seed)
    estimate = teacher.record.estimate if teacher.record else {}
    with Team(threads) as team:
        lessons = Lessons(data, Block(rows, teacher.answer(rows, threads)), seed, job.watch)
        return best_student(students, lessons, estimate.get("log_loss", 1 - estimate.get("r2", 1)), team)


def _recorded(model: Model, teacher: Model, run: Run | None, job: Job, options: Fitting) -> Model:
    data, full, rows = job.data, teacher.record, job.data.sample
    assert model.device and rows.targets is not None
    answers = [each.answer(each.sources(rows), job.options.threads) for each in (teacher, model)]
    scores = [model.head.scores(), model.head.scores()]
    for score, own in zip(scores, answers, strict=True):
        score.add(own, rows.targets, rows.weights)
    summaries = [score.summary() for score in scores]
    estimates: dict[str, Any] = {name: shifted(getattr(full, name, {}), *summaries) for name in ESTIMATES}
    unit = max(model.scaling.scale)
    misses = (answers[1] - model.head.expected(rows.targets)) / unit
    average = unit * math.sqrt(np.nansum(np.square(misses)) / len(misses))

    notes = list(full.notes if full and not run else data.notes)
    if run:
        notes.append(f"taught by the full model's answers to {run.chunks.data.rows:,} made-up rows")
        if idle := sorted(set(used_inputs(teacher)) - set(used_inputs(model))):
            notes.append(f"to fit, it does not read {listed([model.inputs[j] for j in idle])}")
    record = Record(
        data=data.label,
        options=job.given,
        plan=run.plan if run else full.plan if full else Plan(method="backprop", cycles=0),
        plans=full.plans if full and not run else (),
        patterns=data.rows,
        cycles=run.place.cycle if run else full.cycles if full else 0,
        stopped=full.stopped if full and not run else "cycle limit",
        total_error=average * average * data.rows,
        average_error=average,
        seconds=time.perf_counter() - job.began,
        curves=run.history.curves() if run else full.curves if full else Curves(),
        best_cycle=full.best_cycle if full and not run else None,
        notes=notes + coarse_columns(model),
        **estimates,
    )
    taught = full.estimate if full else {}
    return replace(
        model,
        record=record,
        device=msgspec.structs.replace(
            model.device, budget=options.budget, chip=options.chip, full_estimate=taught
        ),
        class_counts=teacher.class_counts,
        intervals=widened(teacher.intervals, model.targets, taught, record.estimate),
        background=learn_background(model, model.sources(rows)),
    )
