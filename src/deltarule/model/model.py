"""A trained model: answers in the user's own units and labels."""

import math
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from deltarule.data.kinds import AnyDerived
from deltarule.data.matching import read_like
from deltarule.data.schema import Block, Floats, Schema
from deltarule.errors import DataWarning, ModelError, UsageError
from deltarule.model.background import Background
from deltarule.model.description import describe
from deltarule.model.device.arithmetic import Device
from deltarule.model.features import Features, Scaling
from deltarule.model.gradient import gradient
from deltarule.model.heads import HEADS, Classes, Head
from deltarule.model.intervals import Intervals, intervals_of
from deltarule.model.network import Network
from deltarule.model.prediction import Predictor
from deltarule.model.ranges import Outsiders, Range
from deltarule.model.record import Record, RunState
from deltarule.settings.option import from_keywords
from deltarule.settings.reading import Reading
from deltarule.settings.testing import USUAL_LEVEL, Answering
from deltarule.settings.training import MODEL_FILE, Training
from deltarule.settings.wording import not_kept, printable

if TYPE_CHECKING:
    from deltarule.inspection.explanation import Explanation

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `train` and `load` return.

    Its methods take a path, a pandas or Polars frame, or an array, and the keywords that say how a
    file is written. Columns with names are matched by name.
    """

    schema: Schema
    features: Features
    scaling: Scaling
    networks: tuple[Network, ...]  # each takes every feature; their hidden layers and links may differ
    record: Record | None = None  # None for the book's weights files
    state: RunState | None = None
    shares: tuple[float, ...] = ()  # of the answer, for each network; by default equal
    derived: tuple[AnyDerived, ...] = ()
    ranges: tuple[Range | None, ...] = ()  # for each input, None where it has no order; format 1 has none
    class_counts: tuple[int, ...] = ()  # of training rows
    intervals: Intervals | None = None
    background: Background | None = None
    device: Device | None = None  # with one, the answers are those that a chip gives

    def __post_init__(self) -> None:
        if not self.shares:
            object.__setattr__(self, "shares", tuple(1 / len(self.networks) for _ in self.networks))
        if fault := self._fault():
            raise ModelError(f"the model's parts do not fit together: {fault}")

    def _fault(self) -> str | None:
        """The engine checks no shapes, so a model that would lead it astray must not exist."""
        schema, scaling, networks = self.schema, self.scaling, self.networks
        if not (networks and schema.targets and schema.inputs):
            return "it needs inputs, targets and a network"
        columns, width = schema.inputs + schema.targets, self.head.width
        checks = {
            "its features do not match its first layer": all(
                n.sizes[0] == len(self.features) for n in networks
            ),
            "its targets do not match its last layer": all(n.sizes[-1] == width for n in networks)
            and len(scaling.centre) == len(scaling.scale) == width
            and all(0 <= k < width for k in scaling.nonnegative),
            "its outputs do not match its targets": all(
                (n.output == Classes.link) == bool(schema.classes) for n in networks
            ),
            "its networks differ in precision or biases": len({(n.precision, n.bias) for n in networks}) == 1,
            "its networks' shares do not add up to 1": len(self.shares) == len(networks)
            and math.isclose(sum(self.shares), 1, rel_tol=1e-6),
            "a column is outside its table": all(0 <= c.position < schema.width for c in columns),
            "a column has no labels": all(c.labels != () for c in columns),
            "a class is too large": all(abs(c) < 2**63 for c in schema.classes or () if isinstance(c, int)),
            "a target's scale is 0": all(scaling.scale),
            "its ranges do not match its inputs": len(self.ranges) in (0, len(schema.inputs)),
            "a derived number does not suit its column": all(each.fits(schema) for each in self.derived),
            "its counts do not match its classes": len(self.class_counts) in (0, width),
            "its intervals or typical rows do not match its columns": all(
                part.fits(self) for part in (self.intervals, self.background) if part
            ),
            "its 8-bit weights do not match its networks": not self.device or self.device.fits(self),
            "a feature has no column": all(0 <= f.source < len(self.owners) for f in self.features),
            "a feature's limits are reversed": all(
                f.low <= f.high and f.softness >= 0 for f in self.features
            ),
            "a feature has no category": all(
                f.centre in range(len(schema.inputs[f.source].labels or ()))
                for f in self.features
                if f.match and 0 <= f.source < len(schema.inputs)
            ),
        }
        return next((fault for fault, holds in checks.items() if not holds), None)

    @property
    def layers(self) -> tuple[int, ...]:
        """The first network's sizes."""
        return self.networks[0].sizes

    @cached_property
    def inputs(self) -> list[str]:
        return [column.name for column in self.schema.inputs]

    @property
    def targets(self) -> list[str]:
        return [column.name for column in self.schema.targets]

    @property
    def task(self) -> str:
        return self.schema.task

    @cached_property
    def head(self) -> Head:
        return HEADS[self.networks[0].output](self.schema, self.class_counts)

    @property
    def classes(self) -> NDArray[Any] | None:
        """The labels, in the order of `predict_proba`'s columns. None for regression."""
        return self.head.labels if isinstance(self.head, Classes) else None

    @property
    def unscaled(self) -> bool:
        """Whether numbers go in and come out as they are."""
        plain = all((f.centre, f.scale, f.softness) == (0, 1, 0) for f in self.features if not f.match)
        return plain and self.scaling == Scaling.unchanged(self.layers[-1])

    def predict(
        self, data: Any, *, threshold: float | None = None, threads: int | None = None, **reading: Any
    ) -> NDArray[Any]:
        """A label or number for each row; [rows, targets] where there are several targets.

        Given a threshold, the rarer of two classes is the answer from that probability up.
        """
        return self.head_at(threshold).decide(self._answers(data, threads, reading))

    def head_at(self, threshold: float | None) -> Head:
        if threshold is None:
            return self.head
        typical = self.answer(np.full((1, len(self.owners)), np.nan))[0]
        return self.head.with_threshold(Answering.checked("threshold", threshold), typical)

    def predict_interval(
        self, data: Any, level: float = USUAL_LEVEL, *, threads: int | None = None, **reading: Any
    ) -> tuple[Floats, Floats]:
        """(low, high), each shaped as `predict`'s answer, between which this share of targets should lie."""
        intervals, threads = intervals_of(self), Training.checked("threads", threads)
        level = Answering.checked("interval", level) or USUAL_LEVEL
        ends = self.each_block(
            lambda rows: intervals.around(rows, self.answer(rows, threads), level), data, reading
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

    # These hand over to the folders that build on this one, which load only when they are needed.

    def save(self, path: str | os.PathLike[str] = MODEL_FILE) -> None:
        """Write the model file. An earlier one stays whole until the new one is complete."""
        from deltarule.formats import model_file

        model_file.write(self, path)

    def export(
        self, path: str | os.PathLike[str], format: str | None = None, **options: Any
    ) -> dict[str, Any]:
        """Write the model as "c", "python", "onnx" or "book"; .h, .py and .onnx imply the format."""
        from deltarule.formats.export import export

        return export(self, path, format, **options)

    def importance(self, data: Any, **reading: Any) -> dict[str, float]:
        """How much worse the answers on these rows get when each input column is shuffled."""
        from deltarule.inspection.importance import importance

        return importance(self, data, reading=from_keywords(Reading, reading))

    def explain(self, data: Any, *, threads: int | None = None, **reading: Any) -> "Explanation":
        """How much each input adds to each row's answer, beside the mean answer to the training rows."""
        from deltarule.inspection.explanation import Explainer

        explainer, threads = Explainer(self), Training.checked("threads", threads)
        return explainer.explanation(
            self.each_block(lambda rows: explainer.amounts(rows, threads), data, reading)
        )

    @cached_property
    def owners(self) -> NDArray[np.intp]:
        """The input that each column of `sources` comes from."""
        return np.array([*range(len(self.schema.inputs)), *(each.source for each in self.derived)])

    def sources(self, block: Block) -> Floats:
        """What the features are functions of: the block's inputs, then the numbers derived from them."""
        if self.device:
            block = block._replace(inputs=self.device.held(block.inputs))
        more = [each.of(block, self.schema) for each in self.derived]
        return np.column_stack([block.inputs, *more]) if more else block.inputs

    def answer(self, sources: Floats, threads: int | None = None) -> Floats:
        """Targets or probabilities, [rows, outputs]."""
        if sources.ndim != 2 or sources.shape[1] != len(self.owners) or sources.dtype not in _FLOATS:
            raise UsageError(f"answer takes floats [rows, {len(self.owners)}]; predict takes anything")
        return self.device.answer(self, sources) if self.device else self._predictor(sources, threads)[0]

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

    @cached_property
    def feature_names(self) -> list[str]:
        columns = self.schema.inputs
        derived = [
            replace(columns[d.source], name=f"{columns[d.source].name} ({d.name})", labels=None)
            for d in self.derived
        ]
        sources = [*columns, *derived]
        return [feature.name(sources[feature.source]) for feature in self.features]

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
        return Model, tuple(getattr(self, entry.name) for entry in fields(self))

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self)

    @cached_property
    def _plain_shape(self) -> tuple[int] | None:
        """The shape of a row that needs no reader, if every number in it stands for itself."""
        coded = self.schema.missing or self.derived or any(column.labels for column in self.schema.inputs)
        return None if coded or self.device else (len(self.schema.inputs),)

    def _answers(self, data: Any, threads: int | None, reading: dict[str, Any]) -> Floats:
        if threads is not None:
            threads = Training.checked("threads", threads)
        plain = type(data) is np.ndarray and data.shape[1:] == self._plain_shape and data.dtype in _FLOATS
        if plain and not reading:
            answers, usual = self._predictor(data, threads)
            if usual:  # otherwise the reader has something to say
                return answers
        return self.each_block(lambda sources: self.answer(sources, threads), data, reading)
