"""Finds the files of records that a name stands for: a file, a folder or a glob pattern, on disk or in a store."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import unquote

from stampmill.errors import DataError, warn
from stampmill.io.formats import HIVE_NULL, STANDARD_STREAM, is_hidden, is_own_file
from stampmill.io.lake.journal import JOURNAL
from stampmill.io.stores.filesystems import (
    TABLE_FOLDERS,
    at_home,
    enclosing_table,
    is_uri,
    locate,
    shown_path,
    table_format,
)

_WILDCARD = re.compile(r"[*?\[]")
_PATTERN = re.compile(r"(?P<folder>[^:/]+://[^/]*/(?:[^*?\[]*/)?|[^*?\[]*/|)(?P<rest>.*)", re.DOTALL)
UNFINISHED_ENDS = (".staged", ".tmp", ".inprogress", "._COPYING_", "_$folder$")
_WINDOWS_FILES = ("Thumbs.db", "desktop.ini")


class RecordFile(NamedTuple):
    path: str  # a local path, a URI, or `-`
    is_listed: bool = False  # it was found in a folder or by a pattern, and not named itself

    @property
    def folder_values(self) -> Mapping[str, str | None]:
        """The values that the `name=value` folders of the path hold."""
        folders = (folder.partition("=") for folder in self.path.replace(os.sep, "/").split("/")[:-1])
        pairs = ((unquote(name), value) for name, equals, value in folders if name and equals)
        return {name: None if value in ("", HIVE_NULL) else unquote(value) for name, value in pairs}


def find_files(names: Iterable[str]) -> list[RecordFile]:
    """Gives the files in the order of `names`. One that a link or a second pattern leads to again is left out."""
    files: list[RecordFile] = []
    seen: dict[str, bool] = {}  # whether each was first found in a folder or by a pattern
    for name in names:
        try:
            found = _files_of(name)
        except (OSError, ValueError) as error:  # pyarrow's own exceptions are of these two kinds
            reason = getattr(error, "strerror", None) or error
            raise DataError(f"cannot read the file: {reason}", file=shown_path(name)) from None
        for file in found:
            identity = file.path if is_uri(file.path) else os.path.realpath(file.path)
            if identity not in seen or not (file.is_listed or seen[identity]):
                files.append(file)
                if identity in seen:
                    warn(f"{shown_path(file.path)}: the file is named more than once, so its rows are repeated")
            seen.setdefault(identity, file.is_listed)
    return files


def _files_of(name: str) -> list[RecordFile]:
    if is_uri(name) and (location := locate(name)).is_local:
        name = location.path
    name = at_home(name)
    is_folder = False if name == STANDARD_STREAM else locate(name).is_folder()
    if is_folder is False:
        return [RecordFile(name)]
    if is_folder:
        folder, patterns, cause = name.rstrip("/") + "/", ["**"], "the folder has no file of records"
    elif _WILDCARD.search(name) and (parts := _PATTERN.fullmatch(name)):
        folder, patterns, cause = parts["folder"], parts["rest"].split("/"), "the pattern matches no file"
    else:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
    if table := enclosing_table(locate(folder or ".")):
        raise _table_error(table[0], name)
    finished = (path for path in _matches(folder, patterns) if not _is_left_over(path[len(folder) :], patterns))
    if not (found := sorted(finished, key=lambda path: path.split("/"))):
        raise DataError(cause, file=shown_path(name), hint="names that start with _ or . are passed over")
    return [RecordFile(path, is_listed=True) for path in found]


def _matches(folder: str, patterns: list[str]) -> list[str]:
    """The files in `folder`, which is empty or ends in a slash, that lie at or below a match of the patterns."""
    if patterns[:1] in ([""], ["."], [".."]):
        return _matches(folder + patterns[0] + "/" * bool(patterns[0]), patterns[1:])
    is_deep = not patterns or patterns[0] == "**"
    entries = locate(folder).entries(recursive=is_deep, enters=lambda name: name in patterns or not is_hidden(name))
    found = []
    for path, is_folder in entries.items():
        if is_folder and not is_deep and _is_name_match(path, patterns[0]):
            found += _matches(f"{folder}{path}/", patterns[1:])
        elif not is_folder and (is_deep or len(patterns) == 1) and _is_match(path.split("/"), patterns):
            found.append(folder + path)
    for parent, _, name in ((folder + path).rpartition("/") for path in entries):
        if name.startswith(JOURNAL):
            cause = "a write to this folder has not finished, so rows may be missing or doubled"
            hint = "wait for it to end, or run it again if it was stopped"
            raise DataError(cause, file=shown_path(parent), hint=hint)
        is_read = name in TABLE_FOLDERS and any(path.startswith(f"{parent}/") for path in found)
        if is_read and (format := table_format(locate(parent))):
            raise _table_error(format, parent)
    return found


def _table_error(format: str, name: str) -> DataError:
    cause = f"the files belong to a table in the {format} format, so they may hold rows that it has deleted"
    hint = "read the table with its own library, DuckDB or Spark, and give the rows to stampmill in Python or as a file"
    return DataError(cause, file=shown_path(name), hint=hint)


def _is_match(names: list[str], patterns: list[str]) -> bool:
    """Whether the path lies at or below a match, with no hidden name that the patterns do not spell out."""
    reached = {0}  # how many of the names the patterns so far can stand for
    for pattern in filter(None, [*patterns, "**"]):
        if pattern == "**":
            for index, name in enumerate(names):
                reached |= {index + 1} if index in reached and not is_hidden(name) else set()
        else:
            reached = {start + 1 for start in reached if start < len(names) and _is_name_match(names[start], pattern)}
    return len(names) in reached


def _is_name_match(name: str, pattern: str) -> bool:
    """Only its own name finds what is hidden. A name that has brackets in it matches itself too."""
    return name == pattern or (fnmatchcase(name, pattern) and not is_hidden(name))


def _is_left_over(path: str, spelt_out: list[str]) -> bool:
    """Unfinished work, and what Excel and Windows leave. A file of `write` is finished, whatever its folder's name."""
    *folders, file = path.split("/")
    names = {file, *(name for name in folders if "=" not in name)}.difference(spelt_out)
    is_marked = any(name in _WINDOWS_FILES or name.startswith("~$") or name.endswith(UNFINISHED_ENDS) for name in names)
    return is_marked and not is_own_file(file)
