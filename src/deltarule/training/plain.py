"""Training like networks by one method, as `--method` asks."""

from collections.abc import Generator, Sequence

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.engine.simd.threads import Team
from deltarule.model.network import Network
from deltarule.model.record import Curves, RunState
from deltarule.model.trained import Trained
from deltarule.training import saved_run
from deltarule.training.held_out import HeldOut, sample_folds
from deltarule.training.progress import Progress
from deltarule.training.setup import Setup
from deltarule.training.trainer import Fitted


class Plain:
    def __init__(self, setup: Setup, data: Dataset, validation: Dataset | None, team: Team) -> None:
        self.plan, self.notes, self._setup = setup.plan, setup.notes, setup
        self._chunks = setup.chunks(data)
        self._apart = setup.chunks(validation, apart=True) if validation else None
        self._run = setup.run(
            self._chunks, team, self._apart or (self._chunks if self.plan.validation else None)
        )

    def steps(self) -> Generator[Progress]:
        return self._run.steps()

    def result(self, *, finished: bool) -> Fitted:
        run, plan = self._run, self.plan
        model = self._setup.result(run)
        # The last cycle's running error describes the saved weights only if those are that cycle's alone.
        other_weights = (
            run.held_out or plan.dropout or model.networks[1:] or plan.method == "lm" or self._setup.screen
        )
        return Fitted(
            model,
            plan,
            run.place.cycle,
            run.stopped if finished else None,
            run.history.curves(),
            run.learners[0].numbers["best_cycle"] or None,
            None if finished and other_weights else run.error_so_far(),
            self._held_out(model) if finished and run.held_out else None,
        )

    def save(self, fingerprint: str, *, finished: bool) -> RunState:
        run, plan = self._run, self.plan
        # A new limit would change every step of such a run.
        if finished and (
            plan.scheduled or plan.noise or (run.stopped == "tolerance" and run.learners[0].full_batch)
        ):
            return RunState(fingerprint=fingerprint, numbers={}, arrays={})
        return saved_run.save(run, fingerprint)

    def restore(self, state: RunState, curves: Curves, networks: Sequence[Network]) -> None:
        for learner, network in zip(self._run.learners, networks, strict=True):
            learner.network.unpack(network.packed())
        saved_run.restore(self._run, state, curves)

    def _held_out(self, model: Trained) -> HeldOut | None:
        rows = sample_folds(self._chunks, self._apart)
        if not len(held := rows.held):
            return None
        inputs = model.features.encode(rows.sources, model.networks[0].precision)
        outputs = [network.outputs(inputs[rows.held_by(k)]) for k, network in enumerate(model.networks)]
        if len(rows.folds) == 1:  # they all hold out the same rows, and may have unequal weights
            pooled = np.einsum("rn,nro->ro", model.shares_for(rows.sources[held]), outputs)
        else:
            pooled = rows.pooled(outputs)
        return HeldOut(rows.block.pick(held), model.to_user(pooled, rows.sources[held]))
