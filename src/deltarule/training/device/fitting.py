"""From a full model to one for a chip, with its record."""

import math
import time
from dataclasses import replace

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
from deltarule.training.device.expectation import expected, widened
from deltarule.training.device.made_up import made_up
from deltarule.training.device.search import JUDGES, Lessons, best_student
from deltarule.training.device.students import Budget, Students
from deltarule.training.fit import Job
from deltarule.training.plans import between

MADE_UP_ROWS = 30_000, 300_000  # the fewest and most
ROWS_EACH = 300  # for each real row
MOST_CELLS = 2**23
ESTIMATES = ("estimate", "estimate_later", "estimate_new_groups")


def fit_to_chip(teacher: Model, job: Job, options: Fitting) -> Model:
    """The teacher itself if it fits, and otherwise its best student that does."""
    data, precision = job.data, options.precision or "float"
    teacher = replace(teacher, schema=data.schema, ranges=learn_ranges(data), device=None, state=None)
    rows = data.sample.pick(np.random.default_rng(job.options.seed).permutation(len(data.sample.inputs)))
    sources = teacher.sources(rows).astype(float)
    budget = Budget(options.budget, precision, options.chip) if options.budget else None
    with one_blas_thread:  # the same digits for any number of cores
        if budget and (_reads_text(teacher) or not budget.holds(teacher)):
            model, unseen = _distil(teacher, sources, rows.weights, job, budget)
        else:
            refuse_text(teacher, "C")
            model, unseen = teacher, sources[:JUDGES]
        model = lowered(model, precision, sources)
        full = {name: getattr(teacher.record, name, {}) for name in ESTIMATES}
        estimates = {name: expected(each, teacher, model, unseen) for name, each in full.items()}
        record = replace(_record(model, job, rows), **estimates)  # type: ignore[arg-type]
    assert model.device
    device = msgspec.structs.replace(
        model.device, budget=options.budget, chip=options.chip, full_estimate=full["estimate"]
    )
    known = max(full, key=lambda name: bool(full[name]))
    return replace(
        model,
        record=record,
        device=device,
        class_counts=teacher.class_counts,
        intervals=widened(teacher.intervals, model.targets, full[known], estimates[known]),
        background=learn_background(model, sources),
    )


def _reads_text(model: Model) -> bool:
    return any(model.schema.inputs[j].kind == "text" for j in used_inputs(model))


def _distil(
    teacher: Model, sources: Floats, weights: Floats | None, job: Job, budget: Budget
) -> tuple[Model, Floats]:
    """The student, with a record of its run, and made-up rows that it has not learnt from."""
    seed, threads = job.options.seed, job.options.threads or usable_cores()
    students = Students(teacher, sources, teacher.answer(sources, threads), budget)
    count = between(MADE_UP_ROWS[0], ROWS_EACH * len(sources), MADE_UP_ROWS[1])
    count = min(count, max(len(sources), MOST_CELLS // sources.shape[1]))
    rows = made_up(teacher, sources, weights, count, seed)
    lessons = Lessons(job.data, Block(rows, teacher.answer(rows, threads)), seed, job.watch)
    estimate = teacher.record.estimate if teacher.record else {}
    with Team(threads) as team:
        run = best_student(students, lessons, estimate.get("log_loss", 1 - estimate.get("r2", 1)), team)
    student = run.result()
    notes = [*job.data.notes, f"taught by the full model's answers to {run.chunks.data.rows:,} made-up rows"]
    if idle := sorted(set(used_inputs(teacher)) - set(used_inputs(student))):
        notes.append(f"to fit, it does not read {listed([student.inputs[j] for j in idle])}")
    return replace(student, record=_of_run(run.plan, run.history.curves(), notes)), lessons.judges.inputs


def _of_run(plan: Plan, curves: Curves, notes: list[str]) -> Record:
    """`_record` fills in the rest."""
    return Record(
        data="",
        options={},
        plan=plan,
        patterns=0,
        cycles=plan.cycles,
        stopped="cycle limit",
        total_error=0.0,
        average_error=0.0,
        seconds=0.0,
        curves=curves,
        best_cycle=None,
        notes=notes,
    )


def _record(model: Model, job: Job, rows: Block) -> Record:
    """The model's own, or for a book's weights file an empty one, with this job's data and errors."""
    record, unit = (
        model.record or _of_run(Plan(method="backprop", cycles=0), Curves(), []),
        max(model.scaling.scale),
    )
    assert rows.targets is not None
    misses = (model.answer(model.sources(rows)) - model.head.expected(rows.targets)) / unit
    average = unit * math.sqrt(np.nansum(np.square(misses)) / len(misses))
    return replace(
        record,
        data=job.data.label,
        options=job.given,
        patterns=job.data.rows,
        total_error=average * average * job.data.rows,
        average_error=average,
        seconds=time.perf_counter() - job.began,
        notes=record.notes + coarse_columns(model),
    )
