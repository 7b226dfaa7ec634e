"""Command-line options from the fields in `settings`, whose own checks judge the text typed."""

import argparse
from collections.abc import Collection
from dataclasses import fields
from typing import Any

from deltarule.settings.option import Options, flag
from deltarule.settings.reading import Reading

OUTPUT_FILE = "output.dat"


def add(
    group: argparse._ActionsContainer, settings: type[Options], only: Collection[str] | None = None
) -> None:
    for entry in fields(settings):
        if only is not None and entry.name not in only:
            continue
        details: dict[str, Any] = {"help": entry.metadata["help"].replace("%", "%%"), "default": None}
        if entry.metadata["metavar"]:
            details["metavar"] = entry.metadata["metavar"]
        else:  # a switch that we would otherwise choose needs an off as well
            details["action"] = argparse.BooleanOptionalAction if entry.default is None else "store_true"
        group.add_argument(flag(entry.name), dest=entry.name, **details)


def add_reading(parser: argparse.ArgumentParser) -> None:
    add(parser.add_argument_group("how DATA is written (inferred unless given)"), Reading)


def add_output(parser: argparse.ArgumentParser, what: str) -> None:
    help = f"{what}; a name ending in .csv gives a table of every row (default: {OUTPUT_FILE})"
    parser.add_argument("--output", default=OUTPUT_FILE, metavar="PATH", help=help)


def given(args: argparse.Namespace, *settings: type[Options]) -> dict[str, Any]:
    """The keywords of these settings that the user typed."""
    names = (entry.name for group in settings for entry in fields(group))
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}


def reading(args: argparse.Namespace) -> Reading:
    return Reading(**given(args, Reading))
