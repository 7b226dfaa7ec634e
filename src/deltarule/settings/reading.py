"""Options that say how a table is written, and what its columns are for."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from deltarule.settings.option import Options, list_of, one_of, option, switch, whole

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
_DECIMALS = {"point": ".", ".": ".", "comma": ",", ",": ","}


def _separator(value: Any) -> str:
    mark = _SEPARATORS.get(str(value), str(value))
    if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0':
        raise ValueError("comma, semicolon, tab, space or one punctuation mark")
    return mark


def _decimal(value: Any) -> str:
    if str(value) not in _DECIMALS:
        raise ValueError("point or comma")
    return _DECIMALS[str(value)]


def _column(value: Any) -> str | int:
    """A whole number stays one, since it may be a frame's own label for a column."""
    return int(value) if isinstance(value, Integral) else str(value)


def _encoding(value: Any) -> str:
    try:
        "text".encode(value)
    except LookupError, TypeError, ValueError:
        raise ValueError("the name of a text encoding, such as cp1251 or shift_jis") from None
    return str(value)


@dataclass(frozen=True, kw_only=True)
class Reading(Options):
    """Overrides for what the reader infers. Every command that reads data takes them."""

    skip: int | None = option(whole(0, 2**31), "lines to skip before the table", "N")
    header: bool | None = option(switch, "whether the first row names the columns")
    separator: str | None = option(_separator, "comma, semicolon, tab, space or another mark", "MARK")
    decimal: str | None = option(_decimal, "the decimal mark", "point|comma")
    date_order: str | None = option(
        one_of("dmy", "mdy", "ymd"),
        "the order of day, month and year in a date such as 01/02/03",
        "dmy|mdy|ymd",
    )
    encoding: str | None = option(_encoding, "the text's encoding, if not Unicode or Windows-1252", "NAME")
    sheet: str | None = option(str, "a workbook's sheet, by name or position from 1", "SHEET")
    missing: tuple[str, ...] | None = option(list_of(str), "more words or numbers that mean missing", "A,B")
    free_stream: bool | None = option(switch, "let a pattern file's lines break anywhere, unchecked")
    memory: int = option(whole(0), "megabytes of rows to hold before using a temporary file", "MB", 64)

    def also_missing(self, markers: tuple[str, ...]) -> Reading:
        """With a model's markers of missing values before these."""
        return (
            replace(self, missing=tuple(dict.fromkeys(markers + (self.missing or ())))) if markers else self
        )


@dataclass(frozen=True, kw_only=True)
class Roles(Options):
    """What the columns of a training table are for."""

    target: tuple[str | int, ...] | None = option(
        list_of(_column), "target columns, by name or position from 1 (default: the last)", "A,B"
    )
    outputs: int | None = option(whole(1), "the last N columns are the targets", "N")
    ignore: tuple[str | int, ...] | None = option(list_of(_column, 0), "columns to leave out", "A,B")
    categorical: tuple[str | int, ...] | None = option(
        list_of(_column, 0), "input columns that hold categories, even where they look like numbers", "A,B"
    )
    all_columns: bool | None = option(switch, "keep the columns that look like row numbers or identifiers")
    weight: str | int | None = option(_column, "the column that holds each row's weight", "COLUMN")
    time: str | int | None = option(
        _column, "the rows are ordered by this column: validate, stop and estimate on the latest", "COLUMN"
    )
    group: str | int | None = option(
        _column, "rows that share a value here stay on one side of every split; it is not an input", "COLUMN"
    )
    task: str | None = option(
        one_of("classify", "regress"), "the kind of answer (default: from the targets)", "classify|regress"
    )
