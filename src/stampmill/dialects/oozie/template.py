"""Makes templates of texts in JSP's expression language: a lone one, or the columns of a job."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, count

from stampmill.compiler import build
from stampmill.compiler.guard import guarded
from stampmill.compiler.parsed import Parsed, Placeholder
from stampmill.compiler.tree import Node, needed_columns, preorder
from stampmill.dialects.common.scope import Expansion, to_parsed
from stampmill.dialects.common.settings import Settings
from stampmill.dialects.oozie import texts
from stampmill.dialects.oozie.evaluator import ElScope, ElText
from stampmill.dialects.oozie.properties import Properties
from stampmill.dialects.oozie.values import Notes
from stampmill.errors import Source, warn
from stampmill.ops.table import Op


def parse(source: Source, settings: Settings) -> Parsed:
    notes = Notes(settings, is_job=False)
    scope = ElScope(Properties.from_job(notes))
    scope.properties.refuse_time_fields()
    template = _to_template(scope.text(source), scope)
    zone = settings.zone or template.zone
    if zone != template.zone:
        message = "Oozie writes its times in UTC, so tz (--tz) only places the instants that have no offset"
        warn(f"{message}; for a local date, use coord:dateTzOffset")
    return replace(template, zone=zone, names_read=frozenset(notes.declared | notes.used))


def _to_template(text: ElText, scope: ElScope, written: Source | None = None) -> Parsed:
    expansion = Expansion(text.value.node, [*text.value.reads])
    expansion.placeholders = [Placeholder(span, value.node) for (_, span), value in text.placeholders]
    used = preorder(text.value.reads, lambda read: read.reads)
    origins = tuple(dict.fromkeys(read.origin for read in used if read.origin))
    return to_parsed(
        expansion, "oozie", scope.properties.notes.settings, written, zone=scope.server.zone, origins=origins
    )


def to_column(text: ElText, scope: ElScope, *, is_planned: bool = True) -> Parsed:
    """Makes a column of a job."""
    tree = texts.trim(build.unless_failing(text.value.node))
    if is_planned:
        scope.properties.notes.left_as_written |= {
            span.text: None for (_, span), one in text.placeholders if one.is_live
        }
    if tree.op is Op.TRIM:
        tree = build.trusted(build.trim(guarded(tree.args[0])))
    return replace(_to_template(text, scope, text.source), tree=tree)


def require_parameters(columns: Iterable[Node], templates: dict[str, Parsed]) -> dict[str, Parsed]:
    """Makes the templates refuse to run until each of these required parameters has a value."""
    read = needed_columns(*(template.tree for template in templates.values()))
    if not (unread := [column for column in columns if column.column.name not in read]):
        return templates
    if not templates:
        build.unless_failing(texts.fail_as_undefined(unread[0]))
    name, first = next(iter(templates.items()))
    return templates | {name: replace(first, tree=build.require_columns(unread, guarded(first.tree)))}


def add_column(templates: dict[str, Parsed], name: str, template: Parsed) -> str:
    """Adds a column and gives its name. A name that is taken gets a number, so that no value is lost."""
    numbered = (f"{name}[{number}]" for number in count(len(templates) + 1 if f"{name}[2]" in templates else 2))
    column = next(free for free in chain([name], numbered) if free not in templates)
    templates[column] = template
    return column
