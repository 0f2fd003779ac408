"""Reads a template, a script or a job file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import webencodings

from stampmill import limits
from stampmill.errors import LimitError, Source, Span, TemplateError

TEXT_SUFFIXES = (".sql", ".hql", ".sh", ".txt", ".tmpl", ".tpl", ".j2", ".jinja", ".jinja2")  # of templates
_READ: ContextVar[list[Path]] = ContextVar("files read")
EDITED: ContextVar[dict[str, str]] = ContextVar("edited")  # texts to read in place of files, by their real paths


@contextmanager
def files_read() -> Iterator[list[Path]]:
    """Gives a list that gathers the files which are read inside, so that they are known even if a job then fails."""
    paths: list[Path] = []
    token = _READ.set(paths)
    try:
        yield paths
    finally:
        _READ.reset(token)


def count_as_read(path: Path) -> None:
    _READ.get([]).append(path)


def too_large(name: str | None, span: Span | None = None) -> LimitError:
    return LimitError(f"the text is larger than the limit of {limits.SOURCE_BYTES >> 20} MiB", span, file=name)


def read_bytes(path: Path, span: Span | None = None) -> bytes:
    """Reads a file within the size limit. `span` is the place that names the file."""
    count_as_read(path)
    if (edited := EDITED.get({})) and os.path.realpath(path) in edited:
        return edited[os.path.realpath(path)].encode()
    try:
        with path.open("rb") as file:
            data = file.read(limits.SOURCE_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise TemplateError(f"cannot read the file: {reason}", span, file=str(path)) from None
    if len(data) > limits.SOURCE_BYTES:
        raise too_large(str(path), span)
    return data


def decode_source(data: bytes, name: str, *, encoding: str = "utf-8") -> Source:
    """Gives the text with every line ending in LF. A byte order mark overrides `encoding`."""
    try:
        text, _ = webencodings.decode(data, encoding, "strict")
    except UnicodeError:
        raise TemplateError("the file is not UTF-8 text", file=name, hint="save it as UTF-8") from None
    if "\0" in text:
        raise TemplateError("the file holds NUL characters, as UTF-16 does", file=name, hint="save it as UTF-8")
    return Source(text.replace("\r\n", "\n").replace("\r", "\n"), name)


def read_source(path: Path, span: Span | None = None) -> Source:
    return decode_source(read_bytes(path, span), str(path))


def check_name(name: str, span: Span) -> str:
    """Refuses a long name, since a job's or a section's name is repeated in the names of many columns."""
    if len(name) > limits.SETTING_NAME_LENGTH:
        raise LimitError(f"the name is longer than the limit of {limits.SETTING_NAME_LENGTH:,} characters", span)
    return name
