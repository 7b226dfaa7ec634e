"""The options of training, and the plan that is left once every choice is made."""

import numbers
import os
from dataclasses import dataclass, fields
from typing import Any

from deltarule.errors import UsageError
from deltarule.settings.option import Options, flag, list_of, number, one_of, option, path, switch, whole

METHODS = ("auto", "backprop", "adam", "rprop", "lm")
STEPWISE = ("auto", "backprop", "adam")  # the methods that update within a cycle

MOST_UNITS = 1_000_000  # in a layer
MOST_LAYERS = 1_000
MOST_PARAMETERS = 100_000_000  # over all members

MODEL_FILE = "weights.dat"
BOOK_RATE = 0.1


def _share_or_rows(value: Any) -> Any:
    """A share of the rows, or anything else that holds rows: a path, a frame, or (X, y)."""
    if isinstance(value, str):
        try:
            value = float(value)
        except ValueError:
            return str(value)
    if isinstance(value, numbers.Real):
        return number(0, 1)(value)
    return path(value) if isinstance(value, os.PathLike) else value


@dataclass(frozen=True, kw_only=True)
class Training(Options):
    """How to train. Where an option is None, the method chooses from the data's size."""

    layers: tuple[int, ...] | None = option(
        list_of(whole(1, MOST_UNITS), 2, MOST_LAYERS),
        "all the sizes, as in the book; the first and last split each pattern",
        "3,5,2",
    )
    hidden: tuple[int, ...] | None = option(
        list_of(whole(1, MOST_UNITS), 0, MOST_LAYERS), "the hidden sizes only", "64,64"
    )
    method: str = option(
        one_of(*METHODS), "backprop is the book's; the default, auto, chooses", "|".join(METHODS), "auto"
    )
    rate: float | None = option(
        number(0, above=True),
        f"the learning rate, beta (backprop: {BOOK_RATE}); for rprop, the first step",
        "RATE",
        methods=(*STEPWISE, "rprop"),
    )
    hidden_rate: float | None = option(
        number(0), "the hidden layers' own rate (default: --rate)", "RATE", methods=("backprop",)
    )
    momentum: float | None = option(number(0, 1), "alpha (default: 0)", "ALPHA", methods=("backprop",))
    tolerance: float | None = option(number(0), "stop at this average error, in the targets' units", "ERROR")
    cycles: int | None = option(whole(0), "stop after this many passes; 0 saves the untrained network", "N")
    activation: str | None = option(
        one_of("sigmoid", "tanh", "relu", "silu"), "of the hidden layers", "sigmoid|tanh|relu|silu"
    )
    loss: str | None = option(
        one_of("cross-entropy", "squared"),
        "for logistic outputs: equation 7.3 as printed (the default), or times z(1 - z)",
        "cross-entropy|squared",
        methods=(*STEPWISE, "rprop"),
    )
    batch: int | None = option(whole(1), "rows for each update (backprop: 1)", "N", methods=STEPWISE)
    dropout: float | None = option(
        number(0, 1), "the share of hidden units left out of each step", "SHARE", methods=STEPWISE
    )
    decay: float | None = option(number(0), "weight decay", "AMOUNT")
    noise: float | None = option(
        number(0), "add up to this much to each scaled input, fading to none", "SIZE", methods=STEPWISE
    )
    no_bias: bool = option(switch, "no biases, as in the book's program", default=False)
    shuffle: bool | None = option(
        switch, "a new order in each cycle (default: on, but off for backprop)", methods=STEPWISE
    )
    scale: str = option(one_of("auto", "none"), "none feeds numbers in as they are", "auto|none", "auto")
    validation: Any = option(_share_or_rows, "rows that choose the best cycle; 0 for none", "SHARE|FILE")
    members: int | None = option(whole(1, 1000), "networks whose answers are averaged", "N")
    balance: bool = option(switch, "give each class the same weight", default=False)
    seed: int = option(whole(0, 2**53 - 1), "of every random choice (default: 0)", "N", 0)
    threads: int | None = option(whole(1, 1024), "default: the cores that this process may use", "N")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.method == "auto" and (self.momentum is not None or self.hidden_rate is not None):
            object.__setattr__(self, "method", "backprop")
        if self.layers is not None and self.hidden is not None:
            raise UsageError("give --layers or --hidden, not both")
        for entry in fields(self):
            if getattr(self, entry.name) is not None and self.method not in entry.metadata.get(
                "methods", METHODS
            ):
                raise UsageError(f"--method {self.method} cannot use {flag(entry.name)}")


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Every setting of one network's run. With the data, it decides the weights."""

    method: str  # never auto
    cycles: int
    hidden: tuple[int, ...] = ()
    activation: str = "sigmoid"
    link: str = ""  # the last layer's function
    tolerance: float = 0.0
    rate: float = 0.0
    hidden_rate: float = 0.0
    momentum: float = 0.0  # Adam's β1
    nesterov: bool = False
    square_memory: float = 0.999  # Adam's β2
    epsilon: float = 1e-8  # Adam's
    batch: int = 1
    decay: float = 0.0
    l2: float = 0.0
    dropout: float = 0.0
    noise: float = 0.0
    smoothing: float = 0.0
    loss: str = "cross-entropy"
    track_loss: bool = False
    scheduled: bool = False  # the rate rises, then falls to 0 at the last cycle
    shuffle: bool = False
    balance: bool = False
    evidence: bool = False  # Levenberg–Marquardt estimates its own decay
    seed: int = 0
    validation: float = 0.0  # the share that each member holds out
    folds: int = 0  # members take this many different shares in turn; 0 for one each
