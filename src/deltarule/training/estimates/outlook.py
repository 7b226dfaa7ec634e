"""What a finished model can be expected to score: on like rows, on later ones, and on new groups."""

import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from deltarule.data.excerpt import Excerpt
from deltarule.data.schema import Floats
from deltarule.engine.simd.threads import Team
from deltarule.model.model import Model
from deltarule.settings.training import Training
from deltarule.settings.wording import listed
from deltarule.training.auto.choice import for_rehearsal, is_close_fit
from deltarule.training.estimates.dependence import Sign, find_dates, find_groups, find_runs
from deltarule.training.estimates.held_out import HeldOut
from deltarule.training.estimates.leaks import giveaways
from deltarule.training.estimates.trials import ENOUGH_ROWS, FEWEST_ROWS, cross_validate, for_trials
from deltarule.training.intervals import fit_intervals
from deltarule.training.progress import Progress
from deltarule.training.run import Run

LIKE, LATER, NEW_GROUPS = "estimate", "estimate_later", "estimate_new_groups"  # the record's names
WORSE = 1.2  # new groups that were not asked about get a figure if their error is this much larger
SUSPECT = 0.25  # a model that leaves less unexplained may have been given the answer


class Outlook:
    """The run's validation rows give one of the estimates. Rehearsals on a sample give the others."""

    def __init__(
        self, run: Run, options: Training, team: Team, stop: threading.Event, rehearse: bool
    ) -> None:
        plan, data = run.plan, run.chunks.data
        self._team, self._stop, self._seed = team, stop, plan.seed
        share = options.validation if isinstance(options.validation, float) else None
        self._make = partial(for_rehearsal, plan, replace(options, validation=share))
        declined = not rehearse or share == 0 or (options.method == "backprop" and options.layers)
        # Format 1 did not record enough of a plan, such as its link, to repeat it.
        possible = data.rows >= FEWEST_ROWS and plan.cycles and plan.link and not is_close_fit(plan, options)
        self._rows = for_trials(data, plan.seed) if possible and not declined else None

        self._own = LIKE  # which estimate the validation rows give
        if run.held_out is run.chunks and data.sample.groups is not None:
            self._own = NEW_GROUPS
        elif run.held_out is run.chunks and data.sample.times is not None:
            self._own = LATER
        few = data.rows * run.chunks.share * run.chunks.folds < 0.95 * min(ENOUGH_ROWS, data.rows)
        self._too_few = few and options.validation is None and not plan.folds and self._own == LIKE
        # A single network leaves a core free for the rehearsal.
        self._beside = ThreadPoolExecutor(1)
        early = self._rows and self._too_few and team.size > 1
        self._early = self._beside.submit(self._rehearse, Team(1)) if early else None

    def __enter__(self) -> "Outlook":
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._beside.shutdown()

    def added_to(self, model: Model, held: HeldOut | None) -> Model:
        """With its estimates and intervals. Raises CancelledError after Ctrl-C."""
        assert model.record
        began, found = time.perf_counter(), {self._own: held} if held else {}
        if self._rows and (self._too_few or LIKE not in found):
            like = self._early.result() if self._early else self._rehearse(self._team)
            found |= {LIKE: like} if like else {}
        signs, notes = self._look_further(self._rows, model, found) if self._rows else ({}, [])
        estimates: dict[str, Any] = {name: each.scores(model.head) for name, each in found.items()}
        for name, sign in signs.items():
            estimates[name] |= {"column": sign.name} if sign.name else {}
        if own := found.get(self._own):
            block, sources = own.block, model.sources(own.block)
            assert block.targets is not None
            intervals = fit_intervals(model, sources, block.targets, own.answers, block.weights, self._seed)
            model = replace(model, intervals=intervals)
        assert model.record
        seconds = model.record.seconds + time.perf_counter() - began
        record = replace(model.record, notes=model.record.notes + notes, seconds=seconds, **estimates)
        return replace(model, record=record)

    def _look_further(
        self, rows: Excerpt, model: Model, found: dict[str, HeldOut]
    ) -> tuple[dict[str, Sign], list[str]]:
        """Add the answers for new groups and later rows, where they are asked for or needed."""
        block, head, schema = rows.block, model.head, model.schema
        expected, signs = head.expected(rows.targets), {}
        usual = found[LIKE].unexplained(head) if LIKE in found else 1.0

        def rehearse(name: str, sign: Sign | None, split_by: str) -> None:
            if not sign or (name in found and len(found[name].answers) >= min(ENOUGH_ROWS, rows.rows) / 5):
                return
            held = self._rehearse(self._team, **{split_by: sign.values})
            if held and (name == LATER or not sign.name or held.unexplained(head) > WORSE * usual):
                found[name], signs[name] = held, sign

        groups = find_groups(schema, block, expected) if block.groups is None else Sign("", block.groups)
        rehearse(NEW_GROUPS, groups, "groups")
        order = find_dates(schema, block, expected) if block.times is None else Sign("", block.times)
        if not (order or NEW_GROUPS in found):  # a group's rows lie together, and are alike in any order
            order = find_runs(expected, expected - model.answer(model.sources(block), self._team.size))
        rehearse(LATER, order, "times")
        leaks = giveaways(schema, block, expected) if usual < SUSPECT else []
        advice = "alone gives the target away; if it is known only afterwards, give --ignore"
        return signs, [f"{listed(leaks, ' or ')} {advice}"] if leaks else []

    def _rehearse(
        self, team: Team, times: Floats | None = None, groups: Floats | None = None
    ) -> HeldOut | None:
        """Split by these times or groups, or else at random."""
        assert self._rows
        split_by = Excerpt(self._rows, self._rows.block._replace(times=times, groups=groups))
        folds = None if groups is None else max(2, min(5, 200 // len(np.unique(groups))))
        return cross_validate(
            self._rows, split_by, self._make, self._seed, team, folds=folds, watch=self._watch
        )

    def _watch(self, _: Progress) -> None:
        if self._stop.is_set():
            raise CancelledError
