"""The keywords of `train` or `tune`: checking them, recording them, and reading the rows by them."""

import numbers
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from deltarule.data.dataset import Dataset, read_training
from deltarule.errors import UsageError
from deltarule.model.trained import Trained
from deltarule.settings.device import Fitting
from deltarule.settings.option import flag, from_keywords
from deltarule.settings.reading import Reading, Roles
from deltarule.settings.training import Training

FREE_ON_RESUME = ("cycles", "tolerance", "threads", "memory")
NOT_KEPT = "(not a file)"  # in the record, in place of rows or a model that came as a Python object


def grouped(keywords: dict[str, Any]) -> tuple[Reading, Roles, Training, Fitting]:
    """An array of weights and `from_` belong to no group."""
    rest = {name: value for name, value in keywords.items() if name != "from_"}
    if _weights(keywords) is not None:
        del rest["weight"]
    groups = (Reading, Roles, Fitting)
    reading, roles, fitting = (from_keywords(group, rest, among_others=True) for group in groups)
    others = {k: v for k, v in rest.items() if not any(k in group.__dataclass_fields__ for group in groups)}
    return reading, roles, from_keywords(Training, others), fitting  # type: ignore[return-value]


def recorded(keywords: dict[str, Any]) -> dict[str, Any]:
    """Those that differ from their defaults, as plain values."""
    given = {name: value for group in grouped(keywords) for name, value in group.given().items()}
    return {
        name: _plain(value)
        for name, value in (given | {"from_": keywords.get("from_")}).items()
        if value is not None
    }


def resuming(keywords: dict[str, Any], saved: dict[str, Any]) -> dict[str, Any]:
    """With the saved run's options, which may be repeated but not changed."""
    given = recorded(keywords)
    for name, value in given.items():
        if name not in FREE_ON_RESUME and saved.get(name) != value:
            raise UsageError(f"--resume goes on with the saved run's {flag(name)}: use --from to change it")
    if saved.get("validation") == NOT_KEPT and "validation" not in given:
        raise UsageError("the saved run had validation rows of its own: give them again")
    again = {name: keywords[name] for name in given if name in keywords}
    return saved | again | ({} if _weights(keywords) is None else {"weight": keywords["weight"]})


@contextmanager
def open_rows(
    data: Any, y: Any, keywords: dict[str, Any], known: Trained | None = None, *, extend: bool = False
) -> Iterator[tuple[Dataset, Dataset | None]]:
    """The training rows, and validation rows if they come from elsewhere.

    A known model brings its own columns, unless it came from the book's file, which has none. With
    `extend`, they gain any new categories.
    """
    reading, roles, training, _ = grouped(keywords)
    layout: dict[str, Any]
    if known and known.record:
        layout = {"schema": known.schema, "extend": extend}
    else:
        if known or training.method == "lm":
            roles = replace(roles, task=roles.task or "regress")
        sizes = known.layers if known else training.layers
        layout = {"ends": sizes and (sizes[0], sizes[-1]), "book": training.method == "backprop"}
    with ExitStack() as stack:
        rows = read_training(data, y, reading=reading, roles=roles, weights=_weights(keywords), **layout)
        stack.enter_context(rows)
        held = None
        if not isinstance(source := training.validation, float | None):
            if isinstance(source, tuple) and len(source) != 2:
                raise UsageError("validation must be a share, a path, a frame or a pair (X, y)")
            pair = source if isinstance(source, tuple) else (source,)
            held = stack.enter_context(
                read_training(*pair, reading=reading, roles=Roles(), schema=rows.schema)
            )
        yield rows, held


def _weights(keywords: dict[str, Any]) -> Any:
    weight = keywords.get("weight")
    return None if isinstance(weight, str | numbers.Integral) else weight


def _plain(value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        return str(os.fsdecode(value))
    if isinstance(value, tuple) and all(isinstance(item, str | int) for item in value):
        return list(map(_plain, value))
    return value if isinstance(value, int | float) else NOT_KEPT
