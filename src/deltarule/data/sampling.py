"""An even, seeded sample of a source of any length, in bounded memory."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarule.data.matching import read_like
from deltarule.data.schema import Floats, Schema
from deltarule.errors import DataError
from deltarule.settings.reading import Reading

MOST_ROWS = 50_000
MOST_NUMBERS = 2**22
FEWEST_ROWS = 100


class Sample(NamedTuple):
    """Raw rows in a random order, so that the first few are a sample too."""

    inputs: Floats
    targets: Floats | None  # None unless some row has all its targets
    places: NDArray[np.int64]  # each row's number in the source, from 1
    rows: int  # in the source
    label: str
    warnings: list[str]


def sample_of(schema: Schema, data: Any, reading: Reading, seed: int = 0) -> Sample:
    """Every row draws a lot, and the lowest lots stay."""
    width = len(schema.inputs)
    size = min(MOST_ROWS, max(FEWEST_ROWS, MOST_NUMBERS // (width + len(schema.classes or schema.targets))))
    rng, rows, highest_lot = np.random.default_rng(seed), 0, 1.0
    held: list[Floats] = []  # a row is its lot, its place, its inputs and its targets
    with read_like(data, schema, reading=reading) as blocks:
        for block in blocks:
            lots = rng.random(len(block.inputs))
            chosen = np.flatnonzero(lots <= highest_lot)
            chosen = chosen[np.argsort(lots[chosen])[:size]]
            columns = [array[chosen] for array in (lots, block.inputs, block.targets) if array is not None]
            held.append(np.column_stack([columns[0], rows + 1 + chosen, *columns[1:]]))
            rows += len(lots)
            if sum(map(len, held)) > 1.5 * size:
                held = [_lowest(held, size)]
                highest_lot = held[0][-1, 0]
    if not rows:
        raise DataError(f"{blocks.label} has no rows")
    _, places, inputs, targets = np.hsplit(_lowest(held, size), [1, 2, 2 + width])
    usable = targets.size and not np.isnan(targets).any(axis=1).all()
    return Sample(
        np.ascontiguousarray(inputs),
        targets.copy() if usable else None,
        places[:, 0].astype(np.int64),
        rows,
        blocks.label,
        blocks.warnings,
    )


def _lowest(pieces: list[Floats], count: int) -> Floats:
    rows = np.concatenate(pieces)
    return rows[np.argsort(rows[:, 0])[:count]]
