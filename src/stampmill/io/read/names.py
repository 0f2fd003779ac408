"""Matches the names that a job asks for to the columns of a file, which people spell in many ways."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from stampmill.compiler.schema import Path
from stampmill.errors import DataError, suggest


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """Gives the same key to names that differ only in case, spaces, underscores or Unicode form."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", "").split()) or name


@dataclass(frozen=True)
class Projection:
    """The columns that can affect a job. Readers may leave the others out."""

    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    is_open: bool = False  # the templates may read any column, and its type may change how it is written
    kept: tuple[str, ...] = ()  # the columns that are copied to the output
    keeps_all: bool = False
    reads_types: bool = False  # a required or optional column's type may change how it is written
    paths: tuple[Path, ...] = ()  # the columns and the fields in use; the other fields of a struct may be left out
    defined: frozenset[str] = frozenset()  # optional names that have a value, so that a column of theirs is an error
    caseless: frozenset[str] = frozenset()  # names that their templates find in any letter case
    headers: Mapping[str, str] = field(default_factory=dict)  # for each name of --column, the file's own name

    @property
    def is_all(self) -> bool:
        return self.is_open or self.keeps_all

    def positions_in(self, names: Sequence[str]) -> list[int]:
        return [index for index, name in enumerate(names) if self.is_all or self.reads(name)]

    def reads(self, name: str) -> bool:
        return name_key(name) in map(name_key, self.required + self.optional)

    def is_kept(self, name: str) -> bool:
        return name_key(name) in map(name_key, self.kept)

    def in_file(self, in_folders: Sequence[str]) -> Projection:
        """What to ask of a file, by its own names. It need not have the columns that are `in_folders`."""

        def own(names: Sequence[str]) -> tuple[str, ...]:
            return tuple(dict.fromkeys(self.headers.get(name, name) for name in names))

        needed, keys = own([*self.required, *self.headers]), set(map(name_key, in_folders))
        required = tuple(name for name in needed if name_key(name) not in keys)
        optional = (*own(self.optional), *(name for name in needed if name not in required))
        return replace(
            self,
            required=required,
            optional=optional,
            kept=own(self.kept),
            headers={},
            paths=() if self.headers else self.paths,
        )

    def renamings(self, columns: Sequence[str]) -> dict[str, list[str]]:
        """For each of a file's columns that must change its name, the names to give it. There may be none or two."""
        given: dict[str, list[str]] = {}
        for name, header in self.headers.items():
            if (column := column_for(header, columns)) is None:
                raise DataError(f"there is no column {header!r} for --column", hint=suggest(header, columns))
            given.setdefault(column, []).append(name)
        for name in self.headers.keys() & set(columns) - given.keys():
            if self.keeps_all:
                hint = f"rename that one too, with --column 'NEW={name}'"
                raise DataError(f"--column would hide the file's own column {name!r}, which is to be kept", hint=hint)
            given[name] = []
        asked = dict.fromkeys((*self.required, *(name for name in self.optional if name not in self.defined)))
        for name in (name for name in asked if name not in self.headers):
            if name in self.caseless and name.casefold() in map(str.casefold, columns):
                continue
            if (column := column_for(name, columns)) and (name in self.required or column not in asked):
                given.setdefault(column, []).append(name)
        # A column that would answer to a defined name takes it, so that binding reports the clash.
        moved = {column_for(header, columns) for header in self.headers.values()}
        free = [column for column in columns if column not in moved]
        for name in sorted(self.defined - self.headers.keys()):
            if column := column_for(name, free):
                given[column] = [*given.get(column, [column] if column in asked else []), name]
        return {column: names for column, names in given.items() if names != [column]}


def column_for(name: str, columns: Sequence[str]) -> str | None:
    if name in columns:
        return name
    fitting = list(dict.fromkeys(column for column in columns if name_key(column) == name_key(name)))
    if len(fitting) > 1:
        cause = f"two columns answer to {name!r}: {fitting[0]!r} and {fitting[1]!r}"
        raise DataError(cause, hint="choose one with --column NAME=HEADER")
    return fitting[0] if fitting else None
