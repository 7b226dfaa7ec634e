"""Rows of numbers, kept in memory up to a budget and in a temporary file beyond it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from io import BufferedRandom
from typing import cast

import numpy as np

from deltarule.data.schema import Floats
from deltarule.errors import WriteError

BLOCK_CELLS = 2**19
Span = tuple[int, int]


@contextmanager
def writing_temporary() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(
            f"the data is too large for memory, and its temporary file cannot be written ({error.strerror}); "
            "free some disk space, or set TMPDIR to a folder with more"
        ) from None


def temporary_file() -> BufferedRandom:
    """A file with no name, which the system removes however the process ends."""
    import tempfile

    with writing_temporary():
        return cast(BufferedRandom, tempfile.TemporaryFile())


def spans_of(rows: int, width: int) -> Iterator[Span]:
    """Consecutive spans of a few megabytes each."""
    step = max(1, BLOCK_CELLS // max(width, 1))
    return ((start, min(start + step, rows)) for start in range(0, rows, step))


class Store:
    def __init__(self, width: int, rows_in_memory: int) -> None:
        self.width = width
        self.rows = 0
        self._rows_in_memory = rows_in_memory
        self._parts: list[Floats] = []
        self._file: BufferedRandom | None = None

    @classmethod
    def of(cls, array: Floats) -> "Store":
        """The array itself, with no copy."""
        store = cls(array.shape[1], len(array))
        store.rows, store._parts = len(array), [array]
        return store

    @property
    def in_memory(self) -> bool:
        return self._file is None

    def append(self, rows: Floats) -> None:
        self._parts.append(np.ascontiguousarray(rows, np.float64))
        self.rows += len(rows)
        if self.rows > self._rows_in_memory and self.width:
            self._file = self._file or temporary_file()
            with writing_temporary():
                while self._parts:
                    self._file.write(self._parts.pop(0).reshape(-1).data)
                self._file.flush()

    def take(self, spans: Sequence[Span]) -> Floats:
        """The rows of these spans. One span of rows in memory is a view, and must not be changed."""
        if self._file is None:
            if len(self._parts) != 1:
                self._parts = [np.concatenate([np.empty((0, self.width)), *self._parts])]
            pieces = [self._parts[0][start:stop] for start, stop in spans] or [self._parts[0][:0]]
            return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
        rows = np.empty((sum(stop - start for start, stop in spans), self.width))
        room, size = rows.reshape(-1).view(np.uint8).data, 8 * self.width
        for start, stop in spans:
            self._file.seek(start * size)
            room = room[self._file.readinto(room[: (stop - start) * size]) :]
        return rows

    def blocks(self) -> Iterator[Floats]:
        return (self.take([span]) for span in spans_of(self.rows, self.width))

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # a write that failed is tried again on closing
                self._file.close()
        self._parts = []
