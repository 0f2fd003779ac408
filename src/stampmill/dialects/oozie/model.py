"""Builds the job model from a coordinator that has been read.

A fault in something that only the model needs, such as a control, never stops a plan: its value becomes None.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

from stampmill.compiler import budget, dates
from stampmill.compiler.masking import Masker
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.syntax import FunctionCall, Name, Syntax
from stampmill.compiler.tree import Node, preorder
from stampmill.dialects.common.xml_tree import Element, trimmed
from stampmill.dialects.oozie.coordinator import Coordinator
from stampmill.dialects.oozie.datasets import DatasetReader
from stampmill.dialects.oozie.evaluator import ElScope, ElText
from stampmill.dialects.oozie.events import EventReader
from stampmill.dialects.oozie.files import missing_parameters
from stampmill.dialects.oozie.frequency import INTEGER, zone_in
from stampmill.dialects.oozie.syntax import ElExpression
from stampmill.dialects.oozie.template import add_column, require_parameters, to_column
from stampmill.dialects.oozie.texts import MARK, without_records
from stampmill.dialects.oozie.values import ElValue
from stampmill.errors import Error, Source
from stampmill.jobs.coordinator import CoordinatorPart, Dataset, Event, Formula, InputLogic, Secret
from stampmill.jobs.model import Setting
from stampmill.redaction import MASK, masked, redacted, secrets_in, spelt_secrets
from stampmill.time.moments import Moment
from stampmill.time.reading import BLANKS

_ORDERS = ("FIFO", "LIFO", "LAST_ONLY", "NONE")
_MINUTES = {"minute": 1, "day": 1440, "month": 30 * 1440}  # as Oozie converts a timeout
_OPERATORS: dict[str, Literal["and", "or", "combine"]] = {"and": "and", "or": "or", "combine": "combine"}


def to_part(coordinator: Coordinator, name: str, taken: tuple[str, ...]) -> CoordinatorPart:
    """Its columns are the properties, then `in.NAME` and `out.NAME`. `taken` are the plan's own columns."""
    root, scope, configuration = coordinator.root, coordinator.scope, coordinator.configuration
    templates: dict[str, Parsed] = {}
    values = {
        key: add_column(templates, f"conf.{key}" if key in taken else key, to_column(text, scope, written))
        for key, (written, text) in configuration.items()
    }
    columns = {
        event: add_column(templates, f"{prefix}.{key}", to_column(event.uris, scope))
        for prefix, events in (("in", coordinator.inputs), ("out", coordinator.outputs))
        for key, event in events.items()
    }
    # A property that is a password in one value is one in the formulas of all.
    masker = Masker()
    with budget.aside():
        masker.learn(templates.items())
    datasets = {key: _read_dataset(reader, scope, masker) for key, reader in coordinator.datasets.items()}

    def read_events(events: dict[str, EventReader]) -> dict[str, Event]:
        return {
            key: _read_event(one, datasets[one.dataset.name], columns[one], scope, masker)
            for key, one in events.items()
        }

    app_path = coordinator.workflow.first("app-path")
    return CoordinatorPart(
        name,
        require_parameters(missing_parameters(root, coordinator.properties), templates),
        coordinator.schedule,
        values=values,
        zone=zone_in(root.attribute("timezone"), scope),
        formulas={key: _read_formula(*value, scope, masker) for key, value in configuration.items()},
        settings=_read_controls(root, scope),
        datasets=datasets,
        inputs=read_events(coordinator.inputs),
        outputs=read_events(coordinator.outputs),
        input_logic=_read_input_logic(root, scope),
        app_path=scope.setting(app_path.text) if app_path else None,
        inherited=tuple(key for key in coordinator.properties.definitions if key not in configuration),
    )


def _quote(source: Source, scope: ElScope) -> str:
    text = trimmed(source).text
    return text if scope.properties.notes.settings.show_secrets else redacted(text, cautious=False)


def _to_integer(value: ElValue) -> int | None:
    return int(value.node.value) if INTEGER.fullmatch(value.node.value) else None


def _to_minutes(value: ElValue) -> int | None:
    count, size = _to_integer(value), _MINUTES.get(value.period.unit if value.period else "minute")
    return None if count is None or size is None else count * size


def _to_order(value: ElValue) -> str | None:
    return str(value.node.value) if value.node.value in _ORDERS else None


def _read_controls(coordinator: Element, scope: ElScope) -> dict[str, Setting[Any]]:
    """A control that the job leaves to the server is left out."""
    holder = coordinator.first("controls")
    readers = {"concurrency": _to_integer, "execution": _to_order, "timeout": _to_minutes, "throttle": _to_integer}
    return {
        name: scope.setting(element.text, convert)
        for name, convert in readers.items()
        if holder and (element := holder.first(name)) and trimmed(element.text).text
    }


def _read_dataset(reader: DatasetReader, scope: ElScope, masker: Masker) -> Dataset:
    cadence, uri = reader.cadence, _compile_uri(reader, scope)
    flag = reader.element.first("done-flag")
    done_flag = scope.setting(flag.text) if flag else Setting("_SUCCESS", "_SUCCESS")
    return Dataset(
        name=reader.name,
        frequency=cadence.size,
        unit=cadence.unit,
        initial_instance=Moment(cadence.origin, scope.server.zone),
        zone=cadence.zone,
        uri_template=_quote(reader.template, scope),
        uri=uri,
        done_flag=None if uri and _is_table(uri) else done_flag,
        uri_formula=_read_uri_formula(reader.template, scope, masker) if uri else None,
    )


def _compile_uri(reader: DatasetReader, scope: ElScope) -> Parsed | None:
    try:
        with budget.aside():
            return to_column(ElText(reader.uri(dates.at(reader.element.span)), ()), scope)
    except Error:
        return None


def _is_table(uri: Parsed) -> bool:
    """An HCatalog partition is complete once it exists, so Oozie ignores its done-flag."""
    start = uri.tree
    while start.args and not start.is_const:
        start = start.args[0]
    return start.is_const and str(start.value).startswith("hcat://")


def _read_event(reader: EventReader, dataset: Dataset, column: str, scope: ElScope, masker: Masker) -> Event:
    return Event(
        column,
        dataset.done_flag,
        is_list=True,
        is_in_store=dataset.done_flag is not None and not reader.is_live,
        name=reader.name,
        dataset=dataset.name,
        instances=tuple(_quote(source, scope) for source, _ in reader.expressions),
        is_range=reader.is_range,
        is_live=reader.is_live,
        formulas=tuple(_read_formula(source, text, scope, masker) for source, text in reader.expressions),
    )


def _read_input_logic(coordinator: Element, scope: ElScope) -> InputLogic | None:
    """Reads <input-logic>, or else the <and> and <or> that the schema allows inside <input-events>."""
    if holder := coordinator.first("input-logic"):
        event_attribute = "dataset"
    elif (holder := coordinator.first("input-events")) and any(child.name in _OPERATORS for child in holder.children):
        event_attribute = "name"
    else:
        return None
    operands = _read_operands(holder, event_attribute, scope)
    return operands[0] if len(operands) == 1 else InputLogic("and", operands) if operands else None


def _read_operands(holder: Element, event_attribute: str, scope: ElScope) -> tuple[InputLogic, ...]:
    return tuple(_read_condition(child, event_attribute, scope) for child in holder.children)


def _read_condition(element: Element, event_attribute: str, scope: ElScope) -> InputLogic:
    def read_name(attribute: str) -> str | None:
        source = element.attributes.get(attribute)
        return str(scope.setting(source)) if source else None

    def read_number(attribute: str) -> Setting[int] | None:
        source = element.attributes.get(attribute)
        return scope.setting(source, _to_integer) if source else None

    options = (read_name("name"), read_number("min"), read_number("wait"))
    if element.name in _OPERATORS:
        return InputLogic(_OPERATORS[element.name], _read_operands(element, event_attribute, scope), None, *options)
    return InputLogic("input", (), read_name(event_attribute), *options)


def _read_formula(source: Source, text: ElText, scope: ElScope, masker: Masker) -> Formula:
    """A formula holds no secret, even if the job's plan shows them."""
    written = MASK if source.secret else masked(source.text, secrets_in(source.text))
    try:
        with budget.aside():
            return _to_formula(written, source, text, scope, masker)
    except Error:
        return Formula(written, None, {})


def _read_uri_formula(template: Source, scope: ElScope, masker: Masker) -> Formula | None:
    """Oozie evaluates a uri-template twice, so this pastes the constants in and reads the result."""

    def paste(part: str | tuple[ElExpression, ElValue]) -> str:
        if isinstance(part, str):
            return part
        expression, value = part
        node = _settle(expression.syntax, value.node)
        return node.value if node.is_const and not masker.hides(node) else expression.span.text

    try:
        with budget.aside():
            source = trimmed(replace(template, text="".join(map(paste, _split(template, scope.text(template))))))
            return _read_formula(source, scope.text(source), scope, masker)
    except Error:
        return None


def _split(source: Source, text: ElText) -> Iterator[str | tuple[ElExpression, ElValue]]:
    position = 0
    for expression, value in text.placeholders:
        yield source.text[position : expression.span.start].replace("\\${", "${")
        yield expression, value
        position = expression.span.end
    yield source.text[position:].replace("\\${", "${")


def _settle(syntax: Syntax, node: Node) -> Node:
    """A property that a record's column could override is a constant here, since a plan has no records."""
    is_property = isinstance(syntax, Name) or (
        isinstance(syntax, FunctionCall) and syntax.name in ("coord:conf", "coord:user")
    )
    return without_records(node) if is_property and not node.is_const else node


def _to_formula(written: str, source: Source, text: ElText, scope: ElScope, masker: Masker) -> Formula:
    varying: list[tuple[ElExpression, ElValue]] = []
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
    shown = MASK if real and source.secret else masked(shown, secrets_in(shown))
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


def _find_property(real: str, shown: str, text: ElText, scope: ElScope) -> str | None:
    """Names the property whose value is what each mask hides, if there is one."""
    for used in reversed(list(preorder(text.value.reads, lambda one: one.reads))):
        if used.origin and (name := used.origin.name) in scope.properties.definitions:
            node = scope.properties.value(name).node
            if node.is_const and node.value and shown.replace(MASK, node.value) == real:
                return name
    return None
