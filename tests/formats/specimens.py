"""Untrained models that use every kind of feature, and rows to try them on."""

import numpy as np

from deltarule.api.model import Model
from deltarule.data.kinds.category_effects import Lookup
from deltarule.data.kinds.date import Calendar
from deltarule.data.schema import OTHER, Column, Schema
from deltarule.engine.activations import ACTIVATIONS
from deltarule.engine.losses import OUTPUTS
from deltarule.model.features import Feature, Features, Scaling
from deltarule.model.network import Network
from deltarule.model.ranges import Range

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


def random_model(seed, precision="float32", chance=0.35):
    """A model with a random choice of everything that an export may have to do, and raw rows for it."""
    rng = np.random.default_rng(seed)
    pieces = [name for name in (*INPUT_PIECES, "unscaled", "stops", "no ranges") if rng.random() < chance]
    members = [
        (rng.choice([3, 8, 12, 21, 64], rng.integers(0, 3)).tolist(), str(activation))
        for activation in rng.choice(ACTIVATIONS, 3 if rng.random() < chance else 1)
    ]
    members = members if rng.random() < 2 * chance else [(hidden, "relu") for hidden, _ in members]
    link, width = str(rng.choice(["linear", "softmax"] * 2 + list(OUTPUTS))), int(rng.choice([1, 1, 2, 7]))
    return model_with(pieces, members, link, width + (link == "softmax"), precision, rng)


def model_with(pieces, members, link, width, precision, rng):
    """Each member is its hidden sizes and their function."""
    columns = [Column(f"x{k}", k, kind="number") for k in range(rng.integers(2, 12))]
    raw = [rng.normal(100 * k, 2, 40) for k in range(len(columns))]
    soft = 0.1 * ("soft" in pieces)
    features = [Feature(k, 100.0 * k, 0.5, fill=0.2, low=-2.0, softness=soft) for k in range(len(columns))]
    ranges = [Range(0, 0, 100.0 * k - 4.1, 100.0 * k + 4.1) for k in range(len(columns))]
    derived = []

    def add(name, labels, values):
        columns.append(Column(name, len(columns), labels, kind="category" if labels else "date"))
        raw.append(values)
        ranges.append(None)
        return len(columns) - 1

    if "match" in pieces:
        j = add("kind", ("a", "b", "c"), rng.integers(-1, 3, 40))
        features += [Feature(j, float(code), match=True) for code in range(3)]
    if "values" in pieces:
        j = add("shop", tuple(f"shop {k}" for k in range(20)), rng.integers(-1, 20, 40))
        derived += [(Lookup(j, "mean", tuple(rng.normal(size=22))), 0.0, 1.0) for _ in range(2)]
    if "calendar" in pieces:
        j = add("when", None, 900.0 * rng.integers(-3e6, 3e6, 40))
        derived += [(Calendar(j, part), middle, 1 / middle) for part, middle in MIDDLES.items()]
    features += [Feature(k, *numbers) for k, (_, *numbers) in enumerate(derived, len(columns))]

    targets, scaling = (Column("y", len(columns), tuple("abcdefgh"[:width])),), Scaling.unchanged(width)
    if link != "softmax":
        targets = tuple(Column(f"y{k}", len(columns) + k, kind="number") for k in range(width))
        scaled = Scaling(tuple(rng.normal(size=width)), (3.0,) * width, (0,) * ("stops" in pieces))
        scaling = scaling if "unscaled" in pieces else scaled
    networks = [Network((len(features), *hidden, width), f, link, True, precision) for hidden, f in members]
    for matrix in (matrix for network in networks for matrix in network.matrices):
        matrix[:] = rng.normal(0, 1 / len(matrix) ** 0.5, matrix.shape)
    missing = ("-99.9", "7")[: rng.integers(1, 3)] * ("markers" in pieces)
    model = Model(
        Schema(tuple(columns), targets, len(columns) + len(targets), True, missing=missing),
        Features(features),
        scaling,
        tuple(networks),
        shares=tuple(rng.dirichlet([3] * len(networks))),
        derived=tuple(each for each, *_ in derived),
        ranges=() if "no ranges" in pieces else tuple(ranges),
    )
    inputs = np.column_stack(raw)
    inputs[rng.random(inputs.shape) < 0.05] = np.nan
    return model, inputs
