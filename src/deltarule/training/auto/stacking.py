"""Weighing unlike members by their answers to held-out rows (Breiman 1996)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from deltarule.engine.layout import Array
from deltarule.model.features import Features
from deltarule.model.model import Model
from deltarule.model.network import Network
from deltarule.training.auto.linear import Trend
from deltarule.training.setup import widened

CAUTION = 1.0  # pulls the shares towards each other, and less as the rows grow
NEARLY = 1.03
LEAST_SHARE = 0.02
TOKEN_SHARE = 1e-6


def stack(outputs: Sequence[Array], expected: Array, weights: Array, risky: Array) -> Array:
    """The shares, none negative, with the least squared error. A risky member must be nearly the best."""
    roots = np.sqrt(weights)[:, None]
    misses = np.array(
        [(np.where(np.isnan(expected), 0, each - expected) * roots).ravel() for each in outputs]
    )
    products = np.einsum("an,bn->ab", *[np.nan_to_num(misses, nan=1e100).clip(-1e100, 1e100)] * 2)
    products += np.diag(CAUTION / len(weights) ** 0.5 * products.diagonal() + 1e-100)
    errors = products.diagonal()
    used = np.flatnonzero(errors <= np.where(risky, NEARLY, np.inf) * errors.min())
    while True:
        shares = np.zeros(len(outputs))
        shares[used] = np.linalg.solve(products[np.ix_(used, used)], np.ones(len(used)))
        shares /= shares.sum()
        if shares[used].min() >= LEAST_SHARE:
            return shares
        used = np.delete(used, shares[used].argmin())


def combine(model: Model, groups: Sequence[Sequence[Network]], shares: Array, trend: Trend | None) -> Model:
    """The groups that have a share. The first always keeps a network, whose layers describe the model."""
    members: list[tuple[Network, float]] = []
    for group, share in zip(groups, shares.tolist(), strict=True):
        if share and len(group[0].sizes) == 2 and members:  # the folds' linear models add up to one
            mean = group[0].copy()
            mean.flat[:] = np.mean([network.flat for network in group], axis=0)
            members.append((mean, share))
        elif share or not members:
            members += [(network, share / len(group)) for network in group[: None if share else 1]]
    features = Features([*model.features, *(trend.features if trend else ())])
    members = [(widened(network, None, len(features)), share) for network, share in members]
    if trend:
        first = members[0][0]
        carrier = Network((len(features), first.sizes[-1]), first.activation, "linear", first.bias)
        # The last group, which is linear in the straight numbers, goes on by itself.
        carrier.weights[0][len(model.features) :] = trend.slopes * (1 - shares[-1]) / TOKEN_SHARE
        members = [*((n, share * (1 - TOKEN_SHARE)) for n, share in members), (carrier, TOKEN_SHARE)]
    networks, final = zip(*members, strict=True)
    return replace(model, features=features, networks=networks, shares=final)
