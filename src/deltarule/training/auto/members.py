"""A member is one candidate fitted on one fold. It depends on no other member.

As it learns it keeps snapshots, each with its outputs for the rows that it holds out. The ensemble chooses
among those afterwards.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from deltarule.engine.layout import Array
from deltarule.model.features import Features
from deltarule.model.network import Network
from deltarule.training.auto.proving import Proving


class Snapshot(NamedTuple):
    cycle: int
    network: Network
    held: Array  # its outputs for the rows that the member holds out
    learnt: Array  # and for those of the learning curve
    swings: Array  # how its outputs change when rows are moved between the levels of a grid
    held_loss: float  # the squared error of the first two
    learnt_loss: float


class Member(ABC):
    def __init__(self, number: int, features: Features, rows: Proving) -> None:
        """The number gives its fold and its seed."""
        self.number, self.features, self.rows = number, features, rows
        self.snapshots: list[Snapshot] = []
        self.done = False

    @abstractmethod
    def advance(self, rows: int) -> None:
        """Do about as much work as learning from so many rows is."""

    @abstractmethod
    def current(self) -> Snapshot:
        """Of the weights as they are."""

    def so_far(self) -> Member:
        """If it is not done, a stand-in that ends with the weights as they are."""
        if self.done:
            return self
        twin = copy(self)
        twin.snapshots = [*self.snapshots, self.current()]
        return twin

    def at(self, stage: int) -> Snapshot:
        """One that stopped early stays at its last snapshot."""
        return self.snapshots[min(stage, len(self.snapshots) - 1)]

    def snapshots_of(self, cycles: Sequence[int], networks: Sequence[Network]) -> list[Snapshot]:
        rows, sample, held = self.rows, self.rows.sample, self.rows.sample.held_by(self.number)
        both = np.append(held, rows.curve)
        inputs = self.features.encode(
            np.vstack([sample.sources[both], rows.between_levels]), networks[0].precision
        )
        expected, found = rows.head.expected(sample.targets[both]), []
        weights = sample.weights[both] * np.append(np.ones(len(held)), ~np.isin(rows.curve, held))
        for cycle, network in zip(cycles, networks, strict=True):
            outputs = network.outputs(inputs).astype(network.precision)
            own, learnt, moved = np.split(outputs, [len(held), len(both)])
            losses = weights * np.nansum(
                np.square(outputs[: len(both)].clip(*rows.limits) - expected), axis=1
            )
            held_loss, learnt_loss = (float(part.sum()) for part in np.split(losses, [len(held)]))
            swings = moved.clip(*rows.limits) - learnt[: len(moved)].clip(*rows.limits)
            found.append(Snapshot(cycle, network, own, learnt, swings, held_loss, learnt_loss))
        return found
