"""coefs_ and intercepts_."""

import numpy as np

from deltarule.engine.layout import Array
from deltarule.errors import UsageError
from deltarule.model.heads import Counts
from deltarule.model.network import Network
from deltarule.model.trained import Trained

Weights = tuple[list[Array], list[Array]]  # coefs_ and intercepts_


class Coefficients:
    """Between a model's one network, which sees scaled numbers, and weights for the numbers as given."""

    def __init__(self, model: Trained) -> None:
        moved = [(f.centre, f.scale) if f.scale and not f.match else (0.0, 1.0) for f in model.features]
        self._centre, self._scale = np.array(moved).T
        self._offset, self._factor = np.array(model.scaling[:2])
        if model.head.link == Counts.link:  # a factor on an exponential is a term of its sum
            self._offset, self._factor = np.log(self._factor), np.ones_like(self._factor)
        self._scaled = set(moved) != {(0, 1)} or self._offset.any() or (self._factor != 1).any()

    def of(self, network: Network) -> Weights:
        coefs, intercepts = ([a.astype(float) for a in part] for part in (network.weights, network.biases))
        coefs[0] *= self._scale[:, None]
        intercepts[0] -= np.einsum("i,ij", self._centre, coefs[0])
        coefs[-1] *= self._factor
        intercepts[-1] = intercepts[-1] * self._factor + self._offset
        precision = network.precision
        return [a.astype(precision) for a in coefs], [a.astype(precision) for a in intercepts]

    def put(self, given: Weights, network: Network) -> None:
        """The reverse of `of`."""
        coefs, intercepts = given
        shapes = [a.shape for a in network.weights + network.biases]
        if [np.shape(a) for a in (*coefs, *intercepts)] != shapes:
            raise UsageError(f"coefs_ and intercepts_ must have the shapes {', '.join(map(str, shapes))}")
        if self._scaled:  # every prediction comes this way
            coefs, intercepts = ([np.array(a, float) for a in part] for part in given)
            coefs[-1] /= self._factor
            intercepts[-1] = (intercepts[-1] - self._offset) / self._factor
            intercepts[0] += np.einsum("i,ij", self._centre, coefs[0])
            coefs[0] /= self._scale[:, None]
        for matrix, weights, biases in zip(network.matrices, coefs, intercepts, strict=True):
            matrix[0], matrix[1:] = biases, weights
