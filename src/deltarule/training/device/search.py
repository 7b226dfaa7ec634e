"""Choosing a student's features and layers by short trials, and teaching the best at length."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from deltarule.data.dataset import Dataset
from deltarule.data.excerpt import Excerpt
from deltarule.data.schema import Block, Floats
from deltarule.engine.simd.threads import Team
from deltarule.model.features import Feature
from deltarule.model.network import parameter_count
from deltarule.model.trained import Trained
from deltarule.settings.training import Plan
from deltarule.training.device.students import Students
from deltarule.training.encoding.statistics import Statistics
from deltarule.training.plain import Plain
from deltarule.training.progress import Watcher
from deltarule.training.setup import Setup
from deltarule.training.trainer import Fitted

WORK = 6e10  # of the last run: rows shown, times the weights and a row's own cost
ROW_COST = 5000
TRIAL = 1 / 16  # of that work
RATE = 0.015
JUDGES = 10_000  # made-up rows that no student learns from
PILOT = (48, 48)
GROWTH = 1.6  # from one number of features to the next
THRIFT = 0.03  # short trials flatter many features, so twice as many must lower the error by 2%
CLEARLY = 0.8  # of the error; what SiLU must reach to be worth its exponentials


@dataclass(frozen=True, kw_only=True)
class _Given(Statistics):
    """Made-up rows come with their derived numbers."""

    rows: Floats  # [rows, sources]

    def sources(self, data: Dataset, block: Block, numbers: NDArray[np.int64]) -> Floats:
        return self.rows[numbers]


class Lessons:
    """Made-up rows with a teacher's answers."""

    def __init__(self, data: Dataset, rows: Block, seed: int, watch: Watcher | None) -> None:
        held = min(JUDGES, len(rows.inputs) // 5)
        self._data, self._seed, self._watch = data, seed, watch
        self.judges, self.rows = rows.pick(slice(held)), rows.pick(slice(held, None))

    def teach(self, student: Trained, share: float = 1.0, decay: float = 0.01) -> Fitted:
        network = student.networks[0]
        network.randomise(np.random.default_rng(self._seed))
        shown = share * WORK / (parameter_count(network.sizes) + ROW_COST)
        cycles = -int(-shown // len(self.rows.inputs))
        plan = Plan(
            method="adam",
            cycles=cycles,
            hidden=network.sizes[1:-1],
            activation=network.activation,
            link=network.output,
            rate=RATE,
            hidden_rate=RATE,
            momentum=0.9,
            square_memory=0.95,
            batch=256 if share == 1 else 128,
            decay=decay,
            scheduled=True,
            shuffle=True,
            seed=self._seed,
        )
        block = self.rows.pick(slice(int(shown / cycles)))
        rows = Excerpt(self._data, block._replace(inputs=block.inputs[:, : len(student.inputs)]))
        trainer = Plain(Setup(student, plan, _Given(student.derived, rows=block.inputs)), rows, None, Team(1))
        for progress in trainer.steps():
            if self._watch and share == 1:
                self._watch(progress)
        return trainer.result(finished=True)

    def loss(self, student: Trained) -> float:
        """What it adds to the teacher's."""
        taught, unit = self.judges.targets, np.array(student.scaling.scale)
        assert taught is not None
        answers = student.answer(self.judges.inputs, 1)
        return float(
            np.mean(student.head.loss(answers, taught, unit) - student.head.loss(taught, taught, unit))
        )


def best_student(students: Students, lessons: Lessons, floor: float, team: Team) -> Fitted:
    """One choice at a time: how many features, then how many layers, then their function.

    The floor is the teacher's own loss, beside which the students' differences count.
    """
    ranked = _ranked(students, lessons)

    @cache
    def trial(count: int, depth: int, activation: str = "relu") -> float:
        student = students.largest(ranked[:count], depth, activation)
        loss = lessons.loss(lessons.teach(student, TRIAL).model) if student else np.inf
        return (floor + loss) * count**THRIFT

    def best(choices: list[tuple[int, int]]) -> tuple[int, int]:
        return choices[int(np.argmin(team.map(lambda choice: trial(*choice), choices)))]

    def walk(count: int, depth: int) -> int:
        while True:
            steps = (max(1, int(count / GROWTH)), min(len(ranked), int(count * GROWTH + 1)))
            better = best([(each, depth) for each in dict.fromkeys((count, *steps))])[0]
            if better == count:
                return count
            count = better

    count = len({feature.source for feature in ranked})
    while count > 1 and not students.largest(ranked[:count], 2, "relu"):
        count = int(count / GROWTH)
    count = walk(count, 2)
    count, depth = best([(count, depth) for depth in (2, 3, 1, 0)])
    count = walk(count, depth) if depth < 2 else count
    smooth = students.budget.precision == "float" and depth > 0
    smooth = smooth and trial(count, depth, "silu") < CLEARLY * trial(count, depth)
    student = students.largest(ranked[:count], depth, "silu" if smooth else "relu")
    assert student
    return lessons.teach(student)


def _ranked(students: Students, lessons: Lessons) -> list[Feature]:
    """A pilot learns from all the features. Each in turn is the one that best explains what the earlier
    leave of its first sums, so one that only repeats them comes last, or not at all.
    """
    pilot = lessons.teach(students.make(students.features, PILOT), 2 * TRIAL, decay=0.3).model
    first, second, _ = pilot.networks[0].weights
    x: Floats = pilot.features.encode(lessons.judges.inputs)
    covariance = np.atleast_2d(np.cov(x.T))
    pulls = covariance @ (first * np.linalg.norm(second, axis=1))
    variances, order = covariance.diagonal().copy(), []
    while (fresh := covariance.diagonal() > 1e-3 * variances).any():
        gains = np.square(pulls).sum(axis=1) / np.where(fresh, covariance.diagonal(), 1)
        order.append(k := int(np.where(fresh, gains, -1).argmax()))
        along = covariance[:, k] / covariance[k, k]
        pulls -= np.outer(along, pulls[k])
        covariance -= np.outer(along, covariance[k])
    return [students.features[k] for k in order] or students.features[:1]
