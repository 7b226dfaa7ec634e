"""How kernels are compiled."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import numba
from numba.core import event

from deltarule.engine.simd.cache import KernelCache

BOUNDS_CHECKED = bool(numba.config.BOUNDSCHECK)

# Kernels never allocate, so reference counting (_nrt) would only cost time.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "no_rewrites": True,
}


@contextmanager
def _collector_paused() -> Iterator[None]:
    """The compiler makes so many objects that looking for garbage among them adds a sixth to its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, and keep it on disk."""
    compiled = _compiled(function)
    compiled._cache = KernelCache(function.__name__)
    compiled.compile = _collector_paused()(compiled.compile)
    return cast(Function, compiled)


def direct[Function: Callable[..., Any]](compiled: Function, *example: Any) -> Function:
    """A kernel without the microsecond spent choosing by type. Calls must have the example's types."""
    return cast(Function, cast(Any, compiled).compile(tuple(map(numba.typeof, example))))


def routine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, _compiled(function, no_cpython_wrapper=True))


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """A small routine that is copied into its callers."""
    return cast(Function, _compiled(function, no_cpython_wrapper=True, forceinline=True))


def spliced[Function: Callable[..., Any]](function: Function) -> Function:
    """For a large function with few callers: Numba pastes its text in, and LLVM sees it only there."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def _compiled(function: Callable[..., Any], **options: bool) -> Any:
    compiled = numba.njit(**options, **_OPTIONS)(function)
    # Numba would compile it again for each constant that a caller passes.
    template = compiled.get_call_template
    compiled.get_call_template = lambda kinds, named: template(
        tuple(map(numba.types.unliteral, kinds)), named
    )
    return compiled


@contextmanager
def on_compiling(announce: Callable[[], None]) -> Iterator[Callable[[], bool]]:
    """Call announce once, if anything within has to be compiled. Gives a test of whether it was."""
    waiting = [announce]

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _event: object) -> None:
            if waiting:
                waiting.pop()()

        def on_end(self, _event: object) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield lambda: not waiting
