"""Options that say how a table is written, and what its columns are for."""

from dataclasses import dataclass

from deltarule.settings.option import Options, list_of, one_of, option, whole


@dataclass(frozen=True, kw_only=True)
class Reading(Options):
    """Overrides for what the reader infers. Every command that reads data takes them."""

    skip: int | None = option(whole(0), "lines to skip before the table", "N")


@dataclass(frozen=True, kw_only=True)
class Roles(Options):
    """What the columns of a training table are for."""

    target: tuple[str, ...] | None = option(
        list_of(str), "target columns, by name or position from 1 (default: the last)", "A,B"
    )
    outputs: int | None = option(whole(1), "the last N columns are the targets", "N")
    ignore: tuple[str, ...] | None = option(list_of(str), "columns to leave out", "A,B")
    weight: str | None = option(str, "the column that holds each row's weight", "COLUMN")
    task: str | None = option(
        one_of("classify", "regress"), "the kind of answer (default: from the targets)", "classify|regress"
    )
