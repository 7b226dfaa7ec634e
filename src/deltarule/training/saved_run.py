"""A run as the model file keeps it. The names here are keys of that file, and must not change."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from deltarule.model.record import Curves, RunState
from deltarule.training.progress import History

if TYPE_CHECKING:
    from deltarule.training.run import Run

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
Amount = Annotated[float, msgspec.Meta(ge=0)]


@dataclass(kw_only=True)
class Place:
    """How far a run has got."""

    cycle: Count = 0  # whole cycles made
    chunk: Count = 0
    position: Count = 0  # in that chunk
    total: Amount = 0.0  # squared differences, so far in this cycle
    rows: list[Count]  # that each member has learnt in this cycle
    error: Amount | None = None  # the last whole cycle's average
    validation_error: Amount | None = None
    unvalidated: bool = False  # the last cycle has yet to be scored on the validation rows
    finished: list[Count] = field(default_factory=list)  # members that have stopped early


def save(run: "Run") -> RunState:
    numbers = asdict(run.place) | {"members": [dict(learner.numbers) for learner in run.learners]}
    arrays = {f"{each.member} {name}": array for each in run.learners for name, array in each.state().items()}
    return RunState(fingerprint=run.chunks.data.fingerprint, numbers=numbers, arrays=arrays)


def restore(run: "Run", state: RunState, curves: Curves) -> None:
    """Go on from `save`, with a run that was set up with the model from `result`."""
    run.place, run.history = msgspec.convert(state.numbers, Place), History(curves)
    if run.place.chunk > run.chunks.count or len(run.place.rows) != len(run.learners):
        raise ValueError("its place is outside the data")
    for learner, numbers in zip(run.learners, state.numbers["members"], strict=True):
        learner.numbers = {name: _like(numbers[name], fresh) for name, fresh in learner.numbers.items()}
        prefix = f"{learner.member} "
        learner.restore({n.removeprefix(prefix): a for n, a in state.arrays.items() if n.startswith(prefix)})


def _like(saved: Any, fresh: Any) -> Any:
    """A saved number, if it is of the kind that a new run has. None stands for a float to come."""
    return msgspec.convert(
        saved, Count if isinstance(fresh, int) else Amount if fresh is not None else Amount | None
    )
