"""`deltarule show`."""

import argparse
import itertools
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

from deltarule.cli import console, options
from deltarule.cli.facts import model_facts
from deltarule.errors import DataError, UsageError
from deltarule.model.description import command_line, describe
from deltarule.model.description.networks import shape
from deltarule.settings.option import flag, whole
from deltarule.settings.reading import Reading
from deltarule.settings.training import BOOK_RATE, Training
from deltarule.settings.wording import counted, not_kept

if TYPE_CHECKING:
    from deltarule.data.schema import Floats
    from deltarule.model.trained import Trained

MOST_RANGES = 100


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [--weights] [--trace DATA] [options]"
    parser.add_argument("--weights", action="store_true", help="list the weights and biases")
    step = parser.add_argument_group(
        "one learning step",
        f"Settings default to the model's own if backprop trained it, else to the book's (rate {BOOK_RATE}).",
    )
    step.add_argument(
        "--trace", metavar="DATA", help="work a step on DATA out in full; the model is not changed"
    )
    step.add_argument("--row", metavar="N", help="the pattern to learn, from 1 (default: the first)")
    options.add(step, Training, ("rate", "hidden_rate", "momentum", "loss"))
    options.add_reading(parser)


def run(args: argparse.Namespace) -> console.Outcome:
    for_trace = [*options.given(args, Training, Reading), *([] if args.row is None else ["row"])]
    if args.trace is None and for_trace:
        raise UsageError(f"{flag(for_trace[0])} goes with --trace DATA")
    from deltarule.api import load

    model = load(args.model)
    facts = model_facts(model)
    if args.trace is None:
        lines = console.headed([*describe(model), ("Command", command_line(model))])
        lines += _candidates(model) + _ranges(model)
    else:
        facts["trace"], lines = _traced(model, args)
    if args.weights:
        for entry, network in zip(facts["networks"], model.networks, strict=True):
            entry |= {"weights": network.weights, "biases": network.biases}
    return console.Outcome(facts, itertools.chain(lines, _weights(model) if args.weights else ()))


def _candidates(model: Trained) -> list[str]:
    rows = [
        [
            each.name,
            each.method,
            f"{each.share:.1%}",
            f"{each.cycles:,}" if each.cycles else "",
            "" if each.validation_error is None else f"{each.validation_error:.4g}",
        ]
        for each in (model.record.candidates if model.record else ())
    ]
    headings = ["candidate", "method", "weight", "cycles", "held-out error"]
    return ["", "Candidates that auto tried", *console.table([headings, *rows])] if rows[1:] else []


def _ranges(model: Trained) -> list[str]:
    from deltarule.model.spelling import brief

    if not model.ranges:
        return ["", f"Note: {not_kept('ranges')}."]
    rows = [
        [column.name, *(brief(column, value) for value in seen)]
        for column, seen in zip(model.schema.inputs, model.ranges, strict=True)
        if seen
    ]
    headings = ["input", "lowest", "highest", "well outside below", "or above"]
    rest = [f"  and {len(rows) - MOST_RANGES:,} more: --json has all"] if rows[MOST_RANGES:] else []
    return ["", "Ranges in training", *console.table([headings, *rows[:MOST_RANGES]]), *rest] if rows else []


def _weights(model: Trained) -> Iterator[str]:
    from deltarule.cli.working import unit_names

    for member, (network, share) in enumerate(zip(model.networks, model.shares, strict=True), 1):
        names = [model.feature_names, *unit_names(network.sizes)[1:]]
        if model.networks[1:]:
            yield from [
                "",
                f"Member {member} is {shape(network)}, {100 * share:.3g}% of the answer",
            ]
        whose = f"Member {member}, " if model.networks[1:] else ""
        for index, matrix in enumerate(network.matrices, 1):
            biases, *weights = ([f"{weight:.6f}" for weight in row] for row in matrix.tolist())
            rows = [[name, *row] for name, row in zip(names[index - 1], weights, strict=True)]
            yield from ["", f"{whose}M{index}: from each row's unit to each column's"]
            yield from console.table([["", *names[index]], *rows, *([["bias", *biases]] * network.bias)])


def _traced(model: Trained, args: argparse.Namespace) -> tuple[dict[str, object], list[str]]:
    from deltarule.cli.working import working
    from deltarule.inspection.trace import plan_for, trace

    try:
        row = whole(1)(1 if args.row is None else args.row)
    except ValueError as error:
        raise UsageError(f"--row must be {error}, not {args.row!r}") from None
    plan = plan_for(model, Training(**options.given(args, Training)))
    inputs, targets = _pattern(model, args.trace, row, options.reading(args))
    with console.announcing_compilation():
        step = trace(model, inputs, targets, plan)
    facts = {name: getattr(plan, name) for name in ("rate", "hidden_rate", "momentum", "loss")}
    facts |= {"row": row, "targets": step.targets, "layers": [asdict(layer) for layer in step.layers]}
    title = f"One learning step on pattern {row:,} of {args.trace}, from the weights in {args.model}"
    return facts, [title, *working(model, step, inputs, targets)]


def _pattern(model: Trained, data: str, row: int, reading: Reading) -> tuple[Floats, Floats]:
    from deltarule.data.matching import read_like

    passed = 0
    with read_like(data, model.schema, reading=reading) as blocks:
        for block in blocks:
            if block.targets is None:
                raise DataError(
                    f"{data} has no targets, and a learning step needs them: give the training file"
                )
            if row <= passed + len(block.inputs):
                at = slice(row - 1 - passed, row - passed)
                if not model.head.known(block.targets[at]).all():
                    raise DataError(
                        f"pattern {row:,} of {data} has no target that the model knows: try --row"
                    )
                return model.sources(block.pick(at))[0], block.targets[at][0]
            passed += len(block.inputs)
    raise UsageError(f"--row {row} is past the end of {data}, which has {counted(passed, 'pattern')}")
