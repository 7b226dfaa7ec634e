"""The options of a search."""

from dataclasses import dataclass
from typing import Any

from deltarule.settings.option import Options, option, whole


def _address(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("an address, such as tcp://127.0.0.1:8786")
    return value.strip()


@dataclass(frozen=True, kw_only=True)
class Tuning(Options):
    trials: int = option(whole(1, 10_000), "settings to try, the defaults first (default: 30)", "N", 30)
    folds: int = option(whole(2, 100), "parts of the rows, each held out in turn (default: 5)", "N", 5)
    scheduler: str | None = option(_address, "a Dask scheduler to run the trials on", "ADDRESS")
