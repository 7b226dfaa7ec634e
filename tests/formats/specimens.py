"""Untrained models that use every kind of feature, rows to try them on, and tables for each part."""

from dataclasses import replace

import msgspec
import numpy as np
import polars as pl

from deltarule.api.model import Model
from deltarule.data.kinds.calendar import Calendar
from deltarule.data.kinds.category_effects import Lookup
from deltarule.data.schema import OTHER, Column, Schema
from deltarule.engine.activations import ACTIVATIONS
from deltarule.engine.losses import OUTPUTS
from deltarule.model.ensemble import Fallback
from deltarule.model.features import Feature, Features, Scaling
from deltarule.model.network import Network
from deltarule.model.ranges import Range
from deltarule.model.trend import Term, Trend

MIDDLES = {"month": 6, "day": 15, "weekday": 3, "day of year": 180, "hour": 12}
FEATURES = Features(
    [
        Feature(0, 1e7 + 0.3, 1 / 0.7, softness=1 / 9),  # float32 cannot tell these inputs apart
        Feature(1, 1e-4, 1e5, fill=0.25),
        *(Feature(2, float(code), match=True) for code in range(3)),
        Feature(3, scale=0.0, low=1.0, high=1.0),  # a constant column
        Feature(1, scale=0.0, fill=1.0),  # flags of missing values
        Feature(2, scale=0.0, fill=1.0),
        Feature(0, 1e7 - 0.5, 1.0, low=-0.5, high=0.5),  # ramps
        Feature(0, 1e7 + 0.5, 1.0, low=-0.5, high=0.5),
    ]
)


def specimen(
    activation="silu",
    output="linear",
    *,
    hidden=(7, 19),
    members=1,
    names=("a */ b", "2nd", "class", "température"),
    categories=("red", "green", "blue"),
    classes=("low", "middle", "high"),
    **network,
):
    inputs = tuple(Column(name, k, categories if k == 2 else None, k == 3) for k, name in enumerate(names))
    if output == "softmax":
        targets, scaling = (Column("grade", 4, classes),), Scaling.unchanged(len(classes))
    else:
        targets, scaling = (Column("large", 4), Column("small", 5)), Scaling((1e7, -1e-4), (2.0, 1e-6))
    sizes = (len(FEATURES), *hidden, len(scaling.scale))
    networks = tuple(Network(sizes, activation, output, **network) for _ in range(members))
    rng = np.random.default_rng(0)
    for member in networks:
        for matrix in member.matrices:
            matrix[:] = rng.normal(0, 1.5 / len(matrix) ** 0.5, matrix.shape)
            matrix[0] *= 0.2 * member.bias
    return Model(Schema(inputs, targets, 4 + len(targets), named=True), FEATURES, scaling, networks)


def rows(count=60):
    rng = np.random.default_rng(0)
    codes = rng.choice([OTHER, 0, 1, 2], count)
    raw = np.column_stack(
        [rng.normal(1e7, 1, count), rng.normal(1e-4, 1e-5, count), codes, rng.normal(size=count)]
    )
    raw[rng.random(raw.shape) < 0.15] = np.nan
    return raw


INPUT_PIECES = ("markers", "values", "calendar", "match", "soft")
AUTO_PIECES = ("keys", "fallback", "limits", "trend")  # which only auto's models have


def random_model(seed, precision="float32", chance=0.35, *, optional=AUTO_PIECES, required=()):
    """A model with a random choice of everything that an export may have to do, and raw rows for it."""
    rng = np.random.default_rng(seed)
    every = (*INPUT_PIECES, *optional, "unscaled", "stops", "no ranges")
    pieces = [name for name in every if rng.random() < chance] + list(required)
    members = [
        (rng.choice([3, 8, 12, 21, 64], rng.integers(0, 3)).tolist(), str(activation))
        for activation in rng.choice(ACTIVATIONS, 3 if rng.random() < chance else 1)
    ]
    members = members if rng.random() < 2 * chance else [(hidden, "relu") for hidden, _ in members]
    link, width = str(rng.choice(["linear", "softmax"] * 2 + list(OUTPUTS))), int(rng.choice([1, 1, 2, 7]))
    link = "linear" if link == "softmax" and {"limits", "trend"} & set(required) else link
    return model_with(pieces, members, link, width + (link == "softmax"), precision, rng)


def model_with(pieces, members, link, width, precision, rng):
    """Each member is its hidden sizes and their function."""
    columns = [Column(f"x{k}", k, kind="number") for k in range(rng.integers(2, 12))]
    raw = [rng.normal(100 * k, 2, 40) for k in range(len(columns))]
    soft = 0.1 * ("soft" in pieces)
    features = [Feature(k, 100.0 * k, 0.5, fill=0.2, low=-2.0, softness=soft) for k in range(len(columns))]
    ranges = [Range(0, 0, 100.0 * k - 4.1, 100.0 * k + 4.1) for k in range(len(columns))]
    derived, flags = [], []

    def add(name, labels, values, kind="category"):
        columns.append(Column(name, len(columns), labels, kind=kind))
        raw.append(values)
        ranges.append(None)
        return len(columns) - 1

    if "match" in pieces:
        j = add("kind", ("a", "b", "c"), rng.integers(-1, 3, 40))
        features += [Feature(j, float(code), match=True) for code in range(3)]
    if "values" in pieces:
        j = add("shop", tuple(f"shop {k}" for k in range(20)), rng.integers(-1, 20, 40))
        derived += [(Lookup(j, "mean", tuple(rng.normal(size=22).tolist())), 0.0, 1.0) for _ in range(2)]
    if "calendar" in pieces:
        j = add("when", None, 900.0 * rng.integers(-3e6, 3e6, 40), "date")
        derived += [(Calendar(j, part), middle, 1 / middle) for part, middle in MIDDLES.items()]
    if "fallback" in pieces:
        j = add("town", ("p", "q"), rng.integers(-1, 2, 40))
        flags.append(len(features))
        blank = 0.5 * ("match" in pieces)  # which makes a missing value count as unseen
        features += [Feature(j, OTHER, 0.5, match=True, fill=blank), Feature(j, 1.0, match=True)]
    if "keys" in pieces:
        keys = (-4.0, 0.0, 3.0, 10.0, 11.0, 250.0, 90210.0)
        j = add("store", None, rng.choice([*keys, *keys, -9, 1, 3.5, 1e6], 40), "number")
        derived += [(Lookup(j, "mean", tuple(rng.normal(size=len(keys) + 2).tolist()), keys), 0.0, 1.0)]
        derived += [
            (Lookup(j, "frequency", (*rng.uniform(1, 3, len(keys) + 1).tolist(), 0.0), keys), 2.0, 1.0)
        ]
    features += [Feature(k, *how) for k, (_, *how) in enumerate(derived, len(columns))]
    if "keys" in pieces and flags:  # an identifier is unseen where its frequency is 0
        flags.append(len(features))
        features.append(Feature(features[-1].source, 0.0, match=True))

    targets, scaling = (Column("y", len(columns), tuple("abcdefgh"[:width])),), Scaling.unchanged(width)
    trend = Trend()
    if link != "softmax":
        targets = tuple(Column(f"y{k}", len(columns) + k, kind="number") for k in range(width))
        scaled = Scaling(tuple(rng.normal(size=width).tolist()), (3.0,) * width, (0,) * ("stops" in pieces))
        scaling = scaling if "unscaled" in pieces else scaled
        if "limits" in pieces:  # which many rows reach
            middles = np.add(scaling.centre, np.multiply(scaling.scale, 0.0 if link == "linear" else 0.75))
            limits = middles[:, None] + np.outer(scaling.scale, [-0.4, 0.5])
            scaling = scaling._replace(limits=tuple(map(tuple, limits.tolist())))
        if "trend" in pieces:
            trend = random_trend(width, rng)
            raw[0][:4], raw[1][2:6] = [-3e4, 3e4, -9, 9], [-500, 700, 90, 110]  # far outside the ranges
    networks = [Network((len(features), *hidden, width), f, link, True, precision) for hidden, f in members]
    for matrix in (matrix for network in networks for matrix in network.matrices):
        matrix[:] = rng.normal(0, 1 / len(matrix) ** 0.5, matrix.shape)
    missing = ("-99.9", "7")[: rng.integers(1, 3)] * ("markers" in pieces)
    model = Model(
        Schema(tuple(columns), targets, len(columns) + len(targets), True, missing=missing),
        Features(features),
        scaling,
        tuple(networks),
        shares=tuple(rng.dirichlet([3] * len(networks)).tolist()),
        derived=tuple(each for each, *_ in derived),
        trend=trend,
        fallback=Fallback(tuple(flags), other_shares(len(networks), rng)) if flags else None,
        ranges=() if "no ranges" in pieces else tuple(ranges),
    )
    inputs = np.column_stack(raw)
    inputs[rng.random(inputs.shape) < 0.05] = np.nan
    return model, inputs


def random_trend(width, rng):
    """A line in x0 that ends far out, and a hinge at each end of x1. The last is for one output alone."""
    slopes = rng.normal(0, 0.3, (3, width))
    slopes[2, 1:] = 0
    pieces = (0, 0.1, -1e3, 1e3), (1, 98.3, 60.0, 98.3), (1, 101.7, 101.7, 1e15)
    return Trend(Term(*piece, tuple(own)) for piece, own in zip(pieces, slopes.tolist(), strict=True))


def other_shares(members, rng):
    """With several members, the first has none."""
    return (0.0, *rng.dirichlet([3] * (members - 1)).tolist()) if members > 1 else (1.0,)


def with_long_identifiers(step=1000):
    """A model and raw rows whose identifiers a float must round."""
    model, raw = model_with(["keys"], [((4,), "tanh")], "linear", 1, "float32", np.random.default_rng(0))
    raw[:, -1] = 100_000_001 + step * raw[:, -1]
    derived = tuple(
        msgspec.structs.replace(each, keys=tuple(100_000_001 + step * key for key in each.keys))
        for each in model.derived
    )
    return replace(model, derived=derived), raw


def table_for(part, seed, stretch=1):
    """Rows from which the default method makes a model with this part. `stretch` widens the range of a."""
    rng, count = np.random.default_rng(seed), 150 if part == "float64" else 500
    a, b = stretch * rng.uniform(0, 10, count), rng.normal(size=count)
    noise, effects = rng.normal(size=count), np.random.default_rng(99).normal(0, 2, 50)
    store, town = rng.integers(0, 40, count), rng.integers(0, 8, count)
    columns = {
        "trend": {"y": 3 * a + 2 * b + 0.01 * noise},
        "hinges": {"y": a + 3 * np.sin(2 * b) + noise},
        "float64": {"y": np.sin(a / 3) * np.exp(b / 3)},
        "keys": {
            "store": 1001 + 3 * store,
            "town": np.char.add("t", town.astype(str)),
            "y": np.sin(a) + effects[store] + effects[40 + town] * (1 + a / 5) + 0.2 * noise,
        },
    }
    return pl.DataFrame({"a": a, "b": b} | columns[part])
