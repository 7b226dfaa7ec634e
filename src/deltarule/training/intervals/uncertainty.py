"""Learning how much a model's members usually disagree, and where its training rows were sparse."""

from collections.abc import Collection

import numpy as np

from deltarule.data.schema import Block, Floats
from deltarule.model.ensemble import Ensemble
from deltarule.model.trained import Trained
from deltarule.model.uncertainty import Support, Uncertainty, disagreement
from deltarule.training.encoding.features import mean_and_deviation

ROWS = 200  # that the usual disagreement is measured on
USUAL = 0.8  # the fraction of those whose intervals it does not widen
GAP, MOST_GAPS = 0.2, 24  # in deviations of the input; a narrower one is as good as none
MOST_INPUTS, MOST_SUPPORTS = 100, 16  # that are tried, and that are kept
TRIALS = 1500  # shuffled rows, over all the inputs


def learn_uncertainty(model: Trained, sample: Block, groups: Collection[int]) -> Uncertainty:
    """`groups` are inputs whose new values have residuals of their own, however far off they lie."""
    rows = np.random.default_rng(0).permutation(len(sample.inputs))[:ROWS]
    sources = model.sources(sample.pick(rows)).astype(float)
    usual = np.quantile(disagreement(model, sources), USUAL, axis=0)
    inputs = [j for j, seen in enumerate(model.ranges) if seen and seen.lowest < seen.highest]
    labels = {*model.identifiers, *groups}
    inputs = [j for j in inputs if j not in labels and not np.isnan(sample.inputs[:, j]).all()]
    supports = []
    if 0 < len(inputs) <= MOST_INPUTS:
        effects = _effects(model, sources[: TRIALS // len(inputs)], inputs)
        for k in np.argsort(-effects.max(axis=1), kind="stable")[:MOST_SUPPORTS].tolist():
            supports.append(_support(model, sample.inputs[:, inputs[k]], inputs[k], effects[k]))
    return Uncertainty(tuple(usual.tolist()), tuple(support for support in supports if support.deviation))


def _effects(model: Ensemble, sources: Floats, inputs: list[int]) -> Floats:
    """[inputs, outputs]: the deviation of what the networks make of each, in their own units."""
    shuffled = np.tile(sources, (1 + len(inputs), 1, 1))
    for rows, j in zip(shuffled[1:], inputs, strict=True):
        rows[:, j] = np.roll(sources[:, j], 1)
    flat = shuffled.reshape(-1, sources.shape[1])
    outputs = model.scaling.to_network(model.answer(flat, 1) - model.trend.of(flat)).reshape(
        *shuffled.shape[:2], -1
    )
    return np.sqrt(np.square(outputs[1:] - outputs[0]).mean(axis=1) / 2)


def _support(model: Ensemble, values: Floats, source: int, effects: Floats) -> Support:
    seen = model.ranges[source]
    assert seen
    values = values[~np.isnan(values)].astype(float)
    deviation, values = mean_and_deviation(values)[1], np.unique([*values, seen.lowest, seen.highest])
    widths = np.diff(values / 2)
    gaps = np.argsort(-widths, kind="stable")[:MOST_GAPS]
    gaps = gaps[widths[gaps] > GAP / 2 * deviation]
    edges = np.sort(np.concatenate([values[[0, -1]], values[gaps], values[gaps + 1]]))
    return Support(source, tuple(edges.tolist()), deviation, tuple(effects.tolist()))
