"""A model in words, and the command that makes it. Nothing heavy is imported in this folder."""

from typing import TYPE_CHECKING

from deltarule.model.description import columns, estimates, networks, training
from deltarule.settings.command import train_command

if TYPE_CHECKING:
    from deltarule.model.trained import Trained


def describe(model: "Trained") -> list[tuple[str, str]]:
    """(heading, text) rows. The text holds users' names as they are, so escape it for where it goes."""
    rows = [("Task", model.head.purpose), *columns.rows(model.schema), *networks.rows(model)]
    if model.record is None:
        return [*rows, ("Training", "not recorded, as in the book's weights files")]
    from deltarule.model.device.summary import device_rows

    return [*rows, *training.rows(model.record), *estimates.rows(model.record), *device_rows(model)]


def command_line(model: "Trained") -> str:
    """The command that trains this model again. Empty for a book's weights file, which does not say."""
    return train_command(model.record.data, model.record.options) if model.record else ""
