"""Looks at the partitions that a write will touch, before it changes any of them."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache

from stampmill.errors import DataError, UsageError, warn
from stampmill.io.lake.appending import model_file
from stampmill.io.lake.journal import IfExists
from stampmill.io.lake.layout import HIDDEN_STARTS
from stampmill.io.lake.stores import Disk, Store
from stampmill.io.lake.transaction import SUCCESS, Transaction, folders_down_to
from stampmill.io.stores.filesystems import Location
from stampmill.io.write.destinations import InputFiles


class Survey:
    """`old_files` has the names that each partition will lose. `kept` are files that must not lie in a partition."""

    def __init__(
        self,
        store: Store,
        transaction: Transaction,
        if_exists: IfExists,
        suffix: str,
        kept: Sequence[tuple[str, Location]],
        inputs: InputFiles,
    ) -> None:
        self.old_files: dict[str, list[str]] = {}
        self.models: dict[str, str] = {}  # for each partition that is appended to, the old file to agree with
        self._store, self._transaction, self._inputs = store, transaction, inputs
        self._if_exists, self._suffix = if_exists, suffix
        self._passed: set[str] = set()  # the folders on the way to partitions
        self._survivors: list[str] = []
        self._model_below = cache(self._find_model_below)
        self._holders: dict[str, str] = {}  # every folder that has one of `kept` in or below it
        for description, location in kept:
            path = store.identity_of(location) or ""
            while (parent := posixpath.dirname(path)) != path:
                self._holders.setdefault(path := parent, description)

    def add(self, folders: Iterable[str]) -> None:
        fresh = [folder for folder in dict.fromkeys(folders) if folder not in self.old_files]
        if not fresh:
            return
        self.old_files.update(zip(fresh, self._store.each(self._look_at, fresh), strict=True))
        above = {each for parent in set(map(posixpath.dirname, fresh)) for each in folders_down_to(parent)}
        self._store.each(self._entries, sorted(above - self._passed))
        self._passed |= above
        for folder in fresh if self._if_exists == "append" else ():
            if folder not in self.models and (model := self._nearest_model(folder)):
                self.models[folder] = model

    def warn_of_survivors(self) -> None:
        if self._survivors:
            more = len(self._survivors) - 1
            what = repr(min(self._survivors)) + f" and {more:,} more" * bool(more)
            warn(f"replace deletes only a partition's own {self._suffix} files, so it left {what}")

    def _entries(self, folder: str) -> dict[str, bool]:
        entries = self._store.entries(folder)
        if folder and entries:
            self._transaction.refuse_other_writers(self._store, folder, entries)
        return entries

    def _look_at(self, folder: str) -> list[str]:
        store = self._store
        store.check_folder(folder)
        entries = self._entries(folder)
        may_exist = bool(entries) or isinstance(store, Disk)  # a file of rejects is not there yet
        if may_exist and self._holders and (held := self._holder(folder)):
            raise UsageError(f"{held} lies in this partition", file=store.shown(folder), hint="move it elsewhere")
        if entries.get(SUCCESS):
            raise DataError(f"{SUCCESS} is a folder here, but must be a file", file=store.shown(folder))
        visible = sorted(name for name in entries if not name.startswith(HIDDEN_STARTS))
        if self._if_exists == "error" and visible and self._has_data(folder, entries):
            hint = "give if_exists (--if-exists) as replace to write it anew, or as append to add to it"
            raise DataError("the partition already has data", file=store.shown(folder), hint=hint)
        if self._if_exists == "append" and (model := self._model_in(folder, entries)):
            self.models[folder] = model
        if self._if_exists != "replace":
            return []
        old = [name for name in visible if not entries[name] and name.endswith(self._suffix)]
        self._survivors += [store.shown(posixpath.join(folder, name)) for name in set(visible).difference(old)]
        for name in old if isinstance(store, Disk) else ():  # standard input has no path to compare
            with suppress(FileNotFoundError):
                self._inputs.refuse(os.lstat(f"{store.root}/{folder}/{name}"), store.shown(folder))
        return old

    def _model_in(self, folder: str, entries: dict[str, bool]) -> str | None:
        files = sorted(name for name in entries if not entries[name] and not name.startswith(HIDDEN_STARTS))
        name = model_file(files, self._suffix, self._store.shown(folder))
        return name and posixpath.join(folder, name)

    def _nearest_model(self, folder: str) -> str | None:
        """A new partition must agree with the old one that shares the most of its path."""
        names = folder.split("/")
        keys = tuple(name[: name.find("=") + 1] for name in names)
        depths = reversed(range(len(names) if folder else 0))
        return next(filter(None, (self._model_below("/".join(names[:n]), keys[n:]) for n in depths)), None)

    def _find_model_below(self, folder: str, keys: tuple[str, ...]) -> str | None:
        """`keys` has the `name=` of each level, if any. The last partition is the likeliest to have today's columns."""
        entries = self._store.entries(folder)
        if not keys:
            return self._model_in(folder, entries)
        names = [name for name in entries if entries[name] and not name.startswith(HIDDEN_STARTS)]
        alike = sorted((name for name in names if name[: name.find("=") + 1] == keys[0]), reverse=True)
        return next(filter(None, (self._model_below(posixpath.join(folder, name), keys[1:]) for name in alike)), None)

    def _holder(self, folder: str) -> str | None:
        return self._holders.get(self._store.identity(folder))

    def _has_data(self, folder: str, entries: dict[str, bool]) -> bool:
        """Readers look below a partition too, so a file in a folder of it counts."""
        return any(
            not is_folder or self._has_data(inner := posixpath.join(folder, name), self._store.entries(inner))
            for name, is_folder in entries.items()
            if not name.startswith(HIDDEN_STARTS)
        )
