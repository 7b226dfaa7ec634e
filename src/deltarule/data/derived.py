"""Numbers that are worked out from one input column, for features to be functions of."""

from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import Block, Floats, Schema

DAY = 86_400  # seconds
HASH_BITS = 16
LONGEST_TEXT = 2000  # bytes; the rest of a text is not looked at
GRAMS = (2, 3, 4, 5)


class Derived(msgspec.Struct, frozen=True, tag_field="kind", tag=str.lower):
    source: int  # an index into the schema's inputs
    name: str

    def of(self, block: Block, schema: Schema) -> Floats:
        raise NotImplementedError

    def fits(self, schema: Schema) -> bool:
        return 0 <= self.source < len(schema.inputs)


class Calendar(Derived, frozen=True):
    """Of a time in seconds since 1970. Months and days count from 1, and weekdays from Monday's 0."""

    name: Literal["month", "day", "weekday", "day of year", "hour"]

    def of(self, block: Block, schema: Schema) -> Floats:
        seconds = block.inputs[:, self.source].astype(float)
        days = np.floor(seconds / DAY)
        if self.name == "hour":
            return (seconds - days * DAY) / 3600
        if self.name == "weekday":
            return (days + 3) % 7
        dates = np.nan_to_num(days).clip(-1e9, 1e9).astype("M8[D]")
        if self.name == "month":
            counted = dates.astype("M8[M]").astype(np.int64) % 12
        else:
            counted = (dates - dates.astype("M8[M]" if self.name == "day" else "M8[Y]")).astype(np.int64)
        return np.where(np.isnan(days), np.nan, counted + 1.0)


class Lookup(Derived, frozen=True):
    """A number for each category, such as its mean target."""

    values: tuple[float, ...]  # by the labels' order, then for a missing value, then for any other

    def of(self, block: Block, schema: Schema) -> Floats:
        return np.array(self.values)[np.nan_to_num(block.inputs[:, self.source], nan=-2).astype(np.intp)]

    def fits(self, schema: Schema) -> bool:
        return super().fits(schema) and len(self.values) == len(schema.inputs[self.source].labels or ()) + 2


class TextScore(Derived, frozen=True):
    """The sum of the weights of the buckets that a text's n-grams fall in, over the root of their number."""

    weights: bytes  # a little-endian float32 for each bucket of `hashed_grams`

    def of(self, block: Block, schema: Schema) -> Floats:
        rows, buckets, values = hashed_grams(texts_of(block, schema, self.source))
        terms = np.frombuffer(self.weights, "<f4")[buckets] * values
        return np.bincount(rows, terms, len(block.inputs)).astype(float)

    def fits(self, schema: Schema) -> bool:
        is_text = super().fits(schema) and schema.inputs[self.source].kind == "text"
        return is_text and len(self.weights) == 4 << HASH_BITS


AnyDerived = Calendar | Lookup | TextScore


def texts_of(block: Block, schema: Schema, source: int) -> NDArray[np.object_]:
    assert block.texts is not None
    return block.texts[:, sum(column.kind == "text" for column in schema.inputs[:source])]


def hashed_grams(texts: NDArray[np.object_]) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """The row, bucket and value of each different bucket that a text's n-grams fall in.

    The n-grams are of UTF-8 bytes, in lower case and between spaces. The hash is 32-bit FNV-1a, whose
    halves are joined by exclusive or.
    """
    pieces = [b" %b " % text.lower().encode(errors="replace")[:LONGEST_TEXT] for text in texts.tolist()]
    letters = np.frombuffer(b"".join(pieces), np.uint8)
    row = np.repeat(np.arange(len(pieces)), list(map(len, pieces)))
    hashes, found = np.full(len(letters), 0x811C9DC5, np.uint32), []
    for length in range(1, max(GRAMS) + 1):
        ends = slice(length - 1, None)
        hashes = (hashes[: len(letters[ends])] ^ letters[ends]) * np.uint32(0x01000193)
        if length in GRAMS:
            keys = row[ends] << HASH_BITS | (hashes ^ hashes >> 16) & (1 << HASH_BITS) - 1
            found.append(keys[row[ends] == row[: len(hashes)]])
    keys = np.sort(np.concatenate(found))
    keys = keys[np.diff(keys, prepend=-1) > 0]
    rows = keys >> HASH_BITS
    return rows, keys & (1 << HASH_BITS) - 1, np.bincount(rows)[rows] ** -0.5
