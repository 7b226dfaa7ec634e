"""Answers as CSV: the kept columns, a column for each target, then each class's probability."""

import io
from collections.abc import Iterator

import numpy as np
import polars as pl

from deltarule.data.schema import Block, Floats
from deltarule.model.model import Model

_FORMULA = r"^[=+\-@\t\r]"
_NUMBER = r"^[+-]([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?$"


class Table:
    def __init__(self, model: Model) -> None:
        labels = [str(label) for label in model.schema.classes or ()]
        self._names = model.targets + [f"p({label})" for label in labels]
        self._labels = _as_text(pl.Series(labels, dtype=pl.String))
        self._headed = False

    def render(self, block: Block, answers: Floats) -> Iterator[bytes]:
        kept = [] if block.kept is None else block.kept.get_columns()
        if not self._headed:
            names = [f"{c.name} (given)" if c.name in self._names else c.name for c in kept] + self._names
            yield _lines([pl.Series([name]) for name in _as_text(pl.Series(names))])
            self._headed = True
        columns = [_as_text(column) for column in kept]
        if len(self._labels):
            columns.append(self._labels.gather(answers.argmax(axis=1)))
            answers = answers.astype(np.float32)  # further digits would be noise
        yield _lines(columns + [pl.Series(numbers) for numbers in np.ascontiguousarray(answers.T)])


def _as_text(cells: pl.Series) -> pl.Series:
    """A leading apostrophe stops a spreadsheet from running a cell as a formula."""
    risky = cells.str.contains(_FORMULA)
    if not risky.any():
        return cells
    return pl.select(pl.when(risky & ~cells.str.contains(_NUMBER)).then("'" + cells).otherwise(cells))[:, 0]


def _lines(columns: list[pl.Series]) -> bytes:
    text = io.BytesIO()
    pl.DataFrame({str(k): column for k, column in enumerate(columns)}).write_csv(text, include_header=False)
    return text.getvalue()
