"""`deltarule` alone: the questions of the book's program, in its order."""

import argparse
import sys
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import fields
from typing import Any

from deltarule.cli import console
from deltarule.cli.commands.test import check_layers
from deltarule.cli.commands.train import TRAINING_FILE
from deltarule.errors import Error, ModelError, UsageError
from deltarule.settings.command import command_words, quoted
from deltarule.settings.option import Check, whole
from deltarule.settings.reading import Reading, Roles
from deltarule.settings.training import MODEL_FILE, MOST_LAYERS, MOST_UNITS, Training

TOLERANCE, RATE, CYCLES, HIDDEN = 0.05, 0.5, 5000, 5  # offered at a terminal
LONGEST_LINE = 100_000

_CHECKS = {entry.name: entry.metadata["check"] for entry in fields(Training)}


def run(parse: Callable[[Sequence[str]], argparse.Namespace], args: argparse.Namespace) -> console.Outcome:
    """The answers become a command line, which is then run as if it had been typed."""
    answers = _Answers()
    answers.say("The book's simulator. Enter takes the [default]; `deltarule --help` lists the commands.")
    training = answers.ask("mode", "1 to train or 0 to test", _mode, 1)
    options = _to_train(answers) if training else _to_test(answers, args.model)
    answers.finish()
    if args.model != MODEL_FILE:
        options["model"] = args.model
    words = command_words("train" if training else "test", None, options)
    command = parse(words)
    answers.say("")
    outcome: console.Outcome = command.run(command)
    again = ["", "The same without questions:", "  " + quoted(["deltarule", *words])]
    return outcome._replace(lines=[*outcome.lines, *again])


def _mode(word: str) -> bool:
    if word not in ("0", "1"):
        raise ValueError("1 to train or 0 to test")
    return word == "1"


def _to_train(answers: _Answers) -> dict[str, Any]:
    tolerance = answers.ask(
        "error tolerance", "the average error to stop at", _CHECKS["tolerance"], TOLERANCE
    )
    rate = answers.ask("learning rate", "beta", _CHECKS["rate"], RATE)
    cycles = answers.ask("cycle limit", "passes over the patterns", _CHECKS["cycles"], CYCLES)
    inputs, outputs = _ends_of_training_file() if answers.at_terminal else (None, None)
    layers = _layers(answers, (inputs, HIDDEN, outputs))
    momentum = answers.ask("momentum", "alpha", _CHECKS["momentum"], 0.0, optional=True)
    hidden_rate = answers.ask("hidden layers' rate", "beta_h", _CHECKS["hidden_rate"], rate, optional=True)
    return {
        "method": "backprop",
        "layers": layers,
        "rate": rate,
        "tolerance": tolerance,
        "cycles": cycles,
        "momentum": momentum or None,
        "hidden_rate": None if hidden_rate == rate else hidden_rate,
    }


def _to_test(answers: _Answers, path: str) -> dict[str, Any]:
    if not answers.at_terminal:
        return {"layers": _layers(answers, (None, None, None))}
    from deltarule.api import load

    model = load(path)
    while True:
        layers = _layers(answers, model.layers)
        try:
            check_layers(model, layers, path)
        except ModelError as error:
            answers.reject(str(error))
        else:
            return {"layers": layers}


def _layers(answers: _Answers, offered: Sequence[int | None]) -> tuple[int, ...]:
    count = answers.ask(
        "number of layers", "inputs and outputs included", whole(2, MOST_LAYERS), len(offered)
    )
    if count != len(offered):
        offered = [offered[0], *[HIDDEN] * (count - 2), offered[-1]]
    roles = ["inputs", *["hidden"] * (count - 2), "outputs"]
    return tuple(
        answers.ask(f"size of layer {k + 1}", roles[k], whole(1, MOST_UNITS), offered[k])
        for k in range(count)
    )


def _ends_of_training_file() -> tuple[int | None, int | None]:
    from deltarule.data.dataset import read_training

    # Some files cannot be read until the sizes are known. Training names any other fault.
    with (
        suppress(Error),
        read_training(TRAINING_FILE, None, reading=Reading(), roles=Roles(), book=True) as rows,
    ):
        return len(rows.schema.inputs), len(rows.schema.targets)
    return None, None


class _Answers:
    """Words from standard input, on any lines. Only a person at a terminal is prompted, or asked again."""

    def __init__(self) -> None:
        self.at_terminal = console.is_terminal(sys.stdin)
        self._words: deque[str] = deque()
        self._ended = sys.stdin is None

    def say(self, text: str, end: str = "\n") -> None:
        if self.at_terminal:
            console.write(sys.stderr, [text], end)

    def ask(self, name: str, hint: str, check: Check, default: Any, *, optional: bool = False) -> Any:
        prompt = f"{name.capitalize()} ({hint})" + ("" if default is None else f" [{default:g}]") + ": "
        while True:
            if not self._words and not self._ended:
                self.say(prompt, end="")
                self._read_line()
            if self._words:
                word = self._words.popleft()
                try:
                    return check(word)
                except ValueError as error:
                    self.reject(f"the {name} must be {error}, not {word[:40]!r}")
            elif self._ended and not optional:
                raise UsageError(f"the answers ended before the {name} (see deltarule --help)")
            elif self._ended or (self.at_terminal and default is not None):
                return default

    def reject(self, complaint: str) -> None:
        if not self.at_terminal:
            raise UsageError(complaint)
        self._words.clear()  # they were typed to follow a good answer
        self.say(f"  Try again: {complaint}.")

    def finish(self) -> None:
        if self._words:
            raise UsageError(f"{self._words[0][:40]!r} is one answer too many: check the number of layers")

    def _read_line(self) -> None:
        line = sys.stdin.buffer.readline(LONGEST_LINE)
        self._words.extend(line.decode("utf-8-sig", "replace").split())
        if not line:
            self._ended = True
            self.say("")
