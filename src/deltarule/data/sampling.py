"""An even, seeded sample of any number of rows, in bounded memory."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarule.data.matching import read_like
from deltarule.data.schema import Block, Floats, Schema
from deltarule.data.store import LONGEST_TEXT, Span, spans_at, spans_of
from deltarule.errors import DataError
from deltarule.settings.reading import Reading

MOST_ROWS = 50_000
MOST_NUMBERS = 2**22
FEWEST_ROWS = 100
_RUNS = 5_000  # a large sample is from at least this many places


class Sample(NamedTuple):
    """Raw rows in a random order, so that the first few are a sample too."""

    block: Block  # with no targets unless some row has one
    places: NDArray[np.int64]  # each row's number in the source, from 1
    rows: int  # in the source
    label: str
    warnings: list[str]

    @property
    def inputs(self) -> Floats:
        return self.block.inputs

    @property
    def targets(self) -> Floats | None:
        return self.block.targets


def sample_of(schema: Schema, data: Any, reading: Reading, seed: int = 0) -> Sample:
    """Of a path, frame or array that is read for a model."""
    texts = sum(column.kind.needs_text for column in schema.inputs)
    width = len(schema.inputs) + len(schema.outputs) + texts * LONGEST_TEXT // 8  # in numbers of 8 bytes
    count = min(MOST_ROWS, max(FEWEST_ROWS, MOST_NUMBERS // width))
    with read_like(data, schema, reading=reading) as blocks:
        block, places, rows = draw(map(_with_short_texts, blocks), count, seed)
    if block is None:
        raise DataError(f"{blocks.label} has no rows")
    if block.targets is not None and np.isnan(block.targets).all():
        block = block._replace(targets=None)
    return Sample(block, places + 1, rows, blocks.label, blocks.warnings)


def _with_short_texts(block: Block) -> Block:
    shorten = np.frompyfunc(lambda text: text[:LONGEST_TEXT], 1, 1)
    return block if block.texts is None else block._replace(texts=shorten(block.texts))


def sample_spans(rows: int, count: int, seed: int = 0) -> list[Span]:
    """Of stored rows, in their order. A large sample is of short runs, which are as quick to take."""
    if rows <= count:
        return [(0, rows)]
    run = max(1, count // _RUNS)
    pieces = (Block(np.empty((stop - start, 0))) for start, stop in spans_of(rows // run, 4))
    return spans_at(np.sort(draw(pieces, count // run, seed)[1]), run)


def draw(blocks: Iterable[Block], count: int, seed: int) -> tuple[Block | None, NDArray[np.int64], int]:
    """Every row draws a lot, and the lowest lots stay. Also gives their indices, and the number of rows."""
    rng, rows, highest = np.random.default_rng(seed), 0, 1.0
    held: list[Block] = []
    lots, places = np.empty(0), np.empty(0, np.int64)

    def keep_lowest() -> None:
        nonlocal held, lots, places
        order = np.argsort(lots)[:count]
        held, lots, places = [Block.joined(held).pick(order)], lots[order], places[order]

    for block in blocks:
        drawn = rng.random(len(block.inputs))
        chosen = np.flatnonzero(drawn <= highest)
        chosen = chosen[np.argpartition(drawn[chosen], count)[:count]] if len(chosen) > count else chosen
        held.append(block.pick(chosen))
        lots, places, rows = (
            np.append(lots, drawn[chosen]),
            np.append(places, rows + chosen),
            rows + len(drawn),
        )
        if len(lots) > 1.5 * count:
            keep_lowest()
            highest = lots[-1]
    if held:
        keep_lowest()
    return held[0] if held else None, places, rows


def some_rows(rows: Floats, count: int) -> Floats:
    """At most so many, in a random order and in float64."""
    return rows[np.random.default_rng(0).choice(len(rows), min(count, len(rows)), replace=False)].astype(
        float
    )
