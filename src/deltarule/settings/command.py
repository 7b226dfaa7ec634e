"""From the keywords of options back to a command line."""

import os
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from deltarule.settings.option import flag


def train_command(data: str | None, options: Mapping[str, Any]) -> str:
    """`deltarule train` on this file with these keywords, quoted for a shell."""
    return quoted(["deltarule", *command_words("train", data, options)])


def command_words(command: str, data: str | None, options: Mapping[str, Any]) -> list[str]:
    """A command's arguments, from the keywords of its options."""
    words = [command]
    if data is not None:
        words.append("./" + data if data.startswith("-") and data != "-" else data)
    for name, value in options.items():
        if isinstance(value, bool):
            words.append(flag(name if value else "no_" + name))
        elif value is not None:
            text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
            words += [f"{flag(name)}={text}"] if text.startswith("-") else [flag(name), text]
    return words


def quoted(words: Sequence[str]) -> str:
    if os.name == "nt":
        from subprocess import list2cmdline

        return list2cmdline(words)
    return shlex.join(words)
