"""A trained model: answers in the user's own units and labels."""

import os
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarule.data.matching import read_like
from deltarule.data.schema import Floats
from deltarule.errors import DataWarning, UsageError
from deltarule.formats import model_file
from deltarule.parts import Parts
from deltarule.prediction import Predictor, gradient
from deltarule.settings.reading import Reading
from deltarule.settings.training import MODEL_FILE
from deltarule.summary import describe, printable

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


class Model(Parts):
    """What `train` and `load` return.

    Its methods take a path, a pandas or Polars frame, or an array, and the keywords that say how a
    file is written. Columns with names are matched by name.
    """

    @classmethod
    def of(cls, parts: Parts) -> "Model":
        return cls(parts.schema, parts.features, parts.scaling, parts.networks, parts.record, parts.state)

    @cached_property
    def classes(self) -> NDArray[Any] | None:
        """The labels, in the order of `predict_proba`'s columns. None for regression."""
        return None if self.schema.classes is None else np.array(self.schema.classes)

    def predict(self, data: Any, *, threads: int | None = None, **reading: Any) -> NDArray[Any]:
        """A label or number for each row; [rows, targets] where there are several targets."""
        answers = self._answers(data, threads, reading)
        if self.classes is not None:
            return self.classes.take(answers.argmax(axis=1))
        return answers[:, 0] if answers.shape[1] == 1 else answers

    def predict_proba(self, data: Any, *, threads: int | None = None, **reading: Any) -> Floats:
        """[rows, classes], in the order of `classes`."""
        if self.classes is None:
            raise UsageError("this model predicts numbers, not classes: train it with task='classify'")
        return self._answers(data, threads, reading)

    def gradient(self, data: Any, **reading: Any) -> Floats:
        """d output / d input in the user's units: [rows, outputs, inputs], or [rows, inputs] for one output.

        The outputs of a classifier are its probabilities. Categories and missing values give 0.
        """
        slopes = self._each_block(lambda raw: gradient(self, raw), data, reading)
        return slopes[:, 0] if self.layers[-1] == 1 else slopes

    def answer(self, raw: Floats, threads: int | None = None) -> Floats:
        """Targets or probabilities [rows, outputs] for the inputs of a block that a reader has checked."""
        if raw.ndim != 2 or raw.shape[1] != len(self.schema.inputs) or raw.dtype not in _FLOATS:
            raise UsageError(f"answer takes floats [rows, {len(self.schema.inputs)}]; predict takes anything")
        return self._predictor(raw, threads)[0]

    def save(self, path: str | os.PathLike[str] = MODEL_FILE) -> None:
        """Write the model file. An earlier one stays whole until the new one is complete."""
        model_file.write(self, path)

    def export(self, path: str | os.PathLike[str], format: str | None = None) -> dict[str, Any]:
        """Write the model as "c", "python", "onnx" or "book"; .h, .py and .onnx imply the format."""
        from deltarule.formats.export import export

        return export(self, path, format)

    def importance(self, data: Any, **reading: Any) -> dict[str, float]:
        """How much worse the answers on these rows get when each input column is shuffled."""
        from deltarule.importance import importance

        return importance(self, data, reading=Reading(**reading))

    def __repr__(self) -> str:
        return "\n".join(f"{heading:15}{printable(text)}" for heading, text in describe(self))

    def _repr_html_(self) -> str:
        from html import escape

        cell = 'style="text-align: left; vertical-align: top"'
        rows = (
            f"<tr><th {cell}>{name}</th><td {cell}>{escape(text)}</td></tr>" for name, text in describe(self)
        )
        # The classes stop a notebook from typesetting what stands between two dollar signs.
        return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(rows)}</table>'

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.schema, self.features, self.scaling, self.networks, self.record, self.state)

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self)

    @cached_property
    def _plain_shape(self) -> tuple[int] | None:
        """The shape of a row that needs no reader, if every number in it stands for itself."""
        coded = self.schema.missing or any(column.labels for column in self.schema.inputs)
        return None if coded else (len(self.schema.inputs),)

    def _answers(self, data: Any, threads: int | None, reading: dict[str, Any]) -> Floats:
        plain = type(data) is np.ndarray and data.shape[1:] == self._plain_shape and data.dtype in _FLOATS
        if plain and not reading:
            answers, finite = self._predictor(data, threads)
            if finite:  # otherwise the reader has something to say
                return answers
        return self._each_block(lambda raw: self.answer(raw, threads), data, reading)

    def _each_block(self, task: Callable[[Floats], Floats], data: Any, reading: dict[str, Any]) -> Floats:
        with read_like(data, self.schema, reading=Reading(**reading), targets=False) as blocks:
            results = [task(block.inputs) for block in blocks]
        for warning in blocks.warnings:
            warnings.warn(warning, DataWarning, stacklevel=4)
        return np.concatenate(results or [task(np.zeros((0, len(self.schema.inputs))))])
