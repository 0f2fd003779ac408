"""What the preprocessors of GoldenGate and TPT share: files with their passwords hidden, and includes."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from stampmill import limits
from stampmill.compiler import budget
from stampmill.dialects.common.sources import read_source
from stampmill.errors import Error, LimitError, Source, Span, TemplateError, list_some
from stampmill.ops.values import checked_text
from stampmill.redaction import without_passwords

DROPPED = "\ud800"  # where a directive stood; no valid text holds a surrogate
_STEPS_OF_AN_INCLUDE = 30
_STEPS_TRACED = 500
TrailStep = tuple[str, Span]  # an include or a call that is under way
_AFTER_DROPPED = re.compile(f"{DROPPED}[ \t]*+")


class Script(NamedTuple):
    """A file's text, and the copy of it that errors may quote."""

    text: str
    source: Source

    @classmethod
    def of(cls, source: Source) -> Script:
        text = checked_text(source.text.removeprefix("\ufeff"))
        return cls(text, Source(without_passwords(text), source.name))


def remove_dropped(text: str) -> str:
    """Removes each DROPPED, with its line if nothing else is on it, and the blank line that this would double."""
    if DROPPED not in text:
        return text
    kept: list[str] = []
    is_after_dropped = False
    *lines, last = text.split("\n")
    for line in [*(line + "\n" for line in lines), last]:
        if DROPPED in line:
            content = line.rstrip("\r\n")
            rest = _AFTER_DROPPED.sub("", content)
            rest = rest.rstrip(" \t") if content.rstrip(" \t").endswith(DROPPED) else rest
            is_after_dropped = not rest
            kept += [rest + line[len(content) :]] if rest else []
        elif line.strip() or not is_after_dropped or (kept and kept[-1].strip()):
            is_after_dropped = False
            kept.append(line)
    return "".join(kept)


class Trail:
    """The includes and calls that are under way, for errors, and a trace of the first of all, for `explain`."""

    def __init__(self) -> None:
        self.steps: tuple[TrailStep, ...] = ()  # innermost first
        self.traced: list[tuple[int, str, dict[str, str]]] = []  # each step's depth, heading and values
        self._count = 0

    @contextmanager
    def step(self, heading: str, words: str, span: Span) -> Iterator[dict[str, str] | None]:
        """Adds the step to the trail of any error. If it is traced, it gives a place for the values to show."""
        self._count += 1
        if is_traced := self._count <= _STEPS_TRACED:
            self.traced.append((len(self.steps), f"{heading} at {span}", {}))
        self.steps = ((words, span), *self.steps)
        try:
            yield self.traced[-1][2] if is_traced else None
        except Error as error:
            raise add_trail_step(error, words, span) from None
        finally:
            self.steps = self.steps[1:]

    @property
    def trace(self) -> tuple[str, ...]:
        lines = []
        for depth, heading, values in self.traced:
            lines.append("  " * depth + heading)
            lines += [f"{'  ' * depth}  {label} {value}".rstrip() for label, value in values.items()]
        left_out = self._count - len(self.traced)
        return (*lines, f"... and {left_out:,} more steps") if left_out else tuple(lines)


def worded(steps: Iterable[TrailStep]) -> tuple[str, ...]:
    return tuple(f"{words} at {span}" for words, span in steps)


class Includes:
    """Finds and reads included files, each once, and knows which are open."""

    def __init__(self, entry: Path | None) -> None:
        self.trail = Trail()
        self._entry = entry
        self._found: dict[tuple[str | None, str], tuple[str, Script]] = {}
        self._read: dict[str, Script] = {}
        self._open = [os.path.realpath(entry) if entry else ""]

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(str(script.source.name) for script in self._read.values())

    def candidates(self, path: str, entry_folder: Path, own_folder: Path) -> Iterable[Path]:
        """Lists the files that a path may mean, in the order in which they are tried."""
        return entry_folder / path, own_folder / path

    @contextmanager
    def open_file(self, path: str, span: Span, verb: str = "include") -> Iterator[Script]:
        """Opens the file that the directive at `span` names, as a step of the trail."""
        budget.spend(_STEPS_OF_AN_INCLUDE, span)
        key = (span.source.name, path)
        if key not in self._found:
            found = self._find(path, span)
            identity = os.path.realpath(found)
            if identity not in self._read:
                self._read[identity] = Script.of(read_source(found, span))
            self._found[key] = identity, self._read[identity]
        identity, script = self._found[key]
        if identity in self._open:
            raise TemplateError(f"{script.source.name} includes itself", span)
        if len(self._open) > limits.INCLUDE_DEPTH:
            raise LimitError(f"includes nest deeper than the limit of {limits.INCLUDE_DEPTH}", span)
        self._open.append(identity)
        with self.trail.step(f"{verb} {script.source.name}", "included", span):
            yield script
        self._open.pop()

    def _find(self, path: str, span: Span) -> Path:
        if self._entry is None:
            hint = "compile the script with compile_file (-f)"
            raise TemplateError("a text has no folder to include a file from: use compile_file", span, hint=hint)
        if not path:
            raise TemplateError("the directive names no file", span)
        if len(path) > limits.PATH_LENGTH:
            raise LimitError(f"the path is longer than the limit of {limits.PATH_LENGTH:,} characters", span)
        tried: dict[str, None] = {}
        own_folder = Path(span.source.name or self._entry).parent
        for candidate in self.candidates(path.replace("\\", "/"), self._entry.parent, own_folder):
            if os.path.isfile(candidate):
                return candidate
            tried[str(candidate)] = None
        raise TemplateError(f"cannot find the included file {path!r}", span, hint=f"tried {list_some(tried)}")


def add_trail_step(error: Error, step: str, span: Span) -> Error:
    """The error with one more step in its trail. If it has no place yet, the step is its place."""
    return error.but(trail=error.trail + worded([(step, span)])) if error.span else error.at(span)
