"""Where each hole stands in the text around it: in a path, in quotes, in a comment, or among a statement's words.

We do not know whether the text is SQL, Hive or shell, and they differ on comments and backslashes. So it is read
in each way, and a hole has every context that a sound reading gives it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

HOLE = "\uffff"  # stands for a hole in a sample of the text
PATH, WORD, COMMENT = "path", "word", "comment"
COMMAND = "command"  # shell text that is read twice, where no escape is safe: `...` and "$(...)"
DOCUMENT = "document"  # a shell's here-document, where quotes are text and $ is not
QUOTES = ("'", '"')
_WINDOW = 256
_NOT_PATH = re.compile(r"""[\s'"`]""")

_SQL_COMMENTS = r"(?P<comment>--[^\n]*|/\*.*?\*/)|(?P<open>['\"]|/\*)"
SQL = re.compile(rf"""(?P<quoted>'(?:[^']|'')*+'|"(?:[^"]|"")*+")|`[^`]*+`|{_SQL_COMMENTS}""", re.DOTALL)
HIVE = re.compile(rf"""(?P<quoted>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")|`[^`]*+`|{_SQL_COMMENTS}""", re.DOTALL)
SHELL = re.compile(
    r"""\\.|(?P<quoted>'[^']*+'|"(?:[^"\\]|\\.)*+")|(?P<command>`[^`]*+`)"""
    r"""|(?P<comment>(?<!\S)#[^\n]*)|(?P<document><<-? *['"]?(?P<end>[A-Za-z_]\w*+).*?(?:\n[ \t]*+(?P=end)\b|\Z))"""
    r"""|(?P<open>['"])""",
    re.DOTALL,
)
_COMMAND_IN_QUOTES = re.compile(r"\\.|`[^`]*+`?|\$[({](?:[^(){}]|\([^()]*+\))*+[)}]?", re.DOTALL)


class Place(NamedTuple):
    contexts: frozenset[str]  # PATH, WORD, COMMENT, COMMAND, DOCUMENT or a quote
    inner_quote: str  # as in  hive -e "select '...'"
    left: str  # the text before the hole and after it, cut short
    right: str


@dataclass(frozen=True)
class _Found:
    context: str
    inner_quote: str = ""


def places(sample: str, readings: Sequence[re.Pattern[str]], outer: Place | None = None) -> Iterator[Place]:
    """The place of each HOLE in `sample`, which is a whole text or one that stands at the place `outer`."""
    positions = [match.start() for match in re.finditer(HOLE, sample)]
    before, after = (outer.left, outer.right) if outer else ("", "")
    framed = before + sample + after
    for position, (contexts, inner) in zip(positions, _contexts(sample, positions, readings, outer), strict=True):
        centre = len(before) + position
        yield Place(contexts, inner, framed[max(0, centre - _WINDOW) : centre], framed[centre + 1 : centre + _WINDOW])


def _contexts(
    sample: str, positions: list[int], readings: Sequence[re.Pattern[str]], outer: Place | None
) -> Iterator[tuple[frozenset[str], str]]:
    if not _NOT_PATH.search(sample):
        inherited = (outer.contexts, outer.inner_quote) if outer else (frozenset([PATH]), "")
        return (inherited for _ in positions)
    quotes = [context for context in outer.contexts if context in QUOTES] if outer else []
    kept = outer.contexts - {PATH, WORD} if outer else frozenset()
    is_outside = not outer or not quotes or WORD in outer.contexts
    sound = [
        found
        for quote in quotes + [""] * is_outside
        for reading in readings
        if (found := _read(quote + sample + quote, [position + len(quote) for position in positions], reading))
    ]
    if not sound:  # a lone apostrophe, say: nothing is known, so only one word is safe
        return ((frozenset([WORD, COMMAND]), "") for _ in positions)
    return (
        (kept | {one.context for one in found}, max(one.inner_quote for one in found))
        for found in zip(*sound, strict=True)
    )


def _read(sample: str, positions: list[int], reading: re.Pattern[str]) -> list[_Found] | None:
    """Each hole's context under one reading, or None if that reading leaves a quote open."""
    found: dict[int, _Found] = {}
    for token in reading.finditer(sample):
        if token.lastgroup == "open":
            return None
        if HOLE not in token[0] or token.lastgroup is None:
            continue
        if token.lastgroup == "quoted":
            found |= {token.start() + offset: one for offset, one in _in_quotes(token[0], reading is SHELL)}
        else:
            context = _Found(token.lastgroup)
            found |= {token.start() + hole.start(): context for hole in re.finditer(HOLE, token[0])}
    return [found.get(position, _Found(WORD)) for position in positions]


def _in_quotes(quoted: str, is_shell: bool) -> Iterator[tuple[int, _Found]]:
    quote = quoted[0]
    other = QUOTES[quote == "'"]
    yield from ((hole.start(), _Found(quote)) for hole in re.finditer(HOLE, quoted))
    inner = [(match, _Found(quote, other)) for match in re.finditer(f"{other}[^{other}]*+{other}", quoted)]
    if is_shell and quote == '"':
        inner += [(match, _Found(COMMAND)) for match in _COMMAND_IN_QUOTES.finditer(quoted) if match[0][0] != "\\"]
    for match, found in inner:
        yield from ((match.start() + hole.start(), found) for hole in re.finditer(HOLE, match[0]))
