"""From a file of rows to a file of answers, a block at a time."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from deltarule.data.matching import read_like
from deltarule.data.schema import Block
from deltarule.formats import results
from deltarule.model.model import Model
from deltarule.settings.reading import Reading

MOST_ANSWERS = 2**20  # numbers held at a time; a narrow table may have a thousand classes


class Written(NamedTuple):
    patterns: int
    scores: dict[str, Any]  # empty without targets
    warnings: list[str]


def write_answers(
    model: Model, data: str, path: str, *, reading: Reading, threads: int | None, keep: Sequence[str] = ()
) -> Written:
    patterns, scores = 0, model.head.scores()

    def answer(whole: Block) -> None:
        for block in _cut(whole, max(1, MOST_ANSWERS // model.layers[-1])):
            answers = model.answer(block.inputs, threads)
            add(block, answers)
            if block.targets is not None:
                scores.add(answers, block.targets)

    with (
        read_like(data, model.schema, reading=reading, keep=keep) as blocks,
        results.writing(path, model) as add,
        ThreadPoolExecutor(1) as worker,  # answers one block while the next is parsed
    ):
        pending = worker.submit(lambda: None)
        for block in blocks:
            pending.result()
            pending = worker.submit(answer, block)
            patterns += len(block.inputs)
        pending.result()
    return Written(patterns, scores.summary(), list(blocks.warnings))


def _cut(block: Block, rows: int) -> Iterator[Block]:
    for start in range(0, len(block.inputs), rows):
        yield Block._make(part if part is None else part[start : start + rows] for part in block)
