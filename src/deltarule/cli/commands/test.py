"""`deltarule test`."""

import argparse
import time
from typing import TYPE_CHECKING

from deltarule.cli import console, options
from deltarule.cli.scorecard import scorecard
from deltarule.errors import ModelError
from deltarule.settings.training import Training
from deltarule.settings.wording import counted

if TYPE_CHECKING:
    from deltarule.model.model import Model

TEST_FILE = "test.dat"


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [DATA] [options]"
    parser.add_argument(
        "data",
        nargs="?",
        default=TEST_FILE,
        metavar="DATA",
        help=f"inputs, with or without their targets; - for standard input (default: {TEST_FILE})",
    )
    options.add_output(parser, "for the answers, in the book's layout")
    parser.add_argument("--keep", metavar="COLUMNS", help="columns to copy into the output, such as id,name")
    parser.add_argument("--layers", metavar="3,5,2", help="refuse a model that has other sizes")
    options.add(parser, Training, ["threads"])
    options.add_reading(parser)


def run(args: argparse.Namespace) -> console.Outcome:
    given, reading = Training(**options.given(args, Training)), options.reading(args)
    from deltarule.api import load
    from deltarule.cli.answers import write_answers
    from deltarule.formats.overwriting import check_output

    began = time.perf_counter()
    model = load(args.model)
    check_output(args.output, model, [args.data, args.model])
    if given.layers:
        check_layers(model, given.layers, args.model)
    keep = () if args.keep is None else tuple(args.keep.split(","))
    with console.announcing_compilation():
        patterns, scores, warnings = write_answers(
            model, args.data, args.output, reading=reading, threads=given.threads, keep=keep
        )
    for warning in warnings:
        console.warn(warning)

    seconds = time.perf_counter() - began
    facts = {"task": model.task, "patterns": patterns, "scored": scores.pop("rows", 0), **scores}
    facts |= {"warnings": warnings, "output": args.output, "seconds": seconds}
    tested = f"{counted(patterns, 'pattern')} of {args.data} with {args.model}, in {seconds:,.2f} s"
    rows = [("Tested", tested), ("Saved", f"the answers in {args.output}")]
    if 0 < facts["scored"] < patterns:
        rows.append(("Scored", f"the {counted(facts['scored'], 'row')} with a target"))
    figures, tables = scorecard(scores)
    return console.Outcome(facts, console.headed(rows + figures) + tables)


def check_layers(model: "Model", sizes: tuple[int, ...], path: str) -> None:
    """As in `train`, an end may be given as its number of columns or of units."""
    first, *hidden, last = model.layers
    ends_fit = sizes[0] in (first, len(model.inputs)) and sizes[-1] in (last, len(model.targets))
    if not ends_fit or list(sizes[1:-1]) != hidden:
        actual, wanted = (",".join(map(str, layers)) for layers in (model.layers, sizes))
        raise ModelError(f"{path} has layers {actual}, not {wanted}")
