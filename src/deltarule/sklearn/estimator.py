"""What the classifier and the regressor share: reading a call's rows, training, and answering."""

import time
from abc import ABC, abstractmethod
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from deltarule import api
from deltarule.data.schema import Block, Floats, Schema
from deltarule.engine.layout import Array
from deltarule.errors import DataError, Interrupted, UsageError
from deltarule.model.heads import Numbers
from deltarule.model.model import Model
from deltarule.settings.training import Plan
from deltarule.sklearn import solvers, weights
from deltarule.sklearn.increments import learn_more
from deltarule.sklearn.parameters import Arguments, Parameters, checked, in_our_terms
from deltarule.sklearn.rows import (
    Rows,
    as_numbers,
    as_weights,
    dense,
    dense_pieces,
    plain_schema,
    read_frame,
)
from deltarule.sklearn.validation import split
from deltarule.training.fit import Job
from deltarule.training.rows import recorded

_STATE = ("_model", "_by_reader", "_plan", "_course", "_coefficients")


def can_step(estimator: "Perceptron") -> bool:
    if estimator.solver in ("lbfgs", "rprop", "lm"):
        raise AttributeError(f"partial_fit needs a solver that learns in batches, not {estimator.solver!r}")
    return True


class Perceptron(Arguments, BaseEstimator, ABC):  # type: ignore[misc]
    _model: Model  # with each class as its index in classes_
    _by_reader: bool  # whether X was a frame that our reader took
    _plan: Plan | None  # of auto's partial_fit
    _course: solvers.Course | None  # None for our own solvers
    _coefficients: weights.Coefficients | None  # None unless the model is one plain network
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
            X = self._inputs(X, reset=not start, native=parameters.native)
            targets = self._targets(y, parameters, not start, partial, classes)
            rows = self._rows(
                X, targets, as_weights(sample_weight, len(targets)), start.schema if start else None
            )
            rows, link = self._task(rows, parameters)
            if parameters.native:
                self._train_natively(rows, parameters, start, partial)
            else:
                self._train_as_sklearn(rows, link, parameters, start, partial)
        network = self._model.networks[0]
        self.n_layers_, self.n_outputs_ = len(network.sizes), network.sizes[-1]
        self.out_activation_ = "identity" if network.output == Numbers.link else network.output
        return self

    def _inputs(self, X: Any, *, reset: bool, native: bool = False) -> Any:
        """Floats, or a frame for our reader: one with text, or with names if `auto` is to learn it."""
        if reset:
            self._by_reader = False
        if hasattr(X, "columns"):
            validate_data(self, X, reset=reset, skip_check_array=True)
            self._by_reader |= reset and native and "feature_names_in_" in vars(self)
            try:
                return X if self._by_reader else as_numbers(X)
            except (TypeError, ValueError):
                if not reset:
                    raise
                self._by_reader = True
                return X
        numbers = as_numbers(X)
        validate_data(self, numbers, reset=reset, skip_check_array=True)
        return dense(numbers) if self._by_reader else numbers

    def _rows(self, X: Any, targets: Floats, row_weights: Floats | None, schema: Schema | None) -> Rows:
        if X.shape[0] != len(targets):
            raise DataError(f"X and y have inconsistent numbers of samples: {X.shape[0]} and {len(targets)}")
        if schema and targets.shape[1] != len(schema.targets):
            raise UsageError(f"y has {targets.shape[1]} columns, but had {len(schema.targets)} at first")
        if self._by_reader:
            return read_frame(X, targets, row_weights, schema)
        schema = schema or plain_schema(X.shape[1], targets.shape[1], vars(self).get("feature_names_in_"))
        return Rows(schema, Block(X, targets, row_weights))

    def _train_natively(self, rows: Rows, parameters: Parameters, start: Model | None, partial: bool) -> None:
        options, began = parameters.training(), time.perf_counter()
        if rows.block.weights is not None:
            rows = rows.only(np.flatnonzero(rows.block.weights))
        if partial:
            model, self._plan, error = learn_more(start, self._plan if start else None, rows, options)
            errors, cycles = [error], 1
        else:
            job = Job(rows, options, recorded(options.given()), began, start=start, rehearse=False)
            model, self._plan = api.carry_out(job, None, bool(parameters.verbose)), None
            assert model.record
            if model.record.stopped == "interrupted":
                raise Interrupted(model)
            errors, cycles = model.record.curves.training, model.record.cycles
        self._model, self._course, self._coefficients = model, None, None
        losses = [0.5 * error * error / model.head.width for error in errors]
        self.loss_curve_: list[float] = self.loss_curve_ + losses if start else losses
        self.loss_, self.best_loss_ = self.loss_curve_[-1], min(self.loss_curve_)
        self.n_iter_: int = cycles + (self.n_iter_ if start and partial else 0)
        self.t_: int = cycles * rows.rows + (self.t_ if start else 0)
        self.validation_scores_ = self.best_validation_score_ = None

    def _train_as_sklearn(
        self, rows: Rows, link: str, parameters: Parameters, start: Model | None, partial: bool
    ) -> None:
        rng, course = parameters.generator(), (start and self._course) or solvers.Course()
        # Dropout's seed is read rather than drawn, which would put the draws out of step with scikit-learn's.
        seed = int(rng.get_state()[1][-1]) + course.convergence.rows  # type: ignore[index]
        plan = solvers.plan_of(parameters, rows, link, seed)
        setup = (
            weights.going_on(start, rows, plan) if start else weights.untrained(rows, plan, parameters, rng)
        )
        held = None
        if parameters.early_stopping and parameters.solver != "lbfgs":
            rows, held = split(rows, link, parameters.validation_fraction, rng)
            if setup.statistics.without:  # what is learnt from the targets must not see the held-out ones
                setup = weights.untrained(rows, plan, parameters, rng)
        coefficients = weights.Coefficients(setup.model) if len(setup.plans) == 1 else None
        if coefficients and not start and "coefs_" in vars(self):  # set by hand
            coefficients.put(self.coefs_, self.intercepts_, setup.model.networks[0])
        with solvers.team_for(setup, rows, parameters) as team:
            if parameters.solver == "lbfgs":
                model, attributes = solvers.quasi_newton(setup, rows, parameters, team)
            else:
                descent = solvers.Descent(setup, rows, held, parameters, rng, team)
                model, attributes = descent.carry_out(course, partial=partial)
        model = weights.in_precision(
            model, start.networks[0].precision if start else rows.block.inputs.dtype.name
        )
        self._model, self._course, self._coefficients = model, course, coefficients
        if coefficients:
            self.coefs_, self.intercepts_ = coefficients.of(model.networks[0])
        self.__dict__.update(attributes)

    def _current(self) -> Model:
        """The model, with whatever has been written to coefs_ and intercepts_."""
        if self._coefficients:
            self._coefficients.put(self.coefs_, self.intercepts_, self._model.networks[0])
        return self._model

    def _answers(self, X: Any) -> Array:
        check_is_fitted(self)
        model, X = self._current(), self._inputs(X, reset=False)
        answer = partial(
            model.answer, threads=None if self.threads is None else checked("threads", self.threads)
        )
        if self._by_reader:
            with in_our_terms():
                return model.each_block(answer, X, {}, ranges=False)
        answers = np.concatenate([answer(piece) for piece in dense_pieces(X)])
        return (
            answers.astype(np.result_type(X.dtype, model.networks[0].precision), copy=False)
            if self._course
            else answers
        )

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
