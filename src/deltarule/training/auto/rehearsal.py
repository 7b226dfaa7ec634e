"""Small tables cannot spare rows. Cross-validation makes the choices, then the model learns from them all."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.data.excerpt import NEVER, Excerpt
from deltarule.engine.layout import Array
from deltarule.engine.simd.threads import Team
from deltarule.settings.training import Training
from deltarule.training import appraisal
from deltarule.training.auto.pilots import LEARNT, Pilots, finished
from deltarule.training.recipes import Recipe, Setup, set_up

FOLDS = 4
CLEARLY = 0.93  # an error below this share of another is no accident, even on a few rows


class _Fold(NamedTuple):
    learn: Excerpt
    judge: Excerpt
    relevance: Array  # found without the rows to judge by, or the estimate would flatter


class _Outcome(NamedTuple):
    recipe: Recipe
    cycles: list[int]
    errors: Array  # at those cycles
    held: appraisal.HeldOut  # at the last


def plain(recipe: Recipe) -> Recipe:
    """A small network that starts nearly linear, with nothing clipped or cut into ramps."""
    return replace(recipe, hidden=(32, 32), ramps=0, style="standard", gain=1.0, spread=1.0)


def for_puzzles(recipe: Recipe) -> Recipe:
    """Where no part of the inputs hints at the answer, as in parity, any restraint keeps the weights at 0."""
    plan = replace(recipe.plan, decay=0.0, dropout=0.0, smoothing=0.0, cycles=2 * recipe.plan.cycles)
    return replace(plain(recipe), plan=plan, hidden=(128,), relevance=None, spread=2.0, blank_top=False)


def rehearsed(recipe: Recipe, data: Dataset, options: Training, team: Team) -> Setup:
    setup = set_up(recipe, data, options)
    if not (folds := _folds(recipe, data, options, team)):
        return setup

    def cross_validate(recipe: Recipe) -> _Outcome:
        def judge(fold: _Fold) -> tuple[list[int], list[float], appraisal.HeldOut | None]:
            own = replace(recipe, relevance=None if recipe.relevance is None else fold.relevance)
            trial = set_up(own, fold.learn, replace(options, members=1))
            trial = trial._replace(plan=replace(trial.plan, keep_best=False))
            run = finished(trial, fold.learn, Team(1), fold.judge)
            return run.curves().cycles, run.curves().validation, run.held_out_answers()

        cycles, curves, held = zip(*team.map(judge, folds), strict=True)
        shortest = min(map(len, curves))  # a tolerance may stop some sooner
        errors = np.hypot.reduce([curve[:shortest] for curve in curves])
        return _Outcome(recipe, cycles[0], errors, appraisal.joined(held))

    full, simple = cross_validate(recipe), cross_validate(plain(recipe))
    best = full if full.errors.min() < CLEARLY * simple.errors.min() else simple
    learnt = best.held.unexplained() * best.errors.min() < CLEARLY * best.errors[-1]
    if not learnt and setup.model.networks[0].output != "linear":
        best = cross_validate(for_puzzles(recipe))
    elif best.errors.min() < LEARNT * best.errors[-1]:
        sooner = min(recipe.plan.cycles, 2 * best.cycles[best.errors.argmin()])
        best = cross_validate(replace(best.recipe, plan=replace(recipe.plan, cycles=sooner)))

    setup = set_up(best.recipe, data, options)
    sharpness = best.held.best_sharpness() if setup.plan.calibrate else 1.0
    estimate = best.held.sharpened(sharpness).scores(setup.model.head)
    return setup._replace(plan=replace(setup.plan, sharpness=sharpness), estimate=estimate)


def _folds(recipe: Recipe, data: Dataset, options: Training, team: Team) -> list[_Fold]:
    """Stratified. None where nearly every class has but one row."""
    rows = Excerpt.drawn_from(data, data.rows, options.seed)
    fold_of = rows.deal(FOLDS, options.seed)

    def fold(number: int) -> _Fold:
        judged = fold_of == number
        learn = rows.only(~judged)
        relevance = Pilots(learn, options, Team(1)).survey(replace(recipe, relevance=None)).relevance
        return _Fold(learn, rows.only(judged), relevance)

    return team.map(fold, range(FOLDS)) if np.count_nonzero(fold_of != NEVER) >= 2 * FOLDS else []
