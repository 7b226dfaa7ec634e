"""From the members' snapshots to one model, with its out-of-fold predictions and its learning curves."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from deltarule.data.kinds.category_effects import FREQUENCY, Lookup
from deltarule.engine.layout import Array
from deltarule.engine.simd.threads import Team
from deltarule.model.ensemble import Fallback
from deltarule.model.features import Features
from deltarule.model.network import Network
from deltarule.model.record import Curves, Standing
from deltarule.model.scores.numbers import norm
from deltarule.model.trained import Trained
from deltarule.model.trend import Trend
from deltarule.training.auto.fallback import find_fallback
from deltarule.training.auto.layout import Layout
from deltarule.training.auto.members import Member, Snapshot
from deltarule.training.auto.proving import Proving
from deltarule.training.auto.stacking import Choice, Entrant, Stacker, sharpened
from deltarule.training.auto.targets import known_mean
from deltarule.training.held_out import HeldOut
from deltarule.training.trainer import Fitted

# A held-out row is predicted by one member, but a new row by all of them. Averaging removes some of the
# variance that further epochs add, so a regression network is best kept a little past its own best.
SLACK = 0.06  # of its squared error
BOLDNESS = 1.15  # on a classifier's calibrated scores, since averaging the members makes them too timid
UNSEEN_ERROR = 3.0  # times the members' variance between levels, since like members also go wrong together
ROUNDING = 0.02  # of the model's error; if float32 would move its outputs by more, it is kept in float64


class Assembly:
    def __init__(self, layout: Layout, members: Sequence[Sequence[Member]], proving: Proving) -> None:
        rows, self._curve, self._head = proving.sample, proving.curve, proving.head
        self._layout, self._members, self._rows, self._held = layout, members, rows, rows.held
        self._expected = self._head.expected(rows.targets[self._held])
        # For each candidate: [snapshots, held rows, outputs]
        self._outputs = [
            np.array(
                [
                    rows.pooled([member.at(stage).held for member in own], own[0].number)
                    for stage in _stages(own)
                ]
            )
            for own in members
        ]
        self._calibrated = not self._head.numeric and len(self._held) > 0 and layout.plan.cycles > 0
        entrants = [
            Entrant(
                outputs, _doubts(own), SLACK if entry.plan.method == "adam" and self._head.numeric else 0.0
            )
            for outputs, own, entry in zip(self._outputs, members, layout.entries, strict=True)
        ]
        self._stacker = Stacker(
            entrants, self._expected, rows.weights[self._held], proving.limits, classes=self._calibrated
        )
        self._fixed = None
        if start := layout.start:
            self._fixed = np.array([sum(start.model.shares[k] for k in places) for places in start.places])
        if len(self._held):
            self._choice = self._stacker.choose(weights=self._fixed)
        else:
            equal = np.full(len(members), 1 / len(members))
            self._choice = Choice(
                [_stages(own)[-1] for own in members], equal if self._fixed is None else self._fixed
            )

    def chosen(self) -> list[tuple[Member, Snapshot]]:
        """The members that have a weight."""
        stages, weights = self._choice
        return [
            (member, member.at(stages[k]))
            for k in np.flatnonzero(weights).tolist()
            for member in self._members[k]
        ]

    def fitted(self, team: Team, refitted: Mapping[int, Network]) -> Fitted:
        """`refitted` has networks to take the place of some members' snapshots, by the members' numbers."""
        layout, (stages, weights) = self._layout, self._choice
        networks = [[self._network(k, member) for member in own] for k, own in enumerate(self._members)]
        final = [
            [refitted.get(member.number, each) for member, each in zip(*pair, strict=True)]
            for pair in zip(self._members, networks, strict=True)
        ]
        flags, others = list[int](), weights
        if layout.start:
            model, first = self._continued(final), 0
            others = np.array(
                [sum((model.fallback or model).shares[k] for k in own) for own in layout.start.places]
            )
        else:
            if len(self._held):
                flags, others = find_fallback(layout, networks, weights, self._rows, self._expected, team)
            # Networks come before linear models, so that `layers` shows one where there is any.
            used = np.flatnonzero(weights + others).tolist()
            used.sort(key=lambda k: (not weights[k], layout.entries[k].plan.method == "ridge", -weights[k]))
            model, first = self._ensemble(final, used, flags, others), used[0]
        standings = tuple(map(self._standing, range(len(stages))))
        best = max(standing.cycles for standing in standings if standing.share)
        held = self._held_out(model, others) if len(self._held) else None
        model = model if layout.start else _without_idle_parts(self._without_double_slopes(model))
        return Fitted(
            model,
            layout.entries[first].plan,
            0,
            None,
            self._curves(),
            best if held and best else None,
            None,
            held,
            standings,
        )

    def _network(self, candidate: int, member: Member) -> Network:
        stage = self._choice.stages[candidate]
        network = member.at(stage).network.copy()
        boldness = BOLDNESS if self._calibrated and len(self._members[candidate]) > 1 else 1.0
        network.matrices[-1][:] *= self._stacker.sharpness(candidate, stage) * boldness
        return network

    def _precision(self) -> str:
        """float32 is twice as quick, and will do unless the model is too precise for it."""
        stages, weights = self._choice
        rows = self._curve
        moved, error = 0.0, 0.0
        for k in np.flatnonzero(weights).tolist():
            member = self._members[k][0]
            snapshot = member.at(stages[k])
            error = error + weights[k] * (self._outputs[k][stages[k]] - self._expected)
            if snapshot.network.precision == "float64":
                rounded = snapshot.network.copy("float32").outputs(
                    member.features.encode(self._rows.sources[rows])
                )
                moved = moved + weights[k] * (rounded - snapshot.learnt)
        typical = np.median(np.abs(np.nan_to_num(error))) if len(self._held) else np.inf
        return "float64" if self._head.numeric and np.mean(np.abs(moved)) > ROUNDING * typical else "float32"

    def _ensemble(
        self, networks: list[list[Network]], used: list[int], flags: list[int], others: Array
    ) -> Trained:
        encoder, entries, precision = self._layout.encoder, self._layout.entries, self._precision()
        wide = (
            each.widened(entries[k].view.reads, len(encoder.features)) for k in used for each in networks[k]
        )

        def shares(weights: Array) -> tuple[float, ...]:
            return tuple(float(weights[k]) / len(networks[k]) for k in used for _ in networks[k])

        fallback = Fallback(tuple(flags), shares(others)) if flags else None
        return encoder.model(
            tuple(each.copy(precision) for each in wide),
            shares=shares(self._choice.weights),
            fallback=fallback,
        )

    def _without_double_slopes(self, model: Trained) -> Trained:
        """Smooth members keep their slopes a little past the range, where only the others need a trend."""
        pairs = zip(self._layout.entries, self._choice.weights, strict=True)
        weight = float(sum(weight for entry, weight in pairs if entry.overshoots))
        corrections = (
            term._replace(slopes=tuple(-weight * s for s in term.slopes)) for term in self._layout.overlap
        )
        return replace(model, trend=Trend([*model.trend, *corrections])) if weight else model

    def _continued(self, networks: list[list[Network]]) -> Trained:
        """A feature that the new rows never showed keeps its old weights."""
        start = self._layout.start
        assert start
        whole = list(start.model.networks)
        precision = "float64" if whole[0].precision == "float64" else self._precision()
        for entry, places, own in zip(self._layout.entries, start.places, networks, strict=True):
            for place, network in zip(places, own, strict=True):
                wide = network.widened(entry.view.reads, len(start.model.features)).copy(precision)
                unread = np.setdiff1d(range(wide.sizes[0]), entry.view.reads)
                wide.weights[0][unread] = whole[place].weights[0][unread]
                whole[place] = wide
        return self._layout.encoder.model(
            tuple(whole), shares=start.model.shares, fallback=start.model.fallback
        )

    def _held_out(self, model: Trained, others: Array) -> HeldOut:
        sources = self._rows.sources[self._held]
        outputs = self._stacker.cross_validated(self._fixed)
        if (unseen := model.falls_back(sources)).any():
            own = [self._stacker.outputs(k, stage)[unseen] for k, stage in enumerate(self._choice.stages)]
            outputs[unseen] = np.tensordot(others, own, 1)
        return HeldOut(self._rows.block.pick(self._held), model.to_user(outputs, sources))

    def _standing(self, k: int) -> Standing:
        entry, stage = self._layout.entries[k], self._choice.stages[k]
        return Standing(
            name=entry.name,
            method=entry.plan.method,
            share=float(self._choice.weights[k]),
            cycles=max(member.at(stage).cycle for member in self._members[k]),
            validation_error=self._average_error(self._stacker.outputs(k, stage), self._held)
            if len(self._held)
            else None,
        )

    def _curves(self) -> Curves:
        """The ensemble's errors if every member had stopped by each epoch, or sooner where it did."""
        stages, weights = self._choice
        used, learnt_rows = np.flatnonzero(weights).tolist(), self._curve
        epochs = [
            [max(member.at(stage).cycle for member in own) for stage in _stages(own)] for own in self._members
        ]
        start = max(epochs[k][0] for k in used)
        cycles = sorted({cycle for k in used for cycle in epochs[k] if cycle >= start})
        training, validation = [], []
        if start:  # untrained, a member predicts the mean
            mean = known_mean(self._head.expected(self._rows.targets))
            training.append(self._average_error(np.tile(mean, (len(learnt_rows), 1)), learnt_rows))
            if len(self._held):
                validation.append(self._average_error(np.tile(mean, (len(self._held), 1)), self._held))
        for cycle in cycles:
            held, learnt = np.zeros(()), np.zeros(())
            for k in used:
                stage = min(stages[k], int(np.searchsorted(epochs[k], cycle, "right")) - 1)
                factor = self._stacker.sharpness(k, stages[k])
                held = held + weights[k] * sharpened(self._outputs[k][stage], factor)
                learnt = learnt + weights[k] * np.mean(
                    [sharpened(each.at(stage).learnt, factor) for each in self._members[k]], axis=0
                )
            training.append(self._average_error(learnt, learnt_rows))
            validation += [self._average_error(held, self._held)] if len(self._held) else []
        return Curves(cycles=[0, *cycles] if start else cycles, training=training, validation=validation)

    def _average_error(self, outputs: Array, rows: Array) -> float:
        """In the targets' units."""
        encoder, targets = self._layout.encoder, self._rows.block.targets
        assert targets is not None
        predictions = encoder.scaling.floored(
            encoder.scaling.limited(outputs) + encoder.trend.of(self._rows.sources[rows])
        )
        errors = np.nan_to_num(predictions - self._head.expected(targets[rows]))
        return float(np.hypot.reduce(norm(errors, np.full((1, 1), 1 / len(rows)))))


def _doubts(members: Sequence[Member]) -> Array:
    """For each stage, how much the members disagree about what lies between the levels of a grid."""
    swings = np.array([[member.at(stage).swings for member in members] for stage in _stages(members)], float)
    return UNSEEN_ERROR * swings.var(axis=1).sum(axis=(1, 2)) / max(1, swings.shape[2])


def _stages(members: Sequence[Member]) -> range:
    return range(max(len(member.snapshots) for member in members))


def _without_idle_parts(model: Trained) -> Trained:
    """Without the features that no network reads, and the derived numbers that no feature then needs."""
    read = np.any([network.weights[0].any(axis=1) for network in model.networks], axis=0)
    read[list(model.fallback.flags) if model.fallback else []] = True
    if read.all() or not read.any():
        return model
    kept, inputs = np.flatnonzero(read), len(model.schema.inputs)
    # An identifier's lookup is what marks it as one, even if only its indicators are read.
    matched = {model.features[k].source for k in kept if model.features[k].match}
    keys = {
        place
        for place, each in enumerate(model.derived, inputs)
        if isinstance(each, Lookup) and each.keys and each.name == FREQUENCY and each.source in matched
    }
    needed = sorted(({model.features[k].source for k in kept} | keys) - set(range(inputs)))
    moved = {source: place for place, source in enumerate(needed, inputs)}
    features = (model.features[k] for k in kept)
    fallback = model.fallback and Fallback(
        tuple(np.searchsorted(kept, model.fallback.flags).tolist()), model.fallback.shares
    )
    return replace(
        model,
        features=Features(f._replace(source=moved.get(f.source, f.source)) for f in features),
        derived=tuple(model.derived[source - inputs] for source in needed),
        networks=tuple(network.narrowed(kept) for network in model.networks),
        fallback=fallback,
    )
