"""Leaves out the rows of totals that people put under a table."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from deltarule.data.schema import Floats
from deltarule.io.cells import IMPLIED, folded, word_indices
from deltarule.io.table import Batch, Table

_MOST_ROWS = 6
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sums?|summe|gesamt) ?:?")
_AVERAGE = re.compile(r"(?i)(average|avg|mean|median|min(imum)?|max(imum)?|count|std?\.? ?dev|std) ?:?")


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
        sums, rows = _added(sums, batch.cells), rows + len(batch.lines)
        held.append(batch)
        while sum(len(later.lines) for later in held[1:]) >= _MOST_ROWS:
            yield _narrowed(held.pop(0), len(columns))
    if not held:
        return
    last = np.concatenate([batch.cells[-_MOST_ROWS:] for batch in held])[-_MOST_ROWS:]
    lines = np.concatenate([batch.lines[-_MOST_ROWS:] for batch in held])[-_MOST_ROWS:].tolist()
    first_total = _first_total(table, read, last, lines, sums, rows)
    for batch in held:
        end = None if first_total is None else int(np.searchsorted(batch.lines, first_total))
        if end != 0:
            yield _narrowed(batch.rows(slice(end)), len(columns))
    if first_total is not None:
        table.notes.append(f"the totals from {table.unit} {first_total} on were left out")


def _narrowed(batch: Batch, width: int) -> Batch:
    return batch._replace(cells=batch.cells[:, :width])


def _added(sums: Floats, cells: Floats) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        more: Floats = np.einsum("ij->j", cells)
        holed = np.isnan(more)
        more[holed] = np.nansum(cells[:, holed], axis=0)
        return sums + more


def _first_total(
    table: Table, read: list[int], last: Floats, lines: list[int], sums: Floats, rows: int
) -> int | None:
    """The first of the last rows that each have a heading such as "Total", or add up the rows above."""
    found = None
    for row, line in list(zip(last, lines, strict=True))[::-1][: max(0, rows - 2)]:
        indices = word_indices(row)
        written = [(read[at], table.words[read[at]].word(indices[at])) for at in np.flatnonzero(indices)]
        written = [(j, word) for j, word in written if word.lower() not in IMPLIED]
        if len(written) > 1 or any(_is_known(table, *cell, line) for cell in written):
            break
        sums = _added(sums, -row[None, :])
        if not any(_is_heading(table, *cell, rows) for cell in written) and not (
            rows > 5 and _adds_up(row, sums)
        ):
            break
        found = line
    return found


def _is_known(table: Table, column: int, word: str, line: int) -> bool:
    """Whether an earlier row, or the model, has this word."""
    return table.words[column].line_of(word) != line or folded(word) in table.expected.get(column, ())


def _is_heading(table: Table, column: int, word: str, rows: int) -> bool:
    words = table.words[column]
    if _AVERAGE.fullmatch(word):  # which may be a category, beside "Good" and "Poor"
        among_numbers = all(_TOTAL.fullmatch(other) or _AVERAGE.fullmatch(other) for other in words.index)
        return among_numbers or len(words.index) > 0.9 * rows or any(map(_TOTAL.fullmatch, words.index))
    return bool(_TOTAL.fullmatch(word))


def _adds_up(row: Floats, sums: Floats) -> bool:
    """Whether every number in the row is the sum of those above it, as well as rounding allows."""
    numbers = ~np.isnan(row)
    # One such number may be chance, unless the row also leaves a column of numbers blank.
    evidence = np.count_nonzero(np.abs(row[numbers]) > 2)
    if evidence < (1 if sums[~numbers].any() else 2):
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.allclose(sums[numbers], row[numbers], rtol=1e-3 if evidence > 1 else 1e-5, atol=0))
