"""Cross-validation: learning without each fold in turn, and scoring on it."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from deltarule.data.excerpt import Excerpt
from deltarule.data.splits import Splitter
from deltarule.errors import DataError, DivergenceError, UsageError
from deltarule.model.heads import plain_head
from deltarule.settings.training import Training
from deltarule.training import fit
from deltarule.training.encoding.features import learn_scaling
from deltarule.training.progress import Watcher
from deltarule.tuning.trial import Trial

NEVER = -1  # the fold of a row that is always learnt from


class Marks(NamedTuple):
    """One fold's part of a trial's means, so that the folds' marks add up."""

    loss: float = 0.0
    right: float = 0.0
    seconds: float = 0.0
    failure: str | None = None


class Folds:
    """All that a worker needs to score any options."""

    def __init__(self, rows: Excerpt, count: int, given: Training, validation: Excerpt | None) -> None:
        self.rows, self.count, self._validation = rows, count, validation
        self.given = replace(given, threads=1, validation=None if validation else given.validation)
        splitter = Splitter(rows, given.seed)
        self._by_time = splitter.by_time  # folds then learn only from earlier rows
        tickets = splitter.tickets(rows.block, np.arange(rows.rows), 1 / (count + self._by_time))
        places = np.nan_to_num(tickets * (count + self._by_time), nan=count).astype(int)
        self.fold_of = np.where(places < count, places, NEVER)
        if (dealt := len(np.unique(self.fold_of[self.fold_of != NEVER]))) < count:
            raise DataError(
                f"{rows.label} has too few rows for {count} folds: only {dealt} can be held out"
                + ("; give fewer --folds" if dealt > 1 else "")
            )

        weights = (self.fold_of != NEVER) * (1.0 if rows.block.weights is None else rows.block.weights)
        if given.balance and rows.class_counts is not None:
            weights /= rows.class_counts[rows.targets[:, 0].astype(int)]
        self._shares = weights / weights.sum()
        self._head = plain_head(rows.schema)
        self._spread = np.array(learn_scaling(rows, "standard").scale)

    def mark(self, fold: int, options: dict[str, Any], watch: Watcher | None = None) -> Marks:
        began, held = time.perf_counter(), self.fold_of == fold
        learnt = (self.fold_of > fold) | (self.fold_of == NEVER) if self._by_time else ~held
        try:
            job = fit.Job(
                self.rows.only(learnt),
                replace(self.given, **options),
                {},
                began,
                self._validation,
                watch=watch,
                rehearse=False,
            )
            model = fit.fit(job)
        except (DivergenceError, UsageError) as error:  # the latter for a network past a size limit
            return Marks(seconds=time.perf_counter() - began, failure=str(error))
        if model.record and model.record.stopped == "interrupted":
            raise KeyboardInterrupt
        targets, shares = self.rows.targets[held], self._shares[held]
        answers = model.answer(model.sources(self.rows.block.pick(held)), 1)
        with np.errstate(over="ignore"):
            losses = self._head.loss(answers, self._head.expected(targets), self._spread)
        right = answers.argmax(axis=1) == targets[:, 0]
        loss = math.fsum(shares * losses)
        failure = None if math.isfinite(loss) else "its answers for held-out rows were not finite"
        return Marks(loss, math.fsum(shares * right), time.perf_counter() - began, failure)

    def trial(self, number: int, options: dict[str, Any], marks: Sequence[Marks]) -> Trial:
        score, accuracy, metric = sum(mark.loss for mark in marks), None, self._head.metric
        if not self._head.numeric:
            accuracy = min(1.0, sum(mark.right for mark in marks))
        elif len(self._spread) == 1:
            score = math.sqrt(score) * self._spread.item()
        else:
            metric, score = "scaled_rmse", math.sqrt(score)
        failure = next((mark.failure for mark in marks if mark.failure), None)
        return Trial(
            number=number,
            options=options,
            metric=metric,
            score=None if failure else score,
            accuracy=None if failure else accuracy,
            seconds=sum(mark.seconds for mark in marks),
            failure=failure,
        )
