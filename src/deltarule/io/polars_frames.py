"""Polars frames and Parquet files. Polars is imported only when it is used."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from deltarule.errors import DataError
from deltarule.io.fork import Fork
from deltarule.io.table import FIRST_ROWS, Batch, Declared, Floats, Table, Texts, row_slices
from deltarule.settings.reading import Reading

if TYPE_CHECKING:
    import polars as pl


def series_cells(
    series: pl.Series, decimal: str | None, *, as_text: bool
) -> tuple[Floats | None, Texts | None]:
    """A column for `Batch.of`. Plain numbers are cast, so that only the rest reach Python."""
    import polars as pl

    if series.dtype.is_float():
        return series.to_numpy(), None
    numbers, rest = None, series.is_not_null().to_numpy()
    if not as_text:
        plain = series.str.strip_chars(" ")
        plain = plain.str.replace_many([",", "."], [".", ","]) if decimal == "," else plain
        numbers = plain.cast(pl.Float64, strict=False).to_numpy(writable=True)
        rest = rest & ~np.isfinite(numbers)
        numbers[rest] = np.nan
    series = series.filter(rest)
    distinct, codes = series.unique(maintain_order=True), np.full(len(rest), -1)
    codes[rest] = series.cast(pl.Enum(distinct)).to_physical().to_numpy()
    return numbers, Texts(distinct.to_list(), codes)


class PolarsTable(Table):
    """A frame, or a Parquet file that is scanned a slice at a time."""

    def __init__(self, source: Any, label: str, reading: Reading) -> None:
        import polars as pl

        if Fork.broke_polars:
            raise DataError(
                f"{label} needs Polars, which hangs in a forked process; "
                'start it with multiprocessing.get_context("spawn"), or pass a pandas frame or an array'
            )
        with _errors(label):
            source = source.collect() if isinstance(source, pl.LazyFrame) else source  # to run it only once
            self._frame = source.lazy() if isinstance(source, pl.DataFrame) else pl.scan_parquet(source)
            schema = self._frame.collect_schema()
        names, self._types = schema.names(), schema.dtypes()
        unnamed = names in ([""], [f"column_{j}" for j in range(len(names))])
        super().__init__(label, len(names), None if unnamed else names, reading)

    def declared(self, column: int) -> Declared:
        import polars as pl

        dtype = self._types[column]
        if dtype.is_numeric():
            return "integer" if dtype.is_integer() else "float"
        if dtype.is_temporal():
            return "duration" if dtype == pl.Duration else "date"
        if dtype in (pl.Categorical, pl.Enum):
            return "category"
        return "text" if dtype == pl.String else None

    def zone(self, column: int) -> str | None:
        name: str | None = getattr(self._types[column], "time_zone", None)
        # Polars turns an offset such as +01:00 into Etc/GMT-1.
        return None if not name or name.startswith(("+", "-", "Etc/GMT+", "Etc/GMT-")) else name

    def first_texts(self, column: int) -> list[str]:
        if self._types[column].is_numeric():
            return []
        with _errors(self.label):
            first = self._frame.head(FIRST_ROWS).select(self._written(column).fill_null(""))
            return first.collect().to_series().to_list()

    def parse(self, columns: Sequence[int], as_text: set[int]) -> Iterator[Batch]:
        import polars as pl

        def wanted(at: int, j: int) -> pl.Expr:
            plain = self._types[j].is_numeric() and at not in as_text
            return (pl.nth(j).cast(pl.Float64) if plain else self._written(j)).alias(str(at))

        chosen = self._frame.select(wanted(at, j) for at, j in enumerate(columns))
        with _errors(self.label):
            rows = self._frame.select(pl.len()).collect().item()
            for span, lines in row_slices(rows, len(columns) // 2):
                part = enumerate(chosen.slice(span.start, len(lines)).collect())
                yield Batch.of(
                    (series_cells(s, self.decimal, as_text=at in as_text) for at, s in part), lines
                )

    def _written(self, column: int) -> pl.Expr:
        import polars as pl

        dtype, values = self._types[column], pl.nth(column)
        if dtype.is_nested() or dtype == pl.Object:
            raise DataError(f"{self.label}: column {column + 1} holds {dtype} values; --ignore it")
        if dtype.is_float():
            return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        return values.dt.to_string() if dtype.is_temporal() else values.cast(pl.String)


@contextmanager
def _errors(label: str) -> Iterator[None]:
    import polars as pl

    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise DataError(f"{label} cannot be read: {str(error).partition(chr(10))[0]}") from None
