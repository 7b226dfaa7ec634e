"""Answers as CSV: the kept columns, a column for each target, each class's probability, then any extras."""

import io
from collections.abc import Iterator

import numpy as np
import polars as pl

from deltarule.data.schema import Block, Floats
from deltarule.formats.durations import as_written
from deltarule.formats.extras import Extras
from deltarule.model.heads import Head
from deltarule.model.trained import Trained

_FORMULA = r"^[=+\-@\t\r]"
_NUMBER = r"^[+-]([0-9]+(:[0-9]{2})*[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?$"  # or a duration


class TableLayout:
    def __init__(self, model: Trained, head: Head) -> None:
        self._model, self._head, self._headed = model, head, False
        self._names = [column.name for column in head.schema.targets]
        self._labels = None if head.numeric else _as_text(pl.Series(head.names))
        self._names += [] if head.numeric else [f"p({label})" for label in head.names]

    def render(self, block: Block, answers: Floats, extras: Extras) -> Iterator[bytes]:
        kept = [] if block.kept is None else block.kept.get_columns()
        if not self._headed:
            ours = self._names + [name for name, _ in extras]
            names = [f"{c.name} (given)" if c.name in ours else c.name for c in kept] + ours
            yield _lines([pl.Series([name]) for name in _as_text(pl.Series(names))])
            self._headed = True
        columns = [_as_text(column) for column in kept]
        if self._labels is not None:
            columns.append(self._labels.gather(self._head.answered(answers)[:, 0]))
            answers = answers.astype(np.float32)  # further digits would be noise
        outputs = [as_written(self._model, k, own) for k, own in enumerate(np.ascontiguousarray(answers.T))]
        for cells in [*outputs, *(cells for _, cells in extras)]:
            columns.append(_as_text(pl.Series(cells.tolist())) if cells.dtype == object else pl.Series(cells))
        yield _lines(columns)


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
