"""Random tables, with every kind of column and of dirt, and with the value that each cell stands for."""

import csv
import datetime as dt
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

EPOCH = dt.datetime(1970, 1, 1)
TOWNS = ["Leeds", "Poole", "São Tomé", 'O"Hare', "=SUM(A1)", "a*/b", "<b>x</b>", "東京", "None", "St. Ives"]
WORDS = ["fine", "pôor", "late", "cheap", "broken", "猫", "rather", "good", "parcel", "again"]
SPACES = [" ", " ", "  ", "\u00a0", "\n"]


def clock(seconds):
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def continental(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


def abbreviated(count):
    return f"{count / 1e6:.2f}M" if count >= 1e6 else f"{count / 1e3:.0f}K"


def on_day(pattern, first=18_000, days=2000):
    return (lambda u: 86_400 * (first + round(days * u))), lambda s: f"{EPOCH + dt.timedelta(0, s):{pattern}}"


def at_minute(pattern):
    return (lambda u: 60 * round(27e6 + 1e6 * u)), lambda s: f"{EPOCH + dt.timedelta(0, s):{pattern}}"


# From a fraction to a value, and from that to a cell.
QUANTITIES = {
    "plain": (lambda u: round(20 * u - 5, 3), str),
    "whole": (lambda u: round(500 * u), str),
    "tiny": (lambda u: round(1000 * u + 1) * 1e-9, lambda x: f"{x:.4e}"),
    "dollars": (lambda u: round(9000 * u - 2000, 2), lambda x: f"${x:,.2f}" if x >= 0 else f"(${-x:,.2f})"),
    "euros": (lambda u: round(9000 * u, 2), lambda x: f"{continental(x)} €"),
    "francs": (lambda u: round(9000 * u), lambda x: f"CHF {x:,}.-".replace(",", "'")),
    "percent": (lambda u: round(u, 3), lambda x: f"{100 * x:.1f}%"),
    "volume": (lambda u: 1e4 * round(1 + 300 * u), abbreviated),
    "engine": (lambda u: round(900 + 2000 * u), lambda x: f"{x} CC"),
    "stay": (lambda u: round(300_000 * u), clock),
    "lap": (lambda u: round(70 + 40 * u, 2), lambda x: f"{x // 60:.0f}:{x % 60:05.2f}"),
}
DATES = {
    "iso": on_day("%Y-%m-%d"),
    "british": on_day("%d/%m/%Y"),
    "american": on_day("%m/%d/%y"),
    "worded": on_day("%b %d, %Y"),
    "compact": at_minute("%Y%m%dT%H%M%S"),
    "offset": at_minute("%Y-%m-%dT%H:%M:%S+01:00"),
    "utc": at_minute("%Y-%m-%d %H:%M UTC"),
    "opens": (lambda u: 60 * round(1439 * u), lambda s: clock(s)[:-3]),
    "timestamp": (lambda u: round(1.6e9 + 1e8 * u), str),
}
LABELS = {
    "town": lambda u: TOWNS[int(len(TOWNS) * u)],
    "shop": lambda u: f"s{int(45 * u)}",
    "zip": lambda u: f"{2100 + 37 * int(6 * u):05}",
}
KINDS = [*QUANTITIES, *DATES, *LABELS, "remark"]
TARGETS = ["plain", "dollars", "stay", "percent", "town", "flags"]


@dataclass
class Drawn:
    cells: dict  # by the column's name
    values: dict  # of the ordered inputs: a number, NaN where missing, or a recurring word
    targets: list

    def write(self, path, separator=","):
        with Path(path).open("w", newline="", encoding="utf-8") as file:
            rows = zip(*self.cells.values(), strict=True)
            csv.writer(file, delimiter=separator).writerows([self.cells, *rows])


def draw(seed, rows=150):
    """Six seeds in a row use every kind of input and of target."""
    rng = np.random.default_rng(seed)
    kinds = np.random.default_rng(seed // len(TARGETS)).permutation(KINDS)[
        seed % len(TARGETS) :: len(TARGETS)
    ]
    table, signal = Drawn({}, {}, []), rng.normal(0, 0.1, rows)
    for kind in kinds.tolist():
        fractions = rng.random(rows)
        signal += fractions * rng.normal()
        if kind in LABELS:
            table.cells[kind] = dirty_labels(list(map(LABELS[kind], fractions)), rng)
        elif kind == "remark":
            table.cells[kind] = [
                SPACES[k % len(SPACES)].join(rng.choice(WORDS, 3 + int(6 * u)))
                for k, u in enumerate(fractions)
            ]
        else:
            value_of, spell = (QUANTITIES | DATES)[kind]
            values = list(map(value_of, fractions.tolist()))
            table.cells[kind], table.values[kind] = dirty(list(map(spell, values)), values, kind, rng)
    add_targets(table, TARGETS[seed % len(TARGETS)], (np.argsort(np.argsort(signal)) / rows).tolist())
    return table


def dirty(cells, values, kind, rng):
    places = iter(rng.permutation(len(cells)).tolist())
    recurring = ["T", "n.d.", "tbc */"] + (["9999-12-31"] if kind in ("iso", "worded") else [])
    kinds_of_dirt = [
        [(blank, math.nan) for blank in ("", "NA", "?", "#N/A")],
        [(stray, math.nan) for stray in ("about 90", "see note", "12/b/c")],
        [(word := str(rng.choice(recurring)), word)] * 8,
    ]
    for dirt in kinds_of_dirt:
        for cell, value in dirt if rng.random() < 0.5 else ():
            cells[at := next(places)], values[at] = cell, value
    for _ in range(rng.integers(4)):
        cells[at] = f" {cells[at := next(places)]}\u00a0"
    return cells, values


def dirty_labels(cells, rng):
    changes = [str.lower, str.upper, lambda cell: f"{cell} ", lambda cell: "", lambda cell: f"{cell} North"]
    for at in rng.permutation(len(cells))[: rng.integers(8)]:
        cells[at] = changes[rng.integers(len(changes))](cells[at])
    return cells


def add_targets(table, kind, fractions):
    if kind == "flags":
        made = {"hot": ["yes" if u > 0.5 else "no" for u in fractions]}
        made["worn"] = ["Y" if 0.2 < u < 0.6 else "N" for u in fractions]
    elif kind == "town":
        made = {"class": [TOWNS[2 + int(4 * u)] for u in fractions]}
    else:
        value_of, spell = QUANTITIES[kind]
        made = {"outcome": [spell(value_of(u)) for u in fractions]}
    table.cells |= made
    table.targets = list(made)
