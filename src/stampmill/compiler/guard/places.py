"""Where each placeholder stands in its text: in a path, in quotes, in a comment, or among a statement's words.

We do not know whether the text is SQL, Hive or shell, and they differ on comments and backslashes. So it is read
in each way, and a placeholder has every context that a sound reading gives it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stampmill.compiler.tree import Node
from stampmill.ops.table import Op

PLACEHOLDER = "\uffff"  # stands for a placeholder in a sample of the text
UNKNOWN = "0"  # stands there for any other text that varies
PATH, WORD, COMMENT, BLOCK_COMMENT = "path", "word", "comment", "block_comment"
COMMAND = "command"  # shell text with rules of its own, where no escape is safe: `...`, "$(...)", ${...}, $'...'
DOCUMENT = "document"  # a shell's here-document, where quotes are text and $ is not
QUOTES = ("'", '"')
COMMENTS = frozenset([COMMENT, BLOCK_COMMENT])
_WINDOW = 256
_NOT_PATH = re.compile(r"""[\s'"`]""")
_SEPARATOR = re.compile(r"[\s,/]+")
_APOSTROPHE = re.compile(r"(?<=\w)'[\w\s]")

# A reading names each token's context by its group. `open` is a quote or a comment that is never closed.
_SQL_REST = r"""`[^`]*+`|(?P<comment>--[^\n]*+)|(?P<block_comment>/\*.*?\*/)|(?P<open>['"]|/\*)"""
SQL = re.compile(rf"""(?P<quoted>'(?:[^']|'')*+'|"(?:[^"]|"")*+")|{_SQL_REST}""", re.DOTALL)
HIVE = re.compile(rf"""(?P<quoted>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")|{_SQL_REST}""", re.DOTALL)
_PARENTHESES = r"\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)"
_SUBSTITUTION = rf"`[^`]*+`|\${_PARENTHESES}|\$\{{[^{{}}]*+\}}"
SHELL = re.compile(
    rf"""\\.|(?P<quoted>'[^']*+'|"(?:\\.|{_SUBSTITUTION}|(?!\$\()[^"\\])*+")"""
    rf"""|(?P<command>`[^`]*+`|\$?(?=\(\(){_PARENTHESES}|\$\{{[^{{}}]*+\}}|\$'(?:[^'\\]|\\.)*+')"""
    r"""|(?P<comment>(?<!\S)#[^\n]*+)"""
    r"""|(?P<document>(?<!<)<<-? *+['"\\]?(?P<end>[A-Za-z_]\w*+).*?(?:\n\t*+(?P=end)(?![^\n])|\Z))"""
    r"""|(?P<open>['"])""",
    re.DOTALL,
)
# In YAML, an apostrophe opens a quote only at the start of a value.
JSON = re.compile(
    r"""(?P<quoted>"(?:[^"\\]|\\.)*+"|(?<![^\s\[{,:])'(?:[^']|'')*+')|(?P<comment>(?<!\S)#[^\n]*+)|(?P<open>")""",
    re.DOTALL,
)
ANY_LANGUAGE = (SQL, HIVE, SHELL)
_COMMAND_IN_QUOTES = re.compile(rf"\\.|{_SUBSTITUTION}", re.DOTALL)
_ESCAPED_QUOTES = re.compile(r'''\\"[^"]*+"''')
# Quotes inside quotes, for a second reader:  hive -e "select '...'"  and  execute 'select ''...'''
_INNER_QUOTES = {
    "'": re.compile(r""""[^"]*+"|(?:(?<!\w)|(?=''\uffff))''[^']++''"""),
    '"': re.compile(r"(?:(?<!\w)|(?='\uffff))'[^']*+'"),
}

# What the text before a placeholder shows about the command or statement that holds it.
_COMMAND_END = re.compile(r"(?<!\\)\n|[;|&(`]")
_SQL_WORD = re.compile(r"\b(?:select|where|values|set|update|having|when|order by|partition)\b", re.IGNORECASE)
_PROGRAM = r"""(?:^\s*|(?:\bsudo|\bxargs|\bthen|\bdo|\bssh \S+)\s+|["'])(?:/[\w/]*/)?"""
_REMOVES = re.compile(rf"{_PROGRAM}rm(?:dir)?\s|\b(?:dfs|fs) +-rm(?:r|dir)?\s|\b(?:s3|gsutil) +rm\s")
_TAKES_FILES = re.compile(
    rf"{_PROGRAM}(?:rm|rmdir|mkdir|cp|mv|ln|ls|cat|touch|chmod|chown|tar|gzip|grep|rsync|scp|hdfs|hadoop|gsutil)\s"
)
_RUNS_ITS_ARGUMENT = re.compile(r"""(?:\b(?:(?:ba|da|k|z)?sh|su)\s(?:[^'"]*\s)?-[a-z]*c|\beval|\bssh\s[^'"]*)\s+\Z""")


class Place(NamedTuple):
    contexts: frozenset[str]  # of those above
    inner_quote: str
    left: str  # the text before the placeholder and after it, cut short
    right: str


class _Found(NamedTuple):
    context: str
    inner_quote: str = ""
    second_context: str = ""  # for a second shell, which runs the quoted text


class _Lexed(NamedTuple):
    placeholders: list[_Found]
    comments: list[range]
    apostrophes: list[int]  # those that it takes for opening quotes


def places(sample: str, readings: Sequence[re.Pattern[str]], outer: Place | None = None) -> Iterator[Place]:
    """The place of each PLACEHOLDER in `sample`, which is a whole text or one that stands at the place `outer`."""
    if outer is None:
        sample = sample.removesuffix("\n")  # a path is still one in a file that ends its line
    before, after = (outer.left, outer.right) if outer else ("", "")
    framed = before + sample + after
    for position, (contexts, inner) in zip(_placeholders(sample), _contexts(sample, readings, outer), strict=False):
        centre = len(before) + position
        yield Place(contexts, inner, framed[max(0, centre - _WINDOW) : centre], framed[centre + 1 : centre + _WINDOW])


def _placeholders(text: str, offset: int = 0) -> list[int]:
    return [offset + placeholder.start() for placeholder in re.finditer(PLACEHOLDER, text)]


def _contexts(
    sample: str, readings: Sequence[re.Pattern[str]], outer: Place | None
) -> list[tuple[frozenset[str], str]]:
    count = sample.count(PLACEHOLDER)
    inherited, inner = (outer.contexts, outer.inner_quote) if outer else (frozenset([PATH]), "")
    if not _NOT_PATH.search(sample):
        return [(inherited, inner)] * count
    quotes = [quote for quote in QUOTES if quote in inherited]
    is_outside = not quotes or WORD in inherited
    sound = [one for quote in quotes + [""] * is_outside for one in _sound(quote + sample + quote, readings)]
    if not sound:  # a lone apostrophe, say: nothing is known, so only one word is safe
        return [(frozenset([WORD, COMMAND]), "")] * count
    return [
        (
            inherited - {PATH, WORD}
            | {context for one in found for context in (one.context, one.second_context) if context},
            max(inner, *(one.inner_quote for one in found)),
        )
        for found in zip(*sound, strict=True)
    ]


def _sound(sample: str, patterns: Sequence[re.Pattern[str]]) -> list[list[_Found]]:
    """The readings that close every quote, less those that open one at the "don't" in another reading's comment."""
    closed = [reading for pattern in patterns if (reading := _read(sample, pattern))]
    in_comment = bytearray(len(sample))
    for comment in (comment for reading in closed for comment in reading.comments):
        in_comment[comment.start : comment.stop] = b"\1" * len(comment)
    likely = [reading for reading in closed if not any(in_comment[position] for position in reading.apostrophes)]
    return [reading.placeholders for reading in likely or closed]


def _read(sample: str, pattern: re.Pattern[str]) -> _Lexed | None:
    found: dict[int, _Found] = {}
    comments, apostrophes = [], []
    for token in pattern.finditer(sample):
        context = token.lastgroup
        if context == "open":
            return None
        if context in COMMENTS:
            comments.append(range(*token.span()))
        elif _APOSTROPHE.match(sample, token.start()):
            apostrophes.append(token.start())
        if context == "quoted" and PLACEHOLDER in token[0]:
            found.update(_in_quotes(token, pattern is SHELL))
        elif context and PLACEHOLDER in token[0]:
            found.update(dict.fromkeys(_placeholders(token[0], token.start()), _Found(context)))
    return _Lexed([found.get(position, _Found(WORD)) for position in _placeholders(sample)], comments, apostrophes)


def _in_quotes(token: re.Match[str], is_shell: bool) -> Iterator[tuple[int, _Found]]:
    """Each placeholder in a quoted text, with its context. A later pair for a position overrules an earlier one."""
    quote, content, offset = token[0][0], token[0][1:-1], token.start() + 1
    before = token.string[max(0, token.start() - _WINDOW) : token.start()]
    # A placeholder that is all of the quoted text is meant to hold a whole command.
    is_run = is_shell and content != PLACEHOLDER and runs_next_argument(before)
    yield from ((position, _Found(quote, "", COMMAND * is_run)) for position in _placeholders(content, offset))
    inner = [
        (match, _Found(quote, match[0][0], match[0][0] * is_run)) for match in _INNER_QUOTES[quote].finditer(content)
    ]
    if is_run and quote == '"':
        inner += [(match, _Found(quote, "", "'")) for match in _ESCAPED_QUOTES.finditer(content)]
    if is_shell and quote == '"':
        inner += [(match, _Found(COMMAND)) for match in _COMMAND_IN_QUOTES.finditer(content) if match[0][0] != "\\"]
    for match, found in inner:
        yield from ((position, found) for position in _placeholders(match[0], offset + match.start()))


def sample_of(part: Node) -> str:
    """What the author's part of the text looks like. White space inside a date does not make a path a statement."""
    if part.is_const:
        return str(part.value or "").replace(PLACEHOLDER, "x")
    if part.op is Op.FORMAT:
        literals = (item if isinstance(item, str) else UNKNOWN for item in part.pattern.items)
        return re.sub(rf"[\s{PLACEHOLDER}]", UNKNOWN, "".join(literals))
    if part.op is Op.SELECT and all(branch.is_const for branch in part.args[1:]):
        # A separator that a loop leaves out before its first item still starts a word or a segment for the others.
        shorter, longer = sorted((str(branch.value or "") for branch in part.args[1:]), key=len)
        if not shorter and _SEPARATOR.fullmatch(longer):
            return longer
    return UNKNOWN


def _command(before: str) -> str:
    return _COMMAND_END.split(before)[-1]


def is_sql(before: str) -> bool:
    return bool(_SQL_WORD.search(before)) and not takes_files(before)


def removes_files(before: str) -> bool:
    return "rm" in before and bool(_REMOVES.search(_command(before)))


def takes_files(before: str) -> bool:
    return bool(_TAKES_FILES.search(_command(before)))


def takes_options(before: str) -> bool:
    """A lone `--` ends a command's options."""
    return " -- " not in _command(before)


def runs_next_argument(before: str) -> bool:
    """Whether a second shell runs the next argument, as after `sh -c` or `ssh host`."""
    return bool(_RUNS_ITS_ARGUMENT.search(_command(before)))
