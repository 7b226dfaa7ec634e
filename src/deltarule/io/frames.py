"""Tables that are already typed: arrays, nested lists and pandas frames."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarule.errors import DataError
from deltarule.io.cells import spelt
from deltarule.io.polars_frames import PolarsTable
from deltarule.io.table import FIRST_ROWS, Batch, Declared, Floats, Table, Texts, row_slices, typed_cells
from deltarule.settings.reading import Reading

_NUMBERS: dict[str, Declared] = {"f": "float", "i": "integer", "u": "integer"}  # by NumPy's kind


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


def _texts(values: NDArray[Any]) -> Texts:
    """Typed values as a file would hold them."""
    if values.dtype.kind == "O":
        return Texts.of(map(spelt, values.tolist()))
    distinct, codes = np.unique(values, return_inverse=True)
    if values.dtype.kind == "M":
        return Texts([text.removeprefix("NaT") for text in np.datetime_as_string(distinct).tolist()], codes)
    return Texts(
        list(map(spelt, distinct.astype("m8[us]").tolist() if values.dtype.kind == "m" else distinct)), codes
    )


def _cells(values: NDArray[Any], *, as_text: bool) -> tuple[Floats | None, Texts]:
    return (
        typed_cells(values.tolist(), as_text=as_text) if values.dtype.kind == "O" else (None, _texts(values))
    )


def _only_text(values: NDArray[Any]) -> bool:
    return all(isinstance(value, str) or not spelt(value) for value in values[:FIRST_ROWS])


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
                source.mask, np.nan, array if array.dtype.kind in _NUMBERS else array.astype(object)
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
        self._numeric = array.dtype.kind in _NUMBERS or (array.dtype.kind == "b" and self.width > 1)

    def declared(self, column: int) -> Declared:
        if self._numeric:
            return _NUMBERS.get(self._array.dtype.kind, "integer")
        return "text" if _only_text(self._array[:, column]) else None

    def first_texts(self, column: int) -> list[str]:
        if self._numeric:
            return []
        texts = _texts(self._array[:FIRST_ROWS, column])
        return list(texts.spread(texts.distinct, ""))

    def floats(self) -> Floats | None:
        usable = self._array.dtype in (np.float32, np.float64) and self._array.flags.c_contiguous
        return self._array if usable and not self.missing_numbers else None

    def parse(self, columns: Sequence[int], as_text: set[int]) -> Iterator[Batch]:
        for span, lines in row_slices(*self._array.shape):
            rows = self._array[span]
            if self._numeric:
                numbers = rows if list(columns) == list(range(self.width)) else rows[:, columns]
                texts = {at: _texts(numbers[:, at]) for at in as_text}
                yield Batch(
                    numbers if numbers.dtype == np.float32 else numbers.astype(float, copy=False),
                    texts,
                    lines,
                )
            else:
                yield Batch.of(
                    (_cells(rows[:, j], as_text=at in as_text) for at, j in enumerate(columns)), lines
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
            return "category" if _only_text(dtype.categories) else "coded category"
        if dtype.kind in _NUMBERS:
            return _NUMBERS[dtype.kind]
        return "text" if _only_text(self._frame.iloc[:FIRST_ROWS, column].tolist()) else None

    def first_texts(self, column: int) -> list[str]:
        if self._types[column].kind in _NUMBERS:
            return []
        _, texts = self._cells(self._frame.iloc[:FIRST_ROWS], column, as_text=True)
        return list(texts.spread(texts.distinct, ""))

    def parse(self, columns: Sequence[int], as_text: set[int]) -> Iterator[Batch]:
        plain = [at for at, j in enumerate(columns) if self._types[j].kind in _NUMBERS and at not in as_text]
        others = sorted(set(range(len(columns))) - set(plain))
        for span, lines in row_slices(*self._frame.shape):
            rows = self._frame.iloc[span]
            numbers = np.full((len(lines), len(columns)), np.nan, order="F")
            numbers[:, plain] = rows.iloc[:, [columns[at] for at in plain]].to_numpy(float, na_value=np.nan)
            texts = {}
            for at in others:
                numbers[:, at], texts[at] = self._cells(rows, columns[at], as_text=at in as_text)
            yield Batch(numbers, texts, lines)

    def _cells(self, rows: Any, column: int, *, as_text: bool) -> tuple[Floats | float, Texts]:
        try:
            codes, distinct = rows.iloc[:, column].factorize()
        except TypeError as error:  # lists and the like cannot be told apart
            raise DataError(f"{self.label}: column {column + 1} holds an {error}; --ignore it") from None
        numbers, texts = _cells(distinct.to_numpy(), as_text=as_text)
        texts = Texts(texts.distinct, np.append(texts.codes, -1)[codes])
        return np.nan if numbers is None else np.append(numbers, np.nan)[codes], texts
