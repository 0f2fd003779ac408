"""The journal, which lists all that a committed write must still do. Its format is in docs/lake-format.md."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

from stampmill.errors import DataError, shown

IfExists = Literal["error", "append", "replace"]
VERSION = 2
_OWN = "_stampmill."
JOURNAL = "_stampmill.journal-"
STAGING = "_stampmill.staging-"


class Change(NamedTuple):
    """The names of the files that one partition gains and loses."""

    folder: str
    add: list[str]
    delete: list[str]


@dataclass(frozen=True)
class Journal:
    run: str
    if_exists: IfExists
    rows: int
    partitions: list[Change]
    add_markers: list[str]
    delete_markers: list[str]

    def encode(self) -> bytes:
        partitions = [change._asdict() for change in self.partitions]
        return json.dumps({"version": VERSION, **vars(self), "partitions": partitions}).encode()


def staged_path(run: str, name: str) -> str:
    """A staged file has another suffix, since a reader's `**/*.parquet` looks into every folder."""
    return f"{STAGING}{run}/{name.partition('.')[0]}.staged"


def decode(data: bytes, run: str, name: str) -> Journal:
    """`run` is the end of the file's name, and `name` is what errors call the file."""
    try:
        fields = json.loads(data)
        if fields["version"] not in (1, VERSION):
            cause = f"the journal of an unfinished write has the format version {shown(fields['version'])}"
            hint = "finish that write with the release of stampmill that began it, or a later one"
            raise DataError(f"{cause}, but this release reads only up to version {VERSION}", file=name, hint=hint)
        changes = [Change(each["folder"], each["add"], each["delete"]) for each in fields["partitions"]]
        added, deleted = ([], []) if fields["version"] == 1 else (fields["add_markers"], fields["delete_markers"])
        is_safe = all(map(_is_safe, changes)) and all(map(_is_marker, added + deleted))
        if fields["run"] == run and fields["if_exists"] in get_args(IfExists) and is_safe:
            return Journal(run, fields["if_exists"], int(fields["rows"]), changes, added, deleted)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        pass
    hint = "nothing was changed; restore the file, or check the partitions yourself and then delete it"
    raise DataError("the journal of an unfinished write is damaged", file=name, hint=hint)


def _is_safe(change: Change) -> bool:
    """Whether every name stays in its folder, so that no journal can touch a file outside the root."""
    folders = change.folder.split("/") if change.folder != "" else []
    return all(map(is_plain_name, folders + change.add + change.delete))


def _is_marker(path: str) -> bool:
    return path.startswith(_OWN) and all(map(is_plain_name, path.split("/")))


def is_plain_name(name: Any) -> bool:
    return name not in ("", ".", "..") and "\0" not in name and os.path.basename(name) == name
