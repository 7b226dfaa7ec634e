"""A model in words, and the command that makes it. Nothing heavy is imported in this folder."""

from functools import partial
from typing import TYPE_CHECKING

from deltarule.model.description import columns, estimates, networks, training
from deltarule.model.description.scores import Writer
from deltarule.settings.command import train_command

if TYPE_CHECKING:
    from deltarule.data.schema import Column
    from deltarule.model.trained import Trained


def describe(model: Trained) -> list[tuple[str, str]]:
    """(heading, text) rows. The text holds users' names as they are, so escape it for where it goes."""
    rows = [("Task", model.head.purpose), *columns.rows(model.schema), *networks.rows(model)]
    if model.record is None:
        return [*rows, ("Training", "not recorded, as in the book's weights files")]
    from deltarule.model.device.summary import device_rows

    writers = {column.name: _duration_writer(column) for column in model.schema.targets}
    written = None if model.targets[1:] else writers[model.targets[0]]
    rows += training.rows(model.record, written)
    return [*rows, *estimates.rows(model.record, writers), *device_rows(model, written)]


def _duration_writer(target: Column) -> Writer | None:
    from deltarule.model.spelling import is_duration, rounded_duration

    return partial(rounded_duration, target) if is_duration(target) else None


def command_line(model: Trained) -> str:
    """The command that trains this model again. Empty for a book's weights file, which does not say."""
    return train_command(model.record.data, model.record.options) if model.record else ""
