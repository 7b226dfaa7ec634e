"""What a finished model can be expected to score: on like rows, on later ones, and on new groups."""

import threading
from concurrent.futures import CancelledError, Future
from dataclasses import replace
from typing import Any

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.data.excerpt import Excerpt
from deltarule.data.kinds.category_effects import FEWEST_ROWS
from deltarule.data.schema import Floats
from deltarule.engine.simd.pool import Pool
from deltarule.engine.simd.threads import Team
from deltarule.model.intervals import Intervals, Shift
from deltarule.model.trained import Trained
from deltarule.settings.training import Plan, Training
from deltarule.settings.wording import listed
from deltarule.training.estimates.cross_validation import (
    ENOUGH_ROWS,
    FOLDS,
    cross_validate,
    rows_to_rehearse_on,
)
from deltarule.training.estimates.dependence import Sign, find_dates, find_groups, find_runs, within_classes
from deltarule.training.estimates.leaks import giveaways
from deltarule.training.estimates.standard_errors import estimate_from
from deltarule.training.held_out import HeldOut
from deltarule.training.intervals.residuals import learn_residuals, learn_shifted_residuals
from deltarule.training.intervals.uncertainty import learn_uncertainty
from deltarule.training.methods import rehearsal_of
from deltarule.training.plans import FEWEST_TO_JUDGE
from deltarule.training.progress import Progress

LIKE, LATER, NEW_GROUPS = "estimate", "estimate_later", "estimate_new_groups"  # the record's names
WORSE = 1.2  # new groups that were not asked about get a figure if their error is this much larger
STRAY_TIMES = 3  # the latest rows, which may be mistyped, do not say where training ends
SUSPECT = 0.25  # a model that leaves less unexplained may have been given the answer


class Evaluation:
    """The run's validation rows give one of the estimates. Rehearsals on a sample give the others."""

    def __init__(
        self,
        data: Dataset,
        options: Training,
        plan: Plan,
        team: Team,
        stop: threading.Event,
        *,
        rehearse: bool,
        warm: bool,
    ) -> None:
        """A `warm` run goes on from a model, which the rehearsals do not."""
        # A named method's rehearsal would say nothing of a start that another method or the book trained.
        rehearse = rehearse and (not warm or options.method == "auto")
        self._data, self._options, self._plan, self._team, self._stop = data, options, plan, team, stop
        no_validation = isinstance(options.validation, float) and options.validation == 0
        declined = not rehearse or no_validation or (options.method == "backprop" and options.layers)
        possible = data.rows >= FEWEST_TO_JUDGE and plan.cycles and (options.method != "auto" or plan.folds)
        self._rows = rows_to_rehearse_on(data, plan.seed) if possible and not declined else None
        self._rehearsal = rehearsal_of(plan, options)

        self._own = LIKE  # which estimate the validation rows give
        if plan.validation and data.sample.groups is not None:
            self._own = NEW_GROUPS
        elif plan.validation and data.sample.times is not None:
            self._own = LATER
        held = data.rows * plan.validation * (options.members or 1)
        # Auto holds out enough rows by itself, unless it is told to have few members.
        fixed = options.method != "auto" or (options.members is not None and not warm)
        self._too_few = fixed and options.validation is None and held < min(ENOUGH_ROWS, data.rows - 1)
        # A single network leaves a core free for the rehearsal.
        self._beside = Pool()
        self._early: Future[HeldOut | None] | None = None
        if self._rows and self._too_few and team.size > 1:
            self._early = self._beside.submit(self._rehearse, Team(1))

    def __enter__(self) -> Evaluation:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._beside.close()

    def added_to(self, model: Trained, held: HeldOut | None) -> Trained:
        """With its estimates and intervals. Raises CancelledError after Ctrl-C."""
        assert model.record
        self._rehearsal = rehearsal_of(self._plan, self._options, model.record.candidates)
        found = {self._own: held} if held else {}
        if held and self._own == NEW_GROUPS:
            found[NEW_GROUPS] = held._replace(clusters=held.block.groups)
        if self._rows and (self._too_few or LIKE not in found):
            like = self._early.result() if self._early else self._rehearse(self._team)
            found |= {LIKE: like} if like else {}
        signs, notes = self._look_further(self._rows, model, found) if self._rows else ({}, [])
        estimates: dict[str, Any] = {name: estimate_from(each, model.head) for name, each in found.items()}
        for name, sign in signs.items():
            estimates[name] |= (
                {} if sign.source is None else {"column": model.schema.inputs[sign.source].name}
            )
        record = replace(model.record, notes=model.record.notes + notes, **estimates)
        return replace(model, record=record, intervals=self._intervals(model, found, signs))

    def _look_further(
        self, rows: Excerpt, model: Trained, found: dict[str, HeldOut]
    ) -> tuple[dict[str, Sign], list[str]]:
        """Add the predictions for new groups and later rows, where they are asked for or needed."""
        block, head, schema = rows.block, model.head, model.schema
        expected, signs = head.expected(rows.targets), {}
        usual = found[LIKE].unexplained(head) if LIKE in found else 1.0

        asked = block.groups is not None
        groups = (
            Sign(None, block.groups) if block.groups is not None else find_groups(schema, block, expected)
        )
        enough = NEW_GROUPS in found and len(found[NEW_GROUPS].answers) >= min(ENOUGH_ROWS, rows.rows) / FOLDS
        held = self._rehearse(self._team, groups=groups.values) if groups and not enough else None
        if groups and held and (asked or held.unexplained(head) > WORSE * usual):
            found[NEW_GROUPS], signs[NEW_GROUPS] = held, groups

        order = (
            find_dates(schema, block, expected) if block.times is None else Sign(self._data.time, block.times)
        )
        if not (order or NEW_GROUPS in found):  # a group's rows lie together, and are alike in any order
            order = find_runs(
                schema, block, expected, expected - model.answer(model.sources(block), self._team.size)
            )
        if order and (held := self._rehearse(self._team, times=within_classes(schema, block, order.values))):
            found[LATER], signs[LATER] = held, order

        leaks = giveaways(schema, block, expected) if usual < SUSPECT else []
        advice = "alone gives the target away; if it is known only afterwards, give --ignore"
        return signs, [f"{listed(leaks, ' or ')} {advice}"] if leaks else []

    def _intervals(
        self, model: Trained, found: dict[str, HeldOut], signs: dict[str, Sign]
    ) -> Intervals | None:
        """With --group no input tells a new group, so every row is taken to be of one."""
        name = self._own if self._own == NEW_GROUPS or LIKE not in found else LIKE
        if (
            not model.head.numeric
            or name not in found
            or not (usual := learn_residuals(model, found[name], self._plan.seed))
        ):
            return None
        shifts = []
        for other, sign in signs.items():
            if other != name and (targets := learn_shifted_residuals(model, found[other])):
                shifts.append(self._shift(model, Shift(targets, sign.source), later=other == LATER))
        groups = [shift.source for shift in shifts if shift.known and shift.source is not None]
        uncertainty = learn_uncertainty(model, self._data.sample, groups)
        return Intervals(usual, len(found[name].answers), tuple(shifts), uncertainty)

    def _shift(self, model: Trained, shift: Shift, *, later: bool) -> Shift:
        """With what tells its rows from those of training."""
        if shift.source is None or model.schema.inputs[shift.source].labels:
            return shift
        if later:
            times = np.sort(self._data.sample.inputs[:, shift.source].astype(float))
            times = times[~np.isnan(times)]
            return Shift(
                shift.targets, shift.source, after=float(times[-1 - min(STRAY_TIMES, len(times) // 100)])
            )
        values, counts = np.unique(self._data.sample.inputs[:, shift.source], return_counts=True)
        return Shift(
            shift.targets,
            shift.source,
            known=tuple(values[(counts >= FEWEST_ROWS) & ~np.isnan(values)].tolist()),
        )

    def _rehearse(
        self, team: Team, *, times: Floats | None = None, groups: Floats | None = None
    ) -> HeldOut | None:
        assert self._rows
        return cross_validate(
            self._rows, self._rehearsal, self._plan.seed, team, self._watch, times=times, groups=groups
        )

    def _watch(self, _: Progress) -> None:
        if self._stop.is_set():
            raise CancelledError
