"""Filling the templates. `model.device.program` decides the tables, and which pieces of code go in."""

import re
import zlib
from collections.abc import Iterable, Iterator
from string import Template
from typing import Any

import numpy as np

from deltarule.data.schema import UNIX_TIME, Column
from deltarule.formats.exporters.c import text
from deltarule.formats.exporters.common import (
    Names,
    answers_in_words,
    blank_spellings,
    description,
    indented,
    number_lines,
    template,
)
from deltarule.model.arithmetic.functions import FUNCTIONS
from deltarule.model.arithmetic.integers import top_of
from deltarule.model.device.footprint import footprints
from deltarule.model.device.program import BLOCKS, Program, Table, program_of
from deltarule.model.device.summary import needs, needs_in_words
from deltarule.model.spelling import is_duration
from deltarule.model.trained import Trained
from deltarule.version import __version__

CODE = ("numbers", "inputs", "network", "labels")  # the templates that follow the tables
TYPES = {"f4": "float", "f8": "double", "i1": "int8_t", "i4": "int32_t"}
TYPES |= {"u1": "uint8_t", "u2": "uint16_t", "u4": "uint32_t"}
ABOUT = {
    "markers": "The numbers that meant missing in training.",
    "coded": "Which inputs are categories, to which those do not apply.",
    "derived": "Numbers worked out from an input: a part of a date, or one of the values below.",
    "values": "A number for each category, after the categories themselves where they are numbers.",
    "features": "How each of the network's own inputs follows from a raw or derived one.",
    "layers": "Where each layer's inputs and units lie. A last layer's factor is its network's share.",
    "weights": "In the order in which they are used.",
    "biases": "For each unit.",
    "shifts": "From each ReLU's sum to its output.",
    "steps": "What 1 stands for in each other unit's sum.",
    "scaling": "An answer is its centre plus its scale times the output, within any limits. Some stop at 0.",
    "trend": "Straight lines in the inputs, which are added to that.",
    "ranges": "The inputs' limits.",
}


def render(model: Trained, name: str) -> str:
    program, prefix = program_of(model), text.identifier(name)
    if not prefix[:1].isalpha():
        prefix = f"net_{prefix}".rstrip("_")
    real = _type(program.real)
    flags = [model.feature_names[k] for k in model.fallback.flags] if model.fallback else []
    with_words = [index for index, column in enumerate(model.schema.inputs) if column.words]
    values: dict[str, Any] = {
        "outer": _type(program.outer),
        "real": real,
        "unit": "int16_t" if program.precision == "int8" else real,
        "index": _type(program.index),
        "index_kind": "word" if program.index == "u2" else "dword",
        "counter": "unsigned" if program.index == "u2" else "uint32_t",
        "f": "f" * (real == "float"),
        "top": top_of(model.networks),
        "work": program.work,
        "first_flag": len(model.features),
        "end_of_flags": len(program.tables["features"]),
        "functions": ", ".join(f"{prefix}_{function}".upper() for function in FUNCTIONS),
        "blocks": indented(_blocks(program, real, prefix)),
        "labels": indented(f"    {text.string(label)}," for label in model.head.names),
        "spellings": indented(f"    {row}," for row in _spellings(model, program)),
        "has_words": " || ".join(f"input == {index}" for index in with_words),
        "constants": "\n\n".join(_constants(model, program, prefix.upper())),
        "tables": "\n\n".join(_tables(program, prefix, model.feature_names + flags)),
    }

    further = {"huge": "avr" not in footprints(program), "words": bool(with_words)}  # these take no flash
    pieces = program.pieces | {name for name, needed in further.items() if needed}

    def fill(part: str, **more: object) -> str:
        code = template(f"c/{part}.h.in", pieces)
        code = re.sub(r"\b(?:(NET)|net)(?=_)", lambda found: prefix.upper() if found[1] else prefix, code)
        return Template(code).substitute(values | more)

    return fill(
        "header",
        code="\n".join(map(fill, CODE)),
        # Two different models under one prefix must fail to compile, not hide one another.
        digest=f"{zlib.crc32(repr(values).encode()):08X}",
        version=__version__,
        description=description(model),
        answers=answers_in_words(model),
        needs="\n".join(f" *     {line}" for line in needs_in_words(needs(model))),
        inputs=len(model.inputs),
        outputs=program.outputs,
    )


def _type(kind: np.dtype[Any]) -> str:
    return TYPES[kind.str[1:]]


def _blocks(program: Program, real: str, prefix: str) -> Iterator[str]:
    """A loop for each size of block. They are spelt out, since -Os unrolls nothing."""
    weight = f"{prefix.upper()}_REAL({prefix}_weights, *w++)"
    for size in (size for size in BLOCKS if f"blocks of {size}" in program.pieces):
        yield f"while (last - sums >= {size}) {{"
        yield from (f"    {real} s{k} = {weight};" for k in range(size))
        yield from ("    p = x;", "    do {", f"        const {real} input = *p++;")
        yield from (f"        s{k} += input * {weight};" for k in range(size))
        yield "    } while (p != end);"
        yield "    " + " ".join(f"*sums++ = s{k};" for k in range(size))
        yield "}"


def _tables(program: Program, prefix: str, feature_names: list[str]) -> Iterator[str]:
    for name, table in program.tables.items():
        if fields := table.dtype.names:
            members = indented(f"{_type(table.dtype[field])} {field};" for field in fields)
            kind = f"struct {prefix}_{name}_row {{\n{members}\n}}"
            columns = [" ".join(_numbers(table[field])).split() for field in fields]
            lines = [f"{{{' '.join(row)[:-1]}}}," for row in zip(*columns, strict=True)]
        else:
            kind, lines = _type(table.dtype), _numbers(table)
        if name == "features":
            lines = [
                f"{line} {text.comment(about)}" for line, about in zip(lines, feature_names, strict=True)
            ]
        start = f"static const {kind} {prefix}_{name}[] {prefix.upper()}_FLASH"
        yield f"{text.comment(ABOUT[name], 200)}\n{start} = {{\n{indented(lines)}\n}};"


def _numbers(numbers: Table) -> list[str]:
    return number_lines(numbers, "f" * (numbers.dtype == "f4"))


def _constants(model: Trained, program: Program, prefix: str) -> Iterator[str]:
    names, used = Names(), set(model.used_inputs)

    def define(stem: str, index: int, label: str, value: object) -> str:
        name = names.claim(f"{prefix}_{stem}_{text.constant_word(label) or index}")
        return f"#define {name} {value} {text.comment(label)}"

    def group(heading: str, lines: Iterable[str]) -> str:
        return "\n".join([text.comment(heading), *lines])

    def positions(stem: str, labels: Iterable[object]) -> Iterator[str]:
        return (define(stem, index, str(label), index) for index, label in enumerate(labels))

    remarks = (_remark(column, index in used) for index, column in enumerate(model.schema.inputs))
    yield group("Positions in inputs.", map(str.__add__, positions("IN", model.inputs), remarks, strict=True))
    remarks = (_remark(column) for column in model.schema.targets for _ in column.labels or [column.name])
    yield group(
        "Positions in outputs.", map(str.__add__, positions("OUT", model.head.names), remarks, strict=True)
    )
    stems = [text.constant_word(name) or str(index) for index, name in enumerate(model.inputs)]
    for index, (stem, column) in enumerate(zip(stems, model.schema.inputs, strict=True)):
        if column.labels:
            yield group(f"Values of inputs[{index}]: {column.name}", positions(stem, column.labels))
        if column.words:
            lines = (define(stem, k, *pair) for k, pair in enumerate(_words(column, program)))
            yield group(f"Words that may take a number's place in inputs[{index}]: {column.name}", lines)


def _remark(column: Column, used: bool = True) -> str:
    meaning = _meaning(column) if used else "not used"
    return f" {text.comment(meaning)}" if meaning else ""


def _meaning(column: Column) -> str:
    if column.unit == UNIX_TIME:
        return "in seconds since 1970, even if the data had milliseconds"
    if column.kind.is_time:
        start = "midnight" if column.clock else "1970"
        return f"in seconds since {start}" + (f", on the clock of {column.zone}" if column.zone else "")
    if column.unit == "%":
        return "a fraction: 50% is 0.5"
    return "in seconds" if is_duration(column) else f"in {column.unit}" if column.unit else ""


def _words(column: Column, program: Program) -> Iterator[tuple[str, str]]:
    """Each with its stand-in as a literal, which equals the centre of the word's feature exactly."""
    for word, number in column.words:
        literal = number_lines(np.array([number], program.outer), "f" * (program.outer == "f4"))[0]
        yield word, f"({literal.removesuffix(',')})"


def _spellings(model: Trained, program: Program) -> Iterator[str]:
    """The words for a missing value come last, under the input -1, since a category may be spelt as one."""
    spelt = [(j, column) for j, column in enumerate(model.schema.inputs) if column.labels or column.words]
    for index, column in spelt:
        labels = ((str(label), code) for code, label in enumerate(column.labels or ()))
        for spelling, value in [*labels, *column.spellings, *_words(column, program)]:
            yield f"{{{index}, {value}, {text.string(spelling)}}}"
    yield from (f"{{-1, -1, {text.string(blank)}}}" for blank in blank_spellings(model) if spelt)
    yield "{0, 0, 0}"
