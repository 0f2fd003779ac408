"""Reads an Airflow template."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from jinja2 import nodes

from stampmill.compiler.diagnostics import Finding, Rule
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.tree import Node, postorder
from stampmill.dialects.airflow.context import HOLDERS, Context
from stampmill.dialects.airflow.statements import Statements
from stampmill.dialects.airflow.syntax import JinjaTree
from stampmill.dialects.common.settings import Settings
from stampmill.errors import Source, shown, warn
from stampmill.ops.table import Op
from stampmill.schedules.airflow import AirflowCron, Trigger
from stampmill.time.patterns import narrowed
from stampmill.time.patterns.pendulum import PENDULUM
from stampmill.time.zones import UTC

LITERAL_YEAR = Rule("literal-year", is_warned_of=True)
_JAVA_FIELD = re.compile(r"%-?.|(?<![A-Za-z])((?:yy|YY|MM|mm|dd|DD|HH){1,8}+)(?![A-Za-z])")
_CONF_KEY = re.compile(r"""\bconf(?:\.get\(|\[|\.)\s*+["']?([\w-]++)""")
_PATTERN_ARGUMENT = {"strftime": 0, "ds_format": 2}
_JAVA_YEAR = re.compile(r"\[[^\[]*\]|\\.|(y{2,4})")


def parse(source: Source, settings: Settings) -> Parsed:
    syntax, context = JinjaTree(source), Context(settings)
    parsed = compiled(syntax, context, Statements(syntax, context), settings)
    _warn(source, context, settings, parsed)
    return replace(parsed, origins=parsed.origins + context.origins)


def compiled(syntax: JinjaTree, context: Context, statements: Statements, settings: Settings) -> Parsed:
    tree = statements.lower(syntax.body)
    scope = context.variables.scope
    scope.current.names.update(_names_in(syntax))
    return scope.parsed(
        tree,
        "airflow",
        zone=settings.zone or UTC,
        placeholders=tuple(statements.placeholders.values()),
        diagnostics=(*context.findings.values(), *_literal_years(tree), *_literal_patterns(syntax)),
        has_own_defaults=True,
        files=context.includes.files,
    )


def _warn(source: Source, context: Context, settings: Settings, parsed: Parsed) -> None:
    reasons = {name: f"Airflow's own {name} comes from at (--at)" for name in context.own_names}
    for key in ["conf", *_CONF_KEY.findall(source.text)] if "dag_run.conf" in context.own_names else []:
        reason = "a scheduled run's dag_run.conf is empty, so give a key of it as dag_run.conf.NAME"
        reasons |= dict.fromkeys([key, "dag_run.conf"], reason)
    for name in sorted(reasons.keys() & settings.vars.keys() - parsed.names_read):
        warn(f"the variable {name} is not used: {reasons[name]}")
    is_assumed = settings.options.keys().isdisjoint(["interval", "airflow_version"])
    if context.uses_timetable and is_assumed and not isinstance(context.timetable, Trigger):
        end = "the next run" if isinstance(context.timetable, AirflowCron) else "one step later, counted in UTC"
        warn(
            f"assuming --interval {shown(settings.schedule_rule)}, as in Airflow 2: each data interval starts at the"
            f" logical date and ends at {end}. For a plain schedule in Airflow 3, give --interval trigger"
        )


def _names_in(syntax: JinjaTree) -> Iterator[str]:
    """The variables that the text names, even in a branch that was not lowered."""
    own = {node.name for node in syntax.nodes if isinstance(node, nodes.Name) and node.ctx != "load"}
    for node in syntax.nodes:
        if isinstance(node, nodes.Name) and node.name not in own and Context.is_variable(node.name):
            yield node.name
        elif isinstance(node, nodes.Getattr | nodes.Getitem | nodes.Call) and (holder := _holder(node.node)):
            keys = (
                [node.arg] if isinstance(node, nodes.Getitem) else node.args[:1] if isinstance(node, nodes.Call) else []
            )
            names = [key.value for key in keys if isinstance(key, nodes.Const)]
            for name in [node.attr] if isinstance(node, nodes.Getattr) and node.attr != "get" else names:
                yield from (str(name), f"{holder}.{name}")


def _holder(node: nodes.Node) -> str | None:
    """The dotted name of `params`, `var.value` or `var.json`, if the node is one of them or its method `get`."""
    node = node.node if isinstance(node, nodes.Getattr) and node.attr == "get" else node
    root, member = (node.node, f".{node.attr}") if isinstance(node, nodes.Getattr) else (node, "")
    return path if isinstance(root, nodes.Name) and (path := root.name + member) in HOLDERS else None


def _literal_years(tree: Node) -> Iterator[Finding]:
    formats = (node for node in postorder([tree]) if node.op is Op.FORMAT and node.pattern.syntax is PENDULUM)
    for span, text in dict.fromkeys((node.span, node.pattern.text) for node in formats):
        for match in _JAVA_YEAR.finditer(text):
            if match[1]:
                message = f"{match[1]} is not a token of pendulum's format, so it is written as it is"
                fix = f"write {'YY' if len(match[1]) == 2 else 'YYYY'} for the year"
                yield Finding(LITERAL_YEAR, message, narrowed(span, text, *match.span()), fix)


def _literal_patterns(syntax: JinjaTree) -> Iterator[Finding]:
    """`strftime('YYYY-MM-DD')` writes those very letters. It leaves no date op, so the tree does not show it."""
    for call in syntax.nodes:
        if not (isinstance(call, nodes.Call) and isinstance(call.node, nodes.Getattr)):
            continue
        for pattern in call.args[_PATTERN_ARGUMENT.get(call.node.attr, len(call.args)) :][:1]:
            text = str(pattern.value) if isinstance(pattern, nodes.Const) else ""
            if match := next((match for match in _JAVA_FIELD.finditer(text) if match[1]), None):
                message = f"{match[1]} is not a directive of strftime, so it is written as it is"
                fix = "write strftime's directives, as in %Y-%m-%d %H:%M"
                yield Finding(LITERAL_YEAR, message, narrowed(syntax.span(pattern), text, *match.span()), fix)
