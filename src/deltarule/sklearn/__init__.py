"""Estimators that stand in for scikit-learn's. docs/sklearn.md is their manual."""

from deltarule.errors import needs_extra

with needs_extra("sklearn", "deltarule.sklearn"):
    from deltarule.sklearn.classifier import MLPClassifier
    from deltarule.sklearn.regressor import MLPRegressor

__all__ = ["MLPClassifier", "MLPRegressor"]
