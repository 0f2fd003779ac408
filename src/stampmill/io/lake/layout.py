"""What a template says of a lake: its fixed root, the folder for each text, and the columns that folders hold."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace
from urllib.parse import unquote

import pyarrow as pa

from stampmill import limits
from stampmill.compiler import build, segments
from stampmill.compiler.guard import EscapeMode
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.tree import Node
from stampmill.errors import DataError, LimitError, TemplateError
from stampmill.io.formats import HIVE_NULL
from stampmill.io.lake.journal import is_plain_name
from stampmill.io.stores.filesystems import is_uri
from stampmill.ops.table import Op
from stampmill.records.columns import readable

# pyarrow, Spark and Hive pass over such files and folders, so a value that starts one is encoded.
ENCODED_STARTS = {"_": "%5F", ".": "%2E"}
HIDDEN_STARTS = tuple(ENCODED_STARTS)
_OWN_STARTS = ("_stampmill", "_SUCCESS")
PLACEHOLDER = "\0"
DATA_FILE = re.compile(r"(?i)\.(?:parquet|parq|pq|[ct]sv|jsonl?|ndjson|orc|avro|arrows?|feather|gz|zst|snappy|bz2)\Z")
_KEY_AND_VALUE = re.compile("/([^/=]+)=([^/]*)")


def outline_of(parts: list[segments.Segment]) -> str:
    """The template's text, with PLACEHOLDER for each part that varies."""
    return "".join(part.text if isinstance(part, segments.TextSegment) else PLACEHOLDER for part in parts)


class Layout:
    """`root` is the last folder that the author wrote in full before the first placeholder."""

    def __init__(self, parsed: Parsed, escape: EscapeMode) -> None:
        if parsed.is_masked:
            hint = "keep keys in the environment, or give show_secrets (--show-secrets)"
            raise TemplateError("the path has a secret in it, which would be masked", hint=hint)
        parts = segments.split(parsed.tree)
        outline = outline_of(parts)
        fixed, placeholder, _ = outline.partition(PLACEHOLDER)
        self.root = (fixed.rpartition("/")[0] if placeholder else fixed).rstrip("/")
        below_scheme = self.root.partition(":")[2] if is_uri(fixed) else self.root
        if not any(map(is_plain_name, below_scheme.split("/"))):
            hint = "start it with the folder that is to hold all the partitions, such as lake/"
            raise TemplateError("the template has no fixed first folder", hint=hint)
        if suffix := DATA_FILE.search(outline):
            hint = "end it with a folder: write names the files itself, and format (--format) gives their suffix"
            raise TemplateError(f"the template ends in {suffix[0]}, as the name of a file does", hint=hint)
        names = outline.split("/")
        self.outline = outline.removeprefix(self.root).strip("/")
        self.keys = {key.casefold() for key, _ in _KEY_AND_VALUE.findall("/" + outline)}  # of `name=value` folders
        self._escapes = escape == "path"
        self._authored = tuple(name.partition(PLACEHOLDER)[0] for name in names if name.startswith(HIDDEN_STARTS))
        self._ignores_case = parsed.ignore_case
        self.spelt = set(_spelt_columns(parts, outline))  # the names in the folders `name={name}`

    def folder_of(self, text: str) -> str:
        """The folder below the root."""
        rest = text.removeprefix(self.root)
        names = [name for name in rest.split("/") if name not in ("", ".")]
        if not text.startswith(self.root) or rest[:1] not in ("", "/") or not all(map(is_plain_name, names)):
            raise DataError(f"the path leaves the folder {self.root!r}, or is not a folder's name", value=text)
        names = [self._visible(name, text) if name.startswith(HIDDEN_STARTS) else name for name in names]
        folder = "/".join(names)
        if any(len(name.encode()) > limits.FOLDER_NAME_BYTES for name in names):
            cause = f"a folder's name is longer than the limit of {limits.FOLDER_NAME_BYTES} bytes"
            raise LimitError(cause, value=text)
        if len(f"{self.root}/{folder}".encode()) > limits.PARTITION_PATH_BYTES:
            raise LimitError(f"the path is longer than the limit of {limits.PARTITION_PATH_BYTES} bytes", value=text)
        return folder

    def _visible(self, name: str, text: str) -> str:
        if name.startswith(self._authored) and not name.startswith(_OWN_STARTS):
            return name
        if self._escapes:
            return ENCODED_STARTS[name[0]] + name[1:]
        cause = f"readers would pass over a folder whose name starts with {name[0]!r}"
        raise DataError(cause, value=text, hint="give escape='path' (--escape path), which encodes that character")

    def is_spelt_out(self, column: str) -> bool:
        """Whether the template has the folder `name={name}` for this column."""
        if self._ignores_case:
            return column.casefold() in map(str.casefold, self.spelt)
        return column in self.spelt

    def with_null_folders(self, text: Node) -> Node:
        """The template with Hive's name for a null under each `name={name}`."""
        if text.op in (Op.CONCAT, Op.GUARDED):
            return replace(text, args=tuple(map(self.with_null_folders, text.args)))
        match segments.split(text):
            case [segments.VariableSegment() as variable] if variable.name in self.spelt:
                return build.select(build.is_null(variable.node, cells_too=True), build.const(HIVE_NULL), text)
        return text

    def columns_held(self, folder: str, rows: pa.RecordBatch) -> list[str]:
        """The columns of a partition that another `name=value` folder holds, such as `year={at:%Y}`.

        A reader takes the folder's value in place of the column's, or fails, so the two must agree.
        """
        if "=" not in folder and "=" not in self.root:
            return []
        keys = {key.casefold(): unquote(value) for key, value in _KEY_AND_VALUE.findall(f"/{self.root}/{folder}")}
        held = [name for name in rows.schema.names if name.casefold() in keys]
        for name in (name for name in held if not self.is_spelt_out(name)):
            value = keys[name.casefold()]
            for cell in readable(rows.column(name), name).unique().cast(pa.string()).to_pylist():
                if not _is_same(cell, value):
                    cause = f"the folder {name}={value} would hide this value of the column from readers"
                    hint = "give the folder a name that no column has"
                    raise DataError(cause, file=f"{self.root}/{folder}", column=name, value=cell, hint=hint)
        return held


def _spelt_columns(parts: list[segments.Segment], outline: str) -> list[str]:
    placeholders = [part for part in parts if not isinstance(part, segments.TextSegment)]
    texts = f"{outline}/".split(PLACEHOLDER)
    return [
        part.name
        for part, before, after in zip(placeholders, texts, texts[1:], strict=False)
        if isinstance(part, segments.VariableSegment) and before.endswith(f"/{part.name}=") and after.startswith("/")
    ]


def _is_same(cell: str | None, value: str) -> bool:
    """The folder `month=03` holds the number 3. It does not hold the text `003`, whose zeros would be lost."""
    with suppress(ValueError):
        return (HIVE_NULL if cell is None else cell) == value or cell == str(int(value))
    return False
