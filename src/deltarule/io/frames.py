"""Tables that are already typed: arrays, nested lists and pandas frames."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarule.errors import DataError
from deltarule.io.polars_frames import PolarsTable
from deltarule.io.table import FIRST_ROWS, Batch, Declared, Floats, Table, Texts, row_slices
from deltarule.io.typed import NUMBERS, TIMES, array_cells, declared_by, zone_name, zone_of
from deltarule.settings.reading import Reading


def open_in_memory(source: Any, label: str, reading: Reading, *, one_row: bool = False) -> Table:
    """A 1-D source is one column, unless it is to be one row."""
    packages = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    frame = PandasTable if "pandas" in packages else PolarsTable if "polars" in packages else None
    if frame and hasattr(source, "to_frame"):
        if one_row:
            return ArrayTable(source.to_list(), label.format("series"), reading, one_row=True)
        return frame(source.to_frame(), label.format("series"), reading)
    if frame and hasattr(type(source), "columns"):
        return frame(source, label.format("frame"), reading)
    return ArrayTable(source, label.format("array"), reading, one_row=one_row)


def _as_objects(array: NDArray[Any]) -> NDArray[Any]:
    """NumPy's own conversion would turn times in nanoseconds into integers."""
    if array.dtype.kind in TIMES:
        return np.fromiter(array.flat, object, array.size).reshape(array.shape)
    return array.astype(object)


def _unmasked(array: NDArray[Any], mask: NDArray[np.bool_]) -> NDArray[Any]:
    return np.where(mask, np.nan, array if array.dtype.kind in NUMBERS else _as_objects(array))


class ArrayTable(Table):
    def __init__(self, source: Any, label: str, reading: Reading, *, one_row: bool) -> None:
        if hasattr(source, "toarray"):
            raise DataError(f"{label} is sparse; make it dense with its toarray method")
        try:
            array = np.asarray(source)
            if array.dtype.kind in "US" and not isinstance(source, np.ndarray):
                array = np.array(source, object)  # keeps the numbers among the text as they are
        except ValueError, TypeError:
            raise DataError(f"{label} has rows of different lengths") from None
        mask = getattr(source, "mask", None) if isinstance(source, np.ndarray) else None
        names = array.dtype.names
        if names and any(array.dtype[name].shape for name in names):
            raise DataError(f"{label} has a field that holds arrays; give each column a field of its own")
        if names:
            fields = (array[name] if mask is None else _unmasked(array[name], mask[name]) for name in names)
            array = np.column_stack([_as_objects(field).ravel() for field in fields])
        elif mask is not None:
            array = _unmasked(array, mask)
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
        self.only_numbers = array.dtype.kind in NUMBERS or (array.dtype.kind == "b" and self.width > 1)

    def declared(self, column: int) -> Declared:
        if self.only_numbers:
            return NUMBERS.get(self._array.dtype.kind, "integer")
        return TIMES.get(self._array.dtype.kind) or declared_by(self._array[:FIRST_ROWS, column])

    def zone(self, column: int) -> str | None:
        return zone_of(self._array[:FIRST_ROWS, column])

    def first_texts(self, column: int) -> list[str]:
        if self.only_numbers:
            return []
        _, texts = array_cells(self._array[:FIRST_ROWS, column], as_text=True)
        return list(texts.spread(texts.distinct, ""))

    def floats(self) -> Floats | None:
        usable = self._array.dtype in (np.float32, np.float64) and self._array.flags.c_contiguous
        return self._array if usable and not self.missing_numbers else None

    def parse(self, columns: Sequence[int], as_text: set[int]) -> Iterator[Batch]:
        for span, lines in row_slices(*self._array.shape):
            rows = self._array[span]
            if self.only_numbers:
                numbers = rows if list(columns) == list(range(self.width)) else rows[:, columns]
                texts = {at: array_cells(numbers[:, at], as_text=True)[1] for at in as_text}
                yield Batch(
                    numbers if numbers.dtype == np.float32 else numbers.astype(float, copy=False),
                    texts,
                    lines,
                )
            else:
                yield Batch.of(
                    (array_cells(rows[:, j], as_text=at in as_text) for at, j in enumerate(columns)), lines
                )


class PandasTable(Table):
    def __init__(self, frame: Any, label: str, reading: Reading) -> None:
        self.own_labels = list(frame.columns)
        names = [" ".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in self.own_labels]
        unnamed = self.own_labels == list(range(len(names)))
        super().__init__(label, len(names), None if unnamed else names, reading)
        self._frame = frame
        self._types = list(frame.dtypes)
        if any(dtype.kind == "c" for dtype in self._types):
            raise DataError(f"{label} holds complex numbers")

    def declared(self, column: int) -> Declared:
        dtype = self._types[column]
        if dtype.name == "category":
            return "category" if declared_by(dtype.categories[:FIRST_ROWS]) == "text" else "coded category"
        if dtype.name.startswith("dictionary"):  # Arrow's categories
            return "category" if declared_by(self._first_values(column)) == "text" else "coded category"
        if dtype.name.startswith("period"):
            return None if dtype.name.startswith(("period[Y", "period[A")) else "date"  # a year is a number
        return NUMBERS.get(dtype.kind) or TIMES.get(dtype.kind) or declared_by(self._first_values(column))

    def zone(self, column: int) -> str | None:
        if zone := getattr(self._types[column], "tz", None):
            return zone_name(zone)
        return zone_of(self._first_values(column))

    def first_texts(self, column: int) -> list[str]:
        if self._types[column].kind in NUMBERS:
            return []
        _, texts = self._cells(self._frame.iloc[:FIRST_ROWS], column, as_text=True)
        return list(texts.spread(texts.distinct, ""))

    def parse(self, columns: Sequence[int], as_text: set[int]) -> Iterator[Batch]:
        plain = [at for at, j in enumerate(columns) if self._types[j].kind in NUMBERS and at not in as_text]
        others = sorted(set(range(len(columns))) - set(plain))
        for span, lines in row_slices(*self._frame.shape):
            rows = self._frame.iloc[span]
            numbers = np.full((len(lines), len(columns)), np.nan, order="F")
            numbers[:, plain] = rows.iloc[:, [columns[at] for at in plain]].to_numpy(float, na_value=np.nan)
            texts = {}
            for at in others:
                numbers[:, at], texts[at] = self._cells(rows, columns[at], as_text=at in as_text)
            yield Batch(numbers, texts, lines)

    def _first_values(self, column: int) -> list[Any]:
        """Those that are not missing."""
        values = self._frame.iloc[:, column]
        first = values.iloc[:FIRST_ROWS].dropna()
        return list(first if len(first) else values.dropna().iloc[:FIRST_ROWS])

    def _cells(self, rows: Any, column: int, *, as_text: bool) -> tuple[Floats | float, Texts]:
        try:
            codes, distinct = rows.iloc[:, column].factorize()
        except TypeError as error:  # lists and the like cannot be told apart
            raise DataError(f"{self.label}: column {column + 1} holds an {error}; --ignore it") from None
        if distinct.dtype.name.startswith("period[W"):  # which prints as its first and last days
            distinct = distinct.to_timestamp()
        numbers, texts = array_cells(distinct.to_numpy(), as_text=as_text)
        texts = Texts(texts.distinct, np.append(texts.codes, -1)[codes])
        return np.nan if numbers is None else np.append(numbers, np.nan)[codes], texts
