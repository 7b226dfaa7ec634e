"""What a model's C header is made of: its tables, and the pieces of code that read them."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from deltarule.data.kinds.calendar import Calendar, Part
from deltarule.data.kinds.category_effects import Lookup
from deltarule.errors import ModelError
from deltarule.io.cells import missing_numbers
from deltarule.model.arithmetic.functions import FUNCTIONS, functions_of
from deltarule.model.features import Feature, Features, Scaling
from deltarule.model.trained import Trained
from deltarule.settings.wording import listed

BLOCKS = (8, 4, 1)  # of units whose sums are made together; the template has these sizes too

Table = NDArray[Any]


@dataclass(frozen=True)
class Program:
    precision: str  # one of settings.device.PRECISIONS
    outer: np.dtype[Any]  # of the inputs and outputs
    real: np.dtype[Any]  # of the network's fractions
    index: np.dtype[Any]
    tables: dict[str, Table]  # by their names in C; none is empty
    pieces: frozenset[str]  # the parts of the template that this model needs
    work: int  # units that are held at once
    inputs: int
    outputs: int


def program_of(model: Trained) -> Program:
    """In the model's own precision."""
    refuse_text(model, "C")
    device, networks = model.device, model.networks
    precision = device.precision if device else "double"
    outer, real = map(np.dtype, ("f4", "f4") if device else ("f8", networks[0].precision))
    places, work = _places(model)
    derived = _derived(model)
    lookups = [each for each in derived.values() if isinstance(each, Lookup)]
    values = [value for each in lookups for value in (*each.keys, *each.values)]
    index = np.dtype("u2" if max(work, len(model.owners), len(values)) < 2**16 else "u4")
    markers = _markers(model, outer)
    sources = {source: len(model.inputs) + k for k, source in enumerate(derived)}
    features = features_of(model)
    soft = any(f.softness for f in features)

    def table(rows: Any, **fields: Any) -> Table:
        return np.array(list(rows), np.dtype(list(fields.items()), align=True))

    tables = {
        "markers": markers,
        "coded": np.array([bool(c.labels) for c in model.schema.inputs if len(markers)], "u1"),
        "derived": table(
            _derived_rows(list(derived.values())), input=index, part=index, first=index, count=index
        ),
        "values": np.array(values, outer),
        "features": table(
            (
                (-f.centre, f.scale, *_limits(f)[: 3 + soft], sources.get(f.source, f.source), f.match)
                for f in features
            ),
            **dict.fromkeys(("offset", "scale"), outer),
            **dict.fromkeys(("fill", "low", "high", *["softness"] * soft), real),
            source=index,
            match=np.dtype("u1"),
        ),
        "layers": table(
            _layer_rows(model, places),
            **dict.fromkeys(("factor", *["fallback"] * bool(model.fallback)), outer),
            **dict.fromkeys(("source", "inputs", "target", "units"), index),
            function=np.dtype("u1"),
            last=np.dtype("u1"),
        ),
        **(_integers(model) if precision == "int8" else {"weights": _weights(model).astype(real)}),
        "scaling": table(
            _scaling_rows(model, outer),
            **dict.fromkeys(("centre", "scale", *("low", "high") * bool(model.scaling.limits)), outer),
            stops=np.dtype("u1"),
        ),
        "trend": table(
            _trend_rows(model, outer),
            **dict.fromkeys(("offset", "low", "high", "slope"), outer),
            input=index,
            output=index,
        ),
        "ranges": table(_range_rows(model, outer), low=outer, high=outer, input=index),
    }
    tables = {name: each for name, each in tables.items() if len(each)}
    functions = {function for network in networks for function in functions_of(network)}
    present = {
        "narrow": device is not None,
        "wide": device is None,
        "reals": precision != "int8",
        "known": bool(model.ranges),
        "soft": soft,
        "keys": any(each.keys for each in lookups),
        "limits": bool(model.scaling.limits),
        "fallback": model.fallback is not None,
        "match": any(f.match for f in features),
        "calendar": any(isinstance(each, Calendar) for each in derived.values()),
        "dates": any(column.kind.is_time for column in model.schema.inputs),
        "powers": bool(functions - {"identity", "relu"}),
        "divides": soft or bool(functions - {"identity", "relu", "exp"}),
        "math": soft or bool(functions - {"identity", "relu"}),  # whose routines share others
        "curved": precision == "int8" and any(n.sizes[2:] and n.activation != "relu" for n in networks),
        "several": model.head.width > 1,
    }
    pieces = {precision, *functions, *tables, *(name for name, needed in present.items() if needed)}
    if precision != "int8":
        pieces |= {f"blocks of {size}" for n in networks for units in n.sizes[1:] for size in _blocks(units)}
    ends = len(model.inputs), model.head.width
    return Program(precision, outer, real, index, tables, frozenset(pieces), work, *ends)


def features_of(model: Trained) -> Features:
    """The networks' own, then the fallback's flags, which 8-bit units must not round away."""
    own = model.device.features(model) if model.device else model.features
    return Features([*own, *model.flags])


def refuse_text(model: Trained, format: str) -> None:
    columns = [model.schema.inputs[j] for j in model.used_inputs]
    if names := [column.name for column in columns if column.kind.needs_text]:
        raise ModelError(
            f"{format} cannot hold the free text of {listed(names)}: train with --ignore"
            f" {shlex.quote(','.join(names))}, or export to Python"
        )


def _limits(feature: Feature) -> tuple[float, float, float, float]:
    return min(max(feature.fill, feature.low), feature.high), feature.low, feature.high, feature.softness


def _derived(model: Trained) -> dict[int, Any]:
    """Those that a feature reads, by their place among the sources."""
    used = {feature.source for feature in model.features}
    return {k: each for k, each in enumerate(model.derived, len(model.inputs)) if k in used}


def _derived_rows(derived: list[Calendar | Lookup]) -> Iterator[tuple[int, ...]]:
    first = 0
    for each in derived:
        if isinstance(each, Calendar):
            yield each.source, get_args(Part).index(each.name), 0, 0
        else:
            first += len(each.keys)  # which lie just before the values
            yield each.source, bool(each.keys), first, len(each.values) - 2
            first += len(each.values)


def _markers(model: Trained, outer: np.dtype[Any]) -> Table:
    numbers = np.array(missing_numbers(model.schema.missing))
    return np.unique(numbers[np.abs(numbers) <= np.finfo(outer).max].astype(outer))


def _places(model: Trained) -> tuple[list[list[int]], int]:
    """Where each layer's units start in the one array, and its length.

    Layers take its two ends in turn, past the features if a later network still needs those.
    """
    kept = len(features_of(model)) if model.networks[1:] or model.fallback else 0
    every = [(0 if kept else n.sizes[0], *n.sizes[1:]) for n in model.networks]
    work = kept + max(sum(sizes[k : k + 2]) for sizes in every for k in range(len(sizes)))
    places = [[0] + [work - size if k % 2 else kept for k, size in enumerate(s[1:], 1)] for s in every]
    return places, work


def _layer_rows(model: Trained, places: list[list[int]]) -> Iterator[tuple[Any, ...]]:
    integers = model.device.networks if model.device else ()
    for member, (network, starts) in enumerate(zip(model.networks, places, strict=True)):
        for k, function in enumerate(functions_of(network)):
            last = k == len(network.sizes) - 2
            factor = model.shares[member] if last else integers[member][k].gain if integers else 1.0
            ends = starts[k], network.sizes[k], starts[k + 1], network.sizes[k + 1]
            other = [model.fallback.shares[member]] if model.fallback else []
            yield factor, *other, *ends, list(FUNCTIONS).index(function), last


def _weights(model: Trained) -> Table:
    """For each block of units: their biases, then each input's weights."""
    matrices = (matrix for network in model.networks for matrix in network.matrices)
    blocks = (b for m in matrices for b in np.hsplit(m, np.cumsum(_blocks(m.shape[1]))[:-1]))
    return np.concatenate([block.ravel() for block in blocks])


def _blocks(units: int) -> list[int]:
    sizes: list[int] = []
    for size in BLOCKS:
        sizes += [size] * ((units - sum(sizes)) // size)
    return sizes


def _integers(model: Trained) -> dict[str, Table]:
    """A ReLU needs only its shift, and any other unit only its step."""
    assert model.device
    layers = [
        (layer.tables, function == "relu")
        for network, own in zip(model.networks, model.device.networks, strict=True)
        for layer, function in zip(own, functions_of(network), strict=True)
    ]
    return {
        "weights": np.concatenate([each.weights.ravel() for each, _ in layers]),
        "biases": np.concatenate([each.biases for each, _ in layers]),
        "shifts": np.concatenate([each.shifts if relu else each.shifts[:0] for each, relu in layers]),
        "steps": np.concatenate([each.steps for each, relu in layers if not relu]),
    }


def _scaling_rows(model: Trained, outer: np.dtype[Any]) -> Iterator[tuple[Any, ...]]:
    if (scaling := model.scaling) != Scaling.unchanged(model.head.width) or model.trend:
        for k, pair in enumerate(zip(scaling.centre, scaling.scale, strict=True)):
            limits = _finite(scaling.limits[k], outer) if scaling.limits else ()
            yield *pair, *limits, k in scaling.nonnegative


def _trend_rows(model: Trained, outer: np.dtype[Any]) -> Iterator[tuple[Any, ...]]:
    for term in model.trend:
        for k, slope in enumerate(term.slopes):
            if slope:
                yield -term.centre, *_finite((term.low, term.high), outer), slope, term.source, k


def _finite(ends: tuple[float, float], outer: np.dtype[Any]) -> Table:
    largest = float(np.finfo(outer).max)
    return np.clip(ends, -largest, largest)


def _range_rows(model: Trained, outer: np.dtype[Any]) -> Iterator[tuple[Any, Any, int]]:
    """Rounded inwards, which leaves every number of that type on the side where it was."""
    for j, usual in enumerate(model.ranges):
        if usual:
            ends = usual.low, usual.high
            low, high = near = _finite(ends, outer).astype(outer)
            inner = np.nextafter(near, np.array([np.inf, -np.inf], outer))
            yield inner[0] if low < ends[0] else low, inner[1] if high > ends[1] else high, j
