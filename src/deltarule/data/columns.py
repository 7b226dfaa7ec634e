"""Finds a table's columns: those that the options name, and those that a model needs."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from deltarule.data.schema import Column, Schema
from deltarule.errors import DataError, UsageError
from deltarule.io.cells import folded, shown, tidy
from deltarule.io.table import Table
from deltarule.io.text.arff import INSTANCE_WEIGHT
from deltarule.settings.reading import Roles
from deltarule.settings.wording import counted

# From strict to lenient. A name is matched by the first under which it is unique.
_SPELLINGS: tuple[Callable[[str], str], ...] = (
    tidy,
    lambda name: folded(tidy(name)),
    lambda name: re.sub(r"[\s_]|(?<=[^\W\d])-(?=[^\W\d])", "", folded(name)),
)


class Finder:
    def __init__(self, table: Table) -> None:
        self._table = table

    @cached_property
    def _positions(self) -> list[defaultdict[str, list[int]]]:
        found = [defaultdict[str, list[int]](list) for _ in _SPELLINGS]
        for spelling, positions in zip(_SPELLINGS, found, strict=True):
            for position, name in enumerate(self._table.names or ()):
                positions[spelling(name)].append(position)
        return found

    def named(self, name: str, *, exactly: bool = False) -> int | None:
        for spelling, positions in zip(_SPELLINGS[: 1 if exactly else None], self._positions, strict=False):
            if len(found := positions.get(spelling(name), [])) == 1:
                return found[0]
        return None

    def all(self, wanted: Sequence[str | int] | None, option: str) -> list[int]:
        """The columns that an option lists. A name that holds commas arrives in pieces."""
        pieces, found, labels = list(wanted or ()), [], self._table.own_labels
        while pieces:
            if isinstance(pieces[0], int) and pieces[0] in labels:
                found.append(labels.index(pieces.pop(0)))
                continue
            joins = (
                (n, self.named(",".join(map(str, pieces[:n])))) for n in range(min(len(pieces), 8), 0, -1)
            )
            count, position = next(((n, at) for n, at in joins if at is not None), (1, None))
            found.append(self._by_position(str(pieces[0]), option) if position is None else position)
            del pieces[:count]
        return list(dict.fromkeys(found))

    def _by_position(self, text: str, option: str) -> int:
        table = self._table
        if re.fullmatch(r"\s*\d{1,9}\s*", text) and 1 <= int(text) <= table.width:
            return int(text) - 1
        hint = self.hint(text) if table.names else f"with no header, give a position from 1 to {table.width}"
        raise DataError(f"{table.label} has no column {shown(text)} for {option}; {hint}")

    def hint(self, name: str) -> str:
        import difflib

        names = self._table.names or []
        if close := difflib.get_close_matches(name, names[:2000], 1, 0.75):
            return f"the nearest is {shown(close[0])}"
        return "it has " + listed(names)


def listed(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(shown, names[:most])) + more


class Positions(NamedTuple):
    """Of a table's columns, by their roles. The last three are one column or none."""

    inputs: list[int]
    targets: list[int]
    weight: list[int]
    group: list[int]
    time: list[int]  # which is also an input


def side_columns(table: Table, roles: Roles) -> list[list[int]]:
    """The columns of --weight, --group and --time. Without the first, a file's own weights are used."""
    finder, options = Finder(table), {"--weight": roles.weight, "--group": roles.group, "--time": roles.time}
    weight, group, time = (
        finder.all(None if name is None else [name], option) for option, name in options.items()
    )
    ignored = roles.ignore and INSTANCE_WEIGHT in roles.ignore
    return [weight or ([] if ignored else _own_weights(table)), group, time]


def _own_weights(table: Table) -> list[int]:
    """The column that holds an ARFF file's instance weights, or none."""
    return [table.width - 1] if table.names and table.names[-1] == INSTANCE_WEIGHT else []


def assign_roles(
    table: Table, roles: Roles, ends: tuple[int, int] | None, *, separate_targets: bool
) -> Positions:
    finder = Finder(table)
    weight, group, time = side_columns(table, roles)
    unusable = {*finder.all(roles.ignore, "--ignore"), *weight, *group, *_own_weights(table)}
    usable = [j for j in range(table.width) if j not in unusable]
    if separate_targets and (roles.target or roles.outputs):
        raise UsageError("give the targets either as y or by target or outputs, not both")
    if roles.target and roles.outputs not in (None, len(roles.target)):
        raise UsageError("--target and --outputs disagree; give only one of them")
    if separate_targets:
        targets = []
    elif roles.target:
        targets = finder.all(roles.target, "--target")
        if not set(targets) <= set(usable):
            raise UsageError("a --target column cannot also be given to --ignore, --weight or --group")
    else:
        from_layers = ends[1] if ends and sum(ends) == len(usable) else None
        targets = [j for j in usable if j not in time][
            -(roles.outputs or table.outputs or from_layers or 1) :
        ]
    chosen = set(targets)
    inputs = [j for j in usable if j not in chosen]
    if not inputs:
        count = counted(table.width, "column")
        raise DataError(f"{table.label} has {count}, which leaves none for the inputs")
    if not set(time) <= set(inputs):
        raise UsageError("the --time column is an input, so it cannot be given to another option too")
    return Positions(inputs, targets, weight, group, time)


class Match(NamedTuple):
    inputs: list[int | None]  # None for a constant column that the table lacks
    targets: list[int] | None
    notes: tuple[str, ...] = ()


def match_schema(table: Table, schema: Schema) -> Match:
    """Where the table holds the model's columns."""
    finder = Finder(table)
    if table.names and (schema.named or all(finder.named(c.name) is not None for c in schema.inputs)):
        return _match_names(table, schema, finder)
    inputs = [column.position for column in schema.inputs]
    targets = [column.position for column in schema.targets]
    # Instance weights are no column to the user.
    width = table.width - len(_own_weights(table))
    trained_width = schema.width - (INSTANCE_WEIGHT in dict(schema.left_out))
    if width == trained_width:
        return Match([*inputs], targets)
    if width == trained_width - len(targets):
        return Match([j - sum(target < j for target in targets) for j in inputs], None)
    if width == len(inputs):
        return Match([*range(len(inputs))], None)
    raise DataError(
        f"{table.label} has {counted(width, 'column')}, but the model takes "
        f"{counted(len(inputs), 'input')} ({trained_width} columns with the targets, as in training)"
    )


def _match_names(table: Table, schema: Schema, finder: Finder) -> Match:
    columns = (*schema.inputs, *schema.targets)
    exact = {
        finder.named(name, exactly=True) for name in [c.name for c in columns] + [*dict(schema.left_out)]
    }

    def find(column: Column) -> int | None:
        """Never a column that has exactly the name of another, as "T" has beside "t"."""
        if (position := finder.named(column.name, exactly=True)) is not None:
            return position
        return None if (position := finder.named(column.name)) in exact else position

    inputs, targets = list(map(find, schema.inputs)), list(map(find, schema.targets))
    lacking = [c.name for c, j in zip(schema.inputs, inputs, strict=True) if j is None and not c.constant]
    if lacking:
        raise DataError(f"{table.label} has no column {listed(lacking)}; {finder.hint(lacking[0])}")
    known = {column.name for column in columns} | {name for name, _ in schema.left_out}
    for name, repeat in table.repeats.items():
        if name in known and repeat not in known:
            raise DataError(f"{table.label} has two columns named {shown(name)}; rename one")
    present = [j for j in targets if j is not None]
    if present and len(present) < len(targets):
        absent = [c.name for c, j in zip(schema.targets, targets, strict=True) if j is None]
        return Match(
            inputs, None, (f"the targets are not scored, since there is no column {listed(absent)}",)
        )
    return Match(inputs, present or None)
