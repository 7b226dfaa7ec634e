"""What a model keeps of its run and of its training rows."""

import math
import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.data.schema import Block
from deltarule.model.background import learn_background
from deltarule.model.record import Curves, Record
from deltarule.model.trained import Trained
from deltarule.training.ranges import learn_ranges
from deltarule.training.trainer import Fitted

MEASURED_NUMBERS = 2**20  # at a time
BY_CHANCE = 1.5  # the most by which the error on a few rows is likely to differ from that on all


def recorded(
    fitted: Fitted,
    data: Dataset,
    options: dict[str, Any],
    notes: list[str],
    threads: int,
    stop: threading.Event,
) -> Trained:
    """With a record that has no time or estimates yet."""
    model, curves = fitted.model, fitted.curves
    if (average := fitted.error) is None:
        average = measured_error(model, _blocks(model, data, stop), threads)
    if fitted.candidates and curves.training:
        curves = _ending_at(average, curves)
    record = Record.of(
        data.label, data.rows, fitted.plan, fitted.cycles, fitted.stopped or "interrupted", average
    )
    return replace(
        model,
        record=replace(
            record,
            options=options,
            curves=curves,
            best_cycle=fitted.best_cycle,
            notes=notes,
            candidates=fitted.candidates,
        ),
        ranges=learn_ranges(data, model.ranges, fitted.screen),
        class_counts=() if data.class_counts is None else tuple(data.class_counts.tolist()),
        background=learn_background(model, model.sources(data.sample)),
    )


def _ending_at(average: float, curves: Curves) -> Curves:
    """Auto's training curve is measured on a few rows, and before any member learns its held-out rows."""
    last = curves.training[-1]
    if last and 1 / BY_CHANCE < average / last < BY_CHANCE:
        return replace(curves, training=[error / last * average for error in curves.training])
    return replace(curves, training=[average if error == last else error for error in curves.training])


def measured_error(model: Trained, blocks: Iterable[Block], threads: int | None) -> float:
    """The average error over these rows."""
    unit, total, rows = float(max(model.spreads)), 0.0, 0
    for block in blocks:
        assert block.targets is not None
        misses = model.answer(model.sources(block), threads) - model.head.expected(block.targets)
        total, rows = total + float(np.nansum(np.square(misses / unit))), rows + len(misses)
    return unit * math.sqrt(total / rows)


def _blocks(model: Trained, data: Dataset, stop: threading.Event) -> Iterator[Block]:
    """Every row or, after Ctrl-C, those reached."""
    length = max(1, MEASURED_NUMBERS // max(len(model.owners), model.head.width))
    for start in range(0, data.rows, length):
        yield data.take([(start, start + length)])
        if stop.is_set():
            return
