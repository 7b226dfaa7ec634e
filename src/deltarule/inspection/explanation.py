"""Why a row got its answer: estimates of each input's Shapley value. docs/trust.md has the method."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import Floats
from deltarule.engine.simd.threads import Team, usable_cores
from deltarule.errors import ModelError
from deltarule.model.background import Background, typical
from deltarule.model.features import Runs
from deltarule.model.heads import HEADS
from deltarule.model.network import Network, Passes
from deltarule.model.trained import Trained
from deltarule.settings.wording import not_kept

PASSES = 160  # forward or backward, through each member, for each row
FEWEST_STARTS = 16
GROUPS = 3  # the steps of a walk, where there are too many inputs for one each
STEEPEST = 0.4  # of a probability: a slope that promises more does not hold so far
AT_ONCE = 2**18  # numbers in a member's layers, which stay in cache
MOST_FEATURES = 2**17  # numbers that a thread takes at a time
WORTH_A_THREAD = 16  # rows
REASONS = 3


@dataclass(frozen=True, eq=False)
class Explanation:
    """`base + values.sum(axis=1)` is each row's answer. Several outputs add a last axis to both."""

    values: Floats  # [rows, inputs], in the answer's units
    base: Floats  # the mean answer to the training rows
    inputs: list[str]
    outputs: list[str]  # the targets or classes


class Explainer:
    def __init__(self, model: Trained, background: Background | None = None) -> None:
        if not (background := background or model.background):
            raise ModelError(not_kept("typical rows to explain an answer by"))
        self._model, self._base = model, np.array(background.mean)
        self._usual_offsets = np.array(background.offsets or 0.0)
        inputs, rows = len(model.inputs), background.rows(len(model.owners))

        # A step that changes several inputs needs a backward pass for each output, to share it among them.
        grouped = GROUPS * (1 + model.head.freedom)
        steps, cost = (inputs, inputs) if inputs <= grouped else (GROUPS, grouped)
        affordable = PASSES * len(model.networks) // (2 * cost)
        wanted = min(len(rows), max(FEWEST_STARTS, 2 * model.head.width, affordable))

        # Members answer alike, so each walks from its own share of the starts.
        largest = np.max([model.shares, (model.fallback or model).shares], axis=0)
        counts = [max(1, round(wanted * abs(share))) for share in largest]
        starts = model.features.encode(typical(rows, sum(counts)), model.networks[0].precision)
        whose = np.repeat(np.arange(len(counts)), counts)
        whose = whose[np.concatenate([(np.arange(count) + 0.5) / count for count in counts]).argsort()]
        rng = np.random.default_rng(0)
        self._members = [
            _Walks(model, network, starts[whose == k], steps, rng) for k, network in enumerate(model.networks)
        ]

    def amounts(self, sources: Floats, threads: int | None = None) -> Floats:
        """[rows, inputs, outputs]. A row's amounts do not depend on the other rows."""
        model = self._model
        amounts = np.zeros((len(sources), len(model.inputs), model.head.width))

        def fill(rows: slice) -> None:
            features = model.features.encode(sources[rows], model.networks[0].precision)
            for member, shares in zip(self._members, model.shares_for(sources[rows]).T, strict=True):
                if shares.any():
                    member.add(features, amounts[rows], np.outer(shares, model.scaling.scale))

        workers = max(1, min(threads or usable_cores(), len(sources) // WORTH_A_THREAD))
        with Team(workers) as team:
            step = max(1, min(-(-len(sources) // workers), MOST_FEATURES // len(model.features)))
            for first in range(0, len(sources), step * workers):  # Ctrl-C is felt between rounds
                team.map(fill, [slice(first + k * step, first + (k + 1) * step) for k in range(workers)])
        from_usual = model.trend.offsets(sources) - self._usual_offsets
        for term, offsets in zip(model.trend, from_usual.T, strict=True):
            amounts[:, term.source] += np.outer(offsets, term.slopes)
        # What is left comes from rounding, from answers that stop at a limit, and from the starts' own mean.
        rest = model.answer(sources, threads) - self._base - amounts.sum(axis=1)
        sizes = np.abs(amounts) + np.finfo(float).tiny
        return amounts + sizes / sizes.sum(axis=1, keepdims=True) * rest[:, None]

    def explanation(self, amounts: Floats) -> Explanation:
        only = 0 if self._model.head.width == 1 else slice(None)
        return Explanation(amounts[..., only], self._base[only], self._model.inputs, self._model.head.names)


def weightiest(amounts: Floats) -> tuple[NDArray[np.intp], Floats]:
    """The inputs with the largest of these amounts [rows, inputs], and theirs: each [rows, REASONS]."""
    inputs = np.argsort(-np.abs(amounts), axis=1, kind="stable")[:, :REASONS]
    return inputs, np.take_along_axis(amounts, inputs, axis=1)


class _Walks:
    """One member's round trips from each start to a row and back.

    The inputs take the row's values in a random order, a group at each step, and give them up again in
    the same order. So each group is tried both with and without each of the others.
    """

    def __init__(
        self,
        model: Trained,
        network: Network,
        starts: Floats,
        steps: int,
        rng: np.random.Generator,
    ) -> None:
        """`starts` are encoded."""
        self._model, self._network, self._steps = model, network, steps
        self._starts, inputs = starts, len(model.schema.inputs)
        self._step = np.array([rng.permutation(inputs) * steps // inputs for _ in starts])  # [starts, inputs]
        since = (
            np.arange(2 * steps)[:, None] - self._step[:, None, model.feature_owners]
        )  # [starts, points, features]
        self._taken = ((since > 0) & (since <= steps)).astype(network.precision)
        self._beside = (since % steps <= 1).astype(network.precision) / 4  # the ends of a feature's two steps
        self._by_input = Runs(model.feature_owners)

    def add(self, features: Floats, amounts: Floats, factors: Floats) -> None:
        points = len(self._starts) * 2 * self._steps
        count = max(1, min(len(features), AT_ONCE // (points * sum(self._network.sizes))))
        passes = Passes(self._network, count * points)
        for rows in (slice(start, start + count) for start in range(0, len(features), count)):
            amounts[rows] += self._walk(passes, features[rows]).mean(axis=1) * factors[rows, None]

    def _walk(self, passes: Passes, features: Floats) -> Floats:
        """[rows, starts, inputs, outputs]"""
        changes = features[:, None] - self._starts
        points = changes[:, :, None] * self._taken
        points += self._starts[:, None]
        outputs = passes.forward(points.reshape(-1, points.shape[-1])).copy()
        trips = outputs.reshape(*points.shape[:3], -1)
        rises = np.roll(trips, -1, axis=2) - trips
        gains = (
            rises[:, :, : self._steps] - rises[:, :, self._steps :]
        ) / 2  # [rows, starts, steps, outputs]
        starts = np.arange(len(self._starts))[:, None]
        if self._steps == self._step.shape[1]:
            return gains[:, starts, self._step]

        # A group's gain is shared out by the slopes. What they miss is spread by size.
        most = STEEPEST * HEADS[self._network.output].span
        shares = self._by_slopes(passes, outputs, changes).clip(-most, most)
        sizes = np.abs(shares) + 1e-30
        groups = (self._step[:, None] == np.arange(self._steps)[:, None]).astype(shares.dtype)
        missed = (gains - groups @ shares).astype(float) / (groups @ sizes)
        return shares + sizes * missed[:, starts, self._step]

    def _by_slopes(self, passes: Passes, outputs: Floats, changes: Floats) -> Floats:
        width, freedom = outputs.shape[1], self._model.head.freedom
        shares = np.zeros((len(changes), *self._step.shape, width), outputs.dtype)
        for k, only in enumerate(np.eye(freedom, width, dtype=outputs.dtype)):
            passes.backward(HEADS[self._network.output].through_link(outputs, only), lowest=0)
            slopes = passes.errors(0).reshape(len(changes), *self._taken.shape)
            parts = np.einsum("rspf,spf->rsf", slopes, self._beside) * changes
            shares[:, :, self._by_input.keys, k] = self._by_input.sums(parts)
        if freedom < width:
            shares[..., -1] = -shares.sum(axis=-1)
        return shares
