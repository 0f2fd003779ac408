"""Finds the local copy of a file that a job names by its path on the cluster."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice, product
from pathlib import Path

from stampmill import limits
from stampmill.compiler import budget
from stampmill.errors import Span, TemplateError, shown, warn

_AUTHORITY = re.compile(r"[A-Za-z][\w+.-]*+://[^/]*+")
_LONGEST_SUFFIX = 64
_STEPS_OF_A_SEARCH = 300
_OWN_FILES = ("job.properties", "coordinator.xml", "bundle.xml")  # a folder with one of these is another application's

Segments = tuple[str, ...]
Group = Sequence[Path]  # folders of equal rank, so that a match in two of them is ambiguous


def _spell_out(written: str, default_name: str | None) -> list[Segments]:
    """Gives the files that a path may name: itself, and the default file in the folder of that name."""
    authority = _AUTHORITY.match(written)
    path = posixpath.normpath("/" + written[authority.end() if authority else 0 :])
    segments = tuple(segment for segment in path.split("/") if segment)
    # A path that names a file is no folder: a missing daily.xml must not be taken for the coordinator.xml at hand.
    in_folder = [(*segments, default_name)] if default_name and not path.endswith(".xml") else []
    return [segments] * bool(segments) + in_folder


class Locator:
    """Matches the longest ending of a path under `app`, or else in, below or above the job's folder.

    Most applications have a datasets.xml and a workflow.xml, so a file's name alone matches only if the path lies in
    the *home*, which is the cluster's folder of the job's own application.

    A renamed copy of a job still names the original's paths. Its own files are then read in place of the original's.
    """

    def __init__(self, entry: Path, app: Path | None) -> None:
        self._entry, self._folder, self._app = entry, entry.parent, app
        self._homes: set[Segments] = set()
        self._local_home = self._folder
        self._workflow_home: Segments | None = None  # the cluster's folder of the workflow that lies directly in `app`
        self._holders: dict[str, list[Path]] = {}
        self._stands_for: dict[str, Segments] = {}  # the first path on the cluster that each local file was taken for
        self._original_and_copy: tuple[Path, Path] | None = None

    @cached_property
    def _below(self) -> list[Path]:
        try:
            with os.scandir(self._folder) as entries:
                folders = (entry for entry in entries if not entry.name.startswith(".") and os.path.isdir(entry))
                found = [Path(entry) for entry in islice(folders, limits.SUBFOLDERS + 1)]
        except OSError:
            return []
        return sorted(found) if len(found) <= limits.SUBFOLDERS else []

    @cached_property
    def _above(self) -> list[Group]:
        return [[folder] for folder in _folders_above(self._folder)]

    def _below_with(self, name: str) -> list[Path]:
        if name not in self._holders:
            budget.spend(len(self._below))
            self._holders[name] = [folder for folder in self._below if os.path.exists(folder / name)]
        return self._holders[name]

    def find_application(self, written: str, span: Span, default_name: str) -> Path:
        """Finds the job's own application, whose folder becomes the home."""
        for file, found in self._matches(written, span, default_name, is_application=True):
            self._homes, self._local_home = {file[:-1]}, found.parent
            return self._take(file, found)
        raise self.not_found(written, span)

    def assume_home_near(self, workflow_path: str, span: Span) -> None:
        """A coordinator that is loaded directly has no path on the cluster, so its workflow's shows where it lies."""
        if not self._homes:
            folder = _spell_out(workflow_path, "workflow.xml")[-1][:-1]
            with suppress(TemplateError):  # the search shows whether the coordinator is a copy
                self.find(workflow_path, span, "workflow.xml")
            self._homes = {folder, folder[:-1]}

    def find(self, written: str, span: Span, default_name: str | None = None) -> Path | None:
        for file, found in self._matches(written, span, default_name, is_application=False):
            if not self._homes and found.parent == self._folder:
                self._homes = {file[:-1]}
            return self._take(file, found)
        return None

    def find_workflow(self, written: str, span: Span) -> Path | None:
        """`app` may be the folder of a coordinator's workflow, whatever its name. It stands for one such folder."""
        file = _spell_out(written, "workflow.xml")[-1]
        if self._app and self._workflow_home is None and os.path.isfile(self._app / file[-1]):
            self._workflow_home = file[:-1]
        return self.find(written, span, "workflow.xml")

    def find_sub_workflow(self, written: str, span: Span) -> Path | None:
        """A missing /apps/billing/wf is not the wf/workflow.xml that is already known to be /apps/shop/wf."""
        found = self.find(written, span, "workflow.xml")
        is_own = found and self._stands_for[os.path.realpath(found)] in _spell_out(written, "workflow.xml")
        return found if is_own else None

    def _take(self, file: Segments, found: Path) -> Path:
        self._stands_for.setdefault(os.path.realpath(found), file)
        return found

    def require(self, written: str, span: Span, default_name: str | None = None) -> Path:
        if found := self.find(written, span, default_name):
            return found
        raise self.not_found(written, span)

    def not_found(self, written: str, span: Span) -> TemplateError:
        places = f"under {self._app}, or " * bool(self._app) + f"in or near the folder {self._folder}"
        hint = "give the workflow's own folder, or one that holds the end of that path, as app (--app)"
        return TemplateError(f"no file {places} matches the end of {shown(written[-76:])}", span, hint=hint)

    def _matches(
        self, written: str, span: Span, default_name: str | None, *, is_application: bool
    ) -> Iterator[tuple[Segments, Path]]:
        """Yields each file on the cluster that has a local copy, with that copy, best first."""
        files = _spell_out(written, default_name)
        budget.spend(_STEPS_OF_A_SEARCH, span)
        for is_under_app in (True, False) if self._app else (False,):
            for length in range(min(_LONGEST_SUFFIX, max(map(len, files), default=0)), 0, -1):
                for file in files:
                    is_home = self._is_at_home(file) or (is_under_app and file[:-1] == self._workflow_home)
                    if length > len(file) or not (length > 1 or is_application or is_home):
                        continue
                    ending = file[-length:]
                    groups = [[self._app]] if self._app and is_under_app else self._groups(ending, is_application)
                    found = self._first(groups, ending, span)
                    if found and is_under_app:
                        yield file, found
                    elif found and (default_name or not self._is_namesake(file, found)):
                        yield file, self._prefer_copy(found)

    def _prefer_copy(self, found: Path) -> Path:
        if not self._homes and not self._original_and_copy:
            self._original_and_copy = self._find_original(found)
        if self._original_and_copy:
            original, copy = self._original_and_copy
            inner = Path(os.path.relpath(found, original))
            if ".." not in inner.parts and os.path.isfile(copy / inner):
                return copy / inner
        return found

    def _find_original(self, found: Path) -> tuple[Path, Path] | None:
        """Gives the widest pair of folders, one around `found` and one around the job, that each hold both files."""
        route = Path(os.path.relpath(found.parent, self._folder)).parts
        climb = route.count("..")
        copies = [Path(os.path.normpath(self._folder.joinpath(*route[:up]))) for up in reversed(range(climb))]
        for copy, original in product(copies, reversed(found.parents[: len(route) - climb])):
            budget.spend(1)
            own, entry = copy / found.relative_to(original), original / os.path.relpath(self._entry, copy)
            if os.path.isfile(own) and os.path.isfile(entry) and not own.samefile(found):
                cause = f"{copy} is taken for a copy of {original}, whose path it names, so its own files are read"
                warn(f"{cause}; app (--app) chooses others")
                return original, copy
        return None

    def _is_namesake(self, file: Segments, found: Path) -> bool:
        """Whether `found` is this application's own file, and `file` is the same one in an application beside it.

        In /apps/shop, conf/datasets.xml is /apps/shop/conf/datasets.xml, and so not /apps/billing/conf/datasets.xml.
        """
        inner = Path(os.path.relpath(found, self._local_home)).parts
        if ".." in inner or len(self._homes) != 1:
            return False
        [home] = self._homes
        own = (*home, *inner)
        if len(own) != len(file):
            return False
        differing = [place for place, pair in enumerate(zip(own, file, strict=True)) if pair[0] != pair[1]]
        if len(differing) != 1:
            return False
        # Only the application's own folders count. The names of those above them, such as the user's, often vary.
        ending = home[differing[0] :]
        return len(ending) <= 1 or Path(os.path.abspath(self._local_home)).parts[-len(ending) :] == ending

    def _is_at_home(self, file: Segments) -> bool:
        if len(file) == 1 or self._homes:
            return len(file) == 1 or file[:-1] in self._homes
        return file[-1] != self._entry.name

    def _groups(self, ending: Segments, is_application: bool) -> list[Group]:
        near: list[Group] = [[folder] for folder in dict.fromkeys([self._folder, self._local_home])]
        below = self._below_with(ending[0])
        if len(ending) > 1 or is_application:
            return [*near, below, *self._above]
        others = {folder for name in _OWN_FILES if name != ending[0] for folder in self._below_with(name)}
        return [*reversed(near), [folder for folder in below if folder not in others]]

    @staticmethod
    def _first(groups: Sequence[Group], ending: Segments, span: Span) -> Path | None:
        for group in groups:
            budget.spend(len(group), span)
            found = [path for folder in group if os.path.isfile(path := folder.joinpath(*ending))]
            if other := next((path for path in found if not path.samefile(found[0])), None):
                hint = "give the folder that holds the right one as app (--app)"
                raise TemplateError(f"the path matches both {found[0]} and {other}", span, hint=hint)
            if found:
                return found[0]
        return None


def _folders_above(folder: Path) -> list[Path]:
    """The folders above this one, nearest first, up to its repository's root or else to the working folder."""
    whole = Path(os.path.abspath(folder))
    line = [whole, *whole.parents]
    tops = [level for level, each in enumerate(line) if os.path.exists(each / ".git")]
    tops += [level for level, each in enumerate(line) if os.path.realpath(each) == os.getcwd()]
    return [Path(os.path.normpath(folder.joinpath(*[".."] * up))) for up in range(1, next(iter(tops), 0) + 1)]
