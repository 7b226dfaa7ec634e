"""Answers on rows that a network has not learnt from: their scores, and calibration by them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from deltarule.engine.layout import Array
from deltarule.model.heads import Head
from deltarule.model.model import Model
from deltarule.model.network import Passes
from deltarule.training.chunks import Chunks

MOST_ANSWERS = 2**19  # numbers
MOST_CHUNKS = 16
SLICE = 480
SHARPNESS = 0.01, 2.5


class HeldOut(NamedTuple):
    """Each member's answers on its own validation rows, end to end, in the user's units."""

    answers: Array
    targets: Array  # for classes, their indices
    weights: Array

    def scores(self, head: Head) -> dict[str, float]:
        scores = head.scores()
        scores.add(self.answers, self.targets)
        return {name: value for name, value in scores.summary().items() if isinstance(value, int | float)}

    def unexplained(self) -> float:
        """The error over that of always guessing the mean; with several numbers, their root mean square."""
        classes = self.targets.shape != self.answers.shape
        targets = (self.targets == np.arange(self.answers.shape[1])) * 1.0 if classes else self.targets
        guesses = self.answers, np.average(targets, axis=0, weights=self.weights)
        misses, spread = (self.weights @ np.square(guess - targets) for guess in guesses)
        if not (varying := spread > 0).any():
            return 1.0
        return float(
            np.sqrt(misses.sum() / spread.sum() if classes else np.mean(misses[varying] / spread[varying]))
        )

    def sharpened(self, factor: float) -> "HeldOut":
        """The probabilities that last layers this many times as large would give."""
        if factor == 1:
            return self
        odds = (self.answers / self.answers.max(axis=1, keepdims=True)) ** factor
        return self._replace(answers=odds / odds.sum(axis=1, keepdims=True))

    def best_sharpness(self) -> float:
        """The factor that gives the least log-loss (Guo et al. 2017).

        As in Platt's method, each target is a little short of certain, so that a few rows which
        happen to be all right do not ask for certainty.
        """
        logs, doubt = np.log(self.answers), 1 / (len(self.answers) + 2)
        own = logs[np.arange(len(logs)), self.targets[:, 0].astype(int)]
        actual = (1 - doubt) * own + doubt * logs.mean(axis=1)
        low, high = SHARPNESS
        for _ in range(9):  # bisection on the slope, since the loss is convex in the factor
            factor = (low * high) ** 0.5
            too_sharp = self.weights @ ((self.sharpened(factor).answers * logs).sum(axis=1) - actual) > 0
            low, high = (low, factor) if too_sharp else (factor, high)
        return float(factor)


def joined(pieces: Iterable[HeldOut]) -> HeldOut:
    return HeldOut(*map(np.concatenate, zip(*pieces, strict=True)))


def held_out_answers(model: Model, chunks: Chunks) -> HeldOut | None:
    """Those of a large table are a sample."""
    passes = [Passes(network, SLICE) for network in model.networks]
    pieces: list[HeldOut] = []
    for index in range(min(chunks.count, MOST_CHUNKS)):
        chunk = chunks.get(index, cycle=0)
        for member, through in enumerate(passes):
            held = chunk.split(member)[1]
            for rows in (held[start : start + SLICE] for start in range(0, len(held), SLICE)):
                answers = model.scaling.to_user(through.forward(chunk.inputs(model.layers[0])[rows]))
                targets = chunk.targets(len(model.targets))[rows]
                weights = chunk.patterns.weights[rows] if len(chunk.patterns.weights) else np.ones(len(rows))
                pieces.append(
                    HeldOut(
                        answers, targets if model.schema.classes else model.scaling.to_user(targets), weights
                    )
                )
        if sum(piece.answers.size for piece in pieces) > MOST_ANSWERS:
            break
    return joined(pieces) if pieces else None
