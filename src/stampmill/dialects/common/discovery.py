"""Tells which files are jobs and scripts, by the patterns that each dialect declares."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from stampmill import limits
from stampmill.dialects.common.dialect import Dialect, FilePattern, Role
from stampmill.dialects.common.sources import read_bytes
from stampmill.errors import LimitError, TemplateError, either_of

_BYTES_READ = 1 << 20  # of a file in a folder, to tell whether it is a job
_OF_OTHER_PROJECTS = ("node_modules", "site-packages", "__pycache__")


class FileKind(NamedTuple):
    dialect: Dialect
    role: Role


def recognise(path: str, dialects: Sequence[Dialect]) -> FileKind | None:
    """What a file is to a dialect, by its name and its first part. Most files are nothing to any."""
    name = os.path.basename(path).lower()
    candidates = [(dialect, each) for dialect, each in _patterns(dialects) if fnmatch(name, each.name)]
    if not candidates or not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            return _first_match(file.read(_BYTES_READ), candidates)
    except OSError:  # it may be a job, so let loading it name the cause
        return FileKind(candidates[0][0], "job")


def dialect_of_job(path: Path, dialects: Sequence[Dialect]) -> Dialect:
    """The dialect of a file or a folder that was named as a job. Such a file may have any name."""
    formats = [(dialect, dialect.jobs) for dialect in dialects if dialect.jobs]
    if path.is_dir():
        held = [(glob, dialect) for dialect, jobs in formats for glob in jobs.in_folder if any(path.glob(glob))]
        if held:
            return min(held, key=lambda each: "*" in each[0])[1]
    elif by_suffix := [dialect for dialect, jobs in formats if path.suffix.lower() in jobs.suffixes]:
        return by_suffix[0]
    elif found := recognise(str(path), dialects) or _first_match(
        read_bytes(path), [(dialect, each) for dialect, each in _patterns(dialects) if each.content]
    ):
        return found.dialect
    hint = f"a job is {either_of([jobs.description for _, jobs in formats])}; give dialect (-d) to read it as one"
    raise TemplateError("it is not a job of a known kind", file=str(path), hint=hint)


def _patterns(dialects: Sequence[Dialect]) -> Iterator[tuple[Dialect, FilePattern]]:
    for dialect in dialects:
        scripts = (FilePattern(f"*{suffix}", role="script") for suffix in dialect.suffixes if dialect.is_script)
        yield from ((dialect, each) for each in (*scripts, *(dialect.jobs.files if dialect.jobs else ())))


def _first_match(data: bytes, patterns: list[tuple[Dialect, FilePattern]]) -> FileKind | None:
    # With its NULs dropped, a job that was saved as UTF-16 is found too.
    data = data.replace(b"\0", b"")
    return next((FileKind(dialect, each.role) for dialect, each in patterns if re.search(each.content, data)), None)


def files_beneath(folder: str, notes: list[str]) -> list[str]:
    """The path of each file, once and in order. Links to folders are not followed, so no loop can form."""

    def note(error: OSError) -> None:
        notes.append(f"{error.filename} was not searched: {error.strerror}")

    paths: list[str] = []
    count = 0
    for current, folders, names in os.walk(folder, onerror=note):
        if (count := count + len(folders) + len(names)) > limits.FOLDER_ENTRIES:
            cause = f"the folder holds more than the limit of {limits.FOLDER_ENTRIES:,} files and folders"
            raise LimitError(cause, file=folder, hint="name the folders in it that hold the jobs")
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _OF_OTHER_PROJECTS]
        # macOS adds a file that starts with ._ beside each one that it copies.
        paths += (os.path.join(current, name).removeprefix(f".{os.sep}") for name in names if not name.startswith("._"))
    links_first = sorted(paths, key=os.path.islink, reverse=True)
    return sorted({os.path.realpath(path): path for path in links_first}.values())
