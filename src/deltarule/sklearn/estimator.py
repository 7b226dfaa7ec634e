"""What the classifier and the regressor share: reading a call's rows, training, and answering."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from deltarule.api import Model
from deltarule.data.schema import Block, Floats
from deltarule.engine.layout import Array
from deltarule.errors import DataError, UsageError
from deltarule.model.heads import Numbers
from deltarule.model.trained import Trained
from deltarule.settings.training import Plan
from deltarule.sklearn import native
from deltarule.sklearn.outsiders import checking_ranges, warn_of_outsiders, widened_ranges
from deltarule.sklearn.parameters import Arguments, Parameters, checked, in_our_terms
from deltarule.sklearn.rows import (
    Rows,
    as_numbers,
    as_weights,
    dense,
    dense_pieces,
    has_times,
    plain_schema,
    read_frame,
)
from deltarule.sklearn.solvers import fit as solvers
from deltarule.sklearn.solvers.coefficients import Coefficients
from deltarule.sklearn.solvers.descent import Course

_STATE = ("_model", "_by_reader", "_plan", "_course", "_coefficients")


def can_step(estimator: Perceptron) -> bool:
    if estimator.solver in ("lbfgs", "rprop", "lm"):
        raise AttributeError(f"partial_fit needs a solver that learns in batches, not {estimator.solver!r}")
    return True


class Perceptron(Arguments, BaseEstimator, ABC):  # type: ignore[misc]
    _model: Model  # with each class as its index in classes_
    _by_reader: bool  # whether our reader took X
    _plan: Plan | None  # of auto's partial_fit
    _course: Course | None  # None for our own solvers
    _coefficients: Coefficients | None  # None unless the model is one plain network
    coefs_: list[Array]
    intercepts_: list[Array]

    @abstractmethod
    def _targets(self, y: Any, parameters: Parameters, first: bool, partial: bool, classes: Any) -> Floats:
        """Numbers [rows, targets]."""

    @abstractmethod
    def _task(self, rows: Rows, parameters: Parameters) -> tuple[Rows, str]:
        """The rows as the network is to learn them, and its link if it is scikit-learn's network."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._learn(X, y, sample_weight, partial=False)

    def _learn(self, X: Any, y: Any, sample_weight: Any, *, partial: bool, classes: Any = None) -> Self:
        parameters = Parameters.of(self)
        if partial and parameters.early_stopping:
            raise UsageError("partial_fit does not support early_stopping=True")
        if y is None:
            raise UsageError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        if not (partial or parameters.warm_start):  # so that a fit which fails leaves nothing of the last
            for name in [name for name in vars(self) if name in _STATE or name.endswith("_")]:
                delattr(self, name)
        start = self._current() if self.__sklearn_is_fitted__() else None
        if start and parameters.native != (self._course is None):
            raise UsageError("adam, sgd and lbfgs cannot go on from auto, rprop or lm, nor the reverse")
        with in_our_terms():
            X = self._inputs(X, reset=not start, auto=parameters.native)
            targets = self._targets(y, parameters, not start, partial, classes)
            weights = as_weights(sample_weight, len(targets))
            rows, link = self._task(self._rows(X, targets, weights, start), parameters)
            self._train(rows, link, parameters, start, partial)
        return self

    def _inputs(self, X: Any, *, reset: bool, auto: bool = False) -> Any:
        """Floats, or a table for our reader: one with text or times, or with names if `auto` learns it."""
        times = has_times(X)  # which scikit-learn would read as counts of whatever unit they have
        if reset:
            self._by_reader = times
        elif times and not self._by_reader:
            raise DataError("X holds dates or durations, but the estimator was fitted on numbers")
        if hasattr(X, "columns"):
            validate_data(self, X, reset=reset, skip_check_array=True)
            self._by_reader |= reset and auto and "feature_names_in_" in vars(self)
            try:
                return X if self._by_reader else as_numbers(X)
            except TypeError, ValueError:
                if not reset:
                    raise
                self._by_reader = True
                return X
        X = check_array(X, dtype=None, ensure_all_finite=False, input_name="X") if times else as_numbers(X)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return dense(X) if self._by_reader else X

    def _rows(self, X: Any, targets: Floats, weights: Floats | None, start: Trained | None) -> Rows:
        schema = start.schema if start else None
        if X.shape[0] != len(targets):
            raise DataError(f"X and y have inconsistent numbers of samples: {X.shape[0]} and {len(targets)}")
        if schema and targets.shape[1] != len(schema.targets):
            raise UsageError(f"y has {targets.shape[1]} columns, but had {len(schema.targets)} at first")
        if self._by_reader:
            return read_frame(X, targets, weights, schema)
        schema = schema or plain_schema(X.shape[1], targets.shape[1], vars(self).get("feature_names_in_"))
        return Rows(schema, Block(X, targets, weights))

    def _train(
        self, rows: Rows, link: str, parameters: Parameters, start: Trained | None, partial: bool
    ) -> None:
        plan, course, earlier = (self._plan, self._course, vars(self)) if start else (None, None, {})
        if parameters.native:
            model, plan, attributes = native.fit(rows, parameters, start, plan, earlier, partial=partial)
        else:
            by_hand = (self.coefs_, self.intercepts_) if not start and "coefs_" in vars(self) else None
            course = course or Course()
            model, attributes = solvers.fit(rows, link, parameters, start, course, by_hand, partial=partial)
        if partial or not parameters.native:  # otherwise training has learnt them
            model = replace(model, ranges=widened_ranges(rows, start.ranges if start else (), partial))
        self._model, self._plan, self._course, network = Model.of(model), plan, course, model.networks[0]
        self._coefficients = Coefficients(model) if course and len(model.networks) == 1 else None
        if self._coefficients:
            self.coefs_, self.intercepts_ = self._coefficients.of(network)
        self.n_layers_, self.n_outputs_ = len(network.sizes), network.sizes[-1]
        self.out_activation_ = "identity" if network.output == Numbers.link else network.output
        self.__dict__.update(attributes)

    def _current(self) -> Model:
        """The model, with whatever has been written to coefs_ and intercepts_."""
        if self._coefficients:
            self._coefficients.put((self.coefs_, self.intercepts_), self._model.networks[0])
        return self._model

    def _answers(self, X: Any) -> Array:
        check_is_fitted(self)
        model, X = self._current(), self._inputs(X, reset=False)
        threads = None if self.threads is None else checked("threads", self.threads)
        check = checking_ranges.get()
        if self._by_reader:
            with in_our_terms():
                return model.each_block(lambda sources: model.answer(sources, threads), X, {}, ranges=check)
        if sparse.issparse(X):
            answers = np.concatenate([model.answer(piece, threads) for piece in dense_pieces(X)])
        else:
            answers, usual = model.answer_and_check(X, threads)
            if check and not usual:
                warn_of_outsiders(model, X)
        precision = model.networks[0].precision if self._course else float
        return answers.astype(np.result_type(X.dtype, precision), copy=False)

    @property
    def model_(self) -> Model:
        """The deltarule model, to save, export or report on."""
        check_is_fitted(self)
        return self._presented(self._current())

    def _presented(self, model: Model) -> Model:
        return model

    def __getattr__(self, name: str) -> Any:
        if name in ("coefs_", "intercepts_") and self.__sklearn_is_fitted__():
            raise AttributeError(
                f"{name} is for one plain network, as solver='adam', 'sgd' or 'lbfgs' trains with no"
                " members; this estimator's weights are in model_.networks"
            )
        return super().__getattribute__(name)

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
