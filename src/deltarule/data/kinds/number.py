"""Numbers: plain, with a currency or a unit that is the same throughout, or durations in seconds."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from deltarule.data.kinds.category_effects import encode_identifiers
from deltarule.data.kinds.doubts import Stray
from deltarule.data.kinds.number_cells import OTHER_SCALES, quantity_in, read_bare, read_number
from deltarule.data.kinds.number_notation import as_numbers
from deltarule.data.kinds.ordered import Ordered
from deltarule.data.schema import DURATION, Column, Floats
from deltarule.io.cells import IMPLIED, tidy
from deltarule.io.table import Lines, Table, Texts


class Number(Ordered):
    as_text = False
    derive = staticmethod(encode_identifiers)

    def __init__(self, column: Column, table: Table, position: int, *, learning: bool = False) -> None:
        super().__init__(column, table, position, learning=learning)
        self._percent_signs = False
        table.parse_with(position, self._unless_stray, every_cell=column.decimal is not None)

    @staticmethod
    def recognise(column: Column, cells: Counter[str], table: Table) -> Column | None:
        cells = Counter({cell: count for cell, count in cells.items() if cell.lower() not in IMPLIED})
        return as_numbers(column, cells, table) if cells else column

    @property
    def changes_numbers(self) -> bool:
        return self.column.unit in OTHER_SCALES

    def read(self, numbers: Floats, texts: Texts, lines: Lines) -> Floats:
        values = [self.value(text) if (text := tidy(cell)) else math.nan for cell in texts.distinct]
        if self.changes_numbers and (suspects := self._suspects(numbers)).any():
            texts, known = texts.with_numbers(numbers, suspects), len(values)
            values += [read_bare(float(text), self.column, self.learning) for text in texts.distinct[known:]]
            numbers = np.where(suspects, np.nan, numbers)
        values = [math.nan if value in self.table.missing_numbers else value for value in values]
        return np.fmax(numbers, self.settled(values, texts, lines))

    def value(self, text: str) -> float | Stray:
        column, decimal = self.column, self.table.decimal or "."
        value = read_number(text, column, decimal, self.learning)
        if isinstance(value, Stray):
            return value
        self._percent_signs |= "%" in text
        # A column that had no currency takes the first, so that a second one is noticed.
        bare = text[0].isdigit() and text[-1].isdigit()
        if not (bare or column.currency or column.legacy or column.unit in OTHER_SCALES):
            quantity = quantity_in(text, column, decimal)
            if quantity and quantity.currency:
                self.column = replace(column, currency=quantity.currency)
        return value

    def nearest(self, cell: str) -> float | None:
        quantity = quantity_in(cell, self.column, self.table.decimal or ".")
        if not quantity or not quantity.bound:
            return None
        return quantity.number / 100 if quantity.unit == "%" else quantity.number

    def warnings(self) -> list[str]:
        if self.column.lenient and self.column.percent != self._percent_signs:
            which = "the training data had" if self.column.percent else "this data has"
            return [f"{self.column.name}: 12% is read as 12, and only {which} percent signs"]
        if self.learning and self.column.unit == DURATION and self.column.colons == 1:
            advice = "5:40 is read as hours and minutes; if it is minutes and seconds, write 0:05:40"
            return [f"{self.column.name}: a time such as {advice}", *super().warnings()]
        return super().warnings()

    def _unless_stray(self, text: str) -> float | None:
        """Percentages and durations stay text, so that `read` can tell them from bare numbers."""
        value = None if self.changes_numbers else self.value(tidy(text))
        return None if isinstance(value, Stray) else value

    def _suspects(self, numbers: Floats) -> NDArray[np.bool_]:
        """Which bare numbers need a closer look. One within the training range needs none."""
        span = None if "unit" in self.column.strays else self.column.span
        low, high = span or (0, 0)
        return (numbers < low) | (numbers > high)
