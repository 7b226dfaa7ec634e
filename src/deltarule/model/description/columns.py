"""What each input column was taken for."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from deltarule.data.kind import Kind
from deltarule.settings.wording import counted, listed

if TYPE_CHECKING:
    from deltarule.data.schema import Schema


def rows(schema: Schema) -> Iterator[tuple[str, str]]:
    for kind in Kind:
        columns = [column for column in schema.inputs if column.kind is kind and not column.constant]
        names = listed([f"{c.name} ({len(c.labels):,})" if c.labels else c.name for c in columns])
        if kind.is_quantity and not schema.named and len(columns) > 8:  # our own names say nothing
            names = f"{columns[0].name} to {columns[-1].name}"
            names = f"from {names}, but for those named below" if schema.inputs[len(columns) :] else names
        if columns:
            yield "Inputs", f"{counted(len(columns), *kind.nouns)}: {names}"
    if constant := [column.name for column in schema.inputs if column.constant]:
        yield "Constant", listed(constant)
    for why in dict.fromkeys(why for _, why in schema.left_out):
        yield "Left out", f"{listed([name for name, reason in schema.left_out if reason == why])} ({why})"
