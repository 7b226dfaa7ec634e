"""Leaves out the rows of totals that people put under a table."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from deltarule.data.cells import word_indices
from deltarule.data.schema import Floats
from deltarule.data.table import Batch, Table

_MOST_ROWS = 4
_HEADING = re.compile(r"(grand )?(totals?|sums?|summe|gesamt|average|avg|mean|median) ?:?", re.IGNORECASE)


def rows_of_data(table: Table, columns: Sequence[int], keep: Sequence[int] = ()) -> Iterator[Batch]:
    """The table's batches, less any totals at its end."""
    if not table.may_have_totals:
        yield from table.batches(columns, keep)
        return
    # A heading such as "Total" stands in the first column, which may not be one of those asked for.
    read = list(columns) if 0 in columns else [*columns, 0]
    held: list[Batch] = []  # the latest batches, which hold the last few rows
    sums: Floats = np.zeros(len(read))
    rows = 0
    for batch in table.batches(read, keep):
        sums, rows = sums + _sums(batch.cells), rows + len(batch.lines)
        held.append(batch)
        while sum(len(later.lines) for later in held[1:]) >= _MOST_ROWS:
            yield _narrowed(held.pop(0), len(columns))
    if not held:
        return
    last = np.concatenate([batch.cells[-_MOST_ROWS:] for batch in held])[-_MOST_ROWS:]
    lines = np.concatenate([batch.lines[-_MOST_ROWS:] for batch in held])[-_MOST_ROWS:].tolist()
    first_total = _first_headed(table, read, last, lines, rows)
    if first_total is None and table.names and rows > 5 and _adds_up(last[-1], sums):
        first_total = lines[-1]
    for batch in held:
        end = None if first_total is None else int(np.searchsorted(batch.lines, first_total))
        if end != 0:
            yield _narrowed(batch.rows(slice(end)), len(columns))
    if first_total is not None:
        table.notes.append(f"the totals from {table.unit} {first_total} on were left out")


def _narrowed(batch: Batch, width: int) -> Batch:
    return batch._replace(cells=batch.cells[:, :width])


def _sums(cells: Floats) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        sums: Floats = np.einsum("ij->j", cells)
        holed = np.isnan(sums)
        sums[holed] = np.nansum(cells[:, holed], axis=0)
    return sums / 2**20  # so that adding the batches up cannot overflow


def _first_headed(table: Table, read: list[int], last: Floats, lines: list[int], rows: int) -> int | None:
    """The first of the last rows that each start with a heading which no earlier row has."""
    order, found = np.argsort(read), None
    for row, line in list(zip(last[:, order], lines, strict=True))[::-1][: max(0, rows - 2)]:
        indices = word_indices(row)
        start = int(np.argmax((indices > 0) | ~np.isnan(row)))
        if not indices[start] or np.count_nonzero(indices) > 1:
            break
        words = table.words[read[order[start]]]
        word = list(words.index)[indices[start] - 1]
        if not _HEADING.fullmatch(word) or words.line_of(word) != line:
            break
        found = line
    return found


def _adds_up(row: Floats, sums: Floats) -> bool:
    """Whether every number in the row is the sum of those above it, as well as rounding allows."""
    numbers = ~np.isnan(row)
    if word_indices(row).any() or np.count_nonzero(np.abs(row[numbers]) > 2) < 2:
        return False
    return bool(np.allclose(row[numbers] / 2**19, sums[numbers], rtol=1e-5, atol=0))
