"""Fitting the members of every candidate, side by side."""

import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.engine.layout import Array
from deltarule.engine.simd.threads import Team, one_blas_thread
from deltarule.model.features import Features, encode_blocks
from deltarule.model.heads import HEADS
from deltarule.model.network import Network
from deltarule.model.record import Curves, RunState
from deltarule.training import run
from deltarule.training.auto.assembly import Assembly
from deltarule.training.auto.descent import Descent
from deltarule.training.auto.layout import Entry, Layout
from deltarule.training.auto.linear import Ridge
from deltarule.training.auto.members import Member, Snapshot
from deltarule.training.auto.proving import Proving
from deltarule.training.chunks import Chunk, Chunks, Feed, OneChunk, Viewed, patterns_of
from deltarule.training.held_out import sample_folds
from deltarule.training.progress import Progress
from deltarule.training.run import Run
from deltarule.training.trainer import Fitted

LM_ROWS = 2000  # that an lm member learns from; its few weights need no more
SCOUTED_ROWS = 40  # held out, by the members that go ahead
REFIT = 0.3  # of a member's steps
CALLS_PER_ROUND = 2  # for each thread, of a run's usual length; Ctrl-C is felt between rounds


class Search:
    def __init__(self, layout: Layout, data: Dataset, validation: Dataset | None, team: Team) -> None:
        self.plan, self.notes, self._layout, self._team = layout.plan, layout.notes, layout, team
        adams = [entry for entry in layout.entries if entry.plan.method == "adam"]
        self._chunks = Chunks(data, layout.encoder, self.plan, views=[entry.view for entry in adams])
        apart = Chunks(validation, layout.encoder, self.plan, apart=True) if validation else None
        self._rows = Proving(
            sample_folds(self._chunks, apart), HEADS[self.plan.link](data.schema), layout.encoder
        )
        self._assembly: Assembly | None = None
        self._refits: list[Descent] = []
        self._teams = iter(
            team.split([len(start.flat) for entry in adams for start in entry.starts]) if adams else ()
        )
        self._members = [list(self._members_of(entry)) for entry in layout.entries]

    def _members_of(self, entry: Entry) -> Iterator[Member]:
        layout, rows = self._layout, self._rows
        features = Features(layout.encoder.features[k] for k in entry.view.reads)
        for number, start in enumerate(entry.starts, entry.first):
            if entry.plan.method == "ridge":
                yield Ridge(number, features, rows, start)
                continue
            adam = entry.plan.method == "adam"
            feed = (
                Viewed(self._chunks, entry.view)
                if adam
                else self._in_doubles(features, rows.sample.learnt_by(number), number)
            )
            own = Run([start], entry.plan, feed, next(self._teams) if adam else Team(1), member=number)
            yield Descent(
                features, rows, own, patient=layout.patient or not adam, warm=layout.start is not None
            )

    def _in_doubles(self, features: Features, chosen: Array, member: int) -> Feed:
        rows, scaling = self._rows.sample, self._layout.encoder.scaling
        chosen = np.random.default_rng(member).permutation(chosen)[:LM_ROWS]
        flat = encode_blocks(
            features.for_engine(rows.sources.shape[1]), [rows.sources[chosen]], len(chosen), "float64"
        )
        patterns = patterns_of(flat, len(features), rows.targets[chosen], rows.weights[chosen], scaling)
        return OneChunk(Chunk(patterns, np.zeros(len(chosen)), 0.0, 1), self._chunks.unit)

    def steps(self) -> Generator[Progress]:
        """The costly candidates send a few members ahead, and the others follow only if those do well."""
        entries = list(zip(self._layout.entries, self._members, strict=True))
        cheap = [own for entry, own in entries if entry.promise is None]
        costly = [(own, entry.promise) for entry, own in entries if entry.promise is not None]
        judged = np.cumsum(self._rows.sample.folds.sum(axis=1))
        count = 1 + int(np.searchsorted(judged, min(SCOUTED_ROWS, judged[-1])))
        scouts = costly[0][0][:count] if costly else []
        with one_blas_thread:  # the same digits for any number of cores
            yield from self._fit([*scouts, *chain(*cheap)])
            if scouts:
                loss, to_beat = _best_loss(scouts), min(_best_loss(own[:count]) for own in cheap)
                promising = [own for own, promise in costly if loss <= promise * to_beat]
                yield from self._fit([*chain(*promising)])
            self._assembly = self._assembled()
            self._refits = [
                self._refit(member, snapshot)
                for member, snapshot in self._assembly.chosen()
                if self._gains_from_refit(member)
            ]
            yield from self._fit([*self._refits])

    def _gains_from_refit(self, member: Member) -> bool:
        """A smooth fit gains much from every row, so lm's members go on to learn those that they held out."""
        sample = self._rows.sample
        learnt = len(sample.learnt_by(member.number))
        return bool(_runs([member], "lm")) and learnt < min(LM_ROWS, sample.training.sum())

    def _refit(self, member: Member, snapshot: Snapshot) -> Descent:
        (plan,) = (each.plan for each in _runs([member], "lm"))
        feed = self._in_doubles(member.features, np.flatnonzero(self._rows.sample.training), member.number)
        own = Run(
            [snapshot.network],
            replace(plan, cycles=math.ceil(REFIT * snapshot.cycle)),
            feed,
            Team(1),
            member=member.number,
        )
        return Descent(member.features, self._rows, own, patient=False, warm=True)

    def _fit(self, members: list[Member]) -> Iterator[Progress]:
        while live := [member for member in members if not member.done]:
            cost = sum(own.row_cost for own in _runs(live, "adam"))
            rows = CALLS_PER_ROUND * run.PER_CALL * min(self._team.size, len(live)) // max(cost, 1)
            self._team.map(lambda member: member.advance(rows), live)  # noqa: B023  (it is used at once)
            yield self._progress(members)

    def _progress(self, members: list[Member]) -> Progress:
        """Of the members in hand. The errors are their medians."""
        descents = [member for member in members if isinstance(member, Descent)]
        if not descents:
            return Progress(1.0, 0, 0, None, None)
        leader = max(descents, key=lambda each: (each.run.plan.method == "adam", each.run.place.cycle)).run
        done = np.mean([1.0 if each.done else each.run.progress().done for each in descents])
        errors = [error for each in descents if (error := each.run.place.error) is not None]
        losses = [
            each.snapshots[-1].held_loss / len(each.snapshots[-1].held)
            for each in descents
            if each.snapshots and len(each.snapshots[-1].held)
        ]
        validation = self._chunks.unit * float(np.sqrt(np.median(losses))) if losses else None
        return Progress(
            float(done),
            leader.place.cycle,
            leader.plan.cycles,
            float(np.median(errors)) if errors else None,
            validation,
        )

    def _assembled(self) -> Assembly:
        """A candidate takes part unless it is costly and some of its members are not done."""
        entries, members = [], []
        for entry, own in zip(self._layout.entries, self._members, strict=True):
            if all(member.done for member in own) or entry.promise is None:
                entries.append(entry)
                members.append([member.so_far() for member in own])
        return Assembly(replace(self._layout, entries=tuple(entries)), members, self._rows)

    def result(self, *, finished: bool) -> Fitted:
        refitted = {each.number: each.snapshots[-1].network for each in self._refits if each.done}
        with one_blas_thread:
            assembly = self._assembly or self._assembled()
            fitted = assembly.fitted(self._team, refitted)
        runs = _runs([*chain(*self._members)], "adam") + _runs(
            [member for member, _ in assembly.chosen()], "lm"
        )
        reasons = {each.stopped for each in runs}
        stopped = next((why for why in ("tolerance", "cycle limit") if why in reasons), "converged")
        cycles = max((each.place.cycle for each in runs), default=0)
        return fitted._replace(
            cycles=cycles, stopped=stopped if finished else None, screen=self._layout.encoder.screen
        )

    def save(self, fingerprint: str, *, finished: bool) -> RunState:
        """Linear members are quicker to fit again than to save."""
        numbers, arrays = {}, dict[str, Array]()
        for member in () if finished else self._descents:
            numbers[str(member.number)], own = member.save()
            arrays |= {f"{member.number}/{name}": array for name, array in own.items()}
        return RunState(fingerprint=fingerprint, numbers=numbers, arrays=arrays)

    def restore(self, state: RunState, curves: Curves, networks: Sequence[Network]) -> None:
        for member in self._descents:
            prefix = f"{member.number}/"
            own = {
                name.removeprefix(prefix): a for name, a in state.arrays.items() if name.startswith(prefix)
            }
            member.restore(state.numbers[str(member.number)], own)

    @property
    def _descents(self) -> list[Descent]:
        return [member for own in self._members for member in own if isinstance(member, Descent)]


def _runs(members: list[Member], method: str) -> list[Run]:
    return [each.run for each in members if isinstance(each, Descent) and each.run.plan.method == method]


def _best_loss(members: list[Member]) -> float:
    """On their held-out rows together, at the best stage."""
    stages = range(max(len(member.snapshots) for member in members))
    return min(sum(member.at(stage).held_loss for member in members) for stage in stages)
