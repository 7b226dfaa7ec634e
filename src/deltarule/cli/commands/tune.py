"""`deltarule tune`."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from deltarule.cli import console, options
from deltarule.cli.commands.train import add_training_options
from deltarule.cli.facts import model_facts
from deltarule.model.description import command_line, describe
from deltarule.settings.command import train_command
from deltarule.settings.reading import Reading, Roles
from deltarule.settings.training import Training
from deltarule.settings.tuning import Tuning
from deltarule.settings.wording import counted

if TYPE_CHECKING:
    from deltarule.api.model import Model
    from deltarule.tuning import Trial

BEST_SHOWN = 10
_METRICS = {"log_loss": "log-loss", "rmse": "RMSE", "scaled_rmse": "scaled RMSE"}


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s DATA [options]"
    parser.add_argument("data", metavar="DATA", help="a file, or - for standard input")
    options.add(parser.add_argument_group("the search; any option below that you give stays fixed"), Tuning)
    add_training_options(parser)


def run(args: argparse.Namespace) -> console.Outcome:
    search, fixed = Tuning(**options.given(args, Tuning)), options.given(args, Reading, Roles, Training)
    Training(**options.given(args, Training))  # wrong usage need not wait for the imports
    from deltarule.tuning import SearchInterrupted, tune

    model: Model | None
    interrupted, bar = False, console.is_terminal(sys.stderr)
    with console.announcing_compilation():
        try:
            model, trials = tune(args.data, model=args.model, progress=bar, **asdict(search), **fixed)
        except SearchInterrupted as stop:
            model, trials, interrupted = stop.model, stop.trials, True
            console.tell(
                f"deltarule: interrupted after {counted(len(trials), 'trial')}; {_kept(model, args)}"
            )

    command = command_line(model) if model else train_command(args.data, fixed | trials[0].options)
    facts: dict[str, Any] = {"model": None}
    lines = [*_table(trials, search.folds), ""]
    if model:
        facts = model_facts(model) | {"model": args.model}
        lines += [*console.headed([*describe(model), ("Saved", f"the model in {args.model}")]), ""]
    facts |= {"command": command, "folds": search.folds, "trials": [asdict(trial) for trial in trials]}
    return console.Outcome(facts, [*lines, "To train the winner again:", f"  {command}"], interrupted)


def _kept(model: Model | None, args: argparse.Namespace) -> str:
    if model is None:
        return f"{args.model} is unchanged"
    if model.record and model.record.stopped == "interrupted":
        resume = train_command("-" if args.data == "-" else None, {"resume": True, "model": args.model})
        return f"the best is saved in {args.model}, partly trained. To finish it: {resume}"
    return f"the best is saved in {args.model}"


def _table(trials: Sequence[Trial], folds: int) -> list[str]:
    """The best trials, and the defaults wherever they came."""
    shown = [t for place, t in enumerate(trials) if t.number == 0 or (place < BEST_SHOWN and not t.failure)]
    names = list(dict.fromkeys(name for trial in shown for name in trial.options))
    classes = trials[0].accuracy is not None
    rows = [["trial", _METRICS[trials[0].metric], *["accuracy"] * classes, *names, "seconds"]]
    for trial in shown:
        scores = ["failed" if trial.failure else f"{trial.score:#.5g}".rstrip(".")]
        scores += ["" if trial.failure else f"{trial.accuracy:.2%}"] if classes else []
        values = [trial.options.get(name, "") for name in names]
        cells = [",".join(map(str, value)) if isinstance(value, tuple) else value for value in values]
        rows.append([str(trial.number or "defaults"), *scores, *cells, f"{trial.seconds:.1f}"])
    lines = [f"The best of {counted(len(trials), 'trial')}, by {folds}-fold cross-validation:"]
    lines += console.table(rows)
    if failed := [trial for trial in trials if trial.failure]:
        lines.append(f"{len(failed):,} failed. In trial {failed[0].number}, {failed[0].failure}")
    return lines
