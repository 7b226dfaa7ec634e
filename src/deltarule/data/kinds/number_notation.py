"""Works out how a column writes its numbers: their decimal mark, currency, multipliers and unit."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from typing import Literal

from deltarule.data.kinds.durations import common_colons, duration_unit, is_stopwatch_time, parse_duration
from deltarule.data.kinds.number_cells import quantity_in, unit_key
from deltarule.data.kinds.reader import FEW
from deltarule.data.kinds.strays import MAJORITY
from deltarule.data.schema import MINUTES, Column
from deltarule.errors import DataError
from deltarule.io.cells import shown
from deltarule.io.quantity import Quantity, multiplied, parse_quantity
from deltarule.io.table import Table

Quantities = dict[str, Quantity]  # by cell

_MOST_UNITS = 3  # with more, the cells are codes such as 12A, and not measurements in mixed units
_LETTERED = re.compile(r"\d+[A-Za-z]")
_THOUSANDS = re.compile(r"\D*[1-9]\d{0,2}([.,])\d{3}(?![\d.,]*\d).*")  # if it is not decimals


def as_numbers(column: Column, cells: Counter[str], table: Table) -> Column | None:
    """The column with its notation, if most of these cells are quantities."""
    decimal = table.decimal or "."
    column = replace(column, decimal=_own_decimal(column, cells, table))
    found = {cell: quantity for cell in cells if (quantity := quantity_in(cell, column, decimal))}
    bounds = [cell for cell, quantity in found.items() if quantity.bound]
    found = {cell: quantity for cell, quantity in found.items() if not quantity.bound}
    if _have_multipliers(found, cells):
        column = replace(column, multipliers=True)
        found = {cell: multiplied(quantity) for cell, quantity in found.items()}

    by_unit: dict[str, Quantities] = defaultdict(dict)
    for cell, quantity in found.items():
        by_unit[unit_key(quantity.unit)][cell] = quantity
    bare, percents = by_unit.pop("", {}), by_unit.pop("%", {})
    usual = max(by_unit.values(), key=lambda each: _rows(each, cells), default={})
    measured = _are_measurements(usual, cells, alone=len(by_unit) == 1 and not bare)
    measured = measured and not _are_marks(usual, bare, cells)
    readable = [*bare, *percents, *(usual if measured else ())]

    durations = [cell for cell in cells if cell not in bare and parse_duration(cell) is not None]
    like_labels = len(durations) <= FEW and all(map(_LETTERED.fullmatch, durations))  # as 2D and 3D are
    enough = max(_rows(readable, cells), MAJORITY * cells.total() - _rows(bare, cells))
    if _are_seconds(bare, durations) and _rows([*bare, *durations], cells) > MAJORITY * cells.total():
        return Column(column.name, column.position, unit=MINUTES, colons=0)
    if not like_labels and _rows(durations, cells) > enough:
        return as_durations(column, cells)
    if measured and len(by_unit) <= _MOST_UNITS:  # so that reading finds the mixture, and names it
        readable = list(found)
    if len(readable) > FEW:  # such as <0.5, below a limit of detection
        readable += bounds
    if _rows(readable, cells) <= MAJORITY * cells.total():
        return None
    unit = next(iter(usual.values())).unit if measured else None
    if _rows(percents, cells) >= max(1, _rows(bare, cells), _rows(usual, cells) if measured else 0):
        unit = "%"
    currencies = Counter(quantity.currency for quantity in found.values() if quantity.currency)
    return replace(column, unit=unit, currency=max(currencies, key=currencies.__getitem__, default=None))


def as_durations(column: Column, cells: Counter[str]) -> Column:
    unit = duration_unit(cells, column.name)
    return Column(column.name, column.position, unit=unit, colons=common_colons(cells))


def _are_seconds(bare: Quantities, durations: list[str]) -> bool:
    """Whether these are a stopwatch's times, such as 26.898, which gain minutes when they need them."""
    numbers = [quantity.number for quantity in bare.values()]
    timed = any(map(is_stopwatch_time, durations)) and any(number % 1 for number in numbers)
    return timed and all(0 <= number < 100 for number in numbers)


def _rows(chosen: Quantities | list[str], cells: Counter[str]) -> int:
    return sum(cells[cell] for cell in chosen)


def _are_measurements(quantities: Quantities, cells: Counter[str], *, alone: bool) -> bool:
    """Measurements take many values, and labels such as 3D or 1st few. `alone`: the column has no others."""
    if not quantities:
        return False
    fractional = any(quantity.number % 1 for quantity in quantities.values())
    if len(quantities) > min(5 if fractional else FEW, max(3, _rows(quantities, cells) // 2)):
        return True
    cell, quantity = next(iter(quantities.items()))
    like_a_unit = fractional or " " in cell or len(quantity.unit) > 1 or bool(quantity.currency)
    alone = alone and unit_key(quantity.unit) != "th"
    return alone and like_a_unit and (len(quantities) > 2 or len(quantities) == len(cells))


def _are_marks(lettered: Quantities, bare: Quantities, cells: Counter[str]) -> bool:
    """Whether the letters set a minority of the numbers apart, as in 136A or 12.50 CR, and are no unit."""
    unit = next(iter(lettered.values())).unit
    unmarked = [cell for cell, quantity in bare.items() if quantity.number]
    like_a_mark = unit.isascii() and unit.isalpha() and (len(unit) == 1 or unit.isupper())
    return like_a_mark and _rows(lettered, cells) < _rows(unmarked, cells)


def _have_multipliers(quantities: Quantities, cells: Counter[str]) -> bool:
    """Whether the letters after the numbers are multipliers. They are not in 5m, 300 K or seat 12B."""
    lettered = {cell: each for cell, each in quantities.items() if each.unit not in ("", "%")}
    scaled = {cell: each for cell, each in lettered.items() if multiplied(each).unit != each.unit}
    if len(scaled) <= 0.9 * len(lettered):
        return False
    fractional = any(each.number % 1 for each in scaled.values())
    words = {each.unit.split()[0] for each in scaled.values()}
    attached = not any(" " in cell for cell in scaled)
    spelt_out = {word for word in words if word.isalpha() and (len(word) > 1 or not word.isascii())}
    if {word.lower() for word in spelt_out} - {"mm", "cr"}:  # those may be millimetres and credits
        return all(word.isalpha() or word.endswith(".") for word in words)
    telling = words & {"k", "K", "M"} or (words == {"B"} and fractional)
    varied = _are_measurements(scaled, cells, alone=False) or (fractional and len(scaled) > 1)
    return bool(telling) and varied and (attached or len({word.lower() for word in words}) > 1)


def _own_decimal(column: Column, cells: Counter[str], table: Table) -> Literal[".", ","] | None:
    """The column's decimal mark, if its cells show that it is not the table's."""
    usual, other = ("," if table.decimal == "," else "."), _other(table)
    marked = [cell for cell in cells if ("." in cell or "," in cell) and len(cell) <= 100]
    readings = [(parse_quantity(cell, usual), parse_quantity(cell, other)) for cell in marked]
    only_usual = sum(first is not None and second is None for first, second in readings)
    only_other = sum(first is None and second is not None for first, second in readings)
    if only_usual or only_other:
        # Lists such as 1,2,3 are no numbers, though 1,2 alone would be one.
        neither = sum(first is None and second is None for first, second in readings)
        return other if only_other > max(only_usual, 4 * neither) and only_other + len(marked) > 2 else None
    return other if not table.reading.decimal and _are_thousands(column, cells, table, usual) else None


def _other(table: Table) -> Literal[".", ","]:
    return "." if table.decimal == "," else ","


def _are_thousands(column: Column, cells: Counter[str], table: Table, mark: str) -> bool:
    """Whether these are like 677 and 1.191: only large numbers have the mark, with three digits after it."""
    marked = [cell for cell in cells if (found := _THOUSANDS.fullmatch(cell)) and found[1] == mark]
    amounts = {cell: quantity for cell in cells if (quantity := parse_quantity(cell, mark))}
    marked = [cell for cell in marked if cell in amounts]
    whole = [abs(amounts[cell].number) for cell in amounts.keys() - marked if mark not in cell]
    if len(marked) + len(whole) < len(amounts) or not marked or max(whole, default=0) >= 1000:
        return False
    if sum(number >= 100 for number in whole) < 3:
        return False
    if amounts[marked[0]].currency:
        return True
    if len(marked) < 3 or table.unit != "line":
        return False
    raise DataError(
        f"{table.label}: the {mark!r} in {shown(marked[0])}, in the column {shown(column.name)}, may mark "
        "decimals or thousands; give --decimal comma or --decimal point"
    )
