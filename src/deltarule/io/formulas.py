"""Tells the formulas that were never calculated, from the results that a workbook stores for them."""

from collections import Counter
from typing import Literal

Cell = tuple[int, int]  # row and column, from 0
Result = Literal["none", "zero or blank", "value"]


def uncalculated(results: dict[Cell, Result], *, by_library: bool) -> list[Cell]:
    """A library that cannot calculate stores 0 or a blank, except where its caller gave the result.

    So those are believed only from a spreadsheet program, or in a column where many formulas have values.
    """
    formulas = Counter(column for _, column in results)
    values = Counter(column for (_, column), result in results.items() if result == "value")
    doubted = {
        column for column, count in formulas.items() if by_library and values[column] <= max(1, count / 10)
    }
    return [
        cell
        for cell, result in results.items()
        if result == "none" or (result == "zero or blank" and cell[1] in doubted)
    ]
