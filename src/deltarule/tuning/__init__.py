"""Choosing the options of `train` by cross-validation."""

from deltarule.tuning.trial import Trial
from deltarule.tuning.tuner import SearchInterrupted, Tuned, tune

__all__ = ["SearchInterrupted", "Trial", "Tuned", "tune"]
