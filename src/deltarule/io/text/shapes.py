"""How a free stream of numbers divides into patterns, judged from its first lines."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarule.errors import DataError
from deltarule.io.table import Hints, Lines
from deltarule.io.text.gap import after_gap, written_lines
from deltarule.io.text.lines import Chunk
from deltarule.io.text.tokens import Tokens
from deltarule.settings.reading import Reading

_LINES_JUDGED = 2000


class Shape(NamedTuple):
    width: int  # numbers in a pattern
    outputs: int | None = None
    lines: tuple[int, ...] = ()  # the lengths of a usual pattern's lines, if the file is regular
    promised: int | None = None  # patterns, according to FANN's first line
    notes: tuple[str, ...] = ()


def straddling(lengths: Lines, width: int) -> NDArray[np.bool_]:
    """Which lines hold parts of two patterns."""
    offsets = (np.cumsum(lengths) - lengths) % width
    crosses: NDArray[np.bool_] = (offsets + lengths > width) & ((offsets > 0) | (lengths % width > 0))
    return crosses


def find_shape(label: str, head: Chunk, whole: bool, hints: Hints, reading: Reading) -> Shape:
    tokens = Tokens(head)
    lengths: list[int] = tokens.lengths[:_LINES_JUDGED].tolist()
    if not lengths:
        raise DataError(f"{label} holds no data")
    total = tokens.count if whole else None
    written = written_lines(head)
    if counts := _fann_counts(label, written[0], lengths, total):
        shape = _for_fann(label, counts, hints)
        if set(lengths) == {3}:
            shape = shape._replace(notes=("the first line was read as FANN's counts, not as a pattern",))
        return shape if reading.free_stream else shape._replace(lines=_usual_lines(lengths[1:], shape.width))
    uniform = len(set(lengths)) == 1 and len(lengths) > 1 and not reading.free_stream
    if hints.names and uniform:
        shape = Shape(lengths[0])  # the model came from a table, so this is one
    elif hints.width:
        paragraphs = tokens.before[tokens.paragraphs].tolist()
        shape = _for_model(hints, lengths, total, after_gap(written), paragraphs)
    elif hints.ends and not hints.needs_targets:
        shape = Shape(hints.ends[0])
    elif hints.ends and uniform and lengths[0] == hints.ends[0] + 1:
        shape = Shape(lengths[0])  # one column of class codes may stand for several outputs
    elif hints.ends:
        shape = Shape(sum(hints.ends), hints.ends[1])
    else:
        shape = _from_lines(lengths, written)._replace(notes=_doubts(tokens))
        return shape if reading.free_stream else shape._replace(lines=shape.lines or (shape.width,))
    if reading.free_stream:
        return shape

    usual = _usual_lines(lengths, shape.width)
    length, count = Counter(lengths).most_common(1)[0]
    wrapped = count == len(lengths) - 1 and lengths[-1] < length and whole and not tokens.count % shape.width
    if not usual and count > max(1, 0.9 * len(lengths)) and not wrapped:
        raise DataError(
            f"{label} has {length} numbers on a line, but a pattern for this network has {shape.width}; "
            "if patterns do run on from line to line, give --free-stream"
        )
    if uniform and length > shape.width and usual:
        shape = shape._replace(
            notes=(*shape.notes, f"each line was read as {length // shape.width} patterns")
        )
    return shape._replace(lines=usual)


def _fann_counts(label: str, first: bytes, lengths: list[int], total: int | None) -> tuple[int, ...] | None:
    """Patterns, inputs and outputs, if the lines below bear the first line out."""
    if not re.fullmatch(rb"\s*[1-9]\d{0,11}\s+[1-9]\d{0,8}\s+\d{1,9}\s*", first):
        return None
    patterns, inputs, outputs = counts = tuple(map(int, first.split()))
    adds_up = total == 3 + patterns * (inputs + outputs)
    # Two patterns' lines, since one pattern's may be those of a file that merely starts with 1 2 3.
    laid_out = lengths[1:5] in ([inputs, outputs] * 2, [inputs + outputs] * max(1, len(lengths[1:5])))
    if set(lengths[:9]) == {3} and not label.lower().removesuffix(".gz").endswith((".train", ".test")):
        return counts if adds_up and laid_out and outputs else None  # it may be a row like the others
    return counts if adds_up or laid_out else None


def _for_fann(label: str, counts: tuple[int, ...], hints: Hints) -> Shape:
    patterns, inputs, outputs = counts
    if hints.width and (inputs not in hints.widths[:-1] or outputs not in (0, hints.outputs)):
        raise DataError(
            f"{label} has {inputs} inputs and {outputs} outputs, "
            f"but the model has {hints.inputs} and {hints.outputs}"
        )
    return Shape(inputs + outputs, outputs or None, promised=patterns)


def _for_model(
    hints: Hints,
    lengths: list[int],
    total: int | None,
    gap: int | None,
    paragraphs: list[int],  # how many numbers come before each blank line
) -> Shape:
    """Inputs alone, as in the book, unless the layout says that the targets are there."""
    if hints.needs_targets:
        lacking = set(lengths) == {hints.width - hints.outputs} != {1}
        return Shape(lengths[0] if lacking else hints.width)

    def merit(width: int) -> tuple[bool, ...]:
        usual = _usual_lines(lengths, width)
        return (
            3 * lengths.count(width) >= 2 * len(lengths),
            bool(usual),
            len(set(usual)) > 1,
            total is None or total % width == 0,
            width == hints.width and gap == hints.outputs,
            all(before % width == 0 for before in paragraphs),
        )

    best = max(hints.widths, key=merit)
    if best != hints.width and merit(best) == merit(hints.width):
        note = f"the numbers were read as inputs alone, {best} to a pattern; if there are targets too"
        return Shape(best, notes=(f"{note}, write each pattern on a line of its own",))
    return Shape(best)


def _from_lines(lengths: list[int], written: Sequence[bytes]) -> Shape:
    """A pattern to a line, or to a repeating run of equal lines and then one that holds the targets."""
    period = next((i + 1 for i, length in enumerate(lengths) if length != lengths[0]), 1)
    run = lengths[:period]
    if period > 1 and lengths[period : 2 * period] == run:
        return Shape(sum(run), after_gap(written[period - 1 :: period]) or run[-1], tuple(run))
    return Shape(Counter(lengths).most_common(1)[0][0], after_gap(written))


def _doubts(tokens: Tokens) -> tuple[str, ...]:
    """A note where the lines are taken for patterns, although the layout hints at something else."""
    heights = set(np.diff([*tokens.paragraphs, len(tokens.lines)]).tolist())
    blocks = len(tokens.paragraphs) > 1 and len(heights) == 1 and heights != {1}
    if len(tokens.lines) == 1 or (blocks and len(set(tokens.lengths.tolist())) == 1):
        return ("a line was read as one pattern; if it is more or less than that, give --layers",)
    return ()


def _usual_lines(lengths: list[int], width: int) -> tuple[int, ...]:
    """The lengths of the lines that hold a pattern, or several whole ones, if most are written alike."""
    totals = list(accumulate(lengths, initial=0))
    line_after = {total: i for i, total in enumerate(totals)}
    runs: list[tuple[int, ...]] = []
    start = 0
    while start < len(lengths):
        end = start + 1 if lengths[start] % width == 0 else line_after.get(totals[start] + width)
        if end:
            runs.append(tuple(lengths[start:end]))
        start = end or start + 1
    if not runs:
        return (lengths[0],) if len(set(lengths)) == 1 and width % lengths[0] == 0 else ()
    # After a faulty line the runs may start mid-pattern, so their order is ignored.
    run, count = Counter(tuple(sorted(run)) for run in runs).most_common(1)[0]
    return run if 2 * count * sum(run) >= totals[-1] and (count > 1 or len(runs) == 1) else ()
