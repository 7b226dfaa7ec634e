"""Putting a model into a chip's arithmetic."""

import shlex
from dataclasses import replace

import numpy as np

from deltarule.data.kinds.category_effects import Lookup
from deltarule.data.schema import Floats
from deltarule.errors import ModelError
from deltarule.model.arithmetic.device import Device, encode_in_float
from deltarule.model.arithmetic.integers import balanced_steps, quantise, top_of, whole
from deltarule.model.features import FAR, Features
from deltarule.model.trained import Trained
from deltarule.model.trend import Trend

FEW_STEPS = 256
CALIBRATION_ROWS = 20_000


def lowered(model: Trained, precision: str, sources: Floats) -> Trained:
    """The model in a chip's arithmetic. The sources of some typical rows set the integers' steps."""
    _check_magnitudes(model)
    model = _with_float_trend(_with_float_centres(model))
    if precision == "float":
        return replace(model, device=Device("float"))
    sources, top = sources[:CALIBRATION_ROWS], top_of(model.networks)
    x = encode_in_float(model.features, sources)
    largest = np.max([model.shares, (model.fallback or model).shares], axis=0)
    first = [share * n.weights[0] for share, n in zip(largest, model.networks, strict=True)]
    steps = balanced_steps(x, np.hstack(first), top)
    x = whole(x / steps, top)
    networks = tuple(tuple(quantise(network, x, steps, top)) for network in model.networks)
    return replace(model, device=Device("int8", tuple((1 / steps).tolist()), networks))


def _with_float_centres(model: Trained) -> Trained:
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


def _with_float_trend(model: Trained) -> Trained:
    """Likewise for the trend's centres, whose rest moves into the outputs' own.

    A hinge has no rest: it adds 0 to the usual rows, wherever it bends.
    """
    terms, rest = [], np.zeros(model.head.width)
    for term in model.trend:
        centre, low, high = Device.held(np.array([term.centre, term.low, term.high])).tolist()
        terms.append(term._replace(centre=centre, low=low, high=high))
        if not term.is_hinge:
            rest += (centre - term.centre) * np.array(term.slopes)
    return replace(model, trend=Trend(terms), scaling=model.scaling.shifted(rest))


def coarse_columns(model: Trained) -> list[str]:
    """A note for each column whose whole range spans few of a float's steps, as 101325 ± 0.05 does."""
    read = {*model.feature_owners[model.features.array("scale") != 0].tolist(), *model.trend.sources}
    names = model.inputs
    spans = [(names[j], *seen[:2]) for j, seen in enumerate(model.ranges) if seen and j in read]
    spans += [
        (name, c - 2 * s, c + 2 * s)
        for name, c, s in zip(model.head.names, model.scaling.centre, model.spreads, strict=True)
    ]
    return [
        f"a float holds {name} only in steps of {step:.2g}, and it varies by about {high - low:.2g}:"
        f" to keep more of it, subtract {float(np.float32(low)):.9g} in the data and in your program"
        for name, low, high in spans
        if model.device
        and 0 < high - low < FEW_STEPS * (step := float(np.spacing(np.float32(min(max(-low, high), 1e38)))))
    ] + _merged_identifiers(model)


def _merged_identifiers(model: Trained) -> list[str]:
    """Past 2**24, a float no longer holds every whole number."""
    used = {feature.source for feature in model.features} if model.device else set()
    lookups = [each for k, each in enumerate(model.derived, len(model.inputs)) if k in used]
    merged = {
        each.source
        for each in lookups
        if isinstance(each, Lookup) and len(set(Device.held(np.array(each.keys)))) < len(each.keys)
    }
    return [
        f"a float cannot tell some values of {name} apart: train with --categorical {shlex.quote(name)}"
        for name in (model.inputs[j] for j in sorted(merged))
    ]


def _check_magnitudes(model: Trained) -> None:
    names = model.inputs
    scales = [(names[model.owners[f.source]], f.centre, f.scale) for f in model.features]
    scales += [(names[term.source], term.centre, max(term.slopes, key=abs)) for term in model.trend]
    for name, centre, scale in [*scales, *zip(model.head.names, *model.scaling[:2], strict=True)]:
        if abs(centre) > 1e36 or (scale and not 1e-30 < abs(scale) < 1e30):
            raise ModelError(f"{name} is too large or too small for a float: train with it in other units")
