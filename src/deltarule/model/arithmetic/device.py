"""The answers that a chip gives, in float or in 8-bit integers."""

from typing import Any, Literal

import msgspec
import numpy as np

from deltarule.data.schema import Floats
from deltarule.model.arithmetic.functions import FUNCTIONS, functions_of
from deltarule.model.arithmetic.integers import IntegerLayer, top_of, whole
from deltarule.model.ensemble import Ensemble
from deltarule.model.features import Features

LARGEST = float(np.finfo(np.float32).max)
AT_A_TIME = 4096  # rows


class Device(msgspec.Struct, frozen=True):
    """What a model that is meant for a chip has beside its networks."""

    precision: Literal["float", "int8"]
    gains: tuple[float, ...] = ()  # int8: what takes each feature to a whole number
    networks: tuple[tuple[IntegerLayer, ...], ...] = ()  # int8: these answer in place of the model's own
    budget: int | None = None  # bytes of flash
    chip: Literal["m0plus", "m4f", "avr"] | None = None  # that the budget was for; None for any
    full_estimate: dict[str, Any] = {}  # that of the model which taught this one

    def fits(self, model: Ensemble) -> bool:
        if self.precision == "float":
            return not self.networks
        return (
            len(self.gains) == len(model.features)
            and all(0 < gain < np.inf for gain in self.gains)
            and [len(layers) + 1 for layers in self.networks] == [len(n.sizes) for n in model.networks]
            and all(
                layer.fits(*network.sizes[k : k + 2])
                for layers, network in zip(self.networks, model.networks, strict=True)
                for k, layer in enumerate(layers)
            )
        )

    def features(self, model: Ensemble) -> Features:
        """As the first layer takes them."""
        if not self.gains:
            return model.features
        return Features(f.times(gain) for f, gain in zip(model.features, self.gains, strict=True))

    @staticmethod
    def held(numbers: Floats) -> Floats:
        """As nearly as a float holds them."""
        return numbers.clip(-LARGEST, LARGEST).astype(np.float32).astype(float)

    def answer(self, model: Ensemble, sources: Floats) -> Floats:
        features, (centre, scale) = self.features(model), np.array(model.scaling[:2], np.float32)
        low, high = self.held(model.scaling.ends()).astype(np.float32)
        answers = np.empty((len(sources), len(scale)))
        for start in range(0, len(sources), AT_A_TIME):
            rows = sources[start : start + AT_A_TIME]
            x, shares = encode_in_float(features, rows), model.shares_for(rows).astype(np.float32)
            mean = sum(share[:, None] * self._outputs(model, k, x) for k, share in enumerate(shares.T))
            own = np.clip(centre + scale * mean, low, high)
            for term, offsets in zip(model.trend, model.trend.offsets(rows).T, strict=True):
                own += np.outer(offsets.astype(np.float32), np.array(term.slopes, np.float32))
            answers[start : start + AT_A_TIME] = own
        return model.scaling.floored(answers)

    def _outputs(self, model: Ensemble, member: int, x: Floats) -> Floats:
        network = model.networks[member]
        functions = functions_of(network)
        if self.networks:
            *hidden, last = self.networks[member]
            x = whole(x, top := top_of(model.networks))
            for layer in hidden:
                x = layer.forward(x, network.activation, top)
            return last.forward(x, functions[-1], None)
        for matrix, function in zip(network.matrices, functions, strict=True):
            single = matrix.astype(np.float32, copy=False)
            x = FUNCTIONS[function](x @ single[1:] + single[0])
        return x


def encode_in_float(features: Features, sources: Floats) -> Floats:
    """`Feature`'s formula with every step in float, which the engine does in double."""
    source, centre, scale, match, fill, low, high, softness = np.array(features).T
    x = sources[:, source.astype(int)].clip(-LARGEST, LARGEST).astype(np.float32)
    centre, scale, fill, low, high, softness = np.array(
        [centre, scale, fill, low, high, softness], np.float32
    )
    with np.errstate(over="ignore", invalid="ignore"):
        z = np.where(np.isnan(x), fill, np.where(match > 0, x == centre, x - centre) * scale).clip(low, high)
    return z / np.sqrt(1 + softness * z * z) if softness.any() else z
