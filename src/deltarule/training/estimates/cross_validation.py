"""Training again on some of the rows, and predicting the others."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from deltarule.data.dataset import Dataset
from deltarule.data.excerpt import Excerpt
from deltarule.data.schema import OTHER, Block, Floats
from deltarule.data.splits import Splitter, in_fold
from deltarule.engine.simd.threads import Team, one_blas_thread
from deltarule.errors import DataError, DivergenceError
from deltarule.training.held_out import HeldOut
from deltarule.training.methods import Rehearsal
from deltarule.training.progress import Watcher

ENOUGH_ROWS = 300  # held out, for an estimate
ENOUGH_GROUPS = 40  # likewise
ROWS, MOST_CELLS = (1000, 20_000), 2**21  # that are trained on again
FOLDS = 5  # each learns from enough of the rows to be nearly as good as the model
ORIGINS, HORIZON = 3, 0.15  # later rows: from each origin, this fraction of the rows is predicted
STRETCHES = 2  # in each horizon, that count as independent

Chosen = NDArray[np.bool_]


def rows_to_rehearse_on(data: Dataset, seed: int) -> Excerpt:
    return Excerpt.drawn_from(data, int(np.clip(MOST_CELLS // len(data.schema.inputs), *ROWS)), seed)


def cross_validate(
    rows: Excerpt,
    rehearsal: Rehearsal,
    seed: int,
    team: Team,
    watch: Watcher,
    *,
    times: Floats | None = None,
    groups: Floats | None = None,
) -> HeldOut | None:
    """Split by these times or groups, or else at random. None if the rows allow no such training."""
    split_by = Excerpt(rows, rows.block._replace(times=times, groups=groups))
    tickets = Splitter(split_by, seed).tickets(split_by.block, np.arange(rows.rows), 1 / FOLDS)
    clusters = groups if times is None else tickets // (HORIZON / STRETCHES)
    splits = [
        pair for pair in _splits(tickets, times is not None, groups) if all(side.any() for side in pair)
    ]

    def predict(split: tuple[Chosen, Chosen]) -> HeldOut:
        learnt, held = split
        some, block = rows.only(learnt), rows.block.pick(held)
        # The held rows must lie outside the range where they really do.
        lowest, highest = (end.reduce(some.block.inputs).astype(float) for end in (np.fmin, np.fmax))
        some.input_extent = rows.input_extent._replace(lowest=lowest, highest=highest)
        trainer = rehearsal(some, team if len(splits) == 1 else Team(1))
        for progress in trainer.steps():
            watch(progress)
        model = trainer.result(finished=True).model
        answers = model.answer(model.sources(_as_seen_from(some, block)), 1)
        return HeldOut(block, answers, None if clusters is None else clusters[held])

    try:
        with one_blas_thread:  # the same digits for any number of cores
            return HeldOut.joined(team.map(predict, splits)) if splits else None
    except DivergenceError, DataError:
        return None


def _splits(tickets: Floats, by_time: bool, groups: Floats | None) -> Iterator[tuple[Chosen, Chosen]]:
    """The rows to learn from and those to predict, for as many folds as give enough of the latter."""
    if by_time:  # the latest rows have the lowest tickets
        for origin in range(ORIGINS):
            yield ~(tickets < (origin + 1) * HORIZON), in_fold(tickets, origin, HORIZON)
        return
    wanted = ENOUGH_ROWS / len(tickets) if groups is None else ENOUGH_GROUPS / len(np.unique(groups))
    for fold in range(int(np.clip(np.ceil(wanted * FOLDS), 1 if groups is None else 2, FOLDS))):
        held = in_fold(tickets, fold, 1 / FOLDS)
        yield ~held, held


def _as_seen_from(learnt: Excerpt, block: Block) -> Block:
    """With the categories that those rows lack marked as unseen, as they would be in real use."""
    inputs = block.inputs.copy()
    for j in (j for j, column in enumerate(learnt.schema.inputs) if column.labels):
        inputs[(inputs[:, j] >= 0) & ~np.isin(inputs[:, j], learnt.block.inputs[:, j]), j] = OTHER
    return block._replace(inputs=inputs)
