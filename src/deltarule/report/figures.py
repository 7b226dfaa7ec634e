"""The pieces of the page. Users' text is only ever in these fields, never inside a picture."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from deltarule.data.schema import Column, Floats
from deltarule.model.spelling import brief, is_duration, is_plain, rounded_duration

BLUE, ORANGE, GREY, INK = "#2b66d9", "#e8710a", "#98a2b3", "#344054"
COLOURS = (
    BLUE,
    ORANGE,
    "#12a06b",
    "#c93a6b",
    "#7c5cd6",
    "#0e9fb8",
    "#a8771a",
    "#e377c2",
    "#6b8e23",
    "#667085",
)


MOST_TARGETS = 3  # with charts of their own
MOST_LINES = 12  # in a listing


class Headline(NamedTuple):
    """The score that stands for an estimate."""

    name: str
    key: str
    written: Callable[[float], str]


class Tile(NamedTuple):
    name: str
    value: str
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class Panel:
    title: str
    note: str = ""
    span: int = 3  # of the page's six columns
    key: Sequence[tuple[str, str]] = ()  # (colour, meaning)


@dataclass(frozen=True, kw_only=True)
class Chart(Panel):
    image: str  # a data: address
    x: str = ""
    y: str = ""


@dataclass(frozen=True, kw_only=True)
class Diagram(Panel):
    image: str
    left: Sequence[str]  # names, evenly spaced down each side
    right: Sequence[str]


class Bar(NamedTuple):
    label: str
    share: float  # of the full length
    text: str


@dataclass(frozen=True, kw_only=True)
class Bars(Panel):
    bars: Sequence[Bar]
    from_zero: bool = True  # otherwise length would mislead, and only the ends are marked


@dataclass(frozen=True, kw_only=True)
class Listing(Panel):
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True, kw_only=True)
class Matrix(Panel):
    labels: Sequence[str]
    counts: Sequence[Sequence[int]]  # [actual][predicted]
    totals: Sequence[int]


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def number(value: float, size: float = 0.0) -> str:
    """With enough digits to show a thousandth of the size, which by default is the value's own."""
    size = size or abs(value) or 1000.0
    if not (math.isfinite(size) and size > 1e-6 and abs(value) < 1e12):
        return ("−" if value < 0 else "") + f"{abs(value):.4g}"
    decimals = max(0, 3 - math.floor(math.log10(size)))
    return f"{value:z{',' if max(abs(value), size) >= 1e4 else ''}.{decimals}f}".replace("-", "−")


def amount(target: Column, value: float, size: float = 0.0) -> str:
    """A prediction or an error, in the target's own notation."""
    if is_duration(target):
        return rounded_duration(target, value, size).replace("-", "−")
    return number(value, size)


def span_of(values: Floats) -> float:
    """From the least to the greatest, missing values aside."""
    return float(np.nan_to_num(np.fmax.reduce(values, axis=None) - np.fmin.reduce(values, axis=None)))


def speller(column: Column, values: Floats) -> Callable[[float], str]:
    """How to write a raw number of this column, given a sample of them."""
    size = span_of(values)
    if not (values % 1 > 0).any():
        size = max(size, 1000.0)

    return lambda value: (
        number(value, size) if is_plain(column) and not math.isnan(value) else brief(column, value)
    )


def bars(labels: Sequence[str], values: Floats, texts: Sequence[str], low: float, high: float) -> list[Bar]:
    shares = np.clip((values - low) / ((high - low) or 1), 0, 1).tolist()
    return [Bar(*bar) for bar in zip(labels, shares, texts, strict=True)]
