"""Builds the job model from a coordinator that has been read.

A fault in something that only the model needs, such as a control, never stops a plan: its value becomes None.
"""

from __future__ import annotations

import re
from functools import partial
from typing import Any, Literal

from stampmill.compiler import budget, build, dates
from stampmill.compiler.masking import MASKED, Masker
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.syntax import FunctionCall
from stampmill.compiler.tree import Node, postorder, rewrite, with_sources
from stampmill.dialects.common.xml_tree import Element, trimmed
from stampmill.dialects.oozie.coordinator import Coordinator
from stampmill.dialects.oozie.datasets import DatasetReader
from stampmill.dialects.oozie.evaluator import ElScope, ElText, walk
from stampmill.dialects.oozie.events import EventReader
from stampmill.dialects.oozie.files import missing_parameters
from stampmill.dialects.oozie.frequency import INTEGER, zone_in
from stampmill.dialects.oozie.functions import LIVE
from stampmill.dialects.oozie.template import add_column, require_parameters, to_column
from stampmill.dialects.oozie.texts import MARK, Marks, without_records
from stampmill.dialects.oozie.values import ElValue
from stampmill.errors import Error, Source, TemplateError
from stampmill.jobs.coordinator import CoordinatorPart, Dataset, Event, Formula, InputLogic
from stampmill.jobs.model import Setting
from stampmill.ops.table import Op
from stampmill.ops.values import Type
from stampmill.redaction import MASK, redacted
from stampmill.time.moments import Moment

_ORDERS = ("FIFO", "LIFO", "LAST_ONLY", "NONE")
_MINUTES = {"minute": 1, "day": 1440, "month": 30 * 1440}  # as Oozie converts a timeout
_LIMITS = ("min", "wait")  # of <input-logic>
_VARYING_SECRET = (
    "a secret that varies by run, or stands inside an expression, cannot be an Airflow variable:"
    " give the secret a property of its own, and paste that in as it is"
)
_OPERATORS: dict[str, Literal["and", "or", "combine"]] = {"and": "and", "or": "or", "combine": "combine"}


def to_part(coordinator: Coordinator, name: str, taken: tuple[str, ...]) -> CoordinatorPart:
    """Its columns are the properties, then `in.NAME` and `out.NAME`. `taken` are the plan's own columns."""
    root, scope, configuration = coordinator.root, coordinator.scope, coordinator.configuration
    templates: dict[str, Parsed] = {}
    values = {
        key: add_column(templates, f"conf.{key}" if key in taken else key, to_column(text, scope))
        for key, text in configuration.items()
    }
    columns = {
        event: add_column(templates, f"{prefix}.{key}", to_column(event.uris, scope))
        for prefix, events in (("in", coordinator.inputs), ("out", coordinator.outputs))
        for key, event in events.items()
    }
    datasets = {key: _read_dataset(reader, scope) for key, reader in coordinator.datasets.items()}
    # Events come first, so that a secret in a URI is named after its dataset.
    texts = [(column, f"dataset {one.dataset.name}", one.uris) for one, column in columns.items()]
    texts += [(values[key], key, text) for key, text in configuration.items()]
    with budget.aside():
        reader = _FormulaReader(templates)
        formulas = {each[0]: reader.read(*each) for each in texts}

    def read_events(events: dict[str, EventReader]) -> dict[str, Event]:
        return {key: _read_event(one, datasets[one.dataset.name], columns[one], scope) for key, one in events.items()}

    app_path = coordinator.workflow.first("app-path")
    return CoordinatorPart(
        name,
        require_parameters(missing_parameters(root, coordinator.properties), templates),
        coordinator.schedule,
        values=values,
        zone=zone_in(root.attribute("timezone"), scope),
        formulas=formulas,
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


def _read_dataset(reader: DatasetReader, scope: ElScope) -> Dataset:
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
    )


def _compile_uri(reader: DatasetReader, scope: ElScope) -> Parsed | None:
    try:
        with budget.aside():
            return to_column(ElText(reader.uri(dates.at(reader.element.span))), scope)
    except Error:
        return None


def _is_table(uri: Parsed) -> bool:
    """An HCatalog partition is complete once it exists, so Oozie ignores its done-flag."""
    start = uri.tree
    while start.args and not start.is_const:
        start = start.args[0]
    return start.is_const and str(start.value).startswith("hcat://")


def _read_event(reader: EventReader, dataset: Dataset, column: str, scope: ElScope) -> Event:
    return Event(
        column,
        dataset.done_flag,
        is_list=True,
        is_in_store=dataset.done_flag is not None and not reader.is_live,
        name=reader.name,
        dataset=dataset.name,
        instances=tuple(_quote(text.source, scope) for text in reader.expressions),
        is_range=reader.is_range,
        is_live=reader.is_live,
    )


def _read_input_logic(coordinator: Element, scope: ElScope) -> InputLogic | None:
    """Reads <input-logic>, or else the <and> and <or> that the schema allows inside <input-events>."""
    if holder := coordinator.first("input-logic"):
        event_attribute = "dataset"
    elif (holder := coordinator.first("input-events")) and any(child.name in _OPERATORS for child in holder.children):
        event_attribute = "name"
    else:
        return None

    def read(element: Element) -> InputLogic:
        name, event = (element.attributes.get(key) for key in ("name", event_attribute))
        least, wait = (scope.setting(one, _to_integer) if one else None for one in map(element.attributes.get, _LIMITS))
        options = str(scope.setting(name)) if name else None, least, wait
        if element.name in _OPERATORS:
            return InputLogic(_OPERATORS[element.name], tuple(map(read, element.children)), None, *options)
        return InputLogic("input", (), str(scope.setting(event)) if event else None, *options)

    operands = tuple(map(read, holder.children))
    return operands[0] if len(operands) == 1 else InputLogic("and", operands) if operands else None


class _FormulaReader:
    """Finds what lies under each mask of a plan, while the secrets are still at hand."""

    def __init__(self, templates: dict[str, Parsed]) -> None:
        self._templates = templates
        self._masker = Masker()
        self._masker.learn(templates.items())
        self._columns: dict[object, Node] = {}  # of the secrets that are no property's value

    def read(self, column: str, holder: str, text: ElText) -> Formula:
        parsed = self._templates[column]
        written = MASK if text.source.secret else redacted(text.source.text, cautious=False)
        if text.value.is_live:
            calls = (node for (syntax, _), _ in text.placeholders for node, _ in walk(syntax))
            name = next((node.name for node in calls if isinstance(node, FunctionCall) and node.name in LIVE), None)
            hint = "; if the run's own time will do, write coord:nominalTime()" * (name == "coord:actualTime")
            return Formula(written, f"{name or 'what only a live run knows'} has no equal in Airflow{hint}")
        is_whole = bool(parsed.is_secret) and parsed.tree.attribute != ""
        try:
            if not is_whole and not self._masker.hides(parsed.tree):
                return Formula(written)
            tree = without_records(parsed.tree)
            if is_whole:
                return Formula(written, None, self._column_for(Marks().string(tree), tree, holder))
            return Formula(written, None, rewrite([tree], partial(self._name_secrets, holder), self._open)[0])
        except Error as error:
            return Formula(written, error.cause)

    def _open(self, node: Node) -> tuple[Node, ...]:
        return () if self._masker.masked(node) in (node, MASKED) else node.args

    def _name_secrets(self, holder: str, node: Node, args: tuple[Node, ...]) -> Node:
        shown = self._masker.masked(node)
        if shown is node or not (node.is_const or node.op is Op.CONCAT or shown is MASKED):
            return build.remake(node, args) if args else node
        # The masked text says where the secrets stand, and the real one what they are.
        marks = Marks()
        named = (new if not old.is_const else old for old, new in zip(node.args, args, strict=False))
        real = "".join(map(marks.string, named)) if args else marks.string(node)
        between = (re.escape(part) for part in MARK.sub("\ud800", Marks().string(shown)).split(MASK))
        found = re.fullmatch("(?s)(" + ")(.+?)(".join(between).replace("\ud800", "\ud800[0-9]+\ud801") + ")", real)
        if not found:
            raise TemplateError(_VARYING_SECRET)
        column_for = partial(self._column_for, within=node, holder=holder, beside=found.groups()[1::2])
        return build.concat(column_for(part) if i % 2 else marks.tree(part) for i, part in enumerate(found.groups()))

    def _column_for(self, secret: str, within: Node, holder: str, beside: tuple[str, ...] = ()) -> Node:
        """`beside` are all the secrets of the text. Without them, the secret is the whole value of `holder`."""
        if MARK.search(secret) or within.type is not Type.TEXT:
            raise TemplateError(_VARYING_SECRET)
        sources = (node for node in postorder([within], with_sources) if node.attribute == secret)
        names = (variable.name for node in sources if node.provenance for variable in node.provenance.variables)
        if name := next(names, None if beside else holder):
            return build.column(name, hint=f"the value of {name!r}")
        number = 1 + sum(each.column.name.startswith(f"{holder} secret") for each in self._columns.values())
        name = f"{holder} secret" + f" {number}" * (number > 1)
        # Nothing tells where one secret ends and its neighbour starts, so only texts with the same ones share columns.
        key = secret, frozenset(beside)
        return self._columns.setdefault(key, build.column(name, hint=f"secret {number} in {holder!r}"))
