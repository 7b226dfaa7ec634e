"""scikit-learn's network as a model of ours: its inputs and its first weights."""

import itertools
import math
from dataclasses import replace

import numpy as np

from deltarule.errors import UsageError
from deltarule.model.features import Feature, Features, Scaling
from deltarule.model.heads import Counts, Numbers
from deltarule.model.network import Network, parameter_count
from deltarule.model.trained import Trained
from deltarule.settings.training import MOST_PARAMETERS, Plan
from deltarule.sklearn.increments import open_to_more
from deltarule.sklearn.parameters import Parameters
from deltarule.sklearn.rows import Rows
from deltarule.training.encoding.features import Survey, learn_scaling
from deltarule.training.encoding.statistics import Statistics, learn_statistics
from deltarule.training.setup import Setup

LARGE = 30.0  # an input whose root mean square is above this swamps first weights that were drawn for 1


def untrained(rows: Rows, plan: Plan, parameters: Parameters, rng: np.random.RandomState) -> Setup:
    features, scaling, statistics = _preparation(rows, plan, parameters.scale == "none")
    sizes, members = (len(features), *plan.hidden, len(scaling.scale)), parameters.members or 1
    if (count := members * parameter_count(sizes)) > MOST_PARAMETERS:
        raise UsageError(f"hidden_layer_sizes make {count:,} weights; the limit is {MOST_PARAMETERS:,}")
    networks = tuple(_glorot(Network(sizes, plan.activation, plan.link), rng) for _ in range(members))
    model = Trained(rows.schema, features, scaling, networks, derived=statistics.derived)
    return Setup(model, plan, statistics, resident=rows.dense)


def going_on(start: Trained, rows: Rows, plan: Plan, parameters: Parameters) -> Setup:
    first = start.networks[0]
    before = first.sizes[1:-1], first.activation, first.output, len(start.networks)
    if (plan.hidden, plan.activation, plan.link, parameters.members or 1) != before:
        raise UsageError("hidden_layer_sizes, activation, loss and members must stay as in the first call")
    model = in_precision(start, "float32")
    return Setup(model, plan, Statistics(model.derived), resident=rows.dense)


def in_precision(model: Trained, precision: str) -> Trained:
    if model.networks[0].precision == precision:
        return model
    return replace(model, networks=tuple(network.copy(precision) for network in model.networks))


def _preparation(rows: Rows, plan: Plan, unscaled: bool) -> tuple[Features, Scaling, Statistics]:
    """None, unless scikit-learn would need a scaler, an imputer or an encoder in front."""
    sample, columns = rows.sample.inputs, rows.schema.inputs
    numbers = all(column.kind.is_quantity for column in columns) and not rows.input_extent.has_missing.any()
    as_given = Scaling.unchanged(len(rows.schema.outputs))
    if numbers and (unscaled or np.einsum("ij,ij->j", sample, sample).max() <= LARGE**2 * len(sample)):
        means = np.einsum("ij->j", sample) / len(sample)
        return (
            Features(Feature(j, fill=mean) for j, mean in enumerate(means.tolist())),
            as_given,
            Statistics(()),
        )
    statistics = learn_statistics(rows, plan.seed)
    survey = Survey(rows, statistics)
    if unscaled:
        return Features(survey.features("none", flags=False, constants=True)), as_given, statistics
    features = Features(survey.features("standard", constants=True))
    scaling = learn_scaling(rows, "standard") if plan.link in (Numbers.link, Counts.link) else as_given
    if plan.link == Counts.link:  # they keep their zero, and their mean becomes 1
        scaling = as_given._replace(scale=scaling.centre)
    return *open_to_more(features, scaling, rows), statistics


def _glorot(network: Network, rng: np.random.RandomState) -> Network:
    """Glorot and Bengio 2010, drawn in scikit-learn's order, so that a seed gives the same start."""
    spread = 2 if network.activation == "sigmoid" else 6
    for matrix, sizes in zip(network.matrices, itertools.pairwise(network.sizes), strict=True):
        limit = math.sqrt(spread / sum(sizes))
        matrix[1:] = rng.uniform(-limit, limit, sizes)
        matrix[0] = rng.uniform(-limit, limit, sizes[1])
    return network
