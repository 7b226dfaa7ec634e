"""The library's public face: `train`, `load` and the `Model` that they return."""

from deltarule.api.loading import load
from deltarule.api.model import Model
from deltarule.api.training import carry_out, check_progress, checkpoint_path, saved_run, train

__all__ = ["Model", "carry_out", "check_progress", "checkpoint_path", "load", "saved_run", "train"]
