"""The process: every way that a command can end becomes at most one line and an exit status."""

import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress

from deltarule.errors import DataWarning, Error, UsageError

DONE, FAILED, WRONG_USAGE, INTERRUPTED = 0, 1, 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. Without arguments it takes the process's own, and looks after its signals too."""
    if arguments is not None:
        return _run(arguments)
    try:
        _prepare_process()
        return _run(sys.argv[1:])
    except KeyboardInterrupt:  # a second Ctrl-C, while the first was being reported
        return INTERRUPTED
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        gc.freeze()  # the collection at exit would take a tenth of a second over Numba's objects
        with suppress(OSError, AttributeError):  # text that a closed pipe refused must not be tried again
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _prepare_process() -> None:
    gc.set_threshold(100_000)  # imports make many objects and little garbage
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that drafts are removed
    report = sys.unraisablehook

    def interrupt_again(lost: sys.UnraisableHookArgs) -> None:
        """Python drops a Ctrl-C that lands in a finaliser or in one of LLVM's callbacks."""
        if lost.exc_type is KeyboardInterrupt:
            from threading import Timer

            Timer(0.01, signal.raise_signal, [signal.SIGINT]).start()
        else:
            report(lost)

    sys.unraisablehook = interrupt_again


def _run(arguments: Sequence[str]) -> int:
    from deltarule.cli import console

    try:
        from deltarule.cli.parser import parse

        args = parse(arguments)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: console.warn(message)
            warnings.simplefilter("ignore", DataWarning)  # each command tells of these in its own way
            outcome = args.run(args)
        console.show(outcome, as_json=args.json)
        return INTERRUPTED if outcome.interrupted else DONE
    except SystemExit as stop:  # after --help, or SIGTERM
        return int(stop.code or DONE)
    except BaseException as error:  # a panic in Polars is no Exception
        if isinstance(error.__cause__ or error, BrokenPipeError):  # a reader such as `head` has had enough
            return DONE
        status, message = _explained(error)
        console.tell(f"deltarule: {message}")
        return status


def _explained(error: BaseException) -> tuple[int, str]:
    cause: BaseException | None = error
    while cause:  # an import that Ctrl-C cuts short may raise something else
        if isinstance(cause, KeyboardInterrupt):
            return INTERRUPTED, "interrupted"
        cause = cause.__cause__ or cause.__context__
    if isinstance(error, Error):
        return WRONG_USAGE if isinstance(error, UsageError) else FAILED, str(error)
    if isinstance(error, MemoryError):
        return FAILED, "out of memory: try smaller layers, fewer members or a smaller batch"
    if isinstance(error, OSError):
        return FAILED, f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(
            error
        )
    if sys.flags.dev_mode:
        raise error
    return FAILED, f"a fault of ours ({type(error).__name__}: {error}); PYTHONDEVMODE=1 shows where"
