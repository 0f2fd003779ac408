"""The first pass over a script: pastes its includes in and takes its SETs out."""

from __future__ import annotations

from stampmill.dialects.common.scripts import DROPPED, Includes, Script, remove_dropped
from stampmill.dialects.tpt.assignments import SCRIPT, Assignments, chain
from stampmill.dialects.tpt.resolver import Resolver
from stampmill.dialects.tpt.tokens import ScriptCursor, Token, tokens_of
from stampmill.errors import TemplateError
from stampmill.ops.values import check_length


class Directives:
    def __init__(self, assignments: Assignments, includes: Includes) -> None:
        self.paths = Resolver(assignments, None)
        self._assignments = assignments
        self._includes = includes
        self._tokens: list[Token] = []
        self._gap: list[str] = []  # what precedes the next token that is kept
        self._size = 0

    def apply(self, script: Script) -> list[Token]:
        self._keep(self._read(script))
        return self._tokens

    def _read(self, script: Script) -> Token:
        """Applies the directives of one file, and gives its `end` token without keeping it."""
        self._size += len(script.text)
        check_length(self._size)
        cursor = ScriptCursor(tokens_of(script))
        while (token := cursor.peek()).kind != "end":
            if cursor.is_at_set():
                self._set(cursor)
            elif token.is_word("INCLUDE") and cursor.peek(1).kind in ("string", "quoted", "reference"):
                self._include(cursor)
            elif token.is_word("SET") and cursor.peek(1).text == "=" and self._starts_statement():
                raise token.error("the SET has no name", "write SET name = value;")
            else:
                self._keep(cursor.take())
        return token

    def _starts_statement(self) -> bool:
        return not self._tokens or self._tokens[-1].text in (";", "(")

    def _keep(self, token: Token) -> None:
        if (trail := self._includes.trail.steps) or self._gap:
            before, after = "x" * bool(self._tokens), "x" * bool(token.text)  # these stand for the tokens around
            gap = remove_dropped("".join([before, *self._gap, token.gap, after]))
            token = token._replace(gap=gap.removeprefix(before).removesuffix(after), trail=trail)
            self._gap.clear()
        self._tokens.append(token)

    def _set(self, cursor: ScriptCursor) -> None:
        self._gap += [cursor.take().gap, DROPPED]
        self._assignments.read(cursor, SCRIPT)
        after = cursor.peek()
        if not cursor.accept(";") and after.kind not in ("word", "end") and after.text != ")" and "\n" not in after.gap:
            raise after.error("expected ; after the value", "a SET gives one name one value")

    def _include(self, cursor: ScriptCursor) -> None:
        keyword = cursor.take()
        written = chain(cursor)
        span = keyword.source.span(keyword.start, written[-1].span.end)
        path = self.paths.chain(written)
        if path.kind in ("array", "unknown") or not path.content.is_const:
            hint = "give its variables a value in a source or an earlier SET; a column cannot choose a file"
            raise TemplateError("the path to include is not known at this point", span, hint=hint)
        cursor.accept(";")
        with self._includes.open_file(path.content.value, span) as script:
            # The file brings its own indentation, and the directive's line break ends its last line.
            unindented = keyword.gap.rstrip(" \t")
            self._gap.append(unindented if unindented.endswith("\n") else keyword.gap)
            end = self._read(script)
        separator = "\n" if "--" in end.gap else " "  # a comment must not swallow the rest of the directive's line
        self._gap += [end.gap.removesuffix("\n"), separator * (cursor.peek().gap[:1] not in ("\n", "\r")), DROPPED]
