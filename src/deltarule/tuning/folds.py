"""Cross-validation: learning without each fold in turn, and scoring on it."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from deltarule.data.excerpt import NEVER, Excerpt
from deltarule.engine.layout import Array
from deltarule.errors import DataError, DivergenceError, UsageError
from deltarule.model.prediction import Predictor
from deltarule.settings.training import Training
from deltarule.training import fit
from deltarule.training.progress import Watcher
from deltarule.tuning.trial import Trial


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
        self.fold_of = rows.deal(count, given.seed)
        if (dealt := np.count_nonzero(self.fold_of != NEVER)) < count:
            raise DataError(
                f"{rows.label} has too few rows for {count} folds: only {dealt} can be held out"
                + ("; give fewer --folds" if dealt > 1 else "")
            )

        weights = (self.fold_of != NEVER) * (1.0 if rows.block.weights is None else rows.block.weights)
        if given.balance and rows.class_counts is not None:
            weights /= rows.class_counts[rows.targets[:, 0].astype(int)]
        self._shares = weights / weights.sum()
        # Each target's deviation, taken so that huge values do not overflow
        size = np.maximum(np.abs(rows.targets).max(axis=0), np.finfo(float).tiny)
        deviation = (rows.targets / size).std(axis=0)
        self._spread = size * np.where(deviation > 0, deviation, 1)

    def mark(self, fold: int, options: dict[str, Any], watch: Watcher | None = None) -> Marks:
        began, held = time.perf_counter(), self.fold_of == fold
        try:
            job = fit.Job(
                self.rows.only(~held),
                replace(self.given, **options),
                {},
                began,
                self._validation,
                watch=watch,
            )
            with threadpool_limits(1):  # BLAS rounds differently with more threads
                model = fit.fit(job)
        except (DivergenceError, UsageError) as error:  # the latter for a network past a size limit
            return Marks(seconds=time.perf_counter() - began, failure=str(error))
        if model.record and model.record.stopped == "interrupted":
            raise KeyboardInterrupt
        test, shares = self.rows.only(held), self._shares[held]
        losses, right = self._losses(Predictor(model)(test.block.inputs, 1)[0], test.targets)
        loss = math.fsum(shares * losses)
        failure = None if math.isfinite(loss) else "its answers for held-out rows were not finite"
        return Marks(loss, math.fsum(shares * right), time.perf_counter() - began, failure)

    def _losses(self, answers: Array, targets: Array) -> tuple[Array, Array]:
        """Each row's loss, and whether its class was right."""
        if self.rows.schema.classes:
            actual = targets[:, 0].astype(int)
            chance = answers[np.arange(len(actual)), actual]
            return -np.log(np.clip(chance, 1e-15, 1)), answers.argmax(axis=1) == actual
        with np.errstate(over="ignore"):
            return np.square((answers - targets) / self._spread).mean(axis=1), np.zeros(len(targets))

    def trial(self, number: int, options: dict[str, Any], marks: Sequence[Marks]) -> Trial:
        score, accuracy = sum(mark.loss for mark in marks), None
        if self.rows.schema.classes:
            metric, accuracy = "log_loss", min(1.0, sum(mark.right for mark in marks))
        elif len(self._spread) == 1:
            metric, score = "rmse", math.sqrt(score) * self._spread.item()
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
