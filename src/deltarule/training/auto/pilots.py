"""Short trial runs, by which `auto` finds out what kind of data it has."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deltarule.data.dataset import Dataset
from deltarule.data.excerpt import Excerpt
from deltarule.engine.layout import Array
from deltarule.engine.simd.threads import Team
from deltarule.model.model import Model
from deltarule.model.network import Passes
from deltarule.settings.training import Training
from deltarule.training.appraisal import HeldOut
from deltarule.training.chunks import Chunks
from deltarule.training.recipes import Recipe, Setup, default_recipe, set_up
from deltarule.training.run import Run

MOST_ROWS, MOST_CELLS = 20_000, 2**21
PILOT_SHARE = 0.15  # of a whole run's cycles
PILOT_GAIN = 2.0
LEARNT = 0.97  # an error is lower than another only if it is below this share of it
EFFECT_ROWS = 1000
# An idle column can seem to have this share of a typical effect, times √(columns / rows), or less.
CHANCE = 4.0
FAINTEST = 0.02

SMOOTH_ROWS, SMOOTH_STEPS = 1200, 10
SMOOTH_PROGRESS = 0.75  # the error after each SMOOTH_STEPS must be below this share of the one before
SMOOTH_ENOUGH = 0.02  # of the targets' deviation

WILD = 10.0  # times the span of the middle nine tenths, beyond it


class Findings(NamedTuple):
    relevance: Array  # of each input column, up to 1
    unexplained: float


def finished(setup: Setup, data: Dataset, team: Team, validation: Dataset | None = None) -> Run:
    run = Run(setup.model, setup.plan, data, validation, team)
    for _ in run.steps():
        pass
    return run


def rows_for_pilots(setup: Setup, data: Dataset) -> Dataset:
    """Rows that no member will be judged on, or what the pilots find would flatter the estimate."""
    count = min(MOST_ROWS, max(EFFECT_ROWS, MOST_CELLS // len(data.schema.inputs)))
    chunks = Chunks(data, setup.model, replace(setup.plan, shuffle=True), setup.plan.validation)
    members = min(len(setup.model.networks), int(0.5 / (setup.plan.validation or 1)))  # half the rows at most
    found: list[Array] = []
    for index in range(chunks.count):
        found.append(chunks.never_held(index, members))
        if sum(map(len, found)) >= count:
            break
    chosen = np.sort(np.random.default_rng(setup.plan.seed).permutation(np.concatenate(found))[:count])
    return Excerpt.of(data, chosen)


class Pilots:
    def __init__(self, rows: Dataset, options: Training, team: Team) -> None:
        self._rows = rows
        self._options = Training(seed=options.seed, balance=options.balance)
        self._cycles, self._team = options.cycles, team

    def _fly(self, recipe: Recipe, members: int = 2, validation: float = 0.1) -> tuple[Model, float]:
        """A small, strongly decayed version of the recipe, and its unexplained share."""
        usual = default_recipe("adam", self._rows, self._options).plan
        cycles = max(1, round(PILOT_SHARE * min(usual.cycles, self._cycles or usual.cycles)))
        plan = replace(recipe.plan, cycles=cycles, batch=usual.batch, validation=validation, decay=0.3)
        small = replace(
            recipe, plan=plan, hidden=(64, 64), members=members, ramps=0, gain=PILOT_GAIN, spread=1.0
        )
        run = finished(set_up(small, self._rows, self._options), self._rows, self._team)
        held = run.held_out_answers()
        return run.result(), held.unexplained() if held else 1.0

    def survey(self, recipe: Recipe) -> Findings:
        """How much each column matters. The second pilot, less distracted, sharpens the first's answer."""
        for _ in range(2):
            model, unexplained = self._fly(recipe)
            if unexplained > LEARNT:  # a pilot that learnt nothing has no say
                break
            effects = _effects(model, self._rows.sample.inputs) + 1e-12
            chance = min(1.0, CHANCE * np.sqrt(len(effects) / self._rows.rows)) * min(1.0, 3 * unexplained)
            typical = np.sqrt((effects**4).sum() / (effects**2).sum())  # which idle columns do not dilute
            recipe = replace(recipe, relevance=np.clip(effects / typical / chance, FAINTEST, 1.0))
        even = np.ones(len(model.inputs))
        return Findings(even if recipe.relevance is None else recipe.relevance, unexplained)

    def limits_on_wild_targets(self, recipe: Recipe, data: Dataset) -> tuple[Array, Array] | None:
        """The range of the other targets, if a few lie far out and the inputs do not foretell them."""
        targets = data.sample.targets
        assert targets is not None
        ordered = np.sort(targets, axis=0)
        low, high = ordered[len(ordered) // 20], ordered[-1 - len(ordered) // 20]
        reach = np.where(high > low, WILD * (high - low), np.inf)
        if (data.target_extent.lowest >= low - reach).all() and (
            data.target_extent.highest <= high + reach
        ).all():
            return None
        tame = np.where((targets >= low - reach) & (targets <= high + reach), targets, low)
        limits = tame.min(axis=0), tame.max(axis=0)
        swamped = (targets.std(axis=0) > 3 * targets.clip(*limits).std(axis=0)).any()
        unsampled = (targets == tame).all()  # so rare that they cannot be learnt
        return limits if unsampled or (swamped and self._fly(recipe, 4, 0.25)[1] > LEARNT) else None

    def smooth_fit(self, to_beat: float) -> HeldOut | None:
        """Levenberg–Marquardt's answers on held-out rows, if soon nearly exact, and better than Adam's."""
        rows = Excerpt.drawn_from(self._rows, SMOOTH_ROWS, self._options.seed)
        options = replace(self._options, method="lm", validation=0.15, cycles=8 * SMOOTH_STEPS)
        setup = set_up(default_recipe("lm", rows, options), rows, options)
        last = to_beat
        for held in _now_and_then(Run(setup.model, setup.plan, rows, None, self._team)):
            if (error := held.unexplained()) < min(SMOOTH_ENOUGH, to_beat):
                return held
            if error > SMOOTH_PROGRESS * last:
                break
            last = error
        return None


def _now_and_then(run: Run) -> Iterator[HeldOut]:
    """The held-out answers after every SMOOTH_STEPS, and at the end."""
    due = SMOOTH_STEPS
    for progress in itertools.chain(run.steps(), [None]):
        if (progress is None or progress.cycle >= due) and (held := run.held_out_answers()):
            due += SMOOTH_STEPS
            yield held


def _effects(model: Model, raw: Array) -> Array:
    """How far each column moves the answers: slope times distance from the mean, as a root mean square."""
    inputs = model.features.encode(raw[:: max(1, len(raw) // EFFECT_ROWS)])
    # Random signs mix the outputs into one, so that one backward pass serves for them all.
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(inputs), model.layers[-1]))
    slopes = np.zeros_like(inputs)
    for network in model.networks:
        passes = Passes(network, len(inputs))
        z = passes.forward(inputs)
        passes.backward(
            z * (signs - (z * signs).sum(axis=1, keepdims=True)) if model.schema.classes else signs, 0
        )
        slopes += passes.errors(0)
    effects = np.zeros((raw.shape[1], len(inputs)), np.float32)
    for source, moves in zip(
        model.features.array("source").astype(int), (slopes * (inputs - inputs.mean(axis=0))).T, strict=True
    ):
        effects[source] += moves
    return np.sqrt(np.square(effects, dtype=float).mean(axis=1))
