"""Learning the features and the targets' scale from the training rows."""

import itertools
from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from deltarule.data.dataset import Dataset
from deltarule.data.schema import Floats
from deltarule.model.features import Feature, Features, Scaling

# none: as they are. range: into [-1, 1], unless already there. standard: by mean and deviation.
# robust: by median and quartiles, with a soft limit on outliers.
Style = Literal["none", "range", "standard", "robust"]

SOFT_LIMIT = 3.0
OVERRUN = 4.0  # the outer ramps go on this many of their widths past the data, so that a trend continues
LOGISTIC_MARGIN = 0.1  # a logistic output reaches 0 and 1 only with infinite weights


def learn_features(
    data: Dataset, style: Style, *, ramps: int = 0, flags: bool = True, constants: bool = True
) -> Features:
    """A feature per number or category, in the columns' order; then flags of missing values; then ramps."""
    ordered = np.sort(np.ascontiguousarray(data.sample.inputs.T), axis=1)  # NaN sorts last
    present = np.count_nonzero(ordered == ordered, axis=1)
    lowest, highest, has_missing = (figures.tolist() for figures in data.input_extent)
    main: list[Feature] = []
    extra: list[Feature] = []
    for source, column in enumerate(data.schema.inputs):
        if column.labels:
            main += [Feature(source, float(code), match=True) for code in range(len(column.labels))]
            continue
        low, high = lowest[source], highest[source]
        values = ordered[source, : present[source]] if present[source] else np.array([low, high])
        # The book's own files are fed in as they are: a column of ones may be standing in for a bias.
        as_is = style == "none" or (style == "range" and low >= -1 and high <= 1)
        if low == high and (data.schema.named or not as_is):
            level = low if as_is else 0.0
            main.append(Feature(source, scale=0.0, low=level, high=level))
        else:
            main.append(_scaled(source, values, low, high, "none" if as_is else style))
            extra += _ramps(source, values, ramps)
    missing = [
        Feature(source, scale=0.0, fill=1.0) for source, gap in enumerate(has_missing) if gap and flags
    ]
    if not constants:
        main = [feature for feature in main if feature.scale] or main
    return Features(main + missing + extra)


def _quantile(ordered: Floats, share: float) -> float:
    return float(ordered[round(share * (len(ordered) - 1))])


def _quantiles(ordered: Floats, count: int) -> list[float]:
    return sorted({_quantile(ordered, k / count) for k in range(count + 1)})


def _scaled(source: int, ordered: Floats, low: float, high: float, style: Style) -> Feature:
    median, half_range = _quantile(ordered, 0.5), high / 2 - low / 2
    if style == "robust":
        spread = _quantile(ordered, 0.75) - _quantile(ordered, 0.25)
        return Feature(source, median, 1 / (spread or half_range), softness=SOFT_LIMIT**-2)
    centre, spread = (0.0, 1.0) if style == "none" else _mean_and_deviation(ordered)
    if style == "range":  # about the mean, since a background of -1 in every column slows learning badly
        spread = max(high - centre, centre - low)
    scale = 1 / (spread or half_range)
    return Feature(source, centre, scale, fill=(median - centre) * scale)


def _mean_and_deviation(values: Floats) -> tuple[float, float]:
    size = float(np.abs(values).max()) or 1.0  # so that squares neither overflow nor vanish
    shrunk = values.astype(np.float64) / size
    return float(shrunk.mean()) * size, float(shrunk.std()) * size


def _ramps(source: int, ordered: Floats, count: int) -> Iterator[Feature]:
    """Piecewise-linear features between quantiles (Gorishniy et al. 2022, arXiv 2203.05556)."""
    if not count:
        return
    edges = _quantiles(ordered, count)
    if len(edges) <= count // 2:  # one value, such as 0, fills most rows: cut the others finely too
        others = ordered[ordered != _quantile(ordered, 0.5)]
        if len(others) >= 10 * count:
            edges = sorted({*edges, *_quantiles(others, count)})
    if len(edges) > 2:
        for left, right in itertools.pairwise(edges):
            low, high = -0.5 - OVERRUN * (left == edges[0]), 0.5 + OVERRUN * (right == edges[-1])
            yield Feature(source, left / 2 + right / 2, 1 / (right - left), low=low, high=high)


def learn_scaling(data: Dataset, style: Style, limits: tuple[ArrayLike, ArrayLike] | None) -> Scaling:
    """With the range style, targets go into a logistic output's reach, unless already within [0, 1]."""
    schema = data.schema
    if schema.classes or style == "none":
        return Scaling.unchanged(len(schema.classes or schema.targets))
    assert data.sample.targets is not None
    targets = data.sample.targets.clip(*limits) if limits else data.sample.targets
    pairs = []
    for values, low, high in zip(targets.T, *map(np.ndarray.tolist, data.target_extent[:2]), strict=True):
        if style != "range":
            centre, spread = _mean_and_deviation(values)
            pairs.append((centre, spread or high - low or _tiny_beside(low)))
        elif low >= 0 and high <= 1:
            pairs.append((0.0, 1.0))
        else:
            scale = (high - low) / (1 - 2 * LOGISTIC_MARGIN) or _tiny_beside(low)
            pairs.append((low / 2 + high / 2 - scale / 2, scale))
    centres, scales = zip(*pairs, strict=True)
    return Scaling(centres, scales)


def _tiny_beside(constant: float) -> float:
    """The scale of a target that never varies: whatever the network says, the answer is that value."""
    return 1e-9 * (abs(constant) or 1.0)
