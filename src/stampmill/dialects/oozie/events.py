"""A coordinator's input and output events, and the functions that read their URIs, HCatalog's among them."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple
from urllib.parse import unquote

from stampmill.compiler import build, dates
from stampmill.compiler.build import EMPTY, FALSE, TRUE, const
from stampmill.compiler.syntax import FunctionCall
from stampmill.compiler.tree import Node, preorder
from stampmill.dialects.common.scope import known_text
from stampmill.dialects.common.xml_tree import Element, trimmed
from stampmill.dialects.oozie import texts
from stampmill.dialects.oozie.datasets import DatasetReader
from stampmill.dialects.oozie.evaluator import ElScope, ElText, expressions_in
from stampmill.dialects.oozie.operators import ZERO, is_word
from stampmill.dialects.oozie.values import ElValue, Pick
from stampmill.errors import DataError, Source, Span, TemplateError, shown
from stampmill.ops.table import Op
from stampmill.ops.values import Function, Type

Rendering = Callable[[Node], Node]  # of one URI
_SEARCHES = {"coord:latest": "le", "coord:latestRange": "le", "coord:future": "ge", "coord:futureRange": "ge"}
_URI = re.compile(r"\w++://[^/]++/([^/]++)/([^/]++)(?:/([^/]*+))?/*+")
_SERVERS = re.compile(r",\w++://")  # of a list of metastores


@dataclass(frozen=True)
class Instances:
    """One <instance>, or a range: the instance at `time`, or those numbered `first` to `last`, newest first."""

    span: Span
    exists: Node
    time: Node
    numbers: tuple[Node, Node] | None = None
    as_written: str | None = None  # if only a live run can tell which


class EventReader:
    """Evaluates a <data-in> or a <data-out>."""

    def __init__(self, element: Element, dataset: DatasetReader, scope: ElScope) -> None:
        self.name = element.attribute("name").text
        self.span = element.span
        self.dataset = dataset
        self._scope = scope.with_functions(dataset.functions())
        self.expressions: list[ElText] = []  # each instance, or the ends of a range
        self.listed = [self._instance(trimmed(instance.text)) for instance in element.all("instance")]
        self.is_range = bool(element.first("start-instance") or element.first("end-instance"))
        if self.is_range:
            if self.listed:
                raise TemplateError("an event has either <instance>s or a range, not both", element.span)
            ends = [trimmed(element.child(name).text) for name in ("start-instance", "end-instance")]
            self.listed = [self._range(*ends)]
        if not self.listed:
            raise TemplateError(f"the event {self.name!r} has no <instance>", element.span)
        if element.name == "data-out" and len(self.listed) > 1:
            raise TemplateError("<data-out> has one <instance> only", self.listed[1].span)

    @property
    def is_live(self) -> bool:
        return any(instances.as_written for instances in self.listed)

    def _evaluate(self, source: Source) -> ElText:
        """Oozie evaluates an instance twice, so a property may hold its expression, which is then the source."""
        text = self._scope.text(source)
        first = text.value
        holds_expression = first.node.is_const and "${" in first.node.value and not first.is_live
        if holds_expression and known_text(first.node) == first.node.value:
            used = preorder(first.reads, lambda read: read.reads)
            self._scope.properties.notes.evaluated_again.update(read.origin.name for read in used if read.origin)
            text = self._scope.text(trimmed(replace(source, text=first.node.value)))
            text = text._replace(value=replace(text.value, reads=first.reads + text.value.reads))
        self.expressions.append(text)
        if text.value.pick is None:
            build.unless_failing(text.value.node)
        if text.value.is_live:
            self._check_search(text.source)
        return text

    def _check_search(self, source: Source) -> None:
        """Refuses a count of the wrong sign: `latest` counts back from 0, and `future` forward."""
        for call in (part.syntax for part in expressions_in(source)):
            if isinstance(call, FunctionCall) and call.name in _SEARCHES:
                argument = call.arguments[0].span
                count = self._scope.text(replace(source, text=f"${{({argument.text}) + 0}}")).value.node
                if build.compare(_SEARCHES[call.name], build.parse_int(count), ZERO).attribute is False:
                    side = "less" if _SEARCHES[call.name] == "le" else "more"
                    raise TemplateError(f"{call.name} needs a number of 0 or {side}", argument)

    def _instance(self, source: Source) -> Instances:
        value, _, source = self._evaluate(source)
        span = source.span()
        if value.is_live:
            return Instances(span, TRUE, ZERO, as_written=source.text)
        if value.pick and value.pick.function.endswith("Range"):
            return self._from_numbers(value.pick, span)
        if value.pick and value.pick.function in ("current", "offset"):
            exists = build.both(self.dataset.has_begun, build.compare("ge", value.pick.last, ZERO))
            return Instances(span, exists, self.dataset.cadence.time(value.pick.last, span))
        if not source.text:
            raise TemplateError("the <instance> is empty", span)
        return Instances(span, build.compare("ne", value.node, EMPTY), self._scope.server.read(value.node, span))

    def _range(self, first: Source, last: Source) -> Instances:
        (start, _, first), (end, _, last) = self._evaluate(first), self._evaluate(last)
        span = first.span()
        if start.is_live or end.is_live:
            if start.pick or end.pick or _functions(first) != _functions(last):
                raise TemplateError("both ends of a range must use the same function", span)
            return Instances(span, TRUE, ZERO, as_written=f"{first.text}..{last.text}")
        if start.pick is None or end.pick is None:
            hint = "for a fixed start, write ${coord:absolute('2024-03-01T00:00Z')}"
            cause = "each end of a range must be one function, such as ${coord:current(0)}"
            raise TemplateError(cause, (last if start.pick else first).span(), hint=hint)
        return self._from_numbers(self.dataset.between(start.pick, end.pick, span), span)

    def _from_numbers(self, pick: Pick, span: Span) -> Instances:
        first, last = map(build.unless_failing, (build.arith("max", pick.first, ZERO), pick.last))
        # The order lets a wrong range fail even before the dataset begins.
        exists = build.both(build.compare("le", first, last), self.dataset.has_begun)
        return Instances(span, exists, self.dataset.cadence.time(last, span), (first, last))

    def join_uris(self, render: Rendering, separator: str) -> Node:
        """The renderings of the URIs, joined."""

        def at(time: Node) -> Node:
            return render(self.dataset.uri(time).node)

        parts = []
        follows_another = FALSE
        for instances in self.listed:
            span = instances.span
            if instances.as_written:
                text = const(instances.as_written)
            elif instances.numbers:
                text = self._join_range(at, instances.numbers, separator, span)
            else:
                text = at(instances.time)
            lead = build.select(follows_another, const(separator), EMPTY)
            parts.append(build.select(instances.exists, build.concat([lead, text]), EMPTY))
            follows_another = build.either(follows_another, instances.exists)
        return build.concat(parts, self.span)

    def _join_range(self, at: Rendering, numbers: tuple[Node, Node], separator: str, span: Span) -> Node:
        time = self.dataset.cadence.time
        return build.join_range(*numbers, lambda number: at(time(number, span)), separator, descending=True, span=span)

    def of_first(self, render: Rendering) -> Node:
        """The rendering of the first URI, or nothing."""
        text = EMPTY
        for instances in reversed(self.listed):
            text = build.select(instances.exists, render(self.dataset.uri(instances.time).node), text)
        return text

    @cached_property
    def uris(self) -> ElText:
        sample = self.dataset.uri(self.dataset.cadence.time(ZERO))
        build.unless_failing(sample.node)
        reads = (read for text in self.expressions for read in text.value.reads)
        value = ElValue(self.join_uris(lambda uri: uri, ","), (*sample.reads, *reads), self.is_live)
        placeholders = [
            (expression, placeholder)
            for text in self.expressions
            for expression, placeholder in text.placeholders
            if placeholder.node.op is not Op.FAIL
        ]
        return ElText(value, placeholders)


def _functions(source: Source) -> list[str]:
    """The names of the calls that each make up a whole `${...}`."""
    return [part.syntax.name for part in expressions_in(source) if isinstance(part.syntax, FunctionCall)]


class _Uri(NamedTuple):
    """The parts of one of HCatalog's URIs: `hcat://host:port/db/table/k1=v1;k2=v2`."""

    database: str
    table: str
    partition: dict[str, str]


def _parse_uri(uri: str) -> _Uri:
    match = _URI.fullmatch(_SERVERS.sub(",", uri))
    pairs = [unquote(pair).split("=") for pair in (match[3] or "").split(";") if pair] if match else []
    if match is None or any(len(pair) != 2 or not pair[1] for pair in pairs):
        raise DataError("the event's URI is not of the form hcat://host:port/db/table/k1=v1;k2=v2")
    return _Uri(unquote(match[1]), unquote(match[2]), {pair[0]: pair[1] for pair in pairs})


def _database(uri: str) -> str:
    return _parse_uri(uri).database


def _table(uri: str) -> str:
    return _parse_uri(uri).table


def _filter(uri: str, equals: str) -> str:
    return "(" + " AND ".join(f"{key}{equals}'{value}'" for key, value in _parse_uri(uri).partition.items()) + ")"


def _for_export(uri: str) -> str:
    return ",".join(f"{key}='{value}'" for key, value in _parse_uri(uri).partition.items())


def _storing_spec(uri: str) -> str:
    return "'" + ",".join(f"{key}={value}" for key, value in _parse_uri(uri).partition.items()) + "'"


def _value_if_any(uri: str, key: str) -> str:
    return _parse_uri(uri).partition.get(key, "")


def _value(uri: str, key: str) -> str:
    if not (value := _value_if_any(uri, key)):
        raise DataError(f"the event's URI has no partition key {shown(key)}")
    return value


def _extreme(choose: Callable[..., str], values: str) -> str:
    return choose(values.split("="), key=lambda value: value.encode("utf-16-be"))


def _apply_to_uri(read: Callable[..., str], span: Span, *arguments: Node) -> Callable[[Node], Node]:
    """Where only numbers vary in a URI, it is taken apart now, and no row needs a call."""

    def render(uri: Node) -> Node:
        varying = [piece for piece in uri.parts if not piece.is_const]
        if not all(map(dates.spells_integer, varying)) or not all(argument.is_const for argument in arguments):
            return build.call(Function(f"hcat{read.__name__}", read, Type.TEXT), uri, *arguments, span=span)
        marks = texts.Marks()
        return marks.tree(read(marks.string(uri), *(argument.value for argument in arguments)))

    return render


def _of_first(read: Callable[..., str]) -> Callable[..., Node]:
    """A function of an event's first URI. The call's span comes after its arguments."""
    return lambda event, *arguments: event.of_first(_apply_to_uri(read, arguments[-1], *arguments[:-1]))


def _partition_filter(event: EventReader, kind: Node, span: Span) -> Node:
    equals = build.select(is_word(kind, "pig"), const("=="), const("="))
    return event.join_uris(_apply_to_uri(_filter, span, equals), " OR ")


def _partition_extreme(choose: Callable[..., str], event: EventReader, key: Node, span: Span) -> Node:
    values = event.join_uris(_apply_to_uri(_value, span, key), "=")  # no value holds one
    if len(event.listed) == 1 and not event.listed[0].numbers:
        return values
    return build.call(Function(f"hcat_{choose.__name__}", partial(_extreme, choose), Type.TEXT), values, span=span)


def _input_partitions(event: EventReader, kind: Node, span: Span) -> Node:
    has_one = build.compare("le", build.length(event.join_uris(lambda _: const("x"), "")), const(1))
    too_many = build.fail("dataInPartitions takes an input of one instance only", span=span)
    unknown = build.fail("dataInPartitions knows only the type 'hive-export', not {}", kind, span=span)
    exported = build.select(has_one, event.of_first(_apply_to_uri(_for_export, span)), too_many)
    return build.select(build.compare("eq", kind, const("hive-export")), exported, unknown)


HCATALOG_FUNCTIONS: dict[str, Callable[..., Node]] = {
    "coord:databaseIn": _of_first(_database),
    "coord:databaseOut": _of_first(_database),
    "coord:tableIn": _of_first(_table),
    "coord:tableOut": _of_first(_table),
    "coord:dataInPartitionFilter": _partition_filter,
    "coord:dataInPartitionMin": partial(_partition_extreme, min),
    "coord:dataInPartitionMax": partial(_partition_extreme, max),
    "coord:dataInPartitions": _input_partitions,
    "coord:dataOutPartitions": _of_first(_storing_spec),
    "coord:dataOutPartitionValue": _of_first(_value_if_any),
}
