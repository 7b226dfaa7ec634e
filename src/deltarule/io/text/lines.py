"""From a stream of bytes to chunks of whole lines, in UTF-8 with Unix line ends."""

import codecs
import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO, NamedTuple

import numpy as np

from deltarule.errors import DataError
from deltarule.io import limits
from deltarule.io.cells import shown

CHUNK_BYTES = 3 * 2**20
HEAD_BYTES = 2**20  # what the layout is inferred from


class Chunk(NamedTuple):
    data: bytes  # ends with a line end
    line: int  # the number of its first line
    lines: int

    @classmethod
    def of(cls, data: bytes, line: int) -> Chunk:
        return cls(data, line, count_byte(data, b"\n"))

    def joined(self, following: Chunk) -> Chunk:
        return Chunk(self.data + following.data, self.line, self.lines + following.lines)

    def from_line(self, line: int) -> Chunk:
        skipped = min(max(0, line - self.line), self.lines)
        return Chunk(self.data.split(b"\n", skipped)[-1], self.line + skipped, self.lines - skipped)


class Text:
    """A text whose head can be looked at before the whole is read."""

    def __init__(self, source: Bytes, encoding: str | None, usual: str | None = None) -> None:
        """With no encoding, a text that is not Unicode is taken to be in the usual one, or Windows-1252."""
        self.label = source.label
        self.notes: list[str] = []  # which may grow as the text is read
        self._encoding, self._usual = encoding, usual
        self._chunks = _whole_lines(self._as_utf8(source), source.label)
        self._ahead: list[Chunk] = []

    @property
    def legacy_encoding(self) -> str | None:
        return None if codecs.lookup(self._encoding or "utf-8").name.startswith("utf") else self._encoding

    def skip_to(self, line: int) -> None:
        """Drop everything before this line."""
        ahead, self._ahead = iter(self._ahead), []
        for chunk in chain(ahead, self._chunks):
            if line < chunk.line + chunk.lines:
                self._ahead = [chunk.from_line(line), *ahead]
                return

    def head(self) -> tuple[Chunk, bool]:
        """The next megabyte or so, and whether that is all there is."""
        size = sum(len(chunk.data) for chunk in self._ahead)
        while size < 2 * HEAD_BYTES and (chunk := next(self._chunks, None)):
            self._ahead.append(chunk)
            size += len(chunk.data)
        data = b"".join(chunk.data for chunk in self._ahead)
        end = data.find(b"\n", HEAD_BYTES) + 1 or size
        whole = end == size < 2 * HEAD_BYTES
        return Chunk.of(data[:end], self._ahead[0].line if self._ahead else 1), whole

    def __iter__(self) -> Iterator[Chunk]:
        while self._ahead:
            yield self._ahead.pop(0)
        yield from self._chunks

    def _as_utf8(self, source: Bytes) -> Iterator[bytes]:
        """The encoding is settled at the first piece that is not plain ASCII."""
        read = source.unpacked()
        decoder = codecs.getincrementaldecoder(self._encoding)() if self._encoding else None
        while piece := read(CHUNK_BYTES):
            if decoder is None and piece.isascii() and b"\0" not in piece[:2]:
                yield piece
                continue
            if decoder is None:
                piece += read(HEAD_BYTES)
                self._encoding = _unicode_form(piece) or self._usual or self._assume_windows(piece)
                decoder = codecs.getincrementaldecoder(self._encoding)()
            try:
                yield decoder.decode(piece).replace("\ufeff", "").encode()
            except UnicodeDecodeError as error:
                yield error.object[: error.start].decode(self._encoding or "", "replace").encode()
                raise _Undecodable(
                    f"the byte {error.object[error.start]:#04x} is not text in {self._encoding}"
                ) from None
        if decoder and decoder.getstate()[0]:
            raise _Undecodable(f"the text ends in the middle of a {self._encoding} character")

    def _assume_windows(self, piece: bytes) -> str:
        first = int(np.argmax(np.frombuffer(piece, np.uint8) > 127))
        words = re.split(r"[\s,;|\"']", piece[max(0, first - 20) : first + 20].decode("cp1252", "replace"))
        example = next((word for word in words if not word.isascii()), "")
        self.notes.append(
            f"the text is not Unicode, and was read as Windows-1252; if {shown(example)} is garbled, "
            "give its --encoding, such as gbk, shift_jis or cp1251"
        )
        return "cp1252"


class _Undecodable(Exception):
    """Raised once the text before the fault has been passed on, so that its line is known."""


def _unicode_form(sample: bytes) -> str | None:
    if sample[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "utf-16"
    if b"\0" in sample[:2]:
        return "utf-16-le" if sample[0] else "utf-16-be"
    # Other encodings hardly ever give UTF-8's sequences, so a few bad bytes among them are damage.
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(sample)
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    damaged = text.count("\ufffd") - sample.count("\ufffd".encode())  # a text may hold that character itself
    return "utf-8" if beyond_ascii >= 2 * damaged else None


def count_byte(data: bytes, byte: bytes) -> int:
    """As bytes.count, ten times as fast. Small pieces keep the comparisons in the cache."""
    codes, piece = np.frombuffer(data, np.uint8), 2**16
    return sum(int(np.count_nonzero(codes[at : at + piece] == byte[0])) for at in range(0, len(codes), piece))


class Bytes:
    """A stream, perhaps a pipe, whose first bytes have been read to learn its format."""

    def __init__(self, label: str, stream: IO[bytes]) -> None:
        self.label = label
        self._stream = stream
        self.magic = self._unread = stream.read(16)
        self._taken = 0

    def read(self, size: int) -> bytes:
        first, self._unread = self._unread[:size], self._unread[size:]
        data = first + self._stream.read(size - len(first))
        self._taken += len(data)
        return data

    def seek(self, offset: int) -> int:
        return self._stream.seek(offset)

    def unpacked(self) -> Callable[[int], bytes]:
        """A read function that undoes gzip, if need be, and reports failures as data errors."""
        stream = gzip.GzipFile(fileobj=self, mode="rb") if self.magic.startswith(b"\x1f\x8b") else self
        given = 0

        def read(size: int) -> bytes:
            nonlocal given
            try:
                data = stream.read(size)
            except (OSError, EOFError, zlib.error) as error:
                raise DataError(f"{self.label} is damaged or cut short: {error}") from None
            given += len(data)
            if given > max(limits.GZIP_GRACE_BYTES, limits.GZIP_RATIO * self._taken):
                raise DataError(
                    f"{self.label} unpacks to over {limits.GZIP_RATIO} times its size, which is the limit; "
                    "unpack it first if it really is a table"
                )
            return data

        return read


def _whole_lines(pieces: Iterator[bytes], label: str) -> Iterator[Chunk]:
    rest, line, after_return = b"", 1, False
    while True:
        try:
            piece = next(filter(None, pieces), None)
        except _Undecodable as fault:
            remedy = "correct it, or give the file's --encoding (latin-1 takes any byte)"
            raise DataError(f"{label}, line {line}: {fault}; {remedy}") from None
        if piece is None:
            break
        if after_return:
            piece = piece.removeprefix(b"\n")
        after_return = piece.endswith(b"\r")
        if b"\r" in piece:
            piece = _unix_line_ends(piece)
        end = piece.rfind(b"\n") + 1
        if len(rest) + (piece.find(b"\n") if end else len(piece)) > limits.LINE_BYTES:
            raise DataError(f"{label}, line {line}: longer than the limit of {limits.LINE_BYTES >> 20} MB")
        if not end:
            rest += piece
            continue
        chunk, rest = Chunk.of(rest + memoryview(piece)[:end], line), piece[end:]
        line += chunk.lines
        yield chunk
    if rest := rest.rstrip(b"\x1a"):  # DOS editors end a file with Ctrl-Z
        yield Chunk(rest + b"\n", line, 1)


def _unix_line_ends(piece: bytes) -> bytes:
    codes = np.frombuffer(piece, np.uint8)
    returns = np.flatnonzero(codes[:-1] == ord("\r"))
    if (codes[returns + 1] == ord("\n")).all() and not piece.endswith(b"\r"):
        return piece.replace(b"\r", b"")  # several times as fast as replacing the pair
    return piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
