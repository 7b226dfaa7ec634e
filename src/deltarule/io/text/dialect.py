"""How a text is cut into cells: its separator, its quotes and its decimal mark."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from deltarule.errors import DataError
from deltarule.io import limits
from deltarule.io.cells import parse_number

SPACE = " "  # any run of spaces and tabs
WHOLE_LINE = "\x1f"  # the separator of a table with one column, since no text holds it
_SEPARATORS = ("\t", ";", ",", "|", SPACE)  # the first of equals wins
_COMMENT = re.compile(r"\s*(#(?![A-Z/0]+[!?]|N/A)|//|%|```)")


class Record(NamedTuple):
    line: int
    cells: list[str]


class Dialect(NamedTuple):
    separator: str
    decimal: str | None  # None where nothing shows it
    fields: int  # in a usual row
    labelled: bool = False  # whether the first column is text

    def skips(self, cells: Sequence[str]) -> bool:
        """Whether a record is a comment that does not fit the table, as "#12,red,3" and "#2,," do."""
        if not (mark := _COMMENT.match(cells[0])):
            return False
        if len(cells) != self.fields or mark[1] == "```":
            return True
        rest = cells[0][mark.end() :]
        if self.separator == SPACE:
            return not (rest and self.labelled)
        prose = bool(re.match(r" +[^\W\d]", rest))
        return prose and (filled_count(cells) == 1 or (self.fields == 2 and cells[1].startswith(" ")))


class BrokenQuote(Exception):
    """A quoted cell that starts on this line never ends properly."""

    def __init__(self, line: int, *, at_end: bool) -> None:
        self.line = line
        self.at_end = at_end  # the lines ran out, so later ones may yet close it

    def error(self, label: str) -> DataError:
        return DataError(
            f"{label}, line {self.line}: a quote opens here and is not closed where its cell ends"
        )


def is_comment(text: str) -> bool:
    return _COMMENT.match(text) is not None


def records(lines: Sequence[str], separator: str, first_line: int = 1) -> Iterator[Record]:
    """The records that are not empty. One may span lines, inside quotes."""
    done = 0
    while done < len(lines):
        start, text = done, lines[done]
        done += 1
        if '"' not in text or text.startswith("# "):
            cells = text.split(None if separator == SPACE else separator, limits.COLUMNS)
        else:
            following = (_spaced(lines[i], separator) + "\n" for i in range(start, len(lines)))
            csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
            reader = csv.reader(chain(following, "\n"), delimiter=separator, skipinitialspace=True)
            try:
                cells = next(reader)
                done = start + reader.line_num
                if done > len(lines):
                    raise BrokenQuote(first_line + start, at_end=True)
                if reader.line_num > 1:  # two stray quotes must not swallow the rows between them
                    spanned = [_spaced(line, separator) + "\n" for line in lines[start:done]]
                    next(csv.reader(spanned, delimiter=separator, skipinitialspace=True, strict=True))
            except csv.Error:
                raise BrokenQuote(first_line + start, at_end=False) from None
        if any(map(str.strip, cells)) or text == '""':  # which is one column's missing value
            yield Record(first_line + start, cells)


def leading_records(
    lines: Sequence[str], separator: str, first_line: int = 1
) -> tuple[list[Record], BrokenQuote | None]:
    """The records before any broken quote, and that quote."""
    found: list[Record] = []
    try:
        found.extend(records(lines, separator, first_line))
    except BrokenQuote as broken:
        return found, broken
    return found, None


def _spaced(line: str, separator: str) -> str:
    return line.replace("\t", " ").strip() if separator == SPACE else line


def filled_count(cells: Sequence[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def filled_width(cells: Sequence[str]) -> int:
    """How many cells there are up to the last that is not blank."""
    return next((len(cells) - j for j, cell in enumerate(reversed(cells)) if cell.strip()), 0)


def commonest_length(rows: Sequence[Sequence[str]]) -> int:
    """Of equally common lengths, the one met last, since titles come first."""
    return Counter(map(len, reversed(rows))).most_common(1)[0][0]


def find_separator(lines: Sequence[str]) -> str:
    """The separator that gives rows of one length, with the most numbers in them."""

    def merit(separator: str) -> float:
        rows = [cells for _, cells in leading_records(lines, separator)[0] if not is_comment(cells[0])][-40:]
        if not rows or (length := commonest_length(rows)) == 1:
            return 0.01 if separator == SPACE else 0
        regular = [row[:50] for row in rows if len(row) == length]
        words = [[cell for cell in row if cell and not is_number(cell)] for row in regular]
        # Spaces are also found inside the cells of other tables, whose every line has their separator.
        if separator == SPACE and any(
            sum(mark in "".join(row) for row in words) > 0.9 * len(words) for mark in ",;|"
        ):
            return 0.01
        if separator == SPACE and all(words) and min(tabs[-40:]) == max(tabs[-40:]) > 0:
            return 0.01
        if separator == "," and _are_cut_at_decimals(regular):
            return 0.01
        return len(regular) / len(rows) + 1 - sum(map(len, words)) / sum(map(len, regular))

    text, tabs = "".join(lines), [line.strip(" ").count("\t") for line in lines if line.strip()]
    present = [separator for separator in _SEPARATORS if separator in text or separator == SPACE]
    return max(present, key=merit) if len(present) > 1 else SPACE


def _are_cut_at_decimals(rows: Sequence[Sequence[str]]) -> bool:
    """Whether every comma stood between digits, in lines that all have another separator."""
    lines = [",".join(row) for row in rows]
    other = any(all(mark in line for line in lines) for mark in ";\t|")
    return other and not any(re.search(r"(?<!\d),|,(?!\d)", line) for line in lines)


def is_number(cell: str) -> bool:
    return parse_number(cell) is not None or parse_number(cell, ",") is not None
