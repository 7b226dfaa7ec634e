"""What `fit` drives, whatever the method."""

from collections.abc import Generator, Sequence
from typing import NamedTuple, Protocol

from deltarule.model.network import Network
from deltarule.model.record import Curves, RunState, Standing
from deltarule.model.trained import Trained
from deltarule.settings.training import Plan
from deltarule.training.encoding.outliers import Screen
from deltarule.training.held_out import HeldOut
from deltarule.training.progress import Progress


class Fitted(NamedTuple):
    """A model, and how its training went."""

    model: Trained
    plan: Plan
    cycles: int
    stopped: str | None  # None for a run that is to go on
    curves: Curves
    best_cycle: int | None
    error: float | None = None  # the average over the training rows, unless it has yet to be measured
    held: HeldOut | None = None
    candidates: tuple[Standing, ...] = ()
    screen: Screen | None = None  # it tells the rows that were not learnt from


class Trainer(Protocol):
    @property
    def plan(self) -> Plan:
        """It says which rows are held out."""

    @property
    def notes(self) -> list[str]: ...

    def steps(self) -> Generator[Progress]:
        """Train, pausing every tenth of a second or so. The run can be saved or left at any pause."""

    def result(self, *, finished: bool) -> Fitted:
        """At a pause, or once `steps` has ended."""

    def save(self, fingerprint: str, *, finished: bool) -> RunState:
        """Its `numbers` are empty if there is nothing to go on from."""

    def restore(self, state: RunState, curves: Curves, networks: Sequence[Network]) -> None:
        """Go on from `save`, given the curves and the networks of that moment's `result`."""
