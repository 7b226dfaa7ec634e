"""How much of a default fit could not be divided among more cores."""

import threading
import time
import warnings
from contextlib import ExitStack
from unittest import mock

from common import duration, heading, read_table, row, timed

import deltarule
from deltarule.engine.simd.threads import Team
from deltarule.training.learners import learner, sharing

TABLES = ["concrete", "abalone", "phoneme", "bike_hour", "magic", "california_housing"]


def profile(fit):
    """The seconds of a fit on one thread, and of those in kernels that it would have run side by side.

    All Python and NumPy count as serial, even inside a task.
    """
    state, usual_map = threading.local(), Team.map
    state.parallel, state.depth = 0.0, 0

    def mapped(team, task, items):
        state.depth += 1
        try:
            return usual_map(team, task, items)
        finally:
            state.depth -= 1

    def clocked(kernel):
        overloads = {}  # choosing one holds the interpreter's lock

        def call(*arguments):
            if (precision := arguments[0].weights.dtype) not in overloads:
                overloads[precision] = kernel.get_overload(tuple(map(kernel.typeof_pyval, arguments)))
            direct = overloads[precision]
            began = time.perf_counter()
            result = direct(*arguments)
            state.parallel += (time.perf_counter() - began) * (state.depth > 0)
            return result

        return call

    with ExitStack() as patches:
        patches.enter_context(mock.patch.object(Team, "map", mapped))
        for module, name in (sharing, "learn"), (learner, "score"):
            patches.enter_context(mock.patch.object(module, name, clocked(getattr(module, name))))
        return timed(fit)[0], state.parallel


def main(folder):
    warnings.simplefilter("ignore")
    heading("Table", "Rows", "Networks", "One thread", "Serial share", "All threads")
    for name in TABLES:
        x, y, *_ = read_table(folder / "tables" / f"{name}.csv")
        deltarule.train(x[:1000], y[:1000], cycles=1)  # loads every kernel
        several, model = timed(lambda x=x, y=y: deltarule.train(x, y))
        alone, parallel = profile(lambda x=x, y=y: deltarule.train(x, y, threads=1))
        share = f"{1 - parallel / alone:.0%}"
        row(name, f"{len(y):,}", len(model.record.plans), duration(alone), share, duration(several))
