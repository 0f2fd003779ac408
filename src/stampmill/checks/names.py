"""Names that have no value: reported where a job or a script needs them, and given stand-ins so the check goes on."""

from __future__ import annotations

from dataclasses import replace

from stampmill.checks.findings import Finding
from stampmill.compiler import build
from stampmill.compiler.binding import undefined
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.schema import Schema
from stampmill.compiler.tree import Node, postorder, rewrite

SCRIPT_DIALECTS = ("goldengate", "tpt")
_GIVEN_BY_THE_RUN = {"dataarts": ("Job.", "Loop.", "OBSUtil."), "cdm": ("custom.", "tableName", "version")}


def unknown_columns(parsed: Parsed, schema: Schema) -> list[Node]:
    """The first use of each name that neither a variable nor a column of `schema` gives a value."""
    found: dict[str, Node] = {}
    for node in postorder([parsed.tree], lambda node: () if node.op == "column" else node.args):
        if node.op != "column" or node.attribute.optional or (node.args and schema.columns is None):
            continue
        name, ignore_case = node.attribute.name, node.attribute.ignore_case
        fold = str.casefold if ignore_case else str
        if all(fold(column) != fold(name) for column, _ in schema.columns or ()):
            found.setdefault(fold(name), node)
    return list(found.values())


def is_given_by_the_run(column: Node, dialect: str) -> bool:
    """Whether the vendor's server supplies it, so that no job file could."""
    return bool(column.attribute.name.startswith(_GIVEN_BY_THE_RUN.get(dialect, ())))


def undefined_name(column: Node, schema: Schema) -> Finding:
    return Finding.of_error(
        "undefined-name", undefined(column.attribute.name, schema, column.span, column.attribute.hint)
    )


def with_stand_ins(parsed: Parsed, columns: list[Node]) -> Parsed:
    """Each of the columns reads as `<name>`."""
    names = {column.attribute.name for column in columns}

    def change(node: Node, args: tuple[Node, ...]) -> Node:
        if node.op == "column" and node.attribute.name in names:
            return build.const(f"<{node.attribute.name}>")
        return build.remake(node, args)

    if not names or (tree := rewrite([parsed.tree], change)[0]).op == "fail":
        return parsed
    return replace(parsed, tree=tree)
