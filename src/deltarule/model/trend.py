"""The linear part of a prediction, which goes on past the training range where the networks level off."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from deltarule.data.schema import Floats


class Term(NamedTuple):
    """slope × (x − centre), with the input x kept between low and high. A missing x adds nothing."""

    source: int  # an index into the schema's inputs
    centre: float
    low: float
    high: float
    slopes: tuple[float, ...]  # for each output, in the target's units for each unit of the input

    @property
    def acts_above(self) -> bool:
        """Whether it is a hinge that adds nothing below its centre."""
        return self.centre == self.low

    @property
    def acts_below(self) -> bool:
        """Whether it is a hinge that adds nothing above its centre."""
        return self.centre == self.high

    @property
    def is_hinge(self) -> bool:
        return self.acts_above or self.acts_below

    @property
    def acts_both_ways(self) -> bool:
        return self.low < self.centre < self.high


class Trend(tuple[Term, ...]):
    def __new__(cls, terms: Iterable[Term] = ()) -> Trend:
        return super().__new__(cls, terms)

    def fits(self, inputs: int, outputs: int) -> bool:
        return all(
            0 <= term.source < inputs and term.low <= term.high and len(term.slopes) == outputs
            for term in self
        )

    def of(self, sources: Floats) -> Floats | float:
        """[rows, outputs], or 0 if there are no terms."""
        # Unlike a matrix product, einsum gives a row the same digits whatever rows come with it.
        return np.einsum("rt,to->ro", self.offsets(sources), self.slopes) if self else 0.0

    def offsets(self, sources: Floats) -> Floats:
        """What each term's slopes multiply, [rows, terms]."""
        centre, low, high = self.limits
        offsets = np.minimum(np.maximum(sources.take(self.sources, axis=1), low), high) - centre
        offsets[np.isnan(offsets)] = 0.0
        return offsets

    def extremes(self, lowest: Floats, highest: Floats, outputs: int) -> Floats:
        """[(least, most), outputs] of the trend, with each term's input anywhere between these values."""
        if not self:
            return np.zeros((2, outputs))
        centre, low, high = self.limits
        ends = np.nan_to_num(np.clip([lowest, highest], low, high) - centre)[..., None] * self.slopes
        return np.array([ends.min(axis=0).sum(axis=0), ends.max(axis=0).sum(axis=0)])

    def moves(self, sources: Floats) -> Floats:
        """The slope of each of `offsets` in its input: 1 between the limits, and otherwise 0."""
        _, low, high = self.limits
        values = sources.take(self.sources, axis=1)
        return 1.0 * ((low <= values) & (values < high))

    @cached_property
    def sources(self) -> list[int]:
        return [term.source for term in self]

    @cached_property
    def slopes(self) -> Floats:
        """[terms, outputs]"""
        return np.array([term.slopes for term in self])

    @cached_property
    def limits(self) -> Floats:
        """[(centre, low, high), terms]"""
        return np.array([term[1:4] for term in self], float).reshape(-1, 3).T.copy()
