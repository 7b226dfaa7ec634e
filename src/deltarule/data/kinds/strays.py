"""Cells that are not of their column's kind, among numbers or dates.

In an input they lose only themselves: a word that recurs becomes a label, and the rest are missing values.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deltarule.data.kind import Kind
from deltarule.data.kinds.category_effects import FEWEST_ROWS
from deltarule.data.kinds.doubts import Stray
from deltarule.data.kinds.reader import FEW, Reader
from deltarule.data.schema import Column, Fault, Floats
from deltarule.data.survey import Profile
from deltarule.errors import DataError
from deltarule.io.cells import folded, shown, tidy
from deltarule.io.table import Lines, Table, Texts
from deltarule.settings.wording import counted, listed

MAJORITY = 0.6  # of a column's filled cells; with no more numbers or dates than this, it holds categories
_MIXED = 0.05  # with more of its cells in another unit, a column is a mixture, and they are not strays
_MOST_KEPT = 2000  # different cells
_LINES_NAMED = 3


class Met(NamedTuple):
    """Where a stray cell was first met."""

    line: int
    cell: str
    stray: Stray


class Misfit(DataError):
    """A stray cell where none may be. In training, it may show that the column is of another kind."""

    reader: "Ordered"
    last_line: int  # that had been read


class Strays:
    """A tally, which takes the same memory for a column of any length."""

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

    def sample(self) -> Counter[str]:
        """The cells that were kept, counted as if they were all of the strays."""
        factor = len(self) / max(self.rows.total(), 1)
        return Counter({self.met[key].cell: round(factor * count) for key, count in self.rows.items()})


class Ordered(Reader):
    """Reads numbers or dates. Training reads a column a second time if its strays need to be settled."""

    nouns, example = "numbers", "1"  # what its values are called, and a cell that holds one

    def __init__(self, column: Column, table: Table, position: int, *, learning: bool = False) -> None:
        super().__init__(column, table, position, learning=learning)
        self.strays = Strays()
        self.words = {folded(word): number for word, number in column.words}
        self._labelled = Counter[float]()  # the rows of each word, by the number that stands for it
        self._unsettled = False

    def value(self, text: str) -> float | Stray:
        """The raw number of one tidy cell that is not missing."""
        raise NotImplementedError

    def nearest(self, cell: str) -> float | None:
        """The value that a stray cell lies next to, if it says so."""
        return None

    def settled(self, values: Sequence[float | Stray], texts: Texts, lines: Lines) -> Floats:
        """A raw number for each row, from a value for each different text. A stray is missing or an error."""
        numbers = [math.nan if isinstance(value, Stray) else value for value in values]
        strays = {i: value for i, value in enumerate(values) if isinstance(value, Stray)}
        for i in list(strays) if self.words else ():
            if (number := self.words.get(folded(tidy(texts.distinct[i])))) is not None:
                numbers[i] = number
                self._labelled[number] += int(np.count_nonzero(texts.codes == i))
                del strays[i]
        for met in self.strays.add(strays, texts, lines) if strays else ():
            if not self._tolerates(met.stray.fault):
                error = self.misfit(met)
                error.last_line = int(lines[-1])
                raise error
        return texts.spread(numbers)

    def misfit(self, met: Met, remedy: str = "correct it, or list it in --missing") -> Misfit:
        reason = met.stray.reason
        if self.table.names and met.cell == self.table.names[self.position]:
            reason += "; is the header repeated?"
        ending = "" if ";" in reason else f"; {remedy}"
        error = Misfit(f"{self.table.place(met.line, self.position)}: {shown(met.cell)} {reason}{ending}")
        error.reader = self
        return error

    def evidence(self, readable: int) -> Counter[str]:
        """Cells that stand for the column so far, of which so many were no strays."""
        first = Counter(map(tidy, self.table.first_texts(self.position)))
        usual = Counter(
            {cell: n for cell, n in first.items() if cell and folded(cell) not in self.strays.met}
        )
        usual = usual or Counter([self.example])
        factor = readable / usual.total()
        return Counter({cell: math.ceil(factor * n) for cell, n in usual.items()}) + self.strays.sample()

    def conclude(self, profile: Profile) -> Column | str:
        """The first reading gives the range. Once that is known, the strays settle into labels and losses."""
        if self.column.span is None and self.strays and self._are_categories(profile):
            return Column(self.column.name, self.column.position, kind=Kind.CATEGORY)
        if isinstance(column := super().conclude(profile), str):
            return column
        if self.column.span is None:
            column = replace(column, span=self.real_span(profile))
            self._unsettled = column.span != (profile.lowest, profile.highest)
        if self.strays and not self._unsettled and not self.column.strays:
            column = self._settle(column, profile)
            self._unsettled = bool(column.words or self.strays.faults["unit"])
        if not self._unsettled:
            self._refuse_mixture(profile.rows - profile.blanks + len(self.strays))
        return column

    def real_span(self, profile: Profile) -> tuple[float, float]:
        return profile.lowest, profile.highest

    def misread(self, column: Column) -> bool:
        return super().misread(column) or self._unsettled

    def warnings(self) -> list[str]:
        if self.strict or not (self.learning and self._labelled):
            return self.losses()
        words = [f"{shown(word)} ({counted(self._labelled[at], 'row')})" for word, at in self.column.words]
        labels = "a label" if len(words) == 1 else "labels"
        return [
            f"{self.column.name}: {listed(words)} read as {labels} beside the {self.nouns}",
            *self.losses(),
        ]

    def losses(self) -> list[str]:
        """Of the cells that were read as missing."""
        if not self.strays or self.column.constant:
            return []
        firsts = list(self.strays.met.values())[:_LINES_NAMED]
        places = ", ".join(f"{shown(met.cell)} in {self.table.unit} {met.line}" for met in firsts)
        cells = counted(len(self.strays), "cell unlike the other", "cells unlike the other")
        such = ":" if len(self.strays) == len(firsts) else ", such as"
        return [f"{self.column.name}: {cells} {self.nouns} read as missing{such} {places}"]

    def _tolerates(self, fault: Fault) -> bool:
        if self.learning:
            return not self.strict
        return fault in self.column.strays or (self.column.constant and self.column.kind.is_quantity)

    def _are_categories(self, profile: Profile) -> bool:
        values, readable = profile.distinct(FEW), profile.rows - profile.blanks
        words = Counter(
            {
                cell: n
                for cell, n in self.strays.sample().items()
                if self.strays.met[folded(cell)].stray.fault == "word"
            }
        )
        if len(values) > FEW:
            words -= Counter({cell: n for cell, n in words.items() if self.nearest(cell) is not None})
        if words.total() >= (1 - MAJORITY) * (readable + len(self.strays)) or not readable:
            return True
        recurring = sum(count >= FEWEST_ROWS for count in words.values())
        return len(values) <= min(FEW, 2 * recurring) and all(map(float.is_integer, values))  # as 0, a and b

    def _settle(self, column: Column, profile: Profile) -> Column:
        """With the labels and the faults that the strays have, now that the column's range is known."""
        assert column.span
        again = type(self)(column, self.table, self.position)
        left = {
            key: stray
            for key, met in self.strays.met.items()
            if isinstance(stray := again.value(met.cell), Stray)
        }
        recurring = [
            key for key, count in self.strays.rows.most_common() if count >= FEWEST_ROWS and key in left
        ]
        cells = sorted(self.strays.met[key].cell for key in recurring[:FEW])
        faults = {stray.fault for stray in left.values()}
        faults |= self.strays.faults.keys() if len(self.strays.met) == _MOST_KEPT else set()
        return replace(
            column, words=self._stand_ins(cells, column.span, profile), strays=tuple(sorted(faults))
        )

    def _stand_ins(
        self, cells: Sequence[str], span: tuple[float, float], profile: Profile
    ) -> tuple[tuple[str, float], ...]:
        """A usual value for each word, moved by so little that only the word's own indicator can tell."""
        low, high = span
        values = profile.first(100_000)
        middle = float(np.sort(values.clip(low, high))[len(values) // 2]) if len(values) else low
        words = []
        for k, cell in enumerate(cells, 1):
            near = self.nearest(cell)
            start = middle if near is None else min(max(near, low), high)
            step = max(abs(start) * 2**-22, (high - low) * 1e-9, 1e-30)
            # A chip and ONNX's matrix take single precision, wherever that can tell the column's values apart.
            single = abs(start) < 1e38 and (step < (high - low) * 1e-3 or low == high)
            step = step if single else max((high - low) * 1.234567e-9, abs(start) * 2**-50)
            number = start + k * (step if start < high else -step)
            words.append((cell, float(np.float32(number)) if single else number))
        return tuple(words)

    def _refuse_mixture(self, filled: int) -> None:
        if (count := self.strays.faults["unit"]) > max(2, _MIXED * filled):
            first = next((met for met in self.strays.met.values() if met.stray.fault == "unit"), None)
            first = first or next(iter(self.strays.met.values()))
            remedy = f"{count - 1:,} more cells differ too, so write the column in one way"
            raise DataError(str(self.misfit(first, f"{remedy}, or name it in --categorical or --ignore")))
