"""Optuna proposes trials, and a pool scores them."""

from collections.abc import Callable
from typing import Any

import optuna

from deltarule.tuning.folds import Folds, Marks
from deltarule.tuning.pool import Pool
from deltarule.tuning.space import Space
from deltarule.tuning.trial import Trial

SMALLEST_ROUND = 4  # trials
MOST_ROUNDS = 12


def search(
    space: Space, folds: Folds, pool: Pool, count: int, report: Callable[[Trial | None], None]
) -> None:
    """Report after every fit: the trial that it completes, or None.

    Trials go in rounds of a fixed size, and Optuna hears of a round only once it is whole. So what it
    proposes does not depend on the number of workers, or on which of them finishes first.
    """
    study = _new_study(folds.given.seed, count)
    study.enqueue_trial(dict.fromkeys(space.steps, 0.0))
    ranges: dict[str, optuna.distributions.BaseDistribution] = {
        name: optuna.distributions.FloatDistribution(*ends) for name, ends in space.steps.items()
    }
    proposed: list[dict[str, Any]] = []
    done: list[Trial] = []
    marks: list[Marks] = []

    def receive(fold: Marks) -> None:
        marks.append(fold)
        if len(marks) < folds.count:
            return report(None)
        done.append(folds.trial(len(done), proposed[len(done)], marks))
        marks.clear()
        return report(done[-1])

    size = max(SMALLEST_ROUND, count // MOST_ROUNDS)
    for first in range(0, count, size):
        asked = [study.ask(ranges) for _ in range(min(size, count - first))]
        proposed += [space.options(ask.params) if ask.number else {} for ask in asked]
        pool.run([(fold, options) for options in proposed[first:] for fold in range(folds.count)], receive)
        for trial in done[first:]:
            study.tell(trial.number, trial.loss)  # infinite for a failure, which steers the search away


def _new_study(seed: int, count: int) -> optuna.Study:
    sampler = optuna.samplers.TPESampler(n_startup_trials=min(8, count // 4), seed=seed % 2**32)
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        return optuna.create_study(sampler=sampler)
    finally:
        optuna.logging.set_verbosity(verbosity)
