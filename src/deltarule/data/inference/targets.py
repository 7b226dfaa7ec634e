"""Concludes whether a lone target is a number or a class."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from deltarule.data.inference.inputs import words_of
from deltarule.data.kind import Kind
from deltarule.data.kinds import recognise
from deltarule.data.kinds.category import WHOLE, Category
from deltarule.data.kinds.durations import parse_duration
from deltarule.data.kinds.number_notation import as_durations
from deltarule.data.kinds.reader import FEW, Reader
from deltarule.data.schema import DURATION, MINUTES, Column, Floats, Label
from deltarule.data.survey import Profile
from deltarule.errors import DataError
from deltarule.io import limits
from deltarule.io.cells import IMPLIED, is_missing, parse_number, shown, spelt, tidy
from deltarule.io.table import Declared, Table

# Only a name's last word counts, since "group size" is a size.
_CLASS_NAME = re.compile(
    r"(.*\W)?(class|classes|label|category|digit|type|species|group|cluster|code)(\W*(id|\d+))?"
)
_AMOUNT_NAME = re.compile(
    r"\b(count|cnt|number|num|n|total|sum|age|years?|days|hours|minutes|price|cost|amount|quantity|qty|size"
    r"|score|rating|stars|marks?|points)\b"
)
_FLAGS = dict.fromkeys(("yes", "y", "t", "on"), 1.0) | dict.fromkeys(("no", "n", "f", "off"), 0.0)


def recognise_target(column: Column, cells: Counter[str], table: Table) -> Column:
    """As for an input, except that a time is a duration, and that words make classes of few numbers only."""
    column = recognise(column, cells, table)
    if column.clock and all(parse_duration(tidy(cell)) is not None for cell in cells if ":" in cell):
        return as_durations(column, Counter(map(tidy, cells)))
    if column.unit or column.currency or column.multipliers or column.decimal or column.kind.is_time:
        return column
    filled = [cell for cell in cells if not is_missing(cell, table.missing) and cell.lower() not in IMPLIED]
    values = {cell: table.number(cell) for cell in filled}
    numbers = {value for value in values.values() if value is not None}
    words = [cell for cell, value in values.items() if value is None]
    if not (words and numbers):
        return column
    worded = sum(cells[word] for word in words)
    numbered = sum(cells[cell] for cell in filled) - worded
    if len(numbers) <= FEW and all(map(float.is_integer, numbers)):  # such as 1, 2, 3 and "more"
        labels = worded >= numbered or (3 * len(numbers) <= numbered and worded > max(1, numbered / 100))
    else:  # such as the codes of diagnoses
        labels = (len(words) > FEW / 2 and worded > numbered / 10) or worded > 10 * numbered
    kind = Kind.CATEGORY if labels and column.name not in words else Kind.NUMBER
    return Column(column.name, column.position, kind=kind)


def are_labels(column: Column, cells: set[str], declared: Declared, *, apart: bool) -> bool:
    """Whether a lone target is of classes, though it may read as numbers. `apart`: it was given as y."""
    if {cell.strip().lower() for cell in cells} & {"true", "false"}:
        return True
    if any("." in cell or "," in cell for cell in cells):
        return False
    typed_as_text = declared == "text" and (apart or not cells & {"?", "NA"})
    has_unit = column.unit not in (None, "%", DURATION, MINUTES)
    return (typed_as_text and len(cells) <= 50) or (has_unit and len(cells) <= FEW / 2)


def as_flag(column: Column, cells: set[str], table: Table) -> Column | None:
    """One of several targets, as 1 and 0, if it says yes and no."""
    said = {tidy(cell).lower() for cell in cells if not is_missing(cell, table.missing)}
    if not said <= {*_FLAGS, *IMPLIED, "0", "1"}:
        return None
    return Column(column.name, column.position, words=tuple(_FLAGS.items()))


def text_classes(reader: Category, profile: Profile, task: str | None, *, exact: bool) -> Column:
    """For a target read as labels. Those that a file writes as plain numbers or truths become such."""
    column, counts = reader.labelled(profile, target=True, exact=exact)
    if task is None and len(counts) > max(200, 0.9 * counts.total()):
        what = f"nearly every value of the target, {shown(column.name)}, is a different text"
        raise DataError(f"{reader.table.label}: {what}; choose another --target")
    _check(reader, column.labels or (), overflowed=reader.overflowed)
    texts: list[str] = sorted(counts)
    typed = reader.table.declared(reader.position) in ("text", "category")
    lower = {text.lower() for text in texts}
    values: Sequence[Label | None] = [None]
    if lower <= {"true", "false", "0", "1"} and lower - {"0", "1"} and not (typed and exact):
        values = [text.lower() in ("true", "1") for text in texts]
    elif not typed and all(map(WHOLE.fullmatch, texts)):
        values = [int(float(text)) for text in texts]
    elif not typed and all(len(text) < 16 or "." in text for text in texts):
        values = [n if text in (spelt(n := parse_number(text)), repr(n)) else None for text in texts]
    labels = sorted({value for value in values if value is not None})
    if None in values:
        return column
    _check(reader, labels)
    return replace(column, labels=tuple(labels), spellings=())


def number_classes(
    reader: Reader,
    profile: Profile,
    outputs: int | None,
    sample: Callable[[], tuple[Floats, Floats]],
    *,
    declared: bool,
) -> Column:
    """For a target that was read as numbers. `sample` gives some rows' numeric inputs, and their targets."""
    if not declared and (profile.first(1000) % 1).any():
        return reader.column
    counts = profile.distinct(limits.CLASSES)
    if not declared and not _are_classes(counts, reader.column.name, outputs, sample):
        return reader.column
    whole = all(map(float.is_integer, counts)) and reader.table.declared(reader.position) != "float"
    labels = sorted(map(int, counts)) if whole else sorted(counts)
    _check(reader, labels)
    return Column(reader.column.name, reader.column.position, tuple(labels), kind=Kind.CATEGORY)


def _check(reader: Reader, labels: Sequence[Label], *, overflowed: bool = False) -> None:
    where = f"{reader.table.label}: the target, {shown(reader.column.name)},"
    if len(labels) > limits.CLASSES or overflowed:
        raise DataError(f"{where} has over {limits.CLASSES:,} classes, which is the limit")
    if len(labels) < 2:
        has = f"the one class {shown(str(labels[0]))}" if labels else "no values"
        raise DataError(f"{where} has {has}; is another column the --target?")


def _are_classes(
    counts: dict[float, int], name: str, outputs: int | None, sample: Callable[[], tuple[Floats, Floats]]
) -> bool:
    """Whether a target's numbers plainly name classes, and do not count or measure anything."""
    values, kinds, rows = sorted(counts), len(counts), sum(counts.values())
    if not 2 <= kinds <= limits.CLASSES or not all(map(float.is_integer, values)):
        return False
    if values == [0, 1] or kinds == outputs:
        return True
    class_name = bool(_CLASS_NAME.fullmatch(words_of(name)))
    if kinds <= 3 and _AMOUNT_NAME.search(words_of(name)) and not class_name:
        return False
    if rows < (2 if class_name or kinds == 2 else 3) * kinds:
        return False
    # A few classes may lie in a row by chance, as the three irises do.
    if kinds > (10 if class_name else 3) and _order_matters(*sample()):
        return False
    if class_name or kinds == 2:
        return True
    if (
        values[0] not in (-1, 0, 1)
        or values[-1] - values[0] > 1.3 * kinds
        or _AMOUNT_NAME.search(words_of(name))
    ):
        return False
    heights = [counts[value] for value in values]
    if kinds > 30:
        return min(heights) >= 0.8 * max(heights)
    # Counts and scores thin out steadily after their peak; classes are level, or rise and fall at random.
    tail = heights[heights.index(max(heights)) :]
    steady = all(after <= 1.5 * before + 3 for before, after in pairwise(tail))
    return not (kinds > 3 and len(tail) > 2 and steady and tail[-1] <= 0.2 * tail[0])


@np.errstate(all="ignore")
def _order_matters(inputs: Floats, target: Floats) -> bool:
    """Whether the inputs' means move along a line as the target rises, as for a score but not for digits.

    As in an analysis of variance, this is the trend's share of the sum of squares between the values.
    """
    inputs = np.nan_to_num(inputs - np.nansum(inputs, axis=0) / np.isfinite(inputs).sum(axis=0))
    inputs = inputs[:, (spread := inputs.std(axis=0)) > 0] / spread[spread > 0]
    values, codes, sizes = np.unique(target, return_inverse=True, return_counts=True)
    sums = np.zeros((len(values), inputs.shape[1]))
    np.add.at(sums, codes, inputs)
    steps = values - target.mean()
    trend = (steps @ sums) ** 2 / (steps**2 @ sizes)
    between = (sums**2 / sizes[:, None]).sum(axis=0)
    # Chance alone gives each column 1 for the trend, and 1 for each value but the first between them.
    telling = between > len(values) + 4 * np.sqrt(2 * len(values))
    telling |= trend > 16
    return bool(
        telling.any() and (trend - 1)[telling].sum() > 0.8 * (between - len(values) + 1)[telling].sum()
    )
