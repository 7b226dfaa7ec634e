"""The arithmetic of a model: from raw numbers to predictions. docs/formats.md gives the steps."""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from deltarule.data.kinds import AnyDerived
from deltarule.data.kinds.category_effects import Lookup
from deltarule.data.schema import Block, Column, Floats, Schema
from deltarule.errors import ModelError, UsageError
from deltarule.model.features import Feature, Features, Scaling
from deltarule.model.heads import HEADS, Classes, Head
from deltarule.model.network import Network
from deltarule.model.prediction import Predictor
from deltarule.model.ranges import Range
from deltarule.model.trend import Trend

FLOAT_TYPES = (np.dtype(np.float64), np.dtype(np.float32))


class Fallback(msgspec.Struct, frozen=True):
    """Other ensemble weights, for a row with a category that training never saw."""

    flags: tuple[int, ...]  # features that match a value; the weights apply to a row with any such value
    shares: tuple[float, ...]  # for each network


@dataclass(frozen=True, eq=False, repr=False)
class Ensemble:
    """The weighted sum of some networks, kept within limits, plus a linear trend."""

    schema: Schema
    features: Features
    scaling: Scaling
    networks: tuple[Network, ...]  # each takes every feature; their hidden layers and links may differ
    shares: tuple[float, ...] = ()  # each network's ensemble weight; by default equal
    derived: tuple[AnyDerived, ...] = ()
    trend: Trend = Trend()  # noqa: RUF009  (it is a tuple)
    fallback: Fallback | None = None
    ranges: tuple[Range | None, ...] = ()  # for each input, None where it has no order; empty if unknown
    class_counts: tuple[int, ...] = ()  # of training rows

    def __post_init__(self) -> None:
        """The engine checks no shapes, so a model that would lead it astray must not exist."""
        if not self.shares:
            object.__setattr__(self, "shares", tuple(1 / len(self.networks) for _ in self.networks))
        if not (self.networks and self.schema.targets and self.schema.inputs):
            fault: str | None = "it needs inputs, targets and a network"
        else:
            fault = next((fault for fault, holds in self._checks().items() if not holds), None)
        if fault:
            raise ModelError(f"the model's parts do not fit together: {fault}")

    def _checks(self) -> dict[str, bool]:
        """Each possible fault, and whether the model is free of it."""
        schema, scaling, networks, fallback = self.schema, self.scaling, self.networks, self.fallback
        columns, width = schema.inputs + schema.targets, self.head.width
        return {
            "its features do not match its first layer": all(
                n.sizes[0] == len(self.features) for n in networks
            ),
            "its targets do not match its last layer": all(n.sizes[-1] == width for n in networks)
            and scaling.fits(width),
            "its outputs do not match its targets": all(
                (n.output == Classes.link) == bool(schema.classes) for n in networks
            ),
            "its networks differ in precision or biases": len({(n.precision, n.bias) for n in networks}) == 1,
            "its networks' shares do not add up to 1": all(
                len(shares) == len(networks) and math.isclose(sum(shares), 1, rel_tol=1e-6)
                for shares in (self.shares, fallback.shares if fallback else self.shares)
            ),
            "its fallback has no flags": not fallback
            or (
                bool(fallback.flags)
                and all(0 <= k < len(self.features) and self.features[k].match for k in fallback.flags)
            ),
            "its trend does not match its columns": self.trend.fits(len(schema.inputs), width),
            "a column is outside its table": all(0 <= c.position < schema.width for c in columns),
            "a column has no labels": all(c.labels != () for c in columns),
            "a class is too large": all(abs(c) < 2**63 for c in schema.classes or () if isinstance(c, int)),
            "a target's scale is 0": all(scaling.scale),
            "its ranges do not match its inputs": len(self.ranges) in (0, len(schema.inputs)),
            "a derived number does not suit its column": all(each.fits(schema) for each in self.derived),
            "its counts do not match its classes": len(self.class_counts) in (0, width),
            "a feature has no column": all(0 <= f.source < len(self.owners) for f in self.features),
            "a feature's limits are reversed": all(
                f.low <= f.high and f.softness >= 0 for f in self.features
            ),
            "a feature has no category": all(
                f.centre in range(-1, len(labels))
                for f in self.features
                if f.match
                and 0 <= f.source < len(schema.inputs)
                and (labels := schema.inputs[f.source].labels)
            ),
        }

    def parts(self) -> dict[str, Any]:
        """The keywords that make it again."""
        return {entry.name: getattr(self, entry.name) for entry in fields(self)}

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the cached properties, which hold addresses."""
        return type(self), tuple(self.parts().values())

    @property
    def layers(self) -> tuple[int, ...]:
        """The first network's sizes."""
        return self.networks[0].sizes

    @property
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
        return plain and not self.trend and self.scaling == Scaling.unchanged(self.layers[-1])

    @cached_property
    def owners(self) -> NDArray[np.intp]:
        """The input that each column of `sources` comes from."""
        return np.array([*range(len(self.schema.inputs)), *(each.source for each in self.derived)])

    @cached_property
    def feature_owners(self) -> NDArray[np.intp]:
        """The input that each feature comes from."""
        return self.owners[self.features.array("source").astype(np.intp)]

    @property
    def used_inputs(self) -> list[int]:
        return sorted({*self.feature_owners.tolist(), *(term.source for term in self.trend)})

    @property
    def spreads(self) -> Floats:
        """Roughly how much each output varies: its scale, or the trend's deviation if that is larger."""
        spreads = np.abs(self.scaling.scale)
        for term in self.trend:
            if self.ranges and (seen := self.ranges[term.source]):
                spreads = np.maximum(spreads, np.abs(term.slopes) * (seen.highest / 4 - seen.lowest / 4))
        return spreads

    @property
    def identifiers(self) -> set[int]:
        """The inputs whose whole numbers are also taken as categories."""
        return {each.source for each in self.derived if isinstance(each, Lookup) and each.keys}

    @cached_property
    def feature_names(self) -> list[str]:
        columns = self.schema.inputs
        derived = [Column(f"{columns[d.source].name} ({d.name})", d.source) for d in self.derived]
        sources = [*columns, *derived]
        return [feature.name(sources[feature.source]) for feature in self.features]

    def sources(self, block: Block) -> Floats:
        """What the features are functions of: the block's inputs, then the numbers derived from them."""
        more = [each.of(block, self.schema) for each in self.derived]
        return np.column_stack([block.inputs, *more]) if more else block.inputs

    def answer(self, sources: Floats, threads: int | None = None) -> Floats:
        """Targets or probabilities, [rows, outputs]."""
        if sources.ndim != 2 or sources.shape[1] != len(self.owners) or sources.dtype not in FLOAT_TYPES:
            raise UsageError(f"answer takes floats [rows, {len(self.owners)}]; predict takes anything")
        return self.answer_and_check(sources, threads)[0]

    def answer_and_check(self, sources: Floats, threads: int | None) -> tuple[Floats, bool]:
        """Also whether every input was finite and within its range."""
        answers, usual = self._predictor(sources, threads)
        if self.fallback and (rows := self.falls_back(sources)).any():
            answers[rows] = self._fallback_predictor(sources[rows], threads)[0]
        if self.trend:
            answers = self.scaling.floored(answers + self.trend.of(sources))
        return answers, usual

    def to_user(self, outputs: Floats, sources: Floats) -> Floats:
        """The predictions for rows in which the networks' weighted sum is these outputs."""
        return self.scaling.floored(self.scaling.limited(outputs) + self.trend.of(sources))

    def falls_back(self, sources: Floats) -> NDArray[np.bool_]:
        """Which rows get the fallback's ensemble weights."""
        if not self.fallback:
            return np.zeros(len(sources), bool)
        return np.asarray(self.flags.encode(sources, self.networks[0].precision).any(axis=1))

    def shares_for(self, sources: Floats) -> Floats:
        """Each row's ensemble weights, [rows, networks]."""
        others = self.fallback.shares if self.fallback else self.shares
        return np.where(self.falls_back(sources)[:, None], others, self.shares)

    @cached_property
    def flags(self) -> Features:
        """The fallback's, each exactly 0 or 1 however the networks' own copy is scaled."""
        own = (self.features[k] for k in (self.fallback.flags if self.fallback else ()))
        return Features(
            Feature(each.source, each.centre, match=True, fill=float(bool(each.fill))) for each in own
        )

    @cached_property
    def _predictor(self) -> Predictor:
        return self._predictor_for(self.shares)

    @cached_property
    def _fallback_predictor(self) -> Predictor:
        assert self.fallback
        return self._predictor_for(self.fallback.shares)

    def _predictor_for(self, shares: tuple[float, ...]) -> Predictor:
        members = [(network, share) for network, share in zip(self.networks, shares, strict=True) if share]
        # The floor at 0 comes after the trend.
        scaling = self.scaling._replace(nonnegative=()) if self.trend else self.scaling
        unknown = (None,) * (len(self.owners) - len(self.ranges))
        return Predictor(members, self.features, scaling, self.ranges + unknown)
