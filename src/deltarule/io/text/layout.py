"""Where a table starts in a text, how it is written, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from deltarule.errors import DataError
from deltarule.io import limits
from deltarule.io.cells import folded, is_missing, missing_markers, tidy
from deltarule.io.table import Hints
from deltarule.io.text.decimal_mark import find_decimal
from deltarule.io.text.dialect import (
    SPACE,
    WHOLE_LINE,
    Dialect,
    Record,
    commonest_length,
    filled_count,
    filled_width,
    find_separator,
    is_comment,
    is_number,
    leading_records,
)
from deltarule.io.text.header import Head
from deltarule.io.text.lines import Text
from deltarule.io.totals import is_headed_as_total
from deltarule.settings.reading import Reading

_FEWEST_LINES, _MOST_LINES = 8, 1000
_ENOUGH_LETTERS = 40_000
_SEVERAL_NUMBERS = re.compile(r"[-+]?[\d.]+([ ,;|]++[-+]?[\d.]*+)++")


@dataclass
class Layout:
    dialect: Dialect
    width: int  # the dialect's fields, less any that are empty at the end of every row
    names: list[str] | None
    header_line: int | None
    rows: list[Record]  # the first rows of data
    plain: set[int]  # the columns that look like numbers, with no units
    has_text: bool  # some column looks like categories
    skipped: list[str]  # a note of any titles
    unsplit: dict[int, Record] = field(default_factory=dict)  # by column, a row whose cell is several numbers


def find_layout(text: Text, reading: Reading, hints: Hints) -> Layout:
    """Infer what the options leave open."""
    dialect, found = _first_records(text, reading, hints)
    layout = find_table(text.label, found, dialect, reading, hints)
    if not (layout.names or reading.separator or hints.has_text):
        layout.unsplit = _unsplit_columns(layout.rows, missing_markers(reading.missing))
    return layout


def first_texts(layout: Layout, column: int) -> list[str]:
    """The first cells of a column, without what may be its total."""
    rows = layout.rows[: -1 if is_headed_as_total(layout.rows[-1].cells) else None]
    return [cells[column] for _, cells in rows if len(cells) >= layout.width]


def find_table(label: str, found: list[Record], dialect: Dialect, reading: Reading, hints: Hints) -> Layout:
    """From the first records of a text or a sheet."""
    records = [record for record in found if not dialect.skips(record.cells)]
    if not records:
        raise DataError(f"{label} holds no data")
    head = Head(records, dialect, missing_markers(reading.missing), hints)
    header, start = head.split(None if reading.header and records[0] is not found[0] else reading.header)
    if header is None and reading.header:  # as NumPy writes it, after a #
        records.insert(start, found[max(0, found.index(records[start]) - 1)])
        head, header, start = (
            Head(records, dialect, missing_markers(reading.missing), hints),
            start,
            start + 1,
        )
    rows = records[start:]
    if not rows:
        raise DataError(f"{label} has a header but no rows of data")
    if header is None and start and dialect.separator != SPACE and filled_count(records[start - 1].cells) > 1:
        line, cells = records[start - 1]
        raise DataError(
            f"{label}, line {line}: {len(cells)} names, but line {rows[0].line} has "
            f"{len(rows[0].cells)} values; if it is a title, give --skip {line}"
        )

    names = [] if header is None else head.names(header)
    dialect = dialect._replace(fields=max(dialect.fields, filled_width(names)))
    regular = [cells for _, cells in rows if len(cells) == dialect.fields]
    width = max(map(filled_width, [names, *regular])) or dialect.fields
    if not names:  # a new file's last input may be blank throughout
        width = max(width, min(dialect.fields, hints.inputs))
    tallies = map(head.tally, zip(*(cells[:1000] for cells in regular[:60]), strict=True))
    has_text = any(2 * words > numbers and words > 1 for numbers, words in tallies)
    skipped = [line for i, (line, _) in enumerate(records[:start]) if i != header]
    padded = (names + [""] * width)[:width] if names else None
    header_line = None if header is None else records[header].line
    return Layout(dialect, width, padded, header_line, rows, head.plain, has_text, _skipped_note(skipped))


def _first_records(text: Text, reading: Reading, hints: Hints) -> tuple[Dialect, list[Record]]:
    text.skip_to((reading.skip or 0) + 1)
    head, whole = text.head()
    while head.data.isspace() and not whole:
        text.skip_to(head.line + head.lines)
        head, whole = text.head()
    separator = reading.separator
    if hint := re.match(rb'"?sep=([,;|\t])"?[,;\t]*\n', head.data):  # Excel's own first line
        separator = separator or hint[1].decode()
        text.skip_to(head.line + 1)
        head, _ = text.head()
    content = head.data.decode()
    lines = _first_lines(content)
    if b"\0\0" in head.data[:1000].rstrip(b"\0\n"):
        raise DataError(f"{text.label} is not text, a workbook or Parquet")
    alone = (
        hints.inputs == 1
        and hints.names
        and folded(tidy(content.partition("\n")[0].strip('"'))) == folded(hints.names[0])
    )
    separator = separator or (WHOLE_LINE if alone else find_separator(lines))
    found, broken = leading_records(lines, separator, head.line)
    if broken and len(found) < 2:
        raise broken.error(text.label)
    if not found:
        raise DataError(f"{text.label} holds no data")

    plain = [cells for _, cells in found if not is_comment(cells[0])] or [found[-1].cells]
    fields = commonest_length(plain)
    filled, agreeing = Counter(map(filled_count, plain)).most_common(1)[0]
    if separator == "\t" and agreeing > sum(len(cells) == fields for cells in plain):  # tabs line it up
        fields, found = filled, [Record(line, list(filter(str.strip, cells))) for line, cells in found]
    if separator == SPACE:
        found = [_with_spaced_names(record, lines[record.line - head.line], fields) for record in found]
    if fields > limits.COLUMNS and separator != SPACE:
        raise DataError(f"{text.label} has over {limits.COLUMNS:,} columns, which is the limit")
    decimal = reading.decimal or find_decimal(content, separator, text.label, hints.decimal)
    firsts = [cells[0] for _, cells in found if len(cells) == fields and not is_comment(cells[0])]
    labelled = 2 * sum(map(is_number, firsts)) < max(len(firsts), 1)
    return Dialect(separator, decimal, fields, labelled), found


def _unsplit_columns(rows: list[Record], missing: frozenset[str]) -> dict[int, Record]:
    """Where a file of numbers alone mixes its separators, as in "0 1, 1"."""
    unsplit: dict[int, Record] = {}
    for row in rows:
        for j, cell in enumerate(row.cells):
            if cell.endswith(",") or not (is_number(cell) or is_missing(cell, missing)):
                if not _SEVERAL_NUMBERS.fullmatch(cell.strip()):
                    return {}
                unsplit.setdefault(j, row)
    return unsplit


def _with_spaced_names(record: Record, line: str, fields: int) -> Record:
    """Names that hold spaces can be told apart where wider gaps line the columns up."""
    if fields < len(record.cells) < 10 * fields and fields > 1 and record.cells[0][:1].isalpha():
        names = re.split(r"\s{2,}|\t", line.strip())
        return Record(record.line, names) if len(names) == fields else record
    return record


def _first_lines(content: str) -> list[str]:
    """Any number of comments and empty lines, then enough others to judge by."""
    preamble = re.match(r"(?:[ \t,;]*(?:# .*)?\n)*+", content)
    start = preamble.end() if preamble else 0
    count = min(max(content.count("\n", start, start + _ENOUGH_LETTERS), _FEWEST_LINES), _MOST_LINES)
    return content.split("\n", content.count("\n", 0, start) + count)[:-1]


def _skipped_note(lines: Sequence[int]) -> list[str]:
    if len(lines) > 1:
        return [f"{len(lines)} lines from {lines[0]} to {lines[-1]} were skipped, as titles or units"]
    return [f"line {line} was skipped, as a title or units" for line in lines]
