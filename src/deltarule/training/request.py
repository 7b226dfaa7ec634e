"""The keywords of `train` or `tune`: checked, grouped, and applied to reading the rows."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import fields, replace
from typing import Any, TypeVar

from deltarule.data.dataset import Dataset, read_training
from deltarule.errors import UsageError
from deltarule.model.model import Model
from deltarule.settings.option import Options, flag
from deltarule.settings.reading import Reading, Roles
from deltarule.settings.training import Training

Group = TypeVar("Group", bound=Options)

FREE_ON_RESUME = ("cycles", "tolerance", "threads", "memory")
NOT_KEPT = "(not a file)"  # in the record, in place of rows or a model that came as a Python object


class Request:
    def __init__(self, options: dict[str, Any]) -> None:
        self.options, left = options, dict(options)
        self._weights = None if isinstance(left.get("weight", ""), str | int) else left.pop("weight")
        start = left.pop("from_", None)

        def take(group: type[Group]) -> Group:
            return group(
                **{entry.name: left.pop(entry.name) for entry in fields(group) if entry.name in left}
            )

        self.reading, self.roles, self.training = take(Reading), take(Roles), take(Training)
        if left:
            raise UsageError(f"there is no option {next(iter(left))!r}")
        given = self.reading.given() | self.roles.given() | self.training.given() | {"from_": start}
        self.given = {name: _for_record(value) for name, value in given.items() if value is not None}

    def resuming(self, saved: dict[str, Any]) -> "Request":
        """With the saved run's options, which may be repeated but not changed."""
        for name, value in self.given.items():
            if name not in FREE_ON_RESUME and saved.get(name) != value:
                raise UsageError(
                    f"--resume goes on with the saved run's {flag(name)}: use --from to change it"
                )
        if saved.get("validation") == NOT_KEPT and "validation" not in self.given:
            raise UsageError("the saved run had validation rows of its own: give them again")
        again = {name: self.options[name] for name in self.given if name in self.options}
        return Request(saved | again | ({} if self._weights is None else {"weight": self._weights}))

    @contextmanager
    def rows(self, data: Any, y: Any, known: Model | None = None) -> Iterator[tuple[Dataset, Dataset | None]]:
        """The training rows, and validation rows if they come from elsewhere.

        A known model brings its own columns, unless it came from the book's file, which has none.
        """
        roles, training = self.roles, self.training
        layout: dict[str, Any]
        if known and known.record:
            layout = {"schema": known.schema}
        else:
            if known or training.method == "lm":
                roles = replace(roles, task=roles.task or "regress")
            sizes = known.layers if known else training.layers
            layout = {"ends": sizes and (sizes[0], sizes[-1]), "book": training.method == "backprop"}
        with ExitStack() as stack:
            rows = read_training(data, y, reading=self.reading, roles=roles, weights=self._weights, **layout)
            stack.enter_context(rows)
            held = None
            if not isinstance(source := training.validation, float | None):
                pair = source if isinstance(source, tuple) else (source,)
                held = read_training(*pair, reading=self.reading, roles=Roles(), schema=rows.schema)
                stack.enter_context(held)
            yield rows, held


def _for_record(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, tuple) and all(isinstance(item, str | int) for item in value):
        return list(value)
    return value if isinstance(value, str | int | float) else NOT_KEPT
