"""The command line: its entry point, and how each way of ending becomes an exit status."""

from __future__ import annotations

import gc
import os
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import NoReturn

import click
from click.shell_completion import shell_complete

from stampmill.cli.terminal import tell
from stampmill.errors import Error, MaskingWarning
from stampmill.io.write.destinations import STOP_SIGNALS

_COMPLETE = "_STAMPMILL_COMPLETE"  # a shell sets it to ask for completions
_LARGE_BLOCK = 8 << 20


class _Stopped(BaseException):
    """A signal, raised so that `finally` blocks remove what is half written."""


class _UnusedModules:
    """Makes two imports fail. pyarrow loads both if it can, which doubles the time to start and adds threads.

    None in `sys.modules` would not do, since Cython's import would return that None.
    """

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name in ("numpy", "pandas"):
            raise ModuleNotFoundError(f"the command line does not load {name}", name=name)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Runs the command as the whole of a process."""
    sys.meta_path.insert(0, _UnusedModules())
    gc.set_threshold(50_000)  # loading modules makes no garbage, but would start over a hundred collections
    bytes(_LARGE_BLOCK)  # once it has freed this, glibc keeps the blocks that a reader frees, and maps none anew
    try:
        _on_stop_signals(_stop)
        status = run(arguments)
        _on_stop_signals(signal.SIG_DFL)
    except _Stopped as stopped:
        # A shell ends its loop only if the command itself died of the signal.
        signal.signal(stopped.args[0], signal.SIG_DFL)
        signal.raise_signal(stopped.args[0])
        status = 128 + stopped.args[0]
    _drop_unwritable_output()
    gc.freeze()  # the last collection would only slow the exit
    sys.exit(status)


def run(arguments: Sequence[str] | None = None) -> int:
    """Gives the exit status: 0 done, 1 bad template or data, 2 bad usage."""
    from stampmill.cli.commands import commands  # here, so that `main` has set up the process

    if instruction := os.environ.get(_COMPLETE):
        return shell_complete(commands, commands.context_settings, "stampmill", _COMPLETE, instruction)
    tell_once = cache(tell)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", MaskingWarning)
            warnings.showwarning = lambda message, *_, **__: tell_once(f"warning: {message}")
            with commands.make_context("stampmill", list(sys.argv[1:] if arguments is None else arguments)) as context:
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


def _on_stop_signals(handler: Callable[[int, object], None] | signal.Handlers) -> None:
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, handler)


def _stop(number: int, _: object) -> NoReturn:
    _on_stop_signals(signal.SIG_IGN)  # a second signal must not cut the cleaning short
    raise _Stopped(number)


def _drop_unwritable_output() -> None:
    """Python would try again at exit, and complain."""
    try:
        if sys.stdout is not None:
            sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
