"""Rows of numbers and their free text, kept in memory up to a budget and in a temporary file beyond it."""

import threading
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deltarule.data.schema import Floats
from deltarule.engine.simd.pool import Pool
from deltarule.io.temporary import temporary_file, writing_temporary

BLOCK_CELLS = 2**19
LONGEST_TEXT = 2000  # a model reads this many bytes of a text, so no more characters than this are held
TEXTS_AT_ONCE = 512
Span = tuple[int, int]


def spans_of(rows: int, width: int) -> Iterator[Span]:
    """Consecutive spans of a few megabytes each."""
    step = max(1, BLOCK_CELLS // max(width, 1))
    return ((start, min(start + step, rows)) for start in range(0, rows, step))


def spans_at(chosen: NDArray[Any], run: int = 1) -> list[Span]:
    """Of the runs of rows with these rising indices."""
    breaks = np.flatnonzero(np.diff(chosen) > 1)
    starts, stops = chosen[np.append(0, breaks + 1)] * run, (chosen[np.append(breaks, -1)] + 1) * run
    return list(zip(starts.tolist(), stops.tolist(), strict=True))


def rows_of(spans: Sequence[Span]) -> NDArray[np.intp]:
    starts, stops = np.array(spans, np.intp).reshape(-1, 2).T
    lengths = np.maximum(stops - starts, 0)
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)


def _discard(file: Any) -> None:
    with suppress(OSError):  # a write that failed is tried again on closing
        file.close()


class _File:
    """Rows on disk. Each batch is written by a second thread while the next is parsed."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._file = temporary_file()
        self._writer = Pool()
        self._reading = threading.Lock()  # threads share the file's position
        self._writing: Future[None] | None = None

    def append(self, rows: Floats) -> None:
        self._wait()
        self._writing = self._writer.submit(self._write, rows)

    def take(self, spans: Sequence[Span]) -> Floats:
        rows = np.empty((sum(stop - start for start, stop in spans), self._width))
        room, size = rows.reshape(-1).view(np.uint8).data, 8 * self._width
        with self._reading:
            if self._writing:
                self._wait()
                self._writer.close()
            for start, stop in spans:
                self._file.seek(start * size)
                room = room[self._file.readinto(room[: (stop - start) * size]) :]
        return rows

    def close(self) -> None:
        self._writer.close()
        _discard(self._file)

    def _wait(self) -> None:
        writing, self._writing = self._writing, None
        if writing:
            writing.result()

    def _write(self, rows: Floats) -> None:
        with writing_temporary():
            for start, stop in spans_of(len(rows), 8 * self._width):  # small pieces stay in the cache
                self._file.write(np.ascontiguousarray(rows[start:stop], np.float64).reshape(-1).data)
            self._file.flush()


class Store:
    """Rows are all appended before any is taken."""

    def __init__(self, width: int, rows_in_memory: int) -> None:
        self.width = width
        self.rows = 0
        self._rows_in_memory = rows_in_memory
        self._parts: list[Floats] = []
        self._file: _File | None = None

    @classmethod
    def of(cls, array: Floats) -> Store:
        """The array itself, with no copy."""
        store = cls(array.shape[1], len(array))
        store.rows, store._parts = len(array), [array]
        return store

    def append(self, rows: Floats) -> None:
        self.rows += len(rows)
        if self.rows <= self._rows_in_memory:
            self._parts.append(np.ascontiguousarray(rows, np.float64))
            return
        self._file = self._file or _File(self.width)
        while self._parts:
            self._file.append(self._parts.pop(0))
        self._file.append(rows)

    def take(self, spans: Sequence[Span]) -> Floats:
        """The rows of these spans. One span of rows in memory is a view, and must not be changed."""
        if self._file:
            return self._file.take(spans)
        if len(self._parts) != 1:
            self._parts = [np.concatenate([np.empty((0, self.width)), *self._parts])]
        return self._parts[0][slice(*spans[0]) if len(spans) == 1 else rows_of(spans)]

    def blocks(self) -> Iterator[Floats]:
        return (self.take([span]) for span in spans_of(self.rows, self.width))

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._parts = []


class _TextFile:
    """Each text after its length. The file is closed once nothing refers to this."""

    def __init__(self, bytes_in_memory: int) -> None:
        self._file = temporary_file(bytes_in_memory)
        self._reading = threading.Lock()  # threads share the file's position
        weakref.finalize(self, _discard, self._file)

    def add(self, texts: Sequence[str]) -> list[int]:
        coded = [text[:LONGEST_TEXT].encode(errors="replace") for text in texts]
        records = [len(text).to_bytes(4) + text for text in coded]
        addresses = list(accumulate(map(len, records), initial=self._file.tell()))
        with writing_temporary():
            self._file.write(b"".join(records))
            self._file.flush()
        return addresses[:-1]

    def read(self, addresses: Floats) -> NDArray[np.object_]:
        """The text at each address, and "" for NaN."""
        distinct, codes = np.unique(addresses, return_inverse=True)
        texts = np.full(len(distinct), "", object)
        with self._reading:
            for i, address in enumerate(distinct[~np.isnan(distinct)].tolist()):
                self._file.seek(int(address))
                texts[i] = self._file.read(int.from_bytes(self._file.read(4))).decode()
        return texts[codes.ravel()].reshape(addresses.shape)


class TextStore:
    """The starts of texts, each found again by its address. They are all added before any is taken."""

    def __init__(self, bytes_in_memory: int) -> None:
        self._bytes_in_memory = bytes_in_memory
        self._file: _TextFile | None = None

    def add(self, texts: Sequence[str]) -> list[int]:
        self._file = self._file or _TextFile(self._bytes_in_memory)
        return self._file.add(texts)

    def take(self, addresses: Floats) -> Any:
        """What stands for an array of the texts at these addresses. It may outlive the store."""
        assert self._file
        return StoredTexts(self._file, addresses)

    def close(self) -> None:
        self._file = None


class StoredTexts:
    """An array of texts that holds only their addresses, so that a block's size does not depend on theirs.

    Slicing reads nothing, and `flat` reads a few at a time. `np.asarray`, `tolist` and pickling read all.
    """

    def __init__(self, file: _TextFile, addresses: Floats) -> None:
        self._file, self._addresses, self.shape = file, addresses, addresses.shape

    def __len__(self) -> int:
        return len(self._addresses)

    def __getitem__(self, index: Any) -> Any:
        addresses = self._addresses[index]
        return StoredTexts(self._file, addresses) if addresses.ndim else self._file.read(addresses).item()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[np.object_]:
        return np.asarray(self._file.read(self._addresses), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (np.asarray(self),)

    @property
    def flat(self) -> Iterator[str]:
        addresses = self._addresses.ravel()
        for start in range(0, len(addresses), TEXTS_AT_ONCE):
            yield from self._file.read(addresses[start : start + TEXTS_AT_ONCE]).tolist()

    @property
    def T(self) -> StoredTexts:
        return StoredTexts(self._file, self._addresses.T)

    def tolist(self) -> Any:
        return np.asarray(self).tolist()
