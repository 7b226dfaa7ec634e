"""The commands, and the options that they all take."""

import argparse
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

from deltarule.cli import dialogue
from deltarule.cli.commands import export, report, show, test, train, tune
from deltarule.errors import UsageError
from deltarule.settings.training import MODEL_FILE
from deltarule.version import __version__

COMMANDS = {
    "train": (train, "learn from a table or a file of patterns, and save the model"),
    "test": (test, "run rows through the model, write its answers, and score them"),
    "show": (show, "describe the model, list its weights, or work one learning step out"),
    "report": (report, "write one self-contained page about the model"),
    "export": (export, "write the model as C, Python, ONNX or the book's weights file"),
    "tune": (tune, "search for the best options by cross-validation, and save the winner"),
}

_ABOUT = """\
A backpropagation simulator: from a table to a trained multilayer perceptron.
With no command it asks for the mode and its parameters, as the book's program does."""

_EXAMPLES = """\
examples:
  deltarule train houses.csv --target price
  deltarule test new_houses.csv --output prices.csv
  deltarule train --method backprop --layers 2,5,1 --rate 0.5 --tolerance 0.05

`deltarule COMMAND --help` lists a command's options."""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **details: Any) -> None:
        layout = partial(argparse.RawDescriptionHelpFormatter, max_help_position=28)
        super().__init__(formatter_class=layout, allow_abbrev=False, **details)
        # Suppressed defaults let these stand on either side of the command's name.
        self.add_argument(
            "--model",
            default=argparse.SUPPRESS,
            metavar="PATH",
            help=f"the model's file (default: {MODEL_FILE})",
        )
        self.add_argument(
            "--json",
            default=argparse.SUPPRESS,
            action="store_true",
            help="print the summary as one JSON object",
        )

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    """The options, and in `run` the function that takes them."""
    parser = _Parser(prog="deltarule", description=_ABOUT, epilog=_EXAMPLES)
    parser.add_argument("--version", action="version", version=f"deltarule {__version__}")
    parser.set_defaults(run=partial(dialogue.run, parse), parser=parser)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, (module, purpose) in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        command.set_defaults(run=module.run, parser=command)
        module.add_options(command)

    args, unknown = parser.parse_known_args(arguments, argparse.Namespace(model=MODEL_FILE, json=False))
    if unknown:
        args.parser.error(f"unrecognised arguments: {' '.join(unknown)}")
    if not args.model:
        raise UsageError("--model needs a file's name")
    return args
