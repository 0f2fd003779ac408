"""Reads JSON into values that know their file and line. The standard library checks it, but tells no places."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import islice

from stampmill import limits
from stampmill.compiler.budget import check_depth, too_deep
from stampmill.dialects.common.sources import check_name
from stampmill.errors import Error, LimitError, Source, Span, TemplateError, closest, shown
from stampmill.frozen import frozen
from stampmill.ops.values import checked_text
from stampmill.time import civil
from stampmill.time.moments import Moment, moment

_NAMES_COMPARED = 100
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}]|[^\s,:\[\]{}"]++')


@frozen(slots=True)
class JsonValue:
    """A number or a boolean is text, as it was written. The span has no excerpt, as its line may hold a password."""

    span: Span
    content: dict[str, JsonValue] | list[JsonValue] | Source | None

    def get(self, name: str) -> JsonValue | None:
        """A member of this object, unless it is absent or null."""
        found = self.members().get(name)
        return None if found is None or found.content is None else found

    def member(self, name: str) -> JsonValue:
        """A member that must be there."""
        if (found := self.get(name)) is None:
            alike = closest(name, (other for other in islice(self.members(), _NAMES_COMPARED) if other != name))
            hint = alike and f"is {shown(alike)} a misspelling of it?"
            raise TemplateError(f"the object has no {name!r}", self.span, hint=hint)
        return found

    def members(self) -> dict[str, JsonValue]:
        if not isinstance(self.content, dict):
            raise TemplateError("expected an object, in braces", self.span)
        return self.content

    def items(self) -> list[JsonValue]:
        """Some tools write an empty list as `{}`."""
        if not isinstance(self.content, list) and self.content != {}:
            raise TemplateError("expected a list, in square brackets", self.span)
        return self.content if isinstance(self.content, list) else []

    def text(self) -> Source:
        if not isinstance(self.content, Source):
            raise TemplateError("expected text, in double quotes", self.span)
        return self.content

    @property
    def file(self) -> str:
        return str(self.span.source.name)

    def given(self, name: str) -> JsonValue | None:
        """A member, unless it is absent, null or "". The methods below take all three for an empty value."""
        found = self.get(name)
        return None if found is None or (isinstance(found.content, Source) and not found.content.text) else found

    def source(self, name: str) -> Source:
        return found.text() if (found := self.given(name)) else self.span.source

    def word(self, name: str) -> str:
        return self.source(name).text.strip()

    def flag(self, name: str) -> bool:
        return self.word(name).lower() in ("true", "1")

    def child(self, name: str) -> JsonValue:
        return self.given(name) or JsonValue(self.span, {})

    def children(self, name: str) -> list[JsonValue]:
        return self.child(name).items()

    def required_word(self, name: str) -> str:
        if not self.word(name):
            raise self.error(name, "is missing")
        return self.word(name)

    def time(self, name: str) -> Moment:
        written = self.required_word(name)
        try:
            return moment(written)
        except Error:
            raise self.error(name, f"takes a time such as 2024-01-24T19:56:00+08, not {shown(written)}") from None

    def end_after(self, name: str) -> Moment | None:
        """The end of a schedule whose last run may be at this member's time."""
        last = self.time(name) if self.word(name) else None
        return last and Moment(min(last.instant + 1, civil.LAST_WALL), last.zone)

    def error(self, name: str, fault: str, hint: str | None = None) -> TemplateError:
        return TemplateError(f"{name} {fault}", self.child(name).span, hint=hint)

    def texts(self, name: str = "", first_index: int = 0) -> Iterator[tuple[str, Source]]:
        """Each text inside, named by `name` and the keys and indexes that lead to it."""
        name, content = check_name(name, self.span), self.content
        if isinstance(content, Source):
            yield name, content
        elif content:
            for key, inner in content.items() if isinstance(content, dict) else enumerate(content, first_index):
                yield from inner.texts(f"{name}.{key}", first_index)


def parse_json(source: Source) -> JsonValue:
    _check(source)
    document: list[JsonValue] = []
    opened: list[dict[str, JsonValue] | list[JsonValue]] = [document]
    name: str | None = None
    line, line_start, counted = 1, 0, 0
    for count, token in enumerate(_TOKEN.finditer(source.text)):
        if breaks := source.text.count("\n", counted, token.start()):
            line, line_start = line + breaks, source.text.rfind("\n", counted, token.start()) + 1
        counted = token.start()
        place = Source("", source.name, line, counted - line_start + 1)
        if count > limits.PIECES:
            raise LimitError(f"the JSON has more than the limit of {limits.PIECES:,} names and values", place.span())
        if token[0] in ("]", "}"):
            opened.pop()
            continue
        value, parent = JsonValue(place.span(), _content(token[0], place)), opened[-1]
        if isinstance(parent, list):
            parent.append(value)
        elif name is None:
            if (name := value.text().text) in parent:
                raise TemplateError(f"the object has {shown(name)} twice", value.span)
        else:
            parent[name], name = value, None
        if isinstance(value.content, dict | list):
            opened.append(value.content)
            check_depth(len(opened) - 1, "the JSON", value.span)
    return document[0]


def _check(source: Source) -> None:
    try:
        # Nothing is kept, so that a file of a million empty objects takes no memory.
        json.loads(source.text, parse_int=str, object_pairs_hook=bool)
    except json.JSONDecodeError as error:
        place = Source("", source.name, error.lineno, error.colno).span()
        raise TemplateError(f"the JSON is broken: {error.msg.removesuffix(' at')}", place) from None
    except RecursionError:
        raise too_deep("the JSON").but(file=source.name) from None


def _content(token: str, place: Source) -> dict[str, JsonValue] | list[JsonValue] | Source | None:
    if token in ("{", "[", "null"):
        return {} if token == "{" else [] if token == "[" else None
    is_quoted = token.startswith('"')
    try:
        text = checked_text(json.loads(token)) if is_quoted else token
    except Error as error:
        raise TemplateError(error.cause, place.span()) from None
    return Source(text, place.name, place.first_line, place.first_column + is_quoted, is_one_line=True)
