"""Notes on numbers that are read as they stand, but may not mean what they say."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from deltarule.data.schema import Column, Floats
from deltarule.io.cells import spelt
from deltarule.io.table import Lines, Table
from deltarule.settings.wording import listed

_MOST_MISTYPED = 5
_MOST_TARGETS = 20
_MOST_NOTES = 3
_MOST_ABOUT_COLUMNS = 10


def at_most(remarks: list[str], noun: str) -> list[str]:
    """The first few remarks about columns, and a count of the rest."""
    rest = len(remarks) - _MOST_ABOUT_COLUMNS
    return remarks if rest <= 0 else [*remarks[:_MOST_ABOUT_COLUMNS], f"and {rest:,} more {noun} like these"]


class Farthest:
    """The few values of each target that lie farthest from its middle, with their lines."""

    def __init__(self) -> None:
        self._middles: dict[int, float] = {}
        self._found: dict[int, list[tuple[float, float, int]]] = defaultdict(list)  # distance, value, line

    @np.errstate(over="ignore")
    def add(self, targets: Floats, lines: Lines) -> None:
        for at, values in enumerate(targets.T[:_MOST_TARGETS]):
            if at not in self._middles and len(known := np.sort(values[~np.isnan(values)])):
                self._middles[at] = known[len(known) // 2]
            found = self._found[at]
            distances = np.abs(values - self._middles.get(at, 0))
            rows = np.flatnonzero(distances > (found[-1][0] if len(found) > _MOST_MISTYPED else -1))
            rows = rows[np.argsort(distances[rows])[-_MOST_MISTYPED - 1 :]]
            found += zip(distances[rows].tolist(), values[rows].tolist(), lines[rows].tolist(), strict=True)
            found[:] = sorted(found, reverse=True)[: _MOST_MISTYPED + 1]

    @np.errstate(over="ignore")
    def notes(self, columns: Sequence[Column], sample: Floats, table: Table) -> list[str]:
        """For targets far beyond all the rest, unless the rest have a long tail themselves."""
        notes = []
        for at, found in self._found.items():
            values = sample[~np.isnan(sample[:, at]), at]
            if columns[at].labels or len(values) < 20:
                continue
            usual = float(np.sort(np.abs(values - self._middles[at]))[len(values) // 2])
            counts = range(min(len(found) - 1, len(values) // 20), 0, -1)
            if count := next((n for n in counts if found[n][0] < min(found[n - 1][0] / 7, 20 * usual)), 0):
                odd = sorted(found[:count], key=lambda each: each[2])
                places = listed([f"{table.unit} {line} ({value:.10g})" for _, value, line in odd])
                notes.append(f"{columns[at].name} is far from all the rest, as if mistyped, in {places}")
        return notes[:_MOST_NOTES]


@np.errstate(over="ignore", invalid="ignore")
def likely_markers(columns: Sequence[Column], sample: Floats) -> list[str]:
    """For a frequent value that stands alone at one end of a column, as -200 or 9999 does."""
    names = defaultdict(list)
    for end in np.fmin.reduce(sample), np.fmax.reduce(sample):
        frequent = (sample == end).sum(axis=0) >= max(3, len(sample) / 200)
        for at in np.flatnonzero(frequent & ~np.isin(end, (0, 1))).tolist() if len(sample) >= 20 else ():
            values, marker = np.sort(sample[:, at]), float(end[at])
            rest = values[(values != marker) & ~np.isnan(values)]
            if not columns[at].kind.is_quantity or np.count_nonzero(np.diff(rest)) < 5:
                continue
            gap, spread = min(abs(rest[0] - marker), abs(rest[-1] - marker)), rest[-1] - rest[0]
            customary = marker < 0 <= rest[0] or spelt(abs(marker)).startswith("999")
            if gap > (spread / 20 if customary else 3 * spread):
                names[marker].append(columns[at].name)
    return [
        f"{spelt(marker)} is frequent in {listed(found)}, and far from every other value; "
        f"if it means that a value is missing, give --missing={spelt(marker)}"
        for marker, found in list(names.items())[:_MOST_NOTES]
    ]
