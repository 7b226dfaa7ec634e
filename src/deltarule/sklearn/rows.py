"""From the arrays, frames and sparse matrices of a call to rows that training can take."""

import datetime
import numbers
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from deltarule.data.dataset import Dataset, read_training
from deltarule.data.kind import Kind
from deltarule.data.schema import Block, Extent, Floats, Schema
from deltarule.data.store import Span, rows_of, spans_of
from deltarule.errors import DataError
from deltarule.settings.reading import Reading, Roles

TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)


class Rows(Dataset):
    """Rows that are in memory already. Sparse inputs are made dense only a few at a time."""

    fingerprint = ""  # no run on them is resumed
    time = None

    def __init__(self, schema: Schema, block: Block, notes: Iterable[str] = ()) -> None:
        assert block.targets is not None
        self.schema, self.block, self.targets = schema, block, block.targets
        self.label, self.notes, self.warnings = "X", list(notes), []
        self.rows = self.table_rows = len(block.targets)
        self.dense, self.class_counts = (
            not sparse.issparse(block.inputs),
            schema.count_classes([self.targets]),
        )

    def only(self, chosen: NDArray[Any]) -> Rows:
        return Rows(self.schema, self.block.pick(chosen), self.notes)

    def take(self, spans: Iterable[Span]) -> Block:
        spans = [(start, min(stop, self.rows)) for start, stop in spans]
        block = self.block.pick(slice(*spans[0]) if len(spans) == 1 else rows_of(spans))
        return block._replace(inputs=dense(block.inputs))

    @cached_property
    def input_extent(self) -> Extent:  # type: ignore[override]
        return _extent(self.block.inputs)

    @cached_property
    def target_extent(self) -> Extent:  # type: ignore[override]
        return _extent(self.targets)


def dense(values: Any) -> Any:
    return values.toarray() if sparse.issparse(values) else values


def dense_pieces(values: Any) -> Iterator[Floats]:
    if not sparse.issparse(values):
        return iter([values])
    return (values[start:stop].toarray() for start, stop in spans_of(*values.shape))


def _extent(values: Any) -> Extent:
    ends = [(np.fmin.reduce(a), np.fmax.reduce(a), np.isnan(a).any(axis=0)) for a in dense_pieces(values)]
    lowest, highest, gaps = np.array(ends, float).transpose(1, 0, 2)
    return Extent(np.fmin.reduce(lowest), np.fmax.reduce(highest), gaps.any(axis=0))


def has_times(X: Any) -> bool:
    """Whether a frame or an array holds typed dates, times or durations."""
    if hasattr(X, "iloc") and hasattr(X, "columns"):  # pandas
        others = (j for j, dtype in enumerate(X.dtypes) if dtype.kind not in "biuf")
        return any(has_times(X.iloc[:, j]) for j in others)
    if hasattr(X, "get_columns"):  # Polars
        return any(dtype.is_temporal() for dtype in X.dtypes)
    if not hasattr(getattr(X, "dtype", None), "kind"):
        X = np.asarray(X)
    if X.dtype.kind == "O":
        return any(issubclass(kind, TIMES) for kind in set(map(type, np.asarray(X, object).flat)))
    return X.dtype.kind in "mM"


def as_numbers(X: Any) -> Any:
    """An array or a CSR matrix of floats, by scikit-learn's rules, except that NaN is allowed."""
    kinds = [np.float64, np.float32]
    return check_array(X, "csr", dtype=kinds, order="C", ensure_all_finite="allow-nan", input_name="X")


def as_weights(weights: Any, rows: int) -> Floats | None:
    if weights is None:
        return None
    weights = np.full(rows, weights) if isinstance(weights, numbers.Real) else weights
    weights = check_array(weights, ensure_2d=False, dtype=float, order="C", input_name="sample_weight")
    if weights.shape != (rows,):
        raise DataError(f"sample_weight must be one number for each of {rows} rows, not {weights.shape}")
    if weights.min() < 0 or not weights.any():
        raise DataError("sample_weight must have no negative weight, and not every weight may be zero")
    return weights


def plain_schema(inputs: int, targets: int, names: Iterable[str] | None) -> Schema:
    schema = Schema.unnamed(inputs, targets)
    if names is None:
        return schema
    columns = (replace(column, name=str(name)) for column, name in zip(schema.inputs, names, strict=True))
    return replace(schema, inputs=tuple(columns), named=True)


def read_frame(X: Any, targets: Floats, weights: Floats | None, schema: Schema | None) -> Rows:
    """By our own reader, which takes text and dates. The targets are read as numbers."""
    roles = Roles() if schema else Roles(task="regress", all_columns=True)
    schema = schema and labelled(schema, None)
    with read_training(X, targets, reading=Reading(), roles=roles, schema=schema, weights=weights) as data:
        data.warn()
        return Rows(data.schema, data.take([(0, data.rows)]), data.notes)


def labelled(schema: Schema, labels: Iterable[Any] | None) -> Schema:
    """With these classes for its first target, or with none."""
    first, *rest = schema.targets
    kind = Kind.NUMBER if labels is None else Kind.CATEGORY
    first = replace(first, labels=None if labels is None else tuple(labels), kind=kind)
    return replace(schema, targets=(first, *rest))
