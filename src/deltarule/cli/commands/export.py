"""`deltarule export`."""

import argparse

from deltarule.cli import console, options
from deltarule.settings.device import Exporting
from deltarule.settings.wording import counted


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [options]"
    parser.add_argument("file", metavar="FILE", help="the file to write; .h, .onnx and .py imply the format")
    options.add(parser, Exporting)


def run(args: argparse.Namespace) -> console.Outcome:
    Exporting(**options.given(args, Exporting))  # wrong usage need not wait for the imports
    from deltarule.api import load
    from deltarule.formats.export import export
    from deltarule.formats.overwriting import check_writable
    from deltarule.model.device.summary import needs_in_words

    model = load(args.model)
    check_writable(args.file, [args.model])
    with console.announcing_compilation():
        facts = export(model, args.file, **options.given(args, Exporting))
    rows = [
        ("Saved", f"{args.file} ({facts['format']})"),
        ("Size", counted(facts["bytes"], "byte")),
        ("Cost", f"{counted(facts['multiplications'], 'multiplication')} per prediction"),
        *([("Precision", facts["precision"])] if "chips" in facts else []),
        *(("Needs", line) for line in (needs_in_words(facts) if "chips" in facts else ())),
        *(("Note", note) for note in facts["notes"]),
    ]
    return console.Outcome(facts | {"file": args.file}, console.headed(rows))
