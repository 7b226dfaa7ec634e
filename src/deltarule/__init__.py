"""From a table to a trained multilayer perceptron."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from deltarule.errors import (
    DataError,
    DataWarning,
    DivergenceError,
    Error,
    Interrupted,
    MissingExtraError,
    ModelError,
    UsageError,
    WriteError,
)
from deltarule.version import __version__ as __version__

if TYPE_CHECKING:
    from deltarule.api import load, train
    from deltarule.api.model import Model
    from deltarule.tuning import tune

__all__ = [
    "DataError",
    "DataWarning",
    "DivergenceError",
    "Error",
    "Interrupted",
    "MissingExtraError",
    "Model",
    "ModelError",
    "UsageError",
    "WriteError",
    "load",
    "train",
    "tune",
]

# Imported on first use, so that `deltarule --help` does not wait for Numba.
_HOMES = {
    "Model": "deltarule.api.model",
    "load": "deltarule.api",
    "train": "deltarule.api",
    "tune": "deltarule.tuning",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'deltarule' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
