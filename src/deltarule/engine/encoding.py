"""From raw numbers to the network's inputs. `model.features` explains the formula."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deltarule.engine.layout import Array, aligned_zeros, padded
from deltarule.engine.simd.compiler import inline, kernel
from deltarule.engine.simd.lanes import (
    LANES,
    Lanes,
    clamp,
    first_lanes,
    formula,
    lane_sum,
    multiply_add,
    plus,
    where,
)
from deltarule.engine.simd.memory import convert, first, gather, item, load, load_first, store, zeros

CENTRE, SCALE, MATCH, FILL, LOW, HIGH, SOFTNESS, STEP = range(0, 8 * LANES, LANES)
_NO_DOUBLES, _NO_SINGLES = np.frombuffer(b"", np.float64), np.frombuffer(b"", np.float32)


class Encoding(NamedTuple):
    """The features' numbers, a vector of features at a time."""

    features: int
    columns: int  # in a raw row
    numbers: Array  # per vector: its centres, its scales, and so on
    sources: Array  # each feature's column; then, per vector, how many it has if they are neighbours
    soft: bool


Table = Encoding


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
    return Encoding(count, columns, flat, np.concatenate([every, neighbours]), bool(numbers[-1].any()))


def either_precision(raw: Array) -> tuple[Array, Array]:
    """Raw rows as (doubles, singles), flat and read-only, one of them empty, so one kernel serves all."""
    flat = raw.ravel()
    flat.setflags(write=False)
    return (_NO_DOUBLES, flat) if flat.itemsize == 4 else (flat, _NO_SINGLES)


@formula
def _feature(
    x: Lanes, centre: Lanes, scale: Lanes, match: Lanes, fill: Lanes, low: Lanes, high: Lanes
) -> Lanes:
    z = where(match > 0.0, where(x.equals(centre), scale, 0.0), (x - centre) * scale)
    return clamp(where(x.equals(x), z, fill), low, high)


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
            z = _feature(
                x,
                load(numbers, k + CENTRE),
                load(numbers, k + SCALE),
                load(numbers, k + MATCH),
                load(numbers, k + FILL),
                load(numbers, k + LOW),
                load(numbers, k + HIGH),
            )
            narrow = convert(z, out)
            if table.soft:
                narrow = _soften(narrow, convert(load(numbers, k + SOFTNESS), out))
            store(out, at + j, narrow)
        at += down


def bounds_of(lows: Array, highs: Array) -> Array:
    """Each column's limits, repeated so that a vector may start at any column and run into the next rows."""
    largest = np.finfo(float).max
    return np.concatenate([np.resize(side, len(side) + LANES) for side in (lows, highs)]).clip(
        -largest, largest
    )


@formula
def _outside(x: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return where(clamp(x, low, high).equals(x), 0.0, x.like(1.0))


@inline
def within(bounds: Array, doubles: Array, singles: Array, start: int, stop: int) -> bool:
    """Whether these numbers, which make whole rows, are all finite and within their columns' bounds."""
    highs = len(bounds) // 2
    columns, column, outside = highs - LANES, 0, zeros(bounds)
    step = LANES % columns
    for at in range(start, stop, LANES):
        left = stop - at
        x = convert(load_first(singles, at, left), bounds) if len(singles) else load_first(doubles, at, left)
        marks = _outside(x, load(bounds, column), load(bounds, highs + column))
        outside = plus(outside, first_lanes(marks, left, 0.0))
        column += step if column + step < columns else step - columns
    return first(lane_sum(outside)) == 0.0
