"""A set of expected paths, which notes what a listing says of each. The Python class is the twin of the kernel.

Paths are compared without their scheme and port, and by their bucket or host only if both name one.
"""

from __future__ import annotations

import re
from enum import IntFlag
from typing import cast

import pyarrow as pa
from pyarrow import compute

from stampmill.engine import EngineName
from stampmill.io.read.discovery import UNFINISHED_ENDS

_PATH = re.compile(rb"(?:[A-Za-z0-9]{2,}://(?P<host>[^/:]*)[^/]*)?(?:\.?/)*(?P<key>.*)", re.DOTALL)
_NO_DATA_ENDS = (*UNFINISHED_ENDS, ".crc")
_SUCCESS = "/_SUCCESS$"
# A name that starts with `_` or `.` is unfinished work, unless it is `name=value`. `_SUCCESS` is taken out beforehand.
_UNFINISHED = rf"/(?:_|\.[^/=])[^/=]*(?:/|$)|(?:{'|'.join(map(re.escape, _NO_DATA_ENDS))})$"


class Found(IntFlag):
    FILE = 1
    HOLDS_FILE = 2
    FOLDER = 4  # it is a folder, though perhaps with no finished file
    UNSURE_STORE = 8  # it is expected in two buckets, and the listing does not say which it shows


def path_set(arrays: list[pa.Array], engine: EngineName) -> PathSet:
    """`arrays` are of the type string, with no nulls."""
    if engine == "python":
        return PathSet(arrays)
    from stampmill_native import listings

    return cast(PathSet, listings.PathSet(arrays, tuple(map(str.encode, _NO_DATA_ENDS)), pa.allocate_buffer))


def are_unfinished(paths: pa.Array, outline: str) -> pa.Array:
    """Whether each path is no finished file's. What a template's `outline` spells out does not count against it."""
    paths = compute.binary_join_element_wise("", paths, "/")
    for part in re.findall(r"/[_.][^/\0]*", f"/{outline}") + [end for end in _NO_DATA_ENDS if outline.endswith(end)]:
        paths = compute.replace_substring(paths, part, "/x")
    return compute.match_substring_regex(compute.replace_substring_regex(paths, _SUCCESS, ""), _UNFINISHED)


def _split(path: bytes) -> tuple[bytes, bytes, bool]:
    """The host, the key, and whether the path is a folder's."""
    parts = _PATH.fullmatch(path)
    assert parts is not None
    return parts["host"] or b"", parts["key"].rstrip(b"/"), parts["key"].endswith(b"/")


class PathSet:
    def __init__(self, arrays: list[pa.Array]) -> None:
        self._expected = [_split(path) for array in arrays for path in array.view(pa.binary()).to_pylist()]
        self._found: dict[bytes, dict[bytes, int]] = {}
        for host, key, _ in self._expected:
            self._found.setdefault(key, {})[host] = 0

    def look_up(self, array: pa.Array) -> None:
        """Takes listed paths. That of a folder ends in a slash."""
        for host, key, is_folder in map(_split, array.view(pa.binary()).to_pylist()):
            self._note(host, key, Found.FOLDER if is_folder else Found.FILE)
            folder = key
            while folder := folder.rpartition(b"/")[0]:
                rest = key[len(folder) :].decode(errors="replace")
                is_unfinished = re.search(_UNFINISHED, re.sub(_SUCCESS, "", rest))
                self._note(host, folder, Found.FOLDER if is_folder or is_unfinished else Found.HOLDS_FILE)

    def _note(self, host: bytes, key: bytes, what: Found) -> None:
        if key and (by_host := self._found.get(key)):
            hosts = [other for other in by_host if other == host or not other or not host]
            for other in hosts:
                by_host[other] |= what
            for other in [other for other in hosts if other][1:]:
                by_host[other] |= Found.UNSURE_STORE

    def flags(self) -> pa.Buffer:
        """A byte of `Found` for each expected path."""
        return pa.py_buffer(bytes(self._found[key][host] for host, key, _ in self._expected))
