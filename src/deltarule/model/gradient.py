"""How a model's answers move with its inputs."""

import numpy as np

from deltarule.data.schema import Floats
from deltarule.engine.simd.threads import Team, usable_cores
from deltarule.model.ensemble import Ensemble
from deltarule.model.features import Runs
from deltarule.model.heads import HEADS
from deltarule.model.network import Passes

ROWS = 96  # at a time
WORTH_A_THREAD = 500  # rows times outputs


def gradient(model: Ensemble, sources: Floats) -> Floats:
    """d answer / d raw input, [rows, outputs, inputs]. Derived numbers go in steps, and so give none."""
    result = np.zeros((len(sources), model.head.width, sources.shape[1]))
    workers = max(1, min(usable_cores(), len(sources) * model.head.width // WORTH_A_THREAD))
    step = ROWS * max(1, min(16, len(sources) // ROWS // workers))
    with Team(workers) as team:
        pieces = [slice(start, start + step) for start in range(0, len(sources), step)]
        team.map(lambda rows: _fill(model, sources[rows], result[rows]), pieces)
    for term, moves in zip(model.trend, model.trend.moves(sources).T, strict=True):
        result[..., term.source] += np.outer(moves, term.slopes)
    if floored := list(model.scaling.nonnegative):
        result[:, floored] *= model.answer(sources)[:, floored, None] > 0
    return result[..., : len(model.schema.inputs)]


def _fill(model: Ensemble, sources: Floats, result: Floats) -> None:
    """The networks' part, which is level where it has reached a limit."""
    features, precision = model.features, model.networks[0].precision
    by_source = Runs(features.array("source").astype(np.intp))
    members = [Passes(network, min(ROWS, len(sources))) for network in model.networks]
    inputs, slopes, shares = (
        features.encode(sources, precision),
        features.slopes(sources),
        model.shares_for(sources),
    )
    for rows in (slice(start, start + ROWS) for start in range(0, len(sources), ROWS)):
        outputs = [passes.forward(inputs[rows]) for passes in members]
        total = model.scaling.limited(np.einsum("rn,nro->ro", shares[rows], outputs))
        low, high = model.scaling.ends()
        factors = ((low < total) & (total < high)) * model.scaling.scale
        for k, only in enumerate(np.eye(model.head.width, dtype=precision)):
            errors = np.zeros_like(inputs[rows])
            for network, share, passes, z in zip(
                model.networks, shares[rows].T, members, outputs, strict=True
            ):
                passes.backward(HEADS[network.output].through_link(z, np.outer(share, only)), lowest=0)
                errors += passes.errors(0)
            result[rows, k, by_source.keys] = by_source.sums(errors * slopes[rows]) * factors[:, [k]]
