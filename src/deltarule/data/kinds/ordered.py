"""What the readers of numbers and of dates share: how a stray cell is dealt with.

In an input it loses only itself: a word that recurs becomes a label, and the rest are missing values.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from deltarule.data.kind import Kind
from deltarule.data.kinds.category_effects import FEWEST_ROWS
from deltarule.data.kinds.doubts import Stray
from deltarule.data.kinds.reader import FEW, Reader
from deltarule.data.kinds.strays import MAJORITY, Met, Strays
from deltarule.data.schema import Column, Fault, Floats
from deltarule.data.survey import Profile
from deltarule.errors import DataError
from deltarule.io.cells import folded, shown, tidy
from deltarule.io.table import Lines, Table, Texts
from deltarule.settings.wording import counted, listed

_MIXED = 0.05  # with more of its cells in another unit, a column is a mixture, and they are not strays
_TITLE_LINES = 20  # in a table with no header, a stray so early may be a part of its titles


class Misfit(DataError):
    """A stray cell where none may be. In training, it may show that the column is of another kind."""

    reader: "Ordered"
    last_line: int  # that had been read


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

    def misfit(self, met: Met, remedy: str = "") -> Misfit:
        reason, remedy = met.stray.reason, remedy or self._remedy(met)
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
        return [f"{self.column.name}: {self.strays.note(self.nouns, self.table.unit)}"]

    def _remedy(self, met: Met) -> str:
        if met.stray.fault == "unit":
            return "write it like the others" if self.learning else "write it as it was written in training"
        titles = (
            self.learning and not (self.table.names or self.table.only_numbers) and met.line <= _TITLE_LINES
        )
        return "correct it, or list it in --missing" + ", or pass over any titles with --skip" * titles

    def _tolerates(self, fault: Fault) -> bool:
        if self.learning:
            return not self.strict
        return fault in self.column.strays or (self.column.constant and self.column.kind.is_quantity)

    def _are_categories(self, profile: Profile) -> bool:
        """Whether the values have no clear majority, or are labels like the words, as in 0, a and b."""
        values, readable = profile.distinct(FEW), profile.rows - profile.blanks
        words = self.strays.sample("word")
        if len(values) > FEW:  # then a bound such as <0.5 is on the numbers' side
            words = Counter({cell: rows for cell, rows in words.items() if self.nearest(cell) is None})
        if not readable or words.total() >= (1 - MAJORITY) * (readable + len(self.strays)):
            return True
        if len(values) > FEW or not (len(values) == 1 or all(map(float.is_integer, values))):
            return False
        recurring = sum(rows >= FEWEST_ROWS for rows in words.values())
        varied = len(words) >= len(values) and 10 * words.total() > readable
        return varied or len(values) <= 2 * recurring

    def _settle(self, column: Column, profile: Profile) -> Column:
        """With the labels and the faults that the strays have, now that the column's range is known."""
        assert column.span
        with_range = type(self)(column, self.table, self.position)
        values = {key: with_range.value(met.cell) for key, met in self.strays.met.items()}
        left = {key: value.fault for key, value in values.items() if isinstance(value, Stray)}
        faults = {*left.values(), *(self.strays.faults if self.strays.overflowed else ())}

        recurring = [
            key for key, rows in self.strays.rows.most_common() if rows >= FEWEST_ROWS and key in left
        ]
        cells = sorted(self.strays.met[key].cell for key in recurring[:FEW])
        sample = np.sort(profile.first(100_000).clip(*column.span))
        median = float(sample[len(sample) // 2]) if len(sample) else column.span[0]
        words = []
        for steps, cell in enumerate(cells, 1):
            near = self.nearest(cell)
            words.append((cell, _beside(median if near is None else near, steps, column.span)))
        return replace(column, words=tuple(words), strays=tuple(sorted(faults)))

    def _refuse_mixture(self, filled: int) -> None:
        if (count := self.strays.faults["unit"]) > max(2, _MIXED * filled):
            first = next((met for met in self.strays.met.values() if met.stray.fault == "unit"), None)
            first = first or next(iter(self.strays.met.values()))
            remedy = f"{count - 1:,} more cells differ too, so write the column in one way"
            raise DataError(str(self.misfit(first, f"{remedy}, or name it in --categorical or --ignore")))


def _beside(value: float, steps: int, span: tuple[float, float]) -> float:
    """A word's stand-in: a value within the span, moved by so little that only an indicator can tell."""
    low, high = span
    value, width = min(max(value, low), high), high - low
    inwards = steps if value < high else -steps
    # A chip and ONNX's matrix take single precision, wherever that can tell the column's values apart.
    step = max(abs(value) * 2**-22, width * 1e-9, 1e-30)
    if abs(value) < 1e38 and (step < width * 1e-3 or not width):
        return float(np.float32(value + inwards * step))
    return value + inwards * max(width * 2**-29.5, abs(value) * 2**-50)  # no round number, as cells are
