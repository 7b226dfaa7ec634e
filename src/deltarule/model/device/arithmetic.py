"""The answers that a chip gives, in float or in 8-bit integers."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import msgspec
import numpy as np

from deltarule.data.schema import Floats
from deltarule.errors import ModelError
from deltarule.model.device.functions import FUNCTIONS, functions_of
from deltarule.model.device.integers import IntegerLayer, balanced_steps, quantise, top_of, whole
from deltarule.model.features import FAR, Features

if TYPE_CHECKING:
    from deltarule.model.model import Model

LARGEST = float(np.finfo(np.float32).max)
FEW_STEPS = 256
AT_A_TIME = 4096  # rows
CALIBRATION_ROWS = 20_000


class Device(msgspec.Struct, frozen=True):
    """What a model that is meant for a chip has beside its networks."""

    precision: Literal["float", "int8"]
    gains: tuple[float, ...] = ()  # int8: what takes each feature to a whole number
    networks: tuple[tuple[IntegerLayer, ...], ...] = ()  # int8: these answer in place of the model's own
    budget: int | None = None  # bytes of flash
    chip: Literal["m0plus", "m4f", "avr"] | None = None  # that the budget was for; None for any
    full_estimate: dict[str, Any] = {}  # that of the model which taught this one

    def fits(self, model: "Model") -> bool:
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

    def features(self, model: "Model") -> Features:
        """As the first layer takes them."""
        if not self.gains:
            return model.features
        return Features(f.times(gain) for f, gain in zip(model.features, self.gains, strict=True))

    @staticmethod
    def held(numbers: Floats) -> Floats:
        """As nearly as a float holds them."""
        return numbers.clip(-LARGEST, LARGEST).astype(np.float32).astype(float)

    def answer(self, model: "Model", sources: Floats) -> Floats:
        features, (centre, scale) = self.features(model), np.array(model.scaling[:2], np.float32)
        answers = np.empty((len(sources), len(scale)))
        for start in range(0, len(sources), AT_A_TIME):
            x = _encode(features, sources[start : start + AT_A_TIME])
            mean = sum(np.float32(share) * self._outputs(model, k, x) for k, share in enumerate(model.shares))
            answers[start : start + AT_A_TIME] = centre + scale * mean
        floored = list(model.scaling.nonnegative)
        answers[:, floored] = answers[:, floored].clip(0)
        return answers

    def _outputs(self, model: "Model", member: int, x: Floats) -> Floats:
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


def lowered(model: "Model", precision: str, sources: Floats) -> "Model":
    """The model in a chip's arithmetic. The sources of some typical rows set the integers' steps."""
    _check_magnitudes(model)
    model = _with_float_centres(model)
    if precision == "float":
        return replace(model, device=Device("float"))
    sources, top = sources[:CALIBRATION_ROWS], top_of(model.networks)
    x = _encode(model.features, sources)
    first = [share * n.weights[0] for share, n in zip(model.shares, model.networks, strict=True)]
    steps = balanced_steps(x, np.hstack(first), top)
    x = whole(x / steps, top)
    networks = tuple(tuple(quantise(network, x, steps, top)) for network in model.networks)
    return replace(model, device=Device("int8", tuple((1 / steps).tolist()), networks))


def _with_float_centres(model: "Model") -> "Model":
    """The same model, with the part of each centre that a float cannot hold moved into the first biases."""
    features, networks = list(model.features), tuple(network.copy() for network in model.networks)
    for k, f in enumerate(features):
        if networks[0].bias and not (f.match or f.softness):
            centre = float(np.float32(f.centre))
            rest = (centre - f.centre) * f.scale
            low, high = (limit if abs(limit) == FAR else limit - rest for limit in (f.low, f.high))
            features[k] = f._replace(centre=centre, fill=f.fill - rest, low=low, high=high)
            for network in networks:
                network.biases[0][:] += rest * network.weights[0][k]
    return replace(model, features=Features(features), networks=networks)


def coarse_columns(model: "Model") -> list[str]:
    """A note for each column whose whole range spans few of a float's steps, as 101325 ± 0.05 does."""
    read = {int(model.owners[feature.source]) for feature in model.features if feature.scale}
    spans = [(model.inputs[j], *seen[:2]) for j, seen in enumerate(model.ranges) if seen and j in read]
    spans += [
        (name, c - 2 * s, c + 2 * s) for name, c, s in zip(model.head.names, *model.scaling[:2], strict=True)
    ]
    return [
        f"a float holds {name} only in steps of {step:.2g}, and it varies by about {high - low:.2g}:"
        f" to keep more of it, subtract {float(np.float32(low)):.9g} in the data and in your program"
        for name, low, high in spans
        if model.device
        and 0 < high - low < FEW_STEPS * (step := float(np.spacing(np.float32(min(max(-low, high), 1e38)))))
    ]


def _check_magnitudes(model: "Model") -> None:
    scales = [(model.inputs[model.owners[f.source]], f.centre, f.scale) for f in model.features]
    for name, centre, scale in [*scales, *zip(model.head.names, *model.scaling[:2], strict=True)]:
        if abs(centre) > 1e36 or (scale and not 1e-30 < abs(scale) < 1e30):
            raise ModelError(f"{name} is too large or too small for a float: train with it in other units")


def _encode(features: Features, sources: Floats) -> Floats:
    """`Feature`'s formula with every step in float, which the engine does in double."""
    source, centre, scale, match, fill, low, high, softness = np.array(features).T
    x = sources[:, source.astype(int)].clip(-LARGEST, LARGEST).astype(np.float32)
    centre, scale, fill, low, high, softness = np.array(
        [centre, scale, fill, low, high, softness], np.float32
    )
    with np.errstate(over="ignore", invalid="ignore"):
        z = np.where(np.isnan(x), fill, np.where(match > 0, x == centre, x - centre) * scale).clip(low, high)
    return z / np.sqrt(1 + softness * z * z) if softness.any() else z
