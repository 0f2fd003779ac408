"""Compiles the Jinja of one task. A tag that cannot be worked out stays as written, and stops no other."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Any

from jinja2 import nodes

from stampmill.compiler import budget, build
from stampmill.compiler.diagnostics import INVALID_TEMPLATE, UNDEFINED_NAME, Finding
from stampmill.compiler.tree import Node
from stampmill.dialects.airflow.context import REMOVED, Context, OwnFunction, UnreadName
from stampmill.dialects.airflow.dags.values import MORE, Closure, Names, Unknown, is_known
from stampmill.dialects.airflow.expressions import Expressions
from stampmill.dialects.airflow.operations import DATE_TEXT_HINT
from stampmill.dialects.airflow.statements import Statements
from stampmill.dialects.airflow.syntax import JinjaTree
from stampmill.dialects.common.python_values import calls, data, model, writing
from stampmill.dialects.common.settings import Settings
from stampmill.errors import Source, Span, TemplateError, suggest
from stampmill.schedules.airflow import Timetable

HOLE = "_unknown_{}_"  # Jinja reads this name in place of a value that Python put into the text
_HOLES = re.compile(r"(_unknown_\d+_)")
_OTHER_NAMES = re.compile(  # Airflow and Jinja define these too
    r"conf|inlets|outlets|test_mode|templates_dict|map_index\w*|expanded_ti_count|reason|exception|try_number"
    r"|task_reschedule_count|partition_\w+|\w+_(store|state)|dict|lipsum|cycler|joiner|namespace"
)
_IN_JINJA = {"datetime": "macros", "datetime.timedelta": "macros.timedelta", "datetime.datetime": "macros.datetime"}
_IN_JINJA["dateutil.relativedelta.relativedelta"] = "macros.dateutil.relativedelta.relativedelta"
_IN_JINJA |= {f"airflow.macros{name}": f"macros{name}" for name in ("", ".ds_add", ".ds_format")}
_FILTERS = {"str": "string", "int": "int", "len": "length", "abs": "abs"}


class UndefinedName(TemplateError):
    """Airflow would fail on it too."""


class TaskContext(Context):
    """Among the names that the DAG gives, `(HOLDER, MORE)` says if it may give others."""

    def __init__(self, settings: Settings, timetable: Timetable | None, names: Names) -> None:
        super().__init__(settings)
        self.timetable, self.given = timetable, names

    def lookup(self, path: str, span: Span) -> model.Value | UnreadName:
        is_gone = path.removeprefix("dag_run.") in REMOVED and self.version == 3
        if path in self.given and (is_gone or self.is_variable(path)):
            return self._constant(path, self.given[path], span)
        found = super().lookup(path, span)
        return build.fail(f"Airflow 3 has no {path}", span=span) if is_gone else found

    def read(self, variable: UnreadName, *, may_be_absent: bool = False) -> model.Value:
        holder, name, span = variable
        whole, has = f"{holder}.{name}" if holder else name, self.variables.has
        if holder == "params" and has(f"dag_run.conf.{name}"):
            return super().read(UnreadName(holder, f"dag_run.conf.{name}", span))
        if whole in self.given and not has(whole):
            return self._constant(whole, self.given[whole], span)
        is_open = self.given.get((holder, MORE)) or _OTHER_NAMES.fullmatch(whole)
        if has(whole) or has(name) or (may_be_absent and not is_open):
            return super().read(variable, may_be_absent=may_be_absent)
        if is_open or holder not in ("", "params"):
            raise TemplateError(f"{whole} has no value here", span)
        known = [*(str(each).removeprefix("params.") for each in self.given), *self.top_names]
        hint = suggest(name, known, f"define it in {holder or 'user_defined_macros'}")
        raise UndefinedName(f"{whole} is not defined, so the task would fail", span, hint=hint)

    def _constant(self, name: str, value: Any, span: Span) -> model.Value:
        if isinstance(value, Unknown) and value.name.endswith(".Param") and value.call:
            value = value.call.named("default").get("default", value)
        if isinstance(value, Closure | model.Object):
            return OwnFunction(partial(self._call_macro, value)) if isinstance(value, Closure) else value
        if isinstance(value, Unknown) and value.node:
            return value.node
        if not is_known(value):
            raise TemplateError(f"{name} is not known without running the file", span)
        return data.constant(value, span, name) if value != "" else build.EMPTY

    def _call_macro(self, function: Closure, call: calls.Call, arguments: tuple[model.Value, ...]) -> model.Value:
        syntax, optional = JinjaTree(as_jinja(function)), function.defaults
        required = ", ".join(name for name in function.parameters if name not in optional)
        given = dict(zip(call.bind(required + f"[, {', '.join(optional)}]" * bool(optional)), arguments, strict=True))
        expressions = Expressions(syntax, self)
        defaults = {name: self._constant(name, each, call.span) for name, each in optional.items()}
        expressions.scope.update(defaults | given)
        return expressions.value(next(syntax.body[0].iter_child_nodes()))


class TaskStatements(Statements):
    """With `hides_unknown`, what stays as written is just dots, so that two spellings of it compare equal."""

    def __init__(self, syntax: JinjaTree, context: TaskContext, holes: dict[str, Unknown], hides_unknown: bool) -> None:
        super().__init__(syntax, context)
        self._given, self._holes, self._hides_unknown = context.given, holes, hides_unknown
        self.left_as_written: list[str] = []
        self.faults: list[Finding] = []
        self.fragments: list[Node] = []  # the known parts of what stays as written

    def _statement(self, node: nodes.Node) -> Node:
        return super()._statement(node) if isinstance(node, nodes.Output) else self._tolerated(super()._statement, node)

    def _output(self, node: nodes.Expr) -> Node | str:
        if isinstance(node, nodes.TemplateData):
            return self.filled(node.data)
        return self._tolerated(super()._output, node)

    def _tolerated(self, lower: Any, node: nodes.Node) -> Node:
        written = self._syntax.text[slice(*self._syntax.tag_bounds(node))]
        try:
            filters = {("filter", each.name) for each in nodes.Output([node]).find_all(nodes.Filter)}
            if not _HOLES.search(written.partition("%}")[0]) and filters.isdisjoint(self._given):
                return build.unless_failing(build.concat([lower(node)]))
        except TemplateError as error:
            self.placeholders.pop(self._syntax.tag_span(node), None)
            if isinstance(error, UndefinedName) or error.hint == DATE_TEXT_HINT:
                rule = UNDEFINED_NAME if isinstance(error, UndefinedName) else INVALID_TEMPLATE
                self.faults.append(Finding.of_error(rule, error))
        for name in (each.name for each in node.find_all(nodes.Name) if each.ctx == "store"):
            self._expressions.scope[name] = build.fail(f"{name} is not known")
        self._salvage([node])
        first_tag = " ".join("".join(written.partition("%}")[:2]).split())
        self.left_as_written.append(_HOLES.sub(lambda hole: f"<{self._holes.get(hole[0])}>", first_tag))
        return build.const("...") if self._hides_unknown else self.filled(written)

    def _salvage(self, parts: Iterable[nodes.Node]) -> None:
        """Compiles the largest parts that read the run's time and are known, so that their faults are still found."""
        for node in parts:
            names = {each.name for each in (node, *node.find_all(nodes.Name)) if isinstance(each, nodes.Name)}
            if not names.intersection(Context.top_names) - {"var", "params"}:
                continue
            with suppress(TemplateError):
                if isinstance(node, nodes.Expr) and not isinstance(node, nodes.Slice):
                    text = writing.text_of(self._expressions.value(node), self._syntax.span(node))
                    self.fragments += [] if build.unless_failing(text).is_const else [text]
                    continue
            self._salvage(budget.metered(node.iter_child_nodes(), len(names)))

    def filled(self, text: str) -> Node:
        """Literal text, with the values that Python put into it."""
        pieces = [self._holes.get(piece, piece) for piece in _HOLES.split(text)]
        self.left_as_written += (str(each) for each in pieces if isinstance(each, Unknown) and not each.node)
        return build.concat(each if isinstance(each, str) else each.node or f"<{each}>" for each in pieces)


def locate(literals: list[Span], span: Span) -> Span:
    """Finds a stretch of a text in the literals that the text was made of: by its whole tag, or else by itself."""
    text = span.source.text
    opener = max(0, *(text.rfind(each, 0, span.start + 2) for each in ("{{", "{%")))
    closer = re.compile(r"[}%]\}|\Z").search(text, max(span.end - 2, 0))
    for start, end in (opener, closer.end() if closer else span.end), (span.start, span.end):
        budget.spend(1, characters=len(text) + sum(each.end - each.start for each in literals))
        sought = re.compile(rf"(?:\b|(?=\W)){re.escape(text[start:end])}(?:\b|(?<=\W))")
        if found := [(one, at) for one in literals for at in sought.finditer(one.source.text, one.start, one.end)]:
            literal, at = found[len(sought.findall(text, 0, start)) % len(found)]
            return replace(literal, start=at.start() + span.start - start, end=at.start() + span.end - start)
    return span


def as_jinja(function: Closure) -> Source:
    node = function.node
    match [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body[bool(ast.get_docstring(node)) :]:
        case [ast.Return(ast.expr() as body)] if not (node.args.vararg or node.args.kwarg):
            text = _Translator(function).text(deepcopy(body))
            return Source(f"{{{{ {text} }}}}", function.frame.module.source.name, body.lineno, is_one_line=True)
    raise TemplateError("the macro is more than one expression")


@dataclass
class _Translator(ast.NodeTransformer):
    """Python's expressions are Jinja's too, but for these. A `Name` serves to hold any text."""

    function: Closure

    def text(self, node: ast.expr) -> str:
        return f"({ast.unparse(self.visit(node))})"

    def visit_Name(self, node: ast.Name) -> ast.expr:
        value = self.function.frame.names.get(node.id, Unknown())
        if node.id in self.function.parameters:
            return node
        if isinstance(value, Unknown) and not value.call and value.name in _IN_JINJA:
            return ast.Name(_IN_JINJA[value.name])
        if isinstance(value, str | int | timedelta) and is_known(value):
            return ast.Name(f"({value!r})".replace("datetime.", "macros.", isinstance(value, timedelta)))
        raise TemplateError(f"the macro reads {node.id}, which is not known")

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Name) and node.func.id in _FILTERS and len(node.args) == 1:
            return ast.Name(f"({self.text(node.args[0])} | {_FILTERS[node.func.id]})")
        return self.generic_visit(node)

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        return ast.Name(f"({' ~ '.join([repr(''), *map(self.text, node.values)])})")

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        value, spec = self.text(node.value), self.text(node.format_spec) if node.format_spec else ""
        if node.conversion > 0:
            raise TemplateError("the macro has a conversion")
        formatted = f"{value}.strftime{spec}" if "%" in spec else f"('{{:' ~ {spec} ~ '}}').format({value})"
        return ast.Name(formatted if spec else value)
