"""`deltarule test`."""

import argparse
import time
from typing import TYPE_CHECKING

from deltarule.cli import console, options
from deltarule.cli.scorecard import scorecard
from deltarule.errors import ModelError
from deltarule.model.description.estimates import balance
from deltarule.settings.testing import Answering
from deltarule.settings.training import Training
from deltarule.settings.wording import counted, listed

if TYPE_CHECKING:
    from deltarule.model.trained import Trained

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
    options.add(parser, Answering)
    parser.add_argument("--layers", metavar="3,5,2", help="refuse a model that has other sizes")
    options.add(parser, Training, ["threads"])
    options.add_reading(parser)


def run(args: argparse.Namespace) -> console.Outcome:
    given, asked = Training(**options.given(args, Training)), Answering(**options.given(args, Answering))
    reading = options.reading(args)
    from deltarule.api import load
    from deltarule.cli.answers import Answerer
    from deltarule.formats.overwriting import check_output

    began = time.perf_counter()
    model = load(args.model)
    check_output(args.output, model, [args.data, args.model])
    if given.layers:
        check_layers(model, given.layers, args.model)
    with console.announcing_compilation():
        done = Answerer(model, asked, given.threads)
        done.write(args.data, args.output, reading, () if args.keep is None else args.keep.split(","))
    for warning in done.warnings:
        console.warn(warning)

    scores, seconds, outsiders = done.summary(), time.perf_counter() - began, done.outsiders
    scored = scores.get("rows", 0)
    facts = {"task": model.task, "patterns": done.patterns, "scored": scored, **asked.given()}
    facts |= {key: value for key, value in scores.items() if key != "rows"}
    facts |= {"outside": outsiders.rows if model.ranges else None, "outside_columns": outsiders.by_column}
    facts |= {"warnings": done.warnings, "output": args.output, "seconds": seconds}

    tested = f"{counted(done.patterns, 'pattern')} of {args.data} with {args.model}, in {seconds:,.2f} s"
    rows = [("Tested", tested), ("Saved", f"the answers in {args.output}")]
    if outsiders.rows:
        where = f"well outside the training range of {listed(list(outsiders.by_column))}"
        rows.append(("Outside", f"{counted(outsiders.rows, 'row')} {where}"))
    if asked.threshold and done.head.rarer is not None:
        rarer = done.head.names[done.head.rarer]
        rows.append(("Threshold", f"the answer is {rarer} from a probability of {asked.threshold:g} up"))
    if 0 < scored < done.patterns:
        rows.append(("Scored", f"the {counted(scored, 'row')} with a target"))
    figures, tables = scorecard(scores, done.head)
    return console.Outcome(facts, console.headed([*rows, *figures, *balance(model.record)]) + tables)


def check_layers(model: Trained, sizes: tuple[int, ...], path: str) -> None:
    """As in `train`, an end may be given as its number of columns or of units."""
    first, *hidden, last = model.layers
    ends_fit = sizes[0] in (first, len(model.inputs)) and sizes[-1] in (last, len(model.targets))
    if not ends_fit or list(sizes[1:-1]) != hidden:
        actual, wanted = (",".join(map(str, layers)) for layers in (model.layers, sizes))
        raise ModelError(f"{path} has layers {actual}, not {wanted}")
