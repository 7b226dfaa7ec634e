"""A tally of the cells that are not of their column's kind, among numbers or dates."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from deltarule.data.kinds.doubts import Stray
from deltarule.data.schema import Fault
from deltarule.io.cells import folded, shown, tidy
from deltarule.io.table import Lines, Texts
from deltarule.settings.wording import counted

MAJORITY = 0.6  # of a column's filled cells; with no more numbers or dates than this, it holds categories
_MOST_KEPT = 2000  # different cells
_LINES_NAMED = 3
_QUOTED_CELLS = re.compile(r"(read as missing, (?:first )?in \w+ [\d, ]+): .*", re.DOTALL)


class Met(NamedTuple):
    """Where a stray cell was first met."""

    line: int
    cell: str
    stray: Stray


class Strays:
    """It takes the same memory for a column of any length."""

    def __init__(self) -> None:
        self.faults = Counter[Fault]()
        self.rows = Counter[str]()  # of each of the first different cells, by its folded text
        self.met: dict[str, Met] = {}

    def __len__(self) -> int:
        return self.faults.total()

    def add(self, strays: dict[int, Stray], texts: Texts, lines: Lines) -> list[Met]:
        """For the strays among these texts, by their indices. Returns them in the order of their lines."""
        rows = np.flatnonzero(np.isin(texts.codes, list(strays)))
        codes, firsts, counts = np.unique(texts.codes[rows], return_index=True, return_counts=True)
        found = []
        for first, code, count in sorted(zip(firsts.tolist(), codes.tolist(), counts.tolist(), strict=True)):
            met = Met(int(lines[rows[first]]), tidy(texts.distinct[code][:200]), strays[code])
            found.append(met)
            self.faults[met.stray.fault] += count
            if (key := folded(met.cell)) in self.met or len(self.met) < _MOST_KEPT:
                self.met.setdefault(key, met)
                self.rows[key] += count
        return found

    @property
    def overflowed(self) -> bool:
        """Whether there may be cells that were not kept."""
        return len(self.met) == _MOST_KEPT

    def sample(self, fault: Fault | None = None) -> Counter[str]:
        """The cells that were kept, or those with this fault, counted as if all had been kept."""
        factor = len(self) / max(self.rows.total(), 1)
        chosen = (key for key, met in self.met.items() if fault in (None, met.stray.fault))
        return Counter({self.met[key].cell: round(factor * self.rows[key]) for key in chosen})

    def note(self, nouns: str, unit: str) -> str:
        """`nouns` is what the column's values are called, and `unit` what its lines are."""
        firsts = list(self.met.values())[:_LINES_NAMED]
        count = counted(len(self), "cell unlike the other", "cells unlike the other")
        where = f"{'first ' * (len(self) > len(firsts))}in {unit}{'s' * (len(firsts) > 1)}"
        lines, cells = (str(met.line) for met in firsts), (shown(met.cell) for met in firsts)
        return f"{count} {nouns} read as missing, {where} {', '.join(lines)}: {', '.join(cells)}"


def without_cells(note: str) -> str:
    """For a model file, since a cell in the wrong column may name a person."""
    return _QUOTED_CELLS.sub(r"\1", note)
