"""What a finished model can be expected to score: on like rows, on later ones, and on new groups."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.data.excerpt import Excerpt
from deltarule.data.schema import Floats
from deltarule.engine.simd.threads import Team
from deltarule.model.model import Model
from deltarule.settings.wording import listed
from deltarule.training.estimates.dependence import Sign, find_groups, find_order
from deltarule.training.estimates.held_out import HeldOut
from deltarule.training.estimates.leaks import giveaways
from deltarule.training.estimates.trials import ENOUGH_ROWS, cross_validate
from deltarule.training.progress import Watcher
from deltarule.training.setup import Setup

WORSE = 1.1  # new groups that were not asked about get a figure if their error is this much larger
SUSPECT = 0.25  # a model that leaves less unexplained may have been given the answer


@dataclass(frozen=True)
class Outlook:
    rows: Excerpt  # a sample of the training rows, in their order
    make: Callable[[Dataset], Setup]  # a run like the model's own
    seed: int
    watch: Watcher

    def trial(self, team: Team, times: Floats | None = None, groups: Floats | None = None) -> HeldOut | None:
        """Split by these times or groups, or else at random."""
        split_by = Excerpt(self.rows, self.rows.block._replace(times=times, groups=groups))
        folds = None if groups is None else max(2, min(5, 200 // len(np.unique(groups))))
        return cross_validate(self.rows, split_by, self.make, self.seed, team, folds=folds, watch=self.watch)

    def complete(
        self, model: Model, known: dict[str, HeldOut], team: Team
    ) -> tuple[dict[str, dict[str, Any]], list[str]]:
        """The record's estimates, given the answers that are known already under those names; and notes."""
        block, head, found, notes, sign = self.rows.block, model.head, dict(known), [], None
        assert block.targets is not None
        expected = head.expected(block.targets)

        def add(name: str, **split_by: Floats) -> HeldOut | None:
            if (name not in found or len(found[name].answers) < min(ENOUGH_ROWS, len(expected)) / 5) and (
                held := self.trial(team, **split_by)
            ):
                found[name] = held
            return found.get(name)

        usual = held.unexplained(head) if (held := add("estimate")) else 1.0
        misses = expected - model.answer(model.sources(block), team.size)
        order = (
            find_order(model.schema, block, expected, misses)
            if block.times is None
            else Sign("", block.times)
        )
        if order and add("estimate_later", times=order.values) and block.times is None:
            why = f"{order.name} orders the rows in time" if order.name else "neighbouring rows are alike"
            notes.append(f"{why}; to validate on the latest rows, give --time")
        if block.groups is not None:
            add("estimate_new_groups", groups=block.groups)
        elif sign := find_groups(model.schema, block, expected):
            if (held := add("estimate_new_groups", groups=sign.values)) and held.unexplained(
                head
            ) > WORSE * usual:
                notes.append(
                    f"the rows come in groups by {sign.name}; if new ones are what matter, give --group"
                )
            else:
                found.pop("estimate_new_groups", None)
        if usual < SUSPECT and (names := giveaways(model.schema, block, expected)):
            notes.append(
                f"{listed(names)} alone gives the target away; if it is known only afterwards, give --ignore"
            )
        estimates = {name: held.scores(head) for name, held in found.items()}
        for name, cause in (("estimate_later", order), ("estimate_new_groups", sign)):
            if name in estimates and cause and cause.name:
                estimates[name]["column"] = cause.name
        return estimates, notes
