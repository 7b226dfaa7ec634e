"""From raw numbers to the network's inputs. `model.features` explains the formula."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deltarule.engine.layout import STRIP, Array, aligned_zeros, padded
from deltarule.engine.simd.compiler import inline, kernel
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
            narrow = convert(
                _limit(z, load(numbers, k + FILL), load(numbers, k + LOW), load(numbers, k + HIGH)), out
            )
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


@inline
def encode_across(
    table: Encoding, bounds: Array, source: Array, start: int, rows: int, scratch: Array, out: Array, at: int
) -> bool:
    """As `encode`, but to [features, STRIP]. Return whether every number was within its bounds.

    Each row must have whole vectors to read. scratch is room for LANES columns.
    """
    columns, usual, done = table.columns, True, 0
    raw, largest = array_at(scratch.ctypes.data, len(scratch), source), np.finfo(source.dtype).max
    for left in range(0, columns, LANES):
        some, ahead = min(LANES, columns - left), (start + STRIP) * columns + left * STRIP
        prefetch(source, ahead, ahead + some * STRIP, False)
        transpose(
            Matrix(raw, 0, STRIP, 1),
            Matrix(source, start * columns + left, columns, 1),
            rows,
            some,
            STRIP,
            True,
        )
        for j in range(some):
            low, high = (
                max(item(bounds, left + j), -largest),
                min(item(bounds, len(bounds) // 2 + left + j), largest),
            )
            for row in range(0, STRIP, LANES):
                usual &= all_between(load(raw, j * STRIP + row), low, high)
        while done < table.features and item(table.sources, item(table.by_source, done)) < left + LANES:
            feature = item(table.by_source, done)
            column = (item(table.sources, feature) - left) * STRIP
            _one_feature(table.numbers, feature, raw, column, out, at + feature * STRIP)
            done += 1
    return usual


@inline
def _one_feature(numbers: Array, feature: int, raw: Array, column: int, out: Array, at: int) -> None:
    k = feature // LANES * STEP + feature % LANES
    centre, scale, fill = item(numbers, k + CENTRE), item(numbers, k + SCALE), item(numbers, k + FILL)
    low, high, softness = item(numbers, k + LOW), item(numbers, k + HIGH), item(numbers, k + SOFTNESS)
    match = item(numbers, k + MATCH)
    for row in range(0, STRIP, LANES):
        x = convert(load(raw, column + row), numbers)
        if match:  # as a constant, it spares each case the other's work
            store(out, at + row, _limit(convert(_scale(x, centre, scale, 1.0), out), fill, low, high))
        else:
            store(out, at + row, _limit(convert(_scale(x, centre, scale, 0.0), out), fill, low, high))
    if softness:
        for row in range(0, STRIP, LANES):
            store(out, at + row, _soften(load(out, at + row), softness))
