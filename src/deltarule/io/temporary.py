"""Temporary files, for data that is too large for memory or must be read twice."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from deltarule.errors import WriteError


@contextmanager
def writing_temporary() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(
            f"the data is too large for memory, and its temporary file cannot be written ({error.strerror}); "
            "free some disk space, or set TMPDIR to a folder with more"
        ) from None


def temporary_file(in_memory: int = 0) -> Any:
    """A file with no name, which the system removes however the process ends, or so many bytes of memory."""
    import tempfile

    with writing_temporary():
        return tempfile.SpooledTemporaryFile(in_memory) if in_memory else tempfile.TemporaryFile()
