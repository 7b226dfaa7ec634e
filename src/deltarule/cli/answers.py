"""From a file of rows to a file of answers, a block at a time."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from deltarule.data.matching import read_like
from deltarule.data.schema import Block
from deltarule.formats import results
from deltarule.model import Model
from deltarule.scores import scores_for
from deltarule.settings.reading import Reading

MOST_ANSWERS = 2**20  # numbers held at a time; a narrow table may have a thousand classes


class Written(NamedTuple):
    patterns: int
    scores: dict[str, Any]  # empty without targets
    warnings: list[str]


def write_answers(
    model: Model, data: str, path: str, *, reading: Reading, threads: int | None, keep: Sequence[str] = ()
) -> Written:
    patterns, scores = 0, scores_for(model.schema)
    with (
        read_like(data, model.schema, reading=reading, keep=keep) as blocks,
        results.writing(path, model) as add,
        np.errstate(over="ignore", invalid="ignore"),  # a score too large for a float shows as such
    ):
        for whole in blocks:
            for block in _cut(whole, max(1, MOST_ANSWERS // model.layers[-1])):
                answers = model.answer(block.inputs, threads)
                add(block, answers)
                patterns += len(answers)
                if block.targets is not None:
                    scores.add(answers, block.targets)
        return Written(patterns, scores.summary(), list(blocks.warnings))


def _cut(block: Block, rows: int) -> Iterator[Block]:
    for start in range(0, len(block.inputs), rows):
        yield Block._make(part if part is None else part[start : start + rows] for part in block)
