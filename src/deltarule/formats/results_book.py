"""Answers in the layout of the book's output.dat: six decimals, and two spaces after each number.

This file repeats every input, so formatting is most of its cost. Digits are looked up three at a time
into cells of one width, padded with zero bytes that are dropped at the end: four times as fast as Polars.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltarule.data.kind import Kind
from deltarule.data.schema import Block, Column, Floats
from deltarule.formats.durations import as_written
from deltarule.formats.extras import Extras
from deltarule.model.heads import Head
from deltarule.model.spelling import dates, is_duration, quoted
from deltarule.model.trained import Trained
from deltarule.settings.wording import printable

Cells = NDArray[Any]  # of one width, a row of them for each pattern

PIECE = 2**20  # bytes of text made at a time, which stay in cache
SMALL = 1e-3  # below this, six decimals keep fewer than four digits
LARGE = 1e9  # from here, a count of millionths is not exact in float64


def _lookup(form: bytes) -> Cells:
    return np.array([form % number for number in range(1000)], "S4")


_WHOLE = np.concatenate([_lookup(b"%d"), _lookup(b"-%d"), _lookup(b"%03d"), _lookup(b"%.0a")])
_NEGATIVE, _WITHIN, _BLANK = 1000, 2000, 3000  # where those parts of _WHOLE start
_THOUSANDTHS, _MILLIONTHS = _lookup(b".%03d"), _lookup(b"%03d ")


class BookLayout:
    def __init__(self, model: Trained, head: Head, expected: bool) -> None:
        schema, scaling, self._head = model.schema, model.scaling, head
        self._inputs, self._targets = _runs(schema.inputs), _target_runs(model) if expected else []
        self._outputs = _target_runs(model) if head.numeric else _NUMBERS
        self._classes = None if head.numeric else _words(head.names)
        # A scaled column may be in any unit, so its small numbers keep their digits.
        self._small = 0.0 if model.unscaled else SMALL
        self._small_answers = 0.0 if scaling == scaling.unchanged(head.width) else SMALL
        self._width = 80 + 13 * (len(schema.inputs) + head.width)
        self._width += sum(run.labels.itemsize for run in self._inputs if run.labels is not None)

    def render(self, block: Block, answers: Floats, extras: Extras) -> Iterator[bytes]:
        kept = [] if block.kept is None else block.kept.fill_null("").get_columns()
        step = max(1, PIECE // (self._width + sum(column.str.len_bytes().max() or 0 for column in kept)))
        for start in range(0, len(answers), step):
            rows = slice(start, start + step)
            page = _Page(len(answers[rows]))
            for column in kept:
                page.words(f"{column.name} is:", _words(column[rows].to_list()))
            texts = () if block.texts is None else block.texts[rows].T
            page.vector("for input vector:", block.inputs[rows], self._inputs, self._small, texts)
            page.vector("output vector is:", answers[rows], self._outputs, self._small_answers)
            if self._classes is not None:
                heading = "class by the threshold is:" if self._head.threshold else "likeliest class is:"
                page.words(heading, self._classes.take(self._head.answered(answers[rows])))
            for name, cells in extras:
                if cells.dtype == object:
                    page.words(f"{name} is:", _words(cells[rows]))
                else:
                    page.vector(f"{name} is:", cells[rows, None], _NUMBERS, self._small_answers)
            if self._targets and block.targets is not None:
                page.vector("expected output vector is:", block.targets[rows], self._targets, self._small)
            page.line("-" * 22)
            yield page.text()


class _Run(NamedTuple):
    """Neighbouring columns of numbers, or any other column alone."""

    columns: slice
    kind: Kind = Kind.NUMBER
    labels: Cells | None = None
    words: tuple[tuple[str, float], ...] = ()
    as_text: Callable[[Floats], NDArray[Any]] | None = None


_NUMBERS = [_Run(slice(None))]


def _runs(
    columns: Sequence[Column], alone: Callable[[Column], object] = lambda column: column.words
) -> list[_Run]:
    def key(k: int) -> int:
        return -1 if columns[k].kind.is_quantity and not alone(columns[k]) else k

    runs = []
    for _, run in itertools.groupby(range(len(columns)), key):
        places = list(run)
        column = columns[places[0]]
        labels = _words([*column.labels, "nan", "(other)"]) if column.labels else None  # at -2, and at OTHER
        kind = Kind.NUMBER if column.clock else column.kind
        runs.append(_Run(slice(places[0], places[-1] + 1), kind, labels, column.words))
    return runs


def _target_runs(model: Trained) -> list[_Run]:
    runs = []
    for run in _runs(model.schema.targets, alone=is_duration):
        first = run.columns.start
        timed = is_duration(model.schema.targets[first])
        runs.append(run._replace(as_text=partial(as_written, model, first)) if timed else run)
    return runs


def _words(values: Iterable[object]) -> Cells:
    return np.array([_literal(value) + b"  " for value in values], "S")


def _literal(value: object) -> bytes:
    return printable(value).replace("%", "%%").encode()


class _Page:
    """The text of several patterns, built side by side. Rare numbers are left as % fields until the end."""

    def __init__(self, rows: int) -> None:
        self._rows = rows
        self._bytes: list[NDArray[np.uint8]] = []
        self._rare: list[tuple[NDArray[np.intp], Floats]] = []  # their rows, and their values

    def add(self, cells: Cells) -> None:
        self._bytes.append(cells.reshape(self._rows, -1).view(np.uint8))

    def line(self, text: str = "") -> None:
        letters = np.frombuffer(_literal(text) + b"\n", np.uint8)
        self._bytes.append(np.broadcast_to(letters, (self._rows, len(letters))))

    def words(self, heading: str, cells: Cells) -> None:
        self.line(heading)
        self.add(cells)
        self.line()

    def vector(
        self, heading: str, raw: Floats, runs: list[_Run], small: float, texts: Iterable[Cells] = ()
    ) -> None:
        self.line(heading)
        texts = iter(texts)
        for run in runs:
            values = np.ascontiguousarray(raw[:, run.columns], np.float64)
            if run.labels is not None:
                cells = run.labels.take(np.nan_to_num(values, nan=-2).astype(int))
            elif run.as_text:
                cells = _words(run.as_text(values.ravel()))
            elif run.kind.is_time:
                cells = np.char.add(dates(values).astype("S"), b"  ")
            elif run.kind.needs_text:
                cells = _words(map(quoted, next(texts)))
            elif run.words:  # a stand-in must leave no % field behind
                cells = self._numbers(
                    np.where(np.isin(values, [at for _, at in run.words]), 0, values), small
                )
            else:
                cells = self._numbers(values, small)
            for word, stand_in in run.words:
                cells = np.where(values == stand_in, _words([word]), cells)
            self.add(cells)
        self.line()

    def _numbers(self, values: Floats, small: float) -> Cells:
        sizes = np.abs(values)
        odd = np.flatnonzero(~(sizes < LARGE - 1) | ((sizes < small) & (sizes > 0)))
        sizes.ravel()[odd] = 0
        cells = _six_decimals(sizes, np.signbit(values))
        if len(odd):
            rare = values.ravel()[odd]
            missing, fixed = np.isnan(rare), (np.abs(rare) > 1) & (np.abs(rare) < 1e17)
            cells.ravel()[odd] = np.select([missing, fixed], [b"nan  ", b"%.6f  "], b"%.6e  ")
            self._rare.append((odd[~missing] // values.shape[1], rare[~missing]))
        return cells

    def text(self) -> bytes:
        padded = np.concatenate(self._bytes, axis=1).ravel()
        rare: list[float] = []
        if self._rare:
            rows, values = map(np.concatenate, zip(*self._rare, strict=True))
            rare = values[np.argsort(rows, kind="stable")].tolist()
        return padded[padded != 0].tobytes() % tuple(rare)


def _six_decimals(sizes: Floats, negative: NDArray[np.bool_]) -> Cells:
    millionths = np.rint(sizes * 1e6).astype(np.int64)
    thousandths = millionths // 1000
    whole = thousandths // 1000
    groups = (len(str(whole.max())) + 2) // 3
    cells = np.empty(sizes.shape, [("whole", "S4", (groups,)), ("a", "S4"), ("b", "S4"), ("space", "S1")])
    cells["a"] = _THOUSANDTHS.take(thousandths - whole * 1000)
    cells["b"] = _MILLIONTHS.take(millionths - thousandths * 1000)
    cells["space"] = b" "
    sign = negative * _NEGATIVE
    for group in range(1, groups + 1):  # from the units up
        index = whole + sign
        if group > 1:
            index[whole == 0] = _BLANK
        if group < groups:
            above = whole // 1000
            index, whole = np.where(above > 0, whole - above * 1000 + _WITHIN, index), above
        cells["whole"][..., -group] = _WHOLE.take(index)
    return cells.view(f"S{cells.itemsize}")
