"""Laying out a search that goes on from a trained model. Its like networks are one candidate's members."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.engine.layout import Array
from deltarule.model.heads import Classes, Numbers
from deltarule.model.network import Network, parameter_count
from deltarule.model.trained import Trained
from deltarule.settings.training import Plan, Training
from deltarule.training.auto.design import (
    ADAM_OPTIONS,
    LM_STEPS,
    MOST_RIDGE_FEATURES,
    adam_plan,
    common_settings,
)
from deltarule.training.auto.layout import Entry, Layout, WarmStart
from deltarule.training.auto.masks import mask_for, masked_view
from deltarule.training.encoding.encoder import Encoder
from deltarule.training.encoding.features import Survey
from deltarule.training.encoding.outliers import find_fences, screen_for
from deltarule.training.encoding.statistics import Statistics
from deltarule.training.learners.marquardt import MOST_PARAMETERS
from deltarule.training.plans import FEWEST_TO_JUDGE, plan_for
from deltarule.training.setup import check_uses

RATE = 0.002  # a quarter of the usual, since the weights are worth keeping


def lay_out_from(model: Trained, statistics: Statistics, data: Dataset, options: Training) -> Layout:
    """The model must be adapted to the data."""
    survey, screen, link = Survey(data, statistics), None, model.head.link
    if link == Numbers.link and model.scaling.limits:
        screen = replace(
            screen_for(model.trend, data.sample, find_fences(survey, data.sample.targets)), trend=model.trend
        )
    encoder = Encoder.of(model, statistics, screen)
    groups = defaultdict(list)
    for k, (network, *shares) in enumerate(
        zip(model.networks, model.shares, (model.fallback or model).shares, strict=True)
    ):
        groups[network.sizes, network.activation, network.output, *shares].append(k)
    common = common_settings(data, options) | {
        "rate": RATE,
        "link": link,
        "folds": min(map(len, groups.values())),
    }
    common |= {"validation": 0.0} if data.rows < FEWEST_TO_JUDGE else {}
    plan = replace(adam_plan(data, options, **common), link=link)
    masks = [
        mask_for(encoder, data.sample, flag) for flag in (model.fallback.flags if model.fallback else ())
    ]
    shown = np.asarray(model.features.encode(survey.sources).any(axis=0))

    entries: list[Entry] = []
    for places in groups.values():
        networks = [model.networks[k] for k in places]
        reads = _reads(model, networks, shown, [mask.flag for mask in masks])
        starts = [network.narrowed(reads) for network in networks]
        own = _plan_for(starts[0], any(model.features[k].softness for k in reads), plan, data, options)
        check_uses(starts[0], own)
        starts = [start.copy("float32" if own.method == "adam" else "float64") for start in starts]
        view = masked_view(reads, [mask for mask in masks if mask.flag in reads])
        first = len(entries) * len(model.networks) * plan.folds
        entries.append(Entry(",".join(map(str, starts[0].sizes)), own, view, tuple(starts), first))
    start = WarmStart(model, tuple(map(tuple, groups.values())))
    return Layout(encoder, plan, tuple(entries), patient=options.cycles is None, start=start)


def _reads(model: Trained, networks: list[Network], shown: Array, flags: list[int]) -> Array:
    """The features that they have weights for, and any new ones; but none that is 0 in every new row."""
    used = np.any([network.weights[0].any(axis=1) for network in networks], axis=0)
    unused_by_all = ~np.any([network.weights[0].any(axis=1) for network in model.networks], axis=0)
    shown = shown | (np.isin(range(len(shown)), flags) & used)
    reads = np.flatnonzero((used | unused_by_all) & shown)
    return reads if len(reads) else np.arange(len(shown))


def _plan_for(network: Network, soft: bool, adam: Plan, data: Dataset, options: Training) -> Plan:
    """Each kind of network goes on by the method that suits it. Adam's own read softly limited numbers."""
    shape: dict[str, Any] = {
        "hidden": network.sizes[1:-1],
        "activation": network.activation,
        "link": network.output,
    }
    if not (ADAM_OPTIONS & options.given().keys()) and network.bias and adam.cycles:
        linear = len(network.sizes) == 2 and network.sizes[0] <= MOST_RIDGE_FEATURES
        if linear and network.output in (Numbers.link, Classes.link):
            return Plan(method="ridge", cycles=0, **shape)
        smooth = (
            not soft and network.activation != "relu" and parameter_count(network.sizes) <= MOST_PARAMETERS
        )
        if smooth and network.output == Numbers.link:
            return replace(plan_for("lm", data, options, cycles=LM_STEPS), **shape)
    return replace(adam, **shape)
