"""What the exporters share: names that cannot clash, digits that round-trip, and templates."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from importlib.resources import files
from string import Template

from deltarule import __version__
from deltarule.data.schema import Label
from deltarule.engine.layout import Array
from deltarule.model.model import Model

PER_LINE = 6  # numbers
ANSWERS = defaultdict(
    lambda: "the targets, in their own units", softmax="each class's probability"
)  # by link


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
    return [" ".join(words[at : at + PER_LINE]) for at in range(0, len(words), PER_LINE)]


def indented(lines: Iterable[str]) -> str:
    return "\n".join(f"    {line}" for line in lines)


def output_labels(model: Model) -> list[Label]:
    """Each target's name or, where it has labels, those in their own type."""
    return [label for column in model.schema.targets for label in column.labels or [column.name]]


def description(model: Model) -> str:
    """A sentence that holds none of the user's text."""
    network, members = model.networks[0], len(model.networks)
    subject = "A network" if members == 1 else f"The mean of {members} networks"
    hidden = f"{network.activation} hidden units and " if len(network.sizes) > 2 else ""
    layers = ",".join(map(str, network.sizes))
    return f"{subject} with layers {layers}, {hidden}{network.output} outputs."


def fill(template: str, **values: object) -> str:
    text = files(__package__).joinpath(template).read_text(encoding="utf-8")
    return Template(text).substitute(values, version=__version__)
