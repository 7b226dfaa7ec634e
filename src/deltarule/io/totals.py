"""Leaves out a last row that is both headed as a total and adds up."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from deltarule.io.table import Batch, Floats, Table

_HEADING = re.compile(
    r"(?i)\W*((grand|overall|sub)\W?)?(tota+l[es]?|sum(s|me?a?|me)?|somme|gesamt\w*|итого|合計|合计|总计)\b.{0,20}"
)


def is_headed_as_total(cells: Sequence[Any]) -> bool:
    return any(isinstance(cell, str) and _HEADING.fullmatch(cell) for cell in cells)


def rows_of_data(table: Table, columns: Sequence[int], as_text: set[int]) -> Iterator[Batch]:
    """The table's batches, less any totals at its end."""
    sums: Floats = np.zeros(len(columns))
    held = None  # a batch waits only if it may end with the totals
    for batch in table.batches(columns, as_text):
        if held:
            yield held
        if table.may_have_totals:
            sums = _added(sums, batch.numbers)
        held = batch if is_headed_as_total(batch.last_row) else None
        if not held:
            yield batch
    if held and _adds_up(held.numbers[-1], sums):
        table.skipped.append(f"the totals in {table.unit} {held.lines[-1]} were left out")
        held = held.without_last_row()
    elif held:
        table.notes.append(
            f"{table.unit} {held.lines[-1]} is headed as a total but does not add up, so it was kept"
        )
    if held and len(held.lines):
        yield held


@np.errstate(over="ignore", invalid="ignore")
def _added(sums: Floats, numbers: Floats) -> Floats:
    more: Floats = np.einsum("ij->j", numbers)
    holed = np.isnan(more)
    more[holed] = np.nansum(numbers[:, holed], axis=0)
    return sums + more


@np.errstate(over="ignore", invalid="ignore")
def _adds_up(row: Floats, sums: Floats) -> bool:
    """Whether half of the row's numbers are the sums of those above, since the others may be means."""
    telling = np.abs(row) > 0
    return bool(telling.any() and np.isclose(sums - row, row, rtol=2e-3, atol=0)[telling].mean() >= 0.5)
