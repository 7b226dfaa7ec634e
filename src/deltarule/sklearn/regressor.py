"""MLPRegressor."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.metaestimators import available_if

from deltarule.data.schema import Floats
from deltarule.engine.layout import Array
from deltarule.errors import DataError, UsageError
from deltarule.model.heads import Counts, Numbers
from deltarule.sklearn.estimator import Perceptron, can_step
from deltarule.sklearn.outsiders import scoring
from deltarule.sklearn.parameters import Parameters
from deltarule.sklearn.rows import Rows, dense


@dataclass(eq=False, repr=False)
class MLPRegressor(RegressorMixin, Perceptron):  # type: ignore[misc]
    """A multilayer perceptron for one or more numeric targets.

    Given any parameter of scikit-learn's MLPRegressor but random_state and verbose, it trains as that
    does, with the same defaults. Given none, it chooses its networks and their training from the data.
    decay, dropout, members, scale, tolerance and threads are the options of `deltarule.train`.
    """

    loss: str | None = field(default=None, kw_only=True)

    @available_if(can_step)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """One pass over these rows. The first call fixes any scaling and categories."""
        return self._learn(X, y, sample_weight, partial=True)

    def predict(self, X: Any) -> Array:
        answers = self._answers(X)
        return answers[:, 0] if answers.shape[1] == 1 else answers

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of the predictions."""
        with scoring():
            return super().score(X, y, sample_weight)

    def _targets(self, y: Any, parameters: Parameters, first: bool, partial: bool, classes: Any) -> Floats:
        y = check_array(dense(y), ensure_2d=False, dtype=float, order="C", input_name="y")
        if y.shape[1:] == (1,):
            y = column_or_1d(y, warn=not parameters.native)
        if parameters.loss == "poisson" and y.min() < 0:
            raise DataError("loss='poisson' is for counts and amounts, and y has a negative number")
        return np.reshape(y, (len(y), -1))

    def _task(self, rows: Rows, parameters: Parameters) -> tuple[Rows, str]:
        if parameters.balance:
            raise UsageError("balance is for classes, which MLPClassifier takes")
        return rows, Counts.link if parameters.loss == "poisson" else Numbers.link

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
