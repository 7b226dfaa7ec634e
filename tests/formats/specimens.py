"""Untrained models that use every kind of feature, and rows to try them on."""

import numpy as np

from deltarule.data.schema import OTHER, Column, Schema
from deltarule.model.features import Feature, Features, Scaling
from deltarule.model.model import Model
from deltarule.model.network import Network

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
