"""The public model: it reads the user's data, and predicts in their units and labels."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarule.data.matching import read_like
from deltarule.data.schema import Floats
from deltarule.errors import DataWarning, ModelError, UsageError
from deltarule.formats import model_file
from deltarule.inspection.explanation import Explainer, Explanation
from deltarule.inspection.importance import importance
from deltarule.model.description import describe
from deltarule.model.ensemble import FLOAT_TYPES
from deltarule.model.gradient import gradient
from deltarule.model.ranges import Outsiders
from deltarule.model.trained import Trained
from deltarule.settings.option import from_keywords
from deltarule.settings.reading import Reading
from deltarule.settings.testing import USUAL_LEVEL, Answering
from deltarule.settings.training import MODEL_FILE, Training
from deltarule.settings.wording import not_kept, printable


@dataclass(frozen=True, eq=False, repr=False)
class Model(Trained):
    """What `train` and `load` return.

    Its methods take a path, a pandas or Polars frame, or an array, and the keywords that say how a
    file is written. Columns with names are matched by name.
    """

    @classmethod
    def of(cls, trained: Trained) -> Model:
        return cls(**trained.parts())

    def predict(
        self, data: Any, *, threshold: float | None = None, threads: int | None = None, **reading: Any
    ) -> NDArray[Any]:
        """A label or number for each row; [rows, targets] where there are several targets.

        Given a threshold, the rarer of two classes is the answer from that probability up.
        """
        return self.head_at(threshold).decide(self._answers(data, threads, reading))

    def predict_interval(
        self, data: Any, level: float = USUAL_LEVEL, *, threads: int | None = None, **reading: Any
    ) -> tuple[Floats, Floats]:
        """(low, high), each shaped as `predict`'s answer, between which this share of targets should lie."""
        intervals, threads = self.required_intervals(), Training.checked("threads", threads)
        level = Answering.checked("interval", level) or USUAL_LEVEL
        ends = self.each_block(
            lambda rows: intervals.around(self, rows, self.answer(rows, threads), level), data, reading
        )
        return self.head.decide(ends[:, 0]), self.head.decide(ends[:, 1])

    def outside(self, data: Any, **reading: Any) -> NDArray[np.bool_]:
        """For each row, whether an input lies well outside what training saw."""
        if not self.ranges:
            raise ModelError(not_kept("ranges"))
        return self.each_block(Outsiders(self.schema.inputs, self.ranges).add, data, reading, ranges=False)

    def predict_proba(self, data: Any, *, threads: int | None = None, **reading: Any) -> Floats:
        """[rows, classes], in the order of `classes`."""
        if self.classes is None:
            raise UsageError("this model predicts numbers, not classes: train it with task='classify'")
        return self._answers(data, threads, reading)

    def gradient(self, data: Any, **reading: Any) -> Floats:
        """d output / d input in the user's units: [rows, outputs, inputs], or [rows, inputs] for one output.

        The outputs of a classifier are its probabilities. Categories and missing values give 0.
        """
        slopes = self.each_block(lambda sources: gradient(self, sources), data, reading)
        return slopes[:, 0] if self.layers[-1] == 1 else slopes

    def save(self, path: str | os.PathLike[str] = MODEL_FILE) -> None:
        """Write the model file. An earlier one stays whole until the new one is complete."""
        model_file.write(self, path)

    def export(
        self, path: str | os.PathLike[str], format: str | None = None, **options: Any
    ) -> dict[str, Any]:
        """Write the model as "c", "python", "onnx" or "book"; .h, .py and .onnx imply the format."""
        from deltarule.formats.export import export  # which few runs need

        return export(self, path, format, **options)

    def importance(self, data: Any, **reading: Any) -> dict[str, float]:
        """How much worse the answers on these rows get when each input column is shuffled."""
        return importance(self, data, reading=from_keywords(Reading, reading))

    def explain(self, data: Any, *, threads: int | None = None, **reading: Any) -> Explanation:
        """How much each input adds to each row's answer, beside the mean answer to the training rows."""
        explainer, threads = Explainer(self), Training.checked("threads", threads)
        return explainer.explanation(
            self.each_block(lambda rows: explainer.amounts(rows, threads), data, reading)
        )

    def each_block(
        self,
        task: Callable[[Floats], NDArray[Any]],
        data: Any,
        reading: dict[str, Any],
        *,
        ranges: bool = True,
    ) -> Any:
        """A task's results on the sources of all the data, end to end. It warns of what the rows hold."""
        outsiders, results = Outsiders(self.schema.inputs, self.ranges if ranges else ()), []
        with read_like(data, self.schema, reading=from_keywords(Reading, reading), targets=False) as blocks:
            for block in blocks:
                outsiders.add(block.inputs)
                results.append(task(self.sources(block)))
        for warning in blocks.warnings + outsiders.warnings:
            warnings.warn(warning, DataWarning, stacklevel=4)
        return np.concatenate(results or [task(np.zeros((0, len(self.owners))))])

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

    @cached_property
    def _plain_shape(self) -> tuple[int] | None:
        """The shape of a row that needs no reader, if every number in it stands for itself."""
        coded = self.schema.missing or self.derived or any(column.labels for column in self.schema.inputs)
        return None if coded or self.device else (len(self.schema.inputs),)

    def _answers(self, data: Any, threads: int | None, reading: dict[str, Any]) -> Floats:
        if threads is not None:
            threads = Training.checked("threads", threads)
        plain = type(data) is np.ndarray and data.shape[1:] == self._plain_shape and data.dtype in FLOAT_TYPES
        if plain and not reading:
            answers, usual = self.answer_and_check(data, threads)
            if usual:  # otherwise the reader has something to say
                return answers
        return self.each_block(lambda sources: self.answer(sources, threads), data, reading)
