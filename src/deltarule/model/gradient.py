"""How a model's answers move with its inputs."""

from typing import TYPE_CHECKING

import numpy as np

from deltarule.data.schema import Floats
from deltarule.engine.simd.threads import Team, usable_cores
from deltarule.model.heads import HEADS
from deltarule.model.network import Passes

if TYPE_CHECKING:
    from deltarule.model.model import Model

ROWS = 96  # at a time
WORTH_A_THREAD = 500  # rows times outputs


def gradient(model: "Model", sources: Floats) -> Floats:
    """d answer / d raw input, [rows, outputs, inputs]. Derived numbers go in steps, and so give none."""
    result = np.zeros((len(sources), model.head.width, sources.shape[1]))
    workers = max(1, min(usable_cores(), len(sources) * model.head.width // WORTH_A_THREAD))
    step = ROWS * max(1, min(16, len(sources) // ROWS // workers))
    with Team(workers) as team:
        pieces = [slice(start, start + step) for start in range(0, len(sources), step)]
        team.map(lambda rows: _fill(model, sources[rows], result[rows]), pieces)
    if floored := list(model.scaling.nonnegative):
        result[:, floored] *= model.answer(sources)[:, floored, None] > 0
    result *= np.array(model.scaling.scale)[:, None]
    return result[..., : len(model.inputs)]


def _fill(model: "Model", sources: Floats, result: Floats) -> None:
    features, precision = model.features, model.networks[0].precision
    origins = features.array("source").astype(int)
    by_source = np.argsort(origins, kind="stable")
    used, firsts = np.unique(origins[by_source], return_index=True)
    members = [Passes(network, min(ROWS, len(sources))) for network in model.networks]
    inputs, slopes = features.encode(sources, precision), features.slopes(sources)
    for rows in (slice(start, start + ROWS) for start in range(0, len(sources), ROWS)):
        outputs = [passes.forward(inputs[rows]) for passes in members]
        for k, only in enumerate(np.eye(model.head.width, dtype=precision)):
            errors = np.zeros_like(inputs[rows])
            for network, share, passes, z in zip(model.networks, model.shares, members, outputs, strict=True):
                passes.backward(HEADS[network.output].through_link(z, share * only), lowest=0)
                errors += passes.errors(0)
            result[rows, k, used] = np.add.reduceat((errors * slopes[rows])[:, by_source], firsts, axis=1)
