"""JSP EL: its grammar, the `${...}` in a text, and the way from their syntax to the typed tree."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

from stampmill.compiler import budget, build, dates
from stampmill.compiler.build import FALSE, TRUE, const
from stampmill.compiler.parsed import Origin
from stampmill.compiler.schema import Schema
from stampmill.compiler.syntax import Chain, Conditional, FunctionCall, Literal, Name, Postfix, Syntax, Unary, children
from stampmill.compiler.tree import Node, rewrite
from stampmill.dialects.common.expression import Grammar, Precedence, parse_placeholder
from stampmill.dialects.common.scope import Expansion, known_text, read_discreetly, result_of
from stampmill.dialects.common.xml_tree import trimmed
from stampmill.dialects.oozie import functions, operators, texts
from stampmill.dialects.oozie.functions import Builtin
from stampmill.dialects.oozie.operators import as_boolean, as_int, as_text, choice
from stampmill.dialects.oozie.properties import RESERVED, USER, Properties
from stampmill.dialects.oozie.times import FIELD_PATTERNS, Server
from stampmill.dialects.oozie.values import ElValue, Pick, join_values
from stampmill.errors import Error, Source, Span, TemplateError
from stampmill.jobs.model import Setting
from stampmill.ops.table import Op, Trait
from stampmill.time.reading import BLANKS

GRAMMAR = Grammar(
    levels=(
        Precedence({"||": "or", "or": "or"}),
        Precedence({"&&": "and", "and": "and"}),
        Precedence({"==": "eq", "!=": "ne", "eq": "eq", "ne": "ne"}),
        Precedence({"<": "lt", ">": "gt", "<=": "le", ">=": "ge", "lt": "lt", "gt": "gt", "le": "le", "ge": "ge"}),
        Precedence({"+": "add", "-": "sub"}),
        Precedence({"*": "mul", "/": "div", "div": "div", "%": "rem", "mod": "rem"}),
    ),
    prefix_operators={"-": "minus", "!": "not", "not": "not", "empty": "empty"},
    number=r"(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?",
    function_prefixes=frozenset(["coord", "wf", "bundle", "fs", "hadoop", "hcat"]),
    refused={"+=": "join texts with concat(a, b)", "=": "compare with ==", "->": "EL 3 is not supported"},
)
_OPENER = re.compile(r"\\?\$\{")
_NUMBERS = {"MINUTES": 1, "HOURS": 60, "DAYS": 1440} | {f"{size}B": 1024**n for n, size in enumerate("KMGTP", 1)}
_COUNTERS = RESERVED - {*_NUMBERS, *FIELD_PATTERNS, "YEAR"}
_HYPHENATED = re.compile(r"\w++(?:-[^\W\d]\w*+)++")


class ElExpression(NamedTuple):
    syntax: Syntax
    span: Span  # from `${` to `}`


def split(source: Source) -> Iterator[str | ElExpression]:
    """The literal texts and the expressions, in order."""
    position = count = 0
    while opener := _OPENER.search(source.text, position):
        if opener.start() > position:
            yield source.text[position : opener.start()]
        count += 1
        build.check_pieces(count, source.span(*opener.span()))
        if opener[0] == "${":
            syntax, position = parse_placeholder(source.text, opener.start(), GRAMMAR, source.span)
            yield ElExpression(syntax, source.span(opener.start(), position))
        else:
            position = opener.end()
            yield "${"
    if position < len(source.text):
        yield source.text[position:]


def expressions_in(source: Source) -> list[ElExpression]:
    return [part for part in split(source) if isinstance(part, ElExpression)]


def walk(root: Syntax) -> Iterator[tuple[Syntax, bool]]:
    """Each node, and whether `?:`, `&&` or `||` may skip it."""
    pending = [(root, False)]
    while pending:
        node, is_skippable = pending.pop()
        yield node, is_skippable
        is_lazy = isinstance(node, Conditional) or (isinstance(node, Chain) and node.operators[0].name in ("and", "or"))
        inside = [(child, is_skippable or (is_lazy and index > 0)) for index, child in enumerate(children(node))]
        pending += reversed(inside)


class ElText(NamedTuple):
    value: ElValue
    placeholders: Sequence[tuple[ElExpression, ElValue]] = ()
    source: Source = Source("")


@dataclass(frozen=True)
class ElScope:
    """What names and functions mean at one place in a job."""

    properties: Properties
    server: Server = field(default_factory=Server)
    own_functions: Mapping[str, Builtin] = field(default_factory=dict)
    instant: Node | None = None  # what YEAR to MINUTE show, if not the row's time
    is_fixed: bool = False  # here no record has a say

    def with_functions(self, more: Mapping[str, Builtin]) -> ElScope:
        return replace(self, own_functions={**self.own_functions, **more})

    @cached_property
    def functions(self) -> Mapping[str, Builtin]:
        def conf(name: Node, span: Span) -> ElValue:
            if name.is_const and known_text(name) == name.value:  # a job's names are pickled with it
                self.properties.notes.used.add(name.value)
            return self.properties.conf(name, span)

        def conf_or_empty(name: Node, span: Span) -> ElValue:
            return _as_text(conf(name, span))

        readers: dict[str, Builtin] = {
            "coord:conf": conf,
            "bundle:conf": conf,
            "coord:user": partial(conf, const(USER)),
        }
        if "wf:appPath" in self.own_functions:
            readers |= {"wf:conf": conf_or_empty, "wf:user": partial(conf_or_empty, const(USER))}
        return {**functions.general_functions(self.server), **readers, **self.own_functions}

    def text(self, source: Source) -> ElText:
        """Literal text with expressions in it. A lone expression keeps what it says of a period or an instance."""
        return read_discreetly(source, self._text, self.properties.notes.settings)

    def _text(self, source: Source) -> ElText:
        parts, placeholders = [], []
        for part in split(source):
            if isinstance(part, str):
                parts.append(ElValue(const(part)))
            else:
                parts.append(_Evaluation(self, part).text())
                placeholders.append((part, parts[-1]))
        value = parts[0] if len(parts) == 1 else _with_period(join_values(parts, source.span()), parts)
        return ElText(value, placeholders, source)

    def evaluate_fixed(self, source: Source) -> ElValue:
        """Evaluates a setting that must have one value for the whole job."""
        source = trimmed(source)
        value = replace(self, is_fixed=True).text(source).value
        if value.is_live:
            raise TemplateError("this must be known before any run, and be the same for all of them", source.span())
        return replace(value, node=const(self.properties.scope.fixed_text(value.node, source.span()).strip(BLANKS)))

    def string(self, source: Source) -> str:
        return str(self.evaluate_fixed(source).node.value)

    def setting(
        self, source: Source, convert: Callable[[ElValue], Any] = lambda value: value.node.value
    ) -> Setting[Any]:
        """A setting that the plan does not need, so a fault in it only leaves it without a value."""
        try:
            with budget.aside():
                return Setting(trimmed(source).text, convert(self.evaluate_fixed(source)))
        except Error:
            return Setting(trimmed(source).text, None)

    def path(self, source: Source) -> str:
        return known_path(self.text(source).value, source.span())


def known_path(value: ElValue, span: Span) -> str:
    """Gives a path that must be known now. It is as errors may quote it, since only its end is sought."""
    path = known_text(build.unless_failing(texts.without_records(value.node)))
    if path is None or value.is_live:
        raise TemplateError("the path must be known before any run, and be the same for all of them", span)
    return path.strip(BLANKS)


def _as_text(value: ElValue) -> ElValue:
    return replace(value, node=as_text(value.node))


def _with_period(value: ElValue, parts: Sequence[ElValue]) -> ElValue:
    """The last frequency function that was called sets the unit."""
    period = value.period or next((part.period for part in reversed(parts) if part.period), None)
    return replace(value, period=period) if period else value


def _column_if_present(column: Node, schema: Schema) -> Node:
    return column if schema.find(column.column.name) else texts.fail_as_undefined(column)


def _defer_undefined(node: Node) -> Node:
    """Makes an undefined name in a branch fail only the rows that take that branch."""

    def change(node: Node, args: tuple[Node, ...]) -> Node:
        if node.op is Op.COLUMN and not node.args:
            return build.late(partial(_column_if_present, node), node)
        return node if node.op.has(Trait.READS_RECORD) else build.remake(node, args)

    return rewrite([node], change, lambda node: () if node.op.has(Trait.READS_RECORD) else node.args)[0]


def select_value(condition: Node, chosen: ElValue, other: ElValue) -> ElValue:
    if condition.is_const:
        return chosen if condition.value else other
    node = build.select(condition, chosen.node, other.node)
    pick = None
    if chosen.pick and other.pick and chosen.pick.function == other.pick.function:
        pairs = zip(chosen.pick[1:], other.pick[1:], strict=True)
        pick = Pick(chosen.pick.function, *(build.select(condition, *pair) for pair in pairs))
    return ElValue(node, chosen.reads + other.reads, chosen.is_live or other.is_live, pick=pick)


class _Evaluation:
    """Evaluates one `${...}`."""

    def __init__(self, scope: ElScope, expression: ElExpression) -> None:
        self._scope = scope
        self._notes = scope.properties.notes
        self._expression = expression
        self._skippable: set[Syntax] = set()
        self._reads: dict[Expansion, None] = {}
        self._is_live = False

    def text(self) -> ElValue:
        syntax, span = self._expression
        for node, is_skippable in walk(syntax):
            if is_skippable:
                self._skippable.add(node)
            if isinstance(node, FunctionCall):
                functions.signature(node)
            elif isinstance(node, Name) and node.name not in self._scope.properties.constants:
                self._notes.used.add(node.name)
            if isinstance(node, FunctionCall | Name) and node.name in (
                functions.LIVE if isinstance(node, FunctionCall) else _COUNTERS
            ):
                if not self._notes.is_job:
                    raise TemplateError(f"only a live run knows {node.name}", node.span)
                self._is_live = True
        value = None if self._is_live else rewrite([syntax], self._visit, children)[0]
        if value is None or self._is_live:
            return ElValue(const(span.text), is_live=True)
        return replace(_as_text(value), reads=tuple(self._reads))

    def _visit(self, syntax: Syntax, inside: Sequence[ElValue]) -> ElValue:
        try:
            value = self._value(syntax, inside)
        except Error as error:
            value = ElValue(texts.to_failure(error, syntax.span))
        self._reads |= dict.fromkeys(value.reads)
        self._is_live |= value.is_live
        return value if isinstance(syntax, Conditional) else _with_period(value, inside)

    def _value(self, syntax: Syntax, inside: Sequence[ElValue]) -> ElValue:
        span = syntax.span
        match syntax:
            case Literal():
                return ElValue(const(syntax.value))
            case Name():
                return self._from_properties(self._name(syntax.name, span), syntax)
            case FunctionCall():
                return self._call(syntax, inside)
            case Unary():
                return self._compute(partial(_unary, syntax.operator), inside, span)
            case Chain():
                value = inside[0]
                for operator, operand in zip(syntax.operators, inside[1:], strict=True):
                    value = self._compute(partial(_binary, operator.name), [value, operand], span)
                return value
            case Conditional():
                value = inside[-1]
                for condition, chosen in reversed(list(zip(inside[::2], inside[1::2], strict=False))):
                    value = select_value(as_boolean(condition.node, span), chosen, value)
                return value
        assert isinstance(syntax, Postfix)
        if inside[0].node.is_null:
            return inside[0]
        is_dotted = isinstance(syntax.target, Name) and all(step.kind == "member" for step in syntax.steps)
        reader = "wf:conf" if self._scope.properties.is_for_workflow else "coord:conf"
        hint = f"read a property with a dot in its name as {reader}({span.text!r})" if is_dotted else None
        raise TemplateError("text has no members, methods or items", span, hint=hint)

    def _name(self, name: str, span: Span) -> ElValue:
        scope = self._scope
        if name not in scope.properties.constants or name in self._notes.settings.per_record:
            hint = None if name in scope.properties.definitions else _hyphen_hint(span)
            return scope.properties.read(name, span, hint)
        if name in _NUMBERS:
            node, shown = const(_NUMBERS[name]), str(_NUMBERS[name])
        else:
            node = scope.server.field(name, scope.instant or dates.at(span), span)
            shown = f"the {name.lower()} of each {'dataset instance' if scope.instant else 'run'}"
        return ElValue(node, reads=(Expansion(origin=Origin(name, shown, "Oozie's constants")),))

    def _from_properties(self, value: ElValue, syntax: Syntax) -> ElValue:
        if value.node.is_const or not (self._scope.is_fixed or syntax in self._skippable):
            return value
        change = texts.without_records if self._scope.is_fixed else _defer_undefined
        return replace(value, node=change(value.node))

    def _compute(self, compute: Builtin, operands: Sequence[ElValue], span: Span) -> ElValue:
        try:
            result = compute(*(operand.node for operand in operands), span)
        except Error as error:
            result = texts.to_failure(error, span)
        value = result if isinstance(result, ElValue) else ElValue(result)
        if not self._reads:
            return value
        return replace(value, node=result_of(value.node, [one.node for one in operands], self._reads, span))

    def _call(self, call: FunctionCall, arguments: Sequence[ElValue]) -> ElValue:
        name, span = call.name, call.span
        if name == "concat":
            return join_values(map(_as_text, arguments), span)
        if name == "trim":
            text = as_text(arguments[0].node)
            return ElValue(texts.trim(text) if text.is_const else build.trim(text))
        if name == "firstNotNull":
            return ElValue(operators.first_not_null(arguments[0].node, arguments[1].node))
        if name not in self._scope.functions:
            raise functions.out_of_place(name)
        coercions = [_COERCIONS[letter] for letter in functions.signature(call)]

        def apply(*nodes: Node | Span) -> Node | ElValue:
            coerced = [coerce(node, span) for coerce, node in zip(coercions, nodes, strict=False)]
            if failure := next((node for node in coerced if node.op is Op.FAIL), None):
                return failure
            return self._scope.functions[name](*coerced, span)

        value = self._compute(apply, arguments, span)
        return self._from_properties(value, call) if name.endswith((":conf", ":user")) else value


_COERCIONS: dict[str, Callable[..., Node]] = {"s": lambda node, _: as_text(node), "i": as_int}


def _unary(operator: str, operand: Node, span: Span) -> Node:
    if operator == "empty":
        return operators.is_empty(operand)
    return build.negation(as_boolean(operand, span)) if operator == "not" else operators.minus(operand, span)


def _binary(operator: str, left: Node, right: Node, span: Span) -> Node:
    if operator == "and":
        return choice(as_boolean(left, span), as_boolean(right, span), FALSE)
    if operator == "or":
        return choice(as_boolean(left, span), TRUE, as_boolean(right, span))
    is_arithmetic = operator in ("add", "sub", "mul", "div", "rem")
    return (operators.arithmetic if is_arithmetic else operators.comparison)(operator, left, right, span)


def _hyphen_hint(name: Span) -> str | None:
    for word in _HYPHENATED.finditer(name.source.text, max(0, name.start - 100), name.end + 100):
        if word.start() <= name.start < word.end() and name.excerpt():  # the hint quotes the line
            return f"- subtracts; read a property with a hyphen in its name as coord:conf({word[0]!r})"
    return None
