"""The command line: its entry point, and how each way of ending becomes an exit status."""

from __future__ import annotations

import os
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NoReturn

import click

from stampmill.cli.commands import commands
from stampmill.cli.terminal import tell
from stampmill.errors import Error, MaskingWarning
from stampmill.io.write.destinations import STOP_SIGNALS

# pyarrow loads these if it finds them. They would double the time to start, and NumPy starts threads of its own.
_UNUSED_MODULES = ("numpy", "pandas")


class _Stopped(BaseException):
    """A signal, raised so that `finally` blocks remove what is half written."""


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Runs the command as the whole of a process."""
    try:
        with _stoppable(), _without_unused_modules():
            status = run(arguments)
    except _Stopped as stopped:
        # A shell ends its loop only if the command itself died of the signal.
        signal.signal(stopped.args[0], signal.SIG_DFL)
        signal.raise_signal(stopped.args[0])
        status = 128 + stopped.args[0]
    _drop_unwritable_output()
    sys.exit(status)


def run(arguments: Sequence[str] | None = None) -> int:
    """Gives the exit status: 0 done, 1 bad template or data, 2 bad usage."""
    try:
        given = list(sys.argv[1:] if arguments is None else arguments)
        with _warnings_as_messages(), commands.make_context("stampmill", given) as context:
            commands.invoke(context)
    except click.exceptions.Exit as exit:
        return exit.exit_code
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except BrokenPipeError:  # `| head` has all that it wants
        return 0
    except (Error, OSError) as error:
        tell(f"error: {error}")
        return 1
    except MemoryError:
        tell("error: there is not enough memory")
        return 1
    return 0


@contextmanager
def _warnings_as_messages() -> Iterator[None]:
    """Each warning is one line on standard error, once, without Python's file and line."""
    told: set[str] = set()

    def tell_once(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in told:
            told.add(str(message))
            tell(f"warning: {message}")

    with warnings.catch_warnings():
        warnings.simplefilter("always", MaskingWarning)
        warnings.showwarning = tell_once
        yield


@contextmanager
def _stoppable() -> Iterator[None]:
    def stop(number: int, _: object) -> NoReturn:
        for other in earlier:  # a second signal must not cut the cleaning short
            signal.signal(other, signal.SIG_IGN)
        raise _Stopped(number)

    earlier = {number: handler for number in STOP_SIGNALS if (handler := signal.getsignal(number)) != signal.SIG_IGN}
    for number in earlier:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


class _UnusedModules:
    """A finder that makes their import fail. None in `sys.modules` would not do: Cython's import gives that None."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name in _UNUSED_MODULES:
            raise ModuleNotFoundError(f"the command line does not load {name}", name=name)


@contextmanager
def _without_unused_modules() -> Iterator[None]:
    sys.meta_path.insert(0, finder := _UnusedModules())
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


def _drop_unwritable_output() -> None:
    """Python would try again at exit, and complain."""
    try:
        if sys.stdout is not None:
            sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
