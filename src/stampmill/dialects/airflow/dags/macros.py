"""Writes a function of `user_defined_macros` in Jinja, if it is one expression."""

from __future__ import annotations

import ast
from copy import deepcopy
from datetime import timedelta

from stampmill.dialects.airflow.dags.values import Function, Unknown, is_known
from stampmill.errors import Source, Span, TemplateError

_IN_JINJA = {
    **{"datetime": "macros", "datetime.timedelta": "macros.timedelta", "datetime.datetime": "macros.datetime"},
    **{"dateutil.relativedelta.relativedelta": "macros.dateutil.relativedelta.relativedelta"},
    **{f"airflow.macros{name}": f"macros{name}" for name in ("", ".ds_add", ".ds_format")},
}
_FILTERS = {"str": "string", "int": "int", "len": "length", "abs": "abs"}


def as_jinja(function: Function, call: Span) -> Source:
    node = function.node
    body = [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body[bool(ast.get_docstring(node)) :]
    if (
        len(body) != 1
        or not isinstance(body[0], ast.Return)
        or not body[0].value
        or node.args.vararg
        or node.args.kwarg
    ):
        raise TemplateError("the macro is more than one expression", call)
    text = ast.unparse(_Translator(function, call).visit(deepcopy(body[0].value)))
    return Source(f"{{{{ {text} }}}}", function.frame.module.source.name, body[0].value.lineno, is_one_line=True)


class _Translator(ast.NodeTransformer):
    """Python's expressions are Jinja's too, but for these. A `Name` serves to hold any text."""

    def __init__(self, function: Function, call: Span) -> None:
        self._function, self._call = function, call

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self._function.parameters:
            return node
        value = self._function.frame.names.get(node.id, Unknown())
        if isinstance(value, Unknown) and not value.call and value.name in _IN_JINJA:
            return ast.Name(_IN_JINJA[value.name])
        if isinstance(value, str | int | timedelta) and is_known(value):
            return ast.Name(f"({value!r})".replace("datetime.", "macros.", isinstance(value, timedelta)))
        raise TemplateError(f"the macro reads {node.id}, which is not known", self._call)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Name) and node.func.id in _FILTERS and len(node.args) == 1:
            return ast.Name(f"(({ast.unparse(self.visit(node.args[0]))}) | {_FILTERS[node.func.id]})")
        return self.generic_visit(node)

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        return ast.Name(f"({' ~ '.join([repr(''), *(ast.unparse(self.visit(each)) for each in node.values)])})")

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        value, parts = ast.unparse(self.visit(node.value)), getattr(node.format_spec, "values", [])
        if node.conversion > 0 or not all(isinstance(part, ast.Constant) for part in parts):
            raise TemplateError("the macro has a field that is not supported", self._call)
        spec = "".join(part.value for part in parts)
        return ast.Name(
            f"({value}).strftime({spec!r})"
            if "%" in spec
            else f"'{{:{spec}}}'.format({value})"
            if spec
            else f"({value})"
        )
