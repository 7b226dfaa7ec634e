"""Ensemble weights for rows with an unseen category, found by hiding the categories of held-out rows."""

from collections.abc import Sequence

import numpy as np

from deltarule.engine.layout import Array
from deltarule.engine.simd.threads import Team
from deltarule.model.network import Network
from deltarule.training.auto.layout import Entry, Layout
from deltarule.training.auto.stacking import residuals, stack
from deltarule.training.held_out import FoldSample

MOST_ROWS = 1500
WORTHWHILE = 0.96  # of the usual weights' squared error on such rows


def find_fallback(
    layout: Layout,
    networks: Sequence[Sequence[Network]],
    usual: Array,
    rows: FoldSample,
    expected: Array,
    team: Team,
) -> tuple[list[int], Array]:
    """The flags of the columns for which the usual weights do badly, and weights that do better.

    `networks` has each entry's chosen ones, and `expected` the perfect outputs for the held rows.
    """
    if not layout.masks:
        return [], usual
    some = slice(None, None, -(-len(expected) // MOST_ROWS))
    held, expected = rows.held[some], expected[some]
    weights, folds = rows.weights[held], rows.folds[:, held]
    inputs, masks = (
        layout.encoder.features.encode(rows.sources[held]),
        np.array([mask.values for mask in layout.masks]),
    )

    def masked_outputs(pair: tuple[Entry, Sequence[Network]]) -> Array:
        """[masks, rows, outputs]"""
        entry, members = pair
        total, count = np.zeros((len(masks), *expected.shape)), np.zeros((len(held), 1))
        overlays = masks[:, None, entry.view.reads]
        for number, network in enumerate(members, entry.first):
            own = np.flatnonzero(folds[number % len(folds)])
            x = np.where(np.isnan(overlays), inputs[np.ix_(own, entry.view.reads)], overlays)
            total[:, own] += network.outputs(x.reshape(-1, x.shape[-1])).reshape(
                len(masks), len(own), expected.shape[1]
            )
            count[own] += 1
        return total / count

    outputs = np.array(team.map(masked_outputs, list(zip(layout.entries, networks, strict=True))))

    def loss(k: int, shares: Array) -> float:
        return float(np.square(residuals(np.tensordot(shares, outputs[:, k], 1), expected, weights)).sum())

    needy = [
        k
        for k in range(len(masks))
        if loss(k, stack(outputs[:, k], expected, weights)) < WORTHWHILE * loss(k, usual)
    ]
    if not needy:
        return [], usual
    together = outputs[:, needy].reshape(len(outputs), -1, expected.shape[1])
    shares = stack(together, np.tile(expected, (len(needy), 1)), np.tile(weights, len(needy)))
    return [layout.masks[k].flag for k in needy], shares
