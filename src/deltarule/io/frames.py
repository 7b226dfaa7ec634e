"""Tables that are already typed: arrays, pandas and Polars frames, and Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from deltarule.data.schema import Floats
from deltarule.errors import DataError
from deltarule.io.table import Batch, Lines, Table, side_by_side
from deltarule.settings.reading import Reading

BATCH_CELLS = 2**20


def open_in_memory(source: Any, label: str, reading: Reading, *, one_row: bool = False) -> Table:
    """A 1-D source is one column, unless it is to be one row."""
    package = next((p for c in type(source).__mro__ if (p := c.__module__.split(".")[0]) in _FRAMES), None)
    if package and hasattr(source, "to_frame"):
        if one_row:
            return ArrayTable(source.to_list(), label.format("series"), reading, one_row=True)
        return _FRAMES[package](source.to_frame(), label.format("series"), reading)
    if package and hasattr(type(source), "columns"):
        source = source.collect() if hasattr(type(source), "collect") else source
        return _FRAMES[package](source, label.format("frame"), reading)
    return ArrayTable(source, label.format("array"), reading, one_row=one_row)


def _spans(rows: int, width: int) -> Iterator[tuple[slice, Lines]]:
    step = max(1, BATCH_CELLS // max(width, 1))
    for start in range(0, rows, step):
        yield slice(start, start + step), np.arange(start, min(start + step, rows)) + 1


def _as_texts(values: Any) -> list[str]:
    """Python objects as a file would hold them."""
    texts = [value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in values]
    absent = ("None", "nan", "<NA>", "NaT")
    return ["" if t in absent and not isinstance(v, str) else t for v, t in zip(values, texts, strict=True)]


def _texts_among(values: Sequence[Any]) -> list[str]:
    return [value for value in values if isinstance(value, str)]


class ArrayTable(Table):
    def __init__(self, source: Any, label: str, reading: Reading, *, one_row: bool) -> None:
        if hasattr(source, "toarray"):
            raise DataError(f"{label} is sparse; make it dense with its toarray method")
        try:
            array = np.asarray(source)
            if array.dtype.kind in "US" and not isinstance(source, np.ndarray):
                array = np.array(source, object)  # keeps the numbers among the text as they are
        except (ValueError, TypeError):
            raise DataError(f"{label} has rows of different lengths") from None
        if isinstance(source, np.ndarray) and hasattr(source, "mask"):
            array = np.where(
                source.mask, np.nan, array if array.dtype.kind in "iuf" else array.astype(object)
            )
        names = array.dtype.names
        if names:
            array = np.array(array.tolist(), object).reshape(-1, len(names))
        if array.ndim == 1:
            array = array[None, :] if one_row else array[:, None]
        if array.ndim != 2:
            what = type(source).__name__ if array.ndim == 0 else f"an array of shape {array.shape}"
            subject = "y must be" if label == "y" else "data must be a path,"
            raise DataError(f"{subject} a frame or an array of rows and columns, not {what}")
        if array.dtype.kind == "c":
            raise DataError(f"{label} holds complex numbers")
        super().__init__(label, array.shape[1], names, reading)
        self._array = array

    def declared_type(self, column: int) -> str | None:
        return "float" if self._array.dtype.kind == "f" else None

    def first_texts(self, column: int) -> list[str]:
        return _texts_among(self._array[:1000, column].tolist())

    def floats(self) -> Floats | None:
        array = self._array
        return array if array.dtype in (np.float32, np.float64) and array.flags.c_contiguous else None

    def parse(self, columns: Sequence[int], keep: Sequence[int]) -> Iterator[Batch]:
        kind = self._array.dtype.kind
        for span, lines in _spans(*self._array.shape):
            rows = self._array[span]
            if kind in "iuf" or (kind == "b" and self.width > 1):
                cells = rows if list(columns) == list(range(self.width)) else rows[:, columns]
                cells = cells.astype(np.float64, copy=False)
            else:
                texts = (self.from_texts(j, _as_texts(rows[:, j]), lines) for j in columns)
                cells = side_by_side(texts, len(lines))
            yield Batch(cells, lines, [_as_texts(rows[:, j]) for j in keep])


class PandasTable(Table):
    def __init__(self, frame: Any, label: str, reading: Reading) -> None:
        names = [" ".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in frame.columns]
        unnamed = list(frame.columns) == list(range(len(names)))
        super().__init__(label, len(names), None if unnamed else names, reading)
        self._frame = frame
        self._types = list(frame.dtypes)
        if any(dtype.kind == "c" for dtype in self._types):
            raise DataError(f"{label} holds complex numbers")

    def declared_type(self, column: int) -> str | None:
        dtype = self._types[column]
        return "category" if dtype.name == "category" else "float" if dtype.kind == "f" else None

    def first_texts(self, column: int) -> list[str]:
        return _texts_among(self._frame.iloc[:1000, column].tolist())

    def parse(self, columns: Sequence[int], keep: Sequence[int]) -> Iterator[Batch]:
        numeric = [at for at, j in enumerate(columns) if self._types[j].kind in "iuf"]
        others = sorted(set(range(len(columns))) - set(numeric))
        for span, lines in _spans(*self._frame.shape):
            rows = self._frame.iloc[span]
            cells = np.empty((len(lines), len(columns)), order="F")
            cells[:, numeric] = rows.iloc[:, [columns[at] for at in numeric]].to_numpy(float, na_value=np.nan)
            for at in others:
                texts = _as_texts(rows.iloc[:, columns[at]].tolist())
                cells[:, at] = self.from_texts(columns[at], texts, lines)
            yield Batch(cells, lines, [_as_texts(rows.iloc[:, j].tolist()) for j in keep])


class PolarsTable(Table):
    """A frame, or a Parquet file that is scanned a slice at a time."""

    def __init__(self, frame: Any, label: str, reading: Reading) -> None:
        with _polars_errors(label):
            schema = frame.collect_schema()
        names = schema.names()
        unnamed = names in ([""], [f"column_{j}" for j in range(len(names))])
        super().__init__(label, len(names), None if unnamed else names, reading)
        self._frame = frame.lazy()
        self._types = schema.dtypes()

    def declared_type(self, column: int) -> str | None:
        import polars as pl

        dtype = self._types[column]
        return "category" if dtype in (pl.Categorical, pl.Enum) else "float" if dtype.is_float() else None

    def first_texts(self, column: int) -> list[str]:
        import polars as pl

        with _polars_errors(self.label):
            return _texts_among(self._frame.select(pl.nth(column)).head(1000).collect().to_series().to_list())

    def parse(self, columns: Sequence[int], keep: Sequence[int]) -> Iterator[Batch]:
        import polars as pl

        def as_text(j: int) -> pl.Expr:
            if self._types[j].is_nested() or self._types[j] == pl.Object:
                raise DataError(f"{self.label}: column {j + 1} holds {self._types[j]} values; --ignore it")
            return pl.nth(j).dt.to_string() if self._types[j].is_temporal() else pl.nth(j).cast(pl.String)

        wanted = [pl.nth(j).cast(pl.Float64) if self._types[j].is_numeric() else as_text(j) for j in columns]
        wanted += [as_text(j).fill_null("") for j in keep]
        wanted = [column.alias(str(at)) for at, column in enumerate(wanted)]
        step = max(1, 2 * BATCH_CELLS // max(len(wanted), 1))
        with _polars_errors(self.label):
            rows = self._frame.select(pl.len()).collect().item()
            for start in range(0, rows, step):
                part = self._frame.slice(start, step).select(wanted).collect()
                lines = np.arange(start, start + part.height) + 1
                series = part.get_columns()
                cells = (self.from_series(j, series[at], lines) for at, j in enumerate(columns))
                yield Batch(side_by_side(cells, len(lines)), lines, series[len(columns) :])


def open_parquet(source: IO[bytes], label: str, reading: Reading) -> Table:
    import polars as pl

    with _polars_errors(label):
        return PolarsTable(pl.scan_parquet(source), label, reading)


@contextmanager
def _polars_errors(label: str) -> Iterator[None]:
    import polars as pl

    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise DataError(f"{label} cannot be read: {str(error).partition(chr(10))[0]}") from None


_FRAMES: dict[str, type[PandasTable] | type[PolarsTable]] = {"pandas": PandasTable, "polars": PolarsTable}
