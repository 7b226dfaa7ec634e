"""From raw numbers to the network's inputs. `model.features` explains the formula."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deltarule.engine.layout import STRIP, Array, aligned_zeros, padded
from deltarule.engine.simd.compiler import inline, kernel, routine, spliced
from deltarule.engine.simd.lanes import (
    LANES,
    Lanes,
    all_between,
    clamp,
    formula,
    multiply_add,
    where,
)
from deltarule.engine.simd.memory import array_at, convert, gather, item, load, load_first, prefetch, store
from deltarule.engine.simd.products import Matrix, transpose

CENTRE, SCALE, MATCH, FILL, LOW, HIGH, SOFTNESS, STEP = range(0, 8 * LANES, LANES)
_NO_DOUBLES, _NO_SINGLES = np.frombuffer(b"", np.float64), np.frombuffer(b"", np.float32)


class Encoding(NamedTuple):
    """The features' numbers, a vector of features at a time."""

    features: int
    columns: int  # in a raw row
    numbers: Array  # per vector: its centres, its scales, and so on
    sources: Array  # each feature's column; then, per vector, how many it has if they are neighbours
    by_source: Array  # the features, in order of their columns
    soft: bool


def pack(columns: int, sources: Array, numbers: Sequence[Array]) -> Encoding:
    """numbers holds an array for each of CENTRE to SOFTNESS, in that order."""
    count = len(sources)
    table = np.zeros((len(numbers), padded(count)))
    table[:, :count] = numbers
    flat = aligned_zeros(table.size, np.float64)
    flat[:] = table.reshape(len(numbers), -1, LANES).swapaxes(0, 1).ravel()
    every = np.pad(sources.astype(np.int64), (0, padded(count) - count), mode="edge")
    groups = [sources[start : start + LANES] for start in range(0, count, LANES)]
    neighbours = [len(group) * (np.diff(group) == 1).all() for group in groups]
    return Encoding(
        count,
        columns,
        flat,
        np.concatenate([every, neighbours]),
        np.argsort(sources),
        bool(numbers[-1].any()),
    )


def either_precision(raw: Array) -> tuple[Array, Array]:
    """Raw rows as (doubles, singles), flat and read-only, one of them empty, so one kernel serves all."""
    flat = raw.ravel()
    flat.setflags(write=False)
    return (_NO_DOUBLES, flat) if flat.itemsize == 4 else (flat, _NO_SINGLES)


@formula
def _scale(x: Lanes, centre: Lanes, scale: Lanes, match: Lanes) -> Lanes:
    """The only step that needs float64. NaN stays NaN."""
    return where(match > 0.0, where(x.equals(centre), scale, x * 0.0), (x - centre) * scale)


@formula
def _limit(z: Lanes, fill: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return clamp(where(z.equals(z), z, fill), low, high)


@formula
def _soften(z: Lanes, softness: Lanes) -> Lanes:
    return z / multiply_add(softness * z, z, 1.0).call("sqrt")


@kernel
def encode(
    table: Encoding, doubles: Array, singles: Array, start: int, stop: int, out: Array, at: int, down: int
) -> None:
    """Write these rows' features to out, in whole vectors."""
    numbers, sources = table.numbers, table.sources
    vectors = len(numbers) // STEP
    for row in range(start, stop):
        source = row * table.columns
        for vector in range(vectors):
            j, k = vector * LANES, vector * STEP
            begin, run = source + item(sources, j), item(sources, vectors * LANES + vector)
            if run and len(singles):
                x = convert(load_first(singles, begin, run), numbers)
            elif run:
                x = load_first(doubles, begin, run)
            elif len(singles):
                x = convert(gather(singles, source, sources, j), numbers)
            else:
                x = gather(doubles, source, sources, j)
            z = _scale(x, load(numbers, k + CENTRE), load(numbers, k + SCALE), load(numbers, k + MATCH))
            z = _limit(z, load(numbers, k + FILL), load(numbers, k + LOW), load(numbers, k + HIGH))
            narrow = convert(z, out)
            if table.soft:
                narrow = _soften(narrow, convert(load(numbers, k + SOFTNESS), out))
            store(out, at + j, narrow)
        at += down


@inline
def row_is_usual(bounds: Array, doubles: Array, singles: Array, row: int, columns: int) -> bool:
    usual = True
    for j in range(0, columns, LANES):
        at, left = row * columns + j, columns - j
        x = convert(load_first(singles, at, left), bounds) if len(singles) else load_first(doubles, at, left)
        usual &= all_between(x, load(bounds, j), load(bounds, len(bounds) // 2 + j))
    return usual


@routine
def _read_columns(
    raw: Array, source: Array, columns: int, start: int, rows: int, left: int, bounds: Array
) -> bool:
    """Turn up to LANES columns of some rows to raw [LANES, STRIP]. Return whether they are within bounds."""
    some = min(LANES, columns - left)
    block = Matrix(source, start * columns + left, columns, 1)
    transpose(Matrix(raw, 0, STRIP, 1), block, rows, some, STRIP, True)
    usual = True
    for j in range(some):
        low, high = item(bounds, left + j), item(bounds, len(bounds) // 2 + left + j)
        for row in range(0, STRIP, LANES):
            usual &= all_between(load(raw, j * STRIP + row), low, high)
    return usual


@inline
def _one_feature(
    numbers: Array, feature: int, doubles: Array, singles: Array, column: int, out: Array
) -> None:
    k, at = feature // LANES * STEP + feature % LANES, feature * STRIP
    centre, scale, match = item(numbers, k + CENTRE), item(numbers, k + SCALE), item(numbers, k + MATCH)
    fill, low, high = item(numbers, k + FILL), item(numbers, k + LOW), item(numbers, k + HIGH)
    unscaled = len(singles) and centre == 0 and scale == 1 and not match  # so float64 would change nothing
    for row in range(0, STRIP, LANES):
        if unscaled:
            store(out, at + row, _limit(convert(load(singles, column + row), out), fill, low, high))
            continue
        x = convert(load(singles, column + row), numbers) if len(singles) else load(doubles, column + row)
        # As a constant, match spares each case the other's work.
        z = _scale(x, centre, scale, 1.0) if match else _scale(x, centre, scale, 0.0)
        store(out, at + row, _limit(convert(z, out), fill, low, high))
    if item(numbers, k + SOFTNESS):
        for row in range(0, STRIP, LANES):
            store(out, at + row, _soften(load(out, at + row), item(numbers, k + SOFTNESS)))


@spliced
def encode_across(
    table: Encoding,
    bounds: Array,
    doubles: Array,
    singles: Array,
    start: int,
    rows: int,
    raw: Array,
    out: Array,
) -> bool:
    """As `encode`, but to [features, STRIP]. Return whether every number was within its bounds.

    Each row must have whole vectors to read. raw is float64 scratch for LANES columns.
    """
    usual, done = True, 0
    raw_singles = array_at(raw.ctypes.data, len(raw) if len(singles) else 0, singles)
    for left in range(0, table.columns, LANES):
        if len(singles):
            usual &= _read_columns(raw_singles, singles, table.columns, start, rows, left, bounds)
        else:
            usual &= _read_columns(raw, doubles, table.columns, start, rows, left, bounds)
        while done < table.features and item(table.sources, item(table.by_source, done)) < left + LANES:
            feature = item(table.by_source, done)
            column = (item(table.sources, feature) - left) * STRIP
            ahead = (start + STRIP) * table.columns + left * STRIP + column  # the next strip, bit by bit
            if len(singles):
                prefetch(singles, ahead, ahead + STRIP, False)
            else:
                prefetch(doubles, ahead, ahead + STRIP, False)
            _one_feature(table.numbers, feature, raw, raw_singles, column, out)
            done += 1
    return usual
