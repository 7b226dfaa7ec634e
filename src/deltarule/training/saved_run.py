"""A run as the model file keeps it. The names here are keys of that file, and must not change."""

from dataclasses import asdict
from typing import Any

import msgspec

from deltarule.model.record import Curves, RunState
from deltarule.training.progress import History
from deltarule.training.run import Amount, Count, Place, Run


def save(run: Run, fingerprint: str = "") -> RunState:
    numbers = asdict(run.place) | {"members": [dict(learner.numbers) for learner in run.learners]}
    arrays = {f"{each.member} {name}": array for each in run.learners for name, array in each.state().items()}
    return RunState(fingerprint=fingerprint, numbers=numbers, arrays=arrays)


def restore(run: Run, state: RunState, curves: Curves) -> None:
    """Go on from `save`, with a run that was set up with the networks from `result`."""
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
