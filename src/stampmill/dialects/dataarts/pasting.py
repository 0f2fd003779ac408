"""A text with its `${name}` parameters and its simple variables put in."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator

from stampmill.compiler import build
from stampmill.compiler.diagnostics import Finding, Rule
from stampmill.compiler.tree import Node
from stampmill.dialects.common.expression import SLOT
from stampmill.dialects.common.pasting import PastedText
from stampmill.dialects.common.scope import Expansion, Scope
from stampmill.dialects.dataarts import simple_variables
from stampmill.errors import Source, Span, TemplateError

SPACED_PARAMETER = Rule("spaced-parameter")
PARAMETER = re.compile(r"\$\{([\w.-]++)\}")
_UNCLOSED = re.compile(r"""\$\{[\w.-]++(?=['"]|[^{}\n]*+(?:\n|\Z))""")
_PASTED = re.compile(f"{PARAMETER.pattern}|{simple_variables.OPENING_REGEX}")
_SPACED_PARAMETER = re.compile(r"\$\{(?=[ \t]|[\w.-]++[ \t])[ \t]*+([\w.-]++)[ \t]*+\}")
_IN_A_STRING = re.compile(r"""#\{(?:\$\{[\w.-]++\}|[^'"}]|"[^"]*+"|'[^']*+')*+(?:"[^"]*+|'[^']*+)""")
_LONGEST_LEAD = 1000


class Pasted(PastedText[Expansion]):
    """A constant is put in as text. A value that varies by row leaves a slot, and so is never read as code."""

    def __init__(self, source: Source, value_of: Callable[[Span], Expansion], scope: Scope) -> None:
        """`value_of` reads a parameter or a simple variable."""
        build.check_pieces(source.text.count("#{") + source.text.count("${"), source.span(0, 0))
        if unclosed := _UNCLOSED.search(source.text):
            raise TemplateError("the parameter is never closed", source.span(*unclosed.span()), hint="end it with }")
        self._scope = scope
        spans = (source.span(*match.span()) for match in _PASTED.finditer(source.text))
        values = ((span, value_of(span)) for span in spans)
        super().__init__(source, ((span, value, self._text_of(value, span)) for span, value in values))
        self._slots = [paste for paste in self.pastes if self.text.startswith(SLOT, paste.start, paste.end)]

    def _text_of(self, value: Expansion, span: Span) -> str:
        is_known = value.text.is_const and value.text.value is not None and not self._scope.is_opaque(value)
        return str(value.text.value) if is_known and not self._must_be_traced(value.text, span) else SLOT

    def _must_be_traced(self, text: Node, span: Span) -> bool:
        """In an expression's string, a slot means the same as the text, and lets the guard see a blank variable."""
        if not build.has_blank(text):
            return False
        start = self.source.text.rfind("#{", max(0, span.start - _LONGEST_LEAD), span.start)
        return start >= 0 and bool(_IN_A_STRING.fullmatch(self.source.text, start, span.start))

    def slots(self, position: int, count: int) -> list[Node]:
        first = bisect_left(self._slots, position, key=lambda slot: slot.start)
        return [slot.value.text for slot in self._slots[first : first + count]]

    def next_expression(self, position: int) -> int:
        """Finds the next `#{` that is not inside a pasted value. Without one, it gives the length of the text."""
        while (position := self.text.find("#{", position)) >= 0:
            if self.locate(position, position + 2).text == "#{":
                return position
            paste = self.last_paste_from(position + 1)
            position = max(position + 1, paste.end if paste else 0)
        return len(self.text)


def find_false_macros(source: Source) -> Iterator[Finding]:
    """Reports text that looks like a macro but is not one, once for each kind."""
    yield from simple_variables.find_dataworks_names(source)
    if found := _SPACED_PARAMETER.search(source.text):
        message = "with a space inside its braces this is no parameter, and is left as it is"
        yield Finding(SPACED_PARAMETER, message, source.span(*found.span()), "remove the spaces")
