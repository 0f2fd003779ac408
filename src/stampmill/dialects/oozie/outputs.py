"""From an evaluated text to the template that the rest of stampmill runs."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, count

from stampmill.compiler import build
from stampmill.compiler.guard import guarded
from stampmill.compiler.masking import needed_columns, require_columns
from stampmill.compiler.parsed import Parsed, Placeholder
from stampmill.compiler.tree import Node, preorder
from stampmill.dialects.common.scope import Expansion, to_parsed
from stampmill.dialects.oozie import texts
from stampmill.dialects.oozie.evaluator import ElScope, Text
from stampmill.ops.table import Op
from stampmill.redaction import is_secret


def to_template(text: Text, scope: ElScope) -> Parsed:
    """Makes a lone template, which is not trimmed."""
    expansion = Expansion(text.value.node, [*text.value.reads])
    expansion.placeholders = [Placeholder(span, value.node) for (_, span), value in text.placeholders]
    used = preorder(text.value.reads, lambda read: read.reads)
    origins = tuple(dict.fromkeys(read.origin for read in used if read.origin))
    return to_parsed(expansion, "oozie", scope.properties.ledger.settings, zone=scope.server.zone, origins=origins)


def to_column(text: Text, scope: ElScope, name: str = "", *, is_planned: bool = True) -> Parsed:
    """Makes a column of a job. `name` is what the job calls the value."""
    ledger = scope.properties.ledger
    if failure := build.known_failure(text.value.node):
        raise failure
    ledger.left_as_written |= {
        span.text: None
        for (_, span), placeholder in text.placeholders
        if is_planned and placeholder.is_live and not span.source.secret
    }
    tree = texts.trim(text.value.node)
    if tree.op is Op.TRIM:
        tree = build.trusted(build.trim(guarded(tree.args[0])))
    return replace(to_template(text, scope), tree=tree, is_secret=is_secret(name))


def require_parameters(columns: Iterable[Node], templates: dict[str, Parsed]) -> dict[str, Parsed]:
    """Makes the templates refuse to run until each of these required parameters has a value."""
    read = needed_columns(*(template.tree for template in templates.values()))
    if not (unread := [column for column in columns if column.column.name not in read]):
        return templates
    if not templates:
        raise build.known_failure(texts.fail_as_undefined(unread[0])) or AssertionError
    name, first = next(iter(templates.items()))
    return templates | {name: replace(first, tree=require_columns(unread, guarded(first.tree)))}


def add(templates: dict[str, Parsed], name: str, template: Parsed) -> str:
    """Adds a column and gives its name. A name that is taken gets a number, so that no value is lost."""
    numbered = (f"{name}[{number}]" for number in count(len(templates) + 1 if f"{name}[2]" in templates else 2))
    column = next(free for free in chain([name], numbered) if free not in templates)
    templates[column] = template
    return column
