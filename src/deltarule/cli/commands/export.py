"""`deltarule export`."""

import argparse

from deltarule.cli import console
from deltarule.settings.wording import counted


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [options]"
    parser.add_argument("file", metavar="FILE", help="the file to write; .h, .onnx and .py imply the format")
    formats = ("book", "c", "onnx", "python")
    parser.add_argument("--format", choices=formats, metavar="|".join(formats), help="for any other name")


def run(args: argparse.Namespace) -> console.Outcome:
    from deltarule.api import load
    from deltarule.formats.atomic import check_writable
    from deltarule.formats.export import export

    model = load(args.model)
    check_writable(args.file, [args.model, model.record and model.record.data])
    with console.announcing_compilation():
        facts = export(model, args.file, format=args.format)
    rows = [
        ("Saved", f"{args.file} ({facts['format']})"),
        ("Size", counted(facts["bytes"], "byte")),
        ("Cost", f"{counted(facts['multiplications'], 'multiplication')} per prediction"),
        *(("Note", note) for note in facts["notes"]),
    ]
    return console.Outcome(facts | {"file": args.file}, console.headed(rows))
