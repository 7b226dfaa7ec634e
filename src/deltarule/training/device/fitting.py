"""From a full model to one for a chip, with its record."""

import time
from dataclasses import replace

import msgspec
import numpy as np

from deltarule.data.schema import Block, Floats
from deltarule.engine.simd.threads import Team, one_blas_thread, usable_cores
from deltarule.model.background import learn_background
from deltarule.model.device.lowering import coarse_columns, lowered
from deltarule.model.device.program import refuse_text
from deltarule.model.record import Record, total_of
from deltarule.model.trained import Trained
from deltarule.settings.device import Fitting
from deltarule.settings.training import Plan
from deltarule.settings.wording import listed
from deltarule.training.device.budget import Budget
from deltarule.training.device.expectation import expected, widened
from deltarule.training.device.made_up import made_up
from deltarule.training.device.search import JUDGES, Lessons, best_student
from deltarule.training.device.students import Students
from deltarule.training.fit import Job
from deltarule.training.plans import between
from deltarule.training.ranges import learn_ranges
from deltarule.training.recording import measured_error

MADE_UP_ROWS = 30_000, 300_000  # the fewest and most
ROWS_EACH = 300  # for each real row
MOST_CELLS = 2**23
ESTIMATES = ("estimate", "estimate_later", "estimate_new_groups")


def fit_to_chip(teacher: Trained, job: Job, options: Fitting) -> Trained:
    """The teacher itself if it fits, and otherwise its best student that does."""
    data, precision = job.data, options.precision or "float"
    teacher = replace(
        teacher, schema=data.schema, ranges=learn_ranges(data, teacher.ranges), device=None, state=None
    )
    rows = data.sample.pick(np.random.default_rng(job.options.seed).permutation(len(data.sample.inputs)))
    sources = teacher.sources(rows).astype(float)
    budget = Budget.of(options)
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
        intervals=widened(teacher, model, full[known], estimates[known]),
        background=learn_background(model, sources),
    )


def _reads_text(model: Trained) -> bool:
    return any(model.schema.inputs[j].kind.needs_text for j in model.used_inputs)


def _distil(
    teacher: Trained, sources: Floats, weights: Floats | None, job: Job, budget: Budget
) -> tuple[Trained, Floats]:
    """The student, with a record of its run, and made-up rows that it has not learnt from."""
    seed, threads = job.options.seed, job.options.threads or usable_cores()
    students = Students(teacher, sources, teacher.answer(sources, threads), budget)
    count = between(MADE_UP_ROWS[0], ROWS_EACH * len(sources), MADE_UP_ROWS[1])
    count = min(count, max(len(sources), MOST_CELLS // sources.shape[1]))
    rows = made_up(teacher, sources, weights, count, seed)
    lessons = Lessons(job.data, Block(rows, teacher.answer(rows, threads)), seed, job.watch)
    estimate = teacher.record.estimate if teacher.record else {}
    with Team(threads) as team:
        fitted = best_student(students, lessons, estimate.get("log_loss", 1 - estimate.get("r2", 1)), team)
    student = fitted.model
    notes = [
        *job.data.notes,
        f"taught by the full model's answers to {len(lessons.rows.inputs):,} made-up rows",
    ]
    if idle := sorted(set(teacher.used_inputs) - set(student.used_inputs)):
        notes.append(f"to fit, it does not read {listed([student.inputs[j] for j in idle])}")
    record = Record.of("", 0, fitted.plan, fitted.cycles, "cycle limit", 0.0)  # `_record` fills in the rest
    return replace(student, record=replace(record, curves=fitted.curves, notes=notes)), lessons.judges.inputs


def _record(model: Trained, job: Job, rows: Block) -> Record:
    """The model's own, or for a book's weights file an empty one, with this job's data and errors."""
    record = model.record or Record.of("", 0, Plan(method="backprop", cycles=0), 0, "cycle limit", 0.0)
    average = measured_error(model, [rows], None)
    return replace(
        record,
        data=job.data.label,
        options=job.given,
        patterns=job.data.rows,
        total_error=total_of(average, job.data.rows),
        average_error=average,
        seconds=time.perf_counter() - job.began,
        notes=record.notes + coarse_columns(model),
    )
