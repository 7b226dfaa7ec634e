"""What the exporters share: names that cannot clash, digits that round-trip, and templates."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterable
from importlib.resources import files

from deltarule.engine.layout import Array
from deltarule.io.cells import missing_markers
from deltarule.model.network import Network
from deltarule.model.trained import Trained

PER_LINE = {"f": 6, "i": 16, "u": 16}  # numbers, by their kind


class Names:
    """Hands out each name once; a name that is taken gains _2, _3, …"""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._suffixes: dict[str, itertools.count[int]] = {}

    def claim(self, wanted: str) -> str:
        name, suffixes = wanted, self._suffixes.setdefault(wanted, itertools.count(2))
        while name in self._taken:
            name = f"{wanted}_{next(suffixes)}"
        self._taken.add(name)
        return name


def number_lines(numbers: Array, suffix: str = "") -> list[str]:
    """A vector in the fewest digits that bring each number back in its own precision, a comma after each."""
    words = [f"{word}{suffix}," for word in numbers.astype(str).tolist()]
    step = PER_LINE[numbers.dtype.kind]
    return [" ".join(words[at : at + step]) for at in range(0, len(words), step)]


def indented(lines: Iterable[str]) -> str:
    return "\n".join(f"    {line}" for line in lines)


def blank_spellings(model: Trained) -> list[str]:
    """The usual ways to write a missing value, for an export that can only compare whole texts."""
    given = model.schema.missing
    blanks = missing_markers(given)
    spellings = {*blanks, *map(str.upper, blanks), *map(str.title, blanks), *given, "NaN", "NaT"}
    return sorted({*spellings, *(f" {each}" for each in spellings), "  ", "\t", "\xa0"})


def description(model: Trained) -> str:
    """A sentence that holds none of the user's text."""
    kinds, end = Counter(map(_in_words, model.networks)), ", plus a linear trend." if model.trend else "."
    if len(model.networks) == 1:
        return f"A network with {next(iter(kinds))}{end}"
    if len(kinds) == 1:
        return f"The mean of {len(model.networks)} networks with {next(iter(kinds))}{end}"
    return f"A weighted mean of {len(model.networks)} networks of {len(kinds)} kinds{end}"


def _in_words(network: Network) -> str:
    hidden = f"{network.activation} hidden units and " if len(network.sizes) > 2 else ""
    return f"layers {','.join(map(str, network.sizes))}, {hidden}{network.output} outputs"


def answers_in_words(model: Trained) -> str:
    return "the targets, in their own units" if model.head.numeric else "each class's probability"


def template(name: str, pieces: Collection[str]) -> str:
    """With only the lines that these pieces need.

    A line that starts with "@piece " belongs to that piece, as do those between "@if piece" and "@end".
    """
    lines, wanted = [], list[bool]()
    for line in files(__package__).joinpath(name).read_text(encoding="utf-8").splitlines():
        mark, _, rest = line.partition(" ") if line.startswith("@") else ("", "", line)
        if mark == "@if":
            wanted.append(rest in pieces)
        elif mark == "@else":
            wanted[-1] = not wanted[-1]
        elif mark == "@end":
            wanted.pop()
        elif all(wanted) and (not mark or mark[1:] in pieces):
            lines.append(f"{rest}\n")
    return "".join(lines)
