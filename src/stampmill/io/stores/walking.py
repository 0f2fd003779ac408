"""Lists a folder or a bucket, and enters only the folders that lead to the paths that are asked about."""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from collections.abc import Iterator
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
            if not self._is_under_root(folder):
                place = self._root + folder[len(store) :]
        walk = _Walk(self, wanted, folder, place)
        if locate(place, self._filesystem).lists_whole_trees:
            walk.take("", is_recursive=True)
        else:
            walk.visit("")
        if not walk.has_listed:
            if is_uri(place):
                self._check_bucket(_store_of(place))
            self.example = self.example or self._nearest_entry(place)
        self.example = self.example or walk.example
        yield pa.array(walk.entries, pa.string())

    def _is_under_root(self, folder: str) -> bool:
        """Whether the paths spell the root out themselves."""
        assert self._root is not None
        if not folder.startswith(self._root):
            return False
        return bool(_store_of(self._root)) or not self._exists(self._root + self._root)

    def _nearest_entry(self, folder: str) -> str | None:
        while len(folder) > len(self._root or _store_of(folder)):
            folder = folder[: folder.rstrip("/").rfind("/") + 1]
            try:
                if entries := self.names_in(folder, is_recursive=False):
                    return folder + min(entries)
            except DataError:  # the answer does not need this folder
                break
        return None

    def _exists(self, name: str) -> bool:
        with _reporting(name):
            return bool(locate(name, self._filesystem).is_folder())

    def _check_root(self) -> None:
        if self._root is not None and not self._exists(self._root):
            raise DataError("there is no such folder", file=shown_path(self._root))

    def _check_bucket(self, bucket: str) -> None:
        with suppress(OSError):  # a role that is held to a prefix may not ask, and a bucket that refuses it is there
            if not locate(bucket, self._filesystem).is_folder():
                raise DataError("there is no such bucket", file=shown_path(bucket))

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
    found = _STORE.match(path)
    assert found is not None
    return found[0]


@contextmanager
def _reporting(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, pa.ArrowException) as error:
        raise DataError(f"cannot list the folder: {error}", file=shown_path(name)) from None


class _Walk:
    """One descent from a folder. The wanted paths call it `spelling`, and the filesystem calls it `place`."""

    def __init__(self, stores: Stores, wanted: list[str], spelling: str, place: str) -> None:
        self._stores, self._wanted, self._spelling, self._place = stores, wanted, spelling, place
        self.entries: list[str] = []
        self.has_listed = False
        self.example: str | None = None

    def visit(self, folder: str) -> bool:
        """Lists what is needed of a folder, and says whether that was most of it."""
        if self._is_wanted(folder):
            self.take(folder, is_recursive=True)
            return True
        names = self.take(folder, is_recursive=False)
        inner = sorted(folder + name for name in names if name.endswith("/"))
        needed = [each for each in inner if self._is_wanted(each) or self._leads_on(each)]
        if not needed:
            return not inner
        # One recursive listing is far quicker than one for each folder, if little of it is wasted.
        is_dense = self.visit(needed.pop(len(needed) // 2)) and 2 * (len(needed) + 1) > len(inner)
        if not (is_dense and len(needed) > _FEW_FOLDERS and self._take_all(folder)):
            for each in needed:
                self.visit(each)
        return is_dense

    def _take_all(self, folder: str) -> bool:
        try:
            self.take(folder, is_recursive=True)
        except DataError:  # the fault may be in a folder that is not needed
            return False
        return True

    def take(self, folder: str, *, is_recursive: bool) -> list[str]:
        names = self._stores.names_in(self._place + folder, is_recursive=is_recursive)
        self.entries += map((self._spelling + folder).__add__, names)
        if names:
            self.has_listed, self.example = True, self._place + folder + min(names)
        return names

    def _is_wanted(self, folder: str) -> bool:
        path = self._spelling + folder
        return bool(folder) and (self._first_from(path[:-1]) == path[:-1] or self._first_from(path) == path)

    def _leads_on(self, folder: str) -> bool:
        return self._first_from(self._spelling + folder).startswith(self._spelling + folder)

    def _first_from(self, path: str) -> str:
        index = bisect_left(self._wanted, path)
        return self._wanted[index] if index < len(self._wanted) else ""
