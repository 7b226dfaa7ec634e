"""Options for the answers to new rows."""

from dataclasses import dataclass

from deltarule.settings.option import Options, number, option, switch

USUAL_LEVEL = 0.9


@dataclass(frozen=True, kw_only=True)
class Answering(Options):
    interval: float | None = option(
        number(0, 1, above=True), "add a low and a high that hold this share of targets, such as 0.9", "LEVEL"
    )
    threshold: float | None = option(
        number(0, 1, above=True), "of two classes, answer the rarer from this probability up", "P"
    )
    explain: bool = option(
        switch, "add each row's three weightiest inputs, with their amounts", default=False
    )
