"""Compiled kernels on disk. The cache only ever saves time: whatever goes wrong, a kernel is compiled anew.

Numba's own cache misses edits to a callee, fails on a damaged file or a full disk, ignores a folder
that it cannot write to, and can mix up the code of processors that share a home. Here each build of
the engine, for each processor, has a folder, and each kernel a file that carries its own checksum.
"""

import hashlib
import os
import pickle
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, compiler, serialize
from numba.misc.appdirs import user_cache_dir

UNUSED_SECONDS = 30 * 24 * 3600  # after which another build's folder goes
DIGITS = 20  # in a digest


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:DIGITS]


def _checksum(payload: bytes) -> bytes:
    return hashlib.sha256(payload).hexdigest()[:DIGITS].encode()


def _modules(package: Traversable) -> Iterator[bytes]:
    """The code of each module, in a folder or a zip, as source or as the bytecode that stands for it."""
    for entry in sorted(package.iterdir(), key=lambda each: each.name):
        if entry.is_dir() and entry.name != "__pycache__":
            yield from _modules(entry)
        elif entry.name.endswith((".py", ".pyc")):
            yield entry.read_bytes()


def _sources() -> bytes | None:
    """A checksum of the engine's code, or None where a frozen program hides it."""
    try:
        code = b"".join(_modules(resources.files("deltarule.engine")))
    except OSError:
        return None
    return _checksum(code) if code else None


# Read on import, so that an upgrade under a running program cannot give its code the new build's name.
_SOURCES = _sources()


@cache
def _folder(processor: tuple[str, ...]) -> Path:
    if not _SOURCES:
        raise OSError("one build cannot be told from another")
    root = (
        Path(numba.config.CACHE_DIR, "deltarule")
        if numba.config.CACHE_DIR
        else Path(user_cache_dir("deltarule", False))
    )
    if not (root.is_absolute() or numba.config.CACHE_DIR):  # the current folder is no place to load code from
        raise OSError("this user has no home")
    tools = (
        sys.implementation.cache_tag,
        getattr(sys, "abiflags", ""),
        numba.__version__,
        llvmlite.__version__,
    )
    folder = root / f"kernels-{_digest(_SOURCES, tools, processor, numba.config.BOUNDSCHECK)}"
    with suppress(OSError):
        os.utime(folder)  # it is in use
    return folder


def _clear_unused(root: Path) -> None:
    for folder in root.glob("kernels-" + "[0-9a-f]" * DIGITS):
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - UNUSED_SECONDS:
                shutil.rmtree(folder)


class KernelCache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        self._name = name

    def _path(self, signature: Any, codegen: Any) -> Path:
        return _folder(codegen.magic_tuple()) / f"{self._name}-{_digest(str(signature))}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            content = self._path(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        if content[:DIGITS] != _checksum(content[DIGITS:]):
            return None
        return compiler.CompileResult._rebuild(context, *pickle.loads(content[DIGITS:]))

    def save_overload(self, signature: Any, result: Any) -> None:
        payload = serialize.dumps(result._reduce())
        with suppress(OSError):
            path = self._path(signature, result.codegen)
            _clear_unused(path.parents[1])
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix("." + os.urandom(8).hex())
            try:
                draft.write_bytes(_checksum(payload) + payload)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
