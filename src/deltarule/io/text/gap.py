"""The book's wide gap between inputs and targets, told from the padding that lines columns up."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

import numpy as np

from deltarule.io.text.lines import Chunk

_LETTERS_JUDGED = 2**20  # of one line
_WRITTEN = re.compile(rb"^[^\n!-\xff]*+[!-\xff].*", re.MULTILINE)


def written_lines(head: Chunk) -> list[bytes]:
    """The first lines that are not blank."""
    return [line[0][:_LETTERS_JUDGED] for line in islice(_WRITTEN.finditer(head.data), 400)]


def after_gap(lines: Sequence[bytes], header: bytes = b"") -> int | None:
    """How many numbers follow the gap, if nearly every line has one in the same place."""
    lines = [line.replace(b"\t", b"    ") for line in lines[:50]]
    # Where columns are lined up, a gap counts only as far as no line, nor the header, reaches into it.
    # Programs that print tables set some names two spaces apart.
    for group, least in ([header, *lines], 3 if header else 2), (lines, 2):
        if len((overlaid := _overlaid(group)).split()) == max(len(line.split()) for line in lines):
            return None if _has_equal_fields(overlaid) else _after_gap(overlaid, least)
    place, count = Counter(map(_after_gap, lines)).most_common(1)[0]
    return place if count >= 0.9 * len(lines) else None


def _after_gap(line: bytes, least: int = 2) -> int | None:
    gaps = list(map(len, re.findall(rb"\s+", line.strip())))
    if len(gaps) < 2:
        return None
    *_, second, widest = sorted(gaps)
    return (
        len(gaps) - gaps.index(widest)
        if second - min(gaps) <= 1 and widest >= max(least, 2 * second)
        else None
    )


def _overlaid(lines: Sequence[bytes]) -> bytes:
    """A line with a space only where all of these have one."""
    ink = np.full(max(map(len, lines)), ord(" "), np.uint8)
    for line in lines:
        np.maximum(ink[: len(line)], np.frombuffer(line, np.uint8), out=ink[: len(line)])
    return ink.tobytes()


def _has_equal_fields(line: bytes) -> bool:
    """As a format such as %8g writes them, which puts a wide gap beside every short number."""
    spans = np.array([word.span() for word in re.finditer(rb"\S+", line)])
    return any(len(set(np.diff(edges))) == 1 for edges in spans.T)
