"""Random numbers as functions of a key. With no generator to carry, a resumed run draws the same ones."""

from typing import Any

import numpy as np
from llvmlite import ir

from deltarule.engine.simd.compiler import inline
from deltarule.engine.simd.lanes import INT32, Lanes, formula, multiply_add, primitive, spread, where


@inline
def mix(key: int, number: int) -> int:
    """A new 63-bit key from a key and a number (the SplitMix64 finaliser)."""
    x = np.uint64(key) + np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((x ^ (x >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@inline
def shuffled(position: int, count: int, bits: int, key: int) -> int:
    """Where a position goes in the key's permutation of range(count), given 2**bits ≥ count."""
    mask = (1 << bits) - 1
    while True:  # each round permutes range(2**bits); go round again until the result is in range
        for turn in range(4):
            position = ((position + (key >> 11 * turn)) * (key >> 7 * turn + 3 | 1)) & mask
            position ^= position >> (bits + 1 >> 1)
        if position < count:
            position += (key >> 32) * count >> 31  # a turn of the whole list, so that no place is favoured
            return position if position < count else position - count


@primitive(lambda like, key: like)
def uniform(_context: Any, builder: Any, _kinds: Any, values: Any) -> Any:
    """uniform(like, key): numbers in [0, 1), lane i from key + i (the MurmurHash3 finaliser)."""
    count = values[0].type.count
    integers = ir.VectorType(INT32, count)
    x = builder.add(spread(builder, builder.trunc(values[1], INT32), count), integers(list(range(count))))
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        x = builder.xor(x, builder.lshr(x, integers([shift] * count)))
        x = builder.mul(x, integers([factor] * count))
    top = builder.sitofp(builder.lshr(x, integers([8] * count)), values[0].type)
    return (Lanes(builder, top) * 2.0**-24).value


@formula
def add_noise(x: Lanes, draw: Lanes, size: Lanes) -> Lanes:
    return multiply_add(2.0 * draw - 1.0, size, x)


@formula
def drop(output: Lanes, slope: Lanes, draw: Lanes, share: Lanes) -> tuple[Lanes, Lanes]:
    """Dropout. The units that stay are scaled up, so that prediction needs no change."""
    factor = where(draw < share, 0.0, 1.0 / (1.0 - share))
    return output * factor, slope * factor
