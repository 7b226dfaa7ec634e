"""The network's inputs, each a simple function of one raw column, and the scale of its outputs."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import OTHER, Column, Floats
from deltarule.engine import encoding
from deltarule.engine.simd.lanes import LANES
from deltarule.model.spelling import brief, is_plain

FAR = 1e15  # a bound on every feature, so that float32 sums and squares stay finite
FLOAT_MAX, FLOAT_STEP = float(np.finfo(np.float32).max), float(np.finfo(np.float32).eps)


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

    @property
    def is_ramp(self) -> bool:
        """Whether it rises evenly between two values of its source, and is level on either side."""
        if self.match or self.softness or not -FAR < self.low < self.high < FAR:
            return False
        # Its centre is midway, unless that has been rounded to a float for a chip.
        rounded = abs(self.centre) < FLOAT_MAX and float(np.float32(self.centre)) == self.centre
        return abs(self.low + self.high) <= rounded * abs(self.centre * self.scale) * FLOAT_STEP

    def times(self, factor: float) -> Feature:
        low, high = (limit if abs(limit) == FAR else limit * factor for limit in (self.low, self.high))
        scale, fill, softness = self.scale * factor, self.fill * factor, self.softness / factor**2
        return Feature(self.source, self.centre, scale, self.match, fill, low, high, softness)

    def name(self, column: Column) -> str:
        if self.match and column.labels and self.centre == OTHER:
            return f"{column.name} is unseen"
        if self.match:
            value = column.labels[int(self.centre)] if column.labels else f"{self.centre:.15g}"
            return f"{column.name} = {column.word_for(self.centre) or value}"
        if self.scale == 0:
            return column.name if self.low == self.high else f"{column.name} is missing"
        if self.is_ramp and not is_plain(column):
            return f"{column.name} near {brief(column, self.centre)}"
        if self.is_ramp:
            digits = 3 + int(
                math.log10(1 + min(abs(self.centre * self.scale), FAR))
            )  # enough to tell it from the next
            return f"{column.name} near {self.centre:.{digits}g}"
        return column.name


class Features(tuple[Feature, ...]):
    @classmethod
    def unchanged(cls, columns: int) -> Features:
        return cls(Feature(source) for source in range(columns))

    def array(self, field: str) -> Floats:
        """One field of every feature."""
        return self._fields[Feature._fields.index(field)].copy()

    @cached_property
    def _fields(self) -> Floats:
        return np.array(self, float).reshape(len(self), len(Feature._fields)).T

    def for_engine(self, columns: int) -> encoding.Encoding:
        if columns not in self._packed:
            sources, *numbers = self._fields
            self._packed[columns] = encoding.pack(columns, sources, numbers)
        return self._packed[columns]

    @cached_property
    def _packed(self) -> dict[int, encoding.Encoding]:
        return {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the engine's tables, whose layout depends on the processor."""
        return Features, (tuple(self),)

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


class Runs:
    """Items in order of a key, such as features by their input, so that each key's can be added up."""

    def __init__(self, keys: NDArray[np.intp]) -> None:
        self._order = np.argsort(keys, kind="stable")
        self.keys, self._firsts = np.unique(keys[self._order], return_index=True)

    def sums(self, values: Floats) -> Floats:
        """[..., keys] from [..., items]."""
        return np.add.reduceat(values[..., self._order], self._firsts, axis=-1)

    def members(self) -> dict[int, NDArray[np.intp]]:
        """The items that have each key."""
        return dict(zip(self.keys.tolist(), np.split(self._order, self._firsts[1:]), strict=True))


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
    """centre + scale * the networks' output, with an entry for each output. Classes have 0 and 1."""

    centre: tuple[float, ...]
    scale: tuple[float, ...]
    nonnegative: tuple[int, ...] = ()  # the outputs whose predictions stop at 0, after any trend is added
    limits: tuple[tuple[float, float], ...] = ()  # each output's least and most, before that; or none

    @classmethod
    def unchanged(cls, outputs: int) -> Scaling:
        return cls((0.0,) * outputs, (1.0,) * outputs)

    def fits(self, outputs: int) -> bool:
        return (
            len(self.centre) == len(self.scale) == outputs
            and all(0 <= k < outputs for k in self.nonnegative)
            and len(self.limits) in (0, outputs)
            and all(low <= high for low, high in self.limits)
        )

    def to_network(self, targets: Floats) -> Floats:
        return (targets - np.array(self.centre)) / np.array(self.scale)

    def shifted(self, amounts: Floats) -> Scaling:
        """With these added to every prediction."""
        limits = tuple(
            (low + by, high + by) for (low, high), by in zip(self.limits, amounts.tolist(), strict=False)
        )
        return self._replace(centre=tuple((self.centre + amounts).tolist()), limits=limits)

    def ends(self) -> Floats:
        """[(least, most), outputs], infinite where there are no limits."""
        return np.array(self.limits or [(-np.inf, np.inf)] * len(self.scale)).T

    def network_ends(self) -> Floats:
        """The same, in the networks' units."""
        return np.sort(self.to_network(self.ends()), axis=0)

    def limited(self, outputs: Floats) -> Floats:
        """In the targets' units."""
        return np.clip(np.array(self.centre) + outputs * np.array(self.scale), *self.ends())

    def floored(self, predictions: Floats) -> Floats:
        """The argument is overwritten."""
        for k in self.nonnegative:
            np.maximum(predictions[..., k], 0, out=predictions[..., k])
        return predictions
