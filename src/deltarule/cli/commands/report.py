"""`deltarule report`."""

import argparse

from deltarule.cli import console, options

REPORT_FILE = "report.html"


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [DATA] [options]"
    parser.add_argument(
        "data", nargs="?", metavar="DATA", help="rows to judge the model on (default: its training file)"
    )
    parser.add_argument(
        "--output", default=REPORT_FILE, metavar="PATH", help=f"the page (default: {REPORT_FILE})"
    )
    options.add_reading(parser)


def run(args: argparse.Namespace) -> console.Outcome:
    reading = options.reading(args)
    from deltarule.api import load
    from deltarule.formats.overwriting import check_writable
    from deltarule.report import write_report

    model = load(args.model)
    check_writable(args.output, [args.model])
    with console.announcing_compilation():
        facts = write_report(model, args.data, args.output, reading=reading)
    for warning in facts["warnings"]:
        console.warn(warning)
    rows = [("Rows", f"{facts['patterns']:,} of {facts['data']}")] if facts["data"] else []
    return console.Outcome(facts, console.headed([*rows, ("Saved", f"the report in {args.output}")]))
