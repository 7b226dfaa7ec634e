"""Filling the template."""

from base64 import b64encode
from collections.abc import Iterator
from string import Template

import numpy as np

from deltarule.data import schema
from deltarule.data.kinds import (
    AnyDerived,
    category,
    date_cells,
    date_markers,
    date_values,
    doubts,
    durations,
    number_cells,
    text_scores,
    zones,
)
from deltarule.data.kinds.calendar import Calendar
from deltarule.data.kinds.category_effects import Lookup
from deltarule.data.schema import Column
from deltarule.formats.exporters.common import (
    answers_in_words,
    description,
    indented,
    number_lines,
    template,
)
from deltarule.formats.exporters.python.borrowing import borrowed
from deltarule.io import cells, quantity
from deltarule.model.arithmetic.functions import REACH, functions_of
from deltarule.model.features import Scaling
from deltarule.model.trained import Trained
from deltarule.version import __version__

# The reader's names that each piece of the template uses.
BORROWED = {
    "always": (
        "IMPLIED",
        "Stray",
        "folded",
        "is_missing",
        "parse_number",
        "read_bare",
        "read_number",
        "tidy",
    ),
    "category": ("WHOLE", "_case_matters"),
    "date": ("ORDERS", "UNIX_TIME", "Moment", "from_unix_time", "parse_date", "read_moment"),
}
# Each comes after those that it imports.
LENDERS = (
    *(schema, quantity, cells, doubts, durations, number_cells),
    *(category, date_cells, date_markers, zones, date_values),
)
# What the borrowed functions ask of a Column.
NOTATION = (
    *("unit", "currency", "multipliers", "decimal", "colons", "lenient", "legacy", "span", "words", "strays"),
    *("order", "clock", "zone", "offsets", "first_year"),
)


def render(model: Trained) -> str:
    columns, missing = model.schema.inputs, model.schema.missing
    pieces = {"always", *(column.kind.value for column in columns)}
    pieces |= {type(each).__name__.lower() for each in model.derived}
    pieces |= {"several"} if model.head.width > 1 else set()
    names = (name for piece in pieces for name in BORROWED.get(piece, ()))
    return Template(template("python/module.py.in", pieces)).substitute(
        version=__version__,
        description=description(model),
        answers=answers_in_words(model),
        inputs=indented(f"{name!r}," for name in model.inputs),
        outputs=indented(f"{label!r}," for label in model.schema.output_labels),
        categories=indented(f"{column.name!r}: {column.labels!r}," for column in columns if column.labels),
        cased=not columns[0].lenient,
        tidy="str.strip" if columns[0].legacy else "tidy",
        longest_text=text_scores.LONGEST_TEXT,
        grams=text_scores.GRAMS,
        reach=REACH,
        borrowed=borrowed(names, LENDERS),
        plain_column=_notation(Column("", 0)),
        blanks=sorted(cells.missing_markers(missing)),
        blank_numbers=cells.missing_numbers(missing),
        decimal=repr(model.schema.decimal or "."),
        columns=indented(f"({_reader(column)})," for column in columns),
        derived=indented(f"({_derivation(each)})," for each in model.derived),
        features=indented(f"{(int(f.source), *map(float, f[1:]))}," for f in model.features),
        unseen=model.fallback.flags if model.fallback else (),
        trend=indented(
            f"{(int(term.source), *map(float, term[1:4]), tuple(map(float, term.slopes)))},"
            for term in model.trend
        ),
        scaling=indented(_scaling(model.scaling)),
        networks=indented(_networks(model)),
    )


def _reader(column: Column) -> str:
    if column.labels:
        exact = not column.lenient and isinstance(column.labels[0], str)
        return f"_category, {dict(column.spellings)!r}, {exact}"
    if column.kind.needs_text:
        return "_length,"
    plain = _notation(Column("", 0))
    own = ", ".join(f"{key}={value!r}" for key, value in _notation(column).items() if value != plain[key])
    return f"{'_date' if column.kind.is_time else '_number'}, _column({own})"


def _notation(column: Column) -> dict[str, object]:
    return {key: getattr(column, key) for key in NOTATION}


def _derivation(each: AnyDerived) -> str:
    if isinstance(each, Calendar):
        return f"_calendar, {each.source}, {each.name!r}"
    if isinstance(each, Lookup) and each.keys:
        places = {float(key): place for place, key in reversed(list(enumerate(each.keys)))}
        return f"_keyed, {each.source}, ({places}, {tuple(map(float, each.values))})"
    if isinstance(each, Lookup):
        return f"_lookup, {each.source}, {tuple(map(float, each.values))}"
    return f"_text_score, {each.source}, b64decode({b64encode(each.weights)!r})"


def _scaling(scaling: Scaling) -> Iterator[str]:
    least = scaling.floored(np.full(len(scaling.scale), -np.inf))
    for numbers in np.array([scaling.centre, scaling.scale, *scaling.ends(), least]).T.tolist():
        yield f"{tuple(numbers)},".replace("inf", "math.inf")


def _networks(model: Trained) -> Iterator[str]:
    for share, other, network in zip(
        model.shares, (model.fallback or model).shares, model.networks, strict=True
    ):
        yield f"(({float(share)}, {float(other)}), ("
        for function, matrix in zip(functions_of(network), network.matrices, strict=True):
            yield f"    ({function!r}, ("
            yield from (f"        ({' '.join(number_lines(unit))})," for unit in matrix.T)
            yield "    )),"
        yield ")),"
