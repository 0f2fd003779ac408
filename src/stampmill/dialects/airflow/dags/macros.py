"""Writes a function of `user_defined_macros` in Jinja, if it is one expression."""

from __future__ import annotations

import ast
from copy import deepcopy
from datetime import timedelta

from stampmill.dialects.airflow.dags.values import Closure, Unknown, is_known
from stampmill.errors import Source, TemplateError

_IN_JINJA = {"datetime": "macros", "datetime.timedelta": "macros.timedelta", "datetime.datetime": "macros.datetime"}
_IN_JINJA["dateutil.relativedelta.relativedelta"] = "macros.dateutil.relativedelta.relativedelta"
_IN_JINJA |= {f"airflow.macros{name}": f"macros{name}" for name in ("", ".ds_add", ".ds_format")}
_FILTERS = {"str": "string", "int": "int", "len": "length", "abs": "abs"}


def as_jinja(function: Closure) -> Source:
    node = function.node
    match [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body[bool(ast.get_docstring(node)) :]:
        case [ast.Return(ast.expr() as body)] if not (node.args.vararg or node.args.kwarg):
            text = _Translator(function).text(deepcopy(body))
            return Source(f"{{{{ {text} }}}}", function.frame.module.source.name, body.lineno, is_one_line=True)
    raise TemplateError("the macro is more than one expression")


class _Translator(ast.NodeTransformer):
    """Python's expressions are Jinja's too, but for these. A `Name` serves to hold any text."""

    def __init__(self, function: Closure) -> None:
        self._function = function

    def text(self, node: ast.expr) -> str:
        return f"({ast.unparse(self.visit(node))})"

    def visit_Name(self, node: ast.Name) -> ast.expr:
        value = self._function.frame.names.get(node.id, Unknown())
        if node.id in self._function.parameters:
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
