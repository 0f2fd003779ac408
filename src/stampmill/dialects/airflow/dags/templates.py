"""Compiles the Jinja of one task. A tag that cannot be worked out stays as written, and stops no other."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from jinja2 import nodes

from stampmill.compiler import budget, build
from stampmill.compiler.diagnostics import INVALID_TEMPLATE, UNDEFINED_NAME, Finding
from stampmill.compiler.tree import Node
from stampmill.dialects.airflow.context import REMOVED, Context, OwnFunction, UnreadName
from stampmill.dialects.airflow.dags.macros import as_jinja
from stampmill.dialects.airflow.dags.values import MORE, Function, Names, Place, Text, Unknown, is_known
from stampmill.dialects.airflow.expressions import Expressions
from stampmill.dialects.airflow.operations import DATE_TEXT_HINT
from stampmill.dialects.airflow.statements import Statements
from stampmill.dialects.airflow.syntax import JinjaTree
from stampmill.dialects.common.python_values import mappings
from stampmill.dialects.common.python_values.calls import Call
from stampmill.dialects.common.python_values.model import Value
from stampmill.dialects.common.python_values.times import TimeZone
from stampmill.dialects.common.python_values.writing import text_of
from stampmill.dialects.common.scope import labelled
from stampmill.dialects.common.settings import Settings
from stampmill.errors import Source, Span, TemplateError, suggest
from stampmill.schedules.airflow import Timetable

_HOLE = re.compile(r"(_unknown_\d+_)")
_OTHER_NAMES = re.compile(  # Airflow and Jinja define these too
    r"conf|inlets|outlets|test_mode|templates_dict|map_index\w*|expanded_ti_count|reason|exception|try_number"
    r"|task_reschedule_count|partition_\w+|\w+_(store|state)|dict|lipsum|cycler|joiner|namespace|_unknown_.*"
)


class UndefinedName(TemplateError):
    """Airflow would fail on it too."""


class TaskContext(Context):
    """`names` are the values that the DAG gives, by their dotted names. `(HOLDER, MORE)` says if it may give others."""

    def __init__(self, settings: Settings, timetable: Timetable | None, names: Names) -> None:
        super().__init__(settings)
        self.timetable, self._names = timetable, names

    def lookup(self, path: str, span: Span) -> Value | UnreadName:
        is_gone = path in REMOVED and self.version == 3
        if path in self._names and (is_gone or "." in path or self.is_variable(path)):
            return self._constant(path, span)
        found = super().lookup(path, span)
        if is_gone:
            raise TemplateError(f"Airflow 3 has no {path}", span)
        return found

    def has_function(self, name: str) -> bool:
        return name == "range" or name in self._names

    def _constant(self, name: str, span: Span) -> Value:
        value = self._names[name]
        if isinstance(value, Unknown) and value.name.endswith(".Param") and value.call:
            value = value.call.named("default").get("default", value)
        if isinstance(value, Function):
            return OwnFunction(partial(self._call_macro, value))
        if isinstance(value, TimeZone):
            return value
        if isinstance(value, Unknown) and value.secret:
            return labelled(build.const(value.secret), value.name, is_secret=True, is_given=False, span=span)
        if not is_known(value):
            raise TemplateError(f"{name} is not known without running the file", span)
        if isinstance(value, str):
            return labelled(build.const(str(value)), name, is_given=False, span=span)
        return mappings.constant(value, span, name)

    def _call_macro(self, function: Function, call: Call, arguments: tuple[Value, ...]) -> Value:
        syntax, optional = JinjaTree(as_jinja(function, call.span)), function.defaults
        required = ", ".join(name for name in function.parameters if name not in optional)
        given = call.bind(required + f"[, {', '.join(reversed(optional))}]" * bool(optional))
        expressions = Expressions(syntax, self)
        defaults = {name: mappings.constant(each, call.span) for name, each in optional.items() if is_known(each)}
        expressions.scope = ChainMap(dict(zip(given, arguments, strict=True)), dict(defaults))
        return expressions.value(next(syntax.body[0].iter_child_nodes()))

    def read(self, variable: UnreadName, *, may_be_absent: bool = False) -> Value:
        holder, name, span = variable
        whole, has = f"{holder}.{name}" if holder else name, self.variables.has
        if holder == "params" and has(f"dag_run.conf.{name}"):
            return super().read(UnreadName(holder, f"dag_run.conf.{name}", span))
        if whole in self._names and not has(whole):
            return self._constant(whole, span)
        is_open = self._names.get((holder, MORE)) or _OTHER_NAMES.fullmatch(whole)
        if has(whole) or has(name) or (may_be_absent and not is_open):
            return super().read(variable, may_be_absent=may_be_absent)
        if is_open or holder not in ("", "params"):
            raise TemplateError(f"{whole} has no value here", span)
        known = [each.removeprefix("params.") for each in self._names if isinstance(each, str)]
        hint = suggest(name, [*known, *self.top_names], f"define it in {holder or 'user_defined_macros'}")
        raise UndefinedName(f"{whole} is not defined, so the task would fail", span, hint=hint)


class TaskStatements(Statements):
    """With `hides_unknown`, what stays as written is just dots, so that two spellings of it compare equal."""

    def __init__(self, syntax: JinjaTree, context: TaskContext, holes: dict[str, Unknown], hides_unknown: bool) -> None:
        super().__init__(syntax, context)
        self._holes, self._hides_unknown = holes, hides_unknown
        self.left_as_written: list[str] = []
        self.faults: list[Finding] = []
        self.fragments: list[Node] = []  # the known parts of the tags that stay as written

    def _statement(self, node: nodes.Node) -> Node:
        if isinstance(node, nodes.Output):
            return super()._statement(node)
        heads = [each for each in node.iter_child_nodes(exclude=["target"]) if isinstance(each, nodes.Expr)]
        try:
            self._refuse_holes(heads)
            return build.unless_failing(super()._statement(node))
        except TemplateError as error:
            self._note(error, heads)
        for name in (each for each in node.find_all(nodes.Name) if each.ctx == "store"):
            self._expressions.scope[name.name] = build.fail(f"{name.name} is not known")
        (position, end), pieces = self._syntax.tag_bounds(node), []
        self._list(self._syntax.text[position:end].partition("%}")[0] + "%}")
        for output in node.find_all(nodes.Output):
            for tag in (each for each in output.nodes if not isinstance(each, nodes.TemplateData)):
                start, after = self._syntax.tag_bounds(tag)
                pieces += [self._as_written(self._syntax.text[position:start]), self._output(tag)]
                position = after
        for inner in node.find_all((nodes.If, nodes.For, nodes.Assign)):
            self._salvage(each for each in inner.iter_child_nodes(exclude=["target"]) if isinstance(each, nodes.Expr))
        return build.concat([*pieces, self._as_written(self._syntax.text[position:end])])

    def _output(self, node: nodes.Expr) -> Node | str:
        if isinstance(node, nodes.TemplateData):
            return self.filled(node.data)
        try:
            self._refuse_holes([node])
            return build.unless_failing(build.concat([super()._output(node)]))
        except TemplateError as error:
            self.placeholders.pop(self._syntax.tag_span(node), None)
            self._note(error, [node])
        self._list(text := self._syntax.text[slice(*self._syntax.tag_bounds(node))])
        return self._as_written(text)

    def _refuse_holes(self, expressions: list[nodes.Expr]) -> None:
        if self._holes and any(_HOLE.search(repr(each)) for each in expressions):
            raise TemplateError("a part of the tag is not known")

    def _note(self, error: TemplateError, expressions: list[nodes.Expr]) -> None:
        if isinstance(error, UndefinedName) or error.hint == DATE_TEXT_HINT:
            rule = UNDEFINED_NAME if isinstance(error, UndefinedName) else INVALID_TEMPLATE
            self.faults.append(Finding.of_error(rule, error))
        self._salvage(iter(expressions))

    def _salvage(self, expressions: Iterator[nodes.Node]) -> None:
        """Compiles the largest parts that are known, so that their faults are still found."""
        pending = list(expressions)
        for node in pending:
            with suppress(TemplateError):
                if isinstance(node, nodes.Expr) and not isinstance(node, nodes.Slice):
                    text = build.unless_failing(text_of(self._expressions.value(node), self._syntax.span(node)))
                    self.fragments += [] if text.is_const else [text]
                    continue
            pending += node.iter_child_nodes()

    def _list(self, tag: str) -> None:
        self.left_as_written.append(" ".join(_HOLE.sub(lambda hole: f"<{self._holes.get(hole[0])}>", tag).split()))

    def _as_written(self, text: str) -> Node:
        return build.const("...") if self._hides_unknown else self.filled(text)

    def filled(self, text: str) -> Node:
        """Literal text, with the secrets and the unknown values that Python put into it."""
        pieces: list[Any] = _HOLE.split(text)
        for index, hole in ((index, self._holes[piece]) for index, piece in enumerate(pieces) if piece in self._holes):
            if hole.secret:
                pieces[index] = labelled(build.const(hole.secret), hole.name, is_secret=True, is_given=False, span=None)
            else:
                pieces[index] = f"<{hole}>"
                self.left_as_written.append(str(hole))
        return build.concat(pieces)


def as_source(text: Text, place: Place) -> tuple[Source, dict[str, Unknown]]:
    """The text with a name that Jinja can read in place of each unknown value, and those values by their names."""
    names = {marker: f"_unknown_{number}_" for number, marker in enumerate(text.holes)}
    first = next((each for each in text.literals if "{" in each.span.text), place).span
    spelt = text.translate({ord(marker): name for marker, name in names.items()})
    source = Source(spelt, first.source.name, first.line, first.column, is_one_line=True)
    return source, {name: text.holes[marker] for marker, name in names.items()}


def locate(literals: list[Span], span: Span) -> Span:
    """Finds a stretch of a text in the literals that the text was made of: by its whole tag, or else by itself."""
    text = span.source.text
    opener = max(0, *(text.rfind(each, 0, span.start + 2) for each in ("{{", "{%")))
    closer = min(
        (found + 2 for each in ("}}", "%}") if (found := text.find(each, span.end - 2)) >= 0), default=span.end
    )
    for start, end in (opener, max(closer, span.end)), (span.start, span.end):
        budget.spend(1, characters=len(text) + sum(each.end - each.start for each in literals))
        pattern = re.compile(
            r"\b" * text[start].isalnum() + re.escape(text[start:end]) + r"\b" * text[end - 1].isalnum()
        )
        if found_in := [
            (each, match) for each in literals for match in pattern.finditer(each.source.text, each.start, each.end)
        ]:
            literal, match = found_in[len(pattern.findall(text, 0, start)) % len(found_in)]
            return replace(literal, start=match.start() + span.start - start, end=match.start() + span.end - start)
    return span
