"""Training on some of the rows, and answering the others."""

from collections.abc import Callable

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.data.excerpt import Excerpt
from deltarule.data.splits import Splitter, in_fold
from deltarule.engine.simd.threads import Team
from deltarule.errors import DataError, DivergenceError
from deltarule.model.model import Model
from deltarule.training.estimates.held_out import HeldOut
from deltarule.training.finish import finish
from deltarule.training.progress import Watcher
from deltarule.training.run import Run
from deltarule.training.setup import Setup

FEWEST_ROWS = 30  # with fewer, nothing can be judged on held-out rows
ENOUGH_ROWS = 300  # held out, for an estimate
MOST_ROWS, MOST_CELLS = 20_000, 2**21
FOLDS = 5


def for_trials(data: Dataset, seed: int, most: int = MOST_ROWS) -> Excerpt:
    return Excerpt.drawn_from(data, min(most, max(1000, MOST_CELLS // len(data.schema.inputs))), seed)


def trained(setup: Setup, data: Dataset, team: Team, watch: Watcher | None = None) -> Model:
    run = Run(setup, data, None, team)
    for progress in run.steps():
        if watch:
            watch(progress)
    return finish(run)[0]


def cross_validate(
    rows: Excerpt,
    split_by: Excerpt,
    make: Callable[[Dataset], Setup],
    seed: int,
    team: Team,
    *,
    folds: int | None = None,
    watch: Watcher | None = None,
) -> HeldOut | None:
    """Answers for fifths of the rows: by default as many as give enough rows, or by time the latest.

    `split_by` is the same rows, with the groups or times that govern the folds.
    """
    splitter = Splitter(split_by, seed)
    tickets = splitter.tickets(split_by.block, np.arange(rows.rows), 1 / FOLDS)
    folds = 1 if splitter.by_time else folds or min(FOLDS, -(-ENOUGH_ROWS * FOLDS // rows.rows))
    sides = [
        held for fold in range(folds) if (held := in_fold(tickets, fold, 1 / FOLDS)).any() and not held.all()
    ]

    def judge(held: np.typing.NDArray[np.bool_]) -> HeldOut:
        some, block = rows.only(~held), rows.block.pick(held)
        # The held rows must lie outside the range where they really do.
        lowest, highest = (end.reduce(some.block.inputs).astype(float) for end in (np.fmin, np.fmax))
        some.input_extent = rows.input_extent._replace(lowest=lowest, highest=highest)
        model = trained(make(some), some, team if len(sides) == 1 else Team(1), watch)
        return HeldOut(block, model.answer(model.sources(block), 1))

    try:
        return HeldOut.joined(team.map(judge, sides)) if sides else None
    except (DivergenceError, DataError):  # these rows are too few, or too unlike the whole
        return None
