"""What the lake holds before a write changes it: its schema, and the files in and around each partition."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple
from urllib.parse import quote, unquote

from stampmill import limits
from stampmill.errors import DataError, UsageError
from stampmill.io.formats import is_hidden, is_own_file
from stampmill.io.lake.files import FileSchema, common_schema, format_of_file, schema_of
from stampmill.io.lake.journal import IfExists, is_plain_name
from stampmill.io.lake.layout import DATA_FILE, HIDDEN_STARTS
from stampmill.io.lake.stores import Disk, Store
from stampmill.io.lake.transaction import SUCCESS, Transaction, folders_down_to
from stampmill.io.stores.filesystems import Location, table_format
from stampmill.io.write.destinations import InputFiles

_WIDEST = "_stampmill.columns-1,"  # a marker that names the file which last gave the lake more columns
_HIVE_FILE = re.compile(r"\d+_\d|part-")
_KEYS_AT_END = re.compile(r"[^/.]/([^/=]+=[^/]*(?:/[^/=]+=[^/]*)*)\Z")
_LAYOUT_HINT = "write with the template that the lake was written with, or to a new folder"


class _Folder(NamedTuple):
    """A partition may have thousands of files, so they are set apart once and then seldom gone through."""

    files: list[str]  # those that readers see
    others: dict[str, bool]  # each with whether it is a folder

    @classmethod
    def of(cls, entries: dict[str, bool]) -> _Folder:
        files = [name for name, is_folder in entries.items() if not is_folder and name[0] not in HIDDEN_STARTS]
        return cls(files, {name: entries[name] for name in entries.keys() - files})


class Contents:
    """`old_files` has the names that each partition will lose. No partition may hold a file of `kept`.

    With no `transaction`, the folders are only looked at, and other writers are not waited for.
    """

    def __init__(
        self,
        store: Store,
        transaction: Transaction | None,
        if_exists: IfExists,
        format: str,
        kept: Mapping[str, Location],
    ) -> None:
        self.old_files: dict[str, list[str]] = {}
        self._store, self._transaction, self._if_exists, self._format = store, transaction, if_exists, format
        self._listings: dict[str, _Folder] = {}
        self._passed: set[str] = set()  # the folders on the way to partitions
        self._inputs = InputFiles(file.path for file in kept.values() if file.is_local)
        self._holders = {folder: name for name, file in kept.items() for folder in folders_down_to(file.identity)}
        self._not_data = {file.identity for file in kept.values() if format_of_file(file.path) != format}
        self._widest = [name for name in self.listing("").others if name.startswith(_WIDEST)]
        # A root such as `lake/day=1`, which a variable gives, is a partition of the whole `lake` to every reader.
        self._whole: Contents | None = None
        self._root_keys = keys[1] if (keys := _KEYS_AT_END.search(store.name)) else ""
        above = next(islice(store.parents(), self._root_keys.count("/"), None), None) if keys else None
        with suppress(OSError):  # a role's rights may end at the root
            if above and transaction:
                self._whole = Contents(above, None, if_exists, format, kept)
                self._whole.look_above([self._root_keys])

    def listing(self, folder: str) -> _Folder:
        """Each folder is listed once, when no writer is at work in it."""
        if folder not in self._listings:
            listing = _Folder.of(self._store.entries(folder))
            if folder and self._transaction and self._transaction.waited_for_others(folder, listing.others):
                listing = _Folder.of(self._store.entries(folder))
            self._listings[folder] = listing
        return self._listings[folder]

    def _files(self, folder: str) -> list[str]:
        return self.listing(folder).files

    def _folders(self, folder: str) -> list[str]:
        return [name for name, is_folder in self.listing(folder).others.items() if is_folder and not is_hidden(name)]

    def schema(self, folders: Sequence[str]) -> FileSchema | None:
        """The columns of the newest file in each of these partitions, or else in the nearest of their neighbours."""
        for folder in folders:
            self._store.check_folder(folder)
        own = sorted(filter(None, self._store.each(self._newest, folders)), key=_age, reverse=True)
        found = self._store.each(self._schema_of, own)
        if not any(found) and (neighbour := next(self._neighbours(folders[0]), None)):
            found = [self._schema_of(neighbour)]
        elif not own and self._whole:
            with suppress(OSError):  # the lock does not cover the folders beside the root
                return self._whole.schema([self._in_whole(folders[0])])
        common = common_schema([*filter(None, found)])
        for path in filter(self._store.exists, self._widest_files()) if common else ():
            widest = self._schema_of(path)
            if common and widest and widest.leaves.keys() > common.leaves.keys() and not widest.conflict_with(common):
                common = widest
        return common

    def _in_whole(self, folder: str) -> str:
        return f"{self._root_keys}/{folder}".rstrip("/")

    def _schema_of(self, path: str) -> FileSchema | None:
        return schema_of(self._store, path, self._format)

    def _widest_files(self) -> list[str]:
        paths = (f"{unquote(name.removeprefix(_WIDEST))}.{self._format}" for name in self._widest)
        return [path for path in paths if all(map(is_plain_name, path.split("/")))]

    def markers(self, new_file: str, has_grown: bool, is_overwritten: bool) -> tuple[list[str], list[str]]:
        """The markers to add and to delete, so that later writes to any partition find all the lake's columns."""
        split = map(posixpath.split, self._widest_files())
        is_replaced = any(name in self.old_files.get(folder, ()) for folder, name in split)
        if is_overwritten or not (has_grown or is_replaced):
            return [], self._widest * is_overwritten
        name = _WIDEST + quote(new_file.removesuffix(f".{self._format}"), safe="")
        return [name] * (len(name) <= limits.FOLDER_NAME_BYTES), self._widest

    def _newest(self, folder: str) -> str | None:
        """Raises if the partition is in another format."""
        files, suffix = self._files(folder), f".{self._format}"
        if (last := max(files, default="")).endswith(suffix) and is_own_file(last):
            return posixpath.join(folder, last)
        if same := [name for name in files if name.endswith(suffix)]:
            return posixpath.join(folder, max(same, key=_age))
        for name in filter(_is_data, files):
            cause = f"readers would miss or refuse {suffix} files beside this one"
            hint = f"give format (--format) as {other}" if (other := format_of_file(name)) else "write to a new folder"
            raise DataError(cause, file=self._store.shown(posixpath.join(folder, name)), hint=hint)
        return None

    def _neighbours(self, folder: str) -> Iterator[str]:
        """Those that share the most of the path come first, and among them the last, which is likely the newest."""
        names = folder.split("/")
        for depth in reversed(range(len(names) if folder else 0)):
            yield from self._newest_below("/".join(names[:depth]), names[depth:], names[depth])

    def _newest_below(self, folder: str, like: list[str], passed: str = "") -> Iterator[str]:
        if not like:
            yield from filter(None, [self._newest(folder)])
        for name in sorted(self._folders(folder), reverse=True) if like else ():
            if name != passed and _key(name) == _key(like[0]):
                yield from self._newest_below(posixpath.join(folder, name), like[1:])

    def add(self, folders: Iterable[str]) -> None:
        """Refuses whatever would leave old rows beside the new ones in these partitions."""
        fresh = [folder for folder in dict.fromkeys(folders) if folder not in self.old_files]
        self.old_files.update(zip(fresh, self._store.each(self._look_at, fresh), strict=True))
        self.look_above(fresh)
        new = {(_above_keys(folder), *_keys(folder)): folder for folder in fresh if not self._files(folder)}
        for folder in new.values():
            self._refuse_other_keys(folder)

    def look_above(self, folders: Iterable[str]) -> None:
        on_the_way = {posixpath.dirname(each) for folder in folders for each in folders_down_to(folder)}
        self._store.each(self._refuse_data_above, sorted(on_the_way - self._passed))
        self._passed |= on_the_way
        for folder in self._passed & self.old_files.keys():
            raise DataError("this partition would hold another", file=self._store.shown(folder))

    def _refuse_data_above(self, folder: str) -> None:
        self._refuse_table(folder)
        for path in (posixpath.join(folder, name) for name in filter(_is_data, self._files(folder))):
            if (self._store.location / path).identity not in self._not_data:
                cause = "this file lies above the partitions, so readers would find its rows beside the new ones"
                raise DataError(cause, file=self._store.shown(path), hint=_LAYOUT_HINT)

    def _refuse_other_keys(self, folder: str) -> None:
        """A new partition must have the `name=value` folders of the first file that a reader would find beside it."""
        above = _above_keys(folder)
        paths = self._files_below(above, list(filter(_key, self._folders(above))) if "=" in folder else [])
        if (path := next(filter(_is_data, paths), None)) and _keys(posixpath.dirname(path)) != _keys(folder):
            cause = f"this file's folders are not laid out as {folder} is, so readers would find two layouts"
            raise DataError(cause, file=self._store.shown(path), hint=_LAYOUT_HINT)
        with suppress(OSError):
            if self._whole:
                self._whole._refuse_other_keys(self._in_whole(folder))

    def _look_at(self, folder: str) -> list[str]:
        store = self._store
        store.check_folder(folder)
        files, others = self.listing(folder)
        may_exist = bool(files or others) or isinstance(store, Disk)  # a file of rejects is not there yet
        if may_exist and self._holders and (held := self._holders.get((store.location / folder).identity)):
            raise UsageError(f"{held} lies in this partition", file=store.shown(folder), hint="move it elsewhere")
        if not (files or others):
            return []
        self._refuse_table(folder)
        if others.get(SUCCESS):
            raise DataError(f"{SUCCESS} is a folder here, but must be a file", file=store.shown(folder))
        if path := next(self._files_below(folder, self._folders(folder)), None):
            cause = "this file lies below a partition, so its rows would stay beside the new ones"
            raise DataError(cause, file=store.shown(path), hint=_LAYOUT_HINT)
        if self._if_exists == "append":
            self._newest(folder)
        elif self._if_exists == "error" and not (self._transaction and self._transaction.stopped):  # it may be ours
            self.refuse_data([folder])
        return self._replaced(folder) if self._if_exists == "replace" else []

    def refuse_data(self, folders: Iterable[str]) -> None:
        for folder in filter(self._files, folders):
            hint = "give if_exists (--if-exists) as replace to write it anew, or as append to add to it"
            raise DataError("the partition already has data", file=self._store.shown(folder), hint=hint)

    def _replaced(self, folder: str) -> list[str]:
        store, names = self._store, sorted(self._files(folder))
        for name in names:
            path = posixpath.join(folder, name)
            if not name.endswith(f".{self._format}"):
                cause = f"replace deletes only .{self._format} files, so this one would stay beside the new ones"
                hint = f"give format (--format) as {other}" if (other := format_of_file(name)) else "move it elsewhere"
                raise DataError(cause, file=store.shown(path), hint=hint)
            if isinstance(store, Disk):  # standard input has no path to compare
                with suppress(FileNotFoundError):
                    self._inputs.refuse(os.lstat(store.full(path)), store.shown(folder))
        for path in self._hidden_data(folder):
            cause = "replace does not delete hidden files, but DuckDB's **/* would read this one beside the new ones"
            raise DataError(cause, file=store.shown(path), hint="delete it, or move it elsewhere")
        return names

    def _hidden_data(self, folder: str) -> Iterator[str]:
        for name in (name for name in self.listing(folder).others if not name.startswith("_stampmill")):
            place = self._store.location / posixpath.join(folder, name)
            inner = place.entries(recursive=True) if self.listing(folder).others[name] else ()
            paths = (name, *(f"{name}/{path}" for path in inner))
            yield from (posixpath.join(folder, path) for path in paths if path.endswith(f".{self._format}"))

    def _refuse_table(self, folder: str) -> None:
        if format := table_format(self._store.location / folder, self.listing(folder).others):
            raise not_plain(format, self._store.shown(folder))

    def _files_below(self, folder: str, inner: Collection[str]) -> Iterator[str]:
        for path in (posixpath.join(folder, name) for name in inner):
            yield from (f"{path}/{name}" for name in self._files(path))
            yield from self._files_below(path, self._folders(path))


def not_plain(format: str, root: str) -> UsageError:
    cause = f"this {format} table keeps a log of its files, which write would not add to"
    return UsageError(cause, file=root, hint="write to a plain folder, or use the table's own writer")


def _key(name: str) -> str:
    return name[: name.find("=") + 1]


def _keys(folder: str) -> list[str]:
    return list(map(_key, folder.split("/")))


def _above_keys(folder: str) -> str:
    """The folder that holds the first `name=value` of the path, or the root if it has none."""
    return posixpath.dirname(folder[: folder.find("=") + 1])


def _is_data(path: str) -> bool:
    """Hive's files have no suffix."""
    return bool(DATA_FILE.search(path) or _HIVE_FILE.match(posixpath.basename(path)))


def _age(path: str) -> tuple[bool, str]:
    return is_own_file(path), posixpath.basename(path)
