"""One block of JSON Lines, parsed: by the scanner in the kernels, or else by the standard parser.

The standard parser defines the results and words the errors. pyarrow's would rewrite times, and fails on a field
that appears late.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import pyarrow as pa

from stampmill import limits
from stampmill.compiler.budget import too_deep
from stampmill.errors import DataError, Error
from stampmill.io.formats import is_own_file
from stampmill.io.read.reader import RecordSource
from stampmill.io.read.text_blocks import not_text
from stampmill.ops.values import Type, checked_text
from stampmill.records import extension

_ONE_OBJECT_A_LINE = "give one whole object on each line, or one array of objects"
_DIGITS_THAT_FIT_64_BITS = 18


class Number(str):
    """A number as it was typed."""

    __slots__ = ()


class _Integer(Number):
    __slots__ = ()


_TYPES = {
    str: Type.TEXT,
    _Integer: Type.INT,
    Number: Type.DOUBLE,
    bool: Type.BOOL,
    list: Type.OBJECT,
    dict: Type.OBJECT,
}


def _integer(text: str) -> Number:
    return _Integer(text) if len(text) <= _DIGITS_THAT_FIT_64_BITS and text != "-0" else Number(text)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise DataError(f"the field {Counter(name for name, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return fields


DECODER = json.JSONDecoder(
    object_pairs_hook=_object,
    parse_int=_integer,
    parse_float=Number,
    parse_constant=lambda word: None if word == "NaN" else word,  # NaN is how Python writes a missing number
)


def parse_block(text: bytes, source: RecordSource, lines_before: int, wanted: dict[str, bool]) -> Scanned | Decoded:
    """`wanted` says for each field that will be read whether its strings keep their quotes."""
    if extension.has_extension():
        from stampmill_native.json_lines import NotPlain

        with suppress(NotPlain, UnicodeError, Error):
            return Scanned(text, source, lines_before, wanted)
    return Decoded(text, source, lines_before, wanted)


def _naming(source: RecordSource) -> Callable[[str], str]:
    """Spaces around a field's name are dropped, unless `write` made the file."""
    return checked_text if is_own_file(source.path) else lambda key: checked_text(key).strip()


class Scanned:
    """The kernel's reading. `Decoded` says what its methods give."""

    def __init__(self, text: bytes, source: RecordSource, lines_before: int, wanted: dict[str, bool]) -> None:
        from stampmill_native.json_lines import Scanner

        if not text.isascii():
            text.decode()  # the scanner takes UTF-8 on trust
        named, self._lines_before = _naming(source), lines_before
        self._scanner = Scanner(text, wanted, lambda key: named(json.loads(key.decode())), limits.NESTING)
        self.rows, self.last_line = self._scanner.rows, lines_before + self._scanner.line_count

    def lines(self) -> Sequence[int]:
        return [self._lines_before + line for line in self._scanner.lines()]

    def types(self) -> dict[str, set[Type]]:
        return {name: set(map(Type, names)) for name, names in self._scanner.types().items()}

    def column(self, name: str) -> pa.Array:
        return pa.Array.from_buffers(pa.string(), self.rows, list(map(pa.py_buffer, self._scanner.buffers(name))))


class Decoded:
    """The standard parser's reading, which also tells the type of each single value."""

    def __init__(self, text: bytes, source: RecordSource, lines_before: int, wanted: Mapping[str, bool]) -> None:
        self._source, self._wanted, self.last_line = source, wanted, lines_before
        self._lines: list[int] = []
        objects, named = [], _naming(source)
        try:
            for line in text.splitlines():
                self.last_line += 1
                if line.strip():
                    self._lines.append(self.last_line)
                    objects.append(self._record(line))
            if any(name != named(name) for name in set(chain.from_iterable(objects))):
                objects = [_object([(named(name), value) for name, value in each.items()]) for each in objects]
        except Error as error:
            raise error.but(file=source.at_line(self.last_line)) from None
        self._objects, self.rows = objects, len(objects)

    def lines(self) -> Sequence[int]:
        """The line of each row."""
        return self._lines

    def types(self) -> dict[str, set[Type]]:
        """Each field, in the order in which they appear, with the types that it holds."""
        found: dict[str, set[Type]] = {name: set() for name in chain.from_iterable(self._objects)}
        for name, cls in {(name, type(value)) for fields in self._objects for name, value in fields.items()}:
            if cls in _TYPES:
                found[name].add(_TYPES[cls])
        return found

    def type_at(self, row: int, name: str) -> Type:
        return _TYPES.get(type(self._objects[row].get(name)), Type.TEXT)

    def _record(self, line: bytes) -> dict[str, Any]:
        try:
            value = DECODER.decode(line.decode())
        except UnicodeError:
            raise not_text(self._source.encoding) from None
        except json.JSONDecodeError as error:
            if b"\0" in line:
                raise not_text(self._source.encoding) from None
            cause = f"the {self._source.unit} is not JSON: {error.msg.removesuffix(' at')} at character {error.colno}"
            raise DataError(cause, hint=_ONE_OBJECT_A_LINE) from None
        except RecursionError:
            raise too_deep("the JSON") from None
        if not isinstance(value, dict):
            raise DataError("the line is not a JSON object", hint=_ONE_OBJECT_A_LINE)
        return value

    def column(self, name: str) -> pa.Array:
        texts, is_mixed = [], self._wanted[name]
        for line, value in zip(self._lines, (fields.get(name) for fields in self._objects), strict=True):
            try:
                is_as_typed = isinstance(value, str) and not is_mixed
                texts.append(None if value is None else checked_text(value if is_as_typed else as_json(value)))
            except Error as error:
                raise error.but(file=self._source.at_line(line), column=name) from None
        return pa.array(texts, pa.string())


def as_json(value: Any, levels: int = limits.NESTING) -> str:
    """The text of what `DECODER` gave."""
    if levels < 0:
        raise too_deep("the JSON")
    if isinstance(value, list):
        return f"[{','.join(as_json(item, levels - 1) for item in value)}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{as_json(name)}:{as_json(item, levels - 1)}" for name, item in value.items()) + "}"
    return value if isinstance(value, Number) else json.dumps(value, ensure_ascii=False)
