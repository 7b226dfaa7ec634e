"""Builds the schema of a training table from its columns' profiles."""

from collections.abc import Sequence
from dataclasses import replace

from deltarule.data.columns import Finder
from deltarule.data.gather import Gathered
from deltarule.data.kinds import describe_classes, describe_input, require_numbers
from deltarule.data.schema import Column, Schema
from deltarule.data.survey import Profile
from deltarule.errors import DataError, UsageError
from deltarule.settings.reading import Roles


def infer_schema(
    data: Gathered,
    profiles: Sequence[Profile],
    roles: Roles,
    ends: tuple[int, int] | None,
    book: bool,
    notes: list[str],
) -> Schema:
    table, part = data.inputs.table, data.targets
    separate = part.table is not table
    own_targets = set(() if separate else part.positions)
    others = [j for j in range(table.width) if j not in own_targets]
    names = {j: table.names[j] if table.names else f"x{i + 1}" for i, j in enumerate(others)}
    categorical = set(Finder(table).all(roles.categorical, "--categorical")) if roles.categorical else set()

    kinds: dict[int, Column | str] = dict.fromkeys(others, "ignored")
    if data.weights and data.weights.table is table:
        kinds[data.weights.positions[0]] = "the weights"
    for profile in profiles:
        j = profile.position
        chosen = j in categorical or table.declared_type(j) == "category"
        kinds[j] = describe_input(profile, names[j], categorical=chosen, notes=notes)
    inputs = tuple(kind for kind in kinds.values() if isinstance(kind, Column))
    left_out = tuple((names[j], kind) for j, kind in kinds.items() if isinstance(kind, str))
    if not inputs:
        reasons = "; ".join(f"{name}: {why}" for name, why in left_out[:5])
        raise DataError(f"{table.label} has no column that can be an input ({reasons})")

    task = roles.task or ("classify" if categorical & own_targets else None)
    if task == "classify" and len(part.positions) > 1:
        raise UsageError("--task classify needs one target column, which holds each row's class")
    targets = []
    for i, profile in enumerate(part.profiles()):
        name = part.table.names[profile.position] if part.table.names else f"y{i + 1}"
        while separate and name in names.values():
            name += "_"
        percent = profile.position in part.table.percentages
        column = Column(name, table.width + i if separate else profile.position, percent=percent)
        if len(part.positions) == 1:
            labels = describe_classes(profile, name, task, ends and ends[1], notes, book=book)
            column = replace(column, labels=labels)
        else:
            require_numbers(profile)
        targets.append(column)
    width = table.width + separate * len(targets)
    return Schema(inputs, tuple(targets), width, table.names is not None, left_out)
