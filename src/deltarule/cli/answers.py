"""From a file of rows to a file of answers, a block at a time."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from deltarule.data.matching import read_like
from deltarule.data.schema import Block, Floats
from deltarule.formats import results
from deltarule.formats.durations import as_written
from deltarule.formats.extras import Extras
from deltarule.inspection.explanation import Explainer, weightiest
from deltarule.model.intervals import Coverage
from deltarule.model.ranges import Outsiders
from deltarule.model.trained import Trained
from deltarule.settings.reading import Reading
from deltarule.settings.testing import Answering

MOST_ANSWERS = 2**20  # numbers held at a time; a narrow table may have a thousand classes


class Answerer:
    """Writes one file, and then holds what was seen on the way."""

    def __init__(self, model: Trained, asked: Answering, threads: int | None) -> None:
        self._model, self._level, self._threads = model, asked.interval, threads
        self._intervals = model.required_intervals() if asked.interval else None
        self._explainer = Explainer(model) if asked.explain else None
        self.head = model.head_at(asked.threshold)
        self._scores, self._coverage = self.head.scores(), Coverage(model.targets)
        self.outsiders = Outsiders(model.schema.inputs, model.ranges)
        self.patterns = 0
        self.warnings: list[str] = []

    def write(self, data: str, path: str, reading: Reading, keep: Sequence[str] = ()) -> None:
        model = self._model
        rows = max(1, MOST_ANSWERS // (self.head.width * (len(model.inputs) if self._explainer else 1)))

        def answer(whole: Block) -> None:
            for start in range(0, len(whole.inputs), rows):
                block = whole.pick(slice(start, start + rows))
                add(block, *self._answer(block))

        with (
            read_like(data, model.schema, reading=reading, keep=keep) as blocks,
            results.writing(path, model, self.head) as add,
            ThreadPoolExecutor(1) as worker,  # answers one block while the next is parsed
        ):
            pending = worker.submit(lambda: None)
            for block in blocks:
                pending.result()
                pending = worker.submit(answer, block)
            pending.result()
        self.warnings = blocks.warnings + self.outsiders.warnings

    def summary(self) -> dict[str, Any]:
        """The scores, with the coverage of any intervals among them."""
        scores, coverage = self._scores.summary(), self._coverage.summary()
        for name, own in coverage.pop("by_target", {}).items():
            scores["by_target"][name] |= own
        return scores | coverage | ({"interval": self._level} if coverage else {})

    def _answer(self, block: Block) -> tuple[Floats, Extras]:
        sources = self._model.sources(block)
        answers = self._model.answer(sources, self._threads)
        self.patterns += len(answers)
        self.outsiders.add(block.inputs)
        if block.targets is not None:
            self._scores.add(answers, block.targets)
        return answers, self._ends(sources, answers, block.targets) + self._reasons(sources, answers)

    def _ends(self, sources: Floats, answers: Floats, targets: Floats | None) -> Extras:
        if not (self._intervals and self._level):
            return []
        ends = self._intervals.around(self._model, sources, answers, self._level)
        if targets is not None:
            self._coverage.add(ends, targets)
        sides = list(enumerate(["low", "high"]))
        return [
            (f"{name} {side}", as_written(self._model, k, ends[:, j, k]))
            for k, name in enumerate(self.head.names)
            for j, side in sides
        ]

    def _reasons(self, sources: Floats, answers: Floats) -> Extras:
        """For each target: of classes, they are the reasons for the one that is answered."""
        if not self._explainer:
            return []
        amounts, targets = self._explainer.amounts(sources, self._threads), self._model.targets
        names, extras = np.array(self._model.inputs, object), list[tuple[str, Any]]()
        for j, (target, outputs) in enumerate(zip(targets, self.head.answered(answers).T, strict=True)):
            inputs, sizes = weightiest(amounts[np.arange(len(amounts)), :, outputs])
            whose = f"{target} " if targets[1:] else ""
            for k in range(inputs.shape[1]):
                extras += [
                    (f"{whose}reason {k + 1}", names[inputs[:, k]]),
                    (f"{whose}amount {k + 1}", as_written(self._model, j, sizes[:, k])),
                ]
        return extras
