"""A model's doubt about its own prediction, which held-out rows like the training rows do not show."""

import msgspec
import numpy as np

from deltarule.data.schema import Floats
from deltarule.model.ensemble import Ensemble

AT_A_TIME = 4096  # rows


class Support(msgspec.Struct, frozen=True):
    """Where one input had values in training."""

    source: int
    edges: tuple[float, ...]  # the start and end of each stretch, rising
    deviation: float
    effects: tuple[float, ...]  # for each output: the deviation of this input's effect, in networks' units

    def doubt(self, values: Floats) -> Floats:
        """For each value, as a fraction of the effects. It grows slowly in a gap, whose ends are known."""
        edges = np.array(self.edges)
        after = np.searchsorted(edges, values)
        nearest = np.minimum(np.abs(values - edges[after - 1]), np.abs(values - edges[after % len(edges)]))
        distance = np.where(after % 2, 0, np.nan_to_num(nearest / self.deviation))
        return np.where(after % len(edges), np.minimum(distance, 1) ** 2, np.log1p(distance))


class Uncertainty(msgspec.Struct, frozen=True):
    usual: tuple[float, ...]  # for each target: the members' disagreement that the residuals already include
    supports: tuple[Support, ...]

    def fits(self, model: Ensemble) -> bool:
        return len(self.usual) == model.head.width and all(
            0 <= each.source < len(model.schema.inputs)
            and len(each.edges) in range(2, len(each.edges) + 1, 2)
            and each.deviation > 0
            and len(each.effects) == len(self.usual)
            for each in self.supports
        )

    @np.errstate(over="ignore")
    def of(self, model: Ensemble, sources: Floats) -> Floats:
        """A standard deviation, [rows, targets], which is 0 for most rows like the training rows."""
        variance = np.maximum(disagreement(model, sources) ** 2 - np.square(self.usual), 0)
        for support in self.supports:
            variance += np.outer(support.doubt(sources[:, support.source]), support.effects) ** 2
        return np.sqrt(variance) * np.abs(model.scaling.scale)


def disagreement(model: Ensemble, sources: Floats) -> Floats:
    """The weighted standard deviation of the members' outputs, [rows, outputs], in the networks' units."""
    found = np.zeros((len(sources), model.head.width))
    low, high = model.scaling.network_ends()
    for start in range(0, len(sources), AT_A_TIME) if model.networks[1:] else ():
        rows = sources[start : start + AT_A_TIME]
        inputs, shares = model.features.encode(rows, model.networks[0].precision), model.shares_for(rows)
        outputs = np.clip([network.outputs(inputs) for network in model.networks], low, high)
        offsets = outputs - np.einsum("rn,nro->ro", shares, outputs)
        found[start : start + AT_A_TIME] = np.sqrt(np.einsum("rn,nro->ro", shares, offsets**2))
    return found
