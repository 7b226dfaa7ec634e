"""What free text gives: a score for each output, from its character n-grams."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarule.data.kinds.category_effects import FEWEST_ROWS
from deltarule.data.kinds.derived import Derived, Evidence
from deltarule.data.schema import Block, Floats, Schema
from deltarule.data.store import LONGEST_TEXT as LONGEST_TEXT
from deltarule.data.store import spans_at
from deltarule.engine.simd.threads import one_blas_thread

HASH_BITS = 16  # a score then takes 256 KB
BUCKETS = 1 << HASH_BITS
PIECE_LETTERS = 2**16  # that are hashed at a time
GRAMS = (2, 3, 4, 5)  # bytes: from part of a word to a short one
TEXT_BYTES = 2**22  # of a column's texts, that its scores are learnt from
RIDGE = 0.3  # the penalty, beside rows whose length is about 1
MOST_STEPS = 20  # of conjugate gradients; a score needs few digits


class TextScore(Derived, frozen=True):
    """The sum of the weights of the buckets that a text's n-grams fall in, over the root of their number."""

    weights: bytes  # a little-endian float32 for each bucket of `hashed_grams`

    def of(self, block: Block, schema: Schema) -> Floats:
        weights, scores = np.frombuffer(self.weights, "<f4"), []
        for piece in in_pieces(texts_of(block, schema, self.source)):
            rows, buckets = hashed_grams(piece)
            counts = np.bincount(rows, minlength=len(piece))
            scores.append(np.bincount(rows, weights[buckets], len(piece)) / np.sqrt(counts.clip(1)))
        return np.concatenate(scores)

    def fits(self, schema: Schema) -> bool:
        is_text = super().fits(schema) and schema.inputs[self.source].kind.needs_text
        return is_text and len(self.weights) == 4 << HASH_BITS


def texts_of(block: Block, schema: Schema, source: int) -> NDArray[np.object_]:
    assert block.texts is not None
    return block.texts[:, sum(column.kind.needs_text for column in schema.inputs[:source])]


def in_pieces(texts: NDArray[Any]) -> Iterator[list[str]]:
    """A few texts at a time, since hashing takes about a hundred times their size."""
    piece, size = [], 0
    for text in texts.flat:
        piece.append(text)
        size += min(len(text), LONGEST_TEXT) + 2
        if size >= PIECE_LETTERS:
            yield piece
            piece, size = [], 0
    yield piece


def hashed_grams(texts: Iterable[str]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The row and bucket of each different bucket that a text's n-grams fall in, for one piece of texts.

    The n-grams are of UTF-8 bytes, in lower case and between spaces. The hash is 32-bit FNV-1a, whose
    halves are joined by exclusive or.
    """
    padded = [b" %b " % text.lower().encode(errors="replace")[:LONGEST_TEXT] for text in texts]
    assert len(padded) <= 1 << 32 - HASH_BITS  # a row and a bucket share 32 bits, which sort quickly
    letters = np.frombuffer(b"".join(padded), np.uint8)
    row = np.repeat(np.arange(len(padded), dtype=np.uint32), list(map(len, padded)))
    hashes, found = np.full(len(letters), 0x811C9DC5, np.uint32), []
    for length in range(1, max(GRAMS) + 1):
        ends = slice(length - 1, None)
        hashes = (hashes[: len(letters[ends])] ^ letters[ends]) * np.uint32(0x01000193)
        if length in GRAMS:
            keys = row[ends] << HASH_BITS | (hashes ^ hashes >> 16) & BUCKETS - 1
            found.append(keys[row[ends] == row[: len(hashes)]])
    keys = np.sort(np.concatenate(found))
    keys = np.append(keys[:1], keys[1:][keys[1:] != keys[:-1]]).astype(np.intp)
    return keys >> HASH_BITS, keys & BUCKETS - 1


class _Grams:
    """The sparse matrix [rows, buckets] that scores are learnt from.

    An entry is a factor of its row times a factor of its bucket, so only where the entries lie is stored.
    """

    def __init__(self, texts: NDArray[np.object_]) -> None:
        from scipy.sparse import csr_array  # slow to import, and few tables have text

        pieces, rows_with = [], np.zeros(BUCKETS, np.intp)
        for piece in in_pieces(texts):
            rows, buckets = hashed_grams(piece)
            pieces.append((np.bincount(rows, minlength=len(piece)), buckets.astype(np.int32)))
            rows_with += np.bincount(buckets, minlength=BUCKETS)
        ones = np.ones(max(len(columns) for _, columns in pieces))  # all pieces share these as their entries
        self._pieces, start = [], 0
        for counts, columns in pieces:
            ends = np.append(0, np.cumsum(counts)).astype(np.int32)
            matrix = csr_array((ones[: len(columns)], columns, ends), (len(counts), BUCKETS))
            self._pieces.append((slice(start, start + len(counts)), matrix, matrix.T))
            start += len(counts)
        self._row_factors = np.concatenate([counts for counts, _ in pieces]).clip(1) ** -0.5
        self.rarity = np.log((len(texts) + 1) / (rows_with + 1)) + 1
        self.rarity /= np.sqrt(np.average(self.rarity**2, weights=rows_with)) if rows_with.any() else 1
        self.rarity[rows_with < FEWEST_ROWS] = 0  # or a name would give its own row's target back

    def times(self, vector: Floats) -> Floats:
        vector = vector * self.rarity
        return self._row_factors * np.concatenate([matrix @ vector for _, matrix, _ in self._pieces])

    def transposed_times(self, vector: Floats) -> Floats:
        vector, sums = vector * self._row_factors, np.zeros(BUCKETS)
        for rows, _, transposed in self._pieces:
            sums += transposed @ vector[rows]
        return sums * self.rarity


def learn_scores(source: int, evidence: Evidence) -> Iterator[list[TextScore]]:
    """Every version of each TextScore, by ridge regression on a sample. Rare n-grams count for more."""
    length = np.nan_to_num(evidence.sample.inputs[:, source]).clip(1, LONGEST_TEXT).mean()
    count = min(evidence.rows, int(TEXT_BYTES / length / len(evidence.output_names) ** 0.5))
    numbers = np.sort(np.random.default_rng(0).choice(evidence.rows, count, replace=False))
    block = evidence.take(spans_at(numbers))
    grams = _Grams(texts_of(block, evidence.schema, source))
    weights = evidence.learns[:, evidence.folds_of(block, numbers)] * 1.0
    if block.weights is not None:
        weights *= block.weights / block.weights.mean()
    for name, targets in zip(evidence.output_names, evidence.outputs(block).T, strict=True):
        fits = (_ridge(grams, targets, version) * grams.rarity for version in weights)
        yield [TextScore(source, name, fit.astype("<f4").tobytes()) for fit in fits]


def _ridge(grams: _Grams, targets: Floats, weights: Floats) -> Floats:
    """By conjugate gradients."""
    from scipy.sparse.linalg import LinearOperator, cg

    def normal(vector: Floats) -> Floats:
        return grams.transposed_times(weights * grams.times(vector)) + RIDGE * vector

    operator = LinearOperator((BUCKETS, BUCKETS), normal, dtype=float)
    with one_blas_thread:  # the same digits for any number of cores
        return cg(operator, grams.transposed_times(weights * targets), maxiter=MOST_STEPS)[0]
