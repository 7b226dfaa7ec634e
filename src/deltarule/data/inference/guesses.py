"""Settles the schema of a training table.

Each column's kind is guessed from its first cells, and the rows are read as that. Where the rest of them
show the guess to be wrong, the table is read again.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import starmap

import numpy as np

from deltarule.data.columns import Finder, Positions
from deltarule.data.gather import Gathered
from deltarule.data.inference.inputs import are_codes, conclude_input
from deltarule.data.inference.targets import (
    are_labels,
    as_flag,
    number_classes,
    recognise_target,
    text_classes,
)
from deltarule.data.kind import Kind
from deltarule.data.kinds import declared_kind, reader_of, recognise
from deltarule.data.kinds.category import Category
from deltarule.data.kinds.ordered import Misfit, Ordered
from deltarule.data.kinds.reader import Reader
from deltarule.data.schema import DURATION, Column, Floats, Schema
from deltarule.data.survey import Profile
from deltarule.errors import DataError, UsageError
from deltarule.io.cells import folded, shown
from deltarule.io.table import Table
from deltarule.settings.reading import Roles

Judge = Callable[[Column, Counter[str], Table], Column]


class ReadAgain(Exception):
    """Some column is not of the kind that it was read as."""


class Inference:
    """What has been learnt about a table's columns, over one reading or several."""

    def __init__(self, roles: Roles, ends: tuple[int, int] | None, *, book: bool) -> None:
        self._roles, self._ends, self._book = roles, ends, book
        self._known: dict[int, Column] = {}  # by position, in place of a guess
        self._tried: set[Column] = set()
        self._labels: set[int] = set()  # the positions that are declared to hold labels
        self._codes: set[int] = set()  # those whose numbers were found to be labels
        self.notes: list[str] = []
        self.losses: list[str] = []  # those of the notes that tell of cells which were not used

    def readers(
        self, table: Table, y: Table | None, positions: Positions
    ) -> tuple[list[Reader], list[Reader]]:
        """Of the inputs, and of the targets."""
        self._table, self._y, self._positions = table, y, positions
        self.notes, self.losses = [], []
        own_targets = set(positions.targets)
        others = [j for j in range(table.width) if j not in own_targets]
        self._names = {j: table.names[j] if table.names else f"x{i + 1}" for i, j in enumerate(others)}
        categorical = set(Finder(table).all(self._roles.categorical, "--categorical"))
        self._labels |= categorical - own_targets
        self._labels |= {j for j in positions.inputs if "category" in (table.declared(j) or "")}
        self._task = self._roles.task or ("classify" if categorical & own_targets else None)
        inputs = [self._guess(Column(self._names[j], j), table, j) for j in positions.inputs]

        source, targets = y or table, []
        columns = range(y.width) if y else positions.targets
        if self._task == "classify" and len(columns) > 1:
            raise UsageError("--task classify needs one target column, which holds each row's class")
        for i, j in enumerate(columns):
            name = source.names[j] if source.names else f"y{i + 1}"
            while y and name in self._names.values():
                name += "_"
            column = Column(name, table.width + i if y else j)
            targets.append(self._guess_target(column, source, j, alone=len(columns) == 1))
        readers = [
            reader_of(column, source, j, learning=True) for column, j in zip(targets, columns, strict=True)
        ]
        for reader in readers:
            reader.strict = True
        return [reader_of(column, table, column.position, learning=True) for column in inputs], readers

    def reconsider(self, misfit: Misfit) -> None:
        """Learn from a stray where none may be. It is raised again unless it shows a kind not yet tried."""
        reader = misfit.reader
        if not reader.learning or reader.table.only_numbers:
            raise misfit
        cells = reader.evidence(max(misfit.last_line - len(reader.strays), 0))
        column = recognise_target(reader.column, cells, reader.table)
        if not self._try(reader, column):
            raise misfit

    def conclude_text_target(self, data: Gathered) -> None:
        """Before rows with no target are dropped, since this settles which those are."""
        reader, profile = next(data.targets.profiles())
        if isinstance(reader, Category):
            exact = self._y is not None and reader.table.declared(0) in ("text", "category")
            column = text_classes(reader, profile, self._task, exact=exact)
            self.notes += reader.warnings()
            data.recode(
                data.targets, {0: (reader_of(column, reader.table, reader.position), reader.recoding(column))}
            )

    def conclude(self, data: Gathered) -> Schema:
        table, positions = self._table, self._positions
        self._review_strays(data)
        whys = dict.fromkeys(self._names, "ignored")
        whys |= dict.fromkeys(positions.weight, "the weights") | dict.fromkeys(positions.group, "the groups")
        # Sizes that count every column say that each is an input; and a counter may be all that there is.
        verdicts = self._verdicts(data, numbers_needed=len(positions.inputs) == (self._ends or [0])[0])
        if not any(isinstance(verdict, Column) for verdict in verdicts):
            verdicts = self._verdicts(data, numbers_needed=True)
        kept, again = {}, False
        for at, (reader, column) in enumerate(zip(data.inputs.readers, verdicts, strict=True)):
            j = reader.position
            if isinstance(column, str):
                whys[j] = column
            elif reader.misread(column):
                self._revise(reader, column)
                again = True
            else:
                del whys[j]
                kept[at] = reader_of(column, table, j), reader.recoding(column)
                self.notes += reader.warnings()
                self.losses += reader.losses()
        if again:
            raise ReadAgain
        left_out = tuple((self._names[j], why) for j, why in whys.items())
        if not kept:
            reasons = "; ".join(f"{name}: {why}" for name, why in left_out[:5])
            raise DataError(f"{table.label} has no column that can be an input ({reasons})")
        data.recode(data.inputs, kept)
        self._conclude_number_target(data)
        inputs, targets = (
            tuple(each.column for each in role.readers) for role in (data.inputs, data.targets)
        )
        width = table.width + (self._y.width if self._y else 0)
        return Schema(
            inputs, targets, width, table.names is not None, left_out, (), table.decimal, table.encoding
        )

    def _review_strays(self, data: Gathered) -> None:
        """A column's strays may show that its first rows were not like the rest."""
        ordered = [(each, profile) for each, profile in data.inputs.profiles() if isinstance(each, Ordered)]
        headings = [each.strays.met.get(folded(each.column.name)) for each, _ in ordered]
        if self._table.names and headings and headings[0] and all(headings):
            raise DataError(str(ordered[0][0].misfit(headings[0])))
        again = False
        for reader, profile in ordered:
            if (
                reader.strays
                and reader.column.span is None
                and not declared_kind(reader.column, reader.table, reader.position)
            ):
                column = recognise(
                    reader.column, reader.evidence(profile.rows - profile.blanks), reader.table
                )
                again |= column.kind.is_ordered and self._try(reader, column)
        if again:
            raise ReadAgain

    def _try(self, reader: Reader, column: Column) -> bool:
        """Read the column in this way from now on, unless that has been tried."""
        self._tried.add(reader.column)
        if column in self._tried:
            return False
        self._tried.add(column)
        self._known[column.position] = column
        return True

    def _verdicts(self, data: Gathered, *, numbers_needed: bool) -> list[Column | str]:
        def verdict(reader: Reader, profile: Profile) -> Column | str:
            j = reader.position
            if isinstance(reader, Category) and j not in self._labels and j not in self._codes:
                column = recognise(reader.column, reader.counts(profile), reader.table)
                if column.kind is not Kind.CATEGORY:  # its first rows were not like the rest
                    return column
            needed = self._roles.all_columns or j in self._positions.time
            needed = needed or (numbers_needed and reader.column.kind.is_quantity)
            return conclude_input(reader, profile, declared=j in self._labels, needed=needed)

        return list(starmap(verdict, data.inputs.profiles()))

    def _guess(self, column: Column, table: Table, position: int, judge: Judge = recognise) -> Column:
        if column.position in self._labels:
            return replace(column, kind=Kind.CATEGORY)
        known = self._known.get(column.position) or declared_kind(column, table, position)
        return known or judge(column, Counter(table.first_texts(position)), table)

    def _guess_target(self, column: Column, table: Table, position: int, *, alone: bool) -> Column:
        declared, cells = table.declared(position), set(table.first_texts(position))
        if declared == "category" and alone and self._task != "regress":
            return replace(column, kind=Kind.CATEGORY)
        column = self._guess(column, table, position, recognise_target)
        if not alone and not column.kind.is_ordered and (flag := as_flag(column, cells, table)):
            return flag
        if column.clock:
            column = Column(column.name, column.position, unit=DURATION) if declared == "date" else column
        if column.kind.is_time and self._task != "classify":
            what = f"the target, {shown(column.name)}, holds dates or times"
            raise DataError(f"{table.label}: {what}; choose another --target")
        if not alone and not column.kind.is_quantity:
            raise DataError(
                f"{table.label}: the target {shown(column.name)} is not a number; "
                "a text target must be the only target, and means classification"
            )
        if self._task == "regress" and not column.kind.is_quantity:
            if all(table.number(cell) is None for cell in cells):
                what = f"the target, {shown(column.name)}, holds labels"
                raise DataError(f"{table.label}: {what}, and regression or --method lm needs numbers")
            return Column(column.name, column.position)  # so that reading names the words
        if self._task == "regress" or not alone:
            return column
        if self._task == "classify":
            labels = declared not in ("float", "integer", "coded category")
        else:
            labels = are_labels(column, cells, declared, apart=self._y is not None)
        return Column(column.name, column.position, kind=Kind.CATEGORY) if labels else column

    def _revise(self, reader: Reader, column: Column) -> None:
        self._known[column.position] = replace(column, constant=False, value=None)
        if column.kind is Kind.CATEGORY:
            self._codes.add(column.position)

    def _conclude_number_target(self, data: Gathered) -> None:
        (reader, profile), *others = data.targets.profiles()
        self.notes += [note for each in data.targets.readers if each.learning for note in each.warnings()]
        for each, values in data.targets.profiles():
            if each.learning and each.column.kind.is_quantity:
                each.column = replace(each.column, span=(values.lowest, values.highest))
        if others or not reader.learning or self._task == "regress" or reader.column.unit:
            return
        declared = self._task == "classify" or reader.table.declared(reader.position) == "coded category"
        outputs = self._ends and self._ends[1]
        bits = self._book and reader.table.names is None and profile.lowest >= 0 and profile.highest <= 1
        if not declared and (outputs == 1 or bits):
            return
        long = (
            declared
            and reader.table.declared(reader.position) != "float"
            and max(profile.highest, -profile.lowest) >= 2**53
        )
        if long or are_codes(reader, profile, shortest=2):
            self._revise(reader, Column(reader.column.name, reader.column.position, kind=Kind.CATEGORY))
            raise ReadAgain
        column = number_classes(reader, profile, outputs, partial(_numeric_sample, data), declared=declared)
        if column.labels:
            classes = Category(column, reader.table, reader.position)
            data.recode(data.targets, {0: (classes, classes.codes_of_numbers)})


def _numeric_sample(data: Gathered) -> tuple[Floats, Floats]:
    block = data.glimpse()
    assert block.targets is not None
    numeric = np.array([each.column.labels is None for each in data.inputs.readers])
    return block.inputs[:, numeric].astype(float), block.targets[:, 0]
