"""Choosing the rows that a report shows, and what the model makes of them."""

import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from deltarule.data.dataset import read_training
from deltarule.data.schema import Floats
from deltarule.errors import DataError, Error
from deltarule.importance import permutation_importance
from deltarule.parts import Parts
from deltarule.prediction import Predictor
from deltarule.sampling import Sample, sample_of
from deltarule.scores import scores_for
from deltarule.settings.reading import Reading, Roles

BOOK_FILE = "training.dat"
LARGEST = 1e150  # past this, squares and the spans of axes overflow


@dataclass(frozen=True)
class Evidence:
    sample: Sample
    answers: Floats  # for the sample's rows
    scores: dict[str, Any]  # empty without targets
    importance: Floats
    training_rows: bool

    def main_inputs(self, count: int) -> list[int]:
        return np.argsort(-self.importance, kind="stable")[:count].tolist()


def usual_files(parts: Parts) -> list[str]:
    """Where to look when no data is given."""
    names = [parts.record.data, BOOK_FILE] if parts.record else [BOOK_FILE]
    return [name for name in dict.fromkeys(names) if _is_file(name)]


def find(parts: Parts, data: Any, reading: Reading) -> tuple[Evidence | None, list[str]]:
    """The evidence, if there is any, and warnings."""
    _require_drawable("the model", *parts.scaling, parts.features.array("centre"))
    warnings: list[str] = []
    for source in usual_files(parts) if data is None else [data]:
        try:
            found = _weigh(parts, source, reading)
        except DataError as error:
            if data is not None:
                raise
            warnings.append(f"{source} was not used: {error}")
        else:
            return found, warnings + found.sample.warnings
    return None, warnings


def _weigh(parts: Parts, data: Any, reading: Reading) -> Evidence:
    record, same_file = parts.record, False
    if record and _is_file(data) and _is_file(record.data) and Path(data).samefile(record.data):
        recorded = {f.name: record.options[f.name] for f in fields(Reading) if f.name in record.options}
        reading, same_file = Reading(**recorded | reading.given()), True
    sample = sample_of(parts, data, reading)
    answers = Predictor(parts)(sample.inputs)[0]
    _require_drawable(sample.label, sample.inputs, answers, () if sample.targets is None else sample.targets)
    scores = scores_for(parts.schema)
    if sample.targets is not None:
        scores.add(answers, sample.targets)
    return Evidence(
        sample,
        answers,
        scores.summary(),
        permutation_importance(parts, sample.inputs, sample.targets),
        same_file or _holds_training_rows(parts, data, sample, reading),
    )


def _require_drawable(label: str, *arrays: Any) -> None:
    if any((np.abs(np.asarray(array, float)) > LARGEST).any() for array in arrays):
        raise DataError(f"{label} has numbers beyond {LARGEST:g}, which is the limit for a report")


def _holds_training_rows(parts: Parts, data: Any, sample: Sample, reading: Reading) -> bool:
    """Recognises the training rows under another name, or in a frame, if they can be read again."""
    record, state = parts.record, parts.state
    if not (record and state) or sample.targets is None or sample.rows != record.patterns:
        return False
    if isinstance(data, str | os.PathLike) and not _is_file(data):
        return False
    roles = Roles(weight=record.options.get("weight"))
    try:
        with read_training(data, reading=reading, roles=roles, schema=parts.schema) as rows:
            return rows.fingerprint == state.fingerprint
    except Error:
        return False


def _is_file(source: Any) -> bool:
    # Unlike Path.is_file, this is never troubled by a name that the system refuses.
    return isinstance(source, str | os.PathLike) and os.path.isfile(source)  # noqa: PTH113
