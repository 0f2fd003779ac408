"""Job variables: their sources (a SET, a file, -u and `vars`), their values, and which of them are secrets."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from stampmill.compiler import build
from stampmill.compiler.binding import hint_for_undefined, undefined
from stampmill.compiler.schema import TEXT, Schema
from stampmill.compiler.tree import Node
from stampmill.dialects.common.scope import Scope, labelled
from stampmill.dialects.common.scripts import Script, add_trail_step
from stampmill.dialects.common.settings import FROM_VARS, Settings
from stampmill.dialects.common.sources import decode_source, read_bytes
from stampmill.dialects.tpt import values
from stampmill.dialects.tpt.tokens import NAME, ScriptCursor, Token, tokens_of
from stampmill.dialects.tpt.values import TptValue
from stampmill.errors import Error, Source, Span, UsageError, warn_of_masking
from stampmill.ops.values import checked_text
from stampmill.redaction import Stretch, is_secret, spelt_secrets, stands_for_a_secret, starred

SCRIPT, GLOBAL, LOCAL, COMMAND_LINE = "SET", "the global file", "the local file (-v)", "the command line (-u)"
_INTEGER_OR_WORD_MARKS = frozenset("-+./:\\")
_NAMES_COMPARED = 1000


class Assignment(NamedTuple):
    name: str
    source: str
    tokens: Sequence[Token] = ()  # its value as it is written: an array, or operands with `||` between them
    span: Span | None = None
    value: TptValue | None = None  # in place of tokens

    def __str__(self) -> str:
        return f"{self.source} at {self.span}" if self.span and self.source != COMMAND_LINE else self.source


class Assignments:
    """Every source's variables, by folded name."""

    def __init__(self, settings: Settings) -> None:
        self.by_source: dict[str, dict[str, Assignment]] = {
            source: {} for source in (SCRIPT, GLOBAL, LOCAL, COMMAND_LINE, FROM_VARS)
        }
        self.per_record = frozenset(str(name).casefold() for name in settings.per_record)
        self.show_secrets = settings.show_secrets
        self.names: set[str] = set()  # that a script or a list of variables sets, or reads in a value
        self.secrets: set[str] = set()  # folded names; they are known once the whole script has been read
        self.files: list[str] = []
        self._twins: dict[str, str] = {}
        for source, option in (GLOBAL, "global_vars"), (LOCAL, "local_vars"):
            if path := settings.options.get(option):
                self.files.append(str(path))
                self._read_list(_file_text(path), str(path), source)
        if (listed := settings.options.get("command_line")) is not None:
            if not isinstance(listed, str):
                raise UsageError("command_line must be text, such as \"Tab = 'orders', N = 4\"")
            self._read_list(checked_text(listed), COMMAND_LINE, COMMAND_LINE)
        for name, given in settings.vars.items():
            if first := self.by_source[FROM_VARS].get(name.casefold()):
                self._twins[name.casefold()] = f"{first.name!r} and {name!r}"
            if NAME.fullmatch(name):
                self.by_source[FROM_VARS][name.casefold()] = Assignment(
                    name, FROM_VARS, value=values.of_python(name, given)
                )

    def is_hidden(self, name: str) -> bool:
        """Whether the variable is kept out of the output."""
        return not self.show_secrets and (name.casefold() in self.secrets or is_secret(name))

    def warn_of_hidden(self, names: Iterable[str]) -> bool:
        """Warns of those among the variables that are kept out of the output, and says whether there are any."""
        hidden = [f"@{name}" for name in names if self.is_hidden(name)]
        warn_of_masking("secrets are left for tbuild -v to supply:", hidden)
        return bool(hidden)

    def showing_secrets(self) -> Assignments:
        """A copy that hides nothing, and that `withhold` leaves as it is."""
        twin = copy(self)
        twin.by_source, twin.show_secrets = {source: dict(own) for source, own in self.by_source.items()}, True
        return twin

    def withhold(self, secrets: set[str]) -> list[Assignment]:
        """Forgets the values of the secret variables, and gives the assignments that held them."""
        self.secrets = secrets
        withheld = [assignment for assignment in self if self.is_hidden(assignment.name)]
        for assignment in withheld:
            forgotten = assignment._replace(tokens=(), value=values.UNKNOWN)
            self.by_source[assignment.source][assignment.name.casefold()] = forgotten
        return withheld

    def of(self, name: str) -> list[Assignment]:
        """Lists the assignments of a name, with the one that wins first."""
        key = name.casefold()
        if key in self._twins:
            raise UsageError(f"vars has both {self._twins[key]}, which TPT takes for one name")
        return [source[key] for source in reversed(self.by_source.values()) if key in source]

    def __iter__(self) -> Iterator[Assignment]:
        """Yields every assignment, each before those that override it."""
        return (assignment for source in self.by_source.values() for assignment in source.values())

    def read(self, cursor: ScriptCursor, source: str) -> None:
        """One `name = value`. No error quotes the text, which may be part of a password."""
        name = cursor.take()
        if not NAME.fullmatch(name.text):
            raise name.error("expected a variable's name", "write name = 'value', with no @ and with the quotes")
        if not cursor.accept("="):
            raise name.error("expected = after a variable's name", "put a value that has spaces in single quotes")
        tokens = _array(cursor) if cursor.peek().text == "[" else chain(cursor)
        if first := self.by_source[source].get(name.text.casefold()):
            raise name.error(f"{name.text!r} is set twice in one source", f"the first is at {first.span}")
        self.names.update([name.text], _names_in(tokens))
        self.by_source[source][name.text.casefold()] = Assignment(name.text, source, tokens, name.span)

    def _read_list(self, text: str, name: str, source: str) -> None:
        # Templates are pickled with their sources, so this one keeps only its lines and columns.
        blank = "\n".join(" " * len(line) for line in text.split("\n"))
        cursor = ScriptCursor(tokens_of(Script(text, Source(blank, name, secret=True))))
        while cursor.peek().kind != "end":
            if cursor.peek().text in (",", ";") or cursor.is_at_set():
                cursor.take()
            else:
                self.read(cursor, source)


def _names_in(tokens: Iterable[Token]) -> list[str]:
    return [token.text[1:] for token in tokens if token.kind == "reference"]


def _file_text(path: Path) -> str:
    """The vendor reads UTF-16 with no byte order mark too. A list starts with ASCII, so a NUL tells the order."""
    data = read_bytes(path)
    encoding = "utf-8" if 0 not in data[:2] else "utf-16le" if data[0] else "utf-16be"
    return decode_source(data, str(path), encoding=encoding).text


def chain(cursor: ScriptCursor) -> list[Token]:
    tokens = [_operand(cursor)]
    while joint := cursor.accept("||"):
        tokens += [joint, _operand(cursor)]
    return tokens


def _operand(cursor: ScriptCursor) -> Token:
    first = cursor.peek()
    if first.kind in ("string", "quoted", "reference"):
        return cursor.take()
    is_next_name = cursor.is_at_set() or (cursor.peek(1).text == "=" and NAME.fullmatch(first.text))
    if not _is_unquoted(first) or is_next_name:
        place = first if first.kind == "mark" else cursor.peek(-1)
        raise place.error("expected a value", "write a 'string', an integer or an [array], and fill in any <blank>")
    parts = [cursor.take()]
    while not cursor.peek().gap and _is_unquoted(cursor.peek()):  # -1, or td-1.example.com
        parts.append(cursor.take())
    if all(part.kind == "mark" for part in parts):
        raise first.error("expected a value", "put it in single quotes")
    kind = "foreign" if any(part.kind == "foreign" for part in parts) else "word"
    return first._replace(kind=kind, text="".join(part.text for part in parts))


def _is_unquoted(token: Token) -> bool:
    return token.kind in ("word", "foreign") or token.text in _INTEGER_OR_WORD_MARKS


def _array(cursor: ScriptCursor) -> list[Token]:
    opening = cursor.take()
    parts = [opening]
    while not (closing := cursor.accept("]")):
        if len(parts) > 1:
            if not (comma := cursor.accept(",")) or cursor.peek(1).text == "=":
                raise opening.error("the array is never closed", "put commas between its elements, and end it with ]")
            parts.append(comma)
        parts += chain(cursor)
    return [*parts, closing]


def secret_variables(tokens: Sequence[Token], assignments: Assignments) -> set[str]:
    """The folded names of the variables that set a secret, spell one out or have a secret's name."""
    pending = list(_in_secret_places(tokens))
    for assignment in assignments:
        pending += _in_secret_places(assignment.tokens)
    named = [*assignments.names, *_names_in(tokens), *(one.name for one in assignments)]
    pending += filter(is_secret, named)
    secrets: set[str] = set()
    for name in pending:
        if (key := name.casefold()) not in secrets:
            secrets.add(key)
            pending += _names_in(
                token for own in assignments.by_source.values() if key in own for token in own[key].tokens
            )
    return secrets | {one.name.casefold() for one in assignments if _spells_a_secret(one)}


def _in_secret_places(tokens: Sequence[Token]) -> Iterator[str]:
    """The names in `UserPassword = @a || @b` and in `'pwd=' || @c`."""
    sets_a_secret = False
    for index, token in enumerate(tokens):
        if token.text == "=":
            sets_a_secret = is_secret(tokens[index - 1].text)
        elif token.kind == "reference":
            lead = tokens[index - 2] if index > 1 and tokens[index - 1].text == "||" else None
            text = lead.content if lead and lead.kind == "string" else ""
            if sets_a_secret or (text and stands_for_a_secret(text, len(text), len(text))):
                yield token.text[1:]
        elif token.kind != "string" and token.text != "||":
            sets_a_secret = False


def _spells_a_secret(assignment: Assignment) -> bool:
    texts = [assignment.value.content.value] if assignment.value else [token.content for token in assignment.tokens]
    return any(spelt_secrets(text, cautious=False) for text in texts)


def with_values_starred(tokens: list[Token], withheld: Sequence[Assignment]) -> list[Token]:
    """The tokens, with sources that no longer show what the script's own SETs gave to secret variables."""
    stretches: dict[Source, list[Stretch]] = {}
    for token in (token for assignment in withheld for token in assignment.tokens):
        stretches.setdefault(token.source, []).append((token.start, token.span.end))
    clean = {source: replace(source, text=starred(source.text, sorted(own))) for source, own in stretches.items()}
    return [token._replace(source=clean.get(token.source, token.source)) for token in tokens] if clean else tokens


class Resolver:
    """Looks variables up. With no schema, it takes every name that has no value for a column of text."""

    def __init__(self, assignments: Assignments, schema: Schema | None) -> None:
        self.used: dict[str, str] = {}  # every name that was asked for, by its folded form
        self.columns: list[Node] = []
        self._assignments = assignments
        self._schema = schema
        self._values: dict[str, TptValue] = {}
        self._scope = Scope(Settings())

    def variable(self, name: str, span: Span | None, reference: Token | None = None) -> TptValue:
        key = name.casefold()
        self.used.setdefault(key, name)
        if self._assignments.is_hidden(name):
            return TptValue("unknown", build.const(f"@{name}"))
        if key not in self._values:
            found = self._assignments.of(name)
            has_records = self._schema is None or self._schema.columns is not None
            if found and not (key in self._assignments.per_record and has_records):
                value = self._resolve_assignment(found[0], reference)
                if value.kind == "string" and value.content.is_const and not value.content.value.strip():
                    is_given = found[0].source != SCRIPT
                    value = values.string(labelled(value.content, found[0].name, is_given=is_given, span=span))
                self._values[key] = value
            else:
                self._values[key] = self._column(name, span, reference)
        return self._values[key]

    def _column(self, name: str, span: Span | None, reference: Token | None) -> TptValue:
        cell = build.column(name, span, ignore_case=True)
        self.columns.append(cell)
        if self._schema is None:
            return values.of_column(cell, TEXT)
        if found := self._schema.find(name, ignore_case=True, span=span):
            return values.of_column(cell, found[1])
        known = [assignment.name for assignment in self._assignments if assignment.name.casefold() != name.casefold()]
        error = undefined(name, self._schema, span, hint_for_undefined(name, known[:_NAMES_COMPARED]))
        raise error.but(trail=reference.steps if reference else ())

    def _resolve_assignment(self, assignment: Assignment, reference: Token | None) -> TptValue:
        name, _, tokens, _, value = assignment
        if value:
            return value
        with self._scope.opening(name, reference.span if reference else assignment.span):
            try:
                return self._array(tokens) if tokens[0].text == "[" else self.chain(tokens)
            except Error as error:
                step = f"in the value of {name}, used"
                raise (add_trail_step(error, step, reference.span) if reference else error) from None

    def operand(self, token: Token) -> TptValue:
        if token.kind == "reference":
            return self.variable(token.text[1:], token.span, token)
        if token.kind == "string":
            return TptValue("string", build.const(token.text), build.const(token.content))
        if token.kind == "foreign":
            return TptValue("unknown", build.const(token.text))
        return values.from_word(token.text, token.content)

    def chain(self, tokens: Sequence[Token], *, may_fold: bool = True) -> TptValue:
        """The value of a chain, less the gap before it."""
        operands = [self.operand(token) for token in tokens[::2]]
        if len(operands) == 1 and may_fold:
            return operands[0]
        for token, value in zip(tokens[::2], operands, strict=True):
            if value.kind == "array":
                raise token.error(f"{token.text} is an array, which cannot be part of a || chain")
            may_fold &= token.kind in ("string", "reference") and value.kind != "unknown"
        if may_fold:
            return values.string(build.concat(value.content for value in operands))
        parts: list[Node | str] = []
        for index, token in enumerate(tokens):
            parts += [token.gap, token.text if index % 2 else operands[index // 2].written]
        return TptValue("unknown", build.concat(parts[1:]))

    def _array(self, tokens: Sequence[Token]) -> TptValue:
        parts: list[Node | str] = []
        for is_mark, (first, *rest) in groupby(tokens, key=lambda token: token.text in ("[", ",", "]")):
            if is_mark:
                parts += (text for token in (first, *rest) for text in (token.gap, token.text))
            elif (element := self.chain([first, *rest])).kind == "array":
                raise first.error("an array cannot hold an array")
            else:
                parts += [first.gap, element.written]
        return TptValue("array", build.concat(parts[1:]))
