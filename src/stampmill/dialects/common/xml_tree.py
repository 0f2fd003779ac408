"""Reads XML into elements whose text and attribute values know their file and line. Namespaces are dropped."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from xml.parsers import expat

from stampmill import limits
from stampmill.compiler.budget import check_depth
from stampmill.dialects.common.sources import read_bytes
from stampmill.errors import LimitError, Source, Span, TemplateError
from stampmill.time.reading import BLANKS

_TAG_NAME = re.compile(rb"<[^\s/>]++")
_ATTRIBUTE = re.compile(rb"""\s++[^\s=]++\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""")
_HINTS = {
    expat.errors.XML_ERROR_INVALID_TOKEN: "write & as &amp; and < as &lt;, and save the file as UTF-8",
    expat.errors.XML_ERROR_MISPLACED_XML_PI: "nothing may come before <?xml ...?>, not even a blank line",
}


@dataclass(eq=False, slots=True)
class Element:
    name: str
    span: Span  # its start tag, without the attributes
    attributes: dict[str, Source]
    text: Source  # all text directly inside it, untrimmed
    children: list[Element] = field(default_factory=list)

    def all(self, name: str) -> list[Element]:
        """The children of that name."""
        return [child for child in self.children if child.name == name]

    def first(self, name: str) -> Element | None:
        return next((child for child in self.children if child.name == name), None)

    def child(self, name: str) -> Element:
        """A child that must be there."""
        if (found := self.first(name)) is None:
            raise TemplateError(f"<{self.name}> has no <{name}>", self.span)
        return found

    def attribute(self, name: str) -> Source:
        """An attribute that must be there."""
        if name not in self.attributes:
            raise TemplateError(f"<{self.name}> has no attribute {name!r}", self.span)
        return self.attributes[name]


def trimmed(source: Source) -> Source:
    """Strips the white space from both ends, and keeps track of the text's place in the file."""
    text = source.text.strip(BLANKS)
    start = source.span(source.text.find(text))
    return replace(source, text=text, first_line=start.line, first_column=start.column)


def read_xml(path: Path, span: Span | None = None) -> Element:
    """A file's root element, read in the encoding that it declares. `span` is the place that names the file."""
    return parse_xml(read_bytes(path, span), str(path))


def parse_xml(data: bytes, name: str) -> Element:
    return _Reader(data, name).root()


class _Reader:
    def __init__(self, data: bytes, name: str) -> None:
        self._data = data
        self._name = name
        self._count = 0
        self._document = Element("", Source("").span(), {}, Source(""))
        self._open: list[tuple[Element, list[str]]] = [(self._document, [])]
        self._parser = parser = expat.ParserCreate()
        parser.StartDoctypeDeclHandler = self._doctype
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._characters

    def root(self) -> Element:
        try:
            self._parser.Parse(self._data, True)
        except expat.ExpatError as error:
            # No excerpt: the line may hold a password.
            place = Source("", self._name, error.lineno, error.offset + 1).span()
            reason = expat.ErrorString(error.code)
            raise TemplateError(f"the XML is broken: {reason}", place, hint=self._hint(reason)) from None
        except (LookupError, ValueError):
            cause = "the XML declares an encoding that cannot be read"
            raise TemplateError(cause, file=self._name, hint="save it as UTF-8, and declare that") from None
        return self._document.children[0]

    def _hint(self, reason: str) -> str | None:
        unclosed = self._open[-1][0]
        if unclosed.name and reason in (expat.errors.XML_ERROR_TAG_MISMATCH, expat.errors.XML_ERROR_NO_ELEMENTS):
            return f"<{unclosed.name}> of line {unclosed.span.line} is still open"
        return _HINTS.get(reason)

    def _here(self, text: str) -> Source:
        return Source(text, self._name, self._parser.CurrentLineNumber, self._parser.CurrentColumnNumber + 1)

    def _doctype(self, *_: object) -> None:
        raise TemplateError("XML with a DOCTYPE is refused", self._here("").span(), hint="remove the DOCTYPE")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag = self._here(f"<{name}>")
        check_depth(len(self._open), "the XML", tag.span())
        self._count += 1 + len(attributes)
        if self._count > limits.PIECES:
            cause = f"the XML has more than the limit of {limits.PIECES:,} elements and attributes"
            raise LimitError(cause, tag.span())
        element = Element(name.rpartition(":")[2], tag.span(), self._locate_attributes(attributes, tag), self._here(""))
        self._open[-1][0].children.append(element)
        self._open.append((element, []))

    def _locate_attributes(self, attributes: dict[str, str], tag: Source) -> dict[str, Source]:
        """expat gives only the tag's place, so each value's is found in the bytes."""
        placed = {}
        line, column, counted = tag.first_line, tag.first_column, self._parser.CurrentByteIndex
        match = _TAG_NAME.match(self._data, counted)
        for name, value in attributes.items():
            if match := match and _ATTRIBUTE.match(self._data, match.end()):
                start = match.start(match.lastindex or 0)
                passed = self._data[counted:start].decode(errors="replace")
                line += passed.count("\n")
                column = len(passed) - passed.rfind("\n") if "\n" in passed else column + len(passed)
                counted = start
            if name.partition(":")[0] != "xmlns":
                placed[name.rpartition(":")[2]] = Source(value, self._name, line, column)
        return placed

    def _characters(self, text: str) -> None:
        element, texts = self._open[-1]
        if not texts:
            element.text = self._here("")
        texts.append(text)

    def _end(self, _: str) -> None:
        element, texts = self._open.pop()
        element.text = Source("".join(texts), self._name, element.text.first_line, element.text.first_column)
