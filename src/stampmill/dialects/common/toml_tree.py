"""Reads TOML into values that know their file and line. The standard library parses it, but tells no places."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from stampmill import limits
from stampmill.errors import LimitError, Source, Span, TemplateError, shown, suggest
from stampmill.frozen import frozen

_STRING = r""""(?:[^"\\\n]++|\\.)*+"|'[^'\n]*+'"""
_LONG_STRING = r'"""(?:[^"\\]++|\\.|"(?!""))*+"{3,5}' + r"|'''(?:[^']++|'(?!''))*+'{3,5}"
_PART = re.compile(rf"[\w-]++|{_STRING}")
_KEY = rf"(?:{_PART.pattern})(?:[ \t]*+\.[ \t]*+(?:{_PART.pattern}))*+"
_TOKEN = re.compile(
    rf"#[^\n]*+|{_LONG_STRING}|^[ \t]*+\[[ \t]*+(?P<header>{_KEY})[ \t]*+\]|(?P<key>{_KEY})[ \t]*+=[ \t]*+|{_KEY}"
    r"|(?P<opens>[\[{])|(?P<closes>[\]}])",
    re.DOTALL | re.MULTILINE,
)
_OPENING_QUOTES = re.compile(r"""(?:(?P<long>'''|\"\"\")\n?|['"])?""")
_KINDS = {str: "text in quotes", dict: "a table", int: "a whole number", bool: "true or false"}


@frozen()
class TomlValue:
    """A key with its value. The span has no excerpt, as its line may hold a password."""

    name: str
    content: Any  # that of a table is a dict of TomlValues
    span: Span  # of the key
    place: Source  # where the value's text starts

    def of_type(self, kind: type) -> Any:
        if type(self.content) is not kind:
            raise TemplateError(f"{self.name} must be {_KINDS[kind]}", self.span)
        return self.content

    def members(self, known: Collection[str] | None = None) -> dict[str, TomlValue]:
        members: dict[str, TomlValue] = self.of_type(dict)
        for name, member in members.items():
            if known is not None and name not in known:
                cause = f"unknown key {shown(name)}" + f" in {self.name}" * bool(self.name)
                raise TemplateError(cause, member.span, hint=suggest(name, known, f"use one of {', '.join(known)}"))
        return members

    def source(self) -> Source:
        return replace(self.place, text=self.of_type(str))

    def texts(self) -> list[str]:
        """One text, or a list of them."""
        texts = self.content if isinstance(self.content, list) else [self.content]
        if not all(isinstance(text, str) for text in texts):
            raise TemplateError(f"{self.name} must be text in quotes, or a list of such", self.span)
        return texts

    def plain(self) -> Any:
        is_table = isinstance(self.content, dict)
        return {name: member.plain() for name, member in self.content.items()} if is_table else self.content


def parse_toml(source: Source) -> TomlValue:
    keys = list(_keys(source))  # first, since the parser is slow to fail on what is nested too deeply
    try:
        document = tomllib.loads(source.text)
    except ValueError as error:
        raise TemplateError(f"the TOML is broken: {error}", file=source.name) from None
    places: dict[tuple[str, ...], tuple[Span, Source]] = {}
    for parts, *place in keys:
        path = tuple(next(iter(tomllib.loads(f"{part}=0"))) if part[0] in "'\"" else part for part in parts)
        for length in range(1, len(path) + 1):
            places.setdefault(path[:length], (place[0], place[1]))

    def placed(path: tuple[str, ...], content: Any) -> TomlValue:
        if isinstance(content, dict):
            content = {name: placed((*path, name), member) for name, member in content.items()}
        start = Source("", source.name)
        return TomlValue(path[-1] if path else "", content, *places.get(path, (start.span(), start)))

    return placed((), document)


def _keys(source: Source) -> Iterator[tuple[Any, ...]]:
    """Each key's parts as they are written, from the top of the document, with its place and that of its value."""
    text, line, line_start, counted = source.text, 1, 0, 0
    path: list[str] = []
    opened = [path]  # the path of the last header, then that of each open bracket
    for token in _TOKEN.finditer(text):
        if breaks := text.count("\n", counted, token.start()):
            line, line_start = line + breaks, text.rfind("\n", counted, token.start()) + 1
        counted = token.start()
        key = Source("", source.name, line, counted - line_start + 1).span()
        if token["opens"]:
            opened.append(path)
        elif token["closes"] and len(opened) > 1:
            path = opened.pop()
        elif token["key"] or (token["header"] and len(opened) == 1):
            path = (opened[-1] if token["key"] else []) + _PART.findall(token["key"] or token["header"])
            opened = [path] if token["header"] else opened
            quotes = _OPENING_QUOTES.match(text, token.end())
            assert quotes is not None
            start = (line + 1, 1) if quotes[0].endswith("\n") else (line, quotes.end() - line_start + 1)
            yield path, key, Source("", source.name, *start, is_one_line=not quotes["long"])
        if max(len(opened), len(path)) > limits.NESTING:
            raise LimitError(f"the TOML nests deeper than the limit of {limits.NESTING}", key)
