"""Which trainer a run needs: a named method's, or auto's; afresh, or going on from a model."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from deltarule.data.dataset import Dataset
from deltarule.engine.simd.threads import Team
from deltarule.model.record import Standing
from deltarule.model.trained import Trained
from deltarule.settings.training import Plan, Training
from deltarule.training.adapting import go_on_from, statistics_of
from deltarule.training.auto.candidates import CANDIDATES
from deltarule.training.auto.definitions import close_fit, must_be_fitted_closely
from deltarule.training.auto.design import lay_out
from deltarule.training.auto.search import Search
from deltarule.training.auto.warm import lay_out_from
from deltarule.training.plain import Plain
from deltarule.training.plans import plan_for
from deltarule.training.setup import set_up
from deltarule.training.trainer import Trainer

Rehearsal = Callable[[Dataset, Team], Trainer]

MOST_REPEATS = 10  # times a named method's cycles, in a rehearsal on a sample


def trainer_for(
    data: Dataset, options: Training, validation: Dataset | None, start: Trained | None, team: Team
) -> Trainer:
    """The start, if there is one, must be adapted to the data."""
    if options.method != "auto":
        plan = plan_for(options.method, data, options)
        setup = go_on_from(start, plan, data, options) if start else set_up(plan, data, options)
        return Plain(setup, data, validation, team)
    if start:
        layout = lay_out_from(start, statistics_of(start, data, options.seed), data, options)
    elif must_be_fitted_closely(data, options):
        return Plain(close_fit(data, options), data, validation, team)
    else:
        layout = lay_out(data, options)
    return Search(layout, data, validation, team)


def is_mostly_lm(candidates: Sequence[Standing]) -> bool:
    return sum(each.share for each in candidates if each.method == "lm") > 1 / 2


def rehearsal_of(plan: Plan, options: Training, candidates: Sequence[Standing] = ()) -> Rehearsal:
    """A run like one with this plan, on some of its rows, with as few members as will do."""
    options = replace(
        options, validation=options.validation if isinstance(options.validation, float) else None
    )
    smooth = is_mostly_lm(candidates)
    names = {
        each.name
        for each in CANDIDATES
        if each.masked or each.method == "ridge" or (smooth and each.method == "lm")
    }

    def search(rows: Dataset, team: Team) -> Trainer:
        return Search(lay_out(rows, options, names), rows, None, team)

    def plain(rows: Dataset, team: Team) -> Trainer:
        # A sample of a large table needs more cycles to get as far.
        cycles = round(plan.cycles * min(MOST_REPEATS, max(1, 0.8 * rows.table_rows / rows.rows)))
        return Plain(
            set_up(replace(plan, cycles=cycles, folds=0), rows, replace(options, members=1)), rows, None, team
        )

    return search if options.method == "auto" else plain
