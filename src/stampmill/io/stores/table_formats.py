"""Recognises the tables whose own log says which of their files count, and which are thus no plain folders."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Container
from contextlib import suppress

from stampmill.io.stores.filesystems import Location

_LOG_FOLDERS = {"_delta_log": "Delta", ".hoodie": "Hudi", "_spark_metadata": "Spark streaming"}
_ICEBERG_FOLDERS = ("metadata", "data")
TABLE_FOLDERS = (*_LOG_FOLDERS, "metadata")  # the root of a table has one of these


def table_format(folder: Location, names: Container[str] | None = None) -> str | None:
    """`Delta`, `Hudi`, `Iceberg` or `Spark streaming`, if the folder is the root of such a table.

    `names` are its entries, if they are at hand. Otherwise only a few names are asked for, as the folder may be huge.
    """

    def has(name: str) -> bool:
        return bool((folder / name).is_folder()) if names is None else name in names

    if log := next(filter(has, _LOG_FOLDERS), None):
        return _LOG_FOLDERS[log]
    if all(map(has, _ICEBERG_FOLDERS)) and (metadata := folder / "metadata").is_folder():
        return "Iceberg" if any(".metadata.json" in name for name in metadata.entries()) else None
    return None


def enclosing_table(folder: Location) -> tuple[str, Location] | None:
    """The format and the root of the table that the folder is, or lies in."""
    path = os.path.realpath(folder.path).replace(os.sep, "/") if folder.is_local else folder.path.rstrip("/")
    while path:
        root = folder._replace(path=path)
        with suppress(OSError):  # a role's rights may end at any folder
            if format := table_format(root):
                return format, root
        path = "" if (parent := posixpath.dirname(path)) == path else parent
    return None
