"""Estimators for scikit-learn. docs/sklearn.md sets their parameters beside scikit-learn's own."""

import numbers
from dataclasses import replace
from typing import Any, Self

import numpy as np

from deltarule import api
from deltarule.data.dataset import read_training
from deltarule.data.schema import Schema
from deltarule.engine.layout import Array
from deltarule.errors import UsageError, needs_extra
from deltarule.model.model import Model
from deltarule.settings.reading import Reading, Roles
from deltarule.settings.training import Plan, Training
from deltarule.training.increments import learn_more

with needs_extra("sklearn", "deltarule.sklearn"):
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets, type_of_target
    from sklearn.utils.validation import check_is_fitted, validate_data

# Each parameter that is an option of `train`, under its name there.
_OPTIONS = {
    "hidden_layer_sizes": "hidden",
    "activation": "activation",
    "solver": "method",
    "batch_size": "batch",
    "learning_rate_init": "rate",
    "max_iter": "cycles",
    "shuffle": "shuffle",
    "momentum": "momentum",
    "validation_fraction": "validation",
    **{name: name for name in ("decay", "dropout", "members", "balance", "scale", "tolerance", "threads")},
}
_VALUES = {("activation", "logistic"): "sigmoid", ("solver", "sgd"): "backprop", ("batch_size", "auto"): None}


class _Perceptron(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        hidden_layer_sizes: Any = None,
        activation: str | None = None,
        *,
        solver: str = "auto",
        batch_size: int | str = "auto",
        learning_rate_init: float | None = None,
        max_iter: int | None = None,
        shuffle: bool | None = None,
        random_state: Any = None,
        verbose: bool = False,
        warm_start: bool = False,
        momentum: float | None = None,
        early_stopping: bool | None = None,
        validation_fraction: float | None = None,
        decay: float | None = None,
        dropout: float | None = None,
        members: int | None = None,
        balance: bool = False,
        scale: str = "auto",
        tolerance: float | None = None,
        threads: int | None = None,
    ) -> None:
        for name, value in list(locals().items()):
            if name != "self":
                setattr(self, name, value)

    _model: Model  # with each class as its index in classes_
    _plan: Plan | None  # of partial_fit

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        start = self._model if self.warm_start and self.__sklearn_is_fitted__() else None
        X, y, weights, task = self._checked(X, y, sample_weight, reset=not start)
        options = self._options()
        self._model = api.train(
            X, y, weight=weights, task=task, from_=start, progress=bool(self.verbose), **options
        )
        self._plan = None
        self.n_iter_ = self._model.record.cycles if self._model.record else 0
        return self

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Self:
        first = not self.__sklearn_is_fitted__()
        X, y, weights, task = self._checked(X, y, sample_weight, reset=first, classes=classes)
        if first:  # these rows may lack some classes, so the targets are first read as numbers
            with read_training(X, y, reading=Reading(), roles=Roles(task="regress")) as data:
                schema = (
                    _relabelled(data.schema, range(len(self.classes_))) if task == "classify" else data.schema
                )
            inputs = tuple(replace(column, constant=False) for column in schema.inputs)
            schema = replace(schema, inputs=inputs)
        else:
            schema = self._model.schema
        with read_training(X, y, reading=Reading(), roles=Roles(), schema=schema, weights=weights) as data:
            start, plan = (None, None) if first else (self._model, self._plan)
            model, self._plan = learn_more(start, plan, data, Training(**self._options()))
        self._model, self.n_iter_ = model, 1 if first else self.n_iter_ + 1
        return self

    def _options(self) -> dict[str, Any]:
        options = {}
        for name, option in _OPTIONS.items():
            value = getattr(self, name)
            options[option] = _VALUES.get((name, value), value) if isinstance(value, str) else value
        if self.early_stopping is not None:
            options["validation"] = (self.validation_fraction or 0.1) if self.early_stopping else 0
        if options["method"] == "backprop" and self.shuffle is None:
            options["shuffle"] = True
        seed = self.random_state
        if seed is not None and not isinstance(seed, numbers.Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        return options | {"seed": seed}

    def _checked(
        self, X: Any, y: Any, weights: Any, reset: bool, classes: Any = None
    ) -> tuple[Any, Array, Any, str]:
        if y is None:
            raise UsageError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        X = self._inputs(X, reset)
        y, task = self._targets(y, reset, classes)
        if weights is not None:
            weights = np.full(len(y), weights) if isinstance(weights, numbers.Real) else weights
            weights = column_or_1d(
                check_array(weights, ensure_2d=False, dtype=float, input_name="sample_weight")
            )
        check_consistent_length(X, y, weights)
        return X, y, weights, task

    def _inputs(self, X: Any, reset: bool) -> Any:
        """A frame goes to our own reader, which takes text and keeps the names."""
        if hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        kinds = [np.float64, np.float32]
        X = validate_data(
            self, X, reset=reset, dtype=kinds, accept_sparse="csr", ensure_all_finite="allow-nan"
        )
        return X.toarray() if hasattr(X, "toarray") else X

    def _answers(self, X: Any) -> Array:
        check_is_fitted(self)
        answer = self._model.predict_proba if self._model.schema.classes else self._model.predict
        return answer(self._inputs(X, reset=False), threads=self.threads)

    @property
    def model_(self) -> Model:
        """The deltarule model, to save, export or report on."""
        check_is_fitted(self)
        if not (codes := self._model.schema.classes):
            return self._model
        return replace(
            self._model, schema=_relabelled(self._model.schema, self.classes_[list(codes)].tolist())
        )

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class MLPRegressor(RegressorMixin, _Perceptron):  # type: ignore[misc]
    """A multilayer perceptron for numeric targets. A parameter left at None is chosen from the data."""

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """One pass over these rows. The first call fixes the scaling and the categories."""
        return self._partial_fit(X, y, sample_weight)

    def predict(self, X: Any) -> Array:
        return self._answers(X)

    def _targets(self, y: Any, _reset: bool, _classes: None) -> tuple[Array, str]:
        return check_array(y, ensure_2d=False, dtype=float, input_name="y"), "regress"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class MLPClassifier(ClassifierMixin, _Perceptron):  # type: ignore[misc]
    """A multilayer perceptron for classes. A parameter left at None is chosen from the data."""

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """One pass over these rows. The first call names every class, and fixes scaling and categories."""
        if classes is None and not self.__sklearn_is_fitted__():
            raise UsageError("classes must be passed on the first call to partial_fit")
        return self._partial_fit(X, y, sample_weight, classes)

    def predict_proba(self, X: Any) -> Array:
        answers = self._answers(X)
        if not (codes := self._model.schema.classes):  # several labels to a row
            return answers.clip(1e-7, 1 - 1e-7)
        chances = np.zeros((len(answers), len(self.classes_)))  # a class of weight 0 has no output
        chances[:, np.array(codes)] = answers
        return chances

    def predict_log_proba(self, X: Any) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> Array:
        chances = self.predict_proba(X)
        return (
            self.classes_[chances.argmax(axis=1)]
            if self._model.schema.classes
            else (chances > 0.5).astype(int)
        )

    def _targets(self, y: Any, reset: bool, classes: Any) -> tuple[Array, str]:
        y = check_array(y, ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
        if type_of_target(y) == "multilabel-indicator":
            self.classes_ = np.arange(y.shape[1])
            return y.astype(float), "regress"
        y = column_or_1d(y, warn=True)
        if reset:
            self.classes_ = np.unique(y if classes is None else classes)
        if not np.isin(y, self.classes_).all() or (
            classes is not None and not np.array_equal(np.unique(classes), self.classes_)
        ):
            raise UsageError(f"the classes must stay {self.classes_.tolist()}, as in the first call")
        return np.searchsorted(self.classes_, y), "classify"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def _relabelled(schema: Schema, labels: Any) -> Schema:
    return replace(schema, targets=(replace(schema.targets[0], labels=tuple(labels)),))
