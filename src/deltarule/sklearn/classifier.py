"""MLPClassifier."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import type_of_target

from deltarule.api import Model
from deltarule.data.schema import Floats
from deltarule.engine.layout import Array
from deltarule.errors import DataError, UsageError
from deltarule.model.features import Scaling
from deltarule.model.heads import Classes, Flags
from deltarule.model.network import Network
from deltarule.sklearn.estimator import Perceptron, can_step
from deltarule.sklearn.outsiders import scoring
from deltarule.sklearn.parameters import Parameters
from deltarule.sklearn.rows import Rows, dense, labelled

DOUBT = 1e-7  # the least probability of a label, and of its absence


class MLPClassifier(ClassifierMixin, Perceptron):  # type: ignore[misc]
    """A multilayer perceptron for classes, or for several labels to a row.

    Given any parameter of scikit-learn's MLPClassifier but random_state and verbose, it trains as that
    does, with the same defaults. Given none, it chooses its networks and their training from the data.
    decay, dropout, members, balance, scale, tolerance and threads are the options of `deltarule.train`.
    """

    classes_: Array
    multilabel_: bool
    _sparse_labels: bool

    @available_if(can_step)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """One pass over these rows. The first call names every class, and fixes scaling and categories."""
        return self._learn(X, y, sample_weight, partial=True, classes=classes)

    def predict_proba(self, X: Any) -> Array:
        answers = self._answers(X)
        if self.multilabel_:
            return answers.clip(DOUBT, 1 - DOUBT)
        return np.hstack([1 - answers, answers]) if answers.shape[1] < len(self.classes_) else answers

    def predict_log_proba(self, X: Any) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> Any:
        chances = self.predict_proba(X)
        if not self.multilabel_:
            return self.classes_[chances.argmax(axis=1)]
        labels = (chances > 0.5).astype(int)
        return sparse.csr_matrix(labels) if self._sparse_labels else labels

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of the predictions."""
        with scoring():
            return super().score(X, y, sample_weight)

    def _targets(self, y: Any, parameters: Parameters, first: bool, partial: bool, classes: Any) -> Floats:
        if first and partial and classes is None:
            raise UsageError("classes must be passed on the first call to partial_fit")
        found, codes = _coded(y)
        multilabel = codes.ndim == 2
        if first:
            self.classes_ = found if classes is None or multilabel else np.unique(classes)
            self.multilabel_, self._sparse_labels = multilabel, sparse.issparse(y)
        elif multilabel != self.multilabel_:
            raise UsageError("y must stay as in the first call: one class, or several labels, to a row")
        elif classes is not None and not multilabel and not np.array_equal(np.unique(classes), self.classes_):
            raise UsageError(f"classes must stay {self.classes_}, as in the first call")
        if not np.array_equal(found, self.classes_):
            self._check_classes(found, every=not (partial or parameters.native))
            codes = codes if multilabel else np.searchsorted(self.classes_, found)[codes]
        return codes.astype(float).reshape(len(codes), -1)

    def _check_classes(self, found: Array, *, every: bool) -> None:
        if every:
            raise UsageError(
                "warm_start can only be used where `y` has the same classes as in the previous call to fit."
                f" Previously got {self.classes_}, `y` has {found}"
            )
        if not np.isin(found, self.classes_).all():
            raise UsageError(
                f"`y` has classes not in `self.classes_`: it has {found}, and those are {self.classes_}"
            )

    def _task(self, rows: Rows, parameters: Parameters) -> tuple[Rows, str]:
        if parameters.solver == "lm" and not self.multilabel_:
            raise UsageError("solver='lm' fits numbers, not classes")
        if self.multilabel_:
            if parameters.balance:
                raise UsageError("balance is for one class to a row, and y has several labels")
            return rows, Flags.link
        block, count = rows.block, len(self.classes_)
        if parameters.balance and not parameters.native:
            codes = rows.targets[:, 0].astype(np.intp)
            even = rows.rows / len(np.unique(codes)) / np.bincount(codes)[codes]
            block = block._replace(weights=even if block.weights is None else even * block.weights)
        if count == 2 and not parameters.native:  # scikit-learn gives two classes one logistic output
            return Rows(rows.schema, block, rows.notes), Flags.link
        return Rows(labelled(rows.schema, range(count)), block, rows.notes), Classes.link

    def _presented(self, model: Model) -> Model:
        if self.multilabel_:
            return model
        model = model if model.schema.classes else _with_two_classes(model)
        return replace(model, schema=labelled(model.schema, self.classes_.tolist()))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def _coded(y: Any) -> tuple[Array, Array]:
    """The classes in y and each row's index among them; or, for several labels, [rows, labels] of flags."""
    plain = isinstance(y, np.ndarray) and y.ndim == 1 and y.dtype.kind in "biuU"
    if not plain:  # these checks would take a tenth of a small fit
        y = check_array(dense(y), ensure_2d=False, dtype=None, order="C", input_name="y")
        kind = type_of_target(y, input_name="y", raise_unknown=True)
        if kind == "multilabel-indicator":
            return np.arange(y.shape[1]), y > 0
        if kind not in ("binary", "multiclass"):
            raise DataError(f"Unknown label type: {kind}. y must be classes, or rows of 0s and 1s")
        y = column_or_1d(y, warn=True)
    return np.unique(y, return_inverse=True)


def _with_two_classes(model: Model) -> Model:
    """A logistic output is a softmax whose first sum is 0."""
    networks = []
    for old in model.networks:
        new = Network((*old.sizes[:-1], 2), old.activation, Classes.link, precision=old.precision)
        for wide, narrow in zip(new.matrices, old.matrices, strict=True):
            wide[:, -narrow.shape[1] :] = narrow
        networks.append(new)
    schema = labelled(model.schema, (0, 1))
    return replace(model, schema=schema, scaling=Scaling.unchanged(2), networks=tuple(networks))
