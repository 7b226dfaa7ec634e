"""Learning the features and the targets' scale from the training rows."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.data.kinds.calendar import Calendar
from deltarule.data.kinds.category_effects import FEWEST_ROWS, Lookup, units_each
from deltarule.data.schema import OTHER, Floats
from deltarule.model.features import Feature, Scaling
from deltarule.model.heads import plain_head
from deltarule.training.encoding.statistics import Statistics

# none: as they are. range: into [-1, 1], unless already there. standard: by mean and deviation.
# robust: by median and quartiles, with a soft limit on outliers.
Style = Literal["none", "range", "standard", "robust"]

SOFT_LIMIT = 3.0  # interquartile ranges; a few far values must not swamp the first layer
ROUNDING = 1e-6  # of the spread of nearly all the values; a smaller difference is only rounding
LOGISTIC_MARGIN = 0.1  # a logistic output reaches 0 and 1 only with infinite weights


class Survey:
    """Each source's values, in a sample of the training rows."""

    def __init__(self, data: Dataset, statistics: Statistics) -> None:
        self.schema, self.derived, columns = data.schema, statistics.derived, data.schema.inputs
        self.sources = statistics.sources(data, data.sample, np.arange(len(data.sample.inputs)))
        ordered = np.sort(np.ascontiguousarray(self.sources.T), axis=1)  # NaN sorts last
        present = np.count_nonzero(ordered == ordered, axis=1)
        self.ordered = [values[:count] for values, count in zip(ordered, present, strict=True)]
        self._stand_ins = {j: column.stand_ins for j, column in enumerate(columns) if column.words}
        for j, stand_ins in self._stand_ins.items():
            self.ordered[j] = self.ordered[j][~np.isin(self.ordered[j], stand_ins)]
        self.lowest, self.highest, self.has_missing = (figures.tolist() for figures in data.input_extent)
        self.lowest += [float(values[0]) for values in self.ordered[len(columns) :]]
        self.highest += [float(values[-1]) for values in self.ordered[len(columns) :]]
        self.lookups = {
            j: each for j, each in enumerate(statistics.derived, len(columns)) if isinstance(each, Lookup)
        }
        self._units: dict[int, Sequence[float]] = {
            j: range(len(column.labels)) for j, column in enumerate(columns) if column.labels
        }
        self._units |= self.commonest(keyed=False)
        for j, derived in enumerate(statistics.derived, len(columns)):
            if isinstance(derived, Calendar) and derived.name in ("weekday", "month"):
                self._units[j] = np.unique(self.ordered[j]).astype(int).tolist()
        self.numbers = [
            j for j, low in enumerate(self.lowest) if j not in self._units and low < self.highest[j]
        ]

    def commonest(self, *, keyed: bool) -> dict[int, list[float]]:
        """The categories that get an indicator, in each encoded column of identifiers, or of labels."""
        sizes = {each.source: len(each.keys) for each in self.lookups.values() if bool(each.keys) == keyed}
        most = units_each(sizes.values() if keyed else (len(c.labels or ()) for c in self.schema.inputs))
        found = {}
        for j in sorted(sizes):
            values, counts = np.unique(self.ordered[j], return_counts=True)
            usable = (counts >= FEWEST_ROWS) & ((values != OTHER) | (not self.schema.inputs[j].labels))
            order = np.argsort(-counts[usable], kind="stable")[:most]
            found[j] = sorted(values[usable][order].tolist())
        return found

    def features(
        self, style: Style, gain: float = 1.0, *, flags: bool = True, constants: bool = False
    ) -> list[Feature]:
        """One for each number, category and word, in the sources' order; then flags of missing values."""
        main: list[Feature] = []
        for source, (low, high) in enumerate(zip(self.lowest, self.highest, strict=True)):
            # The book's own files are fed in as they are: a column of ones may be standing in for a bias.
            as_is = style == "none" or (style == "range" and low >= -1 and high <= 1)
            if source in self._units:
                main += [Feature(source, float(code), match=True) for code in self._units[source]]
            elif not low < high and (self.schema.named or not as_is):
                level = low if as_is else 0.0
                main.append(Feature(source, scale=0.0, low=level, high=level))
            else:
                main.append(self.scaled(source, "none" if as_is else style).times(gain))
                main += [Feature(source, number, match=True) for number in self._stand_ins.get(source, ())]
        missing = [Feature(j, scale=0.0, fill=1.0) for j, gap in enumerate(self.has_missing) if gap and flags]
        return (main if constants else [feature for feature in main if feature.scale] or main) + missing

    def spread(self, source: int) -> float:
        """The interquartile range or, where the quartiles differ by no more than rounding, half the range."""
        ordered, half_range = self.ordered[source], self.highest[source] / 2 - self.lowest[source] / 2
        if not len(ordered):
            return half_range
        outer = quantile(ordered, 0.99) / 2 - quantile(ordered, 0.01) / 2
        inner = quantile(ordered, 0.75) - quantile(ordered, 0.25)
        return inner if inner > ROUNDING * outer else half_range

    def scaled(self, source: int, style: Style) -> Feature:
        low, high = self.lowest[source], self.highest[source]
        ordered = self.ordered[source] if len(self.ordered[source]) else np.array([low, high])
        median, half_range = quantile(ordered, 0.5), high / 2 - low / 2
        if style == "robust":
            return Feature(source, median, 1 / self.spread(source), softness=SOFT_LIMIT**-2)
        centre, spread = (0.0, 1.0) if style == "none" else mean_and_deviation(ordered)
        if style == "range":  # about the mean, since a background of -1 in every column slows learning badly
            spread = max(high - centre, centre - low)
        scale = 1 / (spread or half_range)
        return Feature(source, centre, scale, fill=(median - centre) * scale)


def quantile(ordered: Floats, share: float) -> float:
    return float(ordered[round(share * (len(ordered) - 1))])


def mean_and_deviation(values: Floats) -> tuple[float, float]:
    size = float(np.abs(values).max()) or 1.0  # so that squares neither overflow nor vanish
    shrunk = values.astype(np.float64) / size
    return float(shrunk.mean()) * size, float(shrunk.std()) * size


def learn_scaling(data: Dataset, style: Style) -> Scaling:
    """With the range style, targets go into a logistic output's reach, unless already within [0, 1]."""
    schema = data.schema
    if not plain_head(schema).numeric or style == "none":
        return Scaling.unchanged(len(schema.outputs))
    assert data.sample.targets is not None
    targets = data.sample.targets
    pairs = []
    for values, low, high in zip(targets.T, *map(np.ndarray.tolist, data.target_extent[:2]), strict=True):
        if style != "range":
            centre, spread = mean_and_deviation(
                values[values == values] if (values == values).any() else np.r_[low, high]
            )
            pairs.append((centre, spread or high - low or tiny_beside(low)))
        elif low >= 0 and high <= 1:
            pairs.append((0.0, 1.0))
        else:
            scale = (high - low) / (1 - 2 * LOGISTIC_MARGIN) or tiny_beside(low)
            pairs.append((low / 2 + high / 2 - scale / 2, scale))
    centres, scales = zip(*pairs, strict=True)
    return Scaling(centres, scales)


def tiny_beside(constant: float) -> float:
    """The scale of a target that never varies: whatever the network says, the answer is that value."""
    return 1e-9 * (abs(constant) or 1.0)
