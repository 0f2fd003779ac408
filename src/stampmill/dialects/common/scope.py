"""The variables that a text can see. Every dialect looks names up here, and keeps only its own rule of substitution.

A value that is read remembers its variable, which is all that masking and the guard need.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

from stampmill.compiler import budget, build
from stampmill.compiler.binding import hint_for_undefined
from stampmill.compiler.budget import check_depth, too_deep
from stampmill.compiler.diagnostics import Finding
from stampmill.compiler.masking import MASKED, Masker, stands_in_a_secret
from stampmill.compiler.parsed import Origin, Parsed, Placeholder
from stampmill.compiler.tree import Node, Variable, preorder
from stampmill.dialects.common.settings import FROM_VARS, Settings, as_text
from stampmill.errors import Error, LimitError, Source, Span, TemplateError
from stampmill.ops.table import Op
from stampmill.redaction import MASK, is_secret, masked, secrets_in, spelt_secrets

_T = TypeVar("_T")
_HINTS_SOUGHT, _NAMES_TRIED = 20, 200
_LEVELS_ON_A_STACK = 24
_OPENER = re.compile(r"[$#@](?=[{\[])")


class Definition(NamedTuple):
    """A variable's value as it is written."""

    name: str
    source: Source
    place: str  # where it was given, in the words of `explain`
    overrode: tuple[str, ...] = ()  # the places of the definitions that lost to it


@dataclass(eq=False)
class Expansion:
    """A text with its variables put in, and what was read on the way. A variable's value is one too."""

    text: Node = build.EMPTY
    reads: list[Expansion] = field(default_factory=list)  # the values of variables, once for each use
    names: set[str] = field(default_factory=set)  # that the text itself reads, with a value or without
    constants: set[str] = field(default_factory=set)  # the language's own names, which a column contradicts
    placeholders: list[Placeholder] = field(default_factory=list)
    diagnostics: list[Finding] = field(default_factory=list)
    is_live: bool = False  # some of it stays as written, since only a live run knows it
    origin: Origin | None = None  # of the variable whose value this is
    yields_to_column: bool = False
    is_marked: bool = False  # that variable is a secret
    depth: int = 0

    def part(self, text: Node) -> Node:
        """Some of a variable's value, for a dialect that takes values apart."""
        assert self.origin is not None
        return build.from_variable(text, Variable(self.origin.name, self.is_marked))

    @cached_property
    def is_secret(self) -> bool:
        """Whether a variable's value holds a secret, so that no message may quote it."""
        if self.is_marked or any(read.is_secret for read in self.reads):
            return True
        budget.spend(1, characters=len(self.origin.value) if self.origin else 0)
        return bool(self.origin and spelt_secrets(self.origin.value, cautious=False))


class Scope:
    """A layer of definitions. `vars` wins over it, a name that it lacks is `outer`'s, and any other is a column.

    A value is plain text, unless a dialect overrides `substitute`. It is worked out once, when it is first read.
    """

    def __init__(self, settings: Settings, outer: Scope | None = None, *, takes_vars: bool = True) -> None:
        self.settings = settings
        self.outer = outer
        self.definitions: dict[str, Definition] = {}
        self._vars = settings.vars if takes_vars else {}
        self._values: dict[str, Expansion] = {}
        self._hints: dict[str, str | None] = {}
        self.open: list[str] = []  # the variables whose values are being worked out, outermost first
        self._texts: list[Expansion] = outer._texts if outer else [Expansion()]

    def define(self, name: str, source: Source, place: str | None = None) -> Definition:
        """Adds a variable. It overrides an earlier one of its name, and is a secret if that was."""
        earlier = self.definitions.get(name)
        source = replace(source, secret=True) if earlier and earlier.source.secret else source
        overrode = (earlier.place, *earlier.overrode) if earlier else ()
        place = place or f"{source.name}, line {source.first_line}"
        self.definitions[name] = Definition(name, named(name, source, self.settings), place, overrode)
        return self.definitions[name]

    def names(self) -> Iterator[str]:
        return chain(self._vars, self.definitions, self.outer.names() if self.outer else ())

    def owner(self, name: str) -> Scope | None:
        """The layer that defines a name. In an inner one, `day=${day}` hands the outer value on."""
        if (name in self._vars or name in self.definitions) and not (self.outer and self.open[-1:] == [name]):
            return self
        return self.outer and self.outer.owner(name)

    def hint(self, name: str, more: Iterable[str] = (), advice: str | None = None) -> str | None:
        """Suggests a fix for an undefined name. Only the first few names get one, since the search is slow."""
        if name not in self._hints and len(self._hints) < _HINTS_SOUGHT:
            known = dict.fromkeys(each for each in islice(chain(more, self.names()), _NAMES_TRIED) if each != name)
            self._hints[name] = hint_for_undefined(name, known, advice)
        return self._hints.get(name)

    @property
    def current(self) -> Expansion:
        """The text that is being read."""
        return self._texts[-1]

    def read(self, name: str, span: Span, *, default: Node | None = None, hint: str | None = None) -> Node:
        """A name's text. With a `default`, its column is optional; else `hint` goes into the error for its absence."""
        if (value := self.look_up(name, span)) is None:
            hint = hint or self.hint(name)
            return build.column(name, span, otherwise=default, optional=default is not None, hint=hint)
        return read_at(value.text, span)

    def look_up(self, name: str, span: Span) -> Expansion | None:
        """A variable's value, which the current text then counts as read. None for a column."""
        self.current.names.add(name)
        if (owner := self.owner(name)) is None:
            return None
        value = owner.value(name, span)
        self.current.reads.append(value)
        self.current.is_live |= value.is_live
        return value

    def value(self, name: str, span: Span) -> Expansion:
        """The value of one of this layer's own variables."""
        if name not in self._values:
            with self.opening(name, span):
                evaluate = partial(self._evaluate, self._definition(name), span)
                self._values[name] = evaluate() if len(self.open) % _LEVELS_ON_A_STACK else _on_a_new_stack(evaluate)
        return self._values[name]

    @contextmanager
    def opening(self, name: str, span: Span | None) -> Iterator[None]:
        """Refuses a variable that refers to itself, or that lies too deep among others."""
        if name in self.open:
            cycle = " -> ".join([*self.open[self.open.index(name) :], name])
            raise TemplateError(f"the variable {name!r} refers to itself in a cycle: {cycle}", span)
        check_depth(len(self.open) + 1, "the variable", span)
        self.open.append(name)
        try:
            yield
        finally:
            self.open.pop()

    def _definition(self, name: str) -> Definition:
        own = self.definitions.get(name)
        if name not in self._vars:
            return self.definitions[name]
        return given(name, self.settings)._replace(overrode=(own.place, *own.overrode) if own else ())

    def _evaluate(self, definition: Definition, span: Span) -> Expansion:
        name, source, place, overrode = definition
        value = self.expand(source)
        value.depth = 1 + max((read.depth for read in value.reads), default=0)
        check_depth(value.depth, "the variable", span)
        is_given = place == self.settings.places.get(name, FROM_VARS)  # a job may hold `vars` among its definitions
        text = labelled(value.text, name, is_secret=source.secret, is_given=is_given, span=span)
        value.is_marked, value.yields_to_column = source.secret, name in self.settings.per_record
        shown = MASK if source.secret and not self.settings.show_secrets else source.text
        value.origin = Origin(name, shown, place, overrode, text)
        value.text = build.column(name, span, otherwise=text) if value.yields_to_column else text
        return value

    def substitute(self, source: Source) -> Node:
        """The dialect's rule for a text that may refer to variables."""
        return build.const(source.text)

    def expand(self, source: Source) -> Expansion:
        """Applies `substitute`, and keeps apart what it reads."""

        def attempt(text: Source) -> Expansion:
            self._texts.append(expansion := Expansion())
            try:
                expansion.text = self.substitute(text)
            except RecursionError:  # deep expressions inside deep variables, each within its limit
                raise too_deep("the variable", source.span(0, 0)) from None
            finally:
                self._texts.pop()
            if source.secret:  # findings quote what they are about
                expansion.diagnostics.clear()
            return expansion

        return read_discreetly(source, attempt, self.settings)

    def compute(self, make: Callable[[], Node], span: Span, given: Sequence[Expansion] = ()) -> Node:
        """The text of the expression at `span`, as a result of the variables that `make` reads and of those `given`.

        If one holds a secret, a failure gives no cause, since that could quote it.
        """
        current = self.current
        first = len(current.reads)

        def reads() -> list[Expansion]:
            return list(dict.fromkeys(chain(given, current.reads[first:])))

        def reads_a_secret() -> bool:
            used = reads()
            return span.source.secret or any(one.is_secret for one in used) or (bool(used) and stands_in_a_secret(span))

        try:
            text = make()
        except Error as error:
            if not reads_a_secret() or isinstance(error, LimitError):
                raise
            if not self.settings.has_opaque_secrets:
                raise withheld(error.at(span)) from None
            text = MASKED
        if text.op is Op.FAIL and self.settings.has_opaque_secrets and reads_a_secret():
            text = MASKED
        inputs = [one.text for one in reads()]
        if len(inputs) == 1 and text.is_const and inputs[0].is_const and text.value == inputs[0].value:
            return read_at(inputs[0], span)
        if spelt_secrets(span.text, cautious=False) and not (text.is_const and secrets_in(str(text.value))):
            inputs.append(build.const(span.text))
        return build.computed_from(_discreet(text, span) if not text.is_const and reads_a_secret() else text, inputs)

    def fixed_text(self, text: Node, span: Span) -> str:
        """The text of a setting that messages and reports quote freely, such as a name, a time or a zone."""
        if not build.unless_failing(text).is_const:
            raise TemplateError("this must be known before any run, and be the same for all of them", span)
        if not self.settings.show_secrets and Masker().hides(text):
            raise TemplateError("a secret cannot be part of a name, a time or a zone", span)
        return str(text.value)

    def is_opaque(self, value: Expansion) -> bool:
        """Whether a value may not be pasted into an expression as code."""
        return self.settings.has_opaque_secrets and value.is_secret

    def parsed(self, tree: Node, dialect: str, **fields: Any) -> Parsed:
        """The template of a tree, with all that was read since the last one. `fields` are those of `Parsed`."""
        expansion, self._texts[0] = self._texts[0], Expansion()
        expansion.text = tree
        return to_parsed(expansion, dialect, self.settings, **fields)


def _on_a_new_stack(work: Callable[[], _T]) -> _T:
    """Variables may nest deeper than Python lets one thread recurse, and that limit is not ours to change."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(copy_context().run, work).result()


def to_parsed(
    expansion: Expansion, dialect: str, settings: Settings, written: Source | None = None, **fields: Any
) -> Parsed:
    """`written` is a job's value as `named` gave it. Without it, the name of its column says whether it is a secret."""
    reached = preorder([expansion], lambda value: dict.fromkeys(value.reads))
    origins = [value.origin for value in reached if value.origin and not value.yields_to_column]
    own: dict[str, Any] = {
        "zone": settings.zone,
        "is_secret": written and written.secret,
        "source": written,
        "defined": frozenset(origin.name for origin in origins).union(*(value.constants for value in reached)),
        "placeholders": tuple(expansion.placeholders),
        "origins": tuple(origins),
        "diagnostics": tuple(finding for value in reached for finding in value.diagnostics),
        "names_read": frozenset().union(*(value.names for value in reached)),
    }
    return Parsed(expansion.text, dialect, **(own | fields))


def given(name: str, settings: Settings) -> Definition:
    """The definition that `vars` holds."""
    source = Source(as_text(name, settings.vars[name]), f"the variable {name}")
    return Definition(name, named(name, source, settings), settings.places.get(name, FROM_VARS))


def named(name: str, source: Source, settings: Settings | None = None) -> Source:
    """The text of a variable or a setting. If its name is a secret's, no error quotes it."""
    return replace(source, secret=True) if is_secret(name, huawei=bool(settings and settings.is_huawei_job)) else source


def labelled(text: Node, name: str, *, is_secret: bool = False, is_given: bool, span: Span | None) -> Node:
    """A variable's text. `is_given` says that the caller gave it, who may have left it blank by mistake."""
    is_blank = is_given and text.is_const and not str(text.value).strip()
    return build.from_variable(text, Variable(name, is_secret, is_blank, span if is_blank else None))


def read_at(value: Node, span: Span) -> Node:
    """A variable's text for one use. A blank one remembers that place, for the guard's error."""
    variables = value.provenance.variables if value.provenance else ()
    if len(variables) != 1 or not variables[0].is_blank:
        return value
    return build.from_variable(build.const(value.value), replace(variables[0], span=span))


def known_text(tree: Node) -> str | None:
    """The text as a message may quote it, if it is the same for all rows."""
    shown = Masker().masked(tree)
    return shown.value if shown.is_const else None


def withheld(error: Error) -> Error:
    return error.but(cause=build.WITHHELD, hint=None, value=None)


def result_of(node: Node, operands: Sequence[Node], reads: Iterable[Expansion], span: Span) -> Node:
    """One step of an expression, for a dialect that evaluates without `Scope.compute`. `reads` are those so far."""
    if not node.is_const and (span.source.secret or any(read.is_secret for read in reads)):
        node = _discreet(node, span)
    return build.computed_from(node, operands)


def _discreet(node: Node, span: Span) -> Node:
    """The same value, but where it fails it gives no cause."""
    failure = build.fail(build.WITHHELD, type=node.type, span=span)
    return failure if node.op is Op.FAIL else build.select(build.succeeds(node), node, failure)


def read_discreetly(source: Source, read: Callable[[Source], _T], settings: Settings) -> _T:
    """Reads a text, and withholds the cause of an error inside a secret.

    An opaque secret that only looks like a macro is plain text.
    """
    try:
        return read(source)
    except Error as error:
        text, place = source.text, error.span
        found = [(0, len(text))] if source.secret else spelt_secrets(text, huawei=settings.is_huawei_job)
        is_inside = place and place.source == source and any(start <= place.start < end for start, end in found)
        if not (source.secret or is_inside) or isinstance(error, LimitError):
            raise
        if settings.has_opaque_secrets:
            # The text will be masked, so it only has to differ where the secret does.
            return read(replace(source, text=masked(text, found, lambda secret: _OPENER.sub("_", secret))))
        raise withheld(error) from None
