"""An exported job as named templates: its parameters, and each node's properties, arguments, script and conditions."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from stampmill.compiler import budget, build
from stampmill.compiler.diagnostics import UNUSED_NAME, Finding, Rule
from stampmill.compiler.guard import guarded
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.tree import Node
from stampmill.dialects.common.json_tree import JsonValue
from stampmill.dialects.common.scope import Definition, Expansion, given, known_text, named, to_parsed
from stampmill.dialects.common.settings import Settings
from stampmill.dialects.dataarts.export import Export
from stampmill.dialects.dataarts.template import PARAMETER, VariableScope
from stampmill.errors import Error, Source, TemplateError, shown, suggest, within
from stampmill.jobs.model import Action, JobFile, JobPart
from stampmill.redaction import is_secret
from stampmill.schedules.cron import parse_cron
from stampmill.schedules.schedule import Schedule
from stampmill.time.zones import NAIVE, Zone, zone_named

OVERRIDDEN_ARGUMENT = Rule("overridden-argument")
_STEPS_OF_A_TEXT = 20  # each text in the file is searched for names, whether or not it is planned
_FROM_WORKSPACE = re.compile(r"""Env\.get\(\s*+["']([\w.-]++)["']\s*+\)""")
_WORD = re.compile(r"[\w.-]+")
_STATEMENTS = ("statement", "sql")
_POSITIONAL_ARGUMENTS = re.compile("shell|python", re.IGNORECASE)  # node types whose scripts read $1 or sys.argv
_RUNS_ANOTHER_JOB = re.compile("sub_?job|for_?each", re.IGNORECASE)  # node types that hand the parameters on
_KEY = re.compile(r"\s*+([\w.-]++)\s*+=")
_TYPES = ("CRON", "EXECUTE_ONCE", "EVENT")


def load(path: Path, settings: Settings) -> JobFile:
    """`path` is an export's zip, its folder, or one `.job` file."""
    export = Export(path)
    parts: list[JobPart] = []
    diagnostics: list[Finding] = []
    names: set[str] = set()
    left_as_written: dict[str, None] = {}
    for job in export.jobs():
        with budget.for_a_part():
            reader = _JobReader(job, export, settings)
            parts.append(reader.part())
        diagnostics += reader.diagnostics
        names |= reader.names
        left_as_written |= reader.left_as_written
    part_column, files = "job" if len(parts) > 1 else None, tuple(export.files_read)
    return JobFile(tuple(parts), part_column, tuple(left_as_written), tuple(diagnostics), files, frozenset(names))


class _JobReader:
    def __init__(self, job: JsonValue, export: Export, settings: Settings) -> None:
        job.member("nodes")
        budget.spend(_STEPS_OF_A_TEXT * sum(1 for _ in job.texts()), job.span)
        self._job = job
        self._export = export
        self._name = job.word("name") or Path(job.file).stem
        self._schedule, zone = _read_schedule(job)
        self._settings = replace(settings, zone=settings.zone or zone)
        self._parameters = {
            name: Definition(name, named(name, source, settings), "job parameter")
            for name, source in _read_parameters(job).items()
        }
        self._scope = self._make_scope()
        self.names = {*self._parameters, *_parameters_named_in(job)}  # even in a value that vars override
        self.left_as_written = self._scope.left_as_written
        self._templates: dict[str, Parsed] = {}
        self.diagnostics: list[Finding] = []

    def _make_scope(self) -> VariableScope:
        """`vars` replace the job's parameters, but for one that is made from the workspace's variable of its name."""
        derived = {name for name, one in self._parameters.items() if name in _FROM_WORKSPACE.findall(one.source.text)}
        workspace = VariableScope(self._settings, is_in_job=True)
        scope = VariableScope(self._settings, workspace if derived else None, is_in_job=True)
        scope.define("Job.name", replace(self._job.source("name"), text=self._name), "the job's name")
        scope.definitions |= self._parameters
        for name in self._settings.vars:
            (workspace if name in derived else scope).define(*given(name, self._settings)[:3])
        return scope

    def part(self) -> JobPart:
        scope = self._scope
        for name, parameter in self._parameters.items():
            self._add(name, scope.value(name, parameter.source.span()), parameter.source)
        named_nodes = _by_name(self._job.children("nodes"))
        actions = []
        for name, node in named_nodes.items():
            with within(f"the node {shown(name)}"):
                actions.append(Action(name, node.word("type"), self._read_node(name, node)))
        if not any(_RUNS_ANOTHER_JOB.search(node.word("type")) for node in named_nodes.values()):
            self._report_unused(
                "job parameter", self._parameters.values(), scope.names_read | _parameters_named_in(self._job)
            )
        values = {name: name for name in self._parameters}
        return JobPart(self._name, self._templates, self._schedule, values, actions=tuple(actions))

    def _add(self, column: str, expansion: Expansion, written: Source, overridden: Container[str] = ()) -> None:
        """Adds a column to the plan. `overridden` are the script arguments that lost to a variable of the job."""
        if column in self._templates:
            raise TemplateError(f"two columns of the plan would be named {shown(column)}", file=self._job.file)
        parsed = to_parsed(expansion, "dataarts", self._settings, written, files=(self._job.file,))
        origins = tuple(
            replace(origin, overrode=(*origin.overrode, "script argument")) if origin.name in overridden else origin
            for origin in parsed.origins
        )
        # The values that this one reads have columns of their own, which carry their diagnostics.
        self._templates[column] = replace(parsed, origins=origins, diagnostics=tuple(expansion.diagnostics))

    def _read_node(self, node_name: str, node: JsonValue) -> tuple[str, ...]:
        """Adds the node's columns to the plan, and gives their names."""
        count_before = len(self._templates)
        properties = _read_properties(node)
        arguments = self._arguments(properties.get("scriptArgs", Source("")))
        self.names.update(arguments)
        own = {key: argument for key, argument in arguments.items() if key not in self._scope.definitions}
        scope = VariableScope(self._settings, self._scope, is_in_job=True)
        scope.definitions |= own
        overridden = arguments.keys() - own.keys()
        values = {key: self._argument_value(argument, scope) for key, argument in arguments.items()}
        expanded = {}
        for name, source in properties.items():
            if name == "scriptArgs":
                expanded[name] = self._all_arguments(source, values)
            else:
                expanded[name] = (scope if name in _STATEMENTS else self._scope).expand(source)
            self._add(f"{node_name}.{name}", expanded[name], source)
        for key, value in values.items():
            self._add(f"{node_name}.args.{key}", value, arguments[key].source, overridden)
        if script := self._script(properties, expanded, scope):
            statement = next((properties[name] for name in _STATEMENTS if name in properties), Source(""))
            self._add(f"{node_name}.script", script, statement, overridden)
            if not _POSITIONAL_ARGUMENTS.search(node.word("type")):
                self._report_unused("script argument", own.values(), scope.names_read)
        for condition in node.children("conditions"):
            if condition.word("expression"):
                column = f"{node_name}.if.{condition.required_word('preNodeName')}"
                written = condition.source("expression")
                self._add(column, self._scope.expand(written), written)
        added = islice(reversed(self._templates), len(self._templates) - count_before)
        return tuple(added)[::-1]

    def _arguments(self, written: Source) -> dict[str, Definition]:
        arguments: dict[str, Definition] = {}
        for key, _, value in _argument_lines(written):
            if key:
                argument = Definition(key, named(key, value, self._settings), "script argument")
                if arguments.setdefault(key, argument).source.text != argument.source.text:
                    raise TemplateError(f"the script argument {shown(key)} is given twice", argument.source.span())
        return arguments

    def _argument_value(self, argument: Definition, scope: VariableScope) -> Expansion:
        """The value that the script gets, which is the job's if the job has one of that name."""
        name, span = argument.name, argument.source.span()
        if name in scope.definitions:
            return scope.value(name, span)
        if name in self._parameters and not _agrees(argument, self._parameters[name]):
            message = f"the job parameter {shown(name)} overrides this script argument, whose value is never used"
            fix = "rename or remove one of the two"
            self.diagnostics.append(Finding(OVERRIDDEN_ARGUMENT, message, span, fix))
        scope.note_read(_WORD.findall(argument.source.text))  # it is not expanded, so any word may be a name
        return replace(self._scope.value(name, span), diagnostics=[])

    def _all_arguments(self, written: Source, values: dict[str, Expansion]) -> Expansion:
        """Expands the whole `scriptArgs` property. A line with no key, as for a shell script, is plain text."""
        parts: list[Node | str] = []
        result = Expansion()
        for key, lead, source in _argument_lines(written):
            value = values[key] if key else self._scope.expand(source)
            # Each value is guarded as in its own column, so that this one refuses nothing more.
            parts += ["\n", lead, guarded(value.text)]
            result.reads.append(value)
        result.text = build.concat(parts[1:], written.span(0, 0))
        return result

    def _script(
        self, properties: dict[str, Source], expanded: dict[str, Expansion], scope: VariableScope
    ) -> Expansion | None:
        written = {name: source.text.strip() for name, source in properties.items()}
        mode = written.get("statementOrScript", "").upper()
        if mode == "STATEMENT" or not written.get("scriptName"):
            if mode == "SCRIPT":
                span = properties["statementOrScript"].span()
                raise TemplateError("the node runs a script, but has no scriptName", span)
            return next((replace(expanded[name], diagnostics=[]) for name in _STATEMENTS if written.get(name)), None)
        name, span = known_text(expanded["scriptName"].text), properties["scriptName"].span()
        if name is None:
            raise TemplateError("the name of a script cannot vary from run to run", span)
        script = self._export.script(name.strip(), span)
        scope.note_read(_parameters_named_in(script))
        return scope.expand(script.source("content"))

    def _report_unused(self, what: str, definitions: Iterable[Definition], used: set[str]) -> None:
        for name, source, *_ in definitions:
            if name not in used:
                message = f"nothing uses the {what} {shown(name)}"
                self.diagnostics.append(Finding(UNUSED_NAME, message, source.span(), "use it, or remove it"))


def _agrees(argument: Definition, parameter: Definition) -> bool:
    """Whether the argument is blank, repeats the parameter's value, or only hands it on."""
    name, text = argument.name, argument.source.text.strip()
    handing_on = ("", f"${{{name}}}", f"#{{{name}}}", f"#{{Job.getParam({name})}}", f"#{{Env.get({name})}}")
    return text == parameter.source.text.strip() or re.sub(r"[\s'\"]", "", text) in handing_on


def _parameters_named_in(document: JsonValue) -> set[str]:
    """The parameters named anywhere in a file, under keys that we do not read too."""
    return {name for _, source in document.texts() for name in PARAMETER.findall(source.text)}


def _by_name(entries: list[JsonValue]) -> dict[str, JsonValue]:
    """Indexes entries by name. It skips empty ones, which are rows left blank in the console."""
    named: dict[str, JsonValue] = {}
    for entry in entries:
        if entry.word("name") or entry.given("value") or entry.given("properties"):
            name = entry.required_word("name")
            if _contents(named.setdefault(name, entry)) != _contents(entry):
                raise entry.error("name", f"is {shown(name)}, as is an earlier one")
    return named


def _contents(entry: JsonValue) -> dict[str, str]:
    return {name: source.text for name, source in entry.texts()}


def _read_properties(node: JsonValue) -> dict[str, Source]:
    """A value that is a structure gives a property for each text in it."""
    found = {}
    for name, entry in _by_name(node.children("properties")).items():
        value = entry.given("value")
        is_marked = is_secret(name, huawei=True) or entry.flag("value_is_sensitive")
        for path, source in value.texts(name) if value else [(name, entry.source("value"))]:
            found[path] = replace(source, secret=is_marked or is_secret(path, huawei=True))
    return found


def _read_parameters(job: JsonValue) -> dict[str, Source]:
    """A parameter is marked as a secret beside its value, or in the job's list."""
    marked = {name.strip() for _, names in job.child("maskedParams").texts() for name in names.text.split(",")}
    return {
        name: replace(entry.source("value"), secret=name in marked or entry.flag("value_is_sensitive"))
        for name, entry in _by_name(job.children("params")).items()
    }


def _argument_lines(written: Source) -> Iterator[tuple[str, str, Source]]:
    """Each line of `scriptArgs`: its key, its text up to the value, and the value. A line with no key is all value."""
    build.check_pieces(written.text.count("\n"), written.span(0, 0))
    column = written.first_column
    for line in written.text.split("\n"):
        key, lead = (match[1], match[0]) if (match := _KEY.match(line)) else ("", "")
        text = line[len(lead) :].removesuffix("\r")
        yield key, lead, replace(written, text=text, first_column=column + len(lead))
        column += len(line) + len("\\n")


def _read_schedule(job: JsonValue) -> tuple[Schedule | None, Zone | None]:
    """The job's runs, and the zone that its dates are shown in."""
    schedule = job.child("schedule")
    cron = schedule.child("cron")
    kind = schedule.word("type").upper() or "CRON"
    if kind not in _TYPES:
        raise schedule.error("type", f"of the schedule is {shown(schedule.word('type'))}", suggest(kind, _TYPES))
    zone = _zone(cron)
    if kind != "CRON" or not cron.word("expression"):
        return None, zone
    place = cron.source("expression").span()
    start, end = cron.time("startTime"), cron.end_after("endTime")
    if end and end.in_zone(zone or NAIVE) <= start.in_zone(zone or NAIVE):
        raise cron.error("endTime", "is before startTime")
    return Schedule(parse_cron(place.text, "quartz", place), start, end, zone), zone


def _zone(cron: JsonValue) -> Zone | None:
    if name := cron.word("expressionTimeZone"):
        try:
            return zone_named(name)
        except Error as error:
            raise cron.error("expressionTimeZone", f"is wrong: {error.cause}", error.hint) from None
    own = cron.time("startTime").zone if cron.word("startTime") else NAIVE
    return None if own is NAIVE else own
