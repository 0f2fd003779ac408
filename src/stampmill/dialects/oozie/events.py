"""A coordinator's inputs and outputs: the instances that each one lists, and their URIs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from stampmill.compiler import build
from stampmill.compiler.build import EMPTY, FALSE, TRUE, const
from stampmill.compiler.syntax import FunctionCall
from stampmill.compiler.tree import Node, preorder
from stampmill.dialects.common.scope import known_text
from stampmill.dialects.common.xml_tree import Element, trimmed
from stampmill.dialects.oozie.datasets import DatasetReader
from stampmill.dialects.oozie.evaluator import ElScope, ElText, expressions_in
from stampmill.dialects.oozie.operators import ZERO
from stampmill.dialects.oozie.values import ElValue, Pick
from stampmill.errors import Source, Span, TemplateError
from stampmill.ops.table import Op

Rendering = Callable[[Node], Node]  # of one URI
_SEARCHES = {"coord:latest": "le", "coord:latestRange": "le", "coord:future": "ge", "coord:futureRange": "ge"}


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
