"""The estimators' parameters: their checks and defaults, and which kind of training they ask for."""

import math
import numbers
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from deltarule.errors import Error, UsageError
from deltarule.settings.option import Check, flag, list_of, number, one_of, switch, whole
from deltarule.settings.reading import Reading, Roles
from deltarule.settings.training import MOST_LAYERS, MOST_UNITS, Training

OWN_SOLVERS = ("auto", "rprop", "lm")
ADDED = ("decay", "dropout", "members", "balance", "scale", "tolerance", "threads")  # not scikit-learn's
NEUTRAL = ("random_state", "verbose")  # scikit-learn's tools set these on any estimator
# What our own solvers take, under the names that `train` has for them.
OPTIONS = {
    "hidden_layer_sizes": "hidden",
    "activation": "activation",
    "solver": "method",
    "batch_size": "batch",
    "learning_rate_init": "rate",
    "max_iter": "cycles",
    "shuffle": "shuffle",
    "validation_fraction": "validation",
    "random_state": "seed",
    **{name: name for name in ADDED},
}


@dataclass(eq=False, repr=False)
class Arguments:
    """The estimators' constructor. None is a parameter that was not given."""

    hidden_layer_sizes: Any = None
    activation: str | None = None
    _: KW_ONLY
    solver: str | None = None
    alpha: float | None = None
    batch_size: int | str | None = None
    learning_rate: str | None = None
    learning_rate_init: float | None = None
    power_t: float | None = None
    max_iter: int | None = None
    shuffle: bool | None = None
    random_state: Any = None
    tol: float | None = None
    verbose: int = False
    warm_start: bool | None = None
    momentum: float | None = None
    nesterovs_momentum: bool | None = None
    early_stopping: bool | None = None
    validation_fraction: float | None = None
    beta_1: float | None = None
    beta_2: float | None = None
    epsilon: float | None = None
    n_iter_no_change: float | None = None
    max_fun: int | None = None
    decay: float | None = None
    dropout: float | None = None
    members: int | None = None
    balance: bool = False
    scale: str = "auto"
    tolerance: float | None = None
    threads: int | None = None


def _either(check: Check, special: Any, meaning: Any) -> Check:
    def either(value: Any) -> Any:
        try:
            return meaning if np.isscalar(value) and value == special else check(value)
        except ValueError as error:
            raise ValueError(f"{special!r} or {error}") from None

    return either


def _seed(value: Any) -> Any:
    if isinstance(value, np.random.RandomState):
        return value
    if not (isinstance(value, numbers.Integral) and 0 <= int(value) < 2**32):
        raise ValueError("a RandomState, or a whole number from 0 to 2**32 - 1")
    return int(value)


def _level(value: Any) -> int:
    return whole(0)(int(value) if isinstance(value, np.bool_) else value)


def _parameter(check: Check, default: Any) -> Any:
    return field(default=default, metadata={"check": check})


def _option(name: str) -> Any:
    entry = Training.__dataclass_fields__[name]
    return _parameter(entry.metadata["check"], entry.default)


@dataclass(frozen=True)
class Parameters:
    """Checked values, with scikit-learn's default for each that was not given."""

    given: frozenset[str]
    hidden_layer_sizes: tuple[int, ...] = _parameter(list_of(whole(1, MOST_UNITS), 0, MOST_LAYERS), (100,))
    activation: str = _parameter(one_of("identity", "logistic", "tanh", "relu", "silu"), "relu")
    solver: str = _parameter(one_of("adam", "sgd", "lbfgs", *OWN_SOLVERS), "adam")
    loss: str = _parameter(one_of("squared_error", "poisson"), "squared_error")
    alpha: float = _parameter(number(0), 1e-4)
    batch_size: int | None = _parameter(_either(whole(1), "auto", None), None)
    learning_rate: str = _parameter(one_of("constant", "invscaling", "adaptive"), "constant")
    learning_rate_init: float = _parameter(number(0, above=True), 1e-3)
    power_t: float = _parameter(number(0), 0.5)
    max_iter: int = _parameter(whole(1), 200)
    shuffle: bool = _parameter(switch, True)
    random_state: Any = field(default=None, metadata={"check": _seed})
    tol: float = _parameter(number(0), 1e-4)
    verbose: int = _parameter(_level, 0)
    warm_start: bool = _parameter(switch, False)
    momentum: float = _parameter(_either(number(0, 1), 1, 1.0), 0.9)
    nesterovs_momentum: bool = _parameter(switch, True)
    early_stopping: bool = _parameter(switch, False)
    validation_fraction: float = _parameter(number(0, 1), 0.1)
    beta_1: float = _parameter(number(0, 1), 0.9)
    beta_2: float = _parameter(number(0, 1), 0.999)
    epsilon: float = _parameter(number(0, above=True), 1e-8)
    n_iter_no_change: float = _parameter(_either(whole(1), math.inf, math.inf), 10)
    max_fun: int = _parameter(whole(1), 15_000)
    decay: float | None = _option("decay")
    dropout: float | None = _option("dropout")
    members: int | None = _option("members")
    balance: bool = _option("balance")
    scale: str = _option("scale")
    tolerance: float | None = _option("tolerance")
    threads: int | None = _option("threads")

    @classmethod
    def of(cls, estimator: Any) -> Parameters:
        values = {name: getattr(estimator, name, None) for name in _CHECKS}
        given = {name: checked(name, value) for name, value in values.items() if value is not None}
        return cls(frozenset(given), **given)

    @property
    def native(self) -> bool:
        """Whether to train as `deltarule.train` does, rather than as scikit-learn does."""
        return self.solver in OWN_SOLVERS or self.given <= {*ADDED, *NEUTRAL}

    @property
    def function(self) -> str:
        """The engine's name for the activation."""
        return "sigmoid" if self.activation == "logistic" else self.activation

    def training(self) -> Training:
        """For one of our own solvers, which chooses from the data whatever was not given."""
        if unusable := self.given - {*OPTIONS, *NEUTRAL, "warm_start", "early_stopping"}:
            raise UsageError(f"solver={self.solver!r} cannot use {min(unusable)}; adam, sgd and lbfgs can")
        if self.activation == "identity":
            raise UsageError(f"solver={self.solver!r} cannot use activation='identity'")
        options = {option: getattr(self, name) for name, option in OPTIONS.items() if name in self.given}
        if "activation" in options:
            options["activation"] = self.function
        if "early_stopping" in self.given:
            options["validation"] = self.validation_fraction * self.early_stopping
        if isinstance(self.random_state, np.random.RandomState):
            options["seed"] = self.random_state.randint(2**31 - 1)
        return Training(**options)

    def generator(self) -> np.random.RandomState:
        return check_random_state(self.random_state)


_CHECKS: Mapping[str, Check] = {entry.name: entry.metadata["check"] for entry in fields(Parameters)[1:]}


def checked(name: str, value: Any) -> Any:
    try:
        return _CHECKS[name](value)
    except ValueError as error:
        raise UsageError(f"{name} must be {error}, not {value!r}") from None


_NAMES = {flag(option): name for name, option in OPTIONS.items()} | {"--from": "warm_start"}
_LACKING = {flag(entry.name) for group in (Reading, Roles, Training) for entry in fields(group)} - set(_NAMES)


def reworded(message: str) -> str:
    """With the estimators' parameters for the command's options, and no advice about one that they lack."""
    message = re.sub(rf"[:;,] [^:;,]*(?:{'|'.join(_LACKING)})(?![\w-])[^:;,]*", "", message)
    message = re.sub(r"--(method|scale) (\w+)", r"--\1='\2'", message)
    return re.sub(r"--[a-z]+(?![\w-])", lambda match: _NAMES.get(match[0], match[0]), message)


@contextmanager
def in_our_terms() -> Iterator[None]:
    try:
        yield
    except Error as error:
        error.args = (reworded(str(error)),)
        raise
