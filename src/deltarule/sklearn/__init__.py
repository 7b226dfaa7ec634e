"""Estimators that stand in for scikit-learn's. docs/sklearn.md is their manual."""

from deltarule.errors import needs_extra
from deltarule.sklearn.import_hook import once_imported

with needs_extra("sklearn", "deltarule.sklearn"):
    from deltarule.sklearn.classifier import MLPClassifier
    from deltarule.sklearn.regressor import MLPRegressor

__all__ = ["MLPClassifier", "MLPRegressor"]


def _register_converters() -> None:
    from deltarule.sklearn.onnx import register

    register()


once_imported("skl2onnx", _register_converters)  # importing it here would double every worker's start
