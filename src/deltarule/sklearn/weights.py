"""scikit-learn's network as a model of ours: its inputs, its first weights, and coefs_ and intercepts_."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from deltarule.engine.layout import Array
from deltarule.errors import UsageError
from deltarule.model.features import Feature, Features, Scaling
from deltarule.model.heads import Classes, Counts, Numbers
from deltarule.model.model import Model
from deltarule.model.network import Network, parameter_count
from deltarule.settings.training import MOST_PARAMETERS, Plan
from deltarule.sklearn.increments import open_to_more
from deltarule.sklearn.parameters import Parameters
from deltarule.sklearn.rows import Rows, labelled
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
    model = Model(rows.schema, features, scaling, networks, derived=statistics.derived)
    return Setup(model, (plan,) * members, statistics, resident=rows.dense)


def going_on(start: Model, rows: Rows, plan: Plan) -> Setup:
    first = start.networks[0]
    if (plan.hidden, plan.activation, plan.link) != (first.sizes[1:-1], first.activation, first.output):
        raise UsageError("hidden_layer_sizes, activation and loss must stay as they were in the first call")
    model = in_precision(start, "float32")
    return Setup(model, (plan,) * len(model.networks), Statistics(model.derived), resident=rows.dense)


def in_precision(model: Model, precision: str) -> Model:
    if model.networks[0].precision == precision:
        return model
    return replace(model, networks=tuple(network.copy(precision) for network in model.networks))


def _preparation(rows: Rows, plan: Plan, unscaled: bool) -> tuple[Features, Scaling, Statistics]:
    """None, unless scikit-learn would need a scaler, an imputer or an encoder in front."""
    sample, columns = rows.sample.inputs, rows.schema.inputs
    numbers = all(column.kind == "number" for column in columns) and not rows.input_extent.has_missing.any()
    as_given = Scaling.unchanged(len(rows.schema.classes or rows.schema.targets))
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


class Coefficients:
    """Between a model's one network, which sees scaled numbers, and weights for the numbers as given."""

    def __init__(self, model: Model) -> None:
        moved = [(f.centre, f.scale) if f.scale and not f.match else (0.0, 1.0) for f in model.features]
        self._centre, self._scale = np.array(moved).T
        self._offset, self._factor = np.array(model.scaling[:2])
        if model.head.link == Counts.link:  # a factor on an exponential is a term of its sum
            self._offset, self._factor = np.log(self._factor), np.ones_like(self._factor)

    def of(self, network: Network) -> tuple[list[Array], list[Array]]:
        coefs, intercepts = ([a.astype(float) for a in part] for part in (network.weights, network.biases))
        coefs[0] *= self._scale[:, None]
        intercepts[0] -= np.einsum("i,ij", self._centre, coefs[0])
        coefs[-1] *= self._factor
        intercepts[-1] = intercepts[-1] * self._factor + self._offset
        precision = network.precision
        return [a.astype(precision) for a in coefs], [a.astype(precision) for a in intercepts]

    def put(self, coefs: Sequence[Array], intercepts: Sequence[Array], network: Network) -> None:
        """The reverse of `of`."""
        shapes = [a.shape for a in network.weights + network.biases]
        if [np.shape(a) for a in (*coefs, *intercepts)] != shapes:
            raise UsageError(f"coefs_ and intercepts_ must have the shapes {', '.join(map(str, shapes))}")
        coefs, intercepts = ([np.array(a, float) for a in part] for part in (coefs, intercepts))
        coefs[-1] /= self._factor
        intercepts[-1] = (intercepts[-1] - self._offset) / self._factor
        intercepts[0] += np.einsum("i,ij", self._centre, coefs[0])
        coefs[0] /= self._scale[:, None]
        for matrix, weights, biases in zip(network.matrices, coefs, intercepts, strict=True):
            matrix[0], matrix[1:] = biases, weights


def with_two_classes(model: Model) -> Model:
    """A logistic output is a softmax whose first sum is 0."""
    networks = []
    for old in model.networks:
        new = Network((*old.sizes[:-1], 2), old.activation, Classes.link, precision=old.precision)
        for wide, narrow in zip(new.matrices, old.matrices, strict=True):
            wide[:, -narrow.shape[1] :] = narrow
        networks.append(new)
    schema = labelled(model.schema, (0, 1))
    return replace(model, schema=schema, scaling=Scaling.unchanged(2), networks=tuple(networks))
