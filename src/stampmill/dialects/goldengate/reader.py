"""What a parameter file is made of, and the reading of its tokens, calls, includes and definitions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from stampmill import limits
from stampmill.compiler import budget
from stampmill.dialects.common.arguments import wrong_count
from stampmill.dialects.common.scripts import Script
from stampmill.errors import LimitError, Source, Span, TemplateError, list_some, suggest
from stampmill.redaction import is_secret

_PATH_START = r"""(?=\s|\Z|\.{0,2}[/\\]|['"?])"""
_NOT_A_COLUMN = r"(?!\s*+[=,)])"
_DDL_CLAUSE = r"(?:(?:UN)?MAPPED|OTHER|ALL|OPTYPE|OBJTYPE|OBJNAME|INSTR[A-Z]*+)(?:[\s,;&'\"()]|--|\Z)"
_INCLUDE = rf"(?P<include>(?i:INCLUDE(?![\s&]*+{_DDL_CLAUSE})|OBEY)){_PATH_START}{_NOT_A_COLUMN}"
_COMMENT_LINE = r"^[ \t]*+(?i:COMMENT)(?![\w$#]|[ \t]*+=)"
VARIABLE = r"(?<![^\W_])(?<![$*?])\?[A-Za-z_][A-Za-z0-9_]*+"
_QUOTED = r"""'[^']*+'|"[^"]*+\""""
_BLANK = re.compile(rf"(?:--[^\n]*+|{_COMMENT_LINE}[^\n]*+|&(?=[ \t\r]*+\n)|\s)*+", re.MULTILINE)
_SPACE_OR_COMMENTS = re.compile(r"(?:\s|--[^\n]*+)*+")
_REST_OF_LINE = re.compile(r"""((?:'[^'\n]*+'|"[^"\n]*+"|(?!--)[^\n])*+)[^\n]*+""")
_LINE = re.compile(r"[^\n]*+")
_WORD = re.compile(r"\w*+")
_NAMES_COMPARED = 1000
_STEPS_OF_A_MATCH = 3
_ARGUMENT_TOKEN = re.compile(rf"""{_QUOTED}|--[^\n]*+|[(){{}},'"]""")
_ARGUMENT_GAP = re.compile(r"(?:\s++|--[^\n]*+|&(?=[ \t\r]*+(?:\n|--)))*+")
_COMMENT = re.compile(r"--[^\r\n]*+")


@dataclass(eq=False)
class Fragment:
    """A stretch of a file that is expanded as one: the whole file, a body, an argument or a path."""

    script: Script
    start: int
    end: int
    parameters: Mapping[str, int] | None = None  # by folded name; None outside a body
    role: str = "file"

    def part(self, start: int, end: int, role: str) -> Fragment:
        """A fragment inside this one, less the white space at its ends."""
        text = self.script.text[start:end]
        start += len(text) - len(text.lstrip())
        return Fragment(self.script, start, start + len(text.strip()), self.parameters, role)


@dataclass(eq=False)
class Macro:
    name: str  # as typed, with the macro character
    span: Span
    parameters: dict[str, Span]  # as typed, in order
    body: Fragment
    takes_password: bool
    is_called: bool = False


class VariableUse(NamedTuple):
    name: str
    span: Span
    is_password: bool
    may_be_wildcard: bool  # as in `stg_?tab`, which is a variable only if the name has a value


class Patterns(NamedTuple):
    token: re.Pattern[str]
    first_word: re.Pattern[str]  # a body starts a statement, even on the line of its BEGIN
    name: re.Pattern[str]


@lru_cache(maxsize=16)
def patterns_for(macro_character: str) -> Patterns:
    mark = re.escape(macro_character)
    definition = rf"(?P<definition>(?i:MACROCHAR(?!\w)|MACRO(?=[\s#]|{mark}|--|\Z){_NOT_A_COLUMN}))"
    token = "|".join(
        [
            rf"(?P<quoted>{_QUOTED})",
            r"""(?P<open_quote>['"])""",
            r"(?P<comment>--[^\n]*+)",
            rf"(?P<comment_line>{_COMMENT_LINE})",
            r"(?P<continuation>&[ \t\r]*+(?:--[^\n]*+)?\n)",
            rf"^[ \t]*+{_INCLUDE}",
            rf"(?:^|(?<=;))[ \t]*+{definition}",
            rf"(?P<end>(?<![\w.$#?*/\\@:{mark}-])(?i:END)\s*+;)",
            rf"(?P<mark>{mark})",
            rf"(?P<variable>{VARIABLE})",
            r"(?P<punctuation>[();])",
        ]
    )
    name = rf"(?:(?!--|{mark})[\w$-]){{0,{limits.MACRO_NAME_LENGTH + 1}}}+"
    return Patterns(
        re.compile(token, re.MULTILINE), re.compile(rf"[ \t]*+(?:{_INCLUDE}|{definition})"), re.compile(name)
    )


def readings(run: str) -> Iterator[str]:
    """The names that a run of name characters may start with, longest first."""
    while run:
        yield run
        run = run[: max(run.rfind("-"), run.rfind("$"), 0)]


@dataclass
class MacroTable:
    """What is declared so far, and what has been seen of its use."""

    character: str = "#"
    macros: dict[str, Macro] = field(default_factory=dict)  # by folded name
    passes_password: bool = False  # whether some call's argument may be a password
    quotes: dict[Span, Fragment] = field(default_factory=dict)  # those that hold a ? or the macro character

    def quotable(self, source: Source) -> Source:
        """Nothing marks the password in `#login (me, hunter2)`, so once one may be passed, no line is quoted."""
        return replace(source, secret=True) if self.passes_password else source


class MacroCall(NamedTuple):
    macro: Macro
    arguments: tuple[Fragment, ...]
    comments: str  # those between the arguments
    span: Span
    is_password: bool


class FragmentReader:
    """A cursor over the tokens of a fragment that are outside quotes and comments."""

    def __init__(self, fragment: Fragment, names: MacroTable) -> None:
        self.position = fragment.start
        self.ends_in_comment = False
        self._fragment = fragment
        self._text, self._source = fragment.script
        self._names = names
        self._joined_at = -1  # the end of the last parameter
        self._depth = int(fragment.role == "argument")
        self._continued_at = -1

    def next(self) -> re.Match[str] | None:
        source = self._source
        while token := self._search():
            self.position = token.end()
            kind = token.lastgroup
            if kind == "open_quote":
                raise TemplateError("the quote is never closed", source.span(*token.span()))
            if kind == "quoted":
                if self._names.character in token[0] or "?" in token[0]:
                    self._names.quotes[source.span(*token.span())] = self._fragment
            elif kind == "punctuation":
                self._depth = {"(": self._depth + 1, ")": max(self._depth - 1, 0), ";": 0}[token[0]]
            elif kind == "continuation":
                self._continued_at = token.end()
            elif kind == "comment" or (kind == "comment_line" and not self._depth):
                self._take(_LINE)
                self.ends_in_comment = self.position == self._fragment.end
            elif token.start() == self._continued_at and kind in ("include", "definition"):
                continue
            elif kind != "comment_line" and not (kind == "definition" and self._depth):
                return token
        return None

    def _search(self) -> re.Match[str] | None:
        fragment, patterns = self._fragment, patterns_for(self._names.character)
        text, position = self._text, self.position
        budget.spend(_STEPS_OF_A_MATCH)
        if position == fragment.start and fragment.role == "body":
            if first_word := patterns.first_word.match(text, position, fragment.end):
                return first_word
            while text[position - 1] in " \t":  # back to the start of the line, where COMMENT counts
                position -= 1
        return patterns.token.search(text, position, fragment.end)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str]:
        """Moves past a match of `pattern`, which must be able to match empty text."""
        budget.spend(_STEPS_OF_A_MATCH)
        match = pattern.match(self._text, self.position, self._fragment.end)
        assert match
        self.position = match.end()
        return match

    def _accept(self, character: str) -> bool:
        found = self._text.startswith(character, self.position, self._fragment.end)
        self.position += found
        return found

    def variable(self, token: re.Match[str]) -> VariableUse:
        start = token.start()
        is_in_word = self._text[start - 1 : start] == "_"
        return VariableUse(token[0][1:], self._span(*token.span()), self._is_hidden(start), is_in_word)

    def include(self, token: re.Match[str]) -> tuple[Fragment, Span]:
        """The path, and the whole directive."""
        path = self._fragment.part(*self._take(_REST_OF_LINE).span(1), "path")
        return path, self._span(token.start("include"), max(path.end, token.end()))

    def _span(self, start: int, end: int) -> Span:
        return self._names.quotable(self._source).span(start, end)

    def _is_hidden(self, position: int) -> bool:
        return self._source.text[position] != self._text[position]

    def use(self, start: int) -> int | MacroCall | str:
        """What the macro character at `start` stands for: a parameter's position, a call, or text."""
        names, parameters = self._names, self._fragment.parameters or {}
        before = self._text[start - 1 : start]
        is_joined = start == self._joined_at
        is_in_word = not is_joined and (before.isalnum() or before in ("_", "$", names.character))
        run = self._take(patterns_for(names.character).name)[0]
        for name in budget.metered(readings(run), 1):
            self.position = start + 1 + len(name)
            if name.casefold() in parameters:
                self._joined_at = self.position
                return parameters[name.casefold()]
            if not is_in_word and (macro := names.macros.get(name.casefold())):
                return self._call(macro, start)
        self.position = start + 1
        if is_joined:
            return ""
        if run and not is_in_word:
            raise self._unknown(run, self._span(start, start + 1 + len(run)))
        return names.character

    def _unknown(self, name: str, span: Span) -> TemplateError:
        mark, parameters = self._names.character, self._fragment.parameters
        if self._is_hidden(span.start) or (span.source.secret and self._fragment.role == "argument"):
            return TemplateError(f"a word that starts with {mark} is no macro or parameter", span, hint="quote it")
        known = [mark + parameter for parameter in parameters or ()]
        known += [macro.name for macro in self._names.macros.values()]
        hint = suggest(mark + name, known[:_NAMES_COMPARED], "define a macro, or include its library, before its use")
        if heads := [head for head in parameters or () if name.casefold().startswith(head)]:
            cut = len(max(heads, key=len))
            hint = f"to join a parameter to the text after it, write {mark}{name[:cut]}{mark}{name[cut:]}"
        kind = "macro" if parameters is None else "macro or parameter"
        return TemplateError(f"unknown {kind} {mark}{name}", span, hint=hint)

    def _call(self, macro: Macro, start: int) -> MacroCall:
        name = self._span(start, self.position)
        usage = f"write {macro.name} ({list_some(macro.parameters)})"
        leading = "".join(f"{comment}\n" for comment in _COMMENT.findall(self._take(_SPACE_OR_COMMENTS)[0]))
        if not self._accept("("):
            raise TemplateError(f"the call of {macro.name} has no parentheses", name, hint=usage)
        try:
            given, comments, self.position = _split_arguments(self._fragment, self.position - 1)
        except TemplateError as error:
            raise error.but(span=error.span and self._span(error.span.start, error.span.end)) from None
        span = self._span(start, self.position)
        if len(given) != (wanted := len(macro.parameters)):
            hint = usage + ("; put a list in braces, as {a, b}" if len(given) > wanted > 0 else "")
            raise wrong_count(macro.name, wanted, wanted, len(given), span, hint)
        return MacroCall(macro, given, leading + comments, span, self._is_hidden(start) or is_secret(macro.name[1:]))

    def macro_character(self, token: re.Match[str]) -> tuple[str, Span]:
        keyword = self._span(*token.span("definition"))
        character = self._take(_REST_OF_LINE)[1].strip()
        if len(character) != 1:
            raise TemplateError("MACROCHAR takes one character", keyword, hint="write MACROCHAR $")
        if character in "'\"(){},;":
            raise TemplateError(f"{character} has a meaning of its own, so it cannot be the macro character", keyword)
        return character, keyword

    def definition(self, token: re.Match[str]) -> Macro:
        name, span = self._declared_name("macro")
        parameters: dict[str, Span] = {}
        word = self._keyword()
        if word[0].upper() == "PARAMS":
            parameters = self._parameters()
            word = self._keyword()
        if word[0].upper() != "BEGIN":
            hint = "the order is MACRO, its name, PARAMS (...) if it has any, BEGIN, the body, END;"
            raise TemplateError(f"the macro {name} has no BEGIN", self._span(*word.span()), hint=hint)
        body = self._fragment.part(word.end(), self._end_of_body(name, span, token), "body")
        body.parameters = {one[1:].casefold(): position for position, one in enumerate(parameters)}
        takes_password = any(is_secret(one[1:]) for one in parameters) or (bool(parameters) and self._hides_a_use(body))
        self._names.passes_password |= takes_password
        return Macro(name, span, parameters, body, takes_password)

    def _hides_a_use(self, body: Fragment) -> bool:
        """Whether the body uses a parameter where a password stands, as in `PASSWORD #word`."""
        stretch = (self._names.character, body.start, body.end)
        return self._source.text.count(*stretch) != self._text.count(*stretch)

    def _keyword(self) -> re.Match[str]:
        self._take(_BLANK)
        return self._take(_WORD)

    def _declared_name(self, kind: str) -> tuple[str, Span]:
        mark = self._names.character
        start = self._take(_BLANK).end()
        name = self._take(patterns_for(mark).name)[0] if self._accept(mark) else ""
        span = self._span(start, self.position)
        if not name:
            raise TemplateError(f"a {kind}'s name must be one {mark} and then letters, digits, _, - or $", span)
        if len(name) > limits.MACRO_NAME_LENGTH:
            raise LimitError(f"the name is longer than the limit of {limits.MACRO_NAME_LENGTH} characters", span)
        return mark + name, span

    def _parameters(self) -> dict[str, Span]:
        parameters: dict[str, tuple[str, Span]] = {}
        self._expect("(")
        self._take(_BLANK)
        while not self._accept(")"):
            if parameters:
                self._expect(",")
            name, span = self._declared_name("parameter")
            if name.casefold() in parameters:
                raise TemplateError(f"the parameter {name} is declared twice", span)
            parameters[name.casefold()] = name, span
            self._take(_BLANK)
        return dict(parameters.values())

    def _expect(self, character: str) -> None:
        position = self._take(_BLANK).end()
        if not self._accept(character):
            cause = "PARAMS takes names in parentheses, with commas between them"
            raise TemplateError(cause, self._span(position, position))

    def _end_of_body(self, name: str, span: Span, keyword: re.Match[str]) -> int:
        rest = Fragment(self._fragment.script, self.position, self._fragment.end, role="body")
        reader = FragmentReader(rest, MacroTable(self._names.character))
        while token := reader.next():
            if token.lastgroup == "end":
                self.position = token.end()
                return token.start()
            if token.lastgroup == "definition":
                cause = f"{token['definition'].upper()} stands inside the body of {name}"
                hint = f"end the macro of line {self._span(*keyword.span('definition')).line} with END; before it"
                raise TemplateError(cause, self._span(*token.span("definition")), hint=hint)
        raise TemplateError(f"the macro {name} has no END;", span, hint="the semicolon is required")


def _split_arguments(caller: Fragment, opening: int) -> tuple[tuple[Fragment, ...], str, int]:
    """The arguments after the parenthesis at `opening`, the comments that belong to none of them, and the end."""
    text, source = caller.script
    fragments: list[Fragment] = []
    comments: list[str] = []
    start = opening + 1
    depth = 0
    braces: list[int] = []
    closed_at: dict[int, int] = {}
    for token in budget.metered(_ARGUMENT_TOKEN.finditer(text, start, caller.end), _STEPS_OF_A_MATCH):
        mark, position = token[0], token.start()
        if mark in ("'", '"'):
            raise TemplateError("the quote is never closed", source.span(*token.span()))
        if mark == "{":
            braces.append(position)
        elif braces:
            if mark == "}":
                closed_at[braces.pop()] = position
        elif mark == "(" or (mark == ")" and depth):
            depth += 1 if mark == "(" else -1
        elif mark in (",", ")") and not depth:
            first = _after_blanks(text, start, position)
            comments += _COMMENT.findall(text, start, first)
            if first in closed_at and _after_blanks(text, closed_at[first] + 1, position) == position:
                comments += _COMMENT.findall(text, closed_at[first], position)
                fragments.append(caller.part(first + 1, closed_at[first], "argument"))
            elif first < position or fragments or mark == ",":
                fragments.append(caller.part(first, _before_continuation(text, first, position), "argument"))
            if mark == ")":
                return tuple(fragments), "".join(comment + "\n" for comment in comments), token.end()
            start = token.end()
    if braces:
        raise TemplateError("the brace is never closed", source.span(braces[0], braces[0] + 1))
    raise TemplateError("the call is never closed", source.span(opening, opening + 1), hint="end it with )")


def _after_blanks(text: str, start: int, end: int) -> int:
    blanks = _ARGUMENT_GAP.match(text, start, end)
    return blanks.end() if blanks else start


def _before_continuation(text: str, start: int, end: int) -> int:
    """An `&` that ends an argument's line continues the call, and is no part of the argument."""
    last = start + len(text[start:end].rstrip())
    return last - 1 if text.endswith("&", start, last) and "\n" in text[last:end] else end
