"""The network's inputs, each a simple function of one raw column, and the scale of its outputs."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from deltarule.data.schema import Column, Floats
from deltarule.engine import encoding
from deltarule.engine.simd.lanes import LANES

FAR = 1e15  # a bound on every feature, so that float32 sums and squares stay finite


class Feature(NamedTuple):
    """With x the raw number in the source column, in float64:

    z = fill if x is NaN, else scale * (x == centre) if match, else (x - centre) * scale
    z = min(max(z, low), high)
    input = z / sqrt(1 + softness * z * z)

    So one formula gives a scaled number, a ramp between two quantiles, the indicator of a
    category (match), and the flag of a missing value (scale 0, fill 1).
    """

    source: int  # an index into the schema's inputs, or past them into the model's derived numbers
    centre: float = 0.0
    scale: float = 1.0
    match: bool = False
    fill: float = 0.0
    low: float = -FAR
    high: float = FAR
    softness: float = 0.0

    def times(self, factor: float) -> "Feature":
        low, high = (limit if abs(limit) == FAR else limit * factor for limit in (self.low, self.high))
        scale, fill, softness = self.scale * factor, self.fill * factor, self.softness / factor**2
        return Feature(self.source, self.centre, scale, self.match, fill, low, high, softness)

    def name(self, column: Column) -> str:
        if self.match:
            return (
                f"{column.name} = {column.labels[int(self.centre)] if column.labels else f'{self.centre:g}'}"
            )
        if self.scale == 0:
            return column.name if self.low == self.high else f"{column.name} is missing"
        if self.low > -FAR or self.high < FAR:
            digits = 3 + int(
                math.log10(1 + min(abs(self.centre * self.scale), FAR))
            )  # enough to tell it from the next
            return f"{column.name} near {self.centre:.{digits}g}"
        return column.name


class Features(tuple[Feature, ...]):
    @classmethod
    def unchanged(cls, columns: int) -> "Features":
        return cls(Feature(source) for source in range(columns))

    def array(self, field: str) -> Floats:
        """One field of every feature."""
        return self._fields[Feature._fields.index(field)].copy()

    @cached_property
    def _fields(self) -> Floats:
        return np.array(self, float).reshape(len(self), len(Feature._fields)).T

    def for_engine(self, columns: int) -> encoding.Encoding:
        sources, *numbers = self._fields
        return encoding.pack(columns, sources, numbers)

    def encode(self, raw: Floats, precision: str = "float32") -> Floats:
        """[rows, features] from raw [rows, inputs]."""
        flat = encode_blocks(self.for_engine(raw.shape[1]), [raw], len(raw), precision)
        return flat[:-LANES].reshape(len(raw), len(self))

    def slopes(self, raw: Floats) -> Floats:
        """d feature / d its source, [rows, features]. Categories and missing values have none."""
        scale, low, high = self.array("scale"), self.array("low"), self.array("high")
        z = (raw[:, self.array("source").astype(int)] - self.array("centre")) * scale
        moving = (low <= z) & (z < high) & (self.array("match") == 0)
        z = np.where(moving, z, 0.0)
        return np.where(moving, scale * (1 + self.array("softness") * z * z) ** -1.5, 0.0)


def encode_blocks(table: encoding.Encoding, blocks: Iterable[Floats], rows: int, precision: str) -> Floats:
    """The blocks' features end to end, flat, with the slack that the engine needs after the last."""
    flat = np.empty(rows * table.features + LANES, precision)
    at = 0
    for raw in blocks:
        encoding.encode(table, *encoding.either_precision(raw), 0, len(raw), flat, at, table.features)
        at += len(raw) * table.features
    flat[at:] = 0
    return flat


class Scaling(NamedTuple):
    """answer = centre + scale * the network's output, an entry per output. Classes have 0 and 1."""

    centre: tuple[float, ...]
    scale: tuple[float, ...]
    nonnegative: tuple[int, ...] = ()  # the outputs whose answers stop at 0

    @classmethod
    def unchanged(cls, outputs: int) -> "Scaling":
        return cls((0.0,) * outputs, (1.0,) * outputs)

    def to_network(self, targets: Floats) -> Floats:
        return (targets - np.array(self.centre)) / np.array(self.scale)

    def to_user(self, outputs: Floats) -> Floats:
        answers, floored = np.array(self.centre) + outputs * np.array(self.scale), list(self.nonnegative)
        answers[..., floored] = np.maximum(answers[..., floored], 0)
        return answers
