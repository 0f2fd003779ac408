"""Tells a text's dialect from its syntax, and finds another dialect's syntax in it. All facts come from the records."""

from __future__ import annotations

from collections.abc import Sequence

from stampmill.compiler.diagnostics import Finding, Rule
from stampmill.compiler.parsed import Parsed
from stampmill.dialects.common.dialect import Dialect, Evidence, Mark
from stampmill.errors import Source, Span, TemplateError, either_of
from stampmill.redaction import blanked
from stampmill.time.patterns.strftime import DirectiveRun, find_directives

OTHER_SYNTAX = Rule("other-syntax")


class OtherSyntaxWarning(UserWarning):
    """A template has a placeholder that its dialect leaves as text."""


class Detector:
    def __init__(self, dialects: Sequence[Dialect]) -> None:
        self._default = next(dialect for dialect in dialects if dialect.is_default)
        marks = sorted((mark for dialect in dialects for mark in dialect.marks), key=lambda mark: mark.evidence)
        self._owners = {mark: [dialect for dialect in dialects if mark in dialect.marks] for mark in marks}

    def first_mark(self, text: str) -> tuple[Mark, tuple[int, int]] | None:
        """The strongest mark in the text, and where it first stands."""
        return next(((mark, stretch) for mark in self._owners for stretch in mark.find_all(text)), None)

    def detect(self, source: Source, default: Dialect | None = None) -> Dialect:
        """Refuses a text that may be in several dialects, or that would come back with its placeholders in it.

        `default` reads a text that has no mark of any dialect.
        """
        default = default or self._default
        keep = f"{default.name}, to keep the text as it is"
        if found := self.first_mark(source.text):
            mark, stretch = found
            span = source.span(*stretch)
            if mark.evidence is Evidence.SHARED:
                cause = f"the text has {span.text}, so its dialect must be named"
                raise TemplateError(cause, span, hint=f"give dialect (-d) {self._names(mark)}; or {keep}")
            if mark.evidence is Evidence.LOOKALIKE:
                cause = "the text has a placeholder that no dialect reads, which would stay as it is"
                raise TemplateError(cause, span, hint=f"{mark.fix}; or give dialect (-d) {keep}")
            return self._owners[mark][0]
        if run := find_directives(source.text):
            raise TemplateError(
                "the text has a strftime pattern outside any placeholder, where it would stay as it is",
                source.span(run.start, run.end),
                hint=f"write {either_of(self._date_examples(run))}; or give dialect (-d) {keep}",
            )
        return default

    def with_other_reading(self, error: TemplateError, source: Source, detected: Dialect) -> TemplateError:
        """Adds to the hint that the dialect was detected, if the text has the marks of another one too."""
        for mark in self._foreign_marks(detected):
            if mark.evidence is not Evidence.LOOKALIKE and any(mark.find_all(source.text)):
                other = f"the text was read as {detected.name}; if it is {self._names(mark)}, give that dialect (-d)"
                return error.but(hint=f"{error.hint} ({other})" if error.hint else other)
        return error

    def find_other_syntax(self, source: Source, parsed: Parsed, dialect: Dialect, *, is_named: bool) -> Finding | None:
        """A placeholder that `dialect` does not read as one.

        Whoever names a dialect and writes its placeholders is taken to mean the rest as literal text. With no dialect
        named, an f-string's placeholder among another's is refused, since it would be echoed.
        """
        if dialect.is_script:
            return None
        own = [(span.start, span.end) for span, _ in parsed.placeholders if span.source is source]
        rest = blanked(source.text, own)
        for mark in self._foreign_marks(dialect):
            if parsed.placeholders and mark.is_also_shell and not is_named:
                continue
            strays = ((start, end) for start, end in mark.find_all(source.text) if not rest[start:end].isspace())
            if (stray := next(strays, None)) is None:
                continue
            if is_named and parsed.placeholders:
                # `{x}` starts inside `@{x}@` and `${`, so it may be a placeholder only by accident.
                beside = blanked(source.text, [stray, *strays])
                if not own or any(beside[start] != " " for start, _ in own):
                    continue
            if mark.evidence is Evidence.WEAK and not is_named:
                raise self._mixed(source.span(*stray), mark, dialect)
            whose = "no dialect" if mark.fix else f"the dialect {self._names(mark)}"
            message = f"the text has a placeholder of {whose}, but is read as {dialect.name}"
            fix = mark.fix or f"write it in the syntax of {dialect.name}, or give the dialect (-d) that is meant"
            return Finding(OTHER_SYNTAX, message, source.span(*stray), fix)
        run = None if is_named else find_directives(rest)
        # After a quote or a plus it is likelier to be meant for SQL's date_format or the shell's date.
        if run and source.text.endswith(tuple("=/_-"), 0, run.start):
            message = "the text has a strftime pattern outside any placeholder, where it stays as it is"
            fix = f"put it in a placeholder, such as {dialect.date_example()}"
            return Finding(OTHER_SYNTAX, message, source.span(run.start, run.end), fix)
        return None

    def _mixed(self, stray: Span, mark: Mark, dialect: Dialect) -> TemplateError:
        cause = f"the text has placeholders of both {dialect.name} and {self._names(mark)}"
        hint = f"write them all in one syntax; or give dialect (-d) {dialect.name}, to keep these braces as text"
        return TemplateError(cause, stray, hint=hint)

    def _foreign_marks(self, dialect: Dialect) -> list[Mark]:
        return [mark for mark in self._owners if mark not in dialect.marks or mark.evidence is Evidence.LOOKALIKE]

    def _names(self, mark: Mark) -> str:
        return either_of([dialect.name for dialect in self._owners[mark]])

    def _date_examples(self, run: DirectiveRun) -> list[str]:
        """The run as a placeholder of each dialect that needs no naming, those with the plainest marks first."""
        told = (owners[0] for mark, owners in reversed(self._owners.items()) if mark.evidence is not Evidence.SHARED)
        return list(dict.fromkeys(filter(None, (dialect.date_example(run.items) for dialect in told))))
