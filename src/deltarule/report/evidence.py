"""Choosing the rows that a report shows, and what the model makes of them."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from deltarule.data.dataset import read_training
from deltarule.data.sampling import Sample, sample_of
from deltarule.data.schema import Floats
from deltarule.errors import DataError, Error
from deltarule.inspection.importance import permutation_importance
from deltarule.model.ranges import Outsiders
from deltarule.model.trained import Trained
from deltarule.settings.option import from_keywords
from deltarule.settings.reading import Reading, Roles

BOOK_FILE = "training.dat"
LARGEST = 1e150  # past this, squares and the spans of axes overflow


@dataclass(frozen=True)
class Evidence:
    sample: Sample
    sources: Floats  # of the sample's rows
    answers: Floats
    scores: dict[str, Any]  # empty without targets
    importance: Floats
    training_rows: bool

    def main_inputs(self, count: int) -> list[int]:
        return np.argsort(-self.importance, kind="stable")[:count].tolist()


def usual_files(model: Trained) -> list[str]:
    """Where to look when no data is given."""
    names = [model.record.data, BOOK_FILE] if model.record else [BOOK_FILE]
    return [name for name in dict.fromkeys(names) if _is_file(name)]


def find(model: Trained, data: Any, reading: Reading) -> tuple[Evidence | None, list[str]]:
    """The evidence, if there is any, and warnings."""
    _require_drawable("the model", *model.scaling[:2], model.features.array("centre"))
    warnings: list[str] = []
    for source in usual_files(model) if data is None else [data]:
        try:
            found = _weigh(model, source, reading)
        except DataError as error:
            if data is not None:
                raise
            warnings.append(f"{source} was not used: {error}")
        else:
            outsiders = Outsiders(model.schema.inputs, model.ranges)
            outsiders.add(found.sources)
            return found, warnings + found.sample.warnings + outsiders.warnings
    return None, warnings


def _weigh(model: Trained, data: Any, reading: Reading) -> Evidence:
    record, same_file = model.record, False
    if record and _is_file(data) and _is_file(record.data) and Path(data).samefile(record.data):
        reading, same_file = from_keywords(Reading, record.options | reading.given(), among_others=True), True
    sample = sample_of(model.schema, data, reading)
    sources = model.sources(sample.block)
    answers = model.answer(sources)
    _require_drawable(sample.label, sample.inputs, answers, () if sample.targets is None else sample.targets)
    scores = model.head.scores()
    if sample.targets is not None:
        scores.add(answers, sample.targets)
    return Evidence(
        sample,
        sources,
        answers,
        scores.summary(),
        permutation_importance(model, sources, sample.targets),
        same_file or _holds_training_rows(model, data, sample, reading),
    )


def _require_drawable(label: str, *arrays: Any) -> None:
    if any((np.abs(np.asarray(array, float)) > LARGEST).any() for array in arrays):
        raise DataError(f"{label} has numbers beyond {LARGEST:g}, which is the limit for a report")


def _holds_training_rows(model: Trained, data: Any, sample: Sample, reading: Reading) -> bool:
    """Recognises the training rows under another name, or in a frame, if they can be read again."""
    record, state = model.record, model.state
    if not (record and state) or sample.targets is None or sample.rows != record.patterns:
        return False
    if isinstance(data, str | os.PathLike) and not _is_file(data):
        return False
    roles = Roles(**{role: record.options.get(role) for role in ("weight", "time", "group")})
    try:
        with read_training(data, reading=reading, roles=roles, schema=model.schema) as rows:
            return rows.fingerprint == state.fingerprint
    except Error:
        return False


def _is_file(source: Any) -> bool:
    # Unlike Path.is_file, this is never troubled by a name that the system refuses.
    return isinstance(source, str | os.PathLike) and os.path.isfile(source)  # noqa: PTH113
