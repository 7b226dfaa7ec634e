"""What each input column was taken for."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from deltarule.settings.wording import counted, listed

if TYPE_CHECKING:
    from deltarule.data.schema import Column, Schema

_NOUNS = {
    "number": ("number", "numbers"),
    "category": ("column of categories", "columns of categories"),
    "date": ("date", "dates"),
    "text": ("column of free text", "columns of free text"),
}


def kind_of(column: "Column") -> str:
    return column.kind or ("category" if column.labels else "number")


def rows(schema: "Schema") -> Iterator[tuple[str, str]]:
    for kind, nouns in _NOUNS.items():
        columns = [column for column in schema.inputs if kind_of(column) == kind and not column.constant]
        names = listed([f"{c.name} ({len(c.labels):,})" if c.labels else c.name for c in columns])
        if kind == "number" and not schema.named and len(columns) > 8:  # our own names say nothing
            names = f"{columns[0].name} to {columns[-1].name}"
            names = f"from {names}, but for those named below" if schema.inputs[len(columns) :] else names
        if columns:
            yield "Inputs", f"{counted(len(columns), *nouns)}: {names}"
    if constant := [column.name for column in schema.inputs if column.constant]:
        yield "Constant", listed(constant)
    for why in dict.fromkeys(why for _, why in schema.left_out):
        yield "Left out", f"{listed([name for name, reason in schema.left_out if reason == why])} ({why})"
