"""Writing a file so that a failure leaves the earlier one whole."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from deltarule.errors import WriteError

FilePath = str | os.PathLike[str]


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A file that takes the path's place when the block ends without an error. A stream is added to."""
    try:
        if (descriptor := _descriptor(Path(path))) is not None:  # opening it again would empty a log
            with os.fdopen(os.dup(descriptor), "wb") as stream:
                yield stream
        elif is_stream(path):
            with Path(path).open("wb") as stream:
                yield stream
        else:
            with _draft(Path(path).resolve()) as stream:
                yield stream
    except OSError as error:
        raise WriteError(f"cannot write {path}: {error.strerror or error}") from error


def is_stream(path: FilePath) -> bool:
    """A device, a pipe, or a name such as /dev/stdout for something that this process has open."""
    target = Path(path)
    special = target.exists() and not (target.is_file() or target.is_dir())
    return special or _descriptor(target) is not None


def _descriptor(path: Path) -> int | None:
    while path.exists():  # which a loop of links does not
        if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


@contextmanager
def _draft(target: Path) -> Iterator[BinaryIO]:
    _clear_drafts(target)
    with ExitStack() as until_replaced:
        while True:
            draft = target.with_name(f".{target.name[:50]}.deltarule.{os.urandom(4).hex()}.tmp")
            until_replaced.callback(draft.unlink, missing_ok=True)
            stream = until_replaced.enter_context(draft.open("xb"))
            with suppress(OSError):  # where there are no locks, no draft is cleared
                until_replaced.enter_context(_locked(draft, wait=True))
            if draft.exists():  # another run may clear it before it is locked
                break
        with stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)


def _clear_drafts(target: Path) -> None:
    """Remove the drafts beside the target that no living process holds."""
    ours = re.compile(rf"\.(.*\.deltarule|{re.escape(target.name)})\.[0-9a-f]{{8}}\.tmp", re.DOTALL)
    for draft in target.parent.glob(".*.tmp"):
        if ours.fullmatch(draft.name) and draft.is_file():
            with suppress(OSError), _locked(draft, wait=False):
                draft.unlink()


@contextmanager
def _locked(path: Path, *, wait: bool) -> Iterator[None]:
    if sys.platform == "win32":  # an open file cannot be removed there
        yield
    else:
        import fcntl

        with path.open("r+b") as held:
            fcntl.flock(held, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield
