"""What a finished model can be expected to score: on like rows, on later ones, and on new groups."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.data.excerpt import Excerpt
from deltarule.data.schema import Floats
from deltarule.engine.simd.threads import Team
from deltarule.model.model import Model
from deltarule.settings.wording import listed
from deltarule.training.estimates.dependence import Sign, find_dates, find_groups, find_runs
from deltarule.training.estimates.held_out import HeldOut
from deltarule.training.estimates.leaks import giveaways
from deltarule.training.estimates.trials import ENOUGH_ROWS, FOLDS, cross_validate
from deltarule.training.progress import Watcher
from deltarule.training.setup import Setup

WORSE = 1.2  # new groups that were not asked about get a figure if their error is this much larger
SUSPECT = 0.25  # a model that leaves less unexplained may have been given the answer


class Findings(NamedTuple):
    estimates: dict[str, Any]  # by the record's names
    notes: list[str]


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

    def complete(self, model: Model, known: dict[str, HeldOut], team: Team) -> Findings:
        """`known` has the answers that training itself gave, under the estimates' names."""
        block, head, schema = self.rows.block, model.head, model.schema
        assert block.targets is not None
        expected = head.expected(block.targets)
        findings = Findings({name: held.scores(head) for name, held in known.items()}, [])

        def answers(name: str, **split_by: Floats) -> HeldOut | None:
            enough = name in known and len(known[name].answers) >= min(ENOUGH_ROWS, len(expected)) / FOLDS
            return known[name] if enough else self.trial(team, **split_by) or known.get(name)

        def add(name: str, held: HeldOut, sign: Sign | None = None) -> None:
            findings.estimates[name] = held.scores(head) | (
                {"column": sign.name} if sign and sign.name else {}
            )

        usual = 1.0
        if held := answers("estimate"):
            add("estimate", held)
            usual = held.unexplained(head)
        if usual < SUSPECT and (names := giveaways(schema, block, expected)):
            findings.notes.append(
                f"{listed(names)} alone gives the target away; if it is known only afterwards, give --ignore"
            )

        groups = find_groups(schema, block, expected) if block.groups is None else Sign("", block.groups)
        if groups and (held := answers("estimate_new_groups", groups=groups.values)):
            if not groups.name or held.unexplained(head) > WORSE * usual:
                add("estimate_new_groups", held, groups)
            else:
                groups = None

        order = find_dates(schema, block, expected) if block.times is None else Sign("", block.times)
        if not (order or groups):  # a group's rows lie together, and are alike without being in any order
            order = find_runs(expected, expected - model.answer(model.sources(block), team.size))
        if order and (held := answers("estimate_later", times=order.values)):
            add("estimate_later", held, order)
        return findings
