"""Scores on rows that a network has not learnt from, and calibration by them."""

from typing import NamedTuple

import numpy as np

from deltarule.engine.layout import Array
from deltarule.network import Passes
from deltarule.parts import Parts
from deltarule.scores import scores_for
from deltarule.training.chunks import Chunks

MOST_ROWS = 50_000  # for each member
SLICE = 480


class HeldOut(NamedTuple):
    """Each member's outputs on its own validation rows, end to end, in the network's units."""

    outputs: Array
    targets: Array
    weights: Array


def held_out_answers(parts: Parts, chunks: Chunks) -> HeldOut | None:
    passes = [Passes(network, SLICE) for network in parts.networks]
    outputs, targets, weights = [], [], []
    for index in range(chunks.count):
        chunk = chunks.get(index, cycle=0)
        for member, through in enumerate(passes):
            held = chunk.split(member)[1]
            for rows in (held[start : start + SLICE] for start in range(0, len(held), SLICE)):
                outputs.append(through.forward(chunk.inputs(parts.layers[0])[rows]).astype(float))
                targets.append(chunk.targets(len(parts.targets))[rows])
                weights.append(
                    chunk.patterns.weights[rows] if len(chunk.patterns.weights) else np.ones(len(rows))
                )
        if sum(map(len, outputs)) > MOST_ROWS * len(passes):
            break
    return HeldOut(*map(np.concatenate, (outputs, targets, weights))) if outputs else None


def estimate(parts: Parts, held: HeldOut) -> dict[str, float]:
    scores = scores_for(parts.schema)
    targets = held.targets if parts.schema.classes else parts.scaling.to_user(held.targets)
    scores.add(parts.scaling.to_user(held.outputs), targets)
    return {name: value for name, value in scores.summary().items() if isinstance(value, int | float)}


def calibrate(parts: Parts, held: HeldOut) -> HeldOut:
    """Scale every last layer, in place, by the one factor that gives the least log-loss (Guo et al. 2017)."""
    logs = np.log(held.outputs)
    actual = logs[np.arange(len(logs)), held.targets[:, 0].astype(int)]

    def sharpened(factor: float) -> Array:
        odds = np.exp(factor * (logs - logs.max(axis=1, keepdims=True)))
        return odds / odds.sum(axis=1, keepdims=True)

    factor = 1.0
    for _ in range(5):  # Newton's method; the loss is convex in the factor
        chances = sharpened(factor)
        mean = (chances * logs).sum(axis=1)
        variance = (chances * logs**2).sum(axis=1) - mean**2
        factor = np.clip(factor + held.weights @ (actual - mean) / (held.weights @ variance + 1e-9), 0.5, 2.5)
    for network in parts.networks:
        network.matrices[-1][:] *= factor
    return held._replace(outputs=sharpened(factor))
