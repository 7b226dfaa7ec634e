"""Prediction intervals, from how far the answers to held-out rows missed. docs/trust.md has the method."""

import math
from statistics import NormalDist
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import Floats
from deltarule.model.ensemble import Ensemble
from deltarule.model.uncertainty import Uncertainty

# The log-odds of the levels at which quantiles are kept. Those between are interpolated.
_UPPER = (0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 5.0, 6.0, 8.0, 40.0)
LOGITS = np.array([*(-logit for logit in reversed(_UPPER)), 0.0, *_UPPER])
NEAR = 0.03  # of an interval's width; an end this near to a floor or ceiling goes to it


def rounded(numbers: Floats) -> tuple[float, ...]:
    """To the digits that are worth saving."""
    return tuple(float(f"{number:.4g}") for number in numbers)


class Tree(msgspec.Struct, frozen=True, array_like=True):
    """Asks every row the same questions, each whether a column is above a cut."""

    columns: tuple[int, ...]  # of the inputs, or -1 for the answer
    cuts: tuple[float, ...]
    leaves: tuple[float, ...]  # what it adds to the log of the noise, by the replies as binary digits

    def leaf(self, sources: Floats, answers: Floats) -> NDArray[np.intp]:
        leaf = np.zeros(len(answers), np.intp)
        for column, cut in zip(self.columns, self.cuts, strict=True):
            leaf = 2 * leaf + ((answers if column < 0 else sources[:, column]) > np.float64(cut))
        return leaf


class Residuals(msgspec.Struct, frozen=True):
    """One target's: target = answer + unit * noise * a draw from the quantiles near that answer."""

    unit: float
    trees: tuple[Tree, ...]
    knots: tuple[float, ...]  # answers, rising
    quantiles: tuple[tuple[float, ...], ...]  # [knots, LOGITS]
    floor: float | None = None  # values at which the target stops
    ceiling: float | None = None

    def ends(self, sources: Floats, answers: Floats, level: float, extra: Floats) -> tuple[Floats, Floats]:
        """`extra` is the half-width of a further error, independent of the noise."""
        logs = sum((np.take(tree.leaves, tree.leaf(sources, answers)) for tree in self.trees), 0.0)
        noise, logit = self.unit * np.exp(logs), math.log((1 + level) / (1 - level))
        below, above = np.array([np.interp([-logit, logit], LOGITS, row) for row in self.quantiles]).T
        low, high = (answers + noise * np.interp(answers, self.knots, side) for side in (below, above))
        low = np.where(extra > 0, answers - np.hypot(np.maximum(answers - low, 0), extra), low)
        high = np.where(extra > 0, answers + np.hypot(np.maximum(high - answers, 0), extra), high)
        # Many targets may lie exactly at a limit, and an end just short of it would miss them all.
        near = NEAR * (high - low)
        if self.floor is not None:
            low = np.where((low - near < self.floor) & (answers + near >= self.floor), self.floor, low)
        if self.ceiling is not None:
            high = np.where(
                (high + near > self.ceiling) & (answers - near <= self.ceiling), self.ceiling, high
            )
        return np.minimum(low, answers), np.maximum(high, answers)

    def fits(self, sources: int) -> bool:
        trees = all(
            len(tree.leaves) == 2 ** len(tree.cuts) == 2 ** len(tree.columns)
            and all(-1 <= column < sources for column in tree.columns)
            for tree in self.trees
        )
        rows = [len(row) for row in self.quantiles]
        return trees and bool(rows) and rows == [len(LOGITS)] * len(self.knots)


class Shift(msgspec.Struct, frozen=True):
    """The residuals of rows that are unlike the training rows in one way: later, or of a new group."""

    targets: tuple[Residuals, ...]
    source: int | None = None  # the input that tells such a row; with none, every row is taken for one
    after: float | None = None  # of a time: the last in training
    known: tuple[float, ...] = ()  # of groups that are numbers: those in training

    def applies(self, model: Ensemble, sources: Floats) -> NDArray[np.bool_]:
        if self.source is None:
            return np.ones(len(sources), bool)
        values = sources[:, self.source]
        if self.after is not None:
            return values > self.after
        return ~(values >= 0) if model.schema.inputs[self.source].labels else ~np.isin(values, self.known)


class Intervals(msgspec.Struct, frozen=True):
    targets: tuple[Residuals, ...]
    rows: int  # the held-out rows that they come from
    shifts: tuple[Shift, ...] = ()
    uncertainty: Uncertainty | None = None

    def fits(self, model: Ensemble) -> bool:
        every = [self.targets, *(shift.targets for shift in self.shifts)]
        return (
            all(len(own) == model.head.width and all(t.fits(len(model.owners)) for t in own) for own in every)
            and all(0 <= (shift.source or 0) < len(model.schema.inputs) for shift in self.shifts)
            and (not self.uncertainty or self.uncertainty.fits(model))
        )

    def around(self, model: Ensemble, sources: Floats, answers: Floats, level: float) -> Floats:
        """[rows, (low, high), targets]"""
        extra = np.zeros_like(answers)
        if self.uncertainty:
            extra += NormalDist().inv_cdf((1 + level) / 2) * self.uncertainty.of(model, sources)

        def ends(targets: tuple[Residuals, ...], rows: Any) -> Floats:
            some, own, more = sources[rows], answers[rows], extra[rows]
            return np.array(
                [each.ends(some, own[:, k], level, more[:, k]) for k, each in enumerate(targets)]
            ).T

        found = ends(self.targets, slice(None))
        for shift in self.shifts:
            rows = shift.applies(model, sources)
            wider = ends(shift.targets, rows)
            found[rows, 0], found[rows, 1] = (
                np.minimum(found[rows, 0], wider[:, 0]),
                np.maximum(found[rows, 1], wider[:, 1]),
            )
        return found


class Coverage:
    """How often intervals hold their targets, added up block by block."""

    def __init__(self, names: list[str]) -> None:
        self._names, self._sums = names, np.zeros((3, len(names)))

    def add(self, ends: Floats, targets: Floats) -> None:
        low, high, known = ends[:, 0], ends[:, 1], ~np.isnan(targets)
        self._sums += np.sum([known, (low <= targets) & (targets <= high), known * (high - low)], axis=1)

    def summary(self) -> dict[str, Any]:
        """Empty if no row had a target."""
        if not self._sums[0].any():
            return {}
        by_target = {
            name: {"coverage": held / rows, "interval_width": widths / rows}
            for name, (rows, held, widths) in zip(self._names, self._sums.T.tolist(), strict=True)
            if rows
        }
        rows, held, widths = self._sums.sum(axis=1).tolist()
        return {"coverage": held / rows, "interval_width": widths / rows, "by_target": by_target}
