"""Builds the job model from a coordinator that has been read.

A fault in something that only the model needs, such as a control, never stops a plan: its value becomes None.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Literal, TypeVar

from stampmill.compiler import budget, dates
from stampmill.compiler.masking import Masker
from stampmill.compiler.parsed import Parsed
from stampmill.dialects.common.xml_tree import Element, trimmed
from stampmill.dialects.oozie import formulas, outputs
from stampmill.dialects.oozie.datasets import DatasetReader
from stampmill.dialects.oozie.evaluator import ElScope, Text
from stampmill.dialects.oozie.events import EventReader
from stampmill.dialects.oozie.frequency import INTEGER
from stampmill.dialects.oozie.values import ElValue
from stampmill.errors import Error, Source
from stampmill.jobs.model import Controls, Dataset, Event, InputLogic, Setting
from stampmill.redaction import redacted
from stampmill.time.moments import Moment

_T = TypeVar("_T")
_ORDERS = ("FIFO", "LIFO", "LAST_ONLY", "NONE")
_MINUTES = {"minute": 1, "day": 1440, "month": 30 * 1440}  # as Oozie converts a timeout
_OPERATORS: dict[str, Literal["and", "or", "combine"]] = {"and": "and", "or": "or", "combine": "combine"}


def read_setting(source: Source, scope: ElScope, convert: Callable[[ElValue], _T | None]) -> Setting[_T]:
    written = _quote(source, scope)
    try:
        with budget.aside():
            return Setting(written, convert(scope.evaluate_fixed(source)) if written == trimmed(source).text else None)
    except Error:
        return Setting(written, None)


def _quote(source: Source, scope: ElScope) -> str:
    text = trimmed(source).text
    return text if scope.properties.ledger.settings.show_secrets else redacted(text, cautious=False)


def to_text(value: ElValue) -> str:
    return str(value.node.value)


def _to_integer(value: ElValue) -> int | None:
    return int(value.node.value) if INTEGER.fullmatch(value.node.value) else None


def _to_minutes(value: ElValue) -> int | None:
    count, size = _to_integer(value), _MINUTES.get(value.period.unit if value.period else "minute")
    return None if count is None or size is None else count * size


def _to_order(value: ElValue) -> str | None:
    return to_text(value) if value.node.value in _ORDERS else None


def read_controls(coordinator: Element, scope: ElScope) -> Controls:
    holder = coordinator.first("controls")

    def read(name: str, convert: Callable[[ElValue], _T | None]) -> Setting[_T] | None:
        element = holder.first(name) if holder else None
        return read_setting(element.text, scope, convert) if element and trimmed(element.text).text else None

    return Controls(
        concurrency=read("concurrency", _to_integer),
        execution=read("execution", _to_order),
        timeout=read("timeout", _to_minutes),
        throttle=read("throttle", _to_integer),
    )


def read_app_path(workflow: Element, scope: ElScope) -> Setting[str] | None:
    element = workflow.first("app-path")
    return read_setting(element.text, scope, to_text) if element else None


def read_dataset(reader: DatasetReader, scope: ElScope) -> Dataset:
    cadence, uri = reader.cadence, _compile_uri(reader, scope)
    return Dataset(
        name=reader.name,
        frequency=cadence.size,
        unit=cadence.unit,
        initial_instance=Moment(cadence.origin, scope.server.zone),
        zone=cadence.zone,
        uri_template=_quote(reader.template, scope),
        uri=uri,
        done_flag=None if uri and _is_table(uri) else _read_done_flag(reader.element, scope),
        uri_formula=formulas.read_uri(reader.template, scope) if uri else None,
    )


def _compile_uri(reader: DatasetReader, scope: ElScope) -> Parsed | None:
    settings = scope.properties.ledger.settings
    try:
        with budget.aside():
            uri = outputs.to_column(Text(reader.uri(dates.at(reader.element.span)), ()), scope)
            uri = uri if settings.show_secrets else Masker().template(uri)
            return replace(uri, shows_secrets=settings.show_secrets, trusted=settings.trusted)
    except Error:
        return None


def _is_table(uri: Parsed) -> bool:
    """An HCatalog partition is complete once it exists, so Oozie ignores its done-flag."""
    start = uri.tree
    while start.args and not start.is_const:
        start = start.args[0]
    return start.is_const and str(start.value).startswith("hcat://")


def _read_done_flag(dataset: Element, scope: ElScope) -> Setting[str]:
    flag = dataset.first("done-flag")
    return read_setting(flag.text, scope, to_text) if flag else Setting("_SUCCESS", "_SUCCESS")


def read_event(reader: EventReader, column: str, scope: ElScope) -> Event:
    instances = tuple(_quote(source, scope) for source, _ in reader.expressions)
    found = tuple(formulas.read(source, text, scope) for source, text in reader.expressions)
    return Event(reader.name, reader.dataset.name, instances, reader.is_range, reader.is_live, column, found)


def read_input_logic(coordinator: Element, scope: ElScope) -> InputLogic | None:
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
        if attribute not in element.attributes:
            return None
        name = read_setting(element.attributes[attribute], scope, to_text)
        return name.value or name.written

    def read_number(attribute: str) -> Setting[int] | None:
        source = element.attributes.get(attribute)
        return read_setting(source, scope, _to_integer) if source else None

    options = (read_name("name"), read_number("min"), read_number("wait"))
    if element.name in _OPERATORS:
        return InputLogic(_OPERATORS[element.name], _read_operands(element, event_attribute, scope), None, *options)
    return InputLogic("input", (), read_name(event_attribute), *options)
