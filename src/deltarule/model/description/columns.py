"""What each input column was taken for."""

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING

from deltarule.data.kind import Kind
from deltarule.settings.wording import counted, listed

if TYPE_CHECKING:
    from deltarule.data.schema import Column, Schema


def rows(schema: Schema) -> Iterator[tuple[str, str]]:
    varying = [column for column in schema.inputs if not column.constant]
    for kind, clock in product(Kind, (False, True)):
        columns = [column for column in varying if column.kind is kind and column.clock == clock]
        names = listed(list(map(_with_detail, columns)))
        if kind.is_quantity and not schema.named and len(columns) > 8:  # our own names say nothing
            names = f"{columns[0].name} to {columns[-1].name}"
            names = f"from {names}, but for those named below" if schema.inputs[len(columns) :] else names
        if columns:
            nouns = ("time of day", "times of day") if clock else kind.nouns
            yield "Inputs", f"{counted(len(columns), *nouns)}: {names}"
    if constant := [column.name for column in schema.inputs if column.constant]:
        yield "Constant", listed(constant)
    for why in dict.fromkeys(why for _, why in schema.left_out):
        yield "Left out", f"{listed([name for name, reason in schema.left_out if reason == why])} ({why})"


def _with_detail(column: Column) -> str:
    """Its name, with its number of categories, its time zone or its unit."""
    detail = f"{len(column.labels):,}" if column.labels else column.zone or column.unit
    return f"{column.name} ({detail})" if detail else column.name
