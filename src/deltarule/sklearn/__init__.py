"""Estimators that stand in for scikit-learn's. docs/sklearn.md is their manual."""

from importlib import import_module

from deltarule.errors import needs_extra
from deltarule.sklearn.import_hook import once_imported

with needs_extra("sklearn", "deltarule.sklearn"):
    from deltarule.sklearn.classifier import MLPClassifier
    from deltarule.sklearn.regressor import MLPRegressor

__all__ = ["MLPClassifier", "MLPRegressor"]

# Importing skl2onnx here would double every worker's start.
once_imported("skl2onnx", lambda: import_module("deltarule.sklearn.onnx"))
