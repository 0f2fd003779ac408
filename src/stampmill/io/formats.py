"""File formats, by name and by suffix."""

from __future__ import annotations

import io
import os
import re
from typing import Any, NamedTuple

from stampmill.errors import UsageError, either_of

STANDARD_STREAM = "-"
RECORD_FORMATS = ("csv", "tsv", "jsonl", "parquet", "arrow", "arrows")
INPUT_FORMATS = (*RECORD_FORMATS, "xlsx")
OUTPUT_FORMATS = ("lines", "table", *RECORD_FORMATS)
BINARY_FORMATS = ("parquet", "arrow", "arrows")
# Text would pass for the formats of these suffixes.
FOREIGN_SUFFIXES = (".xlsx", ".xls", ".ods", ".orc", ".avro", ".zip", ".zst", ".bz2", ".xz")
DELIMITERS = {"csv": ",", "tsv": "\t"}
_BY_SUFFIX = {f".{name}": name for name in RECORD_FORMATS} | {
    ".tab": "tsv",
    ".ndjson": "jsonl",
    ".pq": "parquet",
    ".parq": "parquet",
    ".feather": "arrow",
    ".ipc": "arrow",
}
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_OWN_NAME = re.compile(r"part-(\d{8}T\d{6}-\w+)-\d+\.\w+(\.gz)?")


class Format(NamedTuple):
    name: str
    is_gzipped: bool = False


def suffix_of(path: str) -> str:
    """Gives the suffix in lower case. For a gzipped file, it is the one before `.gz`."""
    return os.path.splitext(path.lower().removesuffix(".gz"))[1]


def write_of(path: str) -> str | None:
    """If the file has a name that `write` gives, the part of it that the files of one write share."""
    name = _OWN_NAME.fullmatch(os.path.basename(path))
    return name[1] if name else None


def is_own_file(path: str) -> bool:
    return write_of(path) is not None


def is_hidden(name: str) -> bool:
    """Readers pass over markers and checksums, but `_name=value` is a partition."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def named_by_suffix(path: str) -> str | None:
    return _BY_SUFFIX.get(suffix_of(path))


def input_named_by_suffix(path: str) -> str | None:
    return "xlsx" if suffix_of(path) in (".xlsx", ".xlsm") else named_by_suffix(path)


def format_of(path: str, name: str) -> Format:
    """`name` is a format's, perhaps with `.gz`."""
    return Format(name.removesuffix(".gz"), name.endswith(".gz") or path.lower().endswith(".gz"))


def of_records(path: str, given: str | None, assumed: str | None = None) -> Format:
    """`assumed` is for a file whose name tells no format."""
    assumed = assumed or ("jsonl" if suffix_of(path) == ".json" else "csv")
    return format_of(path, given or input_named_by_suffix(path) or assumed)


def checked_layout(name: str, value: Any) -> Any:
    """The value of an option that says how a file of records is laid out."""
    choices = {"records_format": INPUT_FORMATS, "totals_row": ("skip", "keep")}.get(name)
    if choices and value.removesuffix(".gz") not in choices:
        raise UsageError(f"it must be {either_of(choices)}")
    if name == "skip_rows" and value < 0:
        raise UsageError("it must not be below 0")
    if name == "delimiter":
        value = "\t" if value in ("tab", r"\t") else value
        if len(value) != 1 or not value.isascii() or value in '"\r\n\0':
            raise UsageError("it must be one ASCII character other than a quote or a line end, or the word tab")
    if name == "encoding":
        try:
            io.TextIOWrapper(io.BytesIO(), value)
        except (LookupError, ValueError):
            raise UsageError(f"{value!r} is not an encoding; some are cp1252, utf-16 and gb18030") from None
    return value
