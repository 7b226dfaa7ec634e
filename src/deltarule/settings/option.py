"""Options as dataclass fields, with checks that take a Python value or the text typed for it."""

import math
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from deltarule.errors import UsageError

Check = Callable[[Any], Any]  # returns the clean value, or raises ValueError with what it must be


def option(check: Check, help: str, metavar: str | None = None, default: Any = None, **more: Any) -> Any:
    """A field whose metadata builds the command line. One with no metavar is a switch."""
    return field(default=default, metadata={"check": check, "help": help, "metavar": metavar, **more})


def flag(name: str) -> str:
    """The command-line spelling of a keyword."""
    return "--" + name.rstrip("_").replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class Options:
    """Checks every field on construction. None means that the user left the choice to us."""

    def __post_init__(self) -> None:
        for entry in fields(self):
            object.__setattr__(self, entry.name, self.checked(entry.name, getattr(self, entry.name)))

    @classmethod
    def checked(cls, name: str, value: Any) -> Any:
        """The clean value of one option."""
        entry = cls.__dataclass_fields__[name]
        try:
            return entry.default if value is None else entry.metadata["check"](value)
        except ValueError as error:
            raise UsageError(f"{flag(name)} must be {error}, not {value!r}") from None

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = ((entry, getattr(self, entry.name)) for entry in fields(self))
        # A frame must not be compared with anything.
        return {f.name: v for f, v in values if v is not None and (f.default is None or v != f.default)}


def from_keywords[Group: Options](
    group: type[Group], keywords: Mapping[str, Any], *, among_others: bool = False
) -> Group:
    """A group of options. A keyword that it lacks is an error, unless other groups' are among them."""
    own = {name: value for name, value in keywords.items() if name in group.__dataclass_fields__}
    if len(own) < len(keywords) and not among_others:
        raise UsageError(f"there is no option {min(keywords.keys() - own)!r}")
    return group(**own)


def whole(low: int, high: int = 2**53) -> Check:
    def check(value: Any) -> int:
        try:
            count = int(value) if isinstance(value, str) else operator.index(value)
        except TypeError, ValueError:
            count = low - 1
        if not low <= count <= high:
            raise ValueError(f"a whole number from {low} " + ("up" if high == 2**53 else f"to {high:,}"))
        return count

    return check


def number(low: float, below: float = math.inf, *, above: bool = False) -> Check:
    """From low (or above it) up to, but not including, below."""

    def check(value: Any) -> float:
        try:
            amount = float(value)
        except TypeError, ValueError:
            amount = math.nan
        if not low <= amount < below or (above and amount == low):
            start = f"above {low:g}" if above else f"of {low:g} or more"
            raise ValueError(f"a number {start}" + (f" and below {below:g}" if below < math.inf else ""))
        return amount

    return check


def one_of(*choices: str) -> Check:
    def check(value: Any) -> str:
        if not isinstance(value, str) or value not in choices:
            raise ValueError("one of " + ", ".join(choices))
        return str(value)  # not NumPy's kind, which the model file cannot hold

    return check


def list_of(each: Check, shortest: int = 1, longest: int = 2**53) -> Check:
    """A sequence, a single value, or text with commas between the values."""

    def check(value: Any) -> tuple[Any, ...]:
        if isinstance(value, str):
            value = value.split(",")
        items = list(value) if isinstance(value, Iterable) else [value]
        if not shortest <= len(items) <= longest:
            raise ValueError(f"a list of {shortest} to {longest:,} values")
        try:
            return tuple(each(item) for item in items)
        except ValueError as error:
            raise ValueError(f"a list, each entry {error}") from None

    return check


def switch(value: Any) -> bool:
    if getattr(value, "ndim", 0) or value not in (True, False):
        raise ValueError("True or False")
    return bool(value)


def path(value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise ValueError("a file's path")
    return str(os.fspath(value))
