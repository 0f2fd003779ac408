"""Literal text that does not belong in the output: a broken macro, strftime's directives, or a colon in a path."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from stampmill import dialects
from stampmill.checks.outline import Outline
from stampmill.compiler.diagnostics import Finding, Rule
from stampmill.compiler.segments import DateSegment, Segment, TextSegment
from stampmill.dialects.common.detection import OTHER_SYNTAX
from stampmill.errors import Span, shown
from stampmill.time.patterns import JAVA, FieldKind, Offset, narrowed
from stampmill.time.patterns.java import Java
from stampmill.time.patterns.strftime import find_directives

UNEXPANDED_MACRO = Rule("unexpanded-macro")
STRFTIME_IN_JAVA = Rule("strftime-in-java")
COLON_IN_PATH = Rule("colon-in-path")  # Hadoop takes what stands before the colon for a scheme

_MACRO = re.compile(r"[@$#]?\{ *+(?:dateformat|timestamp)\(")
_FIELD, _UNKNOWN = "\ue000", "\ue001"
# The branches of a choice follow one another in the sketch, so a scheme after an unknown stretch starts a new word.
_WORD = re.compile(rf"""(?:(?!{_UNKNOWN}\w{{1,20}}+:/)[^\s'"`,;()|])++""")
_PATH = re.compile(
    rf"(?:[\w.-]*+=)?{_UNKNOWN}*+(?:(?P<scheme>(?:s?web)?hdfs|viewfs|obs|s3a):(?://[^/]*+)?|<[^<>/]++>)?(?=/(?!/))",
    re.IGNORECASE,
)
_OF_A_TIME = re.compile(f"(?<={_FIELD}):(?=[{_FIELD}0-9])|(?<=[0-9]):(?={_FIELD})")
_ANY = re.compile(":")
# What a plan leaves as written, such as ${wf:id()}, is replaced before the path is used.
_LEFT_AS_WRITTEN = re.compile(r"""[$#]\{(?:[^{}'"]++|'[^']{0,200}+'|"[^"]{0,200}+")*+\}""")


def is_left_to_a_finder(diagnostic: Finding, dialect: str) -> bool:
    """Whether `find_unexpanded_macros` reports the same fault, with a more exact fix."""
    span = diagnostic.span
    if diagnostic.rule != OTHER_SYNTAX or span is None or not dialects.named(dialect).date_form:
        return False
    return bool(_MACRO.match(span.source.text, span.start))


def find_unexpanded_macros(template: Outline) -> Iterator[Finding]:
    dialect = template.parsed.dialect
    example = dialects.named(dialect).date_example()
    literals = (
        segment.text for segment in template.segments.items if isinstance(segment, TextSegment) and not segment.format
    )
    if example and (found := next(filter(None, map(_MACRO.search, literals)), None)):
        message = f"{shown(found[0])} starts no macro of the dialect {dialect}, so it stays in the text"
        yield Finding(UNEXPANDED_MACRO, message, mend=f"write it as in {example}, or name its dialect")


def find_strftime_in_java(template: Outline) -> Iterator[Finding]:
    """Java takes `%Y/%-m/%-d`, and writes each % beside a field that may be the wrong one."""
    for node in dict.fromkeys(date.node for date in template.segments.dates if date.pattern):
        pattern = node.pattern
        run = find_directives(pattern.text) if isinstance(pattern.syntax, Java) and "%" in pattern.text else None
        if run and any(run.start < field.start < run.end for field in pattern.fields):
            java = None if template.quotes_a_secret(pattern) else JAVA.from_strftime(pattern.text)
            message = "the pattern has strftime's directives, but is read as Java's, in which % is literal text"
            fix = f"write {java}" if java else "use Java's letters, with no %"
            yield Finding(STRFTIME_IN_JAVA, message, narrowed(node.span, pattern.text, run.start, run.end), fix)
            return


def _sketch(segment: Segment) -> str:
    """What a segment looks like, as far as words and colons go."""
    if not isinstance(segment, TextSegment | DateSegment) or not segment.is_shown:
        return _UNKNOWN
    if isinstance(segment, DateSegment):
        style = segment.field.style
        has_colon = segment.kind is FieldKind.OFFSET and isinstance(style, Offset) and style.has_colons
        return f"{_FIELD}:{_FIELD}" if has_colon else _FIELD
    return re.sub(r"[\s,]", "_", segment.text) if segment.format else _LEFT_AS_WRITTEN.sub(_UNKNOWN, segment.text)


def find_colons(template: Outline) -> Iterator[Finding]:
    segments = template.segments.items
    sketches = list(map(_sketch, segments))
    text, ends = "".join(sketches), list(accumulate(map(len, sketches)))
    for word in _WORD.finditer(text) if ":" in text else ():
        if "?" in word[0] or not (path := _PATH.match(text, *word.span())):
            continue
        # With no scheme, other colons may part a list of paths, a volume's two ends or a host from its port.
        if colon := (_ANY if path["scheme"] else _OF_A_TIME).search(text, path.end(), word.end()):
            segment = segments[bisect_right(ends, colon.start())]
            message = "HDFS refuses a colon in a path, and Hadoop cannot list one on OBS"
            fix = "leave the colon out, or write - or _ for it"
            yield Finding(COLON_IN_PATH, message, _span(segment) or template.span, fix)
            return


def _span(segment: Segment) -> Span | None:
    if isinstance(segment, TextSegment) and segment.format:
        pattern = segment.format.pattern.text
        colon = pattern.find(":")  # one that a directive such as %T writes is not in the text
        return segment.format.span if colon < 0 else narrowed(segment.format.span, pattern, colon, colon + 1)
    return segment.span if isinstance(segment, DateSegment) else None
