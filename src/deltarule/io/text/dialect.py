"""How a text is cut into cells: its separator, its quotes and its decimal mark."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from deltarule.errors import DataError
from deltarule.io import limits
from deltarule.io.cells import parse_number
from deltarule.io.text.quotes import quoting

SPACE = " "  # any run of spaces and tabs
WHOLE_LINE = "\x1f"  # the separator of a table with one column, since no text holds it
_SEPARATORS = ("\t", ";", ",", "|", SPACE)  # the first of equals wins
_COMMENT = re.compile(r"\s*(#(?![A-Z/0]+[!?]|N/A)|//|%|```)")
_QUOTED_CELL = re.compile(r'(?<![^\t;,| \n])"((?:[^"]++|"")*+)"(?![^\t;,| \n])')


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
            cells, done = _quoted_record(lines, start, separator, first_line)
        if any(map(str.strip, cells)) or text == '""':  # which is one column's missing value
            yield Record(first_line + start, cells)


def _quoted_record(
    lines: Sequence[str], start: int, separator: str, first_line: int
) -> tuple[list[str], int]:
    """The cells of the record that starts at this index, and the index after its last line."""
    quotes, spanned = quoting(separator), [_spaced(lines[start], separator)]
    is_open = quotes.ends_open(spanned[0])
    while is_open:
        if start + len(spanned) == len(lines):
            raise BrokenQuote(first_line + start, at_end=True)
        spanned.append(_spaced(lines[start + len(spanned)], separator))
        is_open = quotes.ends_open('"' + spanned[-1])
    record = "\n".join(spanned)
    if len(spanned) > 1 and not quotes.is_exact(record):  # two stray quotes must not swallow the rows between
        raise BrokenQuote(first_line + start, at_end=False)
    return quotes.cells(record), start + len(spanned)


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
        if separator == SPACE and all(words) and _are_tabbed(lines):
            return 0.01
        if separator == "," and _are_cut_at_decimals(regular):
            return 0.01
        return len(regular) / len(rows) + 1 - sum(map(len, words)) / sum(map(len, regular))

    lines = _QUOTED_CELL.sub(_without_separators, "\n".join(lines)).split("\n")
    text = "".join(lines)
    present = [separator for separator in _SEPARATORS if separator in text or separator == SPACE]
    return max(present, key=merit) if len(present) > 1 else SPACE


def _are_tabbed(lines: Sequence[str]) -> bool:
    """Whether the lines have as many tabs as each other, but for a few such as titles."""
    tabs = [line.strip(" ").count("\t") for line in lines if line.strip()][-40:]
    usual, agreeing = Counter(tabs).most_common(1)[0]
    return usual > 0 and agreeing > 0.75 * len(tabs)


def _without_separators(quoted: re.Match[str]) -> str:
    """What is inside quotes is no evidence for any separator."""
    return quoted[0] if is_number(quoted[1]) else re.sub(r"[\t;,| \n]", "_", quoted[0])


def _are_cut_at_decimals(rows: Sequence[Sequence[str]]) -> bool:
    """Whether every comma stood between digits, in lines that all have another separator."""
    lines = [",".join(row) for row in rows]
    other = any(all(mark in line for line in lines) for mark in ";\t|")
    return other and not any(re.search(r"(?<!\d),|,(?!\d)", line) for line in lines)


def is_number(cell: str) -> bool:
    return parse_number(cell) is not None or parse_number(cell, ",") is not None
