"""Lists a folder or a bucket, and enters only the folders that lead to the paths that are asked about."""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from typing import Any

import pyarrow as pa
from pyarrow import compute

from stampmill.errors import DataError
from stampmill.io.stores.filesystems import is_uri, locate, shown_path

_STORE = re.compile(r"^(?P<store>(?:[A-Za-z][A-Za-z0-9+.-]+://[^/]*)?/?)")
_FEW_FOLDERS = 8  # up to this many are listed one by one


class Stores:
    """Where paths are looked up. `root` is the folder of relative paths, and stands for the bucket of URIs."""

    def __init__(self, root: str | None = None, filesystem: Any = None) -> None:
        self._root = None if root is None else root.rstrip("/") + "/"
        self._filesystem = filesystem
        self.example: str | None = None  # a path that exists near those asked about

    def entries_near(self, paths: pa.ChunkedArray) -> Iterator[pa.Array]:
        """Yields what exists at and in `paths`, spelt as they are. A folder's path ends in a slash."""
        distinct = compute.unique(paths)
        distinct = distinct.filter(compute.not_equal(distinct, ""))
        distinct = distinct.take(compute.sort_indices(distinct))
        stores = compute.extract_regex(distinct, _STORE.pattern).field("store")
        for store in compute.unique(stores).to_pylist():
            yield from self._in_store(store, distinct.filter(compute.equal(stores, store)).to_pylist())

    def everything(self) -> Iterator[pa.Array]:
        """Yields the files under the root, by their paths from it."""
        assert self._root is not None
        self._check_root()
        entries = self.names_in(self._root, is_recursive=True)
        yield pa.array(sorted(entry for entry in entries if not entry.endswith("/")), pa.string())

    def _in_store(self, store: str, wanted: list[str]) -> Iterator[pa.Array]:
        pairs = zip(*(path.rstrip("/").split("/")[:-1] for path in (wanted[0], wanted[-1])), strict=False)
        shared = "".join(f"{name}/" for name, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        place = folder = max(shared, store, key=len)
        if self._root is not None:
            self._check_root()
            # The paths may spell the root out themselves.
            if not folder.startswith(self._root) or (not _store_of(self._root) and self._exists(self._root * 2)):
                place = self._root + folder[len(store) :]
        entries: list[str] = []

        def take(inner: str, *, is_recursive: bool) -> list[str]:
            """The wanted paths call the top `folder`, and the filesystem calls it `place`."""
            names = self.names_in(place + inner[len(folder) :], is_recursive=is_recursive)
            entries.extend(found := [inner + name for name in names])
            return found

        if locate(place, self._filesystem).lists_whole_trees:
            take(folder, is_recursive=True)
        else:
            _descend(folder, sorted(f"{path.rstrip('/')}/" for path in wanted), take)
        with suppress(OSError):  # a role that is held to a prefix may not ask, and a bucket that refuses it is there
            if not entries and is_uri(place) and not locate(_store_of(place), self._filesystem).is_folder():
                raise DataError("there is no such bucket", file=shown_path(_store_of(place)))
        self.example = self.example or (place + entries[-1][len(folder) :] if entries else None)
        yield pa.array(entries, pa.string())

    def _exists(self, name: str) -> bool:
        with _reporting(name):
            return bool(locate(name, self._filesystem).is_folder())

    def _check_root(self) -> None:
        if self._root is not None and not self._exists(self._root):
            raise DataError("there is no such folder", file=shown_path(self._root))

    def names_in(self, folder: str, *, is_recursive: bool) -> list[str]:
        """The entries' paths from the folder. A folder's ends in a slash, and a broken link is left out."""
        location = locate(folder, self._filesystem)
        with _reporting(folder or "."):
            entries = location.entries(recursive=is_recursive)
        names = [path + "/" * is_folder for path, is_folder in entries.items()]
        start = (location / ".").path[:-1]
        return [name for name in names if os.path.exists(start + name)] if location.is_local else names


def _store_of(path: str) -> str:
    """`s3://bucket/`, `/`, or nothing for a relative path."""
    return str(_STORE.findall(path)[0])


@contextmanager
def _reporting(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, pa.ArrowException) as error:
        raise DataError(f"cannot list the folder: {error}", file=shown_path(name)) from None


def _descend(folder: str, wanted: list[str], take: Callable[..., list[str]]) -> bool:
    """Lists what is needed of a folder, and says whether that was most of it. Each of `wanted` ends in a slash."""

    def first_from(path: str) -> str:
        return wanted[min(bisect_left(wanted, path), len(wanted) - 1)]

    if first_from(folder) == folder:
        take(folder, is_recursive=True)
        return True
    inner = sorted(path for path in take(folder, is_recursive=False) if path.endswith("/"))
    if not (needed := [path for path in inner if first_from(path).startswith(path)]):
        return not inner
    # One recursive listing is far quicker than one for each folder, if little of it is wasted.
    is_dense = _descend(needed.pop(len(needed) // 2), wanted, take) and 2 * (len(needed) + 1) > len(inner)
    if is_dense and len(needed) > _FEW_FOLDERS:
        with suppress(DataError):  # the fault may be in a folder that is not needed
            take(folder, is_recursive=True)
            return True
    for path in needed:
        _descend(path, wanted, take)
    return is_dense
