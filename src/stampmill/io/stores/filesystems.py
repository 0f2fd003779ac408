"""Turns a path or a URI into a `pyarrow.fs` filesystem and a path in it. Nothing else in the project does so."""

from __future__ import annotations

import os
import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from stampmill.errors import UsageError

if TYPE_CHECKING:
    from pyarrow import fs

# A scheme has at least two letters, so that the Windows path C://data is not a URI.
_URI = re.compile(r"(?P<scheme>[A-Za-z][A-Za-z0-9+.-]+)://(?P<authority>[^/]*)(?P<path>.*)", re.DOTALL)
_HADOOP_SCHEMES = {"s3a": "s3", "s3n": "s3"}


class Location(NamedTuple):
    """A file or a folder. On the local disk, `path` is one that `open` and `os` take too."""

    filesystem: fs.FileSystem
    path: str

    @property
    def is_local(self) -> bool:
        return bool(self.filesystem.type_name == "local")


def is_uri(name: str) -> bool:
    """Whether the name starts with a scheme, as `s3://bucket/key` does. This does not load pyarrow."""
    return _URI.match(name) is not None


def at_home(name: str) -> str:
    """A template or a pattern is quoted, so the shell has not expanded its `~`."""
    return os.path.expanduser(name) if name.startswith("~/") else name


def locate(name: str, filesystem: Any = None) -> Location:
    """Finds where `name` is: in `filesystem` (pyarrow's or fsspec's), else in its URI's store, else on the local disk.

    A URI's path is taken as it is written. `%2F` is three characters of a folder's name, and `?` starts no options.
    """
    from pyarrow import fs

    uri = _URI.match(name)
    if filesystem is not None:
        return _in_filesystem(_as_arrow(filesystem), name, uri)
    if uri is None:
        return Location(fs.LocalFileSystem(), at_home(name))
    scheme = uri["scheme"].lower()
    if scheme == "file":
        if uri["authority"] not in ("", "localhost"):
            raise UsageError("a file URI cannot name another host", file=name, hint="write file:///path")
        return Location(fs.LocalFileSystem(), uri["path"])
    store, top = _connect(_HADOOP_SCHEMES.get(scheme, scheme), uri["authority"], _settings())
    return Location(store, top.rstrip("/") + uri["path"])


def _settings() -> tuple[object, ...]:
    """What a connection depends on besides its URI. A forked process cannot share its parent's."""
    return os.getpid(), *sorted(item for item in os.environ.items() if item[0].startswith(("AWS_", "GOOGLE_")))


@lru_cache(maxsize=16)
def _connect(scheme: str, authority: str, _: tuple[object, ...]) -> tuple[fs.FileSystem, str]:
    """Connections are kept, since making one may ask the store for a bucket's region."""
    import pyarrow as pa
    from pyarrow import fs

    try:
        store, top = fs.FileSystem.from_uri(f"{scheme}://{authority}/")
    except (pa.ArrowException, OSError, ImportError, ValueError) as error:
        raise UsageError(f"cannot open {scheme}://{authority}/: {error}") from None
    return store, top


def _as_arrow(filesystem: Any) -> fs.FileSystem:
    from pyarrow import fs

    if isinstance(filesystem, fs.FileSystem):
        return filesystem
    if not hasattr(filesystem, "_strip_protocol"):
        raise UsageError(f"filesystem must be one of pyarrow.fs or of fsspec, not {type(filesystem).__name__}")
    is_local = type(filesystem).__name__ == "LocalFileSystem"
    return fs.LocalFileSystem() if is_local else fs.PyFileSystem(fs.FSSpecHandler(filesystem))


def _in_filesystem(filesystem: fs.FileSystem, name: str, uri: re.Match[str] | None) -> Location:
    from pyarrow import fs

    if uri is not None:
        if filesystem.type_name == "local" and uri["scheme"].lower() != "file":
            raise UsageError("the filesystem is the local disk, but the path is a URI", file=name)
        # A bucket is the start of an object's path, but an HDFS host is no part of a file's.
        has_bucket = uri["scheme"].lower() not in ("file", "hdfs", "viewfs")
        name = uri["authority"].rpartition("@")[2] * has_bucket + uri["path"]
    while isinstance(filesystem, fs.SubTreeFileSystem):
        filesystem, name = filesystem.base_fs, filesystem.base_path + name.lstrip("/")
    return Location(filesystem, name)
