"""Keeps a coordinator's texts in the form that a translation needs: their syntax, and what in it is constant."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from stampmill.compiler import budget
from stampmill.compiler.masking import Masker
from stampmill.compiler.syntax import Call, Name, Syntax
from stampmill.compiler.tree import Node, preorder
from stampmill.dialects.common.xml_tree import trimmed
from stampmill.dialects.oozie.evaluator import ElScope, Text
from stampmill.dialects.oozie.syntax import Expression
from stampmill.dialects.oozie.texts import MARK, without_records
from stampmill.dialects.oozie.values import ElValue
from stampmill.errors import Error, Source
from stampmill.jobs.model import Formula, Secret
from stampmill.redaction import MASK, is_secret, masked, secrets_in, spelt_secrets
from stampmill.time.reading import BLANKS


def read(source: Source, text: Text, scope: ElScope, name: str = "", masker: Masker | None = None) -> Formula:
    """`name` is what the job calls the value. A formula holds no secret, even if the job's plan shows them."""
    written = MASK if is_secret(name) else masked(source.text, secrets_in(source.text))
    try:
        with budget.aside():
            return _read(written, source, text, scope, masker or Masker(), name)
    except Error:
        return Formula(written, None, {})


def read_uri(template: Source, scope: ElScope) -> Formula | None:
    """Oozie evaluates a uri-template twice, so this pastes the constants in and reads the result."""
    masker = Masker()

    def paste(part: str | tuple[Expression, ElValue]) -> str:
        if isinstance(part, str):
            return part
        expression, value = part
        node = _settle(expression.syntax, value.node)
        return node.value if node.is_const and not masker.hides(node) else expression.span.text

    try:
        with budget.aside():
            source = trimmed(replace(template, text="".join(map(paste, _split(template, scope.text(template))))))
            return read(source, scope.text(source), scope, masker=masker)
    except Error:
        return None


def _split(source: Source, text: Text) -> Iterator[str | tuple[Expression, ElValue]]:
    position = 0
    for expression, value in text.placeholders:
        yield source.text[position : expression.span.start].replace("\\${", "${")
        yield expression, value
        position = expression.span.end
    yield source.text[position:].replace("\\${", "${")


def _settle(syntax: Syntax, node: Node) -> Node:
    """A property that a record's column could override is a constant here, since a plan has no records."""
    is_property = isinstance(syntax, Name) or (isinstance(syntax, Call) and syntax.name in ("coord:conf", "coord:user"))
    return without_records(node) if is_property and not node.is_const else node


def _read(written: str, source: Source, text: Text, scope: ElScope, masker: Masker, name: str) -> Formula:
    varying: list[tuple[Expression, ElValue]] = []
    real_parts, shown_parts = [], []
    for part in _split(source, text):
        if isinstance(part, str):
            real = shown = part
        else:
            (syntax, _), value = part
            node = _settle(syntax, value.node)
            shown_node = masker.masked(node)
            if node.is_const and shown_node.is_const and not (value.is_live or value.pick):
                real, shown = node.value or "", shown_node.value or ""
            else:
                real = shown = f"\ud800{len(varying)}\ud801"
                varying.append(part)
        real_parts.append(real)
        shown_parts.append(shown)
    real, shown = ("".join(parts).strip(BLANKS) for parts in (real_parts, shown_parts))
    shown = MASK if real and is_secret(name) else masked(shown, secrets_in(shown))
    spells_a_secret = any(spelt_secrets(span.text, cautious=False) for (_, span), _ in varying)
    if len(MARK.findall(shown)) < len(varying) or spells_a_secret:
        return Formula(written, None, {})
    pieces: list[str | Secret | Syntax] = []
    secret = Secret(None if shown == real else _find_property(real, shown, text, scope))
    for index, between in enumerate([shown] if shown == real else shown.split(MASK)):
        pieces += [secret] if index else []
        parts = enumerate(MARK.split(between))
        pieces += [varying[int(part)][0].syntax if i % 2 else part for i, part in parts if part]
    constants = {
        syntax: node.value
        for _, value in varying
        for syntax, inner in (value.inside or {}).items()
        if not inner.pick and (node := _settle(syntax, inner.node)).is_const and not masker.hides(node)
    }
    return Formula(written, tuple(pieces), constants)


def _find_property(real: str, shown: str, text: Text, scope: ElScope) -> str | None:
    """Names the property whose value is what each mask hides, if there is one."""
    for used in reversed(list(preorder(text.value.reads, lambda one: one.reads))):
        if used.origin and (name := used.origin.name) in scope.properties.definitions:
            node = scope.properties.value(name).node
            if node.is_const and node.value and shown.replace(MASK, node.value) == real:
                return name
    return None
