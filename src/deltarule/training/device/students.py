"""Untrained models that take a teacher's place, and the largest of them that a budget holds."""

import itertools
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from deltarule.data.schema import Floats
from deltarule.errors import UsageError
from deltarule.model.arithmetic.device import Device
from deltarule.model.arithmetic.integers import IntegerLayer
from deltarule.model.device.footprint import footprints, largest
from deltarule.model.device.program import program_of
from deltarule.model.features import Feature, Features, Scaling
from deltarule.model.heads import Counts, Numbers
from deltarule.model.network import Network, parameter_count
from deltarule.model.trained import Trained
from deltarule.training.encoding.features import mean_and_deviation

MOST_WEIGHTS = 60_000  # more cannot be taught in seconds
WIDTHS = (*range(2, 8), *range(8, 32, 4), *range(32, 257, 8))  # whole blocks run fastest


@dataclass(frozen=True)
class Budget:
    size: int
    precision: str
    chip: str | None

    def flash(self, model: Trained) -> float:
        """What the model will take in this precision. Its weights do not matter."""
        device = Device("float")
        if self.precision == "int8":
            blanks = (
                tuple(_blank(*pair) for pair in itertools.pairwise(network.sizes))
                for network in model.networks
            )
            device = Device("int8", (1.0,) * len(model.features), tuple(blanks))
        each = footprints(program_of(replace(model, device=device)))
        return np.inf if self.chip and self.chip not in each else largest(each, self.chip).flash

    def holds(self, model: Trained) -> bool:
        return self.flash(model) <= self.size


def _blank(inputs: int, units: int) -> IntegerLayer:
    return IntegerLayer(bytes(inputs * units), bytes(4 * units), bytes(4 * units), bytes(units), 1.0)


class Students:
    def __init__(self, teacher: Trained, sources: Floats, answers: Floats, budget: Budget) -> None:
        """The sources and the teacher's answers are those of some training rows."""
        self.budget, link, scaling = budget, teacher.networks[0].output, teacher.scaling
        if link in (Numbers.link, Counts.link):
            centres, spreads = zip(*map(mean_and_deviation, answers.T), strict=True)
            scales = tuple(spread or scale for spread, scale in zip(spreads, scaling.scale, strict=True))
            floors = tuple(range(len(scales))) if link == Counts.link else scaling.nonnegative
            link, scaling = Numbers.link, Scaling(centres, scales, floors, _limits(teacher))
        self._teacher, self._link, self._scaling = teacher, link, scaling
        self.features = self._affordable(_candidates(teacher, sources))

    def make(self, features: Sequence[Feature], hidden: tuple[int, ...], activation: str = "relu") -> Trained:
        teacher = self._teacher
        network = Network((len(features), *hidden, teacher.head.width), activation, self._link)
        read = {teacher.owners[feature.source] for feature in features}
        ranges = tuple(seen if j in read else None for j, seen in enumerate(teacher.ranges))
        return Trained(
            teacher.schema,
            Features(features),
            self._scaling,
            (network,),
            derived=teacher.derived,
            ranges=ranges,
        )

    def largest(self, features: Sequence[Feature], depth: int, activation: str) -> Trained | None:
        """With this many hidden layers, which are widened in turn."""
        shapes = [
            (wide,) * k + (narrow,) * (depth - k)
            for narrow, wide in itertools.pairwise(WIDTHS)
            for k in range(depth)
        ]
        ends = len(features), self._teacher.head.width
        shapes = [each for each in shapes if parameter_count((ends[0], *each, ends[1])) <= MOST_WEIGHTS]
        shapes = shapes if depth else [()]
        held = bisect_right(
            shapes, False, key=lambda s: not self.budget.holds(self.make(features, s, activation))
        )
        return self.make(features, shapes[held - 1], activation) if held else None

    def _affordable(self, features: list[Feature]) -> list[Feature]:
        """Without those whose tables and code would take over half of what the smallest model leaves."""
        inputs = len(self._teacher.inputs)
        kinds = [(max(feature.source, inputs - 1), feature.match) for feature in features]
        examples = dict(zip(kinds, features, strict=True))
        alone = {kind: self.budget.flash(self.make([feature], ())) for kind, feature in examples.items()}
        if (least := min(alone.values())) > self.budget.size:
            raise UsageError(
                f"no model of this data fits in {self.budget.size:,} bytes: the least is --budget {least:.0f}"
                + (
                    ""
                    if self.budget.chip
                    else "; --chip m4f needs less, if your chip has hardware for floats"
                )
            )
        return [
            f for f, kind in zip(features, kinds, strict=True) if 2 * alone[kind] <= least + self.budget.size
        ]


def _limits(teacher: Trained) -> tuple[tuple[float, float], ...]:
    """A student has no trend of its own, so its limits take in all that the teacher's can add."""
    _, low, high = teacher.trend.limits
    ends = teacher.scaling.ends() + teacher.trend.extremes(low, high, teacher.head.width)
    return tuple(map(tuple, np.nan_to_num(ends).T.tolist())) if teacher.scaling.limits else ()


def _candidates(teacher: Trained, sources: Floats) -> list[Feature]:
    """Each number, standardised; then the teacher's categories, flags and ramps. C holds no text."""
    usable = [
        f for f in teacher.features if not teacher.schema.inputs[teacher.owners[f.source]].kind.needs_text
    ]
    plain = []
    for source in sorted({*teacher.trend.sources, *(f.source for f in usable if f.scale and not f.match)}):
        values = sources[~np.isnan(sources[:, source]), source]
        centre, spread = mean_and_deviation(values) if len(values) else (0.0, 0.0)
        if spread:
            plain.append(
                Feature(source, centre, 1 / spread, fill=(float(np.median(values)) - centre) / spread)
            )
    others = [f for f in usable if f.match or not f.scale or f.is_ramp]
    if not (found := plain + others or usable):
        raise UsageError("--budget needs an input that is not free text, which C cannot hold")
    return found
