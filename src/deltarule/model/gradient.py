"""How a model's answers move with its inputs."""

from typing import TYPE_CHECKING

import numpy as np

from deltarule.data.schema import Floats
from deltarule.model.heads import HEADS
from deltarule.model.network import Passes

if TYPE_CHECKING:
    from deltarule.model.model import Model

ROWS = 256  # at a time


def gradient(model: "Model", sources: Floats) -> Floats:
    """d answer / d raw input, [rows, outputs, inputs]. Derived numbers go in steps, and so give none."""
    features, outputs = model.features, model.head.width
    origins = features.array("source").astype(int)
    result = np.zeros((len(sources), outputs, sources.shape[1]))
    for network, share in zip(model.networks, model.shares, strict=True):
        passes, head = Passes(network, ROWS), HEADS[network.output](model.schema)
        for rows in (slice(start, start + ROWS) for start in range(0, len(sources), ROWS)):
            z = passes.forward(features.encode(sources[rows], network.precision))
            slopes = share * features.slopes(sources[rows])
            for k, only in enumerate(np.eye(outputs)):
                passes.backward(head.through_link(z, only), lowest=0)
                np.add.at(result[rows, k].T, origins, (passes.errors(0) * slopes).T)
    if floored := list(model.scaling.nonnegative):
        result[:, floored] *= model.answer(sources)[:, floored, None] > 0
    return result[..., : len(model.inputs)] * np.array(model.scaling.scale)[:, None]
