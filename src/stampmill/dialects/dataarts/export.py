"""Finds the jobs and the scripts of an export: its zip, its folder, or one `.job` file."""

from __future__ import annotations

import os
import zipfile
import zlib
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from pathlib import Path, PurePosixPath

from stampmill import limits
from stampmill.dialects.common.sources import read_bytes
from stampmill.dialects.dataarts.documents import Entry, read_document
from stampmill.errors import Error, LimitError, Span, TemplateError, shown, suggest
from stampmill.jobs.model import check_parts

FileReaders = dict[str, Callable[[], bytes]]  # each file's name, and a way to its content
_LAYOUT = "an export holds jobs/NAME.job and scripts/NAME.script"


class Scripts:
    """An export's scripts. Each one's name is inside its file, so all are read when the first is needed."""

    def __init__(self, find: Callable[[], FileReaders], where: str) -> None:
        self._find = find
        self._where = where
        self._faults: list[Error] = []
        self.files_read: list[str] = []

    @cached_property
    def _by_name(self) -> dict[str, list[Entry]]:
        scripts: dict[str, list[Entry]] = {}
        for file, read in self._find().items():
            self.files_read.append(file)
            try:
                script = read_document(read(), file)
                scripts.setdefault(script.word("name") or Path(file).stem, []).append(script)
            except Error as error:  # it may be a script that no job needs
                self._faults.append(error)
        return scripts

    def find(self, name: str, span: Span) -> Entry:
        if name not in self._by_name:
            if self._faults:
                raise self._faults[0].but(trail=(f"while looking for the script {shown(name)}",))
            hint = suggest(name, self._by_name, _LAYOUT)
            raise TemplateError(f"there is no script {shown(name)} in {self._where}", span, hint=hint)
        first, *others = self._by_name[name]
        for other in others:
            if other.source("content").text != first.source("content").text:
                raise TemplateError(f"two scripts are named {shown(name)}: {first.file} and {other.file}", span)
        return first


class Export:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._is_zip = os.path.isfile(path) and (path.suffix.lower() == ".zip" or zipfile.is_zipfile(path))
        if self._is_zip:
            members = _unpack(path)
            self._jobs = _of_kind(members, ".job")
            self.scripts = Scripts(partial(_of_kind, members, ".script"), str(path))
        else:
            is_folder = os.path.isdir(path)
            jobs = path / "jobs" if os.path.isdir(path / "jobs") else path
            self._jobs = _on_disk(jobs, ".job") if is_folder else {str(path): partial(read_bytes, path)}
            folder = _scripts_folder(jobs if is_folder else path.parent)
            self.scripts = Scripts(partial(_on_disk, folder, ".script"), str(folder))
        if not self._jobs:
            raise TemplateError("there is no .job file in it", file=str(path), hint=_LAYOUT)
        check_parts(len(self._jobs), str(path))

    def jobs(self) -> Iterable[Entry]:
        return (read_document(read(), file) for file, read in self._jobs.items())

    @property
    def files_read(self) -> tuple[str, ...]:
        return (str(self._path),) if self._is_zip else (*self._jobs, *self.scripts.files_read)


def _is_of_kind(name: str, *suffixes: str) -> bool:
    """macOS adds a `._NAME` beside each file that it zips or copies."""
    return name.lower().endswith(suffixes) and not PurePosixPath(name.replace(os.sep, "/")).name.startswith("._")


def _of_kind(files: FileReaders, suffix: str) -> FileReaders:
    return {name: files[name] for name in sorted(files) if _is_of_kind(name, suffix)}


def _on_disk(folder: Path, suffix: str) -> FileReaders:
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return _of_kind({str(path): partial(read_bytes, path) for path in paths}, suffix)


def _scripts_folder(job_folder: Path) -> Path:
    """Looks for `scripts/` beside the nearest `jobs/` above the job, then inside and beside the job's folder."""
    whole = Path(os.path.abspath(job_folder))
    steps = [level + 1 for level, folder in enumerate([whole, *whole.parents]) if folder.name == "jobs"][:1]
    folders = [Path(os.path.normpath(job_folder.joinpath(*[".."] * up, "scripts"))) for up in [*steps, 0, 1]]
    return next((folder for folder in folders if os.path.isdir(folder)), folders[0])


def _unpack(path: Path) -> FileReaders:
    """The jobs and scripts of a zip, in memory. Its resources are never unpacked."""
    files: FileReaders = {}
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if _is_of_kind(member.filename, ".job", ".script")]
            if sum(member.file_size for member in members) > limits.SOURCE_BYTES:
                cause = f"the zip's jobs and scripts unpack to more than the limit of {limits.SOURCE_BYTES >> 20} MiB"
                raise LimitError(cause, file=str(path))
            for member in members:
                name = f"{path}/{member.filename}"
                if name in files:
                    raise TemplateError(f"the zip holds {shown(member.filename)} twice", file=str(path))
                # zipfile bounds what it unpacks for these two methods alone, whatever size the zip declares.
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.flag_bits & 1:
                    cause = "the zip is encrypted, or packed by another method than deflate"
                    raise TemplateError(cause, file=str(path), hint="unpack it, and give its folder")
                with archive.open(member) as file:
                    files[name] = partial(bytes, file.read(member.file_size + 1))
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError, OverflowError) as error:
        raise TemplateError(f"cannot read the zip: {error}", file=str(path)) from None
    return files
