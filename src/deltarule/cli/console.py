"""Everything that reaches the terminal passes through here, so no control character does."""

import json
import math
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple, TextIO

from deltarule.settings.wording import encodable, printable


class Outcome(NamedTuple):
    """What a command has to say."""

    facts: dict[str, Any]  # for --json
    lines: Iterable[str]  # for people
    interrupted: bool = False


def show(outcome: Outcome, *, as_json: bool) -> None:
    write(sys.stdout, [json.dumps(_plain(outcome.facts), allow_nan=False)] if as_json else outcome.lines)


def tell(message: str) -> None:
    with suppress(OSError):  # there is nowhere left to say so
        write(sys.stderr, [message])


def warn(message: object) -> None:
    tell(f"deltarule: warning: {message}")


def write(stream: TextIO | None, lines: Iterable[str], end: str = "\n") -> None:
    if stream is None:  # closed by whoever started us
        return
    encoding = stream.encoding or "utf-8"
    for line in lines:
        stream.write(printable(line).encode(encoding, "backslashreplace").decode(encoding) + end)
    stream.flush()


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """If anything within has to be compiled, say so, and compile the rest too, so that it happens once."""
    from deltarule.engine.simd.compiler import on_compiling

    def begin() -> None:
        from deltarule.cli.warm_up import helper

        tell("Compiling for this processor. It takes about ten seconds, once.")
        stack.enter_context(helper())

    with ExitStack() as stack:
        with on_compiling(begin) as compiled:
            yield
        if compiled():
            from deltarule.cli.warm_up import compile_everything

            compile_everything()


def headed(rows: Iterable[tuple[str, str]]) -> list[str]:
    """Headings down the left, and their text beside them, wrapped to suit a terminal."""
    rows = list(rows)
    margin = max(len(heading) for heading, _ in rows) + 2
    room = (
        max(30, shutil.get_terminal_size().columns - margin - 1) if is_terminal(sys.stdout) else sys.maxsize
    )
    lines, last = [], ""
    for heading, text in rows:
        for line in textwrap.wrap(printable(text), room, break_long_words=False, break_on_hyphens=False):
            lines.append(("" if heading == last else heading).ljust(margin) + line)
            last = heading
    return lines


def table(rows: Iterable[Sequence[object]], indent: str = "  ") -> list[str]:
    """Aligned columns: the first to the left, the rest to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        (
            indent + "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)])
        ).rstrip()
        for row in cells
    ]


def _plain(value: Any) -> Any:
    """As strict JSON has it: lists for arrays, and null for a number that is not finite."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str):
        return encodable(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
