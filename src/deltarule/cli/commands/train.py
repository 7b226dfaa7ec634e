"""`deltarule train`."""

import argparse
import sys
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from deltarule.cli import console, options
from deltarule.cli.curve import learning_curve
from deltarule.cli.facts import model_facts
from deltarule.errors import Interrupted, UsageError
from deltarule.model.description import describe
from deltarule.settings.command import train_command
from deltarule.settings.device import Fitting
from deltarule.settings.option import from_keywords
from deltarule.settings.reading import Reading, Roles
from deltarule.settings.testing import Answering
from deltarule.settings.training import MODEL_FILE, Training

if TYPE_CHECKING:
    from deltarule.data.schema import Block
    from deltarule.model.trained import Trained

TRAINING_FILE = "training.dat"

_GROUPS = {
    "the network": ("layers", "hidden", "activation", "no_bias", "members", "scale"),
    "when to stop": ("tolerance", "cycles", "validation"),
}


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [DATA] [options]"
    parser.add_argument(
        "data", nargs="?", metavar="DATA", help=f"a file, or - for standard input (default: {TRAINING_FILE})"
    )
    options.add_output(parser, "for the last pattern's result")
    parser.add_argument(
        "--from",
        dest="from_",
        metavar="MODEL",
        help="start from this model or book's file; with --budget, learn from it",
    )
    parser.add_argument(
        "--resume", action="store_true", help="go on with the run saved in --model; --cycles is the total"
    )
    options.add(parser.add_argument_group("for a microcontroller"), Fitting)
    add_training_options(parser)


def add_training_options(parser: argparse.ArgumentParser) -> None:
    options.add(parser.add_argument_group("the columns"), Roles)
    rest = {entry.name for entry in fields(Training)}.difference(*_GROUPS.values())
    for title, names in (_GROUPS | {"learning": tuple(rest)}).items():
        options.add(parser.add_argument_group(title), Training, names)
    options.add_reading(parser)


def run(args: argparse.Namespace) -> console.Outcome:
    Training(**options.given(args, Training))  # wrong usage need not wait for the imports
    from deltarule import api

    data = TRAINING_FILE if args.data is None and not args.resume else args.data
    _check_output(args, data)
    last: list[Block] = []
    interrupted = False
    saved = f"the model in {args.model}"
    try:
        with console.announcing_compilation():
            model = api.train(
                data,
                model=args.model,
                from_=args.from_,
                resume=args.resume,
                progress=console.is_terminal(sys.stderr),
                last_pattern=last.append,
                **options.given(args, Reading, Roles, Training, Fitting),
            )
            saved += f", {_write_result(model, last[0], args.output)} in {args.output}"
    except Interrupted as stop:
        model, interrupted = stop.model, True
        elsewhere = {} if args.model == MODEL_FILE else {"model": args.model}
        resume = train_command("-" if data == "-" else None, {"resume": True, **elsewhere})
        finished = model.record and model.record.stopped != "interrupted"  # only the small model is not
        kept = "the full model is saved" if finished else "saved"
        console.tell(f"deltarule: interrupted, and {kept} in {args.model}. To go on: {resume}")

    facts = model_facts(model) | {"model": args.model, "output": None if interrupted else args.output}
    rows = [*describe(model), ("Saved", saved)]
    if model.record and console.is_terminal(sys.stdout):
        rows.append(("Learning", learning_curve(model.record.curves, sys.stdout.encoding)))
    return console.Outcome(facts, console.headed(rows), interrupted)


def _check_output(args: argparse.Namespace, data: str | None) -> None:
    from deltarule import api
    from deltarule.formats.overwriting import check_output
    from deltarule.formats.results import is_table

    earlier = api.saved_run(args.model) if args.resume else args.from_ and api.load(args.from_)
    if args.resume and earlier.record:
        data = data or earlier.record.data
    inputs = [data, args.validation, args.from_, args.model, api.checkpoint_path(args.model)]
    check_output(args.output, earlier or None, inputs)
    if is_table(args.output) and data and (data == "-" or Path(data).is_fifo()):
        raise UsageError("a .csv --output reads DATA a second time, which a pipe does not allow")


def _write_result(model: Trained, last: Block, path: str) -> str:
    """Returns what was written, in words."""
    from deltarule.cli.answers import Answerer
    from deltarule.formats import results

    if results.is_table(path) and model.record:
        given = model.record.options
        reading = from_keywords(Reading, given, among_others=True)
        Answerer(model, Answering(), given.get("threads")).write(model.record.data, path, reading)
        return "every row's answer"
    with results.writing(path, model, model.head, expected=True) as add:
        add(last, model.answer(model.sources(last)), [])
    return "the last pattern's result"
