"""Finds the jobs and the scripts of an export: its zip, its folder, or one `.job` file."""

from __future__ import annotations

import os
import zipfile
import zlib
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from pathlib import Path, PurePosixPath

from stampmill import limits
from stampmill.dialects.common.json_tree import JsonValue, parse_json
from stampmill.dialects.common.sources import decode_source, read_bytes
from stampmill.errors import Error, LimitError, Span, TemplateError, shown, suggest
from stampmill.jobs.model import check_parts

FileReaders = dict[str, Callable[[], bytes]]  # each file's name, and a way to its content
_LAYOUT = "an export holds jobs/NAME.job and scripts/NAME.script"


class Export:
    def __init__(self, path: Path) -> None:
        self._is_zip = os.path.isfile(path) and (path.suffix.lower() == ".zip" or zipfile.is_zipfile(path))
        self._members, self._scripts_place = _unpack(path) if self._is_zip else {}, path
        if self._is_zip:
            self._jobs = _of_kind(self._members, ".job")
        elif os.path.isdir(path):
            folder = path / "jobs" if os.path.isdir(path / "jobs") else path
            self._jobs, self._scripts_place = _on_disk(folder, ".job"), _scripts_folder(folder)
        else:
            self._jobs, self._scripts_place = {str(path): partial(read_bytes, path)}, _scripts_folder(path.parent)
        if not self._jobs:
            raise TemplateError("there is no .job file in it", file=str(path), hint=_LAYOUT)
        check_parts(len(self._jobs), str(path))
        self.files_read = [str(path)] if self._is_zip else list(self._jobs)
        self._faults: list[Error] = []

    def jobs(self) -> Iterable[JsonValue]:
        return (parse_json(decode_source(read(), file)) for file, read in self._jobs.items())

    @cached_property
    def _scripts(self) -> dict[str, list[JsonValue]]:
        """Each script's name is inside its file, so all are read when the first is needed."""
        files = _of_kind(self._members, ".script") if self._is_zip else _on_disk(self._scripts_place, ".script")
        self.files_read += [] if self._is_zip else files
        scripts: dict[str, list[JsonValue]] = {}
        for file, read in files.items():
            try:
                script = parse_json(decode_source(read(), file))
                scripts.setdefault(script.word("name") or Path(file).stem, []).append(script)
            except Error as error:  # it may be a script that no job needs
                self._faults.append(error)
        return scripts

    def script(self, name: str, span: Span) -> JsonValue:
        if name not in self._scripts:
            if self._faults:
                raise self._faults[0].but(trail=(f"while looking for the script {shown(name)}",))
            hint = suggest(name, self._scripts, _LAYOUT)
            raise TemplateError(f"there is no script {shown(name)} in {self._scripts_place}", span, hint=hint)
        first, *others = self._scripts[name]
        for other in others:
            if other.source("content").text != first.source("content").text:
                raise TemplateError(f"two scripts are named {shown(name)}: {first.file} and {other.file}", span)
        return first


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
