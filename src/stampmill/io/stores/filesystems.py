"""Finds a path or a URI in its filesystem, and lists it. Nothing else in the project lists a store."""

from __future__ import annotations

import io
import os
import posixpath
import re
import sys
from collections.abc import Callable, Container, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import lru_cache
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from stampmill.errors import DataError, UsageError
from stampmill.io.formats import STANDARD_STREAM
from stampmill.redaction import redacted

if TYPE_CHECKING:
    from pyarrow import fs

# A scheme has at least two letters, so that the Windows path C://data is not a URI.
_URI = re.compile(r"(?P<scheme>[A-Za-z][A-Za-z0-9+.-]+)://(?P<authority>[^/]*)(?P<path>.*)", re.DOTALL)
_HADOOP_SCHEMES = {"s3a": "s3", "s3n": "s3"}
_REMOTE_READ_BYTES = 1 << 20  # each read is a request
# A table's own log says which of its files count, so it is no plain folder.
_LOG_FOLDERS = {"_delta_log": "Delta", ".hoodie": "Hudi", "_spark_metadata": "Spark streaming"}
_ICEBERG_FOLDERS = ("metadata", "data")
TABLE_FOLDERS = (*_LOG_FOLDERS, "metadata")  # the root of a table has one of these


class Location(NamedTuple):
    """A file or a folder. On the local disk, `path` is one that `open` takes, and pyarrow is not loaded for it."""

    remote: fs.FileSystem | None
    path: str

    @property
    def is_local(self) -> bool:
        return self.remote is None

    @property
    def filesystem(self) -> fs.FileSystem:
        from pyarrow import fs

        return self.remote or fs.LocalFileSystem()

    @property
    def lists_whole_trees(self) -> bool:
        """Only a recursive listing of GCS shows the folders that have no marker (apache/arrow#35993)."""
        return self.remote is not None and self.remote.type_name == "gcs"

    @property
    def identity(self) -> str:
        """The kind of store and the path, in one spelling."""
        path = os.path.realpath(self.path).replace(os.sep, "/") if self.is_local else posixpath.normpath(self.path)
        return f"{self.filesystem.type_name}/{path.strip('/')}"

    def parents(self) -> Iterator[Location]:
        """The folders above, the nearest first."""
        path = self.path.rstrip("/")
        while (parent := os.path.dirname(path)) not in (path, ""):
            yield Location(self.remote, path := parent)

    def __truediv__(self, name: str) -> Location:
        return Location(self.remote, f"{self.path.rstrip('/')}/{name}" if self.path and name else self.path or name)

    def is_folder(self) -> bool | None:
        """Gives None if nothing has this name."""
        if self.remote is None:
            return os.path.isdir(self.path) if os.path.lexists(self.path) else None
        from pyarrow import fs

        _forget_listings(self.remote)
        try:
            type = self.remote.get_file_info(self.path.rstrip("/") or "/").type
        except OSError:
            # A role that may read `orders/*` may list that folder, but may not ask whether `orders` is a file.
            if self.entries():
                return True
            raise
        return None if type == fs.FileType.NotFound else bool(type == fs.FileType.Directory)

    def entries(self, *, recursive: bool = False, enters: Callable[[str], bool] = bool) -> dict[str, bool]:
        """The path of each entry from this folder on, and whether it is a folder too. An absent folder has none.

        A recursive listing of the disk leaves out what is in the folders whose names `enters` refuses.
        """
        if self.remote is None:
            return dict(_on_disk(self.path or ".", enters if recursive else None))
        found = _in_store(self.remote, self.path.rstrip("/"), recursive or self.lists_whole_trees)
        return found if recursive else {path: is_folder for path, is_folder in found.items() if "/" not in path}


def _on_disk(
    folder: str, enters: Callable[[str], bool] | None, above: tuple[str, ...] = ()
) -> Iterator[tuple[str, bool]]:
    """Lists a broken link as a file. pyarrow would drop it, and with it the rows of a disk that is not mounted."""
    try:
        with os.scandir(folder) as listing:
            entries = list(listing)
    except FileNotFoundError:
        return
    above = above or ((os.path.realpath(folder),) if enters else ())
    for entry in entries:
        yield entry.name, entry.is_dir()
        if enters and entry.is_dir() and enters(entry.name):
            real = os.path.realpath(entry) if entry.is_symlink() else os.path.join(above[-1], entry.name)
            if real not in above:  # a link may lead back up
                inner = _on_disk(real, enters, (*above, real))
                yield from ((f"{entry.name}/{path}", is_folder) for path, is_folder in inner)


def _in_store(filesystem: fs.FileSystem, folder: str, recursive: bool) -> dict[str, bool]:
    from pyarrow import fs

    _forget_listings(filesystem)
    found: dict[str, bool] = {}
    for entry in filesystem.get_file_info(fs.FileSelector(folder or "/", allow_not_found=True, recursive=recursive)):
        # Some of fsspec's filesystems put a slash before each path, and list a folder's own marker.
        if path := entry.path.lstrip("/")[len(folder.lstrip("/")) :].strip("/"):
            found[path] = entry.type == fs.FileType.Directory
        while (path := path.rpartition("/")[0]) and path not in found:  # a bucket's folders need no markers
            found[path] = True
    return found


def _forget_listings(filesystem: fs.FileSystem) -> None:
    """fsspec's filesystems keep what they have listed, and so would miss another client's files."""
    if inner := getattr(getattr(filesystem, "handler", None), "fs", None):
        inner.invalidate_cache()


def is_uri(name: str) -> bool:
    """Whether the name starts with a scheme, as `s3://bucket/key` does. This does not load pyarrow."""
    return _URI.match(name) is not None


def shown_path(path: str) -> str:
    """A path as messages show it, without any key that its URI holds."""
    return "standard input" if path == STANDARD_STREAM else redacted(path, cautious=False) if is_uri(path) else path


def at_home(name: str) -> str:
    """A template or a pattern is quoted, so the shell has not expanded its `~`."""
    return os.path.expanduser(name) if name.startswith("~/") else name


def locate(name: str, filesystem: Any = None) -> Location:
    """Finds where `name` is: in `filesystem` (pyarrow's or fsspec's), else in its URI's store, else on the local disk.

    A URI's path is taken as it is written. `%2F` is three characters of a folder's name, and `?` starts no options.
    """
    uri = _URI.match(name)
    if filesystem is not None:
        return _in_filesystem(_as_arrow(filesystem), name, uri)
    if uri is None:
        return Location(None, at_home(name))
    scheme = uri["scheme"].lower()
    if scheme == "file":
        if uri["authority"] not in ("", "localhost"):
            raise UsageError("a file URI cannot name another host", file=name, hint="write file:///path")
        return Location(None, uri["path"])
    store, top = _connect(_HADOOP_SCHEMES.get(scheme, scheme), uri["authority"], _settings())
    return Location(store, top.rstrip("/") + uri["path"])


def open_file(name: str) -> AbstractContextManager[IO[bytes]]:
    """Opens a path, a URI or `-` for reading."""
    if name == STANDARD_STREAM:
        if sys.stdin is None:
            raise DataError("it is closed")
        return nullcontext(sys.stdin.buffer)
    remote, path = locate(name)
    return open(path, "rb") if remote is None else io.BufferedReader(remote.open_input_file(path), _REMOTE_READ_BYTES)


def _settings() -> tuple[object, ...]:
    """What a connection depends on besides its URI. A forked process cannot share its parent's."""
    return os.getpid(), *sorted(item for item in os.environ.items() if item[0].startswith(("AWS_", "GOOGLE_")))


@lru_cache(maxsize=16)
def _connect(scheme: str, authority: str, _: tuple[object, ...]) -> tuple[fs.FileSystem, str]:
    """Connections are kept, since making one may ask the store for a bucket's region."""
    import pyarrow as pa
    from pyarrow import fs

    try:
        if scheme == "hdfs" and not authority:  # only this host makes libhdfs read core-site.xml (apache/arrow#42050)
            return fs.HadoopFileSystem("default", 0), ""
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
    return Location(None if filesystem.type_name == "local" else filesystem, name)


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
    folder = Location(None, os.path.realpath(folder.path)) if folder.is_local else folder
    for root in (folder, *folder.parents()):
        with suppress(OSError):  # a role's rights may end at any folder
            if format := table_format(root):
                return format, root
    return None
