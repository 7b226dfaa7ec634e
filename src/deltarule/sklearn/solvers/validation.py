"""The rows that early_stopping holds out, and a model's score on them."""

import math

import numpy as np
from sklearn.model_selection import train_test_split

from deltarule.errors import UsageError
from deltarule.model.heads import Classes, Flags
from deltarule.model.trained import Trained
from deltarule.sklearn.rows import Rows, dense_pieces


def split(rows: Rows, link: str, share: float, rng: np.random.RandomState) -> tuple[Rows, Rows]:
    """The rows to learn from and those to hold out, as scikit-learn draws them: two classes in proportion."""
    binary = link == Flags.link and rows.targets.shape[1] == 1
    strata = np.where(rows.targets[:, 0] > 0, "True", "False") if binary else None
    if share:
        learnt, held = train_test_split(
            np.arange(rows.rows), test_size=share, random_state=rng, stratify=strata
        )
        if len(held) > 1:
            return rows.only(learnt), rows.only(held)
    raise UsageError("The validation set is too small: give a larger validation_fraction, or more rows")


class Judge:
    """Accuracy or R², as `score` gives them, without its checks of the same rows in every cycle."""

    def __init__(self, model: Trained, rows: Rows, threads: int) -> None:
        """The model's weights may change between calls."""
        self._model, self._threads, self._sources = model, threads, model.sources(rows.block)
        self._expected = model.head.expected(rows.targets)
        self._targets, self._link = rows.targets, model.head.link
        weights = np.ones(rows.rows) if rows.block.weights is None else rows.block.weights
        if not weights.any():
            raise UsageError("every validation row has a sample_weight of zero: raise validation_fraction")
        self._weights, self._total = weights, float(weights.sum())
        self._spread = self._sums(np.square(rows.targets - self._sums(rows.targets) / self._total))
        self.errors: list[float] = []  # the average error at each call

    def _sums(self, values: np.ndarray) -> np.ndarray:
        return np.einsum("i,i...", self._weights, values)

    def __call__(self) -> float:
        answers = np.concatenate([self._model.answer(a, self._threads) for a in dense_pieces(self._sources)])
        squares = np.square(answers - self._expected)
        self.errors.append(math.sqrt(squares.sum() / len(squares)))
        if self._link == Classes.link:
            return float(self._sums(answers.argmax(axis=1) == self._targets[:, 0])) / self._total
        if self._link == Flags.link:
            return float(self._sums(((answers > 0.5) == self._targets).all(axis=1))) / self._total
        unexplained, varies = self._sums(squares), self._spread > 0
        return 1 - float(np.divide(unexplained, self._spread, np.sign(unexplained), where=varies).mean())
