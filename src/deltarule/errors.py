"""What can go wrong. Each message is one line that a user can act on."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Error(Exception):
    """The base of everything deltarule raises."""


class UsageError(Error, ValueError):
    """An option is out of range, or does not go with another."""


class DataError(Error, ValueError):
    """The data cannot be read, or does not suit the model."""


class ModelError(Error):
    """A model file cannot be read, or a model cannot take the form asked for."""


class DivergenceError(Error):
    """Training made the weights or the error non-finite."""


class WriteError(Error):
    """A file cannot be written."""


class MissingExtraError(Error, ImportError):
    """An optional feature's packages are not installed."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped training. `model` holds the run so far."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model


class DataWarning(UserWarning):
    """The answers are usable, but something in the data deserves a look."""


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Wrap the imports of an optional feature, so that a missing package names its cure."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'{feature} needs {error.name}: in the deltarule folder, run pip install ".[{extra}]"'
        ) from error
