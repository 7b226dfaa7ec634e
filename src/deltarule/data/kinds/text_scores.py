"""What free text gives: a score for each output, from its character n-grams."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarule.data.kinds.category_effects import FEWEST_ROWS
from deltarule.data.kinds.derived import Derived, Evidence
from deltarule.data.schema import Block, Floats, Schema
from deltarule.data.store import spans_at
from deltarule.engine.simd.threads import one_blas_thread

HASH_BITS = 16  # a score then takes 256 KB
LONGEST_TEXT = 2000  # bytes; the rest of a text is not looked at
GRAMS = (2, 3, 4, 5)  # bytes: from part of a word to a short one
TEXT_BYTES = 2**22  # of a column's texts, that its scores are learnt from
RIDGE = 0.3  # the penalty, beside rows whose length is about 1
MOST_STEPS = 20  # of conjugate gradients; a score needs few digits


class TextScore(Derived, frozen=True):
    """The sum of the weights of the buckets that a text's n-grams fall in, over the root of their number."""

    weights: bytes  # a little-endian float32 for each bucket of `hashed_grams`

    def of(self, block: Block, schema: Schema) -> Floats:
        rows, buckets, values = hashed_grams(texts_of(block, schema, self.source))
        terms = np.frombuffer(self.weights, "<f4")[buckets] * values
        return np.bincount(rows, terms, len(block.inputs)).astype(float)

    def fits(self, schema: Schema) -> bool:
        is_text = super().fits(schema) and schema.inputs[self.source].kind.needs_text
        return is_text and len(self.weights) == 4 << HASH_BITS


def texts_of(block: Block, schema: Schema, source: int) -> NDArray[np.object_]:
    assert block.texts is not None
    return block.texts[:, sum(column.kind.needs_text for column in schema.inputs[:source])]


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


def learn_scores(source: int, evidence: Evidence) -> Iterator[list[TextScore]]:
    """Every version of each TextScore, by ridge regression on a sample. Rare n-grams count for more."""
    from scipy.sparse import csr_array  # slow to import, and few tables have text

    length = np.nan_to_num(evidence.sample.inputs[:, source]).clip(1, LONGEST_TEXT).mean()
    count = min(evidence.rows, int(TEXT_BYTES / length / len(evidence.output_names) ** 0.5))
    numbers = np.sort(np.random.default_rng(0).choice(evidence.rows, count, replace=False))
    block = evidence.take(spans_at(numbers))
    rows, buckets, values = hashed_grams(texts_of(block, evidence.schema, source))
    rows_with = np.bincount(buckets, minlength=1 << HASH_BITS)
    rarity = np.log((count + 1) / (rows_with + 1)) + 1
    rarity /= np.sqrt(np.mean(rarity[buckets] ** 2))
    rarity[rows_with < FEWEST_ROWS] = 0  # or a name would give its own row's target back
    matrix = csr_array((values * rarity[buckets], (rows, buckets)), (count, 1 << HASH_BITS))
    weights = evidence.learns[:, evidence.folds_of(block, numbers)] * 1.0
    if block.weights is not None:
        weights *= block.weights / block.weights.mean()
    for name, targets in zip(evidence.output_names, evidence.outputs(block).T, strict=True):
        fits = (_ridge(matrix, targets, version) * rarity for version in weights)
        yield [TextScore(source, name, fit.astype("<f4").tobytes()) for fit in fits]


def _ridge(matrix: Any, targets: Floats, weights: Floats) -> Floats:
    """By conjugate gradients, for a sparse matrix [rows, buckets]."""
    from scipy.sparse.linalg import LinearOperator, cg

    transposed, size = matrix.T, matrix.shape[1]
    normal = LinearOperator(
        (size, size), lambda vector: transposed @ (weights * (matrix @ vector)) + RIDGE * vector, dtype=float
    )
    with one_blas_thread:  # the same digits for any number of cores
        return cg(normal, transposed @ (weights * targets), maxiter=MOST_STEPS)[0]
