"""Writing a file so that a failure leaves the earlier one whole."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from deltarule.errors import UsageError, WriteError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the path's place when the block ends without an error."""
    try:
        if Path(path).exists() and not Path(path).is_file():  # a device or a pipe must not be replaced
            with Path(path).open("wb") as stream:
                yield stream
            return
        target = Path(path).resolve()
        draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
        try:
            with draft.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise WriteError(f"cannot write {path}: {error.strerror or error}") from error


def check_writable(path: str | os.PathLike[str], inputs: Iterable[object]) -> None:
    """Refuse, before any work is done, a path that cannot be written or that is one of the inputs."""
    if path == "-":
        raise UsageError("- stands for standard input only: give a file's name to write to")
    target = Path(path)
    if target.exists() and not (target.is_file() or target.is_dir()):
        return
    for source in (
        Path(item) for item in inputs if isinstance(item, str | os.PathLike) and "\0" not in str(item)
    ):
        if source.resolve() == target.resolve() or (
            source.exists() and target.exists() and source.samefile(target)
        ):
            raise UsageError(f"{path} is also used as an input or another output: write to a different file")
    if target.is_dir():
        raise WriteError(f"cannot write {path}: it is a folder")
    folder = target.resolve().parent
    if not folder.is_dir():
        raise WriteError(f"cannot write {path}: its folder does not exist")
    if not os.access(folder, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise WriteError(f"cannot write {path}: permission denied")
